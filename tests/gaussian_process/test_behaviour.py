"""What the classifiers learn from simulated and real cohorts, and what they refuse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.datasets import make_nback


@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(),
        OptodeMultiKernelGPC(),
        OptodeMultiKernelGPC(kernel="linear+rbf"),
        OptodeMultiKernelGPC(kernel="auto"),
        PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), OptodeMultiKernelGPC())),
    ],
    ids=["temporal", "multi", "rbf", "auto", "selected"],
)
@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_confidence(epochs, model, seed):
    X, y = epochs(80, 44, 300, effect=0, seed=seed)
    assert -cross_val_score(model, X, y, scoring="neg_log_loss").mean() <= 0.74


def test_channel_weights_find_the_planted_channels():
    cohort = make_nback(100, 100, random_state=0)
    weights = OptodeMultiKernelGPC().fit(cohort.X, cohort.y).channel_weights_
    # Some plain channels earn a weight too, by cancelling the noise that all share.
    assert weights[cohort.informative].mean() > 2 * np.delete(weights, cohort.informative).mean()
    assert weights.argmax() in cohort.informative


def test_grouped_channels_share_a_weight(epochs):
    X, y = epochs(80)
    by_label = OptodeMultiKernelGPC(channel_groups=["a", "b", "a", "b"]).fit(X, y)
    by_index = OptodeMultiKernelGPC(channel_groups=[[2, 0], [1, 3]]).fit(X, y)
    assert_allclose(by_label.weights_, by_index.weights_)
    assert_allclose(by_label.channel_weights_[:2], by_label.channel_weights_[2:])
    assert by_label.weights_[0] > by_label.weights_[1]


@pytest.mark.parametrize("band", range(3))
def test_band_weights_find_the_frequency_that_differs(epochs, band):
    X, y = epochs(100, 2, 200, effect=0)
    X[y == 1] += 0.4 * np.sin(2 * np.pi * [0.1, 0.7, 2][band] * np.arange(200) / 10)
    X[0, 0], X[1, 1, 50:55] = np.nan, np.nan
    model = TemporalGPC(frequency_bands=[(0, 0.4), (0.4, 1.2), (1.2, 5)], sfreq=10).fit(X, y)
    assert model.band_weights_[band] > 0.6


def test_the_rbf_term_learns_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(400, 2, 1))
    y = X[:, 0, 0] * X[:, 1, 0] > 0
    linear, curved = (
        OptodeMultiKernelGPC(kernel=kernel).fit(X[:200], y[:200])
        for kernel in ("linear", "linear+rbf")
    )
    assert linear.score(X[200:], y[200:]) < 0.65 < 0.9 < curved.score(X[200:], y[200:])
    assert curved.rbf_weight_ > curved.weights_.max()
    assert not hasattr(curved, "coef_")


def test_an_artefact_is_not_taken_for_strong_evidence(epochs):
    X, y = epochs(60, 8, effect=1)
    artefact = 30 * np.random.default_rng(1).normal(size=(200, 8, 20))
    robust, plain = (
        np.abs(OptodeMultiKernelGPC(robust=each).fit(X, y).decision_function(artefact)).mean()
        for each in ("auto", False)
    )
    assert robust < plain


def test_several_ordered_classes_get_calibrated_probabilities(epochs):
    X, y = epochs(4400, 3, 6, n_classes=4, effect=0.7)
    proba = OptodeMultiKernelGPC().fit(X[:400], y[:400]).predict_proba(X[400:])
    signal = X[400:, 0, :4].sum(axis=1)[:, None]
    truth = np.exp(-((signal - 2.8 * np.arange(4)) ** 2) / 8)
    truth /= truth.sum(axis=1, keepdims=True)
    assert log_loss(y[400:], proba) < log_loss(y[400:], truth) + 0.06
    assert abs(proba.max(axis=1).mean() - (proba.argmax(axis=1) == y[400:]).mean()) < 0.03


def test_missing_channels_cost_little():
    train, test = make_nback(random_state=0), make_nback(200, 200, random_state=1)

    def auc(rate):
        rng = np.random.default_rng(0)
        X, X_new = (
            np.where(rng.random((len(each.X), 44, 1)) < rate, np.nan, each.X)
            for each in (train, test)
        )
        model = OptodeMultiKernelGPC().fit(X, train.y)
        return roc_auc_score(test.y, model.decision_function(X_new))

    assert auc(0.15) > auc(0) - 0.05 > 0.75


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("selector", ["passthrough", AnovaTimeSelector()])
@pytest.mark.parametrize(
    "options", [{}, {"kernel": "linear+rbf"}, {"kernel": "auto"}, {"standardize": False}], ids=str
)
def test_a_subject_without_data_gets_the_prior(epochs, n_classes, selector, options):
    X, y = epochs(n_classes=n_classes)
    X[:, 1], X[5], X[6, 2, 3] = np.nan, np.nan, np.nan
    y[:10] = 0
    model = make_pipeline(selector, OptodeMultiKernelGPC(**options)).fit(X, y)
    assert_allclose(model.predict_proba(X)[5], np.bincount(np.delete(y, 5)) / 39)
    assert model[-1].channel_weights_[1] == 0


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("selector", ["passthrough", AnovaTimeSelector()])
def test_training_subjects_without_data_change_nothing(epochs, selector, class_weight):
    X, y = epochs(60)
    X[1:20:2] = np.nan  # all of one class
    kept = ~np.isnan(X[:, 0, 0])
    model = make_pipeline(selector, OptodeMultiKernelGPC(class_weight=class_weight))
    assert_allclose(model.fit(X, y).predict_proba(X), model.fit(X[kept], y[kept]).predict_proba(X))


def test_a_class_without_any_data_can_still_be_fitted(epochs):
    X, y = epochs()
    X[y == 1] = np.nan
    assert_allclose(TemporalGPC().fit(X, y).predict_proba(X[1:2]), [[0.5, 0.5]])


def test_real_recordings_beat_logistic_regression(shared):
    data = np.load(shared / "data" / "tufts_nback" / "epochs.npz")
    keep = np.isin(data["y"], ["0-back", "2-back"])
    X, y, groups = (data[name][keep] for name in ("X", "y", "groups"))
    cv = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(
        OptodeMultiKernelGPC(), X, y, groups=groups, cv=cv, method="predict_proba"
    )
    # LogisticRegressionCV reaches 0.749 and 0.642 in the prediction benchmark.
    assert roc_auc_score(y, proba[:, 1]) > 0.749
    assert log_loss(y, proba) < 0.642


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TemporalGPC(kernel="linear+cubic"), "kernel must be one of"),
        (TemporalGPC(hyperprior="flat"), "hyperprior must be one of"),
        (TemporalGPC(optimize="yes"), "optimize must be one of"),
        (TemporalGPC(weight=-1), "weight must be a number of at least 0"),
        (TemporalGPC(bias=np.nan), "bias must be a number"),
        (TemporalGPC(max_iter=0.5), "max_iter must be an integer"),
        (TemporalGPC(class_weight={"a": 2}), "class_weight names 'a'"),
        (TemporalGPC(class_weight={0: 0}), "class 0 have zero weight"),
        (TemporalGPC(frequency_bands=[(0, 1)]), "sfreq"),
        (TemporalGPC(frequency_bands=[0, 1], sfreq=10), r"list of \(low, high\)"),
        (TemporalGPC(frequency_bands=[(6, 9)], sfreq=10), "holds no frequency"),
        (TemporalGPC(weight=1e300, optimize=False), "too large for double precision"),
        (OptodeMultiKernelGPC(weights=[1, 2]), "one number or 4 of them"),
        (OptodeMultiKernelGPC(epoch_shape=(20, 4)), "epoch_shape is 20 x 4"),
        (OptodeMultiKernelGPC(channel_groups=[0, 1]), "2 labels, but X has 4 channels"),
        (OptodeMultiKernelGPC(channel_groups=[[0, 1], [1, 2]]), "exactly once"),
    ],
)
def test_bad_parameters_are_named(epochs, model, message):
    X, y = epochs()
    with pytest.raises(ValueError, match=message):
        model.fit(np.r_[X, X], np.r_[y, 1 - y])


def test_flat_input_without_a_shape_warns(epochs):
    X, y = epochs()
    with pytest.warns(UserWarning, match="as one channel. Pass epoch_shape"):
        OptodeMultiKernelGPC().fit(X.reshape(40, -1), y)


def test_a_fit_beyond_memory_is_refused_with_the_estimate(epochs):
    with pytest.raises(MemoryError, match=r"needs about \d+\.\d GiB.*Average the trials"):
        TemporalGPC(kernel="linear+rbf").fit(*epochs(500_000, 1, 2))
