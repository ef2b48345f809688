"""Column statistics that pass over missing values, and the ANOVA on them."""

import math

import numpy as np

from sklearn_fnirs._core.linalg import add_scaled, clear, total
from sklearn_fnirs._core.runtime import (
    Flags,
    Floats,
    Indices,
    Integer,
    compiled_in_place,
    entry_point,
)


@compiled_in_place
def set_origin(X: Floats, rows: Indices, weights: Floats, start: Integer, origin: Floats) -> None:
    """Set an observed value of each column from ``start`` on; NaN if it has none.

    Sums that are taken from it are exactly zero for a constant column.
    """
    for j in range(len(origin)):
        origin[j] = np.nan
        for i in range(len(rows)):
            if weights[i] > 0 and not math.isnan(X[rows[i], start + j]):
                origin[j] = X[rows[i], start + j]
                break


@compiled_in_place
def set_sums(
    X: Floats, rows: Indices, weights: Floats, start: Integer, origin: Floats, sums: Floats
) -> None:
    """Set the weighted count, sum and sum of squares of the columns' deviations from ``origin``."""
    clear(sums)
    n, first_column = len(rows), np.uintp(start)  # unsigned indices let the loop vectorise
    for i in range(0, n, 4):  # four rows at a time, which quarters the traffic to the sums
        b, c, d = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        block = np.uintp(rows[i]), np.uintp(rows[b]), np.uintp(rows[c]), np.uintp(rows[d])
        weight = weights[i], weights[b] * (b > i), weights[c] * (c > b), weights[d] * (d > c)
        for j in range(np.uintp(len(origin))):
            count = first = second = 0.0
            for k in range(4):
                deviation = X[block[k], first_column + j] - origin[j]
                observed = deviation == deviation
                deviation = deviation if observed else 0.0
                count += weight[k] if observed else 0.0
                first += weight[k] * deviation
                second += weight[k] * deviation * deviation
            sums[0, j] += count
            sums[1, j] += first
            sums[2, j] += second


@compiled_in_place
def _set_complete_sums(X: Floats, rows: Indices, origin: Floats, sums: Floats) -> bool:
    """Do what ``set_sums`` does without weights, twice as fast. Say if nothing was NaN."""
    clear(sums)
    for i in range(0, len(rows) - 3, 4):
        a, b, c, d = X[rows[i]], X[rows[i + 1]], X[rows[i + 2]], X[rows[i + 3]]
        for j in range(len(origin)):
            p, q, r, s = a[j] - origin[j], b[j] - origin[j], c[j] - origin[j], d[j] - origin[j]
            sums[1, j] += p + q + r + s
            sums[2, j] += p * p + q * q + r * r + s * s
    for row in rows[len(rows) // 4 * 4 :]:
        for j in range(len(origin)):
            sums[1, j] += X[row, j] - origin[j]
            sums[2, j] += (X[row, j] - origin[j]) ** 2
    for j in range(len(origin)):
        sums[0, j] = len(rows)
    return not math.isnan(total(sums[2]))


@entry_point
def anova(X: Floats, rows: Indices, codes: Indices, n_classes: int) -> tuple[Floats, Indices]:
    """Return each column's F statistic and its two degrees of freedom, ``(2, n_columns)``.

    A column that cannot be tested scores 0.
    """
    d, once, members = X.shape[1], np.ones(len(rows)), np.empty(len(rows), np.intp)
    sums, table = np.empty((3, d)), np.zeros((6, d))
    n_values, grand, squares, n_groups = table[0], table[1], table[2], table[3]
    explained, origin = table[4], table[5]
    set_origin(X, rows, once, np.intp(0), origin)
    for code in range(n_classes):
        n = 0
        for i in range(len(rows)):
            members[n] = rows[i]
            n += codes[i] == code
        if not _set_complete_sums(X, members[:n], origin, sums):
            set_sums(X, members[:n], once, np.intp(0), origin, sums)
        for k in range(3):
            add_scaled(table[k], 1.0, sums[k])
        for j in range(d):
            n_groups[j] += min(sums[0, j], 1.0)
            explained[j] += sums[1, j] ** 2 / max(sums[0, j], 1.0)
    scores, dof = np.empty(d), np.empty((2, d), np.intp)
    for j in range(d):
        between, within = n_groups[j] - 1, n_values[j] - n_groups[j]
        spread = explained[j] - grand[j] ** 2 / n_values[j]
        score = spread * within / (max(squares[j] - explained[j], 0.0) * between)
        scores[j] = score if between > 0 and score > 0 else 0.0
        dof[0, j], dof[1, j] = max(between, 1.0), max(within, 1.0)
    return scores, dof


@entry_point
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
