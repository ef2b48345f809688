import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics

from sklearn_fnirs import OptodeMultiKernelGPR
from sklearn_fnirs.metrics import regression_report
from sklearn_fnirs.model_selection import permutation_test

pytestmark = pytest.mark.filterwarnings("error")


def scores(n, seed=0):
    """Simulate predictions with an error of standard deviation 1, which explain half."""
    predicted, error = np.random.default_rng(seed).normal(size=(2, n))
    return predicted + error, predicted


def test_measures_equal_those_of_other_libraries():
    y, predicted = scores(3000)
    report = regression_report(y, predicted, std=np.ones(3000), cross_validated=False)
    assert report.mae == pytest.approx(metrics.mean_absolute_error(y, predicted))
    assert report.rmse == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert report["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    peer = pearsonr(y, predicted)
    assert report.correlation == pytest.approx(peer.statistic)
    assert report.intervals["correlation"] == pytest.approx(peer.confidence_interval(), abs=0.003)
    assert report.intervals["coverage"][0] < 0.95 < report.intervals["coverage"][1]
    assert "separate cohort" in repr(report)


def test_intervals_cover_in_small_cohorts():
    truth = pd.Series({"mae": (2 / np.pi) ** 0.5, "rmse": 1, "r2": 0.5, "correlation": 0.5**0.5})
    limits = [
        regression_report(*scores(30, seed), cross_validated=False).intervals for seed in range(400)
    ]
    for name, value in truth.items():
        assert 0.92 < np.mean([each[name][0] < value < each[name][1] for each in limits]) < 0.98


def test_the_error_of_a_model_that_learns_nothing_is_not_covered_too_often():
    inside = []
    for y in np.random.default_rng(1).normal(size=(1000, 60)):
        others = (y.sum() - y) / 59
        lower, upper = regression_report(y, others, train_mean=others).intervals["rmse"]
        inside.append(lower < np.hypot(1, y.mean()) < upper)
    assert 0.93 < np.mean(inside) < 0.98


def test_the_upper_limit_allows_for_what_cross_validation_understates():
    rng, shortfalls, allowances = np.random.default_rng(0), [], []

    def cohort(n):
        y = rng.normal(size=n)
        return rng.normal(size=(n, 6, 2)) + 0.16 * y[:, None, None], y

    X_new, y_new = cohort(4000)
    for _ in range(150):
        X, y = cohort(60)
        truth = pearsonr(y_new, OptodeMultiKernelGPR().fit(X, y).predict(X_new)).statistic
        test = permutation_test(OptodeMultiKernelGPR(), X, y, cv=5, n_permutations=0)
        estimate, lower, upper = np.arctanh(test.report().to_frame().loc["correlation"])
        shortfalls.append(np.arctanh(truth) - estimate)
        allowances.append((upper - estimate) - (estimate - lower))
    assert np.mean(allowances) == pytest.approx(np.mean(shortfalls), rel=0.6)


def test_repeated_rows_and_missing_results_add_nothing():
    y, predicted = scores(40)
    expected = regression_report(y, predicted, std=np.ones(40))
    rows = np.append(np.repeat(np.arange(40), 3), 0)
    gap = np.append(predicted[rows[:-1]], np.nan)
    report = regression_report(y[rows], gap, std=np.ones(121), groups=rows)
    pd.testing.assert_frame_equal(report.to_frame(), expected.to_frame())
    assert (report.n_no_result, report.n_subjects) == (1, 40)


def test_the_number_of_subjects_needed_gives_the_margin():
    needed = regression_report(*scores(300)).subjects_needed("mae", 0.03)
    lower, upper = regression_report(*scores(needed, 1)).intervals["mae"]
    assert (upper - lower) / 2 == pytest.approx(0.03, rel=0.15)
    assert regression_report(*scores(30)).subjects_needed("coverage", 0.1) is None


def test_perfect_constant_and_single_predictions_are_reported():
    y = np.arange(9.0)
    assert regression_report(y, y).intervals["r2"] == pytest.approx((1, 1))
    assert regression_report(y, np.full(9, 4)).correlation == 0
    assert regression_report([3], [5]).mae == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": ["a", "b"]}, "use diagnostic_report"),
        ({"y_true": [1, np.nan]}, "y_true is missing or infinite for sample 1"),
        ({"y_pred": [np.nan] * 2}, "No sample has a result"),
        ({"std": [1]}, "std has shape"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        regression_report(**{"y_true": [1, 2], "y_pred": [1, 3]} | arguments)
