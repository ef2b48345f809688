import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs import OptodeMultiKernelGPC
from sklearn_fnirs._core.inference.curvature import divide, empty_curvature, empty_system


@pytest.mark.parametrize("n_weights", [3, 50], ids=["dense", "Woodbury"])
def test_division_matches_numpy(n_weights):
    rng, curvature = np.random.default_rng(0), empty_curvature(n_weights, 7, True)
    curvature.diagonal[:] = rng.uniform(1, 2, n_weights)
    curvature.left[:] = rng.normal(size=(n_weights, 7))
    curvature.right[:] = curvature.left * [1, 1, 1, 1, 1, 0, -0.01]
    sides = rng.normal(size=(n_weights, 4))
    matrix = np.diag(curvature.diagonal) + curvature.left @ curvature.right.T
    expected = np.linalg.solve(matrix, sides)
    divide(curvature, sides, empty_system(curvature, 4))
    assert_allclose(sides, expected, atol=1e-10)


def test_the_search_reaches_its_optimum_with_more_channels_than_samples(epochs):
    model = OptodeMultiKernelGPC().fit(*epochs(30, 600, 4, effect=2))
    log_weights = np.log(model.weights_)
    pull = log_weights - log_weights.sum() / (600 + 1 / 4)
    assert_allclose(model.log_marginal_likelihood_gradient_[:-1], pull, atol=1e-4)
    assert model.n_iter_ < 30
