"""AUC and log-loss on real recordings, beside the usual classifiers on the same folds.

aeon's MiniRocket and pyRiemann's tangent space take part if they are installed. With --ours, the
peers are left out.
"""

import sys
import warnings
from importlib.util import find_spec

import numpy as np
from common import cohort, row, sensorimotor, subject_averages, tufts
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR
from sklearn_fnirs.gaussian_process import ConnectivityMatrices

FLAT = FunctionTransformer(lambda X: X.reshape(len(X), -1))
LOGISTIC = LogisticRegressionCV(Cs=5, cv=3, scoring="neg_log_loss", max_iter=50)


def standardised(*steps):
    return make_pipeline(FLAT, StandardScaler(), *steps)


def means_and_slopes(X):
    return X @ np.vander(np.linspace(-1, 1, X.shape[2]), 2)


def peers():
    """Yield each peer's name, its model, and whether it needs time courses."""
    yield "logistic regression", standardised(LOGISTIC), False
    yield "RBF `SVC`", standardised(CalibratedClassifierCV(SVC(), ensemble=False)), False
    lda = standardised(LinearDiscriminantAnalysis("lsqr", "auto"))
    yield "shrinkage LDA", make_pipeline(FunctionTransformer(means_and_slopes), lda), True
    yield "extra trees", make_pipeline(FLAT, ExtraTreesClassifier(300, random_state=0)), False
    if find_spec("aeon"):
        from aeon.transformations.collection.convolution_based import MiniRocket

        rocket = MiniRocket(2000, random_state=0)
        yield "MiniRocket", make_pipeline(rocket, standardised(LOGISTIC)), True
    if find_spec("pyriemann"):
        from pyriemann.estimation import Covariances
        from pyriemann.tangentspace import TangentSpace

        tangent = Covariances("oas"), TangentSpace("logeuclid")
        yield "pyRiemann", make_pipeline(*tangent, standardised(LOGISTIC)), True


def scores(model, X, y, groups):
    """Return AUC and log-loss of the pooled predictions, averaged over two sets of five folds."""
    results = []
    for seed in range(2):
        cv = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
        proba = cross_val_predict(model, X, y, groups=groups, cv=cv, method="predict_proba")
        results.append([roc_auc_score(y, proba[:, 1]), log_loss(y, proba)])
    return np.mean(results, axis=0)


def cell(result):
    return "{:.3f} / {:.3f}".format(*result)


def print_row(name, model, needs_time, tasks, rest, table, at_rest=None):
    results = [scores(model, *task) for task in tasks]
    others = (
        cell(scores(at_rest or model, *rest)),
        "" if needs_time else cell(scores(model, *table)),
    )
    row(name, *map(cell, results), cell(np.mean(results, axis=0)), *others)


def print_age(rest):
    X, age = ConnectivityMatrices().fit_transform(rest[0]), cohort("abide_rest", "age")[1]
    ridge = make_pipeline(FLAT, SimpleImputer(), RidgeCV(np.logspace(-3, 3, 13)))
    for name, model in ("Ridge", ridge), ("Ours", OptodeMultiKernelGPR(kernel="connections")):
        folds = (KFold(5, shuffle=True, random_state=seed) for seed in range(2))
        r2 = np.mean([r2_score(age, cross_val_predict(model, X, age, cv=cv)) for cv in folds])
        print(f"{name}: age in ABIDE, R² {r2:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    blocks = tufts("0-back", "2-back")
    tasks = [blocks, subject_averages(*blocks), tufts("1-back", "3-back"), sensorimotor()]
    data = tasks, cohort("abide_rest"), cohort("cobre_connectivity")
    row("model", "blocks", "averages", "1 and 3", "sensorimotor", "mean", "ABIDE", "COBRE")
    at_rest = OptodeMultiKernelGPC(kernel="connectivity")
    print_row("**`auto`**", OptodeMultiKernelGPC(kernel="auto"), False, *data, at_rest)
    for kernel in "linear", "linear+rbf":
        print_row(f"`{kernel}`", OptodeMultiKernelGPC(kernel=kernel), True, *data)
    print_age(data[1])
    rng, losses, auto = np.random.default_rng(0), [], OptodeMultiKernelGPC(kernel="auto")
    for X, y, groups in tasks:
        gaps = [np.where(rng.random((*X.shape[:2], 1)) < 0.15, np.nan, X) for _ in range(3)]
        auc = [scores(auto, each, y, groups)[0] for each in [X, *gaps]]
        losses.append(f"{auc[0] - np.mean(auc[1:]):.3f}")
    print("AUC lost with 15% of channels missing (mean of 3 draws):", ", ".join(losses))
    for peer in [] if "--ours" in sys.argv else peers():
        print_row(*peer, *data)
