"""The route of the covariate test, which has few columns and so a closed form."""

import numpy as np
from scipy.special import softmax

from sklearn_fnirs._validation import Floats, Indices
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.model_selection._split import Folds


class DiscriminantRoute:
    """A ridge linear discriminant with equal priors, solved for all folds at once.

    Each model sees one subset of the columns.
    """

    releases_gil = True

    def __init__(self, X: Floats, n_classes: int, subsets: list[Indices]) -> None:
        self.X, self.n_classes, self.subsets = X, n_classes, subsets

    def predict_folds(self, codes: Indices, folds: Folds) -> Floats:
        """Return the probabilities for the test rows of all folds."""
        X = self.X
        trained = np.array([np.bincount(train, minlength=len(X)) for train, _ in folds], float)
        members = trained[:, None] * (codes == np.arange(self.n_classes)[:, None])
        sizes = members.sum(axis=2, keepdims=True)
        sums = members @ X
        means = divide(sums, sizes, 0.0)  # (fold, class, column)
        scatter = np.array([(X.T * weights) @ X for weights in trained]) - sums.mT @ means
        covariance = (scatter + np.eye(X.shape[1])) / sizes.sum(axis=1, keepdims=True)
        fold_of = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        gaps = X[np.concatenate([test for _, test in folds]), None] - means[fold_of] / 2
        logits = []
        for subset in self.subsets:
            slopes = np.linalg.solve(covariance[:, subset[:, None], subset], means[..., subset].mT)
            logits.append((gaps[..., subset] * slopes.mT[fold_of]).sum(axis=2))
        seen = sizes.mT[fold_of] > 0
        return softmax(np.where(seen, np.stack(logits, axis=1), -np.inf), axis=2)
