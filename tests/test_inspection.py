import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import (
    AnovaTimeSelector,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    PriorShiftCalibrator,
    TemporalGPC,
)
from sklearn_fnirs.datasets import make_rest
from sklearn_fnirs.inspection import connection_loadings, feature_loadings, temporal_maps
from sklearn_fnirs.preprocessing import EpochCropper


@pytest.mark.parametrize(
    ("steps", "flat"),
    [
        ((AnovaTimeSelector(), OptodeMultiKernelGPC()), False),
        ((AnovaTimeSelector(), TemporalGPC()), False),
        ((StandardScaler(), AnovaTimeSelector(), TemporalGPC()), True),
    ],
)
def test_the_w_map_is_the_slope_of_the_latent_function(epochs, steps, flat):
    X, y = epochs(80, effect=1)
    X = 1e-6 * (X.reshape(80, -1) if flat else X)
    model = PriorShiftCalibrator(make_pipeline(*steps)).fit(X, y)
    maps = temporal_maps(model, X, epoch_shape=(4, 20))
    pipeline = model.estimator_
    latent = pipeline[-1].latent_mean_and_variance(pipeline[:-1].transform(X))[0]
    assert_allclose(np.diff(X.reshape(80, -1) @ maps.w_map.ravel()), np.diff(latent), atol=1e-9)
    assert_array_equal(maps.selected.ravel(), pipeline[-2].get_support())
    assert_allclose((maps.w_map * maps.g_map).sum(), 1)
    assert maps.channel_weights.argmax() == 0
    assert maps.to_frame().loc[(1, 3), "g_map"] == maps.g_map[1, 3]


def test_the_g_map_shows_the_effect_where_the_w_map_cancels_noise():
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    drift = 3 * rng.normal(size=1000)
    X = np.column_stack([y + drift, drift]) + 0.2 * rng.normal(size=(1000, 2))
    maps = temporal_maps(TemporalGPC().fit(X, y), X)
    assert maps.w_map[0, 1] < -0.8 * maps.w_map[0, 0] < 0
    assert abs(maps.g_map[0, 1]) < 0.3 * maps.g_map[0, 0]


def test_maps_point_toward_the_named_class(epochs):
    X, y = epochs(90, n_classes=3)
    X[0, 0] = np.nan
    model = OptodeMultiKernelGPC().fit(X, y)
    up = temporal_maps(model, X, y, pos_label=2, neg_label=0)
    assert (up.g_map[0, :11] > 0).all()
    assert_allclose(temporal_maps(model, X, y, pos_label=0, neg_label=2).w_map, -up.w_map)
    with pytest.raises(ValueError, match="Name two of the classes"):
        temporal_maps(model, X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TemporalGPC(kernel="linear+rbf"), "with the linear kernel"),
        (make_pipeline(AnovaTimeSelector(), PCA(2), TemporalGPC()), "traced back through PCA"),
        (make_pipeline(PCA(2), TemporalGPC()), "traced back through PCA"),
    ],
)
def test_models_without_a_map_are_refused(epochs, model, message):
    X, y = epochs()
    with pytest.raises(ValueError, match=message):
        temporal_maps(model.fit(X[:, 0], y), X[:, 0])


def test_a_cropped_window_returns_to_its_place_on_the_time_axis(epochs):
    X, y = epochs()
    model = make_pipeline(EpochCropper((5, 15)), OptodeMultiKernelGPC()).fit(X, y)
    maps, window = temporal_maps(model, X), X[..., 5:15]
    alone = temporal_maps(OptodeMultiKernelGPC().fit(window, y), window)
    assert_allclose(maps.w_map, np.pad(alone.w_map, [(0, 0), (5, 5)]))
    assert_array_equal(maps.selected, maps.w_map != 0)


def test_the_sign_is_not_guessed_from_sort_order(epochs):
    X, y = epochs(effect=2)
    names = np.array(["control", "ADHD"])[y]
    with pytest.raises(ValueError, match="Pass pos_label"):
        temporal_maps(TemporalGPC().fit(X, names), X)
    maps = temporal_maps(PriorShiftCalibrator(TemporalGPC(), pos_label="ADHD").fit(X, names), X)
    assert maps.pos_label == "ADHD"
    assert (maps.g_map[0, :11] > 0).all()


def test_feature_loadings_are_correlations_with_the_latent_function():
    rng, y = np.random.default_rng(0), np.repeat(["ADHD", "control"], 20)
    table = pd.DataFrame(rng.standard_normal((40, 4)), columns=list("abcd")).assign(d=0.1)
    table.loc[:19, "b"] += 2
    table.loc[::7, "c"] = np.nan
    X = table.to_numpy()[:, :, None]
    classifier = OptodeMultiKernelGPC(kernel="linear+rbf").fit(X, y)
    found = feature_loadings(classifier, X, pos_label="ADHD", names=list(table))
    latent = pd.Series(-classifier.latent_mean_and_variance(X)[0])
    assert_allclose(found[:3], table.iloc[:, :3].corrwith(latent))
    assert found["b"] > 0.8
    assert np.isnan(found["d"])
    with pytest.raises(ValueError, match="use feature_loadings"):
        connection_loadings(classifier, X)


@pytest.mark.parametrize("score", [False, True])
def test_the_planted_connections_have_the_largest_loadings(score):
    cohort = make_rest(20, 20, minutes=5, effect_size=1.5, random_state=0)
    kind = OptodeMultiKernelGPR if score else OptodeMultiKernelGPC
    y = (cohort.y == "patient") * 10.0 if score else cohort.y
    model = kind(kernel="connectivity").fit(cohort.X, y)
    cohort.X[0, 3], cohort.X[1, :, 100:] = np.nan, np.nan
    loadings = connection_loadings(model, cohort.X, pos_label=None if score else "patient")
    assert_allclose(loadings, loadings.T)
    weakest = loadings.stack().dropna().sort_values()[:10]
    left, right = np.split(np.array(cohort.informative), 2)
    across = {pair for a in left for b in right for pair in ((a, b), (b, a))}
    assert set(weakest.index) <= across
    assert weakest.max() < -0.5


@pytest.mark.parametrize(
    "model", [OptodeMultiKernelGPC(kernel="auto"), OptodeMultiKernelGPR(kernel="linear")]
)
def test_a_model_without_maps_is_pointed_to_what_it_has(epochs, model):
    X, y = epochs(20, effect=1)
    with pytest.raises(ValueError, match="term_weights_ and explain"):
        temporal_maps(model.fit(X, y), X)
