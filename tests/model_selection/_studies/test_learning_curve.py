import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs.model_selection import permutation_test, subject_learning_curve

Y = np.arange(100) % 2
X = np.random.default_rng(0).normal(size=(100, 60)) + 0.35 * Y[:, None]


@pytest.mark.parametrize(
    ("model", "y", "scoring"), [(TemporalGPC(), Y, "roc_auc"), (Ridge(), X.sum(axis=1), "r2")]
)
def test_the_curve_rises_to_the_score_of_the_whole_study(model, y, scoring):
    options = {"cv": 5, "n_repeats": 2, "random_state": 0}
    curve = subject_learning_curve(model, X, y, **options)
    test = permutation_test(model, X, y, scoring=scoring, n_permutations=0, **options)
    assert curve.index.tolist() == [20, 40, 60, 80] and curve.attrs["measure"] in scoring
    assert curve["estimate"].iloc[-1] == pytest.approx(test.score)
    assert curve["estimate"].iloc[0] < test.score - 0.03


def test_subjects_stay_whole_and_classes_keep_their_shares():
    seen = []

    class Spy(LinearDiscriminantAnalysis):
        def fit(self, X, y, groups):
            seen.append((set(np.unique(groups, return_counts=True)[1]), y.mean()))
            return super().fit(X, y)

    groups = np.arange(120) // 2
    subject_learning_curve(Spy(), np.arange(120.0)[:, None], groups % 3 == 0, groups=groups, cv=5)
    assert seen == [({2}, pytest.approx(1 / 3))] * 20
