"""Kernels that decay with distance (R&W section 4.2.1). Features are (n_features, n_samples)."""

import math

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._core.covariance.outliers import PRESENT
from sklearn_fnirs._core.covariance.term import EXPONENTIAL, WHITENED, Mapped, Metric, Term
from sklearn_fnirs._core.lanes import WIDTH, Lanes, load, store
from sklearn_fnirs._core.linalg import (
    ROWS,
    add_gram,
    add_tile,
    clear,
    copy,
    dot,
    eigen_decompose,
    exp_of_minus,
    multiply,
    scale,
    tile,
    tile_rows,
    total,
    transposed,
)
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place, inlined

# Whitening adds this share of the mean variance, so that it does not blow up what is nearly flat.
_RIDGE = 0.3
_SOFTENING = 1e-3  # of the mean distance: a sample on the mean must not decide the typical one
_CACHED_FEATURES = 32  # of a wide block, so many at a time stay in the processor's cache
_Sized = tuple[Floats, Floats]  # features, and their sums by block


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


@compiled
def _sizes(kind: int, features: Floats, n_blocks: int) -> Floats:
    """Return each block's sum of the features, or of their squares."""
    out, width = np.zeros((n_blocks, features.shape[1])), len(features) // n_blocks
    for k in range(len(features)):
        own, values = out[k // width], features[k]
        for j in range(0, len(values), WIDTH):
            lanes = load(values, j)
            store(own, j, load(own, j) + (lanes if kind == EXPONENTIAL else lanes * lanes))
    return out


@inlined
def _add_exponent(sums: Floats, j: int, exponent: Lanes) -> None:
    store(sums[0], j, load(sums[0], j) + exponent)
    store(sums[1], j, load(sums[1], j) + exp_of_minus(exponent))


@compiled_in_place
def _sum_blocks(
    kind: int, decay: Floats, a: _Sized, b: _Sized, i: int, n_columns: int, sums: Floats
) -> None:
    """Add up the blocks' exponents and kernels, for a tile's rows from ``i`` on.

    With |x - y| = x + y - 2 min(x, y), both kinds of distance cost one matrix product.
    """
    width, (e, f, g, h) = len(a[0]) // len(decay), tile_rows(i, a[0].shape[1])
    for block in range(len(decay)):
        rate, own, start = decay[block], a[1][block], block * width
        for j in range(0, n_columns if rate > 0 else 0, WIDTH):
            p, q, r, s = tile(a[0], b[0], i, j, start, start + width, kind == EXPONENTIAL)
            other = rate * load(b[1][block], j)
            _add_exponent(sums[0], j, other + rate * own[e] - 2 * rate * p)
            _add_exponent(sums[1], j, other + rate * own[f] - 2 * rate * q)
            _add_exponent(sums[2], j, other + rate * own[g] - 2 * rate * r)
            _add_exponent(sums[3], j, other + rate * own[h] - 2 * rate * s)


@compiled
def _add_one_block(kind: int, rate: float, a: _Sized, b: _Sized, lower: bool, out: Floats) -> None:
    """Add the kernel of a block that stands alone, and may be far too wide for the cache."""
    products, n = np.zeros(out.shape), out.shape[1]
    for start in range(0, len(a[0]), _CACHED_FEATURES):
        stop = min(start + _CACHED_FEATURES, len(a[0]))
        for i in range(0, len(out), ROWS):
            for j in range(0, i + 1 if lower else n, WIDTH):
                values = tile(a[0], b[0], i, j, start, stop, kind == EXPONENTIAL)
                add_tile(products, i, j, 1.0, values)
    for i in range(len(out)):
        for j in range(i + 1 if lower else n):
            out[i, j] += exp_of_minus(rate * (a[1][0, i] + b[1][0, j] - 2 * products[i, j]))


@compiled
def add_stationary(
    kind: int, decay: Floats, a: Floats, b: Floats, lower: bool, out: Floats
) -> None:
    """Add the mean of two kernels: one on all blocks at once, and the mean of one per block.

    With ``lower``, only to the lower triangle.
    """
    n, n_live, sums = out.shape[1], 0, np.empty((ROWS, 2, out.shape[1] + WIDTH))
    for rate in decay:
        n_live += rate > 0
    sizes, share = _sizes(kind, b, len(decay)), 1 / max(n_live, 1)
    left, right = (a, sizes if lower else _sizes(kind, a, len(decay))), (b, sizes)
    if len(decay) == 1:
        _add_one_block(kind, decay[0], left, right, lower, out)
        return
    for first in range(0, len(out), ROWS):
        clear(sums)
        _sum_blocks(kind, decay, left, right, first, first + 1 if lower else n, sums)
        for i in range(first, min(first + ROWS, len(out))):
            for j in range(i + 1 if lower else n):
                joint = exp_of_minus(share * sums[i - first, 0, j])
                out[i, j] += 0.5 * (joint + (share * sums[i - first, 1, j] if n_live else joint))
