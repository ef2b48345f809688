"""The analyses behind the covariate test, which has few columns and so a closed form."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.metrics._scores import score_measures
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._split import LeavePairOut, assign_pairs


class Discriminants:
    """Cross-validates a ridge linear discriminant with equal priors, all folds at once.

    The first model sees all columns, and each further one those of one covariate.
    """

    compiled = True  # threads do: starting processes would take longer than the test

    def __init__(self, folds: FoldMaker, widths: list[int]) -> None:
        self.cohort, self.folds = folds.cohort, folds
        self.n_fits, self.n_values, self.fit_shape = 1, 1 + len(widths), self.cohort.X.shape
        self.settings: dict[str, Any] = {}
        self.owners = np.eye(len(widths)).repeat(widths, axis=0)  # (column, covariate)
        # The covariance between covariates is zeroed, so that one solve serves them all.
        alone = self.owners @ self.owners.T
        self.couplings = np.array([np.ones_like(alone), alone])[:, None]
        X = self.cohort.X
        self.with_ones = np.column_stack([np.ones(len(X)), X])
        self.products = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
        self.all_products = self.products.sum(axis=0)

    def observe(self) -> tuple[Floats, None]:
        """Return each model's score for the true labels."""
        return self.statistic(self.cohort.codes), None

    def statistic(self, codes: Indices) -> Floats:
        """Return each model's balanced accuracy for a labelling."""
        rows, logits = self.logits(codes)
        members = np.eye(logits.shape[1])[:, codes[rows]]
        # Rounded, or the last digits would break the ties of a covariate matched between classes.
        hits = members @ (logits.round(10).argmax(axis=1) == codes[rows, None])
        return divide(hits, members.sum(axis=1, keepdims=True)).mean(axis=0)

    def logits(self, codes: Indices) -> tuple[Indices, Floats]:
        """Return the test rows of all folds, and their ``(n_rows, n_classes, n_models)`` logits."""
        X, n_classes = self.cohort.X, len(self.cohort.classes)
        rows, fold_of, left_out = self._held_out(codes)
        # A fold's sums are the cohort's less those of the rows left out, which are few.
        by_class = np.zeros((len(X), n_classes, 1 + X.shape[1]))
        by_class[np.arange(len(X)), codes] = self.with_ones
        lost = left_out @ by_class.reshape(len(X), -1)
        totals = by_class.sum(axis=0) - lost.reshape(len(lost), n_classes, -1)
        sizes, sums = totals[..., :1], totals[..., 1:]
        means = sums / np.maximum(sizes, 1)  # (fold, class, column)
        scatter = self._scatter(left_out, sums.mT @ means)
        slopes = np.linalg.solve(scatter, means.mT[None]).mT * sizes.sum(axis=1, keepdims=True)
        together, alone = (X[rows, None] - means[fold_of] / 2) * slopes[:, fold_of]
        logits = np.concatenate([together.sum(axis=2, keepdims=True), alone @ self.owners], axis=2)
        return rows, np.where(sizes[fold_of] > 0, logits, -np.inf)

    def _scatter(self, left_out: Any, of_means: Floats) -> Floats:
        """Return each fold's scatter about its means with a ridge, coupled and uncoupled."""
        products = (self.all_products - left_out @ self.products).reshape(of_means.shape)
        return self.couplings * (products - of_means) + np.eye(of_means.shape[1])

    def _held_out(self, codes: Indices) -> tuple[Indices, Indices, Any]:
        """Return the test rows, the fold of each, and which rows each fold does not train on."""
        cv, n = self.folds.cv, len(codes)
        if type(cv) is LeavePairOut and cv.random_state is None and not self.folds.orders:
            # Listing the training rows of every pair would take time quadratic in the cohort.
            fold_of = assign_pairs(codes, self.cohort.subjects, None)
            return np.arange(n), fold_of, csc_array((np.ones(n), fold_of, np.arange(n + 1)))
        trains, tests = zip(*self.folds(codes), strict=True)
        left_out = csr_array([1.0 - np.bincount(train, minlength=n) for train in trains])
        fold_of = np.arange(len(tests)).repeat([len(test) for test in tests])
        return np.concatenate(tests), fold_of, left_out


class Regressions(Discriminants):
    """The same for a score: ridge regressions, measured by R²."""

    def statistic(self, codes: Indices) -> Floats:
        """Return each model's R² for a labelling."""
        X, y = self.cohort.X, self.cohort.target(codes)
        rows, fold_of, left_out = self._held_out(codes)
        plain, scored = (
            each.sum(axis=0) - left_out @ each
            for each in (self.with_ones, self.with_ones * y[:, None])
        )
        sums, means, level = plain[:, 1:], plain[:, 1:] / plain[:, :1], scored[:, :1] / plain[:, :1]
        scatter = self._scatter(left_out, sums[:, :, None] * means[:, None])
        slopes = np.linalg.solve(scatter, (scored[:, 1:] - level * sums)[None, :, :, None])[..., 0]
        together, alone = (X[rows] - means[fold_of]) * slopes[:, fold_of]
        predicted = level[fold_of] + np.column_stack([together.sum(axis=1), alone @ self.owners])
        weights = np.ones((len(rows), 1))
        return score_measures(y[rows, None], predicted, level[fold_of], weights)["r2"]
