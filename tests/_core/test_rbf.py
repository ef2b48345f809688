import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from sklearn_fnirs._core import rbf
from sklearn_fnirs._core.columns import fit_scaling
from sklearn_fnirs._core.runtime import read_only


@pytest.mark.parametrize(("n_times", "stride"), [(1, 1), (5, 1), (31, 5), (45, 44 / 6), (300, 40)])
def test_smoothing_sums_over_triangular_windows(n_times, stride):
    X = read_only(np.random.default_rng(0).normal(size=(9, 2 * n_times)))
    rows, edges = np.arange(9), np.arange(3) * n_times
    scaling = fit_scaling(X, rows, np.ones(9), np.ones(2 * n_times, bool), edges, False)
    smoothed = rbf.smooth(X, rows, scaling, edges)
    peaks = np.arange(smoothed.shape[1])[:, None]
    windows = np.maximum(1 - np.abs(np.arange(n_times) / stride - peaks), 0)
    assert_allclose(windows.sum(axis=0), 1)
    centred = (X - X.mean(axis=0)).reshape(9, 2, n_times)
    assert_allclose(smoothed, np.einsum("wt,ibt->bwi", windows, centred), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 0.1, 3, 1e4])
def test_the_kernel_is_the_documented_mean_of_exponentials(scale):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(3, 4, 11)), rng.normal(size=(3, 4, 17))
    scales, kernel = scale * np.array([1, 0, 0.5]), np.zeros((11, 17))
    rbf.add_rbf(kernel, a, b, scales, False)
    live = np.array([scales[c] * cdist(a[c].T, b[c].T, "sqeuclidean") for c in (0, 2)])
    expected = (np.exp(-live.mean(axis=0)) + np.exp(-live).mean(axis=0)) / 2
    assert_allclose(kernel, expected, rtol=0, atol=1e-13)
