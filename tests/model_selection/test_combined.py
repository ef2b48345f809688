import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.model_selection import CombinedClassifier, CombinedRegressor, permutation_test
from sklearn_fnirs.preprocessing import ConfoundRemover

pytestmark = pytest.mark.filterwarnings("error")


def cohort(n, seed=0, effect=1.0):
    """Simulate a signal and an age that are independent within the classes, 1 patient in 4."""
    rng, y = np.random.default_rng(seed), (np.arange(n) % 4 == 0).astype(int)
    X, age = rng.normal(size=(n, 3)) + np.outer(y, [effect, 0, 0]), rng.normal(size=n) + y
    clinical = pd.DataFrame({"age": 40 + 10 * age, "sex": rng.choice(["f", "m"], n)})
    return X, y, clinical, expit(effect * (X[:, 0] - effect / 2) + age - 0.5 + logit(0.25))


def test_the_clinical_model_is_a_logistic_regression():
    X, y, clinical, _ = cohort(80)
    age = clinical["age"]
    design = np.column_stack(
        [(age - age.mean()) / age.std(ddof=0), pd.get_dummies(clinical["sex"])]
    )
    expected = LogisticRegression(tol=1e-10).fit(design, y).predict_proba(design)
    found = CombinedClassifier(None).fit(X, y, clinical).predict_proba(X, clinical)
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_both_together_come_close_to_the_true_risks(class_weight):
    model = CombinedClassifier(TemporalGPC(class_weight=class_weight)).fit(*cohort(600)[:3])
    X, _, clinical, truth = cohort(2000, 1)
    assert np.abs(model.predict_proba(X, clinical)[:, 1] - truth).mean() < 0.04


def test_noise_does_not_spoil_the_clinical_model():
    rng = np.random.default_rng(0)
    (_, y, clinical, _), (_, y_new, new, _) = cohort(80), cohort(1000, 1)
    X, X_new = rng.normal(size=(80, 200)), rng.normal(size=(1000, 200))
    alone, both = (
        log_loss(y_new, CombinedClassifier(each).fit(X, y, clinical).predict_proba(X_new, new))
        for each in (None, LogisticRegression())
    )
    assert both < alone + 0.03


def test_the_fitted_numbers_are_the_whole_model():
    X, y, clinical, _ = cohort(80)
    model = CombinedClassifier(TemporalGPC()).fit(X, y, clinical)
    slopes, levels = json.loads(json.dumps([model.slopes_, model.levels_]))
    signal = logit(model.estimator_.predict_proba(X[:2])[:, 1]) - logit(0.25)
    centre, slope = slopes["age"]
    terms = np.array([slope * (50 - centre) + levels["sex"]["m"], 0])
    found = model.predict_proba(X[:2], {"sex": ["m", None], "other": [1, 2], "age": [50, None]})
    assert_allclose(logit(found[:, 1]), model.intercept_ + model.signal_weight_ * signal + terms)


def test_a_score_in_any_unit_with_intervals_that_cover():
    def scores(n, seed):
        X, _, clinical, _ = cohort(n, seed)
        return (
            X,
            clinical["age"] + 10 * (X[:, 1] + np.random.default_rng(9).normal(size=n)),
            clinical,
        )

    (X, y, clinical), (X_new, y_new, new) = scores(150, 0), scores(2000, 1)
    mean, std = CombinedRegressor(Ridge()).fit(X, y, clinical).predict(X_new, new, return_std=True)
    assert np.std(y_new - mean) < 10.7
    assert 0.93 < np.mean(abs(y_new - mean) < 1.96 * std) < 0.98
    scaled = CombinedRegressor(Ridge()).fit(X, 1e-6 * y + 1, clinical).predict(X_new, new)
    assert_allclose((scaled - 1) * 1e6, mean, rtol=1e-5)


def test_works_in_studies_with_confounds_and_a_prevalence():
    X, y, clinical, _ = cohort(80)
    options = {
        "params": {"clinical": clinical, "confounds": X[:, 2] ** 2},
        "cv": 3,
        "n_permutations": 0,
    }
    combined = CombinedClassifier(make_pipeline(ConfoundRemover(), TemporalGPC()))
    model = PriorShiftCalibrator(combined, target_prior=0.5, cv=None)
    result = permutation_test(model, X, y, groups=np.arange(80), **options)
    assert result.score > 0.65 and result.proba.mean() > 0.33
    regressor = CombinedRegressor(make_pipeline(ConfoundRemover(), Ridge()))
    result = permutation_test(regressor, X, clinical["age"] + 10 * X[:, 1], **options)
    assert result.score > 0.9 and 0.9 <= result.report().coverage <= 1 and result.std.mean() < 7


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (None, "Pass clinical="),
        ({"age": [1]}, "lacks the columns"),
        ({"age": ["old"], "sex": ["f"]}, "'age' must be a number"),
        ({"age": [1, 2], "sex": ["f", "m"]}, "a row for each of the 1"),
    ],
)
def test_bad_input_names_the_cause(new, message):
    X, y, clinical, _ = cohort(40)
    with pytest.raises(ValueError, match=message):
        CombinedClassifier(None).fit(X, y, clinical).predict(X[:1], new)
