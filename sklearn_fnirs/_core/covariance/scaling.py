"""Standardisation, so that units do not matter and an artefact does not set the scale."""

import math

import numpy as np

from sklearn_fnirs._core.columns import set_origin, set_sums
from sklearn_fnirs._core.covariance.outliers import (
    ABSENT,
    MISSING,
    OUTLYING,
    PRESENT,
    drop_outliers,
)
from sklearn_fnirs._core.covariance.term import BY_COLUMN, LINEAR, Mapped, Scaling, Term
from sklearn_fnirs._core.lanes import WIDTH, load, or_else, store, summed, zeros
from sklearn_fnirs._core.linalg import copy, scale, total
from sklearn_fnirs._core.runtime import (
    Flags,
    Floats,
    Indices,
    Integer,
    compiled,
    compiled_in_place,
    inlined,
)

_FLAT = 1e-10  # a spread below this share of the values themselves is rounding


@compiled_in_place
def _fit_block(
    sums: Floats, mean: Floats, factor: Floats, varies: Flags, by_column: bool, centred: bool
) -> float:
    """Turn a block's sums and origin (in ``mean``) into its scaling. Return its variance."""
    variance = 0.0
    for j in range(len(mean)):
        if not math.isfinite(sums[2, j]):
            raise ValueError("X holds values whose squares overflow. Rescale it.")
        observed = sums[0, j] > 0
        offset = sums[1, j] / sums[0, j] if observed else 0.0
        own = max(sums[2, j] / sums[0, j] - offset * offset, 0.0) if observed else 0.0
        mean[j] = mean[j] + offset if observed else 0.0
        varies[j] = own > (_FLAT * mean[j]) ** 2 or (mean[j] != 0 and not centred)
        factor[j] = 1.0 if observed else 0.0
        if by_column and centred:
            factor[j], own = (1 / math.sqrt(own), 1.0) if varies[j] else (0.0, 0.0)
        variance += own if varies[j] else 0.0
    if centred and not by_column:
        scale(factor, 1 / math.sqrt(variance) if variance > 0 else 0.0)
        return 1.0 if variance > 0 else 0.0
    return variance


@compiled_in_place
def _set_energy(
    X: Floats, rows: Indices, start: Integer, mean: Floats, factor: Floats, energy: Floats
) -> None:
    for i in range(len(rows)):
        values, squares = X[np.uintp(rows[i]), start:], zeros()
        for j in range(0, len(mean), WIDTH):
            lanes = or_else((load(values, j) - load(mean, j)) * load(factor, j), 0.0)
            squares = squares + lanes * lanes
        energy[i] = ABSENT
        for j in range(len(mean)):
            if not math.isnan(values[j]):
                energy[i] = summed(squares)
                break


@compiled_in_place
def share_unit_variance(scaling: Scaling) -> None:
    """Rescale blocks that are each standardised, so that together they have a variance of 1."""
    variance = total(scaling.variance)
    if variance > 0:
        scale(scaling.factor, 1 / math.sqrt(variance))
        scale(scaling.limit, 1 / variance)
        scale(scaling.variance, 1 / variance)


@compiled
def fit_scaling(
    term: Term, X: Floats, rows: Indices, y: Floats, counts: Floats, centred: bool, robust: bool
) -> Scaling:
    """Learn each block's scaling from the rows that lie within its range."""
    edges, n_blocks = term.edges, len(term.edges) - 1
    columns, blocks = np.empty((2, edges[-1] - edges[0])), np.empty((2, n_blocks))
    varies, kept_edges = np.empty(columns.shape[1], np.bool_), np.zeros(len(edges), np.intp)
    scaling = Scaling(columns[0], columns[1], varies, centred, kept_edges, blocks[0], blocks[1])
    by_row, sums = np.empty((4, len(rows))), np.empty((3, 0))
    weights, energy, by_column = by_row[2], by_row[3], term.normalisation == BY_COLUMN
    for b in range(n_blocks):
        own = slice(edges[b] - edges[0], edges[b + 1] - edges[0])
        mean, factor, found = scaling.mean[own], scaling.factor[own], True
        sums = sums if sums.shape[1] == len(mean) else np.empty((3, len(mean)))
        copy(counts, weights)
        while found:
            set_origin(X, rows, weights, edges[b], mean)
            set_sums(X, rows, weights, edges[b], mean, sums)
            scaling.variance[b] = _fit_block(sums, mean, factor, varies[own], by_column, centred)
            scaling.limit[b], found = np.inf, False
            if robust and centred and scaling.variance[b] > 0:
                _set_energy(X, rows, edges[b], mean, factor, energy)
                scaling.limit[b], found = drop_outliers(energy, weights, y, n_blocks == 1, by_row)
        kept_edges[b + 1] = kept_edges[b]
        for j in range(own.start, own.stop):
            kept_edges[b + 1] += varies[j] or term.kind != LINEAR
    if centred:
        share_unit_variance(scaling)
    return scaling


@inlined
def _standardise(values: Floats, mean: Floats, factor: Floats, centred: bool, out: Floats) -> float:
    """Set one sample's features in a block, and return their energy."""
    squares = zeros()
    for j in range(0, len(mean), WIDTH):
        centre = load(mean, j)
        lanes = (or_else(load(values, j), centre) - (1.0 * centred) * centre) * load(factor, j)
        squares = squares + lanes * lanes
        store(out, j, lanes)
    return summed(squares)


@compiled_in_place
def _fill(term: Term, scaling: Scaling, X: Floats, mapped: Mapped, b: int, scratch: Floats) -> None:
    """Set the samples' features, energy and state in block ``b``."""
    rows, features, energy, state = mapped
    start, stop = term.edges[b], term.edges[b + 1]
    own = slice(start - term.edges[0], stop - term.edges[0])
    mean, factor, varies = scaling.mean[own], scaling.factor[own], scaling.varies[own]
    kept, limit = slice(scaling.edges[b], scaling.edges[b + 1]), scaling.limit[b]
    for i in range(np.uintp(len(rows))):
        values, out = X[np.uintp(rows[i]), start:stop], features[i, kept]
        whole, seen = len(out) == len(mean), False
        squares = _standardise(values, mean, factor, scaling.centred, out if whole else scratch)
        for j in range(len(mean)):
            if seen := varies[j] and not math.isnan(values[j]):
                break
        n_kept = 0
        for j in range(0 if whole else len(mean)):
            if varies[j]:
                out[n_kept] = scratch[j]
                n_kept += 1
        energy[i, b], state[i, b] = squares, PRESENT if seen else MISSING
        if squares > limit:
            energy[i, b], state[i, b] = 0.0, OUTLYING
            for j in range(len(out)):
                out[j] = 0.0


@compiled
def apply_scaling(term: Term, scaling: Scaling, X: Floats, rows: Indices) -> Mapped:
    """Return the features of ``X[rows]``. A missing or outlying block sits on the mean."""
    shape = len(rows), len(scaling.limit)
    features = np.empty((len(rows), scaling.edges[-1]))
    mapped = Mapped(rows, features, np.empty(shape), np.empty(shape, np.int8))
    scratch = np.empty(len(scaling.mean))
    for b in range(shape[1]):
        _fill(term, scaling, X, mapped, b, scratch)
    return mapped
