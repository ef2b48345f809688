from functools import partial

import numpy as np
import pytest

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, report

evaluate = partial(report.evaluate, permutations=0, n_jobs=1)


def test_an_imbalanced_cohort_does_not_tilt_the_cut(cohort, save):
    data = cohort(60, effect=0.35)
    data |= {name: data[name][:72] for name in ("X", "y", "groups")}
    measures = evaluate(save(data)).results["measures"]
    assert measures["sensitivity"]["estimate"] >= 0.5


@pytest.mark.parametrize(
    ("n", "rows", "n_folds", "n_samples"),
    [(75, 0, 10, 150), (76, 0, 5, 152), (10, 21, 10, 20)],
)
def test_large_studies_get_cheaper_folds_or_averages(cohort, save, n, rows, n_folds, n_samples):
    results = evaluate(save(cohort(n, rows=rows))).results
    assert (results["design"]["n_folds"], results["n_samples"]) == (n_folds, n_samples)


def test_the_papers_recipe_selects_and_neither_shrinks_nor_recalibrates(cohort, save):
    data = cohort(effect=0.6)
    evaluation = evaluate(save(data), paper=True)
    design, fitted = evaluation.results["design"], evaluation.model.estimator
    assert (design["n_folds"], design["n_repeats"]) == (12, 1)
    assert evaluation.results["recipe"]["preprocessing"]["mean_correction"]
    data["X"] -= data["X"].mean(axis=2, keepdims=True)
    selected = AnovaTimeSelector().fit_transform(data["X"], data["y"])
    plain = PriorShiftCalibrator(OptodeMultiKernelGPC(hyperprior=None)).fit(selected, data["y"])
    np.testing.assert_allclose(
        fitted.predict_proba(data["X"]), plain.predict_proba(selected), atol=1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 0.1}, "--classes NEGATIVE POSITIVE"),
        ({"prevalence": 5}, "5% is 0.05"),
        ({"classes": ("a", "c")}, "The labels are: a, b"),
        ({"classes": ("a", "A")}, "two different labels"),
        ({"confounds": ["age"]}, "not a column"),
        ({"predictors": ["age"]}, "The predictor 'age' is not a column"),
        ({"kernel": "cubic"}, "cubic"),
        ({"repeats": 0}, "repeats"),
        ({"folds": "sites"}, "column 'site'"),
        ({"folds": 13}, "too few for 13 folds"),
        ({"folds": "loo"}, "folds"),
        ({"permutations": -1}, "permutations"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "not at both"),
        ({"average": False}, "one sample"),
    ],
)
def test_options_that_do_not_fit_are_refused(cohort, save, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(save(cohort(classes=("a", "b"))), **options)


@pytest.mark.parametrize("sites", ["AAAAAAAAABBB" * 2, "AAAAAAAAAABB" + "AAAAAABBBBBB"])
def test_a_threshold_is_chosen_quietly_when_one_site_is_small(cohort, save, sites):
    results = evaluate(save(cohort(), site=list(sites)), folds="sites", sensitivity=0.8).results
    assert results["warnings"] == []
    assert 0 < results["threshold"] < 1


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ("A" * 11 + "B" + "AB" * 6, "too few to choose a threshold"),
        ("A" * 12 + "AB" * 6, "class 'control' comes from the site 'A'"),
    ],
)
def test_sites_that_leave_too_few_to_train_on_are_refused(cohort, save, sites, message):
    with pytest.raises(ValueError, match=message):
        evaluate(save(cohort(), site=list(sites)), folds="sites", sensitivity=0.8)
