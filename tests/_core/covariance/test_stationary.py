import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import cdist

from sklearn_fnirs import OptodeMultiKernelGPC
from sklearn_fnirs._core.covariance.stationary import add_stationary
from sklearn_fnirs._core.covariance.term import EXPONENTIAL, GAUSSIAN


@pytest.mark.parametrize("scale", [1e-6, 0.1, 3, 1e4])
@pytest.mark.parametrize("width", [1, 6, 70])
@pytest.mark.parametrize(
    ("kind", "metric"), [(EXPONENTIAL, "cityblock"), (GAUSSIAN, "sqeuclidean")]
)
def test_the_kernel_is_the_documented_mean_of_exponentials(scale, width, kind, metric):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(3, width, 11)), rng.normal(size=(3, width, 17))
    decay, kernel = scale * np.array([1, 0, 0.5]), np.zeros((11, 17))
    add_stationary(kind, decay, a.reshape(-1, 11), b.reshape(-1, 17), False, kernel)
    live = np.array([decay[c] * cdist(a[c].T, b[c].T, metric) for c in (0, 2)])
    expected = (np.exp(-live.mean(axis=0)) + np.exp(-live).mean(axis=0)) / 2
    assert_allclose(kernel, expected, rtol=0, atol=1e-11)


def test_whitening_is_the_documented_pair_of_inverse_roots(epochs):
    X, y = epochs(30, 5, 7)
    X = X.cumsum(axis=1).cumsum(axis=2)
    model = OptodeMultiKernelGPC(kernel="whitened", robust=False).fit(X, y)
    expected = X - X.mean(axis=0)
    expected /= np.linalg.norm(expected, axis=(0, 2), keepdims=True)
    for axis in 2, 1:
        rows = np.moveaxis(expected, axis, 0).reshape(X.shape[axis], -1)
        covariance = rows @ rows.T
        covariance += 0.3 * covariance.diagonal().mean() * np.eye(len(rows))
        root = fractional_matrix_power(covariance, -0.5)
        expected = np.moveaxis(np.tensordot(root, expected, (1, axis)), 0, axis)
    found = model._models[0].processes[0].terms[0].training.features
    assert_allclose(found.T, expected.reshape(30, -1), atol=1e-10)
