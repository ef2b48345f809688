import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import OptodeMultiKernelGPR
from sklearn_fnirs.model_selection import (
    LeavePairOut,
    channel_accuracy_map,
    covariate_test,
    permutation_test,
)
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import PermutationDesign
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.preprocessing import ConfoundRemover

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3, 2))
FLAT = X.reshape(40, -1)
Y = np.round(20 + 5 * X[:, 0, 0] + 2 * RNG.normal(size=40))


def validate(estimator, X=X, y=Y, **options):
    return permutation_test(estimator, X, y, n_permutations=0, **options)


def test_the_measures_are_those_of_scikit_learns_predictions():
    predicted, means = (cross_val_predict(m, FLAT, Y, cv=4) for m in (Ridge(), DummyRegressor()))
    result = validate(Ridge(), cv=KFold(4))
    np.testing.assert_allclose([result.y_pred, result.train_mean], [predicted, means])
    errors = [metrics.mean_squared_error(Y, each) for each in (predicted, means)]
    assert result.score == result.r2 == pytest.approx(1 - errors[0] / errors[1])
    assert result.report().r2 == pytest.approx(result.score)
    assert np.isnan(result.std).all() and "R²" in repr(result)
    for scoring, expected in {
        "correlation": pytest.approx(np.corrcoef(Y, predicted)[0, 1], abs=0.005),
        "neg_mean_absolute_error": pytest.approx(-metrics.mean_absolute_error(Y, predicted)),
        "neg_mean_squared_error": pytest.approx(-errors[0]),
    }.items():
        assert validate(Ridge(), cv=KFold(4), scoring=scoring).score == expected


@pytest.mark.parametrize(
    "model", [DummyRegressor(), DummyRegressor(strategy="constant", constant=3)]
)
def test_a_model_that_learns_nothing_has_no_correlation(model):
    """Taken as they are, the first has -1. Less the training mean, the second has +1."""
    assert validate(model, cv=LeaveOneOut(), scoring="correlation").score == 0


@pytest.mark.parametrize("unit", [1, 1e-12])
@pytest.mark.parametrize("scoring", ["r2", "correlation", "neg_mean_absolute_error"])
def test_an_effect_is_found_in_any_unit(scoring, unit):
    options = {"cv": 2, "n_permutations": 19, "scoring": scoring, "random_state": 0}
    assert permutation_test(Ridge(), X, unit * Y, **options).pvalue == 0.05


def test_scores_move_with_whole_subjects_within_strata():
    groups, strata = np.arange(40) // 2, np.arange(40) // 20
    cohort = read_cohort(X, Y[groups], groups, strata, None, numeric=True)
    permuted = cohort.target(PermutationDesign(cohort).draw(0, 0))
    assert (permuted[::2] == permuted[1::2]).all() and (permuted != cohort.y).any()
    assert sorted(permuted[:20]) == sorted(cohort.y[:20])
    for train, test in FoldMaker(None, cohort, 0, n_repeats=2).observed:
        assert not set(groups[train]) & set(groups[test])
        assert cohort.y[test].min() <= np.median(cohort.y) <= cohort.y[test].max()


def test_the_scores_of_several_visits_move_between_subjects_as_a_set():
    groups, y = np.array([0, 0, 1, 1, 2, 3]), np.array([1.0, 2, 3, 4, 5, 6])
    design = PermutationDesign(read_cohort(X[:6], y, groups, None, None, numeric=True))
    drawn = {tuple(y[design.draw(0, index)]) for index in range(300)}
    assert len(drawn) == design.n_labellings == 2 * 4 * 2
    assert all({*each[:2]} in ({1, 2}, {3, 4}) and {*each[4:]} == {5, 6} for each in drawn)


def test_an_effect_between_subjects_is_found_although_their_scores_vary():
    groups = np.arange(80) // 2
    options = {"groups": groups, "cv": 2, "n_permutations": 19, "random_state": 0}
    assert (
        permutation_test(Ridge(), X[groups], Y[groups] + np.arange(80) % 3, **options).pvalue
        == 0.05
    )


def test_a_site_effect_alone_is_chance():
    site = np.arange(40) % 2
    data, y = X[:, 1] + 5 * site[:, None], Y + 30 * site
    result = permutation_test(
        Ridge(), data, y, strata=site, cv=2, n_permutations=19, random_state=0
    )
    assert result.pvalue > 0.05 and result.score > 0.7
    assert result.site_chance == pytest.approx(np.corrcoef(site, y)[0, 1] ** 2)


def test_the_spread_comes_through_a_pipeline_with_confounds():
    age, holed = X[:, 2, :1], np.where(np.arange(40)[:, None] == 39, np.nan, FLAT)
    model = make_pipeline(ConfoundRemover(), StandardScaler(), BayesianRidge())
    folds = [(np.arange(30), np.arange(30, 40))]
    result = validate(model, holed, cv=folds, params={"confounds": age})
    remover = ConfoundRemover().fit(FLAT[:30], confounds=age[:30])
    cleaned = remover.transform(FLAT, confounds=age)
    expected = model[1:].fit(cleaned[:30], Y[:30]).predict(cleaned[30:39], return_std=True)
    np.testing.assert_allclose([result.y_pred[30:39], result.std[30:39]], expected)
    assert result.has_result.sum() == np.isfinite(result.std).sum() == 9


def test_a_checkpoint_and_processes_give_the_same_null(tmp_path):
    options = {"cv": 2, "n_permutations": 19, "random_state": 0}
    expected = permutation_test(Ridge(), X, Y, **options).null_scores
    for _ in range(2):
        result = permutation_test(Ridge(), X, Y, n_jobs=2, checkpoint=tmp_path / "a", **options)
        np.testing.assert_array_equal(result.null_scores, expected)


def test_our_regressors_training_mean_counts_each_subject_once():
    groups = np.maximum(np.arange(40), 9)
    folds = [(np.arange(30), np.arange(30, 40))]
    result = validate(OptodeMultiKernelGPR(), y=Y[groups], groups=groups, cv=folds)
    np.testing.assert_allclose(result.train_mean[30:], Y[9:30].mean())


def test_the_map_finds_the_channel():
    options = {"cv": 2, "n_permutations": 19, "correction": "max", "random_state": 0}
    result = channel_accuracy_map(Ridge(), X, Y, **options)
    assert result.significant.tolist() == [True, False, False]
    assert result.accuracy[1] == pytest.approx(validate(Ridge(), X[:, 1], cv=2).score)


def test_covariates_of_a_score_are_ridge_regressions():
    columns = (FLAT[:, :2] - FLAT[:, :2].mean(axis=0)) / FLAT[:, :2].std(axis=0, ddof=1)
    table = {"age": columns[:, 0], "dose": columns[:, 1]}
    result = covariate_test(table, Y, numeric=True, n_permutations=99, random_state=0)
    expected = [validate(Ridge(), each).r2 for each in (columns, columns[:, :1], columns[:, 1:])]
    np.testing.assert_allclose(result.table["r2"], expected)
    assert result.predictive == ("age",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": ["mild", "severe"] * 20}, "needs a number"),
        ({"y": np.r_[np.nan, Y[1:]]}, "without a score"),
        ({"y": np.ones(40)}, "nothing to predict"),
        ({"y": Y[1:]}, "one score each"),
        ({"cv": LeavePairOut()}, "number of folds"),
        ({"scoring": "balanced_accuracy"}, "correlation"),
        ({"groups": np.arange(40) % 20, "cv": KFold(2)}, "leaks"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        validate(Ridge(), **options)
