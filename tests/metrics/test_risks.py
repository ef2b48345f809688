import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from sklearn_fnirs.metrics import calibration_line, decision_curve

pytestmark = pytest.mark.filterwarnings("error")


def balanced(n, seed=0):
    """Simulate equal classes and their true log odds."""
    y = np.arange(n) % 2
    return y, 1.5 * np.random.default_rng(seed).normal(1.5 * y - 0.75)


def test_the_line_is_a_logistic_regression_on_the_log_odds():
    y, log_odds = balanced(2000)
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(2 * log_odds[:, None], y)
    assert_allclose(
        calibration_line(y, expit(2 * log_odds))["estimate"]["slope"], peer.coef_[0], 1e-5
    )
    too_high = calibration_line(y, expit(log_odds + 1))["estimate"]
    assert expit(log_odds + 1 + too_high["intercept"]).mean() == pytest.approx(0.5)
    shifted = calibration_line(y, expit(log_odds + logit(0.05)), prevalence=0.05)
    assert_allclose(shifted["estimate"], [1, 0], atol=0.1)


def test_the_intervals_cover_and_respect_subjects():
    covered = []
    for seed in range(200):
        y, log_odds = balanced(80, seed)
        line = calibration_line(y, expit(log_odds), prevalence=0.5, cross_validated=False)
        covered.append((line["lower"] < [1, 0]) & (line["upper"] > [1, 0]))
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.03)
    rows = np.repeat(np.arange(80), 3)
    options = {"prevalence": 0.5, "groups": rows, "cross_validated": False}
    pd.testing.assert_frame_equal(calibration_line(y[rows], expit(log_odds[rows]), **options), line)


@pytest.mark.parametrize("proba", [[0, 0.2, 0.8, 1], [0.5] * 4])
def test_there_is_no_slope_without_overlap(proba):
    estimates = calibration_line([0, 0, 1, 1], proba)["estimate"]
    assert np.isnan(estimates["slope"]) and estimates["intercept"] == pytest.approx(0, abs=1e-6)


def test_net_benefit_by_hand():
    y = ["ADHD"] * 2 + ["control"] * 4
    proba = [0.9, 0.1, 0.3, 0.1, 0.1, np.nan]
    curve = decision_curve(y, proba, pos_label="ADHD", thresholds=[0.2])
    assert_allclose(curve.loc[0.2], [1 / 5 - 1 / 5 / 4, 2 / 5 - 3 / 5 / 4, 0])
    rare = decision_curve(y, proba, pos_label="ADHD", prevalence=0.1)
    assert rare["model"].iloc[-1] == pytest.approx(0.05)
    assert np.interp(0.1, rare.index, rare["treat_all"]) == pytest.approx(0, abs=1e-4)
    with pytest.raises(ValueError, match="risks from 0 to below 1"):
        decision_curve(y, proba, pos_label="ADHD", thresholds=[5])
