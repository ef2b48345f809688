"""A fold's standardised kernels from Gram matrices that all folds and labellings share."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import binary, rbf
from sklearn_fnirs._core.columns import block_factors, fit_scaling
from sklearn_fnirs._core.linalg import dot
from sklearn_fnirs._core.model import Settings, latent_from_kernels, log_odds
from sklearn_fnirs._core.posterior import Kernel
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_inline, read_only

# Below this mean width, multiplying the features again is as quick as gathering from each piece.
_NARROWEST_PIECES = 40


class Shared(NamedTuple):
    """What is computed once for all samples.

    A piece is a run of a block's columns that each sample either has whole or lacks whole.
    """

    grams: Floats  # of each piece; a missing one has zeros, with -1 on the diagonal
    block_of_piece: Indices
    smoothed: Floats  # for the RBF term, which is shared only if each block is one piece


UNSHARED = Shared(np.empty((0, 0, 0)), np.empty(0, np.intp), np.empty((0, 0, 0)))


def share(X: Floats, settings: Settings, most_values: float) -> Shared:
    """Return what the folds can share, or ``UNSHARED`` if it would not pay or not fit."""
    edges, missing = settings.edges, np.isnan(X)
    cuts = np.union1d(edges, 1 + np.flatnonzero(np.diff(missing).any(axis=0)))
    n_pieces = len(cuts) - 1
    too_narrow = n_pieces * _NARROWEST_PIECES > X.shape[1]
    if len(cuts) > len(edges) and (settings.rbf or too_narrow):
        return UNSHARED
    if n_pieces * len(X) ** 2 > most_values:
        return UNSHARED
    grams = np.zeros((n_pieces, len(X), len(X)))
    for gram, piece in zip(grams, np.split(X, cuts[1:-1], axis=1), strict=True):
        absent = np.isnan(piece[:, 0])
        if not absent.all():
            # Each fold centres on its own mean; this only keeps an offset from costing digits.
            centred = piece - np.median(piece[np.flatnonzero(~absent)[:9]], axis=0)
            centred[absent] = 0
            np.matmul(centred, centred.T, out=gram)
        gram[absent, absent] = -1
    if not np.isfinite(grams).all():
        return UNSHARED
    smoothed = UNSHARED.smoothed
    if settings.rbf:
        # This scaling cancels in each fold, which has its own mean and its own length scales.
        X, rows, columns = read_only(X), np.arange(len(X)), np.ones(X.shape[1], np.bool_)
        scaling = fit_scaling(X, rows, np.ones(len(X)), columns, edges, settings.standardize)
        smoothed = rbf.smooth(X, rows, scaling, edges)
    return Shared(grams, np.searchsorted(edges, cuts[:-1], "right") - 1, smoothed)


def narrow_features(shared: Shared, n_blocks: int) -> tuple[Floats, Indices]:
    """Return features with these Gram matrices, a column per sample and piece, and their edges."""
    values, vectors = np.linalg.eigh(shared.grams)
    pieces = vectors * np.sqrt(np.maximum(values, 0))[:, None]
    for piece, gram in zip(pieces, shared.grams, strict=True):
        # Equal rows must stay equal, or a piece that is flat in training would vary by rounding.
        squares = np.maximum(gram.diagonal(), 0)
        equal = np.add.outer(squares, squares) * (1 - 1e-13) <= 2 * gram
        piece[:] = piece[equal.argmax(axis=1)]
        piece[gram.diagonal() < 0] = np.nan
    first_pieces = np.searchsorted(shared.block_of_piece, np.arange(n_blocks + 1))
    return np.hstack(list(pieces)), pieces.shape[1] * first_pieces


@compiled
def _centre_smoothed(
    shared: Shared, train: Indices, test: Indices, shares: Floats, totals: Floats, factor: Floats
) -> tuple[Floats, Floats]:
    """Return the smoothed training and test rows, less the training mean; 0 where missing."""
    grams, _, smoothed = shared
    n_blocks, n_windows, n_all = smoothed.shape
    seen = np.zeros((n_blocks, n_windows, len(train)))
    new = np.zeros((n_blocks, n_windows, len(test)))
    present = np.empty(n_all)
    for b in range(n_blocks):
        if factor[b] == 0:
            continue
        for i in range(n_all):
            present[i] = grams[b, i, i] >= 0
        for window in range(n_windows):
            values = smoothed[b, window]
            mean = dot(values, shares[b]) / totals[b]
            for rows, out in ((train, seen), (test, new)):
                for i in range(len(rows)):
                    out[b, window, i] = (values[rows[i]] - mean) * present[rows[i]]
    return seen, new


@compiled_inline
def log_odds_from_grams(
    shared: Shared,
    train: Indices,
    test: Indices,
    signs: Floats,
    counts: Floats,
    settings: Settings,
) -> Floats:
    """Fit to the rows ``train`` and return the log odds of the rows ``test``."""
    grams, block_of_piece, _ = shared
    n_pieces, n_all, _ = grams.shape
    n, n_new, n_blocks = len(train), len(test), len(settings.term_of_block)
    # Products with the training mean, less half its square: centring subtracts one per side.
    offsets, variance = np.zeros((n_pieces, n_all)), np.zeros(n_blocks)
    shares, totals = np.zeros((n_pieces, n_all)), np.zeros(n_pieces)
    varies = np.zeros(n_pieces, np.bool_)
    for p in range(n_pieces):
        total = raw = 0.0
        for i in range(n):
            own = grams[p, train[i], train[i]]
            if own >= 0:
                shares[p, train[i]] += counts[i]
                total += counts[i]
                raw += counts[i] * own
        if total > 0:
            for i in range(n_all):
                offsets[p, i] = dot(grams[p, i], shares[p]) / total
            square = dot(offsets[p], shares[p]) / total
            for i in range(n_all):
                offsets[p, i] -= 0.5 * square
            totals[p], varies[p] = total, raw / total - square > 1e-13 * square
            if varies[p]:
                variance[block_of_piece[p]] += raw / total - square
    factor = block_factors(variance, settings.standardize)

    n_terms = len(settings.weights) - 1
    kernels, cross = np.zeros((n_terms, n, n)), np.zeros((n_terms, n_new, n))
    energy, usable = np.zeros((n + n_new, n_blocks)), np.zeros(n_new, np.bool_)
    offset, scale = np.empty(n), np.empty(n)
    for p in range(n_pieces):
        gram, b = grams[p], block_of_piece[p]
        if totals[p] == 0 or factor[b] == 0:
            continue
        term = settings.term_of_block[b]
        for j in range(n):
            offset[j] = offsets[p, train[j]]
            scale[j] = factor[b] ** 2 if varies[p] and gram[train[j], train[j]] >= 0 else 0.0
        for i in range(n + n_new):
            row = train[i] if i < n else test[i - n]
            if gram[row, row] < 0:
                continue
            own = offsets[p, row]
            energy[i, b] += max(gram[row, row] - 2 * own, 0.0) * factor[b] ** 2
            if i >= n and varies[p]:
                usable[i - n] = True
            out = kernels[term, i] if i < n else cross[term, i - n]
            for j in range(min(i + 1, n)):
                out[j] += (gram[row, np.uintp(train[j])] - own - offset[j]) * scale[j]
    if settings.rbf:
        seen, new = _centre_smoothed(shared, train, test, shares, totals, factor)
        scales = rbf.inverse_length_scales(seen, counts)
        rbf.add_rbf(kernels[-1], seen, seen, scales, lower=True)
        rbf.add_rbf(cross[-1], new, seen, scales, lower=False)

    kernel = Kernel(kernels, np.empty((0, n)), np.empty(0, np.intp))
    solution, _, quiet_energy, prior_log_odds, correction = binary.learn(
        kernel, energy[:n], variance, signs, counts, settings.edges[-1], settings
    )
    posterior = solution.posterior
    mean, spread = latent_from_kernels(
        cross, energy[n:], solution.weights, quiet_energy, correction, posterior.alpha,
        posterior.root, posterior.inverse_factor, settings,
    )  # fmt: skip
    return log_odds(mean, spread, usable, prior_log_odds)
