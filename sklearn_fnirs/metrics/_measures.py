"""The formulas of the diagnostic measures, on arrays. An undefined value is NaN."""

import numpy as np
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import Floats, Indices

RATES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "balanced_accuracy", "opv")
FROM_PROBABILITIES = ("auc", "log_loss", "brier")
NO_RESULT = -1  # in place of a class index


def divide(numerator: ArrayLike, denominator: ArrayLike, undefined: ArrayLike = np.nan) -> Floats:
    """Divide, with ``undefined`` where the denominator is zero."""
    zero = np.equal(denominator, 0)
    return np.where(zero, undefined, np.divide(numerator, np.where(zero, 1, denominator)))


def _weigh(values: Floats, shares: Floats | float) -> Floats:
    """Multiply, so that the undefined rate of an absent class counts for nothing."""
    return np.where(shares == 0, 0, values * shares)


def diagnostic_rates(
    sensitivity: Floats, specificity: Floats, prevalence: Floats | float, *, fill: bool = False
) -> dict[str, Floats]:
    """Return the seven ``RATES``, broadcast against each other.

    With ``fill``, an undefined PPV or NPV takes its no-information value. Permutation tests need
    that, since NaN never reaches the observed value and would fake a small p-value.
    """
    found, cleared = _weigh(sensitivity, prevalence), _weigh(specificity, 1 - prevalence)
    missed, alarms = prevalence - found, (1 - prevalence) - cleared
    ppv = divide(found, found + alarms, prevalence if fill else np.nan)
    npv = divide(cleared, cleared + missed, 1 - prevalence if fill else np.nan)
    balanced = (sensitivity + specificity) / 2
    values = (sensitivity, specificity, ppv, npv, found + cleared, balanced, (ppv + npv) / 2)
    return dict(zip(RATES, np.broadcast_arrays(*values), strict=True))


def log_losses(truth: Indices, proba: Floats) -> Floats:
    """Return each sample's log-loss. ``proba`` has samples first and classes last."""
    return -np.log(np.maximum(proba[np.arange(len(truth)), ..., truth], np.finfo(float).eps))


def brier_losses(truth: Indices, proba: Floats) -> Floats:
    """Return each sample's squared error, halved for two classes as in scikit-learn."""
    errors = proba.copy()
    errors[np.arange(len(truth)), ..., truth] -= 1
    return (errors**2).sum(axis=-1) / (2 if proba.shape[-1] == 2 else 1)


def weighted_measures(
    truth: Indices, calls: Indices, proba: Floats | None, weights: Floats, prior: Floats
) -> dict[str, Floats]:
    """Return every measure for each row of ``weights``, with the classes weighted to ``prior``.

    Of two classes, 1 is the positive one. With more, ``recall`` has a column for each.
    """
    members = (truth[:, None] == np.arange(len(prior))).astype(float)
    totals = weights @ members

    def class_means(values: Floats) -> Floats:
        return divide(weights @ (members * values[:, None]), totals)

    recall = 1 - class_means(calls != truth)
    recall[class_means(calls == truth) == 0] = 0  # exact at both ends, where PPV is undefined
    if len(prior) == 2:
        specificity, sensitivity = recall.T
        measures = diagnostic_rates(sensitivity, specificity, prior[1])
        measures["lr_positive"] = divide(sensitivity, 1 - specificity)
        measures["lr_negative"] = divide(1 - sensitivity, specificity)
    else:
        measures = {"recall": recall, "accuracy": _weigh(recall, prior).sum(axis=1)}
        measures["balanced_accuracy"] = recall.mean(axis=1)
    if proba is None:
        return measures | {name: np.full(len(weights), np.nan) for name in FROM_PROBABILITIES}
    columns = [1] if len(prior) == 2 else range(len(prior))
    measures["auc"] = np.mean([_auc(truth == c, proba[:, c], weights) for c in columns], axis=0)
    measures["log_loss"] = _weigh(class_means(log_losses(truth, proba)), prior).sum(axis=1)
    measures["brier"] = _weigh(class_means(brier_losses(truth, proba)), prior).sum(axis=1)
    return measures


def _auc(positive: np.ndarray, scores: Floats, weights: Floats) -> Floats:
    negatives = np.flatnonzero(~positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.pad(weights[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
    beaten, reached = (
        below[:, scores[negatives].searchsorted(scores[positive], side)]
        for side in ("left", "right")
    )
    wins = (weights[:, positive] * (beaten + reached) / 2).sum(axis=1)
    return np.minimum(divide(wins, weights[:, positive].sum(axis=1) * below[:, -1]), 1)
