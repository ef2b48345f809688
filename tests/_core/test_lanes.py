import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs._core.grams import (
    empty_grams,
    one_gram,
    set_products_and_traces,
    set_weighted_sum,
)
from sklearn_fnirs._core.lanes import WIDTH, lesser, load, or_else, store, summed, zeros
from sklearn_fnirs._core.runtime import compiled_in_place


@compiled_in_place
def transform(values, out):
    total = zeros()
    for j in range(0, len(values), WIDTH):
        lanes = or_else(load(values, j), 0.5)
        store(out, j, lesser(2.0 * lanes - 1.0, lanes * lanes))
        total = total + lanes
    return summed(total)


@pytest.mark.parametrize("n", range(2, 18))
def test_lanes_match_numpy_and_touch_nothing_past_the_end(n):
    values, out = np.random.default_rng(n).normal(size=n + WIDTH), np.full(n + WIDTH, 7.0)
    values[1] = np.nan
    total, filled = transform(values[:n], out[:n]), np.nan_to_num(values[:n], nan=0.5)
    assert_allclose(total, filled.sum())
    assert_allclose(out[:n], np.minimum(2 * filled - 1, filled**2))
    assert_array_equal(out[n:], 7.0)


@pytest.mark.parametrize("n_weights", [1, 2, 8, 9, 44])
@pytest.mark.parametrize("n", [1, 5, 19])
def test_passes_over_gram_matrices_match_numpy(n, n_weights):
    rng, lower = np.random.default_rng(0), np.tril_indices(n)
    squares = rng.normal(size=(n_weights + 1, n, n))
    *matrices, other = squares + squares.transpose(0, 2, 1)
    grams, weights = empty_grams(n_weights, len(lower[0])), rng.random(n_weights + 1)
    for g, matrix in enumerate(matrices):
        one_gram(grams, g)[:] = matrix[lower]
    vector, total = rng.normal(size=n), np.zeros((n, n))
    products, traces = np.empty((n_weights, n)), np.empty(n_weights)
    set_weighted_sum(grams, weights, total)
    set_products_and_traces(grams, vector, other, products, traces, np.empty((n, WIDTH)))
    assert_allclose(total, np.tril(np.tensordot(weights[:-1], matrices, 1)), atol=1e-12)
    assert_allclose(products, matrices @ vector, atol=1e-12)
    assert_allclose(traces, np.tensordot(matrices, other), atol=1e-11)
