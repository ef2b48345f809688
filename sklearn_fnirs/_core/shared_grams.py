"""A fold's standardised kernels from Gram matrices that all folds and labellings share."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import binary, rbf
from sklearn_fnirs._core.columns import block_factors, fit_scaling
from sklearn_fnirs._core.linalg import dot
from sklearn_fnirs._core.model import Settings, latent_from_kernels, log_odds
from sklearn_fnirs._core.posterior import Kernel
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_inline, read_only


class Shared(NamedTuple):
    """What is computed once for all samples, block by block."""

    grams: Floats  # a missing block has a row and column of zeros, with -1 on the diagonal
    smoothed: Floats  # for the RBF term, if any


UNSHARED = Shared(np.empty((0, 0, 0)), np.empty((0, 0, 0)))


def share(X: Floats, settings: Settings) -> Shared:
    """Return what the folds can share: ``UNSHARED`` if a sample lacks part of a block."""
    edges = settings.edges
    grams = np.zeros((len(edges) - 1, len(X), len(X)))
    for gram, block in zip(grams, np.split(X, edges[1:-1], axis=1), strict=True):
        absent = np.isnan(block).all(axis=1)
        if not absent.all():
            # Each fold centres on its own mean; this only keeps an offset from costing digits.
            centred = block - np.median(block[np.flatnonzero(~absent)[:9]], axis=0)
            centred[absent] = 0
            np.matmul(centred, centred.T, out=gram)
        gram[absent, absent] = -1
    if not np.isfinite(grams).all():
        return UNSHARED
    if not settings.rbf:
        return UNSHARED._replace(grams=grams)
    # This scaling cancels in each fold, which has its own mean and its own length scales.
    X, rows, columns = read_only(X), np.arange(len(X)), np.ones(X.shape[1], np.bool_)
    scaling = fit_scaling(X, rows, np.ones(len(X)), columns, edges, settings.standardize)
    return Shared(grams, rbf.smooth(X, rows, scaling, edges))


def narrow_features(grams: Floats) -> Floats:
    """Return features that have these Gram matrices, with one column per sample in each block."""
    values, vectors = np.linalg.eigh(grams)
    blocks = vectors * np.sqrt(np.maximum(values, 0))[:, None]
    blocks[grams.diagonal(axis1=1, axis2=2) < 0] = np.nan
    return np.hstack(list(blocks))


@compiled
def _centre_smoothed(
    shared: Shared, train: Indices, test: Indices, counts: Floats, factor: Floats
) -> tuple[Floats, Floats]:
    """Return the smoothed training and test rows, less the training mean; 0 where missing."""
    grams, smoothed = shared
    n_blocks, n_windows, n_all = smoothed.shape
    seen = np.zeros((n_blocks, n_windows, len(train)))
    new = np.zeros((n_blocks, n_windows, len(test)))
    present, shares = np.empty(n_all), np.empty(n_all)
    for b in range(n_blocks):
        if factor[b] == 0:
            continue
        for i in range(n_all):
            present[i], shares[i] = grams[b, i, i] >= 0, 0.0
        for i in range(len(train)):
            shares[train[i]] += counts[i] * present[train[i]]
        total = dot(shares, present)
        for window in range(n_windows):
            values = smoothed[b, window]
            mean = dot(values, shares) / total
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
    grams = shared.grams
    n_blocks, n_all, _ = grams.shape
    n, n_new = len(train), len(test)
    # Products with the training mean, less half its square: centring subtracts one per side.
    offsets, variance = np.zeros((n_blocks, n_all)), np.zeros(n_blocks)
    for b in range(n_blocks):
        shares, total, raw = np.zeros(n_all), 0.0, 0.0
        for i in range(n):
            own = grams[b, train[i], train[i]]
            if own >= 0:
                shares[train[i]] += counts[i]
                total += counts[i]
                raw += counts[i] * own
        if total > 0:
            for i in range(n_all):
                offsets[b, i] = dot(grams[b, i], shares) / total
            square = dot(offsets[b], shares) / total
            for i in range(n_all):
                offsets[b, i] -= 0.5 * square
            if raw / total - square > 1e-13 * square:
                variance[b] = raw / total - square
    factor = block_factors(variance, settings.standardize)

    n_terms = len(settings.weights) - 1
    kernels, cross = np.zeros((n_terms, n, n)), np.zeros((n_terms, n_new, n))
    energy, usable = np.zeros((n + n_new, n_blocks)), np.zeros(n_new, np.bool_)
    offset, scale = np.empty(n), np.empty(n)
    for b in range(n_blocks):
        gram, term = grams[b], settings.term_of_block[b]
        for j in range(n):
            offset[j] = offsets[b, train[j]]
            scale[j] = factor[b] ** 2 if gram[train[j], train[j]] >= 0 else 0.0
        for i in range(n + n_new):
            row = train[i] if i < n else test[i - n]
            if gram[row, row] < 0 or factor[b] == 0:
                continue
            own = offsets[b, row]
            energy[i, b] = max(gram[row, row] - 2 * own, 0.0) * factor[b] ** 2
            if i >= n:
                usable[i - n] = True
            out = kernels[term, i] if i < n else cross[term, i - n]
            for j in range(min(i + 1, n)):
                out[j] += (gram[row, np.uintp(train[j])] - own - offset[j]) * scale[j]
    if settings.rbf:
        seen, new = _centre_smoothed(shared, train, test, counts, factor)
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
