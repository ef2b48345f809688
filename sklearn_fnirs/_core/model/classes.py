"""Any number of classes from one classifier per pair."""

import math

import numpy as np

from sklearn_fnirs._core.inference.probit import log_cdf
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled, entry_point


@compiled
def class_totals(codes: Indices, weights: Floats, n_classes: int) -> Floats:
    """Return each class's share of the total weight."""
    totals, total = np.zeros(n_classes), 0.0
    for i in range(len(codes)):
        totals[codes[i]] += weights[i]
        total += weights[i]
    for k in range(n_classes):
        totals[k] /= total
    return totals


@compiled
def _log_add(a: float, b: float) -> float:
    low, high = min(a, b), max(a, b)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


@compiled
def normalise(log_proba: Floats) -> None:
    """Shift each row so that its exponentials sum to 1."""
    for i in range(len(log_proba)):
        total = -np.inf
        for k in range(log_proba.shape[1]):
            total = _log_add(total, log_proba[i, k])
        for k in range(log_proba.shape[1]):
            log_proba[i, k] -= total


@entry_point
def set_log_odds(mean: Floats, spread: Floats, usable: Flags, prior: float, out: Floats) -> None:
    """Set the predictive log odds (R&W 3.63); a sample without data gets the ``prior``'s."""
    for i in range(len(mean)):
        z = mean[i] / math.sqrt(spread[i])
        out[i] = log_cdf(z) - log_cdf(-z) if usable[i] else prior


@entry_point
def couple(pair_log_odds: Floats, n_classes: int) -> Floats:
    """Return log probabilities from the log odds of the pairs (0, 1), (0, 2), ..., (1, 2), ...

    1 / p is 1 plus the odds of every other class against this one. That is exact when the pairs
    agree, and it never asks a pair about a class that it has not seen.
    """
    out, pair = np.zeros((pair_log_odds.shape[1], n_classes)), 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            for i in range(len(out)):
                out[i, first] = -_log_add(-out[i, first], pair_log_odds[pair, i])
                out[i, second] = -_log_add(-out[i, second], -pair_log_odds[pair, i])
            pair += 1
    normalise(out)
    return out
