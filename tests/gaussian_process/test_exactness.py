"""The classifiers against GPML, closed forms and a general-purpose optimiser."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning

from sklearn_fnirs import OptodeMultiKernelGPC, TemporalGPC

pytestmark = pytest.mark.filterwarnings("error")
FIXED = {"optimize": False, "standardize": False}
CASES = [
    "multi_typical",
    "multi_uneven_weights",
    "single_imbalanced",
    "single_low_rank",
    "single_molar_units",
    "single_noise",
    "single_repeated_rows",
    "single_separable",
    "single_tiny",
    "single_typical",
    "multi_tufts",
    "single_tufts",
]


@pytest.mark.parametrize("name", CASES)
def test_matches_gpml(name, request):
    home = request.getfixturevalue("shared") if "tufts" in name else Path(__file__).parent
    case = dict(np.load(home / "reference" / f"{name}.npz"))
    models = [OptodeMultiKernelGPC(weights=case["weights"], bias=float(case["bias"]), **FIXED)]
    if name.startswith("single"):
        models.append(TemporalGPC(weight=case["weights"][0], bias=float(case["bias"]), **FIXED))
    for model in models:
        model.fit(case["X_train"], case["y_train"])
        assert_allclose(model.predict_proba(case["X_test"])[:, 1], case["proba"], atol=1e-6)
        assert_allclose(model.log_marginal_likelihood_value_, case["log_evidence"], atol=1e-6)
        gradient = np.append(case["grad_log_weights"], case["grad_log_bias"])
        assert_allclose(model.log_marginal_likelihood_gradient_, gradient, atol=1e-4)
        mean, variance = model.latent_mean_and_variance(case["X_test"])
        assert_allclose(mean, case["latent_mean"], rtol=1e-4, atol=1e-5)
        assert_allclose(variance, case["latent_var"], rtol=1e-4)


def test_independent_samples_have_the_evidence_of_coin_flips():
    model = TemporalGPC(weight=3.0, bias=0.0, **FIXED).fit(np.eye(6), [0, 1, 1, 1, 0, 1])
    assert_allclose(model.log_marginal_likelihood_value_, 6 * np.log(0.5))
    # The mean of N(0, 3) tilted by the probit.
    assert_allclose(model.coef_[0, 1], 3 / np.sqrt(1 + 3) * np.sqrt(2 / np.pi), rtol=1e-6)


@pytest.mark.parametrize("n_times", [3, 60])
def test_a_column_that_was_zero_in_training_adds_its_prior_variance(epochs, n_times):
    X, y = epochs(30, 1, n_times)
    X[:, 0, -1] = 0
    model, new = TemporalGPC(weight=0.5, **FIXED).fit(X, y), X[[0, 0]]
    new[1, 0, -1] = 3
    assert_allclose(np.diff(model.latent_mean_and_variance(new)), [[0], [0.5 * 3**2]], atol=1e-12)


@pytest.mark.parametrize("shape", [(50, 1, 3), (40, 1, 60), (60, 4, 3), (30, 6, 20), (12, 2, 80)])
@pytest.mark.parametrize("effect", [0, 0.6, 20])
@pytest.mark.parametrize("unit", [1, 1e-7])
def test_no_optimiser_improves_on_the_plain_search(epochs, shape, effect, unit):
    X, y = epochs(*shape, effect=effect)
    X *= unit
    model = OptodeMultiKernelGPC(hyperprior=None, standardize=False).fit(X, y)

    def loss(log_weights):
        *weights, bias = np.exp(log_weights)
        fixed = OptodeMultiKernelGPC(weights=weights, bias=bias, tol=1e-7, **FIXED).fit(X, y)
        return -fixed.log_marginal_likelihood_value_, -fixed.log_marginal_likelihood_gradient_

    found = np.log(np.append(model.weights_, model.bias_))
    assert_allclose(-loss(found)[0], model.log_marginal_likelihood_value_, atol=1e-6)
    polished = minimize(loss, found, jac=True, bounds=np.c_[found - 0.5, found + 0.5])
    assert -polished.fun < model.log_marginal_likelihood_value_ + 1e-3


def test_the_default_search_balances_evidence_and_hyperprior(epochs):
    model = OptodeMultiKernelGPC().fit(*epochs(60, 5))
    covariance = 2.0**2 + np.eye(5)
    pull = np.append(np.linalg.solve(covariance, np.log(model.weights_)), np.log(model.bias_ / 20))
    assert_allclose(model.log_marginal_likelihood_gradient_, pull, atol=1e-4)


def test_learned_hyperparameters_give_the_same_model_when_fixed(epochs):
    X, y = epochs()
    learned = OptodeMultiKernelGPC(calibrate=False).fit(X, y)
    fixed = OptodeMultiKernelGPC(
        weights=learned.weights_, bias=learned.bias_, optimize=False, robust=True
    ).fit(X, y)
    assert_allclose(fixed.predict_proba(X), learned.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 3, 30), (90, 3, 4)])
@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(),
        TemporalGPC(standardize=False),
        TemporalGPC(frequency_bands=[(0, 1), (0.5, 3)], sfreq=10),
        OptodeMultiKernelGPC(channel_groups=["a", "b", "a"]),
    ],
    ids=repr,
)
def test_coefficients_and_latent_values_explain_the_probabilities(epochs, model, shape):
    X, y = epochs(*shape)
    X = 5e-7 * (X + 3)
    X[3] += 0.6 * (X[3] - X.mean(axis=0))  # loud, but within range
    mean, variance = model.fit(X, y).latent_mean_and_variance(X)
    assert_allclose(X.reshape(len(X), -1) @ model.coef_[0] + model.intercept_, mean, atol=1e-7)
    assert_allclose(model.predict_proba(X)[:, 1], ndtr(mean / np.sqrt(1 + variance)))


def hard_cases():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3, 10)), np.arange(60) % 2
    yield "separable", X + 100 * y[:, None, None], y
    yield "separable by one value", np.sign(y - 0.5)[:, None, None] * np.ones((1, 1, 1)), y
    yield "repeated", np.repeat(X[:4], 15, axis=0), np.repeat([0, 1, 0, 1], 15)
    yield "repeated with both labels", np.repeat(X[:30], 2, axis=0), y
    yield "constant", np.full_like(X, 0.1), y
    yield "zero", np.zeros_like(X), y
    yield "one constant channel", X * [[1], [0], [1]] + 7, y
    yield "one in 500", rng.normal(size=(500, 3, 10)), np.arange(500) == 0
    yield "two per class", X[:4], y[:4]
    yield "one per class", X[:2], y[:2]
    yield "a huge outlier", X * np.where(np.arange(60) == 0, 1e6, 1)[:, None, None], y


@pytest.mark.parametrize(("X", "y"), [pytest.param(X, y, id=name) for name, X, y in hard_cases()])
@pytest.mark.parametrize("estimator", [TemporalGPC, OptodeMultiKernelGPC])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hyperprior": None},
        {"standardize": False},
        {"kernel": "linear+rbf"},
        {"kernel": "auto"},
    ],
    ids=str,
)
def test_converges_on_hard_data(estimator, options, X, y):
    model = estimator(**options).fit(X, y)  # a ConvergenceWarning is an error here
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.log_marginal_likelihood_value_ < 0
    assert_allclose(model.channel_weights_.sum(), 1)
    assert model.score(X, y) >= 0.5 or len(np.unique(X)) == 1


def test_stopping_early_warns(epochs):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert TemporalGPC(max_iter=2).fit(*epochs()).n_iter_ == 2
