import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import BaseCrossValidator, GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB

from sklearn_fnirs import PriorShiftCalibrator, ProjectionPursuitClassifier
from sklearn_fnirs._utils.splitters import SubjectKFold
from sklearn_fnirs.model_selection import permutation_test

pytestmark = pytest.mark.filterwarnings("error")

GROUPS = np.arange(48) // 2
Y = GROUPS % 2
X = np.random.default_rng(0).normal(size=(48, 3))


class BySubject(BaseCrossValidator):
    """A user's own splitter, which needs the subjects without requesting them."""

    def split(self, X, y=None, groups=None):
        return GroupKFold(3).split(X, y, groups)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 3


USES = {
    "study": lambda cv: (
        permutation_test(GaussianNB(), X, Y, groups=GROUPS, cv=cv, n_permutations=0).proba
    ),
    "calibrator": lambda cv: (
        PriorShiftCalibrator(GaussianNB(), cv=cv).fit(X, Y, GROUPS).temperature_
    ),
    "search": lambda cv: (
        PriorShiftCalibrator(GridSearchCV(GaussianNB(), {}, cv=cv))
        .fit(X, Y, GROUPS)
        .estimator_.best_score_
    ),
    "pursuit": lambda cv: ProjectionPursuitClassifier(cv=cv).fit(X, Y, GROUPS).threshold_,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_any_splitter_gets_the_subjects_unless_it_would_warn_of_them(use):
    np.testing.assert_array_equal(use(BySubject()), use(GroupKFold(3)))
    np.testing.assert_array_equal(use(KFold(3)), use(list(KFold(3).split(X))))


@given(st.lists(st.integers(1, 9), min_size=12, max_size=40), st.integers(2, 4))
def test_subjects_stay_whole_and_every_fold_gets_an_even_share_of_each_class(sizes, n_folds):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    y = groups % 3
    folds = list(SubjectKFold(n_folds).split(y, y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert all(set(groups[train]) == set(groups) - set(groups[test]) for train, test in folds)
    counts = np.array([np.bincount(y[test], minlength=3) for _, test in folds])
    assert counts.min() >= 1 and np.ptp(counts, axis=0).max() <= max(sizes)
