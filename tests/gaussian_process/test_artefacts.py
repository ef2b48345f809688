"""One spoilt channel or subject must not fool the model. All data are simulated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from sklearn_fnirs import OptodeMultiKernelGPC, OptodeMultiKernelGPR
from sklearn_fnirs.datasets import make_nback

kernels = pytest.mark.parametrize("kernel", ["linear", "auto", "linear+rbf"])


@pytest.fixture(scope="module", params=["n-back", "two channels in white noise"])
def study(request, epochs):
    """Return 80 training subjects and 200 new ones."""
    if request.param == "n-back":
        cohort, order = (
            make_nback(140, 140, random_state=0),
            np.arange(280).reshape(2, -1).T.ravel(),
        )
        X, y = cohort.X[order, :, ::3], 1 * (cohort.y[order] == "patient")
    else:
        X, y = epochs(280, 20, 100, effect=0)
        X[y == 1, :2, 50:] += 0.4
    return X[:80], y[:80], X[80:], y[80:]


@kernels
@pytest.mark.parametrize("size", [-100, -10, -5, 5, 10, 100])
def test_a_step_in_the_heaviest_channel_makes_few_subjects_sure_and_wrong(study, kernel, size):
    X, y, new, truth = study
    model, spoilt = OptodeMultiKernelGPC(kernel=kernel).fit(X, y), new.copy()
    channel = model.channel_weights_.argmax()
    spoilt[:, channel, 50:] += size * X[:, channel].std(axis=0).mean()
    wrong = model.predict_proba(spoilt)[np.arange(200), 1 - truth] > 0.9
    assert max(wrong[truth == 0].mean(), wrong[truth == 1].mean()) <= 0.15
    flagged = model.outlying_channels(spoilt)
    assert flagged[:, channel].mean() > (0.5 if abs(size) == 5 else 0.99)
    assert np.delete(flagged, channel, axis=1).mean() < 0.01
    assert_allclose(np.median(model.missing_weight(spoilt)), model.channel_weights_[channel])


@kernels
@pytest.mark.parametrize("n_spoilt", [1, 4])
def test_training_subjects_in_another_unit_cost_little(study, kernel, n_spoilt):
    X, y, new, truth = study
    spoilt = X * np.where(np.arange(80) < n_spoilt, 1000, 1)[:, None, None]
    clean, found = (
        roc_auc_score(truth, OptodeMultiKernelGPC(kernel=kernel).fit(*data).decision_function(new))
        for data in ((X[n_spoilt:], y[n_spoilt:]), (spoilt, y))
    )
    assert found > clean - 0.02


@pytest.mark.parametrize("kernel", ["linear", "auto", "connectivity"])
@pytest.mark.parametrize("estimator", [OptodeMultiKernelGPC, OptodeMultiKernelGPR])
@pytest.mark.parametrize("size", [0, 1e-17])
def test_a_channel_of_rounding_residue_is_a_missing_one(epochs, kernel, estimator, size):
    X, y = epochs(50, 6, 40)
    X *= 3e-5
    residue, missing = X.copy(), X.copy()
    residue[:, 3], missing[:, 3] = size * (X[:, 0] / 3e-5), np.nan
    model = estimator(kernel=kernel).fit(residue, y)
    assert model.channel_weights_[3] == 0
    method = getattr(estimator, "predict_proba", estimator.predict)
    assert_allclose(
        method(model, residue), method(estimator(kernel=kernel).fit(missing, y), missing)
    )


@kernels
def test_a_rare_class_that_lies_far_away_is_no_artefact(epochs, kernel):
    X, y = epochs(200, effect=0)[0], np.arange(200) % 20 == 0
    X[y] += 100
    assert OptodeMultiKernelGPC(kernel=kernel).fit(X[:100], y[:100]).score(X[100:], y[100:]) == 1


def test_a_rare_category_in_a_table_is_no_artefact(epochs):
    X, y = epochs(400, 3, 1, effect=0)
    X[:, 0, 0] = (np.arange(400) % 16 == 1) * 1.0
    model = OptodeMultiKernelGPC().fit(X, y)
    assert not model.outlying_channels(X)[:, 0].any()
    assert model.predict_proba(X)[1::16, 1].mean() > 0.75
