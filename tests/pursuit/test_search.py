import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.decomposition import PCA

from sklearn_fnirs.pursuit._search import (
    best_direction,
    fit_posterior,
    principal_axes,
    pursue,
    separation,
)


@pytest.mark.parametrize("shape", [(20, 300), (300, 20)])
def test_scores_are_those_of_whitened_pca(shape):
    X = np.random.default_rng(0).normal(size=shape)
    X -= X.mean(axis=0)
    expected = PCA(5, svd_solver="full").fit_transform(X)
    scores = X @ principal_axes(X, 5).T
    np.testing.assert_allclose(np.abs(scores), np.abs(expected / expected.std(axis=0)), atol=1e-9)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_no_general_optimiser_finds_a_higher_index(seed, size):
    rng = np.random.default_rng(seed)
    positive = np.arange(60) < 25
    scores = rng.normal(size=(60, size))
    scores[positive] = scores[positive] @ rng.normal(size=(size, size)) + 1

    def index(direction):
        patients, controls = scores[positive] @ direction, scores[~positive] @ direction
        return (patients.mean() - controls.mean()) / (patients.std() + controls.std())

    found = best_direction(scores, positive)
    assert index(found) >= -minimize(lambda w: -index(w), np.ones(size)).fun - 1e-5
    assert separation(scores @ found, positive) == pytest.approx(index(found))


def test_equal_covariances_give_fishers_direction():
    rng = np.random.default_rng(0)
    controls, gap = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)), rng.normal(size=4)
    found = best_direction(np.vstack([controls, controls + gap]), np.arange(100) >= 50)
    fisher = np.linalg.solve(np.cov(controls.T), gap)
    np.testing.assert_allclose(found / found[0], fisher / fisher[0], rtol=1e-3)


def test_second_stage_keeps_the_half_that_separates_whatever_its_variance():
    rng = np.random.default_rng(0)
    positive = np.arange(4000) % 2 == 0
    X = (rng.normal(size=(4000, 6)) + np.outer(positive, [1, 0, 0, 1, 0, 1])) * 5.0 ** -np.arange(6)
    X -= X.mean(axis=0)
    directions, _ = pursue(X, positive, [6])
    weights = principal_axes(X, 6) @ np.cov(X.T, bias=True) @ directions[0]
    assert np.flatnonzero(np.abs(weights) > 1e-6).tolist() == [0, 3, 5]


def test_posterior_is_bayes_rule_for_two_gaussians():
    rng = np.random.default_rng(0)
    positive = rng.random(100_000) < 0.2
    slope, intercept = fit_posterior(rng.normal(size=len(positive)) + 2 * positive, positive)
    assert (slope, intercept) == pytest.approx((2, np.log(0.25) - 2), abs=0.05)
