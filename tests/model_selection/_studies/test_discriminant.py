import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedShuffleSplit

from sklearn_fnirs.model_selection import LeavePairOut
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._studies.discriminant import Discriminants

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "cv", [None, LeavePairOut(1), 5, StratifiedShuffleSplit(3, train_size=0.7, test_size=0.2)]
)
def test_each_model_is_linear_discriminant_analysis(cv):
    y = np.arange(240) % 3
    X = np.random.default_rng(0).normal(size=(240, 3)) + 0.5 * y[:, None]
    folds = FoldMaker(cv, read_cohort(X, y, None, None, None), seed=0)
    analysis = Discriminants(folds, [2, 1])
    rows, logits = analysis.logits(y)
    model = LinearDiscriminantAnalysis(priors=[1 / 3] * 3, solver="lsqr")
    for index, subset in enumerate([X, X[:, :2], X[:, 2:]]):
        expected = [
            model.fit(subset[train], y[train]).predict_proba(subset[test])
            for train, test in folds.observed
        ]
        proba = softmax(logits[..., index], axis=1)
        np.testing.assert_allclose(proba, np.vstack(expected), atol=0.006)
        score = balanced_accuracy_score(y[rows], proba.argmax(axis=1))
        assert analysis.statistic(y)[index] == pytest.approx(score)
