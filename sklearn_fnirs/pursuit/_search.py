"""Projection pursuit on arrays: principal components, directions, threshold and posterior."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import brentq
from scipy.special import expit

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Keeps the index finite when a class does not vary along some direction. Scores have variance 1.
_RIDGE = 1e-6


def row_coordinates(X: Floats) -> Floats:
    """Return the rows in a basis of their own span, where that has fewer columns.

    Distances between rows are kept, so PCA of any subset gives the same scores at less cost.
    """
    if X.shape[1] <= len(X):
        return X
    # Subtracting a row first makes constant features exactly zero.
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    energy, vectors = np.linalg.eigh(centred @ centred.T)
    return vectors * np.sqrt(energy.clip(0))


def principal_axes(centred: Floats, n_components: int) -> Floats:
    """Return up to ``n_components`` principal axes as rows, scaled to give scores of variance 1."""
    n_samples, n_features = centred.shape
    wide = n_features > n_samples
    gram = centred @ centred.T if wide else centred.T @ centred
    # Solving for a few eigenvectors only pays when they are a small share of all.
    leading = (len(gram) - n_components, len(gram) - 1) if len(gram) > 10 * n_components else None
    energy, vectors = eigh(gram, subset_by_index=leading) if leading else np.linalg.eigh(gram)
    kept = np.flatnonzero(energy > 1e-13 * energy.max(initial=0))[::-1][:n_components]
    axes = vectors[:, kept].T * np.sqrt(n_samples / energy[kept, None])
    return axes @ centred / np.sqrt(energy[kept, None]) if wide else axes


def separation(projections: Floats, positive: Flags) -> Floats:
    """The pursuit index of each column: the gap between class means over their summed spreads."""
    patients, controls = projections[positive], projections[~positive]
    spread = patients.std(axis=0) + controls.std(axis=0)
    return (patients.mean(axis=0) - controls.mean(axis=0)) / np.where(spread > 0, spread, 1)


def best_direction(scores: Floats, positive: Flags) -> Floats:
    """Return the direction that maximises `separation`, up to its length.

    Where the gradient vanishes, the direction is Fisher's for a mixture of the two covariances in
    which each class counts inversely to its spread. That leaves one number to search for.
    """
    patients, controls = scores[positive], scores[~positive]
    gap = patients.mean(axis=0) - controls.mean(axis=0)
    if not gap.any():
        return gap
    ridge = _RIDGE * np.eye(len(gap))
    first, second = (np.cov(rows.T, bias=True) + ridge for rows in (patients, controls))
    # In this basis both covariances are diagonal, and they sum to the identity.
    whiten = np.linalg.inv(np.linalg.cholesky(first + second))
    share, rotation = np.linalg.eigh(whiten @ first @ whiten.T)
    basis = rotation.T @ whiten
    gap = basis @ gap

    def direction(mix: float) -> Floats:
        return gap / (mix * share + (1 - mix) * (1 - share))

    def imbalance(mix: float) -> float:
        squares = direction(mix) ** 2
        return float(mix * np.sqrt(squares @ share) - (1 - mix) * np.sqrt(squares @ (1 - share)))

    return direction(brentq(imbalance, 0, 1)) @ basis


def pursue(centred: Floats, positive: Flags, sizes: Sequence[int]) -> tuple[Floats, list[int]]:
    """Run both stages for each number of components in ``sizes``, from one PCA.

    Returns a direction in feature space for each (zero if nothing varies), and the numbers of
    components that the data allowed. Training projections have variance 1: on that scale the
    held-out projections of different folds agree better than along unit vectors.
    """
    # Two degrees of freedom go to the class means.
    axes = principal_axes(centred, min(max(sizes), max(len(centred) - 2, 1)))
    scores = centred @ axes.T
    allowed = [min(size, len(axes)) for size in sizes]
    weights = np.zeros((len(sizes), len(axes)))
    for row, size in zip(weights, allowed, strict=True):
        first = best_direction(scores[:, :size], positive)
        kept = np.argsort(-np.abs(first), kind="stable")[: (size + 1) // 2]
        row[kept] = best_direction(scores[:, kept], positive)
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    return weights / np.where(lengths > 0, lengths, 1) @ axes, allowed


def fit_posterior(projections: Floats, positive: Flags) -> tuple[float, float]:
    """Return the slope and intercept of the positive class's log-odds along the projection."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    # Platt's targets keep the slope finite when the classes do not overlap.
    target = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    centre, scale = projections.mean(), projections.std() or 1.0
    standard = (projections - centre) / scale
    prior = np.log(n_positive / n_negative)

    def intercept(slope: float) -> float:
        """The one at which the mean probability is the frequency of the positive class."""
        reach = 1 + slope * np.abs(standard).max()
        return brentq(
            lambda b: expit(slope * standard + b).sum() - n_positive, prior - reach, prior + reach
        )

    def gradient(slope: float) -> float:
        return float((expit(slope * standard + intercept(slope)) - target) @ standard)

    # A direction that does worse than chance on held-out subjects carries no information, so the
    # slope stops just short of zero, where probabilities still rank as projections do.
    flattest, steepest = 1e-6, 1e3
    if gradient(flattest) >= 0:
        slope = flattest
    else:
        slope = steepest if gradient(steepest) <= 0 else brentq(gradient, flattest, steepest)
    return slope / scale, intercept(slope) - slope * centre / scale
