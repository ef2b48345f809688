import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.model_selection import bias_audit, channel_accuracy_map, permutation_test
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker

Y = np.arange(100) % 10 == 0
X = np.random.default_rng(0).normal(size=(100, 4)) + 0.8 * Y[:, None]


def validate(estimator, X=X, y=Y, **options):
    return permutation_test(estimator, X, y, n_permutations=0, **options)


@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(),
        PriorShiftCalibrator(TemporalGPC()),
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
        ExtraTreesClassifier(7),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_rare_class_is_cut_at_its_training_frequency(model):
    result = validate(model, cv=5, random_state=0)
    np.testing.assert_array_equal(result.y_pred, result.proba > 0.1)
    assert result.score == pytest.approx(result.report().balanced_accuracy)
    assert result.score > balanced_accuracy_score(Y, result.proba > 0.5)


@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(class_weight="balanced"),
        PriorShiftCalibrator(TemporalGPC(), target_prior=0.3),
        GaussianNB(priors=np.array([0.5, 0.5])),
        GridSearchCV(LogisticRegression(), {"class_weight": ["balanced"]}, cv=2),
        make_pipeline(RandomUnderSampler(random_state=0), LogisticRegression()),
        AdaBoostClassifier(n_estimators=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_prior_of_its_own_is_not_corrected_twice(model):
    expected = cross_val_predict(model, X, Y, cv=5)
    np.testing.assert_array_equal(validate(model, cv=5).y_pred, expected)


def test_weights_enter_the_training_frequency():
    result = validate(LogisticRegression(), cv=5, params={"sample_weight": 1 + 8 * Y})
    np.testing.assert_allclose(result.balanced_proba, result.class_proba)


@pytest.mark.parametrize(
    "model", [TemporalGPC(), PriorShiftCalibrator(TemporalGPC()), GaussianNB()]
)
def test_the_prior_is_the_models_own_when_patients_have_more_rows(model):
    groups = np.where(Y, np.arange(100) // 50, 2 + np.arange(100))
    train, test = np.arange(50), np.arange(50, 100)
    result = validate(model, groups=groups, cv=[(train, test)])
    counts_subjects = {} if isinstance(model, GaussianNB) else {"groups": groups[train]}
    fitted = clone(getattr(model, "estimator", model)).fit(X[train], Y[train], **counts_subjects)
    odds = result.class_proba[test] / fitted.class_prior_
    np.testing.assert_allclose(result.balanced_proba[test], odds / odds.sum(axis=1, keepdims=True))


def test_pooled_auc_of_a_model_that_learns_nothing_is_one_half():
    """Leaving one out is the worst case: each patient meets a lower prior than any control."""
    model = LogisticRegression(C=1e-4, tol=1e-10)
    rng, y = np.random.default_rng(0), np.arange(20) < 6
    results = [
        validate(model, rng.normal(size=(20, 4)), y, cv=LeaveOneOut(), scoring="roc_auc")
        for _ in range(20)
    ]
    assert max(roc_auc_score(y, result.proba) for result in results) == 0
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.1)
    assert results[0].report().auc == pytest.approx(results[0].score)


def test_a_held_out_label_changes_nothing_about_its_own_prediction():
    folds = [(np.arange(30, 100), np.arange(30)), (np.arange(70), np.arange(70, 100))]
    before, after = (validate(TemporalGPC(), y=y, cv=folds) for y in (Y, Y | (np.arange(100) < 9)))
    for name in ("proba", "balanced_proba", "y_pred"):
        np.testing.assert_array_equal(getattr(before, name)[:30], getattr(after, name)[:30])


def test_chance_under_strata_is_what_the_site_alone_achieves():
    y = np.arange(80) % 2
    site = np.where(np.arange(80) < 20, 1 - y, y)
    data = X[:80] + 10 * site[:, None]
    options = {"strata": site, "cv": 2, "n_permutations": 19, "random_state": 0}
    result = permutation_test(GaussianNB(), data, y, **options)
    assert result.site_chance == result.chance == 0.75 and "stratum gives 0.750" in repr(result)
    assert validate(GaussianNB(), data, y, strata=site).site_chance == 0.75
    assert validate(GaussianNB()).site_chance == 0.5
    assert channel_accuracy_map(GaussianNB(), data[:, None], y, **options).site_chance == 0.75


@pytest.mark.parametrize("cv", [None, 3])
def test_each_repeat_deals_whole_subjects_anew(cv):
    groups = np.arange(60) // 2
    maker = FoldMaker(cv, read_cohort(X[:60], groups % 3 == 0, groups, None, None), 0, n_repeats=4)
    tests = [test for _, test in maker.observed]
    assert (np.bincount(np.concatenate(tests)) == 4).all()
    assert len({tuple(test) for test in tests}) > len(tests) / 2
    for train, test in maker.observed:
        assert not set(groups[train]) & set(groups[test]) and len(train) + len(test) == 60
        assert len(set(groups[test] % 3 == 0)) == 2


def test_repeats_score_the_mean_prediction_and_lessen_the_luck_of_one_deal():
    y = np.arange(37) < 9
    data = np.random.default_rng(1).normal(size=(37, 20)) + 0.4 * y[:, None]
    once, often = (
        [validate(TemporalGPC(), data, y, cv=3, n_repeats=n, random_state=s) for s in range(20)]
        for n in (1, 20)
    )
    assert np.std([each.score for each in often]) < 0.6 * np.std([each.score for each in once])
    result = often[0]
    assert (result.n_folds, result.n_repeats) == (3, 20)
    np.testing.assert_array_equal(result.y_pred, result.balanced_proba[:, 1] > 0.5)
    assert result.score == pytest.approx(result.report().balanced_accuracy)
    options = {"cv": 3, "n_repeats": 20, "random_state": 0}
    assert bias_audit(TemporalGPC(), data, y, param_grid={}, **options).honest == result.score


def test_repeats_are_refused_for_folds_that_cannot_be_dealt():
    with pytest.raises(ValueError, match="n_repeats"):
        validate(GaussianNB(), cv=LeaveOneOut(), n_repeats=2)
