import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import beta
from sklearn import metrics

from sklearn_fnirs import OptodeMultiKernelGPC
from sklearn_fnirs.metrics import diagnostic_report
from sklearn_fnirs.model_selection import permutation_test

pytestmark = pytest.mark.filterwarnings("error")


def predictions(seed, n=60):
    rng = np.random.default_rng(seed)
    y = (np.arange(n) % 3 == 0).astype(int)
    return y, np.clip(rng.normal(0.4 + 0.2 * y, 0.2), 0.1, 0.9).round(1)  # with ties


@given(st.integers(0, 1000), st.sampled_from([None, 0.05]))
def test_measures_match_scikit_learn_with_classes_weighted_to_the_prevalence(seed, prevalence):
    y, proba = predictions(seed)
    calls, share = proba > 0.5, prevalence or y.mean()
    weights = {"sample_weight": np.where(y, share / y.mean(), (1 - share) / (1 - y.mean()))}
    ratios = metrics.class_likelihood_ratios(y, calls)
    expected = {
        "sensitivity": metrics.recall_score(y, calls),
        "specificity": metrics.recall_score(y, calls, pos_label=0),
        "ppv": metrics.precision_score(y, calls, **weights),
        "npv": metrics.precision_score(y, calls, pos_label=0, **weights),
        "opv": metrics.precision_score(y, calls, average="macro", **weights),
        "accuracy": metrics.accuracy_score(y, calls, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, calls),
        "lr_positive": ratios[0],
        "lr_negative": ratios[1],
        "auc": metrics.roc_auc_score(y, proba),
        "log_loss": metrics.log_loss(y, proba, **weights),
        "brier": metrics.brier_score_loss(y, proba, **weights),
    }
    report = diagnostic_report(y, proba=proba, prevalence=prevalence, confidence=None)
    assert report.estimates == pytest.approx(expected)
    np.testing.assert_array_equal(report.confusion_matrix, metrics.confusion_matrix(y, calls))


def test_positive_class_is_named_and_never_guessed():
    y, proba = predictions(0)
    names = np.where(y, "ADHD", "control")
    with pytest.raises(ValueError, match="pos_label"):
        diagnostic_report(names, names)
    calls = np.where(proba > 0.5, "ADHD", "control")
    report = diagnostic_report(names, calls, proba=proba, pos_label="ADHD")
    assert report.estimates == pytest.approx(diagnostic_report(y, proba=proba).estimates)
    assert "'ADHD'" in repr(report)


def test_undefined_values_are_nan_and_not_zero():
    report = diagnostic_report([0, 0, 0, 1, 1], [0] * 5)
    assert (report.sensitivity, report.npv) == (0, 0.6)
    assert report.to_frame().loc[["ppv", "opv", "lr_positive", "auc"]].isna().all(axis=None)


def test_cohort_of_one_class_keeps_the_measures_that_are_defined():
    report = diagnostic_report([0] * 4, proba=[0.1, 0.2, 0.3, 0.8], labels=[0, 1])
    assert (report.specificity, report.accuracy) == (0.75, 0.75)
    assert np.isnan([report.sensitivity, report.balanced_accuracy, report.auc]).all()


@pytest.mark.parametrize(
    "given", [{"y_pred": [0, 0, 1, None]}, {"proba": [0.1, 0.2, 0.9, np.nan]}], ids=str
)
def test_no_result_is_not_a_negative(given):
    report = diagnostic_report([0, 0, 1, 1], **given)
    assert report.sensitivity == report.npv == 1
    assert report.n_no_result.tolist() == [0, 1]


@pytest.mark.parametrize(("cross_validated", "worth"), [(False, 1), (True, 1 / (2 - 0.75**2))])
def test_interval_of_a_rate_is_jeffreys(cross_validated, worth):
    y, calls = np.repeat([1, 0], 40), np.repeat([1, 0], [30, 50])
    report = diagnostic_report(y, calls, cross_validated=cross_validated)
    expected = beta.interval(0.95, 30 * worth + 0.5, 10 * worth + 0.5)
    assert report.intervals["sensitivity"] == pytest.approx(expected, abs=0.012)
    lower, upper = report.intervals["specificity"]
    assert lower < 0.95 and upper == 1


def test_repeating_a_subject_does_not_narrow_the_intervals():
    y, proba = predictions(1)
    rows = np.repeat(np.arange(len(y)), 5)
    repeated = diagnostic_report(y[rows], proba=proba[rows], groups=rows)
    pd.testing.assert_frame_equal(repeated.to_frame(), diagnostic_report(y, proba=proba).to_frame())


def test_several_classes_together_or_one_against_the_rest():
    rng = np.random.default_rng(0)
    y = np.tile(["a", "b", "c", "c"], 15)
    proba = rng.dirichlet(np.ones(3), 60)
    calls = np.unique(y)[proba.argmax(axis=1)]
    report = diagnostic_report(y, proba=proba)
    assert report.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, calls))
    assert report.auc == pytest.approx(metrics.roc_auc_score(y, proba, multi_class="ovr"))
    assert report.brier == pytest.approx(metrics.brier_score_loss(y, proba))
    one = diagnostic_report(y, proba=proba, pos_label="b")
    assert one.sensitivity == pytest.approx(report["sensitivity[b]"])
    assert one.ppv == pytest.approx(metrics.precision_score(y == "b", calls == "b"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "y_pred"),
        ({"y_pred": [0.2, 0.7, 0.9]}, "proba="),
        ({"y_pred": [0, 1]}, "shape"),
        ({"proba": [-2.0, 0.5, 3.0]}, "from 0 to 1"),
        ({"proba": [np.nan] * 3}, "No sample has a result"),
        ({"y_pred": [0, 1, 1], "prevalence": 5}, "prevalence"),
        ({"y_pred": [0, 1, 1], "groups": ["a", None, "b"]}, "missing for sample 1"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        diagnostic_report([0, 1, 1], **arguments)


@pytest.mark.parametrize("patient", ["ADHD", "patient"])
def test_even_odds_are_negative_whichever_class_sorts_first(patient):
    report = diagnostic_report([patient, "control"], proba=[0.5, 0.5], pos_label=patient)
    assert (report.sensitivity, report.specificity) == (0, 1)


def test_columns_of_probabilities_are_never_swapped_silently():
    y, proba = ["sick", "ok", "ok"], np.array([[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]])
    named = pd.DataFrame(proba, columns=["sick", "ok"])
    assert diagnostic_report(y, proba=named, pos_label="sick").auc == 1
    with pytest.raises(ValueError, match="sorted classes"):
        diagnostic_report(y, proba=proba, pos_label="sick", labels=["sick", "ok"])


def test_interval_of_the_auc_is_delongs_on_the_log_odds():
    y = np.arange(200) % 2
    proba = expit(np.random.default_rng(0).normal(2 * y))
    wins = proba[y == 1, None] > proba[y == 0]
    auc = wins.mean()
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / 100 for axis in (0, 1))) / (auc * (1 - auc))
    found = diagnostic_report(y, proba=proba, cross_validated=False).intervals["auc"]
    assert found == pytest.approx(expit(logit(auc) + np.array([-1.98, 1.98]) * error), abs=0.002)
    assert 0.7 < diagnostic_report(y[:40], proba=y[:40]).intervals["auc"][0] < 0.95


def test_perfect_separation_is_neither_certain_nor_a_reason_for_fewer_subjects():
    y = np.arange(30) % 2
    report = diagnostic_report(y, proba=0.1 + 0.6 * y + np.arange(30) / 200)
    lower, upper = report.intervals["balanced_accuracy"]
    assert 0.8 < lower < 0.95 and report.intervals["auc"] == (lower, upper)
    assert report.subjects_needed("balanced_accuracy", 0.99 * (1 - lower)) == 31


def test_calls_at_chance_vary_by_as_much_as_their_interval_allows():
    # A cross-validated difference of means, on noise: 4,000 cohorts of 20 pairs.
    X = np.random.default_rng(0).normal(size=(4000, 2, 20, 30))
    trained = (X.sum(axis=2, keepdims=True) - X) / 19
    scores = ((X - trained.mean(axis=1, keepdims=True)) * np.diff(trained, axis=1)).sum(axis=-1)
    spread = ((scores > 0) == [[False], [True]]).mean(axis=(1, 2)).std()
    report = diagnostic_report(np.arange(40) % 2, np.arange(40) // 20)
    assert np.ptp(report.intervals["balanced_accuracy"]) == pytest.approx(3.92 * spread, rel=0.08)


def test_intervals_of_a_weak_classifier_hold_what_it_does_on_new_subjects():
    rng, inside = np.random.default_rng(0), []

    def cohort(n):
        y = np.arange(n) % 2
        return rng.normal(size=(n, 6, 2)) + 0.35 * y[:, None, None], y

    X_new, y_new = cohort(4000)
    for _ in range(150):
        X, y = cohort(60)
        model = OptodeMultiKernelGPC().fit(X, y)
        truth = diagnostic_report(y_new, proba=model.predict_proba(X_new), confidence=None)
        limits = permutation_test(model, X, y, cv=5, n_permutations=0).report().intervals
        names = "auc", "balanced_accuracy", "ppv", "log_loss", "brier"
        inside.append([limits[name][0] <= truth[name] <= limits[name][1] for name in names])
    assert np.mean(inside) == pytest.approx(0.955, abs=0.03)  # the standard error is about 0.015
