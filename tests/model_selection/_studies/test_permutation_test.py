import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    LeaveOneGroupOut,
    RepeatedStratifiedKFold,
    cross_val_predict,
)
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklearn_fnirs.metrics import diagnostic_scorer
from sklearn_fnirs.model_selection import LeavePairOut, permutation_test
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import PermutationDesign
from sklearn_fnirs.preprocessing import MeanCorrector

pytestmark = pytest.mark.filterwarnings("error")

Y = np.tile(["case", "control", "control"], 10)
X = np.random.default_rng(0).normal(size=(30, 6)) + 0.7 * (Y == "case")[:, None]


def validate(estimator, X=X, y=Y, **options):
    return permutation_test(estimator, X, y, n_permutations=0, **options)


def test_each_null_score_is_a_whole_new_cross_validation():
    model = make_pipeline(SelectKBest(k=2), GaussianNB())
    result = permutation_test(model, X, Y, n_permutations=3, alpha=0.25, random_state=4)
    design = PermutationDesign(read_cohort(X, Y, None, None, None))
    labellings = [Y, *(result.classes[design.draw(4, index)] for index in range(3))]

    def balanced_accuracy(y):
        proba = cross_val_predict(model, X, y, cv=LeavePairOut(), method="predict_proba")
        return metrics.balanced_accuracy_score(y == "case", proba[:, 0] > 1 / 3)

    score, *null = map(balanced_accuracy, labellings)
    np.testing.assert_allclose([result.score, *result.null_scores], [score, *null])
    assert result.pvalue == (1 + sum(value >= score for value in null)) / 4
    assert result.to_frame().loc[0, "pvalue"] == result.pvalue
    assert "3 permutations: samples" in repr(result)


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        ("accuracy", lambda y, p: metrics.accuracy_score(y, p > 0.5)),
        ("roc_auc", metrics.roc_auc_score),
        ("neg_log_loss", lambda y, p: -metrics.log_loss(y, p)),
        ("neg_brier_score", lambda y, p: -metrics.brier_score_loss(y, p)),
        ("sensitivity", lambda y, p: metrics.recall_score(y, p > 0.5)),
        ("ppv", lambda y, p: metrics.precision_score(y, p > 0.5)),
        ("f1", lambda y, p: metrics.f1_score(y, p > 0.5)),
        ("average_precision", metrics.average_precision_score),
        ("matthews_corrcoef", lambda y, p: metrics.matthews_corrcoef(y, p > 0.5)),
        (diagnostic_scorer("auc", pos_label="case"), metrics.roc_auc_score),
        (
            diagnostic_scorer("accuracy", prevalence=0.5),
            lambda y, p: metrics.balanced_accuracy_score(y, p > 0.5),
        ),
    ],
)
def test_scores_pool_the_samples_that_have_a_result(scoring, expected):
    holed = np.where(np.arange(30)[:, None] < 2, np.nan, X)
    result = validate(GaussianNB(), holed, scoring=scoring, pos_label="case")
    assert result.score == pytest.approx(expected(Y[2:] == "case", result.proba[2:]))
    assert np.isnan(result.proba[:2]).all() and result.y_pred[:2].tolist() == [None, None]
    assert result.report().n_no_result.tolist() == [1, 1]


@pytest.mark.parametrize(("pos_label", "column"), [(None, 1), ("case", 0)])
def test_proba_is_that_of_the_positive_class(pos_label, column):
    expected = cross_val_predict(GaussianNB(), X, Y, cv=LeavePairOut(), method="predict_proba")
    result = validate(GaussianNB(), X.reshape(30, 2, 3), pos_label=pos_label)
    np.testing.assert_allclose(result.proba, expected[:, column])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (FixedThresholdClassifier(GaussianNB(), threshold=0.99), X),
        (RidgeClassifier(), X),
        (OutputCodeClassifier(GaussianNB(), random_state=0), X),
        (AdaBoostClassifier(n_estimators=2, random_state=0), X),
        (SVC(kernel="precomputed"), X @ X.T),
        (
            make_pipeline(make_column_transformer(("passthrough", ["b"])), RidgeClassifier()),
            pd.DataFrame(X, columns=list("abcdef")),
        ),
    ],
    ids=["threshold", "no proba", "labels only", "no routing", "kernel", "frame"],
)
def test_a_classifier_of_unknown_prior_is_judged_by_its_own_calls(model, data):
    expected = cross_val_predict(model, data, Y, cv=LeavePairOut())
    result = validate(model, data, groups=np.arange(30))
    np.testing.assert_array_equal(result.y_pred, expected)


def test_auc_without_probabilities_uses_decision_values():
    values = cross_val_predict(SVC(), X, Y, cv=LeavePairOut(), method="decision_function")
    result = validate(SVC(), scoring="roc_auc")
    assert result.score == pytest.approx(metrics.roc_auc_score(Y, values))
    assert np.isnan(result.proba).all()


def test_three_classes():
    y, model = np.tile([3, 5, 9], 10), LinearDiscriminantAnalysis()
    proba = cross_val_predict(model, X, y, cv=LeavePairOut(), method="predict_proba")
    result = validate(model, y=y, scoring="roc_auc")
    np.testing.assert_allclose(result.class_proba, proba)
    assert result.score == pytest.approx(metrics.roc_auc_score(y, proba, multi_class="ovr"))
    assert result.report().auc == pytest.approx(result.score)


def test_repeated_folds_average_each_samples_probability():
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)
    folds = list(cv.split(X, Y))
    halves = [validate(GaussianNB(), cv=part).proba for part in (folds[:2], folds[2:])]
    np.testing.assert_allclose(validate(GaussianNB(), cv=cv).proba, np.mean(halves, axis=0))


def test_leave_one_site_out_and_results_per_site():
    sites = np.where((np.arange(30) > 23) & (Y == "control"), "c", np.tile(["a", "b"], 15))
    model = GaussianNB(priors=[0.5, 0.5])
    result = validate(model, strata=sites, cv="leave-one-site-out")
    expected = cross_val_predict(model, X, Y, groups=sites, cv=LeaveOneGroupOut())
    np.testing.assert_array_equal(result.y_pred, expected)
    table, here = result.per_site(), sites == "a"
    score = metrics.balanced_accuracy_score(Y[here], expected[here])
    assert table.loc["a", "balanced_accuracy"] == pytest.approx(score)
    assert np.isnan(table.loc["c", "balanced_accuracy"])
    assert table.loc["c", "correct[control]"] == np.mean(expected[sites == "c"] == "control")


def test_subjects_names_stay_out_of_the_result():
    result = validate(GaussianNB(), groups=[f"Doe{number}" for number in range(30)])
    assert "Doe" not in repr(vars(result))


def test_sites_that_equal_the_classes_leave_nothing_to_permute():
    with pytest.warns(UserWarning, match="too few distinct labellings"):
        result = permutation_test(GaussianNB(), X, Y, strata=Y, cv=2, n_permutations=19)
    assert result.pvalue == 1 and "too few distinct" in repr(result)


def test_channels_are_never_flattened_behind_the_back_of_a_step_that_reads_them():
    with pytest.raises(ValueError, match=r"epoch_shape=\(2, 3\)"):
        validate(make_pipeline(MeanCorrector(), GaussianNB()), X.reshape(30, 2, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(30) % 6, "cv": KFold(3)}, "leaks its label"),
        ({"groups": np.arange(29)}, "one entry per sample"),
        ({"cv": "leave-one-site-out"}, "strata="),
        ({"cv": "leave-one-site-out", "strata": Y}, "only one class"),
        ({"scoring": "sensitivity"}, "Pass pos_label"),
        ({"scoring": "recall"}, "Pass pos_label"),
        ({"pos_label": "patient"}, "not one of the classes"),
        ({"params": {"confounds": X}}, "No step"),
        ({"n_permutations": -1}, "n_permutations"),
        ({"n_permutations": 10**10}, "hours"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        permutation_test(GaussianNB(), X, Y, **options)
