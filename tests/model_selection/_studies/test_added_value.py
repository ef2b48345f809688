from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs.model_selection import added_value, permutation_test
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._studies.added_value import _ConditionalTest
from sklearn_fnirs.model_selection._studies.held_out import cross_validation

pytestmark = pytest.mark.filterwarnings("error")
OPTIONS = {"cv": 3, "n_permutations": 19, "random_state": 0}


def cohort(seed, own_effect, n=60):
    """Simulate recordings that follow age, which differs between the classes."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    age = rng.normal(size=n) + 1.5 * y
    X = (
        rng.normal(size=(n, 4))
        + np.outer(age, [1, 1, 0, 0])
        + np.outer(y, [0, 0, 1, 1]) * own_effect
    )
    return X, y, pd.DataFrame({"age": 40 + 10 * age, "sex": rng.choice(["f", "m"], n)})


def test_recordings_that_only_repeat_the_clinic_add_nothing():
    cohorts = [cohort(seed, 0) for seed in range(8)]
    plain = [permutation_test(TemporalGPC(), X, y, **OPTIONS).pvalue for X, y, _ in cohorts]
    added = [added_value(TemporalGPC(), *each, **OPTIONS).pvalue for each in cohorts]
    assert np.median(plain) == 0.05
    assert 0.3 < np.mean(added) < 0.75


def test_finds_what_the_recordings_add():
    results = [added_value(TemporalGPC(), *cohort(seed, 1.5), **OPTIONS) for seed in range(3)]
    gains = [each.comparison.differences.loc[("clinical", "auc"), "estimate"] for each in results]
    assert np.median([each.pvalue for each in results]) == 0.05 and np.mean(gains) > 0.03
    assert "adds to age, sex: p = 0.05" in repr(results[-1])


def test_a_score():
    X, _, clinical = cohort(0, 0)
    score = clinical["age"] + 5 * np.random.default_rng(1).normal(size=60)
    assert added_value(Ridge(), X, score, clinical, **OPTIONS).pvalue > 0.05
    assert added_value(Ridge(), X, score + 8 * X[:, 3], clinical, **OPTIONS).pvalue == 0.05


def test_stops_early_with_the_same_result_for_any_number_of_workers():
    options = OPTIONS | {"n_permutations": "auto"}
    one, two = (added_value(TemporalGPC(), *cohort(1, 0), n_jobs=n, **options) for n in (1, 2))
    assert one.pvalue == two.pvalue and one.n_permutations == two.n_permutations < 400


def test_labellings_are_drawn_by_their_likelihood_and_within_sites():
    y, sites = np.array([0, 1, 0, 1, 1, 0, 1]), [0, 0, 0, 1, 1, 1, 1]
    data = read_cohort(np.arange(7.0)[:, None], y, None, sites, None)
    analysis = cross_validation(TemporalGPC(), data, FoldMaker(2, data, 0), 0)
    test = _ConditionalTest(analysis, pd.DataFrame({"age": [1, 3, 2, 5, 2, 3, 4]}), 0)
    rng = np.random.default_rng(0)
    drawn = np.array([test._swapped(y, rng) for _ in range(500)])
    possible = np.array(list({a + b for a in permutations(y[:3]) for b in permutations(y[3:])}))
    expected = softmax(possible @ test.natural) @ possible
    np.testing.assert_allclose(drawn.mean(axis=0), expected, atol=0.06)
    assert np.ptp(expected[:3]) > 0.3 and (drawn[:, :3].sum(axis=1) == 1).all()
