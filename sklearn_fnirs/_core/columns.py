"""Column statistics that pass over missing values: the ANOVA and the standardisation."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.runtime import Flags, Floats, Indices, Integer, compiled


class Scaling(NamedTuple):
    """How raw columns become features. A block is a run of columns, such as a channel."""

    columns: Indices  # those that take part
    edges: Indices  # where each block starts among them, and where the last one ends
    mean: Floats  # of each of these columns; stands in for a missing value
    centred: bool
    factor: Floats  # of each block
    variance: Floats  # of each block, summed over its columns, after the factor
    # Of every raw column: its value if it was constant and so takes no part, or else NaN.
    level: Floats


@compiled
def _take(X: Floats, rows: Indices, columns: Indices) -> Floats:
    """Return ``X[rows][:, columns]``, for ascending columns."""
    out, everything = np.empty((len(rows), len(columns))), len(columns) == X.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        if everything:
            for j in range(len(columns)):
                out[i, j] = X[row, j]
        else:
            for j in range(len(columns)):
                out[i, j] = X[row, np.uintp(columns[j])]
    return out


@compiled
def _column_sums(
    X: Floats, rows: Indices, codes: Indices, n_classes: Integer, counts: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each column's origin, counts and sums by class, and sum of squares.

    Sums are taken from an observed value, so those of a constant column are exactly zero.
    """
    d = X.shape[1]
    origin = np.empty(d)
    for j in range(d):
        for i in range(len(rows)):
            origin[j] = X[rows[i], j]
            if not math.isnan(origin[j]):
                break
    totals, sums, squares = np.zeros((n_classes, d)), np.zeros((n_classes, d)), np.zeros(d)
    for code in range(n_classes):
        # Four rows at a time, which quarters the traffic to the sums. Padding counts for nothing.
        members, weights, n = np.zeros(len(rows) + 3, np.uintp), np.zeros(len(rows) + 3), 0
        for i in range(len(rows)):
            if codes[i] == code:
                members[n], weights[n] = rows[i], counts[i]
                n += 1
        for i in range(n, len(members)):
            members[i] = rows[0]
        for i in range(0, n, 4):
            block = members[i], members[i + 1], members[i + 2], members[i + 3]
            weight = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for j in range(d):
                total = first = second = 0.0
                for k in range(4):
                    deviation = X[block[k], j] - origin[j]
                    observed = deviation == deviation
                    deviation = deviation if observed else 0.0
                    total += weight[k] if observed else 0.0
                    first += weight[k] * deviation
                    second += weight[k] * deviation * deviation
                totals[code, j] += total
                sums[code, j] += first
                squares[j] += second
    return origin, totals, sums, squares


@compiled
def anova(X: Floats, rows: Indices, codes: Indices, n_classes: int) -> tuple[Floats, Indices]:
    """Return each column's F statistic and its two degrees of freedom, ``(2, n_columns)``.

    A column that cannot be tested scores 0.
    """
    d, once = X.shape[1], np.ones(len(rows))
    _, totals, sums, squares = _column_sums(X, rows, codes, n_classes, once)
    n_values, n_groups, grand, explained = np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d)
    for k in range(n_classes):
        for j in range(d):
            n_values[j] += totals[k, j]
            n_groups[j] += min(totals[k, j], 1.0)
            grand[j] += sums[k, j]
            explained[j] += sums[k, j] ** 2 / max(totals[k, j], 1.0)
    scores, dof = np.empty(d), np.empty((2, d), np.intp)
    for j in range(d):
        between, within = n_groups[j] - 1, n_values[j] - n_groups[j]
        spread = explained[j] - grand[j] ** 2 / n_values[j]
        score = spread * within / (max(squares[j] - explained[j], 0.0) * between)
        scores[j] = score if between > 0 and score > 0 else 0.0
        dof[0, j], dof[1, j] = max(between, 1.0), max(within, 1.0)
    return scores, dof


@compiled
def top_up(selected: Flags, scores: Floats, at_least: int) -> None:
    """Add the best of the other columns to ``selected`` until it holds ``at_least``."""
    n_selected = 0
    for j in range(len(selected)):
        n_selected += selected[j]
    for _ in range(min(at_least, len(selected)) - n_selected):
        best, best_score = 0, -1.0
        for j in range(len(selected)):
            if scores[j] > best_score and not selected[j]:
                best, best_score = j, scores[j]
        selected[best] = True


@compiled
def block_factors(variance: Floats, standardize: bool) -> Floats:
    """Return factors that give every live block an equal share of a total variance of 1.

    ``variance`` becomes what it is after the factors.
    """
    factor, n_live = np.ones(len(variance)), 0
    if standardize:
        for b in range(len(variance)):
            n_live += variance[b] > 0
        for b in range(len(variance)):
            factor[b] = 1 / math.sqrt(n_live * variance[b]) if variance[b] > 0 else 0.0
            variance[b] = 1 / n_live if variance[b] > 0 else 0.0
    return factor


@compiled
def fit_scaling(
    X: Floats, rows: Indices, counts: Floats, selected: Flags, edges: Indices, standardize: bool
) -> Scaling:
    """Learn the scaling of the ``selected`` columns, less those that would be all zero."""
    columns, n_selected = np.empty(len(selected), np.intp), 0
    for j in range(len(selected)):
        columns[n_selected] = j
        n_selected += selected[j]
    codes, one = np.zeros(len(rows), np.intp), np.intp(1)
    if n_selected == len(selected):
        origin, totals, sums, squares = _column_sums(X, rows, codes, one, counts)
    else:
        few, all_rows = _take(X, rows, columns[:n_selected]), np.arange(len(rows))
        origin, totals, sums, squares = _column_sums(few, all_rows, codes, one, counts)
    mean, variance = np.empty(n_selected), np.zeros(len(edges) - 1)
    level = np.full(len(selected), np.nan)
    kept_edges, j, n_kept = np.zeros(len(edges), np.intp), 0, 0
    for b in range(len(variance)):
        while j < n_selected and columns[j] < edges[b + 1]:
            if not math.isfinite(squares[j]):
                raise ValueError("X holds values whose squares overflow. Rescale it.")
            if squares[j] > 0 or (not standardize and abs(origin[j]) > 0):
                offset = sums[0, j] / totals[0, j]
                columns[n_kept], mean[n_kept] = columns[j], origin[j] + offset
                variance[b] += max(squares[j] / totals[0, j] - offset * offset, 0.0)
                n_kept += 1
            else:
                level[columns[j]] = origin[j]
            j += 1
        kept_edges[b + 1] = n_kept
    factor = block_factors(variance, standardize)
    return Scaling(
        columns[:n_kept], kept_edges, mean[:n_kept], standardize, factor, variance, level
    )


@compiled
def apply_scaling(scaling: Scaling, X: Floats, rows: Indices) -> tuple[Floats, Floats, Flags]:
    """Return the features, each row's sum of squares by block, and which rows hold any data."""
    columns, edges, mean, centred, factor, _, _ = scaling
    features = _take(X, rows, columns)
    energy, usable = np.zeros((len(rows), len(factor))), np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        n_observed = 0
        for b in range(len(factor)):
            # Unsigned indices spare the check for negative ones, so the loop vectorises.
            start, width = np.uintp(edges[b]), np.uintp(edges[b + 1] - edges[b])
            scale, total = factor[b], 0.0
            for j in range(width):
                value, centre = features[i, start + j], mean[start + j]
                n_observed += value == value
                value = ((value if value == value else centre) - centred * centre) * scale
                features[i, start + j] = value
                total += value * value
            energy[i, b] = total
        usable[i] = n_observed > 0
    return features, energy, usable


@compiled
def unseen_energy(scaling: Scaling, X: Floats, rows: Indices, raw_edges: Indices) -> Floats:
    """Return each row's sum of squares, by block, in the columns that were constant in training."""
    energy, level = np.zeros((len(rows), len(scaling.factor))), scaling.level
    for i in range(len(rows)):
        for b in range(len(scaling.factor)):
            row, total = rows[i], 0.0
            for j in range(np.uintp(raw_edges[b]), np.uintp(raw_edges[b + 1])):
                deviation = X[row, j] - level[j]
                total += deviation * deviation if deviation == deviation else 0.0
            energy[i, b] = total * scaling.factor[b] ** 2
    return energy
