"""Whether probabilities and intervals hold, in simulated studies of 80 with 200 new subjects."""

import numpy as np
from common import row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR
from sklearn_fnirs.datasets import make_nback

Y = np.arange(280) % 2


def noise(seed):
    return np.random.default_rng(seed).normal(size=(280, 44, 300))


def nback(seed):
    return make_nback(140, 140, random_state=seed).X[np.arange(280).reshape(2, -1)[::-1].T.ravel()]


def two_channels(seed, effect):
    X = noise(seed)
    X[Y == 1, :2, 100:200] += effect
    return X


def log_odds(kernel, X):
    return OptodeMultiKernelGPC(kernel=kernel).fit(X[:80], Y[:80]).decision_function(X[80:])


def pooled(kernel, make, n_studies=100):
    odds = np.concatenate([log_odds(kernel, make(seed)) for seed in range(n_studies)])
    y = np.tile(Y[80:], n_studies)
    slope = LogisticRegression(C=1e6).fit(odds[:, None], y).coef_.item()
    return roc_auc_score(y, odds), log_loss(y, 1 / (1 + np.exp(-odds))), slope


def five_rows(kernel, seed):
    rng, groups = np.random.default_rng(seed), np.arange(600) // 5
    X = rng.normal(size=(120, 44, 30))[groups] + 0.5 * rng.normal(size=(600, 44, 30))
    model = OptodeMultiKernelGPC(kernel=kernel).fit(X[:200], Y[groups[:200]], groups=groups[:200])
    return log_loss(Y[groups[200:]], model.predict_proba(X[200:]))


def sure_and_wrong(kernel, seed):
    """Return the worst share of controls over 90% sure to be patients, over steps of any size."""
    X = nback(seed)
    model = OptodeMultiKernelGPC(kernel=kernel).fit(X[:80], Y[:80])
    channel, shares = model.channel_weights_.argmax(), []
    for size in -100, -10, -5, -3, -2, 2, 3, 5, 10, 100:
        controls = X[80::2].copy()
        controls[:, channel, 150:] += size * X[:80, channel].std(axis=0).mean()
        shares.append(np.mean(model.predict_proba(controls)[:, 1] > 0.9))
    return max(shares)


def cost_of_a_loud_subject(kernel, seed):
    X = nback(seed)
    loud = X * np.r_[1000, np.ones(279)][:, None, None]
    return np.subtract(*(roc_auc_score(Y[80:], log_odds(kernel, each)) for each in (X, loud)))


def coverage(kernel, seed):
    X = nback(seed)
    score = X[:, 11, 150:].mean(axis=1) + np.random.default_rng(seed).normal(0, 0.2, 280)
    mean, std = OptodeMultiKernelGPR(kernel=kernel).fit(X[:80], score[:80]).predict(X[80:], True)
    return np.mean(np.abs(score[80:] - mean) < 1.96 * std)


if __name__ == "__main__":
    kernels = "linear", "auto"
    row("measure", *(f"`{kernel}`" for kernel in kernels))
    row("log-loss on noise", *(f"{pooled(kernel, noise)[1]:.3f}" for kernel in kernels))
    for name, *study in [
        ("n-back", nback),
        # The few studies that are lucky with so weak a signal decide the slope, so it needs more.
        ("a weak signal in two channels", lambda seed: two_channels(seed, 0.2), 300),
        ("a strong signal in two channels", lambda seed: two_channels(seed, 0.35)),
    ]:
        cells = ("{2:.2f} at {0:.2f}".format(*pooled(kernel, *study)) for kernel in kernels)
        row(f"calibration slope, at AUC: {name}", *cells)
    for name, measure in [
        ("log-loss on noise, five rows a subject", five_rows),
        ("controls sure and wrong after a step", sure_and_wrong),
        ("AUC lost to a training subject scaled by 1,000", cost_of_a_loud_subject),
        ("coverage of a score's 95% interval", coverage),
    ]:
        means = (np.mean([measure(kernel, seed) for seed in range(8)]) for kernel in kernels)
        row(name, *(f"{mean:.3f}" for mean in means))
