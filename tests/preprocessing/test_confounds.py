import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from sklearn_fnirs.preprocessing import ConfoundRemover

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": rng.uniform(20, 70, 120), "site": rng.choice(["A", "B", "C"], 120)})
DESIGN = pd.get_dummies(TABLE, drop_first=True).to_numpy(float)
X = rng.normal(size=(120, 6)) + DESIGN @ rng.normal(size=(3, 6))
y = TABLE["age"].to_numpy() > 45


@pytest.mark.filterwarnings("ignore:No confounds")
@checks.parametrize_with_checks([ConfoundRemover()])
def test_common_checks(estimator, check):
    check(estimator)


def test_equals_regression_on_the_training_rows_observed_in_each_feature():
    holes = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    result = (
        ConfoundRemover().fit(holes[:80], confounds=TABLE[:80]).transform(holes[80:], TABLE[80:])
    )
    for feature, column in enumerate(holes.T):
        seen = np.flatnonzero(~np.isnan(column[:80]))
        slopes = LinearRegression().fit(DESIGN[seen], column[seen]).coef_
        assert_allclose(
            result[:, feature], column[80:] - (DESIGN[80:] - DESIGN[:80].mean(0)) @ slopes
        )


def test_every_form_of_input_gives_the_same():
    expected = ConfoundRemover().fit_transform(X, confounds=TABLE)
    cube = ConfoundRemover().fit_transform(X.reshape(120, 2, 3), confounds=TABLE.to_numpy())
    assert_allclose(cube, expected.reshape(120, 2, 3))
    coded = TABLE.assign(site=TABLE["site"].map({"A": 1, "B": 7, "C": 3}), age=TABLE["age"] * 1e-9)
    assert_allclose(ConfoundRemover(categorical=["site"]).fit_transform(X, None, coded), expected)
    inside = ConfoundRemover(columns=[-2, -1], categorical=[1])
    assert_allclose(inside.fit_transform(np.hstack([X, coded])), expected)
    assert len(inside.get_feature_names_out()) == 6


def test_unseen_site_and_missing_age_count_as_the_training_average():
    remover = ConfoundRemover().fit(X, confounds=TABLE)
    assert_array_equal(
        remover.transform(X[:1], pd.DataFrame({"site": ["new"], "age": [None]})), X[:1]
    )
    older = pd.DataFrame({"site": ["new"], "age": [TABLE["age"].mean() + 1]})
    slope = LinearRegression().fit(DESIGN, X).coef_[:, 0]
    assert_allclose(remover.transform(X[:1], older), X[:1] - slope)


@pytest.mark.filterwarnings("error")
def test_constant_confounds_and_empty_features_change_nothing():
    holes = np.column_stack([X, np.full(120, np.nan)])
    table = pd.DataFrame({"site": ["A"] * 120, "age": 0.1, "empty": np.nan})
    assert_array_equal(ConfoundRemover().fit_transform(holes, confounds=table), holes)


def test_routing_fits_each_fold_on_its_own_rows():
    model = make_pipeline(ConfoundRemover(), LogisticRegression())
    with config_context(enable_metadata_routing=True):
        folds = cross_validate(
            model,
            X,
            y,
            params={"confounds": TABLE},
            scoring=lambda *_: 0.0,
            return_estimator=True,
            return_indices=True,
        )
        fitted, train = folds["estimator"][0], folds["indices"]["train"][0]
        alone = ConfoundRemover().fit(X[train], confounds=TABLE.iloc[train])
        assert_allclose(fitted[0].coef_, alone.coef_)
        expected = fitted[1].predict_proba(alone.transform(X, TABLE))
        assert_allclose(fitted.predict_proba(X, confounds=TABLE), expected)


def test_a_label_that_is_only_age_is_no_longer_predicted():
    model = make_pipeline(ConfoundRemover(columns=[6, 7, 8]), LogisticRegression())
    assert cross_val_score(LogisticRegression(), X, y).mean() > 0.9
    assert cross_val_score(model, np.hstack([X, DESIGN]), y).mean() < 0.6


def test_forgotten_or_wrong_confounds_are_not_silent():
    with pytest.warns(UserWarning, match="No confounds arrived"):
        ConfoundRemover().fit(X)
    remover = ConfoundRemover().fit(X, confounds=TABLE)
    for confounds, message in [
        (None, "Pass confounds="),
        (TABLE[["age"]], "Pass the same"),
        (TABLE[:5], "has 5 rows"),
        (TABLE.assign(age="old"), "'age' must hold finite numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            remover.transform(X, confounds)


@pytest.mark.parametrize(
    "form",
    [
        lambda dates: dates,
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.tz_localize("UTC"),
        lambda dates: dates - dates.min(),
    ],
)
def test_dates_and_durations_are_numbers(form):
    days = TABLE["age"].round().where(np.arange(120) > 0)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    expected = ConfoundRemover().fit_transform(X, confounds=days)
    assert_allclose(ConfoundRemover().fit_transform(X, confounds=form(dates)), expected)


def test_numbers_as_text_are_refused_unless_they_are_declared_categories():
    table = TABLE.assign(age=[*TABLE["age"].round(1).astype(str)[1:], "unknown"])
    with pytest.raises(ValueError, match="'age' holds numbers or dates as text"):
        ConfoundRemover().fit(X, confounds=table)
    assert "age" in ConfoundRemover(categorical=["age"]).fit(X, confounds=table).categories_


def test_a_dead_channel_with_gaps_stays_exactly_constant():
    dead = np.where(np.random.default_rng(2).random(X.shape) < 0.3, np.nan, 1234.567)
    assert_array_equal(ConfoundRemover().fit_transform(dead, confounds=TABLE), dead)
