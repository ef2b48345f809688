"""Quick, seeded versions of the simulations in examples/benchmarks/validity.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from sklearn_fnirs.metrics import diagnostic_report
from sklearn_fnirs.model_selection import (
    channel_accuracy_map,
    permutation_test,
    prevalence_study,
)

SCRIPT = runpy.run_path(Path(__file__).parents[2] / "examples" / "benchmarks" / "validity.py")
cohort, MODEL = SCRIPT["cohort"], SCRIPT["NearestMean"]()
N_COHORTS = 100


@pytest.fixture(autouse=True)
def cheap_fits(monkeypatch):
    for module in ("_engine.study", "_studies.prevalence"):
        target = f"sklearn_fnirs.model_selection.{module}.choose_route"
        monkeypatch.setattr(target, SCRIPT["NearestMeanRoute"])


def holds_its_level(simulate):
    """Check the rate of p <= 0.05 and of p <= 0.5, which also fails if nothing is permuted."""
    pvalues = np.array(
        [
            simulate(np.random.default_rng(seed), n_permutations=19, random_state=seed)
            for seed in range(N_COHORTS)
        ]
    )
    few = (pvalues <= 0.05).sum(axis=0) <= binom.ppf(0.999, N_COHORTS, 0.05)
    return np.all(few & (abs((pvalues <= 0.5).mean(axis=0) - 0.5) < 0.25))


@pytest.mark.parametrize("design", [{}, {"rows": 4}, {"rows": 4, "within": True}], ids=str)
def test_false_positive_rate_of_the_permutation_test(design):
    def simulate(rng, **options):
        X, y, groups = cohort(rng, 15, **design)
        return permutation_test(MODEL, X, y, groups=groups, **options).pvalue

    assert holds_its_level(simulate)


def test_the_simulation_notices_ignored_subjects():
    assert not holds_its_level(
        lambda rng, **options: permutation_test(MODEL, *cohort(rng, 10, 4)[:2], **options).pvalue
    )


def test_false_positive_rate_of_the_map_and_region_on_correlated_channels():
    def simulate(rng, **options):
        X = np.repeat(rng.normal(size=(40, 2, 3)), 4, axis=1) + 0.5 * rng.normal(size=(40, 8, 3))
        result = channel_accuracy_map(MODEL, X, np.arange(40) % 2, correction="max", **options)
        return result.pvalue_corrected.min(), result.compare_region(range(4)).pvalue

    assert holds_its_level(simulate)


def test_false_positive_rate_of_the_prevalence_tests():
    def simulate(rng, **options):
        X, y, groups = cohort(rng, 12, rows=2)
        return prevalence_study(MODEL, X, y, groups=groups, **options).pvalue.to_numpy()

    assert holds_its_level(simulate)


@pytest.mark.parametrize("effect", [0, 1.5])
def test_intervals_cover_the_performance_on_new_subjects(effect):
    rng, covered = np.random.default_rng(0), []
    X_new, y_new, _ = cohort(rng, 1000, effect=effect)
    for _ in range(N_COHORTS):
        X, y, _ = cohort(rng, effect=effect)
        proba = MODEL.fit(X, y).predict_proba(X_new)
        truth = diagnostic_report(y_new, proba=proba, confidence=None)
        limits = permutation_test(MODEL, X, y, n_permutations=0).report().intervals
        covered.append([low <= truth[name] <= high for name, (low, high) in limits.items()])
    assert np.mean(covered) >= 0.92
