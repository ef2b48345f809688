import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.model_selection import OperatingPointClassifier


def cohort(rng, n):
    y = np.tile(["case", "control"], n // 2)
    return rng.normal(size=(n, 2)) + (y == "case")[:, None], y


@pytest.mark.parametrize("estimator", [GaussianNB(priors=[0.001, 0.999]), RidgeClassifier()])
@pytest.mark.parametrize(("target", "label"), [("sensitivity", "case"), ("specificity", "control")])
def test_target_holds_for_new_subjects(estimator, target, label):
    rng = np.random.default_rng(0)
    X, y = cohort(rng, 2000)
    model = OperatingPointClassifier(estimator, pos_label="case", **{target: 0.85})
    rates = [
        np.mean(model.fit(*cohort(rng, 80)).predict(X[y == label]) == label) for _ in range(50)
    ]
    assert 0.83 < np.mean(rates) < 0.92


def test_common_checks_pass_unless_they_need_a_guessed_class_or_a_cut_at_one_half():
    model = OperatingPointClassifier(LogisticRegression(), sensitivity=0.8, cv=2)
    failed = {
        result["check_name"]
        for result in check_estimator(model, on_fail=None, on_skip=None)
        if result["status"] == "failed" and "Pass pos_label" not in str(result["exception"])
    }
    assert failed == {"check_classifiers_train"}


def test_threshold_comes_from_held_out_subjects():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 3)
    X, y = rng.normal(size=(100, 5))[groups], groups % 2
    model = OperatingPointClassifier(KNeighborsClassifier(3), sensitivity=0.9)
    new = rng.normal(size=(500, 5))
    assert model.fit(X, y, groups=groups).predict(new).mean() > 0.9
    assert model.fit(np.tile(X[::3], (5, 1)), np.tile(y[::3], 5)).predict(new).mean() < 0.7


@pytest.mark.parametrize(("target", "call"), [("sensitivity", "case"), ("specificity", "control")])
def test_constant_predictions_still_meet_the_target(target, call):
    X, y = cohort(np.random.default_rng(0), 20)
    model = OperatingPointClassifier(DummyClassifier(), pos_label="case", **{target: 0.9})
    assert set(model.fit(X, y).predict(X)) == {call}
    np.testing.assert_array_equal(model.predict_proba(X), 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "either"),
        ({"sensitivity": 90}, "from 0 to 1"),
        ({"sensitivity": 0.9}, "pos_label"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        OperatingPointClassifier(GaussianNB(), **options).fit(*cohort(np.random.default_rng(0), 20))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("n_controls", [3, 20])
def test_a_tiny_class_gets_fewer_folds_and_a_lone_subject_is_named(rows, n_controls):
    subjects = np.arange(3 + n_controls).repeat(rows)
    X, groups = (
        np.random.default_rng(0).normal(size=(len(subjects), 2)),
        subjects if rows > 1 else None,
    )

    def threshold(n_cases, **options):
        y = np.where(subjects < n_cases, "case", "control")
        model = OperatingPointClassifier(RidgeClassifier(), sensitivity=0.8, pos_label="case")
        return model.set_params(**options).fit(X, y, groups).threshold_

    assert threshold(3) == threshold(3, cv=3)
    with pytest.raises(ValueError, match="'case' has only one subject"):
        threshold(1)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_confidence_that_varies_between_folds_does_not_move_the_threshold(cv):
    rng = np.random.default_rng(0)
    y, new = np.arange(80) % 2, rng.normal(size=(400, 4, 20))
    shifted = PriorShiftCalibrator(OptodeMultiKernelGPC(), target_prior=0.05, cv=cv)
    model = OperatingPointClassifier(shifted, sensitivity=0.8)
    rates = [model.fit(rng.normal(size=(80, 4, 20)), y).predict(new).mean() for _ in range(40)]
    # The 8th lowest of 40 scores leaves a share of Beta(33, 8) above it: 0.805, with an SD of 0.06.
    assert np.mean(rates) == pytest.approx(0.805, abs=0.035)
    assert np.std(rates) < 0.085


def test_threshold_among_votes_is_one_of_the_votes():
    X, y = cohort(np.random.default_rng(0), 80)
    model = OperatingPointClassifier(KNeighborsClassifier(41), sensitivity=0.8, pos_label="case")
    votes = 41 * model.fit(X, y).threshold_
    assert votes == pytest.approx(round(votes), abs=1e-9)
