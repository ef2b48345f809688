"""Whether the probabilities are true, on simulated cohorts."""

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.datasets import make_nback


def test_risks_shifted_to_five_percent_come_true():
    population = make_nback(1000, 3000, random_state=100)
    X, is_patient = population.X[..., ::10], population.y == "patient"
    to_five_percent = np.tile(np.where(is_patient, 0.05 / 1000, 0.95 / 3000), 20)
    studies = [make_nback(random_state=seed) for seed in range(20)]

    def gaps(**options):
        model = PriorShiftCalibrator(OptodeMultiKernelGPC(**options), target_prior=[0.95, 0.05])
        risk = np.ravel([model.fit(s.X[..., ::10], s.y).predict_proba(X)[:, 1] for s in studies])
        bins = np.digitize(risk, [0.02, 0.05, 0.1, 0.2, 0.4])
        observed = np.bincount(bins, to_five_percent * np.tile(is_patient, 20))
        return np.abs(np.bincount(bins, to_five_percent * risk) / observed - 1)

    assert gaps().max() < 0.15
    assert gaps(calibrate=False)[-1] > 0.25


def test_a_large_cohort_gives_the_true_posterior(epochs):
    X, y = epochs(6000, 1, 6, effect=1)
    proba = TemporalGPC().fit(X[:5000], y[:5000]).predict_proba(X[5000:])[:, 1]
    assert_allclose(proba, expit(X[5000:, 0, :4].sum(axis=1) - 2), atol=0.06)


@pytest.mark.parametrize("n", [200, 2000])
def test_certainty_is_bounded_by_the_size_of_the_training_set(epochs, n):
    X, y = epochs(n, effect=5)
    doubt = TemporalGPC(robust=False).fit(X, y).predict_proba(np.r_[X, 100 * X]).min(axis=1)
    assert 0.5 / n < doubt.min() < 5 / n


@pytest.mark.parametrize(
    "balanced",
    [
        OptodeMultiKernelGPC(epoch_shape=(44, 30), class_weight="balanced"),
        make_pipeline(
            RandomOverSampler(random_state=0), OptodeMultiKernelGPC(epoch_shape=(44, 30))
        ),
    ],
    ids=["weights", "oversampler"],
)
def test_copies_of_a_rare_class_give_a_balanced_prior(epochs, balanced):
    """With more features than samples, copies alone teach the samples and not the prior."""
    X, y = epochs(475, 44, 30, effect=0)
    X = X.reshape(len(X), -1)
    proba = balanced.fit(X[:75], 1 * (np.arange(75) < 15)).predict_proba(X[75:])
    assert log_loss(y[75:], proba) < 0.72
    assert abs(proba[:, 1].mean() - 0.5) < 0.05


def test_several_rows_per_subject_do_not_pass_for_skill(epochs):
    """Each row's twin gives its label away, so its leave-one-out prediction looks perfect."""
    X, y = epochs(440, 8, effect=0)
    rows = np.repeat(X[:40], 3, axis=0) + 0.5 * epochs(120, 8, effect=0, seed=1)[0]
    checked, plain = (
        OptodeMultiKernelGPC(calibrate=each).fit(rows, np.repeat(y[:40], 3)).predict_proba(X[40:])
        for each in (True, False)
    )
    assert log_loss(y[40:], checked) < log_loss(y[40:], plain) + 0.03


def test_a_rare_class_is_not_overcorrected_by_the_prior_shift(epochs):
    """A narrow prior on the intercept would call nearly nine in ten of these null samples."""
    model, called = PriorShiftCalibrator(OptodeMultiKernelGPC(), target_prior=0.5), []
    for seed in range(10):
        X, _ = epochs(275, 44, 30, effect=0, seed=seed)
        called.append(model.fit(X[:75], np.arange(75) < 15).predict(X[75:]).mean())
    assert 0.3 < np.mean(called) < 0.7


@pytest.mark.parametrize("kernel", ["linear", "auto"])
@pytest.mark.parametrize("own_noise", [0.3, 2])
def test_with_groups_the_subject_is_the_unit(epochs, kernel, own_noise):
    losses, groups = [], np.arange(1200) // 5
    for seed in range(4):
        people, y = epochs(240, 8, effect=0, seed=seed)
        X = people[groups] + own_noise * epochs(1200, 8, effect=0, seed=seed + 9)[0]
        model = OptodeMultiKernelGPC(kernel=kernel)
        model.fit(X[:200], y[groups[:200]], groups=groups[:200])
        losses.append(log_loss(y[groups[200:]], model.predict_proba(X[200:])))
    assert np.mean(losses) <= 0.73


def test_a_subject_counts_once_however_many_rows_they_have(epochs):
    X, y = epochs()
    rows = np.r_[np.arange(40), [1] * 9, [3] * 4]
    repeated = OptodeMultiKernelGPC().fit(X[rows], y[rows], groups=rows)
    assert_allclose(repeated.predict_proba(X), OptodeMultiKernelGPC().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("kernel", ["linear", "auto"])
@pytest.mark.parametrize(("n_informative", "effect"), [(1, 0.6), (3, 0.35)])
def test_a_signal_in_few_channels_has_a_calibration_slope_near_one(
    epochs, kernel, n_informative, effect
):
    log_odds, labels = [], []
    for seed in range(12):
        X, y = epochs(280, 24, 60, effect=0, seed=seed)
        X[y == 1, :n_informative, 20:45] += effect
        model = OptodeMultiKernelGPC(kernel=kernel).fit(X[:80], y[:80])
        log_odds.append(model.decision_function(X[80:]))
        labels.append(y[80:])
    slope = LogisticRegression(C=1e6).fit(np.c_[np.ravel(log_odds)], np.ravel(labels)).coef_
    assert 0.8 <= slope.item() <= 1.25


def test_a_small_study_with_many_more_features_is_not_timid(epochs):
    # Here a left-out subject moves the intercept by more than the whole signal.
    log_odds, labels = [], []
    for seed in range(12):
        X, y = epochs(140, 44, 300, effect=0, seed=seed)
        X[y == 1, :2, 100:200] += 0.45
        log_odds.append(OptodeMultiKernelGPC().fit(X[:40], y[:40]).decision_function(X[40:]))
        labels.append(y[40:])
    slope = LogisticRegression(C=1e6).fit(np.c_[np.ravel(log_odds)], np.ravel(labels)).coef_
    assert 0.8 <= slope.item() <= 1.6


@pytest.mark.parametrize("kernel", ["linear", "auto"])
def test_more_rows_of_the_same_subjects_give_better_probabilities(epochs, kernel):
    losses, groups = [], np.arange(390) // 3
    for seed in range(8):
        people, y = epochs(130, 8, effect=0.9, seed=seed)
        X, y = people[groups] + epochs(390, 8, effect=0, seed=seed + 9)[0], y[groups]
        for rows in slice(90), slice(0, 90, 3):
            model = OptodeMultiKernelGPC(kernel=kernel).fit(X[rows], y[rows], groups=groups[rows])
            losses.append(log_loss(y[90:], model.predict_proba(X[90:])))
    assert np.mean(losses[::2]) < np.mean(losses[1::2])
