"""Kernels that decay with distance (R&W section 4.2.1). Features are (n_features, n_samples)."""

import math

import numpy as np

from sklearn_fnirs._core.covariance.outliers import PRESENT
from sklearn_fnirs._core.covariance.term import EXPONENTIAL, WHITENED, Mapped, Metric, Term
from sklearn_fnirs._core.linalg import (
    add_gram,
    clear,
    dot,
    eigen_decompose,
    multiply,
    padded,
    scale,
    total,
    transposed,
)
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place

# Whitening adds this share of the mean variance, so that it does not blow up what is nearly flat.
_RIDGE = 0.3
_SOFTENING = 1e-3  # of the mean distance: a sample on the mean must not decide the typical one
_CACHED_FEATURES = 32  # of a wide block, so many at a time stay in the processor's cache
_FARTHEST = 40.0  # exp(-40) is zero to rounding


@compiled
def _inverse_root(covariance: Floats) -> Floats:
    """Return the symmetric whitening matrix, which keeps each feature closest to itself."""
    values = eigen_decompose(covariance)
    ridge, out = _RIDGE * total(values) / len(values), np.empty(covariance.shape)
    columns = transposed(covariance)
    for k in range(len(values)):
        scale(covariance[k], 1 / math.sqrt(values[k] + ridge) if ridge > 0 else 0.0)
    multiply(out, columns, covariance)
    return out


@compiled
def _whitened_in_time(over_time: Floats, features: Floats) -> Floats:
    """Return the features after each block is multiplied by the matrix, with a row per block."""
    (height, width), n = over_time.shape, features.shape[1]
    out = np.empty((len(features) // width, height, n))
    for b in range(len(out)):
        multiply(out[b], over_time, features[b * width : (b + 1) * width])
    return out.reshape(len(out), height * n)


@compiled
def _fit_whitening(features: Floats, n_blocks: int, counts: Floats) -> tuple[Floats, Floats]:
    """Return the matrices that decorrelate the columns of each block, and then the blocks."""
    (d, n), width = features.shape, len(features) // n_blocks
    weighted, root = features.copy(), np.sqrt(counts)
    for j in range(d):
        for i in range(n):
            weighted[j, i] *= root[i]
    in_time, in_blocks = np.zeros((width, width)), np.zeros((n_blocks, n_blocks))
    for start in range(0, d, width):
        add_gram(in_time, weighted[start : start + width], np.intp(0), n)
    over_time = _inverse_root(in_time)
    by_block = _whitened_in_time(over_time, weighted)
    add_gram(in_blocks, by_block, np.intp(0), width * n)
    return over_time, _inverse_root(in_blocks)


@compiled
def _whiten(over_time: Floats, over_blocks: Floats, features: Floats, mapped: Mapped) -> Floats:
    """Return the whitened features. A block that a sample lacks stays on the mean."""
    n_blocks, width, n = len(over_blocks), len(over_time), len(mapped.rows)
    out = np.empty((n_blocks, width * n))
    multiply(out, over_blocks, _whitened_in_time(over_time, features))
    for i in range(n):
        for b in range(n_blocks):
            if mapped.state[i, b] != PRESENT:
                for k in range(width):
                    out[b, k * n + i] = 0.0
    return out.reshape(n_blocks * width, n)


@compiled
def _fit_decay(kind: int, features: Floats, mapped: Mapped, counts: Floats) -> Floats:
    """Return 1 / (kind x each block's typical distance from the mean), or 0 for a dead block.

    Typical means the geometric mean, which a few huge samples do not inflate.
    """
    n, n_blocks = mapped.state.shape
    decay, distance, width = np.zeros(n_blocks), np.empty(n), len(features) // n_blocks
    for b in range(n_blocks):
        clear(distance)
        for j in range(b * width, (b + 1) * width):
            for i in range(n):
                distance[i] += abs(features[j, i]) if kind == EXPONENTIAL else features[j, i] ** 2
        least, log_sum, n_present = _SOFTENING * dot(distance, counts) / total(counts), 0.0, 0.0
        for i in range(n):
            if mapped.state[i, b] == PRESENT and least > 0:
                log_sum += counts[i] * math.log(distance[i] + least)
                n_present += counts[i]
        if n_present > 0:
            decay[b] = math.exp(-log_sum / n_present) / kind
    return decay


@compiled
def fit_metric(term: Term, mapped: Mapped, counts: Floats) -> tuple[Metric, Floats]:
    """Return how the term measures distance, and the training features as it measures them."""
    features, over_time = transposed(mapped.features), np.empty((0, 0))
    over_blocks = over_time
    if term.normalisation == WHITENED:
        over_time, over_blocks = _fit_whitening(features, len(term.edges) - 1, counts)
        features = _whiten(over_time, over_blocks, features, mapped)
    return Metric(over_time, over_blocks, _fit_decay(term.kind, features, mapped, counts)), features


@compiled
def apply_metric(metric: Metric, mapped: Mapped) -> Floats:
    """Return the features between which the metric measures distance."""
    features = transposed(mapped.features)
    if len(metric.over_time):
        features = _whiten(metric.over_time, metric.over_blocks, features, mapped)
    return features


@compiled_in_place
def _exp_of_minus(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-13. Unlike ``math.exp``, it vectorises."""
    step, series = -min(x, _FARTHEST) / 256, 1.0
    for k in range(8, 0, -1):
        series = 1 + series * step * (1 / k)
    return series**256


@compiled_in_place
def _add_distances(kind: int, a: Floats, i: int, b: Floats, out: Floats) -> None:
    """Add the distances of column ``i`` of ``a`` from the first columns of ``b``."""
    n_fours = len(a) // 4  # four features at a time, which quarters the traffic to the sums
    for k in range(0, 4 * n_fours, 4):
        p, q, r, s = a[k, i], a[k + 1, i], a[k + 2, i], a[k + 3, i]
        for j in range(len(out)):
            t, u, v, w = p - b[k, j], q - b[k + 1, j], r - b[k + 2, j], s - b[k + 3, j]
            if kind == EXPONENTIAL:
                out[j] += abs(t) + abs(u) + abs(v) + abs(w)
            else:
                out[j] += t * t + u * u + v * v + w * w
    for k in range(4 * n_fours, len(a)):
        p = a[k, i]
        for j in range(len(out)):
            out[j] += abs(p - b[k, j]) if kind == EXPONENTIAL else (p - b[k, j]) ** 2


@compiled_in_place
def _add_block(kind: int, rate: float, a: Floats, b: Floats, lower: bool, sums: Floats) -> None:
    """Add a block's exponents and kernel to the first two sums. The third is zeros to work in."""
    n = b.shape[1]
    for start in range(0, len(a), _CACHED_FEATURES):
        some_a, some_b = a[start : start + _CACHED_FEATURES], b[start : start + _CACHED_FEATURES]
        for i in range(a.shape[1]):
            _add_distances(kind, some_a, i, some_b, sums[2, i, : padded(i + 1, n) if lower else n])
    for i in range(a.shape[1]):
        joint, apart, distance = sums[0, i], sums[1, i], sums[2, i]
        for j in range(padded(i + 1, n) if lower else n):
            exponent, distance[j] = rate * distance[j], 0.0
            joint[j] += exponent
            apart[j] += _exp_of_minus(exponent)


@compiled
def add_stationary(
    kind: int, decay: Floats, a: Floats, b: Floats, lower: bool, out: Floats
) -> None:
    """Add the mean of two kernels: one on all blocks at once, and the mean of one per block.

    With ``lower``, only to the lower triangle.
    """
    width, n_live, sums = len(a) // len(decay), 0, np.zeros((3, len(out), out.shape[1]))
    for block in range(len(decay)):
        if decay[block] > 0:
            start, stop = block * width, (block + 1) * width
            _add_block(kind, decay[block], a[start:stop], b[start:stop], lower, sums)
            n_live += 1
    share = 1 / max(n_live, 1)
    for i in range(len(out)):
        for j in range(i + 1 if lower else out.shape[1]):
            joint = _exp_of_minus(share * sums[0, i, j])
            out[i, j] += 0.5 * (joint + (share * sums[1, i, j] if n_live else joint))
