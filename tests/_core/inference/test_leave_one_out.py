"""Leave-one-out predictions without refits, against real refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR
from sklearn_fnirs._core.model import fit

FIXED = {"optimize": False, "standardize": False}


@pytest.fixture
def left_out(monkeypatch):
    """Return a function that fits a model, and returns what its committee was given."""
    seen, fit_committee = [], fit.fit_committee
    monkeypatch.setattr(fit, "fit_committee", lambda *a: seen.append(a) or fit_committee(*a))

    def run(model, X, y, **params):
        model.set_params(calibrate=True).fit(X, y, **params)
        return seen[-1][2][0], seen[-1][3][0]

    return run


def votes(mean, spread):
    return mean / np.sqrt(spread)


def refitted(model, X, y, groups, weights):
    """Return each subject's latent means and spreads, from a model fitted to the others."""
    model, moments = model.set_params(calibrate=False), np.empty((2, len(y)))
    for subject in np.unique(groups):
        own = groups == subject
        model.fit(X[~own], y[~own], weights[~own], groups[~own])
        moments[:, own] = model._latent(X[own])[..., 0]
    return moments


@pytest.mark.parametrize("count", [1.0, 3.0])
@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("shape", [(12, 5), (2, 6)], ids=["sample space", "feature space"])
def test_with_fixed_weights_the_moments_are_those_of_refits(epochs, left_out, count, rows, shape):
    X, y = epochs(40, *shape, effect=0.8)
    X, groups, weights = X / np.sqrt(X[0].size), np.arange(40) // rows, np.where(y, count, 1.0)
    found = left_out(OptodeMultiKernelGPC(**FIXED), X, y, sample_weight=weights, groups=groups)
    expected = refitted(OptodeMultiKernelGPC(**FIXED), X, y, groups, weights)
    assert_allclose(found, expected, atol=0.04, rtol=0.03)

    scores = y + X[:, 1].sum(axis=1)  # where inference is exact, so is leaving out
    found = left_out(OptodeMultiKernelGPR(**FIXED), X, scores, sample_weight=weights, groups=groups)
    assert_allclose(found, refitted(OptodeMultiKernelGPR(**FIXED), X, scores, groups, weights))


@pytest.mark.parametrize("rows", [1, 2])
def test_most_of_the_optimism_of_learned_weights_is_removed(epochs, left_out, rows):
    X, y = epochs(40, 12, 5, effect=0.8)
    groups, signs, model = np.arange(40) // rows, 2.0 * y - 1, OptodeMultiKernelGPC(robust=False)
    corrected = votes(*left_out(model, X, y, groups=groups))
    fixed = OptodeMultiKernelGPC(weights=model.weights_, bias=model.bias_, optimize=False)
    at_learned_weights = votes(*refitted(fixed, X, y, groups, np.ones(40)))
    true = votes(*refitted(model, X, y, groups, np.ones(40)))
    assert abs(signs @ (corrected - true)) < 0.4 * signs @ (at_learned_weights - true)
