import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_fnirs import AnovaTimeSelector, PriorShiftCalibrator, TemporalGPC

prevalences = st.floats(0.001, 0.999)
LOGISTIC, BALANCED = LogisticRegression(), LogisticRegression(class_weight="balanced")


def population(n, prevalence, seed=0):
    """Simulate two Gaussian classes whose log likelihood ratio is 1.5 * x[0] - 1.125."""
    y = (np.arange(n) < round(n * prevalence)).astype(int)
    return np.random.default_rng(seed).normal(size=(n, 3)) + np.outer(y, [1.5, 0, 0]), y


X, y = population(200, 0.2)


@given(prevalences)
def test_the_shift_is_bayes_rule(target):
    model = PriorShiftCalibrator(LOGISTIC, target_prior=target).fit(X, y)
    log_odds = model.estimator_.decision_function(X) - logit(0.2) + logit(target)
    assert_allclose(model.predict_proba(X)[:, 1], expit(log_odds))
    assert_allclose(model.decision_function(X), log_odds, atol=1e-9)


@given(prevalences, prevalences)
def test_shifts_compose_and_invert(first, second):
    inner = PriorShiftCalibrator(LOGISTIC, target_prior=first)
    twice = PriorShiftCalibrator(inner, target_prior=second).fit(X, y)
    once = PriorShiftCalibrator(LOGISTIC, target_prior=second).fit(X, y)
    assert_allclose(twice.predict_proba(X), once.predict_proba(X))
    twice.set_params(target_prior=0.2)  # and without a refit
    assert_allclose(twice.predict_proba(X), once.estimator_.predict_proba(X))


def test_every_way_to_state_a_prior_agrees():
    labels, results = np.where(y, "ADHD", "control"), []
    for options in [
        {"target_prior": 0.05, "pos_label": "ADHD"},
        {"target_prior": 0.95, "pos_label": "control"},
        {"target_prior": [0.05, 0.95]},
        {"target_prior": {"control": 0.95, "ADHD": 0.05}},
    ]:
        results.append(PriorShiftCalibrator(LOGISTIC, **options).fit(X, labels).predict_proba(X))
    assert_allclose(results[1:], results[:-1])
    assert results[0][:, 0].mean() < 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_prior": 0.05}, "Which of the classes .* Pass pos_label"),
        ({"target_prior": 5, "pos_label": "case"}, "5% is 0.05"),
        ({"target_prior": 0.0, "pos_label": "case"}, "between 0 and 1"),
        ({"target_prior": [0.5, 0.6]}, "sum to 1"),
        ({"target_prior": [np.nan, 1]}, "sum to 1"),
        ({"train_prior": [0.2, 0.3, 0.5]}, "train_prior needs one number for each"),
        ({"target_prior": {"Case": 0.1, "control": 0.9}}, "names .* but the classes are"),
        ({"pos_label": "patient"}, "not one of the classes"),
        ({"cv": 1}, "cv must be an integer of at least 2"),
    ],
)
def test_an_impossible_or_ambiguous_prior_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        PriorShiftCalibrator(LOGISTIC, **options).fit(X, np.where(y, "case", "control"))


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LOGISTIC, 0.2),
        (BALANCED, 0.5),
        (LogisticRegression(class_weight={1: 2}), 1 / 3),
        (TemporalGPC(class_weight="balanced"), 0.5),
        (LinearDiscriminantAnalysis(priors=[0.3, 0.7]), 0.7),
        (make_pipeline(StandardScaler(), BALANCED), 0.5),
        (make_sampling_pipeline(RandomUnderSampler(), TemporalGPC()), 0.5),
        (make_sampling_pipeline(RandomOverSampler(sampling_strategy=0.5), LOGISTIC), 1 / 3),
        (GridSearchCV(make_pipeline(StandardScaler(), BALANCED), {}), 0.5),
    ],
    ids=lambda each: type(each).__name__,
)
def test_finds_the_prior_that_the_estimator_saw(estimator, expected):
    assert_allclose(PriorShiftCalibrator(estimator).fit(X, y).train_prior_[1], expected)


@pytest.mark.parametrize("name", ["sample_weight", "logisticregression__sample_weight"])
def test_sample_weights_count_toward_the_prior(name):
    model = PriorShiftCalibrator(make_pipeline(StandardScaler(), LOGISTIC))
    model.fit(X, y, **{name: np.where(y, 4, 1)})
    assert_allclose(model.train_prior_, 0.5)
    assert model.predict_proba(X)[:, 1].mean() > 0.3


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(MinMaxScaler(clip=True), ComplementNB()),
        CalibratedClassifierCV(BALANCED, method="temperature", cv=2),
        CalibratedClassifierCV(LinearSVC(class_weight="balanced"), cv=2),
        BaggingClassifier(LinearDiscriminantAnalysis(priors=[0.5, 0.5]), 3, random_state=0),
        ExtraTreesClassifier(20, class_weight="balanced", random_state=0),
        BalancedBaggingClassifier(LOGISTIC, 8, random_state=0),
        DecisionTreeClassifier(random_state=0),
        LogisticRegression(fit_intercept=False),
        make_sampling_pipeline(SMOTE(random_state=0), KNeighborsClassifier()),
        make_sampling_pipeline(NearMiss(), LOGISTIC),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_mean_risk_is_the_prevalence_behind_any_classifier(estimator):
    model = PriorShiftCalibrator(estimator).fit(*population(1000, 0.2))
    for target, prevalence in (0.05, 0.05), (0.5, 0.5), (None, 0.2):
        new = population(5000, prevalence, seed=1)[0]
        risk = model.set_params(target_prior=target).predict_proba(new)[:, 1]
        assert risk.mean() == pytest.approx(prevalence, rel=0.2)


@pytest.mark.parametrize("cv", ["auto", None])
def test_measures_the_priors_of_three_classes(cv):
    labels = np.repeat([0, 1, 2], [900, 450, 150])
    data = np.random.default_rng(0).normal(size=(1500, 3)) + np.eye(3)[labels]
    hidden = VotingClassifier(
        [("lda", LinearDiscriminantAnalysis(priors=[0.2, 0.3, 0.5]))], voting="soft"
    )
    model = PriorShiftCalibrator(hidden, cv=cv).fit(data, labels)
    assert_allclose(model.train_prior_, [0.2, 0.3, 0.5], atol=0.02)
    assert model.temperature_ == pytest.approx(1, abs=0.1 if cv else 0)


def test_inner_folds_cut_a_matrix_of_distances_both_ways():
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    model = PriorShiftCalibrator(KNeighborsClassifier(metric="precomputed")).fit(distances, y)
    expected = PriorShiftCalibrator(KNeighborsClassifier()).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(distances), expected)


def test_smote_does_not_lower_the_risks():
    rng = np.random.default_rng(0)
    labels = (np.arange(3200) % 5 == 0).astype(int)
    data = rng.normal(size=(3200, 60)) + 0.15 * labels[:, None]
    smoted = make_sampling_pipeline(SMOTE(random_state=0), LinearDiscriminantAnalysis())
    risks = [
        PriorShiftCalibrator(smoted, target_prior=0.2, train_prior=given)
        .fit(data[:200], labels[:200])
        .predict_proba(data[200:])[:, 1]
        for given in (None, 0.5)
    ]
    assert risks[0].mean() == pytest.approx(0.2, abs=0.025)
    assert log_loss(labels[200:], risks[0]) < log_loss(labels[200:], risks[1]) - 0.1


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_every_step_that_takes_them(routing):
    seen = []

    class Step(StandardScaler):
        def fit(self, X, y=None, groups=None):
            seen.append(np.array_equal(groups, X[:, 0]))
            return super().fit(X)

    class Final(LinearDiscriminantAnalysis):
        def fit(self, X, y, groups=None):
            seen.append(groups is not None and len(groups) == len(X))
            return super().fit(X, y)

    groups = np.arange(200) // 2
    model = PriorShiftCalibrator(make_pipeline(Step(), make_pipeline(Final())), cv=2)
    with config_context(enable_metadata_routing=routing):
        model.fit(np.column_stack([groups, X]), y, groups=groups)
    assert seen == [True] * 6


def test_a_prior_that_cannot_be_seen_must_be_given():
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    with pytest.raises(ValueError, match="Pass them as train_prior"):
        PriorShiftCalibrator(frozen).fit(X, y)
    with pytest.raises(ValueError, match="or pass train_prior"):
        PriorShiftCalibrator(DecisionTreeClassifier()).fit(X[39:], y[39:])
    model = PriorShiftCalibrator(frozen, train_prior=0.2, target_prior=0.2).fit(X[30:50], y[30:50])
    assert_allclose(model.predict_proba(X), frozen.predict_proba(X))


@pytest.mark.parametrize("cv", [None, 5])
def test_probabilities_are_true_behind_a_sampler(cv):
    sampled = make_sampling_pipeline(RandomUnderSampler(random_state=0), TemporalGPC())
    model = PriorShiftCalibrator(sampled, target_prior=0.1, cv=cv).fit(*population(4000, 0.1))
    new = population(5000, 0.1, seed=1)[0]
    truth = expit(1.5 * new[:, 0] - 1.125 + logit(0.1))
    assert np.abs(model.predict_proba(new)[:, 1] - truth).mean() < 0.015


@pytest.mark.parametrize(
    ("estimator", "recalibrates"),
    [
        (make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()), False),
        (make_sampling_pipeline(RandomUnderSampler(), LOGISTIC), False),
        (make_pipeline(LinearDiscriminantAnalysis(), LOGISTIC), True),
        (make_pipeline(SelectKBest(k=1), LOGISTIC), True),
        (make_pipeline(make_column_transformer((AnovaTimeSelector(), [0, 1])), LOGISTIC), True),
        (
            GridSearchCV(
                make_pipeline(StandardScaler(), LOGISTIC), {"standardscaler": [SelectKBest(k=1)]}
            ),
            True,
        ),
    ],
)
def test_auto_recalibrates_only_after_supervised_transformers(estimator, recalibrates):
    assert (PriorShiftCalibrator(estimator).fit(X, y).temperature_ != 1) == recalibrates


@pytest.mark.parametrize("cv", ["auto", GroupKFold(4), KFold(5)])
def test_inner_folds_keep_subjects_whole(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(240), 4)
    noise = rng.normal(size=(240, 300))[groups] + 0.3 * rng.normal(size=(960, 300))
    labels, train = groups % 2, groups < 41
    model = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), TemporalGPC()), cv=cv)
    model.fit(noise[train], labels[train], groups=groups[train])
    assert log_loss(labels[~train], model.predict_proba(noise[~train])) < 0.76


def test_recalibration_ignores_which_class_is_positive():
    model = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), TemporalGPC()))
    assert_allclose(model.fit(X, y).predict_proba(X), model.fit(X, -y).predict_proba(X)[:, ::-1])


def test_certain_predictions_stay_finite():
    for cv in None, 3:
        model = PriorShiftCalibrator(DecisionTreeClassifier(), target_prior=0.01, cv=cv).fit(X, y)
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
        assert np.isfinite(model.decision_function(X)).all()


def test_recalibration_with_one_patient_is_refused():
    with pytest.raises(ValueError, match="at least two subjects of every class"):
        PriorShiftCalibrator(LOGISTIC, cv=3).fit(X[39:], y[39:])


def test_an_estimator_without_probabilities_is_refused():
    with pytest.raises(TypeError, match="must have predict_proba"):
        PriorShiftCalibrator(LinearSVC()).fit(X, y)


def test_a_stack_counts_as_probabilistic(epochs):
    X, y = epochs()
    stack, X = StackingClassifier([("gp", TemporalGPC())]), X[:, 0]
    proba = PriorShiftCalibrator(stack, cv=None).fit(X, y).predict_proba(X)
    assert_allclose(proba, stack.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_sample_without_a_subject_is_refused(epochs, gap):
    with pytest.raises(ValueError, match="groups is missing for sample 39"):
        PriorShiftCalibrator(TemporalGPC(), cv=3).fit(*epochs(), groups=[*range(39), gap])
