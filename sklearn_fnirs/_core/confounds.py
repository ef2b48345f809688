"""Least squares of every column on the confounds, passing over missing values."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import add_scaled, clear, dot, invert
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled, entry_point

# The regressors are standardised, so less variance than this is a constant or a repeated one.
_RIDGE = 1e-12


class Confounds(NamedTuple):
    regressors: Floats  # a row per sample: numbers and 0/1 indicators, NaN where unknown
    factor: Indices  # of each regressor: the categorical confound that it indicates, or -1


class Effects(NamedTuple):
    mean: Floats  # of each regressor
    scale: Floats  # infinite for one that was constant
    slopes: Floats  # (n_regressors, n_columns)


@compiled
def _standardise(confounds: Confounds, mean: Floats, scale: Floats) -> Floats:
    """Return the design. What is unknown, or a category new to the fit, gets the mean."""
    values, factor = confounds
    design = np.zeros(values.shape)
    for i in range(len(values)):
        for k in range(len(factor)):
            if not math.isnan(values[i, k]):
                design[i, k] = (values[i, k] - mean[k]) / scale[k]
        for k in range(len(factor)):
            if factor[k] >= 0 and values[i, k] == 1 and mean[k] == 0:
                for other in range(len(factor)):
                    design[i, other] *= factor[other] != factor[k]
    return design


@compiled
def _mean_and_scale(values: Floats, rows: Indices) -> tuple[Floats, Floats]:
    mean, scale = np.zeros(values.shape[1]), np.full(values.shape[1], np.inf)
    for k in range(len(mean)):
        n, squares = 0, 0.0
        for row in rows:
            value = values[row, k]
            if not math.isnan(value):  # Welford's update, exact for a constant
                n += 1
                step = value - mean[k]
                mean[k] += step / n
                squares += step * (value - mean[k])
        if squares > 0:
            scale[k] = math.sqrt(squares / n)
    return mean, scale


@compiled
def _lacks_other_rows(X: Floats, rows: Indices) -> Flags:
    """Say of each column but the last whether the next one is missing in other rows."""
    differs = np.zeros(X.shape[1], np.bool_)
    for row in rows:
        for j in range(X.shape[1] - 1):
            differs[j] |= (X[row, j] != X[row, j]) != (X[row, j + 1] != X[row, j + 1])
    return differs


@entry_point
def fit_effects(X: Floats, rows: Indices, confounds: Confounds) -> Effects:
    """Regress each column of ``X[rows]`` on the confounds of the rows that it has."""
    mean, scale = _mean_and_scale(confounds.regressors, rows)
    design, differs = _standardise(confounds, mean, scale), _lacks_other_rows(X, rows)
    width, d = len(mean), X.shape[1]
    slopes, seen, centred = np.zeros((width, d)), rows.copy(), np.empty((width, len(rows)))
    normal, whitening = np.empty((width, width)), np.empty((width, width))
    whitened, loading = np.empty((width, len(rows))), np.empty((width, len(rows)))
    start = 0
    for stop in range(1, d + 1 if width else 0):
        if stop < d and not differs[stop - 1]:
            continue  # neighbours mostly lack the same rows, and then share their normal equations
        n = 0
        for row in rows:
            seen[n] = row
            n += not math.isnan(X[row, start])
        clear(normal)
        for k in range(width):
            centre = 0.0
            for i in range(n):
                centre += design[seen[i], k] / n
            for i in range(n):
                centred[k, i] = design[seen[i], k] - centre
            for other in range(k + 1):
                normal[k, other] = dot(centred[k, :n], centred[other, :n])
            normal[k, k] += _RIDGE * len(rows)
        # Two triangular products keep the digits that one with the inverse would lose.
        invert(normal, whitening)
        clear(whitened)
        clear(loading)
        for k in range(width):
            for other in range(k + 1):
                add_scaled(whitened[k], whitening[k, other], centred[other, :n])
            for other in range(k + 1):
                add_scaled(loading[other], whitening[k, other], whitened[k, :n])
        # Less an observed value, so that a constant column is exactly zero and gets no slope.
        origin = X[seen[0], start:stop]
        for i in range(n):
            values = X[seen[i], start:stop]
            for k in range(width):
                own, out = loading[k, i], slopes[k, start:stop]
                for j in range(len(out)):
                    out[j] += own * (values[j] - origin[j])
        start = stop
    return Effects(mean, scale, slopes)


@entry_point
def remove_effects(X: Floats, confounds: Confounds, effects: Effects, out: Floats) -> None:
    """Set ``out`` to ``X`` less what the confounds predict."""
    design = _standardise(confounds, effects.mean, effects.scale)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            out[i, j] = X[i, j]
        for k in range(design.shape[1]):
            add_scaled(out[i], -design[i, k], effects.slopes[k])
