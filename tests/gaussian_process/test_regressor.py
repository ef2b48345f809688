"""The regressor, against scikit-learn's and against the truth of simulated scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, WhiteKernel
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

from sklearn_fnirs import OptodeMultiKernelGPR
from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.gaussian_process import ConnectivityMatrices

pytestmark = pytest.mark.filterwarnings("error:Optode")


def scored(epochs, n, shape, noise=1.0, seed=0):
    X = epochs(n, *shape, effect=0, seed=seed)[0]
    signal = X[:, 0].sum(axis=1) / np.sqrt(shape[1])
    return X, 20 + 5 * (signal + noise * np.random.default_rng(seed + 99).normal(size=n))


@pytest.mark.parametrize("shape", [(3, 2), (3, 40)], ids=["feature space", "sample space"])
def test_fixed_weights_give_scikit_learns_regressor(epochs, shape):
    (X, y), weights = scored(epochs, 50, shape), np.array([0.5, 2, 0.1])
    ours = OptodeMultiKernelGPR(
        weights=weights, bias=30, noise=4, optimize=False, standardize=False
    ).fit(X[:40], y[:40])
    kernel = DotProduct(0, "fixed") + ConstantKernel(30) + WhiteKernel(4)
    flat = (X * np.sqrt(weights)[:, None]).reshape(50, -1)
    peer = GaussianProcessRegressor(kernel, optimizer=None).fit(flat[:40], y[:40])
    assert_allclose(ours.predict(X[40:], True), peer.predict(flat[40:], True), rtol=1e-8)
    assert_allclose(ours.log_marginal_likelihood_value_, peer.log_marginal_likelihood_value_)


@pytest.mark.parametrize("shape", [(1, 3), (1, 30)])
def test_the_plain_search_finds_scikit_learns_optimum(epochs, shape):
    X, y = scored(epochs, 40, shape, noise=0.5)
    ours = OptodeMultiKernelGPR(hyperprior=None, standardize=False).fit(X, y)
    kernel = ConstantKernel() * DotProduct(0, "fixed") + ConstantKernel(400) + WhiteKernel(5)
    peer = GaussianProcessRegressor(kernel).fit(X[:, 0], y)
    assert_allclose(
        [*ours.weights_, ours.bias_, ours.noise_], np.exp(peer.kernel_.theta), rtol=1e-2
    )
    assert ours.log_marginal_likelihood_value_ > peer.log_marginal_likelihood_value_ - 1e-6


@pytest.mark.parametrize("kernel", ["linear", "auto"])
@pytest.mark.parametrize("noise", [0.2, 1, 100])
@pytest.mark.parametrize(("n", "shape"), [(25, (8, 20)), (80, (20, 30)), (150, (3, 4))])
def test_intervals_cover_what_they_claim(epochs, kernel, noise, n, shape):
    inside = []
    for seed in range(8):
        X, y = scored(epochs, n + 100, shape, noise, seed)
        mean, std = OptodeMultiKernelGPR(kernel=kernel).fit(X[:n], y[:n]).predict(X[n:], True)
        inside.append(np.abs(y[n:] - mean) < 1.96 * std)
    assert 0.90 <= np.mean(inside) <= 0.98


@pytest.mark.parametrize("kernel", ["linear", "auto"])
def test_intervals_hold_for_several_rows_of_a_subject(kernel):
    people, rng = make_nback(120, 120, random_state=0), np.random.default_rng(0)
    X = people.X.repeat(4, axis=0)[..., ::10] + rng.normal(0, 0.05, (960, 44, 30))
    y, groups = rng.normal(size=240).repeat(4), np.arange(960) // 4
    seen = groups % 6 == 0
    model = OptodeMultiKernelGPR(kernel=kernel).fit(X[seen], y[seen], groups=groups[seen])
    mean, std = model.predict(X[~seen], return_std=True)
    assert 0.88 < np.mean(np.abs(y[~seen] - mean) < 1.96 * std) < 0.99


@pytest.mark.parametrize("kernel", ["linear", "auto"])
def test_the_scores_unit_and_origin_do_not_matter(epochs, kernel):
    X, y = scored(epochs, 40, (4, 10))
    mean, std = OptodeMultiKernelGPR(kernel=kernel).fit(X, y).predict(X[::-1] + 0.1, True)
    moved = OptodeMultiKernelGPR(kernel=kernel).fit(X, 1e-6 * y - 3).predict(X[::-1] + 0.1, True)
    assert_allclose([1e6 * (moved[0] + 3), 1e6 * moved[1]], [mean, std], rtol=1e-5)


def test_coefficients_give_the_predictions_and_no_data_gives_the_mean(epochs):
    X, y = scored(epochs, 40, (4, 10))
    model = OptodeMultiKernelGPR().fit(X, y)
    assert_allclose(X.reshape(40, -1) @ model.coef_ + model.intercept_, model.predict(X))
    assert_allclose(model.predict(X[:1] * np.nan, True), [[y.mean()], [y.std()]])


def test_equal_scores_are_predicted_as_they_are(epochs):
    X = epochs()[0]
    assert_allclose(OptodeMultiKernelGPR(kernel="auto").fit(X, np.full(40, 7)).predict(X), 7)


def test_age_in_real_recordings_is_predicted_as_well_as_by_ridge_regression(shared):
    data = np.load(shared / "data" / "cohorts" / "abide_rest.npz")
    X, model = (
        ConnectivityMatrices().fit_transform(data["X"]),
        OptodeMultiKernelGPR(kernel="connections"),
    )
    predicted = cross_val_predict(model, X, data["age"], cv=KFold(5, shuffle=True, random_state=0))
    assert r2_score(data["age"], predicted) >= 0.39


@pytest.mark.parametrize("kernel", ["linear", "auto"])
@pytest.mark.parametrize("fault", [np.nan, 1000])
def test_the_interval_allows_for_a_lost_channel(epochs, kernel, fault):
    X, y = scored(epochs, 400, (4, 6), noise=0.2)
    X[100:, 0] *= fault
    mean, std = OptodeMultiKernelGPR(kernel=kernel).fit(X[:100], y[:100]).predict(X[100:], True)
    assert np.mean(np.abs(y[100:] - mean) < 1.96 * std) > 0.88
