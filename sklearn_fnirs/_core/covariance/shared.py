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
from sklearn_fnirs._core.covariance.scaling import ROUNDING, share_unit_variance
from sklearn_fnirs._core.covariance.term import Mapped, Scaling, Term
from sklearn_fnirs._core.linalg import clear, copy, dot, scale
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_in_place, read_only

# Below this mean width, multiplying the features again is as quick as gathering from each piece.
_NARROWEST_PIECES = 40
_N_FOR_ORIGIN = 9  # samples whose median is near enough to the middle to keep the digits


class Shared(NamedTuple):
    """What is computed once for all samples."""

    grams: Floats  # of each piece; a sample that lacks it has zeros, and ABSENT on the diagonal
    edges: Indices  # of the blocks among the pieces


UNSHARED = Shared(read_only(np.empty((0, 0, 0))), read_only(np.empty(0, np.intp)))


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
        gram[absent, absent] = ABSENT
    return Shared(grams, np.searchsorted(cuts, edges)) if np.isfinite(grams).all() else UNSHARED


def narrow_features(shared: Shared) -> tuple[Floats, Indices]:
    """Return features with these Gram matrices, a column per sample and piece, and their edges."""
    values, vectors = np.linalg.eigh(shared.grams)
    pieces = vectors * np.sqrt(np.maximum(values, 0))[:, None]
    for piece, gram in zip(pieces, shared.grams, strict=True):
        # Equal rows must stay equal, or a piece that is flat in training would vary by rounding.
        squares = np.maximum(gram.diagonal(), 0)
        equal = np.add.outer(squares, squares) * (1 - ROUNDING) <= 2 * gram
        piece[:] = piece[equal.argmax(axis=1)]
        piece[gram.diagonal() == ABSENT] = np.nan
    return np.hstack(list(pieces)), pieces.shape[1] * shared.edges


@compiled_in_place
def _centre_piece(
    gram: Floats, rows: Indices, weights: Floats, offsets: Floats, shares: Floats
) -> float:
    """Set each sample's product with the mean, less half the mean's square; return the variance.

    The variance is 0 for a piece that is constant, and NaN for one that no row has.
    """
    clear(shares)
    n_present = raw = 0.0
    for i in range(len(rows)):
        if gram[rows[i], rows[i]] != ABSENT:
            shares[rows[i]] += weights[i]
            n_present += weights[i]
            raw += weights[i] * gram[rows[i], rows[i]]
    for i in range(len(gram)):
        offsets[i] = dot(gram[i], shares) / n_present
    square = dot(offsets, shares) / n_present
    for i in range(len(gram)):
        offsets[i] -= 0.5 * square
    variance = raw / n_present - square
    return 0.0 if variance <= ROUNDING * square else variance


@compiled_in_place
def _block_energy(shared: Shared, scaling: Scaling, b: int, row: int) -> tuple[float, bool]:
    """Return a sample's energy in a block, and whether it holds data there."""
    energy, seen, n_all = ABSENT, False, shared.grams.shape[1]
    for p in range(shared.edges[b], shared.edges[b + 1]):
        if shared.grams[p, row, row] != ABSENT and scaling.factor[p] > 0:
            square = max(shared.grams[p, row, row] - 2 * scaling.mean[p * n_all + row], 0.0)
            energy, seen = (
                max(energy, 0.0) + square * scaling.factor[p] ** 2,
                seen | scaling.varies[p],
            )
    return energy, seen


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
                    shared.grams[p], rows, weights, offsets[p * n_all :][:n_all], shares
                )
                varies[p], factor[p] = own > 0, own == own
                variance += own if own > 0 else 0.0
            scale(factor[edges[b] : edges[b + 1]], 1 / math.sqrt(variance) if variance else 0.0)
            scaling.variance[b], scaling.limit[b], found = variance > 0, np.inf, False
            if robust and variance > 0:
                for i in range(len(rows)):
                    energy[i] = _block_energy(shared, scaling, b, rows[i])[0]
                scaling.limit[b], found = drop_outliers(energy, weights, y, by_row)
    share_unit_variance(scaling)
    return scaling


@compiled
def apply_shared(shared: Shared, scaling: Scaling, rows: Indices) -> Mapped:
    """Do what ``apply_scaling`` does, without the features."""
    shape = len(rows), len(scaling.limit)
    energy, state = np.empty(shape), np.empty(shape, np.int8)
    for b in range(shape[1]):
        for i in range(len(rows)):
            own, seen = _block_energy(shared, scaling, b, rows[i])
            energy[i, b], state[i, b] = max(own, 0.0), PRESENT if seen else MISSING
            if own > scaling.limit[b]:
                energy[i, b], state[i, b] = 0.0, OUTLYING
    return Mapped(rows, np.empty((0, 0)), energy, state)


@compiled_in_place
def add_shared(
    shared: Shared,
    term: Term,
    scaling: Scaling,
    a: Mapped,
    b: Mapped,
    lower: bool | np.bool_,
    out: Floats,
    scratch: Floats,
) -> None:
    """Add the products of the standardised samples ``a`` with ``b``, weight by weight."""
    n, n_all, offset, factor = len(b.rows), shared.grams.shape[1], scratch[0], scratch[1]
    for block in range(len(shared.edges) - 1):
        for p in range(shared.edges[block], shared.edges[block + 1]):
            gram, offsets = shared.grams[p], scaling.mean[p * n_all :]
            if not scaling.varies[p]:
                continue
            for j in range(n):
                counts = b.state[j, block] == PRESENT and gram[b.rows[j], b.rows[j]] != ABSENT
                offset[j], factor[j] = offsets[b.rows[j]], counts * scaling.factor[p] ** 2
            for i in range(len(a.rows)):
                row, into = np.uintp(a.rows[i]), out[term.weight_of_block[block], i]
                if a.state[i, block] == PRESENT and gram[row, row] != ABSENT:
                    own = offsets[row]
                    for j in range(i + 1 if lower else n):
                        into[j] += (gram[row, np.uintp(b.rows[j])] - own - offset[j]) * factor[j]
