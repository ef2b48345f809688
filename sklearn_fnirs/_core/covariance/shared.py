"""A linear term from Gram matrices that all folds and labellings of a study share.

A piece is a run of a block's columns that each sample either has whole or lacks whole. It plays
the part of a column in the ``Scaling``, whose ``mean`` holds what centring takes from a product.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.outliers import (
    ABSENT,
    MISSING,
    OUTLYING,
    PRESENT,
    drop_outliers,
)
from sklearn_fnirs._core.covariance.scaling import share_unit_variance
from sklearn_fnirs._core.covariance.term import Mapped, Scaling
from sklearn_fnirs._core.linalg import clear, copy, dot, scale
from sklearn_fnirs._core.runtime import (
    Floats,
    Indices,
    Integer,
    compiled,
    compiled_in_place,
    read_only,
)

# Below this mean width, multiplying the features again is as quick as gathering from each piece.
_NARROWEST_PIECES = 40
_ROUNDING = 1e-13  # of a Gram matrix's entries
_N_FOR_ORIGIN = 9  # samples whose median is near enough to the middle to keep the digits


class Shared(NamedTuple):
    """What is computed once for all samples."""

    grams: Floats  # of each piece; a sample that lacks it has zeros
    squares: Floats  # their diagonals, which are read far more often than the rest
    edges: Indices  # of the blocks among the pieces


UNSHARED = Shared(*map(read_only, (np.empty((0, 0, 0)), np.empty((0, 0)), np.empty(0, np.intp))))


def share(X: Floats, edges: Indices, most_values: float) -> Shared:
    """Return what the folds can share, or ``UNSHARED`` if it would not pay or not fit."""
    X = X[:, : edges[-1]]
    cuts = np.union1d(edges, 1 + np.flatnonzero(np.diff(np.isnan(X)).any(axis=0)))
    n_pieces = len(cuts) - 1
    too_narrow = len(cuts) > len(edges) and n_pieces * _NARROWEST_PIECES > X.shape[1]
    if too_narrow or n_pieces * len(X) ** 2 > most_values:
        return UNSHARED
    grams = np.zeros((n_pieces, len(X), len(X)))
    for gram, piece in zip(grams, np.split(X, cuts[1:-1], axis=1), strict=True):
        absent = np.isnan(piece[:, 0])
        if not absent.all():
            centred = piece - np.median(piece[np.flatnonzero(~absent)[:_N_FOR_ORIGIN]], axis=0)
            centred[absent] = 0
            np.matmul(centred, centred.T, out=gram)
    squares = np.where(np.isnan(X[:, cuts[:-1]].T), ABSENT, grams.diagonal(axis1=1, axis2=2))
    shared = Shared(grams, np.ascontiguousarray(squares), np.searchsorted(cuts, edges))
    return shared if np.isfinite(grams).all() else UNSHARED


def narrow_features(shared: Shared) -> tuple[Floats, Indices]:
    """Return features with these Gram matrices, a column per sample and piece, and their edges."""
    values, vectors = np.linalg.eigh(shared.grams)
    pieces = vectors * np.sqrt(np.maximum(values, 0))[:, None]
    for piece, gram, squares in zip(pieces, shared.grams, shared.squares, strict=True):
        # Equal rows must stay equal, or a piece that is flat in training would vary by rounding.
        equal = np.add.outer(gram.diagonal(), gram.diagonal()) * (1 - _ROUNDING) <= 2 * gram
        piece[:] = piece[equal.argmax(axis=1)]
        piece[squares == ABSENT] = np.nan
    return np.hstack(list(pieces)), pieces.shape[1] * shared.edges


@compiled_in_place
def _centre_piece(
    gram: Floats, squares: Floats, rows: Indices, weights: Floats, offsets: Floats, shares: Floats
) -> float:
    """Set each sample's product with the mean, less half the mean's square; return the variance.

    The variance is 0 for a piece that is constant, and NaN for one that no row has.
    """
    clear(shares)
    n_present = raw = 0.0
    for i in range(len(rows)):
        if squares[rows[i]] != ABSENT:
            shares[rows[i]] += weights[i]
            n_present += weights[i]
            raw += weights[i] * squares[rows[i]]
    for i in range(len(gram)):
        offsets[i] = dot(gram[i], shares) / n_present
    square = dot(offsets, shares) / n_present
    for i in range(len(gram)):
        offsets[i] -= 0.5 * square
    variance = raw / n_present - square
    return 0.0 if variance <= _ROUNDING * square else variance


@compiled_in_place
def _set_energy(shared: Shared, scaling: Scaling, b: int, rows: Indices, energy: Floats) -> None:
    """Set the samples' energy in a block."""
    for i in range(len(rows)):
        energy[i] = ABSENT
    for p in range(shared.edges[b], shared.edges[b + 1]):
        squares, factor = shared.squares[p], scaling.factor[p] ** 2
        offsets = scaling.mean[p * len(squares) :]
        for i in range(len(rows) if factor > 0 else 0):
            row = np.uintp(rows[i])
            if squares[row] != ABSENT:
                energy[i] = max(energy[i], 0.0) + factor * max(squares[row] - 2 * offsets[row], 0.0)


@compiled
def fit_shared(shared: Shared, rows: Indices, y: Floats, counts: Floats, robust: bool) -> Scaling:
    """Do for the pieces what ``fit_scaling`` does for columns."""
    (n_pieces, n_all, _), edges = shared.grams.shape, shared.edges.copy()
    offsets, factor, varies = (
        np.empty(n_pieces * n_all),
        np.empty(n_pieces),
        np.empty(n_pieces, np.bool_),
    )
    blocks, by_row, shares = (
        np.empty((2, len(edges) - 1)),
        np.empty((4, len(rows))),
        np.empty(n_all),
    )
    scaling = Scaling(offsets, factor, varies, True, edges, blocks[0], blocks[1])
    weights, energy = by_row[2], by_row[3]
    for b in range(len(edges) - 1):
        copy(counts, weights)
        found = True
        while found:
            variance = 0.0
            for p in range(edges[b], edges[b + 1]):
                own = _centre_piece(
                    shared.grams[p],
                    shared.squares[p],
                    rows,
                    weights,
                    offsets[p * n_all :][:n_all],
                    shares,
                )
                varies[p], factor[p] = own > 0, own == own
                variance += own if own > 0 else 0.0
            scale(factor[edges[b] : edges[b + 1]], 1 / math.sqrt(variance) if variance else 0.0)
            scaling.variance[b], scaling.limit[b], found = variance > 0, np.inf, False
            if robust and variance > 0:
                _set_energy(shared, scaling, b, rows, energy)
                scaling.limit[b], found = drop_outliers(energy, weights, y, len(edges) == 2, by_row)
    share_unit_variance(scaling)
    return scaling


@compiled
def apply_shared(shared: Shared, scaling: Scaling, rows: Indices) -> Mapped:
    """Do what ``apply_scaling`` does, without the features."""
    shape = len(rows), len(scaling.limit)
    energy, state, own = np.empty(shape), np.full(shape, MISSING, np.int8), np.empty(len(rows))
    for b in range(shape[1]):
        _set_energy(shared, scaling, b, rows, own)
        for p in range(shared.edges[b], shared.edges[b + 1]):
            for i in range(len(rows) if scaling.varies[p] else 0):
                state[i, b] = PRESENT if shared.squares[p, rows[i]] != ABSENT else state[i, b]
        for i in range(len(rows)):
            energy[i, b] = max(own[i], 0.0)
            if own[i] > scaling.limit[b]:
                energy[i, b], state[i, b] = 0.0, OUTLYING
    return Mapped(rows, np.empty((0, 0)), energy, state)


@compiled_in_place
def add_shared(
    shared: Shared,
    scaling: Scaling,
    block: Integer,
    a: Mapped,
    b: Mapped,
    lower: bool,
    weight: float,
    out: Floats,
    scratch: Floats,
) -> None:
    """Add a block's products of the standardised samples ``a`` with ``b``, pair after pair."""
    n, n_all, offset, factor = len(b.rows), shared.grams.shape[1], scratch[0], scratch[1]
    for p in range(shared.edges[block], shared.edges[block + 1]):
        gram, offsets, pair = shared.grams[p], scaling.mean[p * n_all :], np.uintp(0)
        if not scaling.varies[p]:
            continue
        for j in range(n):
            counts = b.state[j, block] == PRESENT and shared.squares[p, b.rows[j]] != ABSENT
            offset[j], factor[j] = offsets[b.rows[j]], counts * weight * scaling.factor[p] ** 2
        for i in range(len(a.rows)):
            row, n_entries = np.uintp(a.rows[i]), np.uintp(i + 1 if lower else n)
            if a.state[i, block] == PRESENT and shared.squares[p, row] != ABSENT:
                own, products = offsets[row], gram[row]
                for j in range(n_entries):
                    out[pair + j] += (products[np.uintp(b.rows[j])] - own - offset[j]) * factor[j]
            pair += n_entries
