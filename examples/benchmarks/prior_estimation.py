"""The error of estimate_prior beside QuaPy's EMQ (pip install quapy), and interval coverage."""

import numpy as np
from common import DATA, row, tufts
from quapy.method.aggregative import EMQ
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback

PREVALENCES, COHORT_SIZE, N_TRAINING_SETS = (0.05, 0.1, 0.2, 0.5, 0.8), 200, 20


def simulated():
    pool = make_nback(600, 600, random_state=1000)
    for seed in range(N_TRAINING_SETS):
        train = make_nback(random_state=seed)
        yield train.X, train.y == "patient", pool.X, pool.y == "patient"


def real():
    X, y, groups = tufts("0-back", "2-back")
    for seed in range(N_TRAINING_SETS):
        train = np.isin(groups, np.random.default_rng(seed).permutation(np.unique(groups))[:34])
        yield X[train], y[train] == "2-back", X[~train], y[~train] == "2-back"


def compare(name, splits):
    rng, results = np.random.default_rng(0), []
    for X, y, X_pool, y_pool in splits:
        classifier = OptodeMultiKernelGPC(epoch_shape=X.shape[1:])
        X, X_pool = X.reshape(len(X), -1), X_pool.reshape(len(X_pool), -1)
        ours = PriorShiftCalibrator(classifier).fit(X, y)
        peers = EMQ(classifier), EMQ(make_pipeline(StandardScaler(), LogisticRegression()))
        for peer in peers:
            peer.fit(X, y.astype(int))
        for prevalence in PREVALENCES:
            n = round(prevalence * COHORT_SIZE)
            positives = rng.choice(np.flatnonzero(y_pool), n)
            cohort = X_pool[np.r_[positives, rng.choice(np.flatnonzero(~y_pool), COHORT_SIZE - n)]]
            estimates = [ours.estimate_prior(cohort), *(peer.predict(cohort) for peer in peers)]
            low, high = ours.prior_interval(cohort)[1]
            errors = np.abs(np.array(estimates)[:, 1] - prevalence)
            results.append([*errors, low <= prevalence <= high, high - low])
    *errors, coverage, width = np.mean(results, axis=0)
    row(name, *(f"{error:.4f}" for error in errors), f"{coverage:.0%}", f"{width:.2f}")


if __name__ == "__main__":
    row("data", "ours", "EMQ, our classifier", "EMQ, logistic", "95% interval covers", "its width")
    compare("simulated n-back", simulated())
    if DATA.is_dir():
        compare("Tufts blocks", real())
