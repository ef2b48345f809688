"""The non-linear term: Gaussian kernels on the smoothed time courses."""

import math

import numpy as np

from sklearn_fnirs._core.columns import Scaling
from sklearn_fnirs._core.linalg import add_scaled, dot
from sklearn_fnirs._core.runtime import Floats, Indices, compiled

# Haemodynamic responses are slow, and faster noise would swamp the distances between them.
_WINDOWS_PER_BLOCK, _WIDEST_STRIDE = 6, 40.0


@compiled
def smooth(features: Floats, scaling: Scaling, raw_edges: Indices) -> Floats:
    """Sum each block over overlapping triangular windows: ``(n_blocks, n_windows, n_rows)``."""
    width = raw_edges[1] - raw_edges[0]
    stride = min(max((width - 1) / _WINDOWS_PER_BLOCK, 1.0), _WIDEST_STRIDE)
    out = np.zeros((len(raw_edges) - 1, int((width - 1) / stride) + 2, len(features)))
    for b in range(len(out)):
        for j in range(scaling.edges[b], scaling.edges[b + 1]):
            position = (scaling.columns[j] - raw_edges[b]) / stride
            window = int(position)
            share = position - window
            for i in range(len(features)):
                out[b, window, i] += (1 - share) * features[i, j]
                out[b, window + 1, i] += share * features[i, j]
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
def add_rbf(out: Floats, a: Floats, b: Floats, scales: Floats, lower: bool) -> None:
    """Add the mean of two kernels: one on all blocks at once, and the mean of one per block.

    With ``lower``, only to the lower triangle.
    """
    n_live = 0
    for block in range(len(scales)):
        n_live += scales[block] > 0
    for i in range(len(out)):
        n = i + 1 if lower else b.shape[2]
        joint = np.zeros(n)
        for block in range(len(scales)):
            if scales[block] > 0:
                distance = np.zeros(n)
                for window in range(a.shape[1]):
                    own = a[block, window, i]
                    for j in range(n):
                        distance[j] += (own - b[block, window, j]) ** 2
                for j in range(n):
                    out[i, j] += 0.5 / n_live * math.exp(-scales[block] * distance[j])
                add_scaled(joint, scales[block] / n_live, distance)
        for j in range(n):
            out[i, j] += (0.5 if n_live else 1.0) * math.exp(-joint[j])
