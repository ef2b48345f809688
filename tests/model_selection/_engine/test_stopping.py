from itertools import combinations

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, TemporalGPC
from sklearn_fnirs.model_selection import channel_accuracy_map, covariate_test, permutation_test
from sklearn_fnirs.model_selection._engine import stopping as _stopping
from sklearn_fnirs.model_selection._engine.fast_route import FastRoute
from sklearn_fnirs.model_selection._engine.stopping import Stopping

pytestmark = pytest.mark.filterwarnings("error")

Y = np.arange(24) % 2
X = np.random.default_rng(0).normal(size=(24, 6, 3))
X[:, 0] += 2 * Y[:, None]
X[:9:2, 5] = X[10:16:2, 5] = np.nan  # one class lacks this channel, so it is permuted apart
MODEL = make_pipeline(AnovaTimeSelector(), TemporalGPC())


def mapped(**options):
    return channel_accuracy_map(MODEL, X, Y, cv=3, random_state=0, **options)


@pytest.fixture(scope="module")
def stopped():
    return mapped()


@pytest.fixture(scope="module")
def whole():
    return mapped(n_permutations=1000)


@pytest.mark.parametrize("least", [0, 5, 10])
def test_the_p_value_is_exactly_uniform_under_the_null(least, monkeypatch):
    """The true score has each rank with equal chance, and the higher scores come in any order."""
    monkeypatch.setattr(_stopping, "REACHING", 3)
    pvalues, chances = [], []
    for n_higher in range(11):
        orders = list(combinations(range(10), n_higher))
        null = np.array([np.isin(range(10), order) for order in orders], dtype=float).T
        pvalues += Stopping(least, 10).pvalue(np.full(len(orders), 0.5), null).tolist()
        chances += [1 / 11 / len(orders)] * len(orders)
    for level in set(pvalues):
        assert np.sum(chances, where=np.less_equal(pvalues, level)) == pytest.approx(level)


def test_a_stopped_map_is_the_start_of_the_whole_one(stopped, whole):
    assert whole.n_permutations.tolist() == [1000] * 6
    assert stopped.significant.tolist() == whole.significant.tolist() == [True] + [False] * 5
    assert stopped.n_permutations[0] == 1000 and stopped.pvalue[0] == whole.pvalue[0]
    for channel, n in enumerate(stopped.n_permutations):
        null, full = stopped.null_accuracy[:, channel], whole.null_accuracy[:, channel]
        np.testing.assert_array_equal(null[:n], full[:n])
        assert np.isnan(null[n:]).all()
        reaching = np.flatnonzero(full >= whole.accuracy[channel] - 1e-12)
        assert n == (max(99, reaching[19] + 1) if len(reaching) >= 20 else 1000)


def test_channels_that_have_stopped_are_not_fitted(stopped, monkeypatch):
    fitted, predict_folds = [], FastRoute.predict_folds

    def counting(*arguments):
        proba = predict_folds(*arguments)
        fitted.append(proba.shape[1])
        return proba

    monkeypatch.setattr(FastRoute, "predict_folds", counting)
    mapped()
    assert sum(fitted) < 1.1 * stopped.n_permutations.sum() < 0.5 * 6000


def test_workers_and_interruptions_change_nothing(stopped, whole, tmp_path):
    def interrupt(done, _):
        if done > 300:
            raise KeyboardInterrupt

    path, seen = tmp_path / "map.npz", []
    with pytest.raises(KeyboardInterrupt):
        mapped(checkpoint=path, n_jobs=2, progress=interrupt)
    resumed = mapped(checkpoint=path, n_jobs=2, progress=lambda *counts: seen.append(counts))
    np.testing.assert_array_equal(resumed.null_accuracy, stopped.null_accuracy)
    assert seen[0][0] > 300 and seen[-1] == (1000, 1000)
    # The max statistic fills in the rest, and the first call then ignores it.
    filled = mapped(checkpoint=path, correction="max")
    np.testing.assert_array_equal(filled.null_accuracy, whole.null_accuracy)
    assert mapped(checkpoint=path).to_frame().equals(stopped.to_frame())


def test_regions_are_tested_on_the_permutations_that_all_channels_share(stopped, whole):
    region = stopped.compare_region([0, 1])
    expected = whole.compare_region([0, 1]).null_differences[:99]
    np.testing.assert_array_equal(region.null_differences, expected)
    table = stopped.compare_regions({"front": [0], "back": [3, 4]})
    assert table["pvalue"].tolist() == [stopped.compare_region(r).pvalue for r in ([0], [3, 4])]
    assert (table["pvalue_corrected"] >= table["pvalue"]).all()
    assert table["pvalue_corrected"].le(0.05).to_dict() == {"front": True, "back": False}


def test_a_single_test_stops_on_noise_and_not_on_an_effect():
    options = {"cv": 2, "n_permutations": "auto", "max_permutations": 150, "random_state": 0}
    noise = X[np.arange(24) // 2, 2]  # the same in both classes
    assert len(permutation_test(TemporalGPC(), noise, Y, **options).null_scores) == 99
    assert permutation_test(TemporalGPC(), X[:, 0], Y, **options).pvalue == 1 / 151


def test_the_covariate_test_stops_when_every_row_has():
    def run(covariates, seen):
        options = {"n_permutations": "auto", "random_state": 0}
        return covariate_test(covariates, Y, progress=lambda n, _: seen.append(n), **options)

    noise, effect = [], []
    assert not run({"a": X[:, 2, 0], "b": X[:, 3, 0]}, noise).predictive
    assert run({"a": X[:, 2, 0], "b": X[:, 0].mean(axis=1)}, effect).predictive == ("b",)
    assert noise[-1] < 400 and effect[-1] == 1000


@pytest.mark.parametrize("name", ["n_permutations", "max_permutations"])
def test_a_wrong_number_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        permutation_test(GaussianNB(), X, Y, **{"n_permutations": "auto", name: "all"})
