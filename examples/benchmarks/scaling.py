"""Time and peak memory of each public function, at small, usual and large sizes, on one core.

Every measurement runs in a process of its own. Arguments choose the rows that contain them.
``reading.py`` and ``study.py`` time the readers and the commands.
"""

import io
import multiprocessing
import resource
import sys
import time
import warnings
from importlib import import_module
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
from common import row
from sklearn.feature_selection import SelectFpr
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_fnirs import (
    AnovaTimeSelector,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    PriorShiftCalibrator,
    ProjectionPursuitClassifier,
    TemporalGPC,
    datasets,
    preprocessing,
)
from sklearn_fnirs import model_selection as studies
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.feature_selection import RegionalMask, StepwiseMask
from sklearn_fnirs.inspection import temporal_maps
from sklearn_fnirs.metrics import diagnostic_report, diagnostic_scorer

MULTI, RBF = OptodeMultiKernelGPC(), OptodeMultiKernelGPC(kernel="linear+rbf")
AUTO, REST = OptodeMultiKernelGPC(kernel="auto"), OptodeMultiKernelGPC(kernel="connectivity")
SCORE = OptodeMultiKernelGPR(kernel="auto")
CALIBRATED = PriorShiftCalibrator(MULTI, target_prior=0.05)
SELECTED = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), MULTI))
RECIPE = make_pipeline(AnovaTimeSelector(), TemporalGPC())
BANDS = TemporalGPC(frequency_bands=[(0, 0.1), (0.1, 0.5), (0.5, 5)], sfreq=10)
PURSUIT, MASKED = (ProjectionPursuitClassifier(mask=m, cv=3) for m in (None, StepwiseMask(600)))
QUIET = {"random_state": 0, "progress": False}
FOLDS = {"cv": 3, "progress": False}
SIZES = [(30, 8, 100), (80, 44, 300), (800, 44, 300), (80, 440, 300), (80, 44, 3000)]


def simulate(n, n_channels, n_times):
    """Return random walks, in which the classes drift apart in two channels."""
    X, y = np.random.default_rng(0).normal(size=(n, n_channels, n_times)), np.arange(n) % 2
    X[y == 1, :2] += n_times**-0.5
    return X.cumsum(axis=2, out=X), y


# A case takes the data, does what is not to be timed, and returns the call that is.
def call(function, change=lambda *data: data):
    def prepare(*data):
        data = change(*data)
        return lambda: function(*data)

    return prepare


def fitted(model, use):
    return call(use, lambda X, y: (model.fit(X, y), X))


def permute(model, change=lambda X, y: (X, y)):
    def run(X, y, params=None):
        studies.permutation_test(model, X, y, cv=5, n_permutations=1, params=params, **QUIET)

    return call(run, change)


def flatten(X, y):
    return X.reshape(len(X), -1), y


def gaps(X, y):
    X[np.random.default_rng(1).random(X.shape[:2]) < 0.15] = np.nan
    return X, y


def scattered_gaps(X, y):
    X.flat[np.random.default_rng(1).integers(X.size, size=X.size // 50)] = np.nan
    return X, y


def four_classes(X, y):
    return X, np.arange(len(y)) % 4


def remove_confounds(X, y):
    preprocessing.ConfoundRemover().fit_transform(X, confounds=X[:, :2, 0])


def probabilities(X, y):
    return y, 1 / (1 + np.exp(-X[:, 0, -1] / X[:, 0, -1].std()))


def one_channel_test(X, y):
    return (studies.permutation_test(TemporalGPC(), X[:, 0, -5:], y, cv=2, **QUIET),)


def short_map(X, y):
    options = {"cv": 2, "n_permutations": 19, **QUIET}
    return (studies.channel_accuracy_map(TemporalGPC(), X[..., -5:], y, **options),)


ESTIMATORS = {
    "`TemporalGPC.fit`": call(TemporalGPC().fit),
    "… with three bands": call(BANDS.fit),
    "`OptodeMultiKernelGPC.fit`": call(MULTI.fit),
    "… 15% of channels missing": call(MULTI.fit, gaps),
    "… four classes": call(MULTI.fit, four_classes),
    "… `linear+rbf`": call(RBF.fit),
    "… `hyperprior=None`": call(OptodeMultiKernelGPC(hyperprior=None).fit),
    "peer: `LogisticRegression`, no tuning": call(LogisticRegression().fit, flatten),
    "`AnovaTimeSelector.fit`": call(AnovaTimeSelector().fit),
    "peer: `SelectFpr`": call(SelectFpr().fit, flatten),
    "`PriorShiftCalibrator.fit`": call(CALIBRATED.fit),
    "… with the selector (six fits)": call(SELECTED.fit),
    "`predict_proba`, one subject": fitted(MULTI, lambda model, X: model.predict_proba(X[:1])),
    "… with selector and calibrator": fitted(SELECTED, lambda model, X: model.predict_proba(X[:1])),
    "`predict_proba`, all": fitted(MULTI, lambda model, X: model.predict_proba(X)),
    "`estimate_prior`": fitted(CALIBRATED, lambda model, X: model.estimate_prior(X)),
    "`prior_interval`": fitted(CALIBRATED, lambda model, X: model.prior_interval(X)),
    "`temporal_maps`": fitted(SELECTED, temporal_maps),
    "`OperatingPointClassifier.fit`": call(
        studies.OperatingPointClassifier(MULTI, sensitivity=0.8).fit
    ),
    "`BaselineCorrector`": call(preprocessing.BaselineCorrector(sfreq=10, tmin=-3).fit_transform),
    "`EpochCropper`": call(preprocessing.EpochCropper((0, 50)).fit_transform),
    "`MeanCorrector`": call(preprocessing.MeanCorrector().fit_transform),
    "`ConfoundRemover`": call(remove_confounds),
    "… 2% of cells missing": call(remove_confounds, scattered_gaps),
    "`StepwiseMask`": call(StepwiseMask(600).fit_transform),
    "`RegionalMask`, 100 regions": call(
        lambda X, y: RegionalMask(1 + np.arange(X[0].size) % 100).fit_transform(X)
    ),
    "`ProjectionPursuitClassifier.fit`, three inner folds": call(PURSUIT.fit),
    "… with `StepwiseMask`": call(MASKED.fit),
    "… `predict_proba`, all": fitted(PURSUIT, lambda model, X: model.predict_proba(X)),
    "`GroupICA.fit`, five networks of channels": call(GroupICA(5).fit),
}
STUDIES = {
    "`permutation_test`, 10 fits": permute(MULTI),
    "… in the calibrator": permute(CALIBRATED),
    "… with the selector (60 fits)": permute(SELECTED),
    "… with `linear+rbf`": permute(RBF),
    "… with missing channels": permute(MULTI, gaps),
    "… with 2% of cells missing": permute(MULTI, scattered_gaps),
    "… with four classes": permute(MULTI, four_classes),
    "… with `ConfoundRemover`": permute(
        make_pipeline(preprocessing.ConfoundRemover(), MULTI),
        lambda X, y: (X, y, {"confounds": X[:, :2, 0]}),
    ),
    "… of `TemporalGPC`": permute(TemporalGPC()),
    "… of `TemporalGPC`, with missing channels": permute(TemporalGPC(), gaps),
    "`channel_accuracy_map`, 50 fits a channel": call(
        lambda X, y: studies.channel_accuracy_map(RECIPE, X, y, cv=5, n_permutations=9, **QUIET)
    ),
    "`prevalence_study`, 20 fits": call(
        lambda X, y: studies.prevalence_study(MULTI, X, y, n_permutations=1, **QUIET)
    ),
    "`bias_audit`, 22 fits": call(lambda X, y: studies.bias_audit(MULTI, X, y, cv=2, **QUIET)),
    "`covariate_test`, three covariates": call(
        lambda X, y: studies.covariate_test(X[:, :3, -1], y, **QUIET)
    ),
    "`pursuit_sweep`, three folds": call(
        lambda X, y: studies.pursuit_sweep(PURSUIT, X, y, **FOLDS)
    ),
    "… with `StepwiseMask`": call(lambda X, y: studies.pursuit_sweep(MASKED, X, y, **FOLDS)),
    "`pursuit_comparison` of two halves": call(
        lambda X, y: studies.pursuit_comparison(
            PURSUIT, {"even": X[:, ::2], "odd": X[:, 1::2]}, y, **FOLDS
        )
    ),
    "`pursuit_control_draws`, two draws": call(
        lambda X, y: studies.pursuit_control_draws(
            PURSUIT, X, y, n_draws=2, n_controls=len(y) // 3, **FOLDS
        )
    ),
    "`pursuit_sites`, two sites": call(
        lambda X, y: studies.pursuit_sites(PURSUIT, X, y, np.arange(len(y)) < len(y) / 2, **FOLDS)
    ),
    "`LeavePairOut.split`": call(lambda X, y: list(studies.LeavePairOut().split(X, y))),
    "`diagnostic_report`": call(lambda y, proba: diagnostic_report(y, proba=proba), probabilities),
    "`diagnostic_scorer`": call(diagnostic_scorer("auc"), lambda X, y: (RECIPE.fit(X, y), X, y)),
    "`PermutationResult.per_site`, two sites": call(
        lambda result: result.per_site(result.subjects // 2 % 2), one_channel_test
    ),
    "`AccuracyMap.compare_region`": call(lambda result: result.compare_region([0, 1]), short_map),
    "`make_nback`": call(lambda X, y: datasets.make_nback(len(y) // 2, len(y) // 2)),
    "`make_checkerboard`": call(lambda X, y: datasets.make_checkerboard(len(y) // 4)),
}


def as_table(X, y):
    return X.reshape(len(X), -1, 1)[:, :20_000].copy(), y


def scores(X, y):
    return X, y + X[:, 0, -1] / X[:, 0, -1].std()


def beside_baselines(X, y):
    studies.compare_models({"ours": AUTO, **studies.simple_baselines()}, X, y, cv=5, **QUIET)


def beside_age(X, y):
    age = pd.DataFrame({"age": np.arange(len(y)) % 37 + y})
    studies.added_value(AUTO, X, y, age, cv=3, n_permutations=1, **QUIET)


KERNELS = {
    "`OptodeMultiKernelGPC.fit`, linear": call(MULTI.fit),
    "… `auto`": call(AUTO.fit),
    "… `auto`, 15% of channels missing": call(AUTO.fit, gaps),
    "… `auto`, five rows a subject": call(
        lambda X, y: AUTO.fit(X, y, groups=np.arange(len(y)) // 10 * 2 + y)
    ),
    "… `auto`, as a table of up to 20,000": call(AUTO.fit, as_table),
    "… `connectivity`": call(REST.fit),
    "`OptodeMultiKernelGPR.fit`, `auto`": call(SCORE.fit, scores),
    "`predict_proba`, `auto`, one subject": fitted(
        AUTO, lambda model, X: model.predict_proba(X[:1])
    ),
    "`explain`, `auto`, ten subjects": fitted(AUTO, lambda model, X: model.explain(X[:10])),
    "`permutation_test`, `auto`, 10 fits": permute(AUTO),
    "… of the regressor": permute(SCORE, scores),
    "`compare_models` with the baselines, five folds": call(beside_baselines),
    "`added_value`, three folds, one permutation": call(beside_age),
    "`subject_learning_curve`, three folds": call(
        lambda X, y: studies.subject_learning_curve(AUTO, X, y, cv=3, **QUIET)
    ),
}
KERNEL_SIZES = [(30, 8, 100), (80, 44, 300), (240, 44, 300), (80, 220, 300), (80, 44, 3000)]


def drawn(name, change):
    """Time a display, from its data to a PNG."""

    def run(*data):
        display, method = name.split(".")
        plot = getattr(getattr(import_module("sklearn_fnirs.plotting"), display), method)
        figure = plot(*data).figure_
        figure.savefig(io.BytesIO())
        import_module("matplotlib.pyplot").close(figure)

    return {f"`{name}`": call(run, change)}


def pursued_voxels(X, y):
    mask = np.ones((X.shape[1], X.shape[2] // 10, 10), np.uint8)
    image = import_module("nibabel").Nifti1Image(mask, np.eye(4))
    return PURSUIT.fit(*flatten(X, y)), image


FIGURES = {
    **drawn("ChannelMapDisplay.from_result", short_map),
    **drawn("PermutationDisplay.from_result", one_channel_test),
    **drawn("PrevalenceDisplay.from_report", lambda X, y: [diagnostic_report(y, X[:, 0, -1] > 0)]),
    **drawn("ReliabilityDisplay.from_predictions", probabilities),
    **drawn("RocDisplay.from_predictions", probabilities),
    **drawn("SubjectDisplay.from_predictions", probabilities),
    **drawn("TemporalMapDisplay.from_estimator", lambda X, y: (RECIPE.fit(X, y), X)),
    **drawn("TimeCourseDisplay.from_data", lambda X, y: (X, y)),
    **drawn(
        "PursuitRatesDisplay.from_result",
        lambda X, y: [studies.pursuit_sweep(PURSUIT, X[:, 0], y, **FOLDS)],
    ),
    **drawn("EndPointDisplay.from_estimator", pursued_voxels),
}


def simulate_runs(n, *shape):
    """Return a study of ten simulated runs, each listed as often as it takes."""
    study = datasets.make_fmri_study(5, 5, shape=shape[:3], n_volumes=shape[3], random_state=0)
    return study, study.runs * (n // 10)


def with_ica(use):
    return call(use, lambda study, runs: (GroupICA(6, network=0).fit(study.runs[:2]), study, runs))


RUN_SIZES = [(10, 10, 12, 9, 40), (40, 20, 24, 18, 80), (400, 20, 24, 18, 80), (40, 43, 52, 39, 80)]
RUNS = {
    "`GroupICA.fit`, six networks": call(lambda study, runs: GroupICA(6).fit(runs)),
    "`GroupICA.transform`": with_ica(lambda ica, study, runs: ica.transform(runs)),
    "`GroupICA.match_task`": with_ica(lambda ica, study, runs: ica.match_task(runs, study.events)),
    "`GroupICA.was_fitted_on`": with_ica(lambda ica, study, runs: ica.was_fitted_on(runs)),
    "`make_fmri_study`": call(
        lambda study, runs: datasets.make_fmri_study(
            len(runs) // 2, len(runs) // 2, shape=runs[0].shape[:3], n_volumes=runs[0].shape[3]
        )
    ),
}


def export(n):
    folder = mkdtemp(dir=SCRATCH.name)
    return n, datasets.write_nback_exports(folder, n // 2, n // 2, random_state=0)


def load(n, table):
    return import_module("sklearn_fnirs.io").load_study(table)


def evaluate(study):
    out = mkdtemp(dir=SCRATCH.name)
    import_module("sklearn_fnirs.report").evaluate(study, out, permutations=0, folds=2, n_jobs=1)
    return out


SCRATCH = TemporaryDirectory()
FILE_SIZES = [(8,), (80,)]
FILES = {
    "`write_nback_exports`": call(lambda n, table: export(n)),
    "`read_recording`, each subject": call(
        lambda n, table: [
            import_module("sklearn_fnirs.io").read_recording(sorted(folder.iterdir()))
            for folder in table.parent.glob("sub-*")
        ]
    ),
    "`load_study`": call(load),
    "`evaluate`, two folds, no permutations": call(evaluate, lambda *data: [load(*data)]),
    "`predict`": call(
        lambda out, table: import_module("sklearn_fnirs.report").predict(out, table),
        lambda n, table: (evaluate(load(n, table)), table),
    ),
}
LARGE = {
    (5_000, 1, 100): TemporalGPC(),
    (50_000, 1, 100): TemporalGPC(),
    (2_000, 26, 306): MULTI,
    (80, 1_000, 300): MULTI,
}


def measure(prepare, data, results):
    """Send back the best time of up to five calls, and the process's peak memory in MiB."""
    run, times = prepare(*data), []
    while len(times) < 5 and sum(times) < 0.2:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    results.put((min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def isolated(prepare, data):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=measure, args=(prepare, data, results))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit("A measurement failed.")
    return results.get()


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds > 0.01 else f"{seconds * 1e3:.2g}"


def label(shape):
    return " × ".join(f"{each:,}" for each in shape)


def table(title, cases, make_data, sizes, words):
    cases = {name: case for name, case in cases.items() if any(w in title + name for w in words)}
    if not cases:
        return
    for prepare in cases.values():
        prepare(*make_data(*sizes[0]))()  # imports and compiled code, for the processes to inherit
    columns = []
    for size in sizes:
        data = make_data(*size)
        columns.append([isolated(prepare, data) for prepare in cases.values()])
        del data
    print()
    row(title, *map(label, sizes), "peak (MiB)")
    row(*["---"] * (len(sizes) + 2))
    for name, cells in zip(cases, np.swapaxes(columns, 0, 1), strict=True):
        row(name, *map(milliseconds, cells[:, 0]), f"{cells[:, 1].max():,.0f}")


def largest():
    print()
    row("estimator", "shape", "fit (ms)", "predict all (ms)", "peak (MiB)")
    row(*["---"] * 5)
    for shape, model in LARGE.items():
        data, predict = simulate(*shape), fitted(model, lambda model, X: model.predict_proba(X))
        times, peaks = zip(isolated(call(model.fit), data), isolated(predict, data), strict=True)
        cells = *map(milliseconds, times), f"{max(peaks):,.0f}"
        row(f"`{type(model).__name__}`", label(shape), *cells)


if __name__ == "__main__":
    words = sys.argv[1:] or [""]
    warnings.simplefilter("ignore")
    with threadpool_limits(1), SCRATCH:
        table("kernels and comparisons", KERNELS, simulate, KERNEL_SIZES, words)
        table("estimators", ESTIMATORS, simulate, SIZES, words)
        if not sys.argv[1:]:
            largest()
        table("studies", STUDIES, simulate, SIZES, words)
        table("figures", FIGURES, simulate, SIZES, words)
        table("fMRI, runs × voxels × volumes", RUNS, simulate_runs, RUN_SIZES, words)
        table("files, subjects", FILES, export, FILE_SIZES, words)
