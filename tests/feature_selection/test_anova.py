import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import f_oneway
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, TemporalGPC

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_statistics_match_scipy_on_the_observed_values(epochs, n_classes, missing):
    X, y = epochs(60, n_classes=n_classes)
    X = np.where(np.random.default_rng(1).random(X.shape) < missing, np.nan, X * 1e-7 + 1e-3)
    selector, flat = AnovaTimeSelector().fit(X, y), X.reshape(60, -1)
    expected = f_oneway(*(flat[y == k] - 1e-3 for k in range(n_classes)), nan_policy="omit")
    assert_allclose(selector.scores_, expected.statistic, rtol=1e-6)
    assert_allclose(selector.pvalues_, expected.pvalue, rtol=1e-6)
    assert_array_equal(selector.get_support(), expected.pvalue < 0.05)
    assert_array_equal(np.isnan(selector.transform(X)), np.isnan(X))


def test_shaped_input_is_zeroed_and_plain_input_is_cut(epochs):
    X, y = epochs()
    flat, support = X.reshape(40, -1), AnovaTimeSelector().fit(X, y).get_support()
    assert_array_equal(AnovaTimeSelector().fit_transform(X, y), X * support.reshape(4, 20))
    assert_array_equal(
        AnovaTimeSelector(epoch_shape=(4, 20)).fit_transform(flat, y), flat * support
    )
    cutter = AnovaTimeSelector().fit(flat, y)
    assert_array_equal(cutter.transform(flat), flat[:, support])
    assert_array_equal(cutter.inverse_transform(cutter.transform(flat)), flat * support)


def test_zeroing_and_cutting_give_the_same_classifier(epochs):
    X, y = epochs()
    model = make_pipeline(AnovaTimeSelector(), TemporalGPC())
    results = [model.fit(data, y).predict_proba(data) for data in (X, X.reshape(40, -1))]
    assert_allclose(*results)


def test_names_follow_the_output(epochs):
    X, y = epochs()
    frame = pd.DataFrame(X.reshape(40, -1)).add_prefix("t")
    shaped = AnovaTimeSelector(epoch_shape=(4, 20)).set_output(transform="pandas")
    assert list(shaped.fit_transform(frame, y)) == list(frame)
    plain = AnovaTimeSelector().set_output(transform="pandas")
    assert list(plain.fit_transform(frame, y)) == list(frame.columns[plain.get_support()])


def test_the_best_points_are_kept_when_none_passes(epochs):
    selector = AnovaTimeSelector(1e-30, min_features=3).fit(*epochs())
    assert set(selector.get_support(indices=True)) == set(np.argsort(selector.pvalues_)[:3])
    assert AnovaTimeSelector(min_features=999).fit(*epochs()).get_support().all()


def test_an_empty_selection_predicts_the_prior(epochs):
    X, y = epochs()
    model = make_pipeline(AnovaTimeSelector(0, min_features=0), OptodeMultiKernelGPC()).fit(X, y)
    assert_allclose(model.predict_proba(X), 0.5)


def test_untestable_points_score_zero_and_separating_ones_pass():
    y, nan = np.array([0, 0, 0, 1, 1, 1]), np.nan
    X = np.column_stack([[0.1] * 6, [nan] * 6, [1, 2, 3, nan, nan, nan], 0.1 + 0.2 * y])
    selector = AnovaTimeSelector().fit(X, y)
    assert_allclose(selector.pvalues_, [1, 1, 1, 0], atol=1e-12)


@pytest.mark.parametrize("params", [{"alpha": 5}, {"min_features": -1}, {"epoch_shape": 4}])
def test_bad_parameters_are_named(epochs, params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        AnovaTimeSelector(**params).fit(*epochs())
