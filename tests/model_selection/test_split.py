import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict, cross_val_score

from sklearn_fnirs.model_selection import LeavePairOut


@given(st.lists(st.integers(2, 12), min_size=2, max_size=4), st.sampled_from([None, 0, 1]))
def test_each_sample_is_tested_once_with_an_even_share_of_each_class(sizes, seed):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    cv = LeavePairOut(seed)
    folds = list(cv.split(y, y))
    assert len(folds) == cv.get_n_splits(y, y) == min(sizes)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in folds)
    counts = np.array([np.bincount(y[test]) for _, test in folds])
    assert counts.min() >= 1 and np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize(
    ("y", "groups", "expected"),
    [
        ("ppccppcc", "aabbddee", ["aabb", "ddee"]),
        ("pcpcpc", "aabbdd", ["aa", "bb", "dd"]),
        ("pcpcpc", "aabbde", ["de", "aa", "bb"]),
        ("pcpcp", "aabbd", ["aad", "bb"]),
    ],
    ids=["between", "within", "mixed", "dropout"],
)
def test_subjects_stay_whole(y, groups, expected):
    y, groups = np.array(list(y)), np.array(list(groups))
    assert ["".join(groups[test]) for _, test in LeavePairOut().split(y, y, groups)] == expected


def test_only_a_seed_changes_the_pairs():
    y = np.arange(20) % 2

    def pairs(seed):
        return [test.tolist() for _, test in LeavePairOut(seed).split(y, y)]

    assert pairs(None) == pairs(None) != pairs(0) == pairs(0) != pairs(1)


def test_noise_scores_at_chance_where_leave_one_out_scores_zero():
    X, y = np.zeros((10, 1)), np.arange(10) % 2
    assert cross_val_score(DummyClassifier(), X, y, cv=LeaveOneOut()).mean() == 0
    assert cross_val_score(DummyClassifier(), X, y, cv=LeavePairOut()).mean() == 0.5


@pytest.mark.parametrize("routing", [False, True])
def test_works_as_cv_in_scikit_learn(routing):
    X, y, groups = np.zeros((12, 1)), np.arange(12) // 6, np.arange(12) // 2
    search = GridSearchCV(DummyClassifier(), {"strategy": ["prior"]}, cv=LeavePairOut())
    with config_context(enable_metadata_routing=routing):
        assert search.fit(X, y, groups=groups).n_splits_ == 3
        assert len(cross_val_predict(DummyClassifier(), X, y, cv=LeavePairOut())) == 12


@pytest.mark.parametrize(("y", "message"), [([0, 0, 1], "at least two"), (None, "pass y")])
def test_impossible_pairs_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        list(LeavePairOut().split(np.zeros(3), y))
