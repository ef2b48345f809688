"""What each term sees, against closed forms, and what ``auto`` makes of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from scipy.linalg import logm
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from sklearn_fnirs import OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.gaussian_process import ConnectivityMatrices
from sklearn_fnirs.gaussian_process.terms import FAMILIES, term_names
from sklearn_fnirs.preprocessing import ConfoundRemover

BANDS = {"frequency_bands": [(0, 1), (1, 5)], "sfreq": 10}


@pytest.mark.parametrize(("n_times", "stride"), [(1, 1), (5, 1), (31, 5), (45, 44 / 6), (300, 40)])
def test_the_rbf_term_sums_over_triangular_windows(epochs, n_times, stride):
    X = epochs(9, 2, n_times)[0]
    smoothed = FAMILIES["rbf"].view(X)
    windows = np.maximum(1 - np.abs(np.arange(n_times) / stride - np.c_[: smoothed.shape[2]]), 0)
    assert_allclose(windows.sum(axis=0), 1)
    assert_allclose(smoothed, X @ windows.T, atol=1e-12)


def test_window_means_pass_over_gaps(epochs):
    X = epochs(3, 2, 48)[0]
    X[0, 0, 2:7] = X[1, 1] = np.nan
    expected = np.ma.masked_invalid(X).reshape(3, 2, 16, 3).mean(axis=3).filled(np.nan)
    assert_allclose(FAMILIES["response"].view(X), expected)


def test_amplitude_is_the_log_power_of_four_bands(epochs):
    X = epochs(3, 3, 100)[0] + 7
    X[0, 0], X[1, 1] = 0.3, np.nan
    expected = np.log(np.add.reduceat(dct(X, norm="ortho") ** 2 + 1e-300, [1, 3, 8, 16], axis=2))
    expected[0, 0] = np.nan
    assert_allclose(FAMILIES["amplitude"].view(X), expected, atol=1e-9)


def test_connectivity_is_the_logarithm_of_the_shrunk_correlations(epochs):
    X = epochs(2, 5, 60)[0].cumsum(axis=1)
    X[1, 4], X[1, :, 50:] = 0, np.nan  # a dead channel, in a shorter recording
    found = ConnectivityMatrices().fit_transform(X)
    for matrix, courses in (found[0], X[0]), (found[1, :4, :4], X[1, :4, :50]):
        expected = logm((np.corrcoef(courses) + np.eye(len(courses))) / 2)
        assert_allclose(matrix, expected - np.diag(expected.diagonal()), atol=1e-10)
    assert np.isnan(found[1, 4]).all() and np.isnan(found[1, :, 4]).all()


def planted(kind, n=280):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n, 8, 120)), np.arange(n) % 2
    match kind:
        case "response":
            X[y == 1, 2, 40:80] += 0.5
        case "amplitude":
            X[y == 1] *= 1.07
        case "connectivity":
            X[y == 1, 1] = 0.93 * X[y == 1, 1] + 0.37 * X[y == 1, 0]
        case "shape":  # patients deviate either way
            X[:, :4, 30:90] += (y * rng.choice([-0.4, 0.4], n))[:, None, None]
    return X, y


@pytest.mark.parametrize("estimator", [OptodeMultiKernelGPC, TemporalGPC])
@pytest.mark.parametrize(
    ("kind", "kernel"),
    [
        ("response", "auto"),
        ("amplitude", "auto"),
        ("shape", "auto"),
        ("amplitude", "linear+amplitude"),
        ("connectivity", "linear+connectivity"),
    ],
)
def test_the_term_that_carries_the_signal_gets_the_weight(estimator, kind, kernel):
    X, y = planted(kind)
    X[::9, 5] = np.nan
    model = estimator(kernel=kernel).fit(X[:80], y[:80])
    assert roc_auc_score(y[80:], model.decision_function(X[80:])) > 0.85
    assert_allclose(sum(model.term_weights_.values()), 1)
    if estimator is OptodeMultiKernelGPC or kind != "response":
        assert max(model.term_weights_, key=model.term_weights_.get) == kind


def test_bands_combine_with_other_terms():
    X, y = planted("shape")
    alone, joined = (
        TemporalGPC(kernel=kernel, **BANDS).fit(X[:120, :1], y[:120])
        for kernel in ("linear", "linear+rbf")
    )
    assert joined.score(X[120:, :1], y[120:]) > alone.score(X[120:, :1], y[120:]) + 0.1
    assert joined.band_weights_.shape == (2,)


@pytest.mark.parametrize("n_features", [12, 3000])
def test_a_table_has_no_time_and_no_common_unit(n_features):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(260, n_features, 1)), np.arange(260) % 2
    X[y == 1, : n_features // 3] += 5 / n_features**0.4
    X[::7, 1] = np.nan
    plain, scaled = (
        OptodeMultiKernelGPC(kernel="auto").fit(each[:60], y[:60]).predict_proba(each[60:])
        for each in (X, X * 10.0 ** rng.integers(-14, 5, (n_features, 1)))
    )
    assert_allclose(scaled, plain, atol=1e-8)
    assert roc_auc_score(y[60:], plain[:, 1]) > 0.9
    assert not {"response", "linear", "amplitude"} & set(term_names("auto", (n_features, 1)))


@pytest.mark.parametrize(("kernel", "shape"), [("connectivity", (1, 50)), ("amplitude", (9, 1))])
def test_a_term_that_cannot_apply_is_refused(epochs, kernel, shape):
    with pytest.raises(ValueError, match=f"The {kernel} term needs"):
        OptodeMultiKernelGPC(kernel=kernel).fit(*epochs(20, *shape))


def test_a_confound_is_removed_from_the_connections_themselves():
    X, y = planted("connectivity")
    age = y[:, None] + np.random.default_rng(1).normal(0, 0.1, (len(y), 1))
    matrices = ConnectivityMatrices().fit_transform(X)
    model = OptodeMultiKernelGPC(kernel="connections").fit(matrices[:80], y[:80])
    direct = OptodeMultiKernelGPC(kernel="connectivity").fit(X[:80], y[:80])
    assert_allclose(model.predict_proba(matrices), direct.predict_proba(X))
    cleaned = ConfoundRemover().fit(matrices[:80], confounds=age[:80]).transform(matrices, age)
    assert model.fit(cleaned[:80], y[:80]).score(cleaned[80:], y[80:]) < 0.6


@pytest.mark.parametrize("kernel", ["linear", "auto", "linear+rbf", "connectivity"])
def test_the_explanation_adds_up_to_the_prediction(kernel):
    X, y = planted("response")
    X[100, 2] = np.nan
    model = OptodeMultiKernelGPC(kernel=kernel).fit(X[:80], y[:80])
    parts, mean = model.explain(X[80:]), model.latent_mean_and_variance(X[80:])[0]
    assert list(parts) == list(model.term_weights_)
    by_channel = sum(parts.values())
    assert np.std(by_channel.sum(axis=1) - mean) < 0.05 * mean.std()
    assert by_channel[20, 2] == 0
    assert kernel == "connectivity" or by_channel.std(axis=0).argmax() == 2


@pytest.mark.parametrize(
    ("file", "classes", "kernel", "peer"),
    [
        ("tufts_nback/epochs", ["0-back", "2-back"], "auto", (0.801, 0.557)),
        ("cohorts/abide_rest", None, "connectivity", (0.715, 0.631)),
    ],
)
def test_real_recordings_beat_the_best_peer(shared, file, classes, kernel, peer):
    data = np.load(shared / "data" / f"{file}.npz")
    keep = np.isin(data["y"], classes or data["y"])
    X, y, groups = (data[name][keep] for name in ("X", "y", "groups"))
    model = OptodeMultiKernelGPC(kernel=kernel)
    if kernel == "connectivity":
        X, model = ConnectivityMatrices().fit_transform(X), model.set_params(kernel="connections")
    cv = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, groups=groups, cv=cv, method="predict_proba")
    assert roc_auc_score(y, proba[:, 1]) > peer[0]
    assert log_loss(y, proba) < peer[1]
