import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs.model_selection import compare_models, permutation_test
from sklearn_fnirs.preprocessing import ConfoundRemover

pytestmark = pytest.mark.filterwarnings("error")

Y = np.arange(60) % 2
NOISE = np.random.default_rng(0).normal(size=(60, 4))
X = np.random.default_rng(1).normal(size=(60, 4)) + Y[:, None]
TWINS = {"a": TemporalGPC(), "b": TemporalGPC()}


def test_scores_equal_those_of_scikit_learn():
    cv = StratifiedKFold(5)
    result = compare_models({"LR": LogisticRegression(), "SVC": SVC()}, X, Y, cv=cv)
    proba = cross_val_predict(LogisticRegression(), X, Y, cv=cv, method="predict_proba")[:, 1]
    margin = cross_val_predict(SVC(), X, Y, cv=cv, method="decision_function")
    scores = result.scores["estimate"]
    assert_allclose(result.predictions["LR"], proba)
    assert scores["LR", "log_loss"] == pytest.approx(log_loss(Y, proba))
    assert np.isnan(scores["SVC", "log_loss"])
    gap = roc_auc_score(Y, proba) - roc_auc_score(Y, margin)
    assert result.to_frame().loc[("SVC", "auc"), "difference"] == pytest.approx(gap)
    assert "'LR' less the model" in repr(result)


def test_the_folds_are_those_of_the_permutation_test():
    options = {"groups": np.arange(60) % 30, "cv": 4, "n_repeats": 2, "random_state": 3}
    test = permutation_test(TemporalGPC(), X, Y, n_permutations=0, **options)
    result = compare_models(TWINS, X, Y, n_jobs=2, **options)
    assert_allclose(result.predictions["b"], test.proba)
    assert result.scores.loc[("a", "balanced_accuracy"), "estimate"] == pytest.approx(test.score)
    assert_allclose(result.differences, [[0, 0, 0, 1]] * 3)
    assert result.n_subjects == 30


def test_a_difference_in_error_is_a_paired_t_test_with_twice_the_variance():
    score = X.sum(axis=1) + NOISE[:, 0]
    result = compare_models({"a": Ridge(), "b": Ridge(100)}, X, score, cv=KFold(5))
    first, second = (abs(score - each) for each in result.predictions.values())
    t = stats.ttest_rel(first, second).statistic / np.sqrt(2)
    row = result.difference("a", "b").loc["mae"]
    assert row["pvalue"] == pytest.approx(2 * stats.t.sf(abs(t), 59), rel=0.2)
    assert row["upper"] < 0
    expected = mean_absolute_error(score, cross_val_predict(Ridge(), X, score))
    assert result.scores.loc[("a", "mae"), "estimate"] == pytest.approx(expected)


def test_views_are_compared_on_the_samples_that_both_have():
    gappy = np.where(np.arange(60)[:, None] < 10, np.nan, NOISE)
    result = compare_models(TWINS, {"a": X, "b": gappy}, Y, cv=5)
    row = result.differences.loc["b", "auc"]
    first, second = (roc_auc_score(Y[10:], each[10:]) for each in result.predictions.values())
    assert row["estimate"] == pytest.approx(first - second, abs=0.02)
    assert row["pvalue"] < 0.05 and np.isnan(result.predictions["b"][:10]).all()


def test_views_without_a_sample_in_common_have_no_difference():
    early = np.arange(60)[:, None] < 30
    views = {"a": np.where(early, X, np.nan), "b": np.where(early, np.nan, X)}
    result = compare_models(TWINS, views, Y, cv=3, n_repeats=1, random_state=0)
    assert result.differences.isna().all(axis=None) and result.scores.notna().all(axis=None)


def test_two_models_without_an_error_may_still_differ():
    views = {"a": X + 9 * Y[:, None], "b": NOISE + 9 * Y[:, None]}
    differences = compare_models(TWINS, views, Y, cv=5).differences.loc["b"]
    for measure in "auc", "balanced_accuracy":
        estimate, lower, upper, pvalue = differences.loc[measure]
        assert (estimate, pvalue) == (0, 1)
        assert -lower == upper == pytest.approx(3 / 60, rel=0.3)  # the rule of three


def test_copies_of_a_subject_do_not_sharpen_the_test():
    models = dict.fromkeys("ab", GaussianNB())
    rows = np.repeat(np.arange(60), 3)
    once = compare_models(models, {"a": X, "b": NOISE}, Y, groups=np.arange(60), cv=3)
    thrice = compare_models(models, {"a": X[rows], "b": NOISE[rows]}, Y[rows], groups=rows, cv=3)
    assert_allclose(thrice.differences, once.differences, atol=0.01)


def test_metadata_reach_only_the_models_that_take_them():
    models = {"raw": TemporalGPC(), "adjusted": make_pipeline(ConfoundRemover(), TemporalGPC())}
    result = compare_models(models, X, Y, params={"confounds": X.mean(axis=1)}, cv=5)
    assert result.differences.loc[("adjusted", "auc"), "lower"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": [SVC(), SVC()]}, "name two or more"),
        ({"models": {"a": SVC(), "b": Ridge()}}, "all classifiers or all regressors"),
        ({"X": {"a": X}}, "but the models are"),
        ({"X": {"a": X, "b": X[:9]}}, "9 samples but y has 60"),
        ({"params": {"confound": Y}}, "No model takes"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_models(**{"models": TWINS, "X": X, "y": Y} | arguments)
