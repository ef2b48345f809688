import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict

from sklearn_fnirs.model_selection import LeavePairOut
from sklearn_fnirs.model_selection._discriminant import DiscriminantRoute

pytestmark = pytest.mark.filterwarnings("error")


def test_route_is_linear_discriminant_analysis():
    y = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 3)) + 0.5 * y[:, None]
    folds = list(LeavePairOut().split(X, y))
    subsets = [np.arange(3), np.array([1])]
    proba = DiscriminantRoute(X, 3, subsets).predict_folds(y, folds)
    for index, subset in enumerate(subsets):
        model = LinearDiscriminantAnalysis(solver="lsqr")
        expected = cross_val_predict(model, X[:, subset], y, cv=folds, method="predict_proba")
        np.testing.assert_allclose(proba[:, index], expected, atol=0.003)
