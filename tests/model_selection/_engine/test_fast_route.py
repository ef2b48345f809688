import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import (
    AnovaTimeSelector,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    PriorShiftCalibrator,
    TemporalGPC,
)
from sklearn_fnirs.gaussian_process import ConnectivityMatrices
from sklearn_fnirs.model_selection import LeavePairOut
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.fast_route import fast_route
from sklearn_fnirs.model_selection._engine.routes import GenericRoute
from sklearn_fnirs.preprocessing import (
    BaselineCorrector,
    ConfoundRemover,
    EpochCropper,
    MeanCorrector,
)

CLASSIFIERS = [
    TemporalGPC(),
    TemporalGPC(hyperprior=None),
    TemporalGPC(optimize=False, standardize=False),
    TemporalGPC(class_weight="balanced"),
    OptodeMultiKernelGPC(),
    OptodeMultiKernelGPC(kernel="linear+rbf"),
    OptodeMultiKernelGPC(kernel="auto"),
    TemporalGPC(kernel="linear+amplitude"),
]


@st.composite
def designs(draw):
    """Draw a recipe, a cohort with permuted labels, and whether each channel is on its own."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_classes, n_rows = draw(st.sampled_from([2, 2, 3])), draw(st.integers(1, 2))
    groups = np.repeat(np.arange(n_classes * draw(st.integers(5, 14))), n_rows)
    shape = len(groups), draw(st.integers(1, 3)), draw(st.sampled_from([2, 12, 60]))
    X = rng.normal(size=shape).cumsum(axis=2) if draw(st.booleans()) else rng.normal(size=shape)
    y = groups % n_classes
    X[:, 0] += draw(st.sampled_from([0, 0.5, 3])) * y[:, None]
    if draw(st.booleans()):
        y = rng.permutation(y[::n_rows])[groups]
    gaps = draw(st.sampled_from([None, None, shape, (*shape[:2], 1)]))
    X = np.where(rng.random(gaps) < 0.1, np.nan, X) if gaps else X
    params = {"sample_weight": rng.uniform(0.3, 3, len(y))} if draw(st.booleans()) else None

    model = draw(st.sampled_from(CLASSIFIERS))
    if model.kernel == "linear" and draw(st.booleans()):
        model = make_pipeline(AnovaTimeSelector(draw(st.sampled_from([0.001, 0.2]))), model)
    if draw(st.booleans()):
        prior = draw(st.sampled_from([None, rng.dirichlet([4] * n_classes)]))
        cv = draw(st.sampled_from(["auto", None, 3]))
        model = PriorShiftCalibrator(model, target_prior=prior, cv=cv)
    cohort = read_cohort(X + 5, y, groups, None, params)
    return model, cohort, draw(st.booleans()), list(LeavePairOut().split(X, y, groups))[:3]


@settings(max_examples=120)
@given(designs())
def test_equals_fitting_a_clone_in_every_fold(design):
    model, cohort, per_channel, folds = design
    fast = fast_route(model, cohort, per_channel=per_channel).predict_folds(cohort.codes, folds)
    slow = GenericRoute(model, cohort, per_channel=per_channel).predict_folds(cohort.codes, folds)
    has_result = ~np.isnan(slow.scores[..., 0])
    assert_allclose(fast[has_result], slow.scores[has_result], atol=1e-3)
    assert_array_equal(fast.argmax(axis=2)[has_result], slow.calls[has_result])


@given(designs())
def test_a_held_out_label_never_changes_its_prediction(design):
    model, cohort, per_channel, folds = design
    route, (_, test) = fast_route(model, cohort, per_channel=per_channel), folds[-1]
    flipped = cohort.codes.copy()
    flipped[test] = (flipped[test] + 1) % len(cohort.classes)
    before, after = (route.predict_folds(codes, folds) for codes in (cohort.codes, flipped))
    assert_array_equal(before[-len(test) :], after[-len(test) :])


@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(frequency_bands=[(0, 1), (1, 5)], sfreq=10, epoch_shape=(4, 20)),
        OptodeMultiKernelGPC(epoch_shape=(4, 20), channel_groups=[0, 1, 1, 0]),
        make_pipeline(AnovaTimeSelector(), TemporalGPC()),
    ],
)
def test_flat_input_and_a_channel_that_is_constant_in_training(epochs, model):
    X, y = epochs()
    X[1:, 2] = 0.3
    cohort = read_cohort(X.reshape(40, -1), y, None, None, None)
    folds = list(LeavePairOut().split(X, y))[:2]
    fast = fast_route(model, cohort, per_channel=False).predict_folds(y, folds)
    slow = GenericRoute(model, cohort, per_channel=False).predict_folds(y, folds)
    assert_allclose(fast, slow.scores, atol=1e-3)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(),
        TemporalGPC(frequency_bands=[(0, 1), (1, 5)], sfreq=10),
        OptodeMultiKernelGPC(),
        make_pipeline(ConfoundRemover(), OptodeMultiKernelGPC()),
    ],
)
def test_gaps_that_come_in_runs_keep_the_shared_kernels(epochs, model, per_channel):
    X, y = epochs(n_times=240)
    X[::5, 1] = X[[3, 8], 0, 100:130] = X[9, 0, 120:] = np.nan
    X[6:, 2, :60] = np.nan  # seen in the test rows only
    X[6:, 3, :60] = 0.3  # constant in training, and all that one test row has
    X[4, :3] = X[4, 3, 60:] = np.nan
    params = {"confounds": np.linspace(20, 70, 40)[:, None]} if hasattr(model, "steps") else None
    cohort, folds = read_cohort(X, y, None, None, params), [(np.arange(6, 40), np.arange(6))]
    route = fast_route(model, cohort, per_channel=per_channel)
    slow = GenericRoute(model, cohort, per_channel=per_channel).predict_folds(y, folds).scores
    has_result = ~np.isnan(slow)
    if params:
        assert all(each.X.size < X.size / len(route.prepared) for each in route.prepared)
    else:
        assert all(each.shared.grams.size for each in route.prepared)
    assert_allclose(route.predict_folds(y, folds)[has_result], slow[has_result], atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("per_channel", [False, True])
def test_folds_share_the_rbf_term(epochs, n_classes, per_channel):
    X, y = epochs(n_classes=n_classes)
    X[:, 0] *= 1 + y[:, None]
    X[::5, 1] = np.nan
    X[1:, 2] = X[1:, 0, :9] = 0.3  # a channel, and part of one, that vary in a test row only
    X[1] *= 1e3
    weights = {"sample_weight": np.linspace(0.5, 2, 40)}
    cohort = read_cohort(X, y, None, None, weights)
    model = OptodeMultiKernelGPC(kernel="linear+rbf")
    folds = [(np.arange(6, 40), np.arange(6))]
    route = fast_route(model, cohort, per_channel=per_channel)
    slow = GenericRoute(model, cohort, per_channel=per_channel).predict_folds(y, folds).scores
    has_result = ~np.isnan(slow)
    assert all(each.shared.grams.size for each in route.prepared)
    assert_allclose(route.predict_folds(y, folds)[has_result], slow[has_result], atol=1e-3)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(ConfoundRemover(), OptodeMultiKernelGPC()),
        make_pipeline(ConfoundRemover(), OptodeMultiKernelGPC(kernel="linear+rbf")),
        PriorShiftCalibrator(make_pipeline(ConfoundRemover(), TemporalGPC()), cv=3),
        PriorShiftCalibrator(
            make_pipeline(ConfoundRemover(), AnovaTimeSelector(), TemporalGPC()), cv=None
        ),
    ],
)
@pytest.mark.parametrize("n_times", [20, 90])
def test_confounds_are_removed_as_in_the_pipeline(epochs, model, per_channel, n_times):
    (X, y), age = epochs(n_times=n_times), np.linspace(20, 70, 40)
    X += 0.1 * age[:, None, None]
    X[10, 1], X[:, 3], X[1:, 2] = np.nan, 0.3, 0.3
    site = ["only tested", *"abc" * 13]
    confounds = pd.DataFrame({"age": np.where(np.arange(40) == 2, np.nan, age), "site": site})
    cohort = read_cohort(X, y, None, None, {"confounds": confounds})
    folds = list(LeavePairOut().split(X, y))[:2]
    fast = fast_route(model, cohort, per_channel=per_channel).predict_folds(y, folds)
    slow = GenericRoute(model, cohort, per_channel=per_channel).predict_folds(y, folds)
    assert_allclose(fast, slow.scores, atol=1e-3)


@pytest.mark.parametrize("numeric", [False, True], ids=["classes", "score"])
@pytest.mark.parametrize(
    ("kernel", "before", "shape"),
    [
        ("linear", [], (4, 20)),
        ("linear", [ConfoundRemover()], (4, 90)),
        ("auto", [], (4, 20)),
        ("auto", [], (9, 1)),
        ("auto", [], (300, 1)),
        ("response+shape+whitened", [ConfoundRemover()], (4, 40)),
        ("linear+connectivity", [], (6, 50)),
        ("connections", [ConnectivityMatrices(), ConfoundRemover()], (6, 50)),
    ],
    ids=str,
)
def test_every_term_has_the_route_for_classes_and_scores(epochs, numeric, kernel, before, shape):
    X, y = epochs(48, *shape)
    groups, y = np.arange(48) // 2, y + X[:, 1].mean(axis=1) if numeric else np.arange(48) // 2 % 2
    X[::7, 2], X[9, 0], X[2, 1] = np.nan, 500 * X[9, 0], 500 * X[2, 1]
    estimator = OptodeMultiKernelGPR if numeric else OptodeMultiKernelGPC
    model = make_pipeline(*before, estimator(kernel=kernel))
    params = {"confounds": np.c_[np.linspace(20, 70, 48)]} if before else None
    cohort = read_cohort(X, y, groups, None, params, numeric=numeric)
    folds, target = [(np.arange(8, 48), np.arange(8))], cohort.target(cohort.codes)
    fast = fast_route(model, cohort, per_channel=False).predict_folds(target, folds)
    slow = GenericRoute(model, cohort, per_channel=False).predict_folds(target, folds)
    assert_allclose(fast, slow.scores, atol=2e-3 if numeric else 1e-3)


class Subclass(TemporalGPC):
    pass


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        Subclass(),
        make_pipeline(StandardScaler(), TemporalGPC()),
        PriorShiftCalibrator(TemporalGPC(), cv=KFold()),
        make_pipeline(AnovaTimeSelector(), TemporalGPC(kernel="auto")),
    ],
)
def test_other_recipes_are_left_to_the_generic_route(epochs, model):
    assert fast_route(model, read_cohort(*epochs(), None, None, None), per_channel=False) is None


@pytest.mark.parametrize(
    ("per_channel", "shape"), [(False, None), (True, None), (False, (4, 20))], ids=str
)
def test_steps_that_treat_each_time_course_alone_stay_on_it(epochs, per_channel, shape):
    X, y = epochs()
    X[::7, 1, :3] = np.nan  # no baseline, so the whole time course goes
    cropped = shape and (4, 12)
    inner = make_pipeline(
        EpochCropper((4, 16), epoch_shape=shape),
        MeanCorrector(epoch_shape=cropped),
        AnovaTimeSelector(epoch_shape=cropped),
        OptodeMultiKernelGPC(epoch_shape=cropped),
    )
    baseline = BaselineCorrector([(0, 3), (17, 20)], epoch_shape=shape)
    model = make_pipeline(baseline, PriorShiftCalibrator(inner))
    cohort = read_cohort(X.reshape(40, -1) if shape else X, y, None, None, None)
    folds = list(LeavePairOut().split(X, y))[:3]
    fast = fast_route(model, cohort, per_channel=per_channel).predict_folds(y, folds)
    slow = GenericRoute(model, cohort, per_channel=per_channel).predict_folds(y, folds)
    assert_allclose(fast, slow.scores, atol=1e-3)
