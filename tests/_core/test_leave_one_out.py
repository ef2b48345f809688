"""Leave-one-out predictions without refits, against real refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs._core.ep import Problem, run_ep
from sklearn_fnirs._core.leave_one_out import copies_of_samples, predict_left_out
from sklearn_fnirs._core.posterior import Kernel
from sklearn_fnirs._core.search import hyperprior_precision


def solve(X, signs, counts, learn):
    """Return the problem and its solution, with a weight for each channel."""
    n, n_channels, _ = X.shape
    grams = np.ascontiguousarray(np.tril(np.einsum("ict,jct->cij", X, X)))
    kernel = Kernel(grams, np.empty((0, n)), np.empty(0, np.intp))
    hyperprior = hyperprior_precision(n_channels, n_channels + 1) if learn else np.empty((0, 0))
    problem = Problem(kernel, signs, counts, np.ones(n), np.ones(n_channels + 1), hyperprior)
    return problem, run_ep(problem, np.ones(n), 1e-8, 1000)


def refitted_means(X, signs, counts, learn):
    means = []
    for i in range(len(X)):
        solution = solve(*(np.delete(each, i, axis=0) for each in (X, signs, counts)), learn)[1]
        weights, rest = solution.weights, np.delete(X, i, axis=0)
        kernel = np.einsum("c,ct,jct->j", weights[:-1], X[i], rest) + weights[-1]
        means.append(kernel @ solution.posterior.alpha)
    return np.array(means)


@pytest.fixture(scope="module")
def cohort(epochs):
    X, y = epochs(40, 12, 5, effect=0.8)
    return X / np.sqrt(60), 2.0 * y - 1


@pytest.mark.parametrize("count", [1.0, 3.0])
def test_with_fixed_weights_the_means_are_those_of_refits(cohort, count):
    X, signs = cohort
    counts = np.where(signs > 0, count, 1.0)
    mean, _ = predict_left_out(*solve(X, signs, counts, False), counts)
    assert_allclose(mean, refitted_means(X, signs, counts, False), atol=0.03)


def test_most_of_the_optimism_of_learned_weights_is_removed(cohort):
    X, signs = cohort
    once = np.ones(len(X))
    problem, solution = solve(X, signs, once, True)
    refitted = refitted_means(X, signs, once, True)
    at_learned_weights = signs @ (solution.cavities.mean - refitted)
    corrected = signs @ (predict_left_out(problem, solution, once)[0] - refitted)
    assert abs(corrected) < 0.4 * at_learned_weights


@pytest.mark.parametrize(("n_features", "expected"), [(60, [3, 2, 3, 0.5]), (2, [1, 1, 1, 0.5])])
def test_repeats_are_left_out_together_unless_they_may_be_chance(cohort, n_features, expected):
    counts, signs = np.array([1, 2, 2, 0.5]), np.array([1.0, 1, 1, -1])
    X = cohort[0][[0, 1, 0, 0]]
    fitted, variance = solve(X, signs, counts, False)[1].posterior.mean, (X**2).sum(axis=(1, 2))
    assert_allclose(copies_of_samples(fitted, variance, signs, counts, n_features), expected)


def test_equal_fitted_values_alone_make_no_repeat():
    once = np.ones(2)
    assert_allclose(copies_of_samples(np.zeros(2), np.array([1.0, 2.0]), once, once, 60), once)
