"""Scores of pooled held-out predictions, for all models of a labelling at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from sklearn_fnirs._utils.validation import Floats, Indices, positive_index
from sklearn_fnirs.metrics._measures import (
    NO_RESULT,
    RATES,
    brier_losses,
    diagnostic_rates,
    divide,
    log_losses,
)
from sklearn_fnirs.metrics._scorers import DiagnosticScorer
from sklearn_fnirs.metrics._scores import score_measures
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.pooling import Pooled
from sklearn_fnirs.model_selection._engine.routes import response_method

_SYMMETRIC = ("accuracy", "balanced_accuracy")
_LOSSES = {"neg_log_loss": log_losses, "neg_brier_score": brier_losses}
# scikit-learn's scorers that take the label 1 for the positive class.
_ONE_SIDED = (
    "average_precision",
    "f1",
    "jaccard",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "precision",
    "recall",
)

# The measure behind each name for a score, and its sign.
_OF_SCORES = {
    "r2": ("r2", 1),
    "correlation": ("correlation", 1),
    "neg_mean_absolute_error": ("mae", -1),
}


def pooled_scorer(
    scoring: Any, estimator: Any, cohort: Cohort, pos_label: Any
) -> "PooledScorer | RegressionScorer":
    """Return the scorer for a study's ``scoring``, for classes or for a score."""
    if scoring is None:
        scoring = "r2" if cohort.numeric else "accuracy"
    elif not (isinstance(scoring, str) or callable(scoring)):
        raise TypeError(f"scoring must be one name or one scorer, got {scoring!r}.")
    elif scoring == "auto":
        scoring = "r2" if cohort.numeric else "balanced_accuracy"
    if not cohort.numeric:
        return PooledScorer(scoring, cohort.classes, pos_label, response_method(estimator))
    if pos_label is not None or scoring in (*RATES, *_LOSSES, *_ONE_SIDED, "roc_auc", "mae"):
        raise ValueError(
            f"A regressor is scored by one of {list(_OF_SCORES)} or another of scikit-learn's "
            f"regression scorers, and takes no pos_label. Got scoring={scoring!r}."
        )
    return RegressionScorer(scoring)


class RegressionScorer:
    """Gives one score per model of a regressor, from the samples that have a result."""

    positive, balanced = None, False

    def __init__(self, scoring: Any) -> None:
        self.name: str = getattr(scoring, "__name__", str(scoring))
        self.scorer = None if scoring in tuple(_OF_SCORES) else get_scorer(scoring)

    def __call__(self, truth: NDArray[Any], pooled: Pooled) -> Floats:
        predicted, scored = pooled.scores[..., 0], pooled.calls != NO_RESULT
        if self.scorer is None:
            train_mean = predicted - pooled.levelled[..., 0]
            measure, sign = _OF_SCORES[self.name]
            return (
                sign * score_measures(truth[:, None], predicted, train_mean, 1.0 * scored)[measure]
            )
        values = np.full(scored.shape[1], np.nan)
        for index in np.flatnonzero(scored.any(axis=0)):
            rows = scored[:, index]
            values[index] = self.scorer(_Echo(), predicted[rows, index, None], truth[rows])
        return values


class PooledScorer:
    """Gives one score per model, from the samples that have a result."""

    def __init__(
        self, scoring: Any, classes: NDArray[Any], pos_label: Any, method: str | None
    ) -> None:
        self.name: str = getattr(scoring, "__name__", str(scoring))
        self.prevalence = None
        if isinstance(scoring, DiagnosticScorer):
            pos_label = pos_label if scoring.pos_label is None else scoring.pos_label
            if scoring.measure in RATES:
                self.prevalence, scoring = scoring.prevalence, scoring.measure
            else:
                scoring = DiagnosticScorer(scoring.measure, pos_label, scoring.prevalence)
        self.scoring, self.classes, self.method = scoring, classes, method
        self.symmetric = scoring in _SYMMETRIC and self.prevalence is None
        self.ranks = scoring == "roc_auc" or getattr(scoring, "measure", None) == "auc"
        # These count every class alike, however rare, so the calls should too.
        self.balanced = self.ranks or scoring == "balanced_accuracy"
        self.positive = None
        if scoring in (*RATES, *_ONE_SIDED) and not self.symmetric:
            self.positive = positive_index(classes, pos_label)
        if scoring in _LOSSES and method != "predict_proba":
            raise ValueError(f"scoring={scoring!r} needs a classifier with predict_proba.")
        self.scorer = None if scoring in (*RATES, *_LOSSES, "roc_auc") else get_scorer(scoring)

    def __call__(self, truth: NDArray[Any], pooled: Pooled) -> Floats:
        scores, calls = pooled.levelled if self.ranks else pooled.scores, pooled.calls
        scored, classes = calls != NO_RESULT, self.classes
        if self.positive is not None:
            truth, calls = (truth == self.positive).astype(int), calls == self.positive
            classes = np.arange(2)
        if self.scorer is not None:
            if self.positive is not None:
                own = scores[..., self.positive]
                scores = np.stack([(self.method == "predict_proba") - own, own], axis=-1)
            return self._replay(truth, scores, calls.astype(int), scored, classes)
        if self.scoring in _LOSSES:
            losses = _LOSSES[self.scoring](truth, scores)
            return -divide(losses.sum(axis=0, where=scored), scored.sum(axis=0))
        members = (truth == np.arange(len(classes))[:, None]).astype(float)
        sizes = members @ scored
        if self.scoring == "roc_auc":
            return _auc(members, sizes, scores, scored)
        hits = members @ (scored & (calls == truth[:, None]))
        if self.symmetric and self.scoring == "accuracy":
            return divide(hits.sum(axis=0), sizes.sum(axis=0))
        recall = divide(hits, sizes)
        if self.symmetric:
            return recall.mean(axis=0)
        prevalence = self.prevalence or divide(sizes[1], sizes.sum(axis=0))
        return diagnostic_rates(recall[1], recall[0], prevalence, fill=True)[self.scoring]

    def _replay(
        self,
        truth: Indices,
        scores: Floats,
        calls: Indices,
        scored: NDArray[np.bool_],
        classes: NDArray[Any],
    ) -> Floats:
        assert self.scorer is not None
        values = np.full(calls.shape[1], np.nan)
        for index in np.flatnonzero(scored.any(axis=0)):
            model = _Recorded(classes, scores[:, index], calls[:, index], self.method)
            rows = np.flatnonzero(scored[:, index])
            values[index] = self.scorer(model, rows[:, None], classes[truth[rows]])
        return values


def _auc(members: Floats, sizes: Floats, scores: Floats, scored: NDArray[np.bool_]) -> Floats:
    """Return the Mann-Whitney AUC; of several classes, the mean of each against the rest."""
    areas = []
    for label in range(len(members) == 2, len(members)):
        ranks = rankdata(np.where(scored, scores[..., label], np.inf), axis=0)
        own, others = sizes[label], sizes.sum(axis=0) - sizes[label]
        areas.append(divide(members[label] @ (ranks * scored) - own * (own + 1) / 2, own * others))
    return np.mean(areas, axis=0)


class _Echo(RegressorMixin, BaseEstimator):
    """Shows pooled predictions to a scikit-learn scorer. ``X`` is a column of them."""

    def predict(self, X: Floats) -> Floats:
        return X[:, 0]


class _Recorded(ClassifierMixin, BaseEstimator):
    """Shows pooled predictions to a scikit-learn scorer. ``X`` is a column of row numbers."""

    def __init__(
        self, classes: NDArray[Any], scores: Floats, calls: Indices, method: str | None
    ) -> None:
        self.classes = self.classes_ = classes
        self.scores, self.calls, self.method = scores, calls, method

    def predict(self, X: Indices) -> NDArray[Any]:
        return self.classes[self.calls[X[:, 0]]]

    @available_if(lambda self: self.method == "predict_proba")
    def predict_proba(self, X: Indices) -> Floats:
        return self.scores[X[:, 0]]

    @available_if(lambda self: self.method == "decision_function")
    def decision_function(self, X: Indices) -> Floats:
        return self.scores[X[:, 0], 1] if len(self.classes) == 2 else self.scores[X[:, 0]]
