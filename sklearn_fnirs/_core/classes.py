"""Sample and class weights, and any number of classes from one classifier per pair."""

import math

import numpy as np

from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled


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
def _varies(X: Floats, rows: Indices, weights: Floats, column: int) -> bool:
    first = np.nan
    for i in range(len(rows)):
        if weights[i] > 0:
            value = X[rows[i], column]
            if value < first or value > first:
                return True
            first = value if math.isnan(first) else first
    return False


@compiled
def without_empty(
    X: Floats, rows: Indices, selected: Flags, codes: Indices, weights: Floats, n_classes: int
) -> Floats:
    """Return the weights, with 0 for a sample that has no value in a selected column that varies.

    Such a sample would sit on the mean, and teach that the average subject is of its class. If a
    class has no other samples, all stay.
    """
    empty, n_empty = np.arange(len(rows)), len(rows)
    for j in range(X.shape[1]):
        if n_empty == 0:
            return weights
        if selected[j]:
            n_seen = 0
            for i in empty[:n_empty]:
                n_seen += not math.isnan(X[rows[i], j])
            if n_seen and _varies(X, rows, weights, j):
                n_before, n_empty = n_empty, 0
                for k in range(n_before):
                    empty[n_empty] = empty[k]
                    n_empty += math.isnan(X[rows[empty[k]], j])
    kept = weights.copy()
    for i in empty[:n_empty]:
        kept[i] = 0
    for share in class_totals(codes, kept, n_classes):
        if not share > 0:
            return weights
    return kept


@compiled
def weigh_classes(codes: Indices, weights: Floats, class_weight: Floats, balanced: bool) -> Floats:
    """Return how many copies each sample counts as."""
    shares, counts = class_totals(codes, weights, len(class_weight)), np.zeros(len(codes))
    for i in range(len(codes)):
        if weights[i] > 0:
            factor = 1 / (len(shares) * shares[codes[i]]) if balanced else class_weight[codes[i]]
            counts[i] = weights[i] * factor
    return counts


@compiled
def pair_problem(
    rows: Indices, codes: Indices, counts: Floats, first: int, second: int
) -> tuple[Indices, Floats, Floats]:
    """Return the rows, signs (+1 for ``second``) and counts of two classes' samples."""
    kept, signs, kept_counts = (
        np.empty(len(rows), np.intp),
        np.empty(len(rows)),
        np.empty(len(rows)),
    )
    n = 0
    for i in range(len(rows)):
        if counts[i] > 0 and (codes[i] == first or codes[i] == second):
            kept[n], signs[n], kept_counts[n] = rows[i], 2.0 * (codes[i] == second) - 1, counts[i]
            n += 1
    return kept[:n], signs[:n], kept_counts[:n]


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


@compiled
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
