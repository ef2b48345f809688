"""Kernels that decay with distance (R&W section 4.2.1). Features are (n_features, n_samples)."""

import math

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._core.covariance.outliers import PRESENT
from sklearn_fnirs._core.covariance.term import EXPONENTIAL, WHITENED, Mapped, Metric, Term
from sklearn_fnirs._core.linalg import (
    add_gram,
    clear,
    copy,
    dot,
    eigen_decompose,
    exp_of_minus,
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
def _whitening(by_feature: Floats, n_samples: int, counts: Floats) -> Floats:
    """Return the matrix that decorrelates the rows, along which the samples repeat in turn."""
    weighted, root = np.empty(by_feature.shape), np.sqrt(counts)
    for j in range(len(by_feature)):
        for start in range(0, by_feature.shape[1], n_samples):
            source, out = by_feature[j, start:], weighted[j, start:]
            for i in range(n_samples):
                out[i] = source[i] * root[i]
    covariance = np.zeros((len(weighted), len(weighted)))
    add_gram(covariance, weighted, np.intp(0), by_feature.shape[1])
    return _inverse_root(covariance)


@compiled
def _swap_axes(features: Floats, n_samples: int) -> Floats:
    """From (a, b x samples) to (b, a x samples): from a row per block to one per time, and back."""
    out = np.empty((features.shape[1] // n_samples, len(features) * n_samples))
    for a in range(len(features)):
        for b in range(len(out)):
            copy(features[a, b * n_samples : (b + 1) * n_samples], out[b, a * n_samples :])
    return out


@compiled
def _product(matrix: Floats, features: Floats) -> Floats:
    out = np.empty((len(matrix), features.shape[1]))
    multiply(out, matrix, features)
    return out


@compiled
def _whiten(metric: Metric, mapped: Mapped, counts: Floats) -> tuple[Metric, Floats]:
    """Whiten over time and then over blocks; given ``counts``, by matrices that are fitted here."""
    (n, n_blocks), (over_time, over_blocks, decay) = mapped.state.shape, metric
    features = _swap_axes(transposed(mapped.features).reshape(n_blocks, -1), n)
    over_time = _whitening(features, n, counts) if len(counts) else over_time
    features = _swap_axes(_product(over_time, features), n)
    over_blocks = _whitening(features, n, counts) if len(counts) else over_blocks
    features = _product(over_blocks, features)
    for i in range(n):
        for b in range(n_blocks):
            if mapped.state[i, b] != PRESENT:  # a block that a sample lacks stays on the mean
                for k in range(len(over_time)):
                    features[b, k * n + i] = 0.0
    return Metric(over_time, over_blocks, decay), features.reshape(-1, n)


@compiled
def _fit_decay(kind: int, features: Floats, state: NDArray[np.int8], counts: Floats) -> Floats:
    """Return 1 / (kind x each block's typical distance from the mean), or 0 for a dead block.

    Typical means the geometric mean, which a few huge samples do not inflate.
    """
    n, n_blocks = state.shape
    decay, distance, width = np.zeros(n_blocks), np.empty(n), len(features) // n_blocks
    for b in range(n_blocks):
        clear(distance)
        for j in range(b * width, (b + 1) * width):
            for i in range(n):
                distance[i] += abs(features[j, i]) if kind == EXPONENTIAL else features[j, i] ** 2
        least, log_sum, n_present = _SOFTENING * dot(distance, counts) / total(counts), 0.0, 0.0
        for i in range(n):
            if state[i, b] == PRESENT and least > 0:
                log_sum += counts[i] * math.log(distance[i] + least)
                n_present += counts[i]
        if n_present > 0:
            decay[b] = math.exp(-log_sum / n_present) / kind
    return decay


@compiled
def fit_metric(term: Term, mapped: Mapped, counts: Floats) -> tuple[Metric, Floats]:
    """Return how the term measures distance, and the training features as it measures them."""
    metric = Metric(np.empty((0, 0)), np.empty((0, 0)), np.empty(0))
    if term.normalisation == WHITENED:
        metric, features = _whiten(metric, mapped, counts)
        state = np.full((len(counts), 1), PRESENT, np.int8)  # the blocks are mixed, and become one
    else:
        features, state = transposed(mapped.features), mapped.state
    decay = _fit_decay(term.kind, features, state, counts)
    return Metric(metric.over_time, metric.over_blocks, decay), features


@compiled
def apply_metric(metric: Metric, mapped: Mapped) -> Floats:
    """Return the features between which the metric measures distance."""
    if len(metric.over_time):
        return _whiten(metric, mapped, np.empty(0))[1]
    return transposed(mapped.features)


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
def _add_block(
    kind: int, rate: float, a: Floats, b: Floats, lower: bool | np.bool_, sums: Floats
) -> None:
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
            apart[j] += exp_of_minus(exponent)


@compiled
def add_stationary(
    kind: int, decay: Floats, a: Floats, b: Floats, lower: bool | np.bool_, out: Floats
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
            joint = exp_of_minus(share * sums[0, i, j])
            out[i, j] += 0.5 * (joint + (share * sums[1, i, j] if n_live else joint))
