import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.prior_shift._estimation import _likeliest


def cohort(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + 1.5 * np.eye(3)[y], y


@pytest.mark.parametrize("counts", [(9500, 500), (6000, 3000, 1000)])
def test_the_estimate_is_the_fixed_point_of_em_and_near_the_truth(counts):
    model = PriorShiftCalibrator(TemporalGPC()).fit(*cohort([3000] * len(counts), 0))
    X, _ = cohort(counts, 1)
    estimate = model.estimate_prior(X)
    assert_allclose(estimate, np.array(counts) / 10000, atol=0.02)
    model.set_params(target_prior=estimate)
    expected_counts = model.predict_proba(X).sum(axis=0) + model.train_prior_
    assert_allclose(expected_counts / 10001, estimate, atol=1e-6)
    assert_allclose(model.estimate_prior(X), estimate)


def test_a_cohort_without_patients_still_gives_a_usable_prior():
    model = PriorShiftCalibrator(TemporalGPC()).fit(*cohort([50, 50], 0))
    X = np.tile([3.0, -1.0, 0.0], (20, 1))
    model.set_params(target_prior=model.estimate_prior(X))
    assert 0 < model.target_prior_[1] < 1 / 20


def test_the_interval_allows_for_a_small_training_set():
    X, _ = cohort([1600, 400], 0)
    widths = []
    for n in 20, 2000:
        model = PriorShiftCalibrator(TemporalGPC()).fit(*cohort([n, n], 1))
        low, high = model.prior_interval(X)[1]
        assert low < 0.2 < high
        widths.append(high - low)
    assert widths[0] > 2 * widths[1]


@pytest.mark.parametrize("sharpness", [0, 0.01, 1, 300])
@pytest.mark.parametrize(("n_samples", "n_classes"), [(1, 2), (30, 2), (5, 6), (200, 4)])
def test_no_class_could_raise_the_likelihood_of_any_draw(sharpness, n_samples, n_classes):
    rng = np.random.default_rng(0)
    train_prior = rng.dirichlet(np.ones(n_classes))
    proba = softmax(sharpness * rng.normal(size=(200, n_classes, n_samples)), axis=1)
    weights = rng.dirichlet(np.ones(n_samples), 200)
    prior, ratios = _likeliest(proba, train_prior, weights), proba / train_prior[:, None]
    # The likelihood is concave, so its slopes bound how far it is below its maximum.
    slopes = (weights[:, None] * ratios / (prior[:, None] @ ratios)).sum(axis=2)
    assert prior.min() > 0 and slopes.max() < 1 + 1e-8
