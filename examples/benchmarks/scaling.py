"""Time and peak memory of each public function, at small, usual and large sizes, on one core.

Every measurement runs in a process of its own. Arguments choose the rows that contain them.
"""

import multiprocessing
import resource
import sys
import time
import warnings

import numpy as np
from common import row
from sklearn.feature_selection import SelectFpr
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_fnirs import (
    AnovaTimeSelector,
    OptodeMultiKernelGPC,
    PriorShiftCalibrator,
    TemporalGPC,
    preprocessing,
)
from sklearn_fnirs import model_selection as studies
from sklearn_fnirs.datasets import make_checkerboard, make_nback
from sklearn_fnirs.inspection import temporal_maps
from sklearn_fnirs.metrics import diagnostic_report

MULTI, RBF = OptodeMultiKernelGPC(), OptodeMultiKernelGPC(kernel="linear+rbf")
CALIBRATED = PriorShiftCalibrator(MULTI, target_prior=0.05)
SELECTED = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), MULTI))
BANDS = TemporalGPC(frequency_bands=[(0, 0.1), (0.1, 0.5), (0.5, 5)], sfreq=10)
QUIET = {"random_state": 0, "progress": False}
SIZES = [(30, 8, 100), (80, 44, 300), (800, 44, 300), (80, 440, 300), (80, 44, 3000)]


def simulate(n, n_channels, n_times):
    """Return random walks, in which the classes drift apart in two channels."""
    X, y = np.random.default_rng(0).normal(size=(n, n_channels, n_times)), np.arange(n) % 2
    X[y == 1, :2] += n_times**-0.5
    return X.cumsum(axis=2, out=X), y


def with_gaps(X):
    X[np.random.default_rng(1).random(X.shape[:2]) < 0.15] = np.nan
    return X


def fit(model, change=lambda X, y: (X, y)):
    def prepare(X, y):
        X, y = change(X, y)
        return lambda: model.fit(X, y)

    return prepare


def fitted(model, use):
    def prepare(X, y):
        model.fit(X, y)
        return lambda: use(model, X)

    return prepare


def call(function):
    return lambda X, y: lambda: function(X, y)


def permute(model, change=lambda X, y: (X, y)):
    def prepare(X, y):
        X, y = change(X, y)
        return lambda: studies.permutation_test(model, X, y, cv=5, n_permutations=9, **QUIET)

    return prepare


def flatten(X, y):
    return X.reshape(len(X), -1), y


def gaps(X, y):
    return with_gaps(X), y


def four_classes(X, y):
    return X, np.arange(len(y)) % 4


CASES = {
    "`TemporalGPC.fit`": fit(TemporalGPC()),
    "… with three bands": fit(BANDS),
    "`OptodeMultiKernelGPC.fit`": fit(MULTI),
    "… 15% of channels missing": fit(MULTI, gaps),
    "… four classes": fit(MULTI, four_classes),
    "… `linear+rbf`": fit(RBF),
    "… `hyperprior=None`": fit(OptodeMultiKernelGPC(hyperprior=None)),
    "peer: `LogisticRegression`, no tuning": fit(LogisticRegression(), flatten),
    "`AnovaTimeSelector.fit`": fit(AnovaTimeSelector()),
    "peer: `SelectFpr`": fit(SelectFpr(), flatten),
    "`PriorShiftCalibrator.fit`": fit(CALIBRATED),
    "… with the selector (six fits)": fit(SELECTED),
    "`predict_proba`, one subject": fitted(MULTI, lambda model, X: model.predict_proba(X[:1])),
    "… with selector and calibrator": fitted(SELECTED, lambda model, X: model.predict_proba(X[:1])),
    "`predict_proba`, all": fitted(MULTI, lambda model, X: model.predict_proba(X)),
    "`estimate_prior`": fitted(CALIBRATED, lambda model, X: model.estimate_prior(X)),
    "`prior_interval`": fitted(CALIBRATED, lambda model, X: model.prior_interval(X)),
    "`temporal_maps`": fitted(SELECTED, temporal_maps),
    "`permutation_test`, 50 fits": permute(MULTI),
    "… in the calibrator": permute(CALIBRATED),
    "… with the selector (300 fits)": permute(SELECTED),
    "… with missing channels": permute(MULTI, gaps),
    "… with four classes": permute(MULTI, four_classes),
    "`channel_accuracy_map`, 50 fits a channel": call(
        lambda X, y: studies.channel_accuracy_map(
            make_pipeline(AnovaTimeSelector(), TemporalGPC()), X, y, cv=5, n_permutations=9, **QUIET
        )
    ),
    "`prevalence_study`, 100 fits": call(
        lambda X, y: studies.prevalence_study(MULTI, X, y, n_permutations=9, **QUIET)
    ),
    "`bias_audit`, five folds": call(lambda X, y: studies.bias_audit(MULTI, X, y, cv=5, **QUIET)),
    "`covariate_test`, three covariates": call(
        lambda X, y: studies.covariate_test(X[:, :3, -1], y, **QUIET)
    ),
    "`OperatingPointClassifier.fit`": fit(studies.OperatingPointClassifier(MULTI, sensitivity=0.8)),
    "`LeavePairOut.split`": call(lambda X, y: list(studies.LeavePairOut().split(X, y))),
    "`diagnostic_report`": call(
        lambda X, y: diagnostic_report(y, proba=(X[:, 0, -1] > 0) / 2 + 0.2)
    ),
    "`BaselineCorrector`": call(preprocessing.BaselineCorrector(sfreq=10, tmin=-3).fit_transform),
    "`MeanCorrector`": call(preprocessing.MeanCorrector().fit_transform),
    "`ConfoundRemover`": call(
        lambda X, y: preprocessing.ConfoundRemover().fit_transform(X, y, confounds=X[:, :2, 0])
    ),
    "`make_nback`": call(lambda X, y: make_nback(len(y) // 2, len(y) // 2)),
    "`make_checkerboard`": call(lambda X, y: make_checkerboard(len(y) // 4)),
}
LARGE = [
    (TemporalGPC(), (5_000, 1, 100)),
    (TemporalGPC(), (50_000, 1, 100)),
    (MULTI, (2_000, 26, 306)),
    (MULTI, (80, 1_000, 300)),
]


def measure(prepare, shape, results):
    """Send back the best time of up to five calls, and the process's peak memory in MiB."""
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        prepare(*simulate(*SIZES[0]))()  # loads the compiled code
        run, times = prepare(*simulate(*shape)), []
        while len(times) < 5 and sum(times) < 0.5:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    results.put((min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def isolated(prepare, shape):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=measure, args=(prepare, shape, results))
    process.start()
    process.join()
    return (np.nan, np.nan) if process.exitcode else results.get()


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds > 0.01 else f"{seconds * 1e3:.2g}"


if __name__ == "__main__":
    words = sys.argv[1:] or [""]
    row("call", *(" × ".join(map(str, shape)) for shape in SIZES), "peak (MiB)")
    for name, prepare in CASES.items():
        if any(word in name for word in words):
            times, peaks = zip(*(isolated(prepare, shape) for shape in SIZES), strict=True)
            row(name, *map(milliseconds, times), f"{max(peaks):,.0f}")
    if not sys.argv[1:]:
        row("estimator", "shape", "fit (ms)", "predict all (ms)", "peak (MiB)")
        for model, shape in LARGE:
            predict = fitted(model, lambda model, X: model.predict_proba(X))
            times, peaks = zip(isolated(fit(model), shape), isolated(predict, shape), strict=True)
            size = " × ".join(f"{each:,}" for each in shape)
            row(f"`{type(model).__name__}`", size, *map(milliseconds, times), f"{max(peaks):,.0f}")
