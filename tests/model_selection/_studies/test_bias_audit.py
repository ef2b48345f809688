import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.model_selection import bias_audit
from sklearn_fnirs.preprocessing import ConfoundRemover, EpochCropper

Y = (np.arange(48) % 3 == 0).astype(int)
X = np.random.default_rng(0).normal(size=(48, 200))


def test_on_noise_only_the_honest_score_is_at_chance():
    scores = []
    for seed in range(5):
        rng, groups = np.random.default_rng(seed), np.repeat(np.arange(40), 3)
        data = rng.normal(size=(40, 5, 60))[groups] + 0.3 * rng.normal(size=(120, 5, 60))
        model = make_pipeline(SelectKBest(k=30), NearestCentroid())
        audit = bias_audit(model, data, groups % 2, groups=groups, cv=4, random_state=0)
        scores.append(audit.to_frame()["score"])
    honest, selection, tuned, split = np.mean(scores, axis=0)
    assert abs(honest - 0.5) < 0.08
    assert selection > 0.8 and tuned > honest + 0.07 and split > 0.8


def test_rows_equal_the_mistakes_made_by_hand():
    classifier = GaussianNB(priors=[0.5, 0.5])

    def score(model, data):
        return balanced_accuracy_score(Y, cross_val_predict(model, data, Y, cv=StratifiedKFold(4)))

    def pipeline(k):
        return make_pipeline(SelectKBest(k=k), classifier)

    audit = bias_audit(pipeline(5), X, Y, cv=4, param_grid={"selectkbest__k": [1, 20, 80]})
    assert audit.honest == pytest.approx(score(pipeline(5), X))
    selected = SelectKBest(k=5).fit_transform(X, Y)
    assert audit.selection_outside == pytest.approx(score(classifier, selected))
    assert audit.tuned_on_test == pytest.approx(max(score(pipeline(k), X) for k in (1, 5, 20, 80)))
    assert np.isnan(audit.subjects_split)
    calls = cross_val_predict(pipeline(5), X, Y, cv=4)
    np.testing.assert_allclose(audit.per_class["correct"], recall_score(Y, calls, average=None))
    assert (audit.accuracy, audit.majority_accuracy) == pytest.approx((np.mean(calls == Y), 2 / 3))


def test_a_search_supplies_its_own_grid():
    model = make_pipeline(SelectKBest(), GaussianNB())
    audit = bias_audit(GridSearchCV(model, {"selectkbest__k": [5, 20]}, cv=2), X, Y, cv=3)
    assert audit.details["tuned_on_test"].startswith("best of 3")
    assert audit.selection_outside > audit.honest + 0.15


def test_a_pipeline_without_selection_is_shown_what_an_anova_would_do():
    audit = bias_audit(KNeighborsClassifier(1), X.reshape(48, 4, 50), Y, cv=4)
    assert "ANOVA" in audit.details["selection_outside"]
    assert audit.selection_outside > audit.honest + 0.1


@pytest.mark.parametrize("confounded", [False, True])
def test_confounding_with_site_is_flagged(confounded):
    sites = np.where(np.arange(48) < 6, 1 - Y, Y) if confounded else np.arange(48) // 24
    audit = bias_audit(GaussianNB(), X, Y, strata=sites, cv=2, param_grid={}, random_state=0)
    assert ("confounded" in repr(audit)) == confounded
    assert audit.site_counts.sum().tolist() == [32, 16]


def test_a_nested_selector_is_fitted_on_what_the_outer_steps_give_it():
    earlier, inner = (
        [EpochCropper((0, 30)), ConfoundRemover()],
        [AnovaTimeSelector(), TemporalGPC()],
    )
    nested = make_pipeline(*earlier, PriorShiftCalibrator(make_pipeline(*inner), cv=None))
    options = {"cv": 4, "param_grid": {}, "params": {"confounds": X[:, 0]}}
    audit, flat = (
        bias_audit(model, X.reshape(48, 4, 50), Y, scoring="roc_auc", **options)
        for model in (nested, make_pipeline(*earlier, *inner))
    )
    assert audit.selection_outside == pytest.approx(flat.selection_outside)
    assert audit.selection_outside > audit.honest + 0.1
