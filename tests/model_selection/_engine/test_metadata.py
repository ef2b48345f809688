import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.model_selection import (
    LeavePairOut,
    OperatingPointClassifier,
    bias_audit,
    channel_accuracy_map,
    permutation_test,
    prevalence_study,
    pursuit_sweep,
)
from sklearn_fnirs.preprocessing import ConfoundRemover

RNG = np.random.default_rng(0)
GROUPS = np.arange(32) // 2
Y = GROUPS % 2
X = RNG.normal(size=(32, 3)) + Y[:, None]


class NeedsGroups(GaussianNB):
    """Its first feature is the subject, so it can tell whether it got the right ones."""

    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X.reshape(len(X), -1)[:, 0])
        return super().fit(X, y)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        NeedsGroups(),
        make_pipeline(FunctionTransformer(), make_pipeline(NeedsGroups())),
        OperatingPointClassifier(make_pipeline(NeedsGroups()), sensitivity=0.8, cv=2),
        make_pipeline(OperatingPointClassifier(NeedsGroups(), sensitivity=0.8, cv=2)),
    ],
    ids=["alone", "pipeline", "wrapper", "wrapper in pipeline"],
)
def test_groups_reach_every_fit_that_takes_them(model, routing):
    data = np.column_stack([GROUPS, X])
    options = {"groups": GROUPS, "n_permutations": 0}
    with config_context(enable_metadata_routing=routing):
        assert permutation_test(model, data, Y, cv=2, **options).has_result.all()
        assert channel_accuracy_map(model, data[:, None], Y, cv=2, **options).n_samples == 32
        assert prevalence_study(model, data, Y, n_splits=1, **options).n_no_result == 0
        with pytest.raises(AssertionError):
            permutation_test(model, data, Y, cv=2, n_permutations=0)


@pytest.mark.parametrize("name", ["sample_weight", "logisticregression__sample_weight"])
def test_weights_are_sliced_for_each_fold(name):
    weights, model = 0.1 + np.arange(32) % 5, LogisticRegression()
    expected = cross_val_predict(
        model, X, Y, cv=LeavePairOut(), method="predict_proba", params={"sample_weight": weights}
    )
    pipeline = make_pipeline(model)
    result = permutation_test(pipeline, X, Y, n_permutations=0, params={name: list(weights)})
    np.testing.assert_allclose(result.class_proba, expected)
    assert BaseEstimator.get_metadata_routing(model).fit.requests["sample_weight"] is None


def test_confounds_reach_fit_and_predict():
    table = pd.DataFrame({"age": X[:, 0] + np.arange(32) % 3, "sex": list("fmm" * 11)[:32]})
    table.index = table.index[::-1]  # rows are taken by position
    expected = np.empty(32)
    for train, test in LeavePairOut().split(X, Y, GROUPS):
        remover = ConfoundRemover()
        cleaned = remover.fit_transform(X[train], confounds=table.iloc[train])
        new = remover.transform(X[test], confounds=table.iloc[test])
        expected[test] = GaussianNB().fit(cleaned, Y[train]).predict_proba(new)[:, 1]
    model = make_pipeline(ConfoundRemover(), GaussianNB())
    options = {"groups": GROUPS, "params": {"confounds": table}}
    wrapped = OperatingPointClassifier(model, specificity=0.8, cv=2)
    result = permutation_test(wrapped, X, Y, n_permutations=0, **options)
    np.testing.assert_allclose(result.proba, expected)
    mapped = channel_accuracy_map(model, X[:, None], Y, n_permutations=0, **options)
    np.testing.assert_allclose(mapped.proba[:, 0], expected)
    audit = bias_audit(model, X, Y, param_grid={}, **options)
    assert audit.honest == np.mean((expected > 0.5) == Y)


def test_a_study_that_would_remove_no_confounds_is_refused():
    with pytest.raises(ValueError, match="has no confounds"):
        permutation_test(make_pipeline(ConfoundRemover(), GaussianNB()), X, Y, groups=GROUPS)
    with pytest.raises(ValueError, match="has no confounds"):
        pursuit_sweep(make_pipeline(ConfoundRemover(), ProjectionPursuitClassifier()), X, Y)
