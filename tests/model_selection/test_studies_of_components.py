"""The studies with the package's own estimators."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.metrics import diagnostic_scorer
from sklearn_fnirs.model_selection import (
    LeavePairOut,
    OperatingPointClassifier,
    bias_audit,
    channel_accuracy_map,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.preprocessing import ConfoundRemover, EpochCropper

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

RNG = np.random.default_rng(0)
GROUPS = np.arange(48) // 2
Y = GROUPS % 2
X = RNG.normal(size=(24, 3, 20))[GROUPS] + 0.3 * RNG.normal(size=(48, 3, 20))
X[Y == 1, 0, :5] += 1
ONCE = {"groups": GROUPS, "n_permutations": 0, "random_state": 0}


def calibrated(classifier):
    return PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), classifier))


@pytest.mark.parametrize("classifier", [TemporalGPC(), GaussianNB()], ids=["fast", "generic"])
@pytest.mark.parametrize("wrap", ["alone", "pipeline", "operating point"])
def test_the_calibrator_gets_the_subjects(classifier, wrap):
    model, flat = calibrated(classifier), X.reshape(48, -1)
    folds = list(LeavePairOut().split(X, Y, GROUPS))[:2]
    tested = np.concatenate([test for _, test in folds])

    def by_hand(groups):
        return np.concatenate(
            [
                model.fit(flat[a], Y[a], groups=groups[a]).predict_proba(flat[b])[:, 1]
                for a, b in folds
            ]
        )

    wrapped = {
        "alone": model,
        "pipeline": make_pipeline("passthrough", model),
        "operating point": OperatingPointClassifier(model, sensitivity=0.8),
    }[wrap]
    proba = permutation_test(wrapped, flat, Y, cv=folds, **ONCE).proba[tested]
    np.testing.assert_allclose(proba, by_hand(GROUPS), atol=1e-3)
    assert not np.allclose(proba, by_hand(np.arange(48)), atol=1e-2)


def test_missing_data_several_classes_and_weights_pass_through_every_study():
    y, holed = GROUPS % 3, X + 2 * (GROUPS % 3)[:, None, None]
    holed[0] = holed[5, 1] = holed[7, 2, 3] = np.nan
    options = {"groups": GROUPS, "params": {"sample_weight": 1 + np.arange(48) % 5 / 4}}
    model = PriorShiftCalibrator(OptodeMultiKernelGPC())
    result = permutation_test(model, holed, y, n_permutations=19, cv=3, **options)
    assert result.pvalue <= 0.1 and np.flatnonzero(~result.has_result).tolist() == [0]
    mapped = channel_accuracy_map(model, holed, y, n_permutations=0, **options)
    assert mapped.n_samples.tolist() == [47, 46, 47] and mapped.accuracy.min() > 0.6
    study = prevalence_study(model, holed, y, pos_label=2, n_permutations=0, **options)
    assert study.n_no_result == 1 and study.mean.loc[(5, "split-half"), "sensitivity"] > 0.8
    audit = bias_audit(model, holed, y, cv=3, **options)
    assert audit.honest == result.score and audit.per_class["n_no_result"].tolist() == [1, 0, 0]


def test_map_takes_the_layout_from_the_estimator():
    flat = channel_accuracy_map(
        OptodeMultiKernelGPC(epoch_shape=(3, 20)), X.reshape(48, -1), Y, **ONCE
    )
    shaped = channel_accuracy_map(OptodeMultiKernelGPC(), X, Y, **ONCE)
    np.testing.assert_allclose(flat.proba, shaped.proba)


def test_prevalence_study_never_shifts_twice():
    shifted = PriorShiftCalibrator(TemporalGPC(), target_prior=0.05)
    expected = prevalence_study(TemporalGPC(), X, Y, **ONCE).splits
    np.testing.assert_allclose(prevalence_study(shifted, X, Y, **ONCE).splits, expected)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (LogisticRegression(class_weight={0: 1, 1: 30}), None),
        (LogisticRegression(), {"sample_weight": np.where(np.arange(400) % 4 == 0, 30, 1)}),
        (make_sampling_pipeline(RandomUnderSampler(), LogisticRegression()), None),
    ],
    ids=["class weights", "sample weights", "sampler"],
)
def test_prevalence_study_shifts_from_the_prior_that_the_classifier_saw(model, params):
    y = np.arange(400) % 4 == 0
    data = np.random.default_rng(0).normal(size=(400, 1)) + 2 * y[:, None]
    options = {"ratios": [5], "n_permutations": 0, "random_state": 0}
    weighted = prevalence_study(model, data, y, params=params, **options).mean
    plain = prevalence_study(LogisticRegression(), data, y, **options).mean
    np.testing.assert_allclose(weighted["sensitivity"], plain["sensitivity"], atol=0.08)


def test_removing_a_confound_inside_the_calibrator_removes_its_signal():
    rng = np.random.default_rng(1)
    age = 3 * Y + rng.normal(size=24)[GROUPS]
    data = rng.normal(size=(48, 3, 100)) + age[:, None, None]
    assert permutation_test(TemporalGPC(), data, Y, **ONCE).score > 0.85
    model = PriorShiftCalibrator(
        make_pipeline(ConfoundRemover(), AnovaTimeSelector(), TemporalGPC())
    )
    options = {"groups": GROUPS, "params": {"confounds": age}, "cv": 3}
    assert permutation_test(model, data, Y, n_permutations=0, **options).score < 0.7
    # Unrelated labels, since removing their correlate leaves the ANOVA nothing to pick.
    audit = bias_audit(model, data, GROUPS // 12, param_grid={}, **options)
    assert audit.details["selection_outside"] == "AnovaTimeSelector fitted on all samples"
    assert audit.selection_outside > audit.honest + 0.1


def test_priors_built_into_a_classifier_do_not_reach_the_prevalence_tables(epochs):
    X, y = epochs(120, 1, 4, effect=1.5)
    (X, X_other), (y, y_other) = np.split(X[:, 0], 2), np.split(y, 2)

    def table(model, **options):
        return prevalence_study(model, X, y, n_permutations=0, random_state=0, **options).mean

    assert_allclose(table(GaussianNB(priors=[0.1, 0.9])), table(GaussianNB()))
    stated = PriorShiftCalibrator(TemporalGPC(), train_prior=0.1)
    assert_allclose(table(stated, params={"sample_weight": np.ones(60)}), table(TemporalGPC()))
    tilted, even = (
        PriorShiftCalibrator(FrozenEstimator(model.fit(X_other, y_other)), train_prior=model.priors)
        for model in (GaussianNB(priors=[0.1, 0.9]), GaussianNB(priors=[0.5, 0.5]))
    )
    assert_allclose(table(tilted), table(even))


def test_a_map_takes_a_model_that_was_set_up_for_all_channels(epochs):
    X, y = epochs()
    model = make_pipeline(
        EpochCropper((0, 8), epoch_shape=(4, 20)),
        OptodeMultiKernelGPC(epoch_shape=(4, 8), channel_groups=[0, 0, 1, 1]),
    )
    found = channel_accuracy_map(model, X.reshape(40, -1), y, n_permutations=0)
    expected = channel_accuracy_map(OptodeMultiKernelGPC(), X[..., :8], y, n_permutations=0)
    assert_allclose(found.proba, expected.proba)


def test_weights_pass_through_a_search_and_confounds_may_be_a_dict(epochs):
    X, y = epochs()
    values = np.linspace(0.5, 2, 40)

    def proba(model, **params):
        return permutation_test(model, X, y, cv=2, n_permutations=0, params=params).proba

    search = GridSearchCV(TemporalGPC(), {"bias": [1.0]}, cv=2)
    expected = proba(TemporalGPC(), sample_weight=values)
    assert_allclose(proba(search, sample_weight=values), expected, atol=1e-3)
    model = make_pipeline(ConfoundRemover(), TemporalGPC())
    assert_allclose(proba(model, confounds={"age": values}), proba(model, confounds=values))


def test_a_scorer_takes_the_positive_class_of_the_study(epochs):
    X, y = epochs(effect=0.4)
    names, scorer = np.array(["control", "ADHD"])[y], diagnostic_scorer("lr_negative")
    result = permutation_test(
        TemporalGPC(), X, names, scoring=scorer, pos_label="ADHD", n_permutations=0
    )
    assert result.score == -result.report().lr_negative


def test_a_result_says_when_a_rare_class_was_never_called(epochs):
    X, y = epochs(60, effect=0)[0], np.arange(60) < 4
    result = permutation_test(TemporalGPC(), X, y, scoring="accuracy", n_permutations=0)
    assert "Every sample was called False" in repr(result)
