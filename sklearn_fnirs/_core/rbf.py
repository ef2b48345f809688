"""The non-linear term: Gaussian kernels on the smoothed time courses."""

import math

import numpy as np

from sklearn_fnirs._core.columns import Scaling
from sklearn_fnirs._core.linalg import clear, dot
from sklearn_fnirs._core.runtime import Floats, Indices, compiled

# Haemodynamic responses are slow, and faster noise would swamp the distances between them.
_WINDOWS_PER_BLOCK, _WIDEST_STRIDE = 6, 40.0


@compiled
def smooth(X: Floats, rows: Indices, scaling: Scaling, raw_edges: Indices) -> Floats:
    """Sum each scaled block over overlapping triangular windows.

    Returns ``(n_blocks, n_windows, n_rows)``. A missing value sits on the mean.
    """
    centre, width = scaling.level.copy(), raw_edges[1] - raw_edges[0]
    for j in range(len(scaling.columns)):
        centre[scaling.columns[j]] = scaling.mean[j]
    stride = min(max((width - 1) / _WINDOWS_PER_BLOCK, 1.0), _WIDEST_STRIDE)
    # Between two peaks, each point is shared out to the window before and the one after.
    n_spans = int((width - 1) / stride) + 1
    ends, share = np.zeros(n_spans + 1, np.uintp), np.empty(width)
    for j in range(width):
        span = int(j / stride)
        ends[span + 1], share[j] = j + 1, j / stride - span
    out = np.zeros((len(raw_edges) - 1, n_spans + 1, len(rows)))
    for i in range(len(rows)):
        for b in range(len(out)):
            row, start = rows[i], np.uintp(raw_edges[b])
            for span in range(n_spans):
                total = later = 0.0
                for j in range(ends[span], ends[span + 1]):
                    deviation = X[row, start + j] - centre[start + j]
                    deviation = deviation if deviation == deviation else 0.0
                    total += deviation
                    later += share[j] * deviation
                out[b, span, i] += (total - later) * scaling.factor[b]
                out[b, span + 1, i] = later * scaling.factor[b]
    return out


@compiled
def inverse_length_scales(smoothed: Floats, counts: Floats) -> Floats:
    """Return 1 / (2 x each block's typical squared distance from the mean), or 0 for a dead one.

    Typical means the geometric mean, which a few huge samples do not inflate.
    """
    n, total = len(counts), dot(counts, np.ones(len(counts)))
    out = np.zeros(len(smoothed))
    for b in range(len(smoothed)):
        distance = np.zeros(n)
        for window in smoothed[b]:
            centre = dot(window, counts) / total
            for i in range(n):
                distance[i] += (window[i] - centre) ** 2
        mean, log_sum, n_observed = dot(distance, counts) / total, 0.0, 0.0
        for i in range(n):
            if distance[i] > 1e-12 * mean:  # a missing channel sits on the mean
                log_sum += counts[i] * math.log(distance[i] + 1e-3 * mean)
                n_observed += counts[i]
        if n_observed > 0:
            out[b] = 0.5 * math.exp(-log_sum / n_observed)
    return out


@compiled
def _decay(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-13. Unlike ``math.exp``, it vectorises."""
    step, series = -min(x, 40.0) / 256, 1.0
    for k in range(8, 0, -1):
        series = 1 + series * step * (1 / k)
    return series**256


@compiled
def add_rbf(out: Floats, a: Floats, b: Floats, scales: Floats, lower: bool) -> None:
    """Add the mean of two kernels: one on all blocks at once, and the mean of one per block.

    With ``lower``, only to the lower triangle.
    """
    n_live = 0
    for block in range(len(scales)):
        n_live += scales[block] > 0
    joint, distance = np.empty(b.shape[2]), np.empty(b.shape[2])
    for i in range(len(out)):
        n = i + 1 if lower else b.shape[2]
        clear(joint)
        for block in range(len(scales)):
            if scales[block] > 0:
                clear(distance)
                for window in range(a.shape[1]):
                    own = a[block, window, i]
                    for j in range(n):
                        distance[j] += (own - b[block, window, j]) ** 2
                scale, share = scales[block], 1 / n_live
                for j in range(n):
                    out[i, j] += 0.5 * share * _decay(scale * distance[j])
                    joint[j] += share * scale * distance[j]
        for j in range(n):
            out[i, j] += (0.5 if n_live else 1.0) * _decay(joint[j])
