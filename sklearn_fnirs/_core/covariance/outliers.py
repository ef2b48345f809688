"""Where the training range of a block of columns, such as a channel, ends.

Beyond it a block counts as missing, in training and in prediction. The range is one of energy:
the squared distance from the training mean.
"""

import math

import numpy as np

from sklearn_fnirs._core.runtime import Floats, compiled_in_place

MISSING, PRESENT, OUTLYING = 0, 1, 2  # what a sample has in a block
ABSENT = -1.0  # the energy of a missing block
_LOUD = 0.9  # so up to a tenth of the training samples can be spoilt without moving the limit
# The limit is at least twice the loud samples' amplitude, and further where amplitudes vary much.
_LEAST_MARGIN = 4.0
_LEAST_MARGIN_ALONE = 9.0  # three times the amplitude, where a sample would have nothing left
_ROUNDING = 1e-9


@compiled_in_place
def _quantile(values: Floats, weights: Floats, n: int, share: float) -> float:
    """Return the weighted quantile of the first ``n`` values, by selection. Both are lost."""
    wanted, pivot = 0.0, np.nan
    for i in range(n):
        wanted += share * (1 - _ROUNDING) * weights[i]
    while n:
        pivot, below, through = values[n // 2], 0.0, 0.0
        for i in range(n):
            below += weights[i] if values[i] < pivot else 0.0
            through += weights[i] if values[i] <= pivot else 0.0
        if below < wanted <= through:
            break
        side, n_before, n = -1.0 if wanted <= below else 1.0, n, 0
        wanted -= through if side > 0 else 0.0
        for i in range(n_before):
            value = values[i]
            values[n], weights[n] = value, weights[i]
            n += side * value > side * pivot
    return pivot


@compiled_in_place
def _quantile_among(
    energy: Floats, weights: Floats, y: Floats, side: float, share: float, scratch: Floats
) -> float:
    """Return a quantile among the samples whose ``y`` has the sign of ``side``; with 0, all."""
    n = 0
    for i in range(len(energy)):
        scratch[0, n], scratch[1, n] = energy[i], weights[i]
        n += (weights[i] > 0) & (energy[i] != ABSENT) & (side * y[i] >= 0)
    return _quantile(scratch[0], scratch[1], n, share)


@compiled_in_place
def drop_outliers(
    energy: Floats, weights: Floats, y: Floats, alone: bool, scratch: Floats
) -> tuple[float, bool]:
    """Give samples beyond the limit no weight. Return the limit, and whether there were any."""
    loud = _quantile_among(energy, weights, y, 0.0, _LOUD, scratch)
    mass = imbalance = n_quiet = typical = 0.0
    for i in range(len(energy)):
        weight = weights[i] if energy[i] != ABSENT else 0.0
        quiet = weight if energy[i] <= loud else 0.0
        mass, imbalance = mass + weight, imbalance + (weight if y[i] > 0 else -weight)
        n_quiet, typical = n_quiet + quiet, typical + quiet * min(energy[i], loud)
    typical /= n_quiet
    # A rare class may lie far from the other, and its median must still be in range.
    if (4 * _LOUD - 3) * mass <= abs(imbalance) < mass:
        loud = max(loud, _quantile_among(energy, weights, y, -imbalance, 0.5, scratch))
    if not loud > typical * (1 + _ROUNDING) > 0:  # most values are equal, so they show no range
        return np.inf, False
    ratio, least = loud / typical, _LEAST_MARGIN_ALONE if alone else _LEAST_MARGIN
    limit, found = loud * max(ratio * math.sqrt(ratio), least), False
    for i in range(len(energy)):
        if energy[i] > limit and weights[i] > 0:
            weights[i], found = 0.0, True
    return limit, found
