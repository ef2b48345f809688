"""A fitted two-class model, and what it predicts."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import rbf
from sklearn_fnirs._core.columns import Scaling, apply_scaling, unseen_energy
from sklearn_fnirs._core.leave_one_out import (
    Correction,
    apply_correction,
)
from sklearn_fnirs._core.linalg import add_products, add_scaled, dot
from sklearn_fnirs._core.posterior import quadratic_form
from sklearn_fnirs._core.probit import log_cdf
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled


class Settings(NamedTuple):
    """A classifier's parameters. The kernel's terms are the linear ones, RBF if any, the bias."""

    edges: Indices  # of the blocks of columns, each standardised by one factor
    term_of_block: Indices
    weights: Floats  # of the terms, if not optimised
    rbf: bool
    optimize: bool
    shrink: bool
    standardize: bool
    robust: bool
    calibrate: bool
    tol: float
    max_iter: int


class Model(NamedTuple):
    scaling: Scaling
    weights: Floats
    coef: Floats  # on the features, then the intercept
    quiet_energy: float  # above which a sample gets extra noise
    prior_log_odds: float
    correction: Correction
    root: Floats
    inverse_factor: Floats
    # In feature space these four are empty.
    features: Floats
    alpha: Floats
    smoothed: Floats
    rbf_scales: Floats


@compiled
def sample_noise(energy: Floats, quiet_energy: float) -> Floats:
    """Return the variance of each sample's noise: 1, or more for a loud one."""
    noise = np.empty(len(energy))
    for i in range(len(energy)):
        total = 0.0
        for b in range(energy.shape[1]):
            total += energy[i, b]
        noise[i] = max(total / quiet_energy, 1.0)
    return noise


@compiled
def kernel_diagonal(energy: Floats, weights: Floats, settings: Settings) -> Floats:
    """Return the kernel's diagonal, without the bias."""
    out = np.empty(len(energy))
    for i in range(len(energy)):
        out[i] = weights[-2] if settings.rbf else 0.0
        for b in range(energy.shape[1]):
            out[i] += weights[settings.term_of_block[b]] * energy[i, b]
    return out


@compiled
def latent_from_kernels(
    cross: Floats,
    energy: Floats,
    weights: Floats,
    quiet_energy: float,
    correction: Correction,
    alpha: Floats,
    root: Floats,
    inverse_factor: Floats,
    settings: Settings,
) -> tuple[Floats, Floats]:
    """Return latent means and variances, given each term's kernel with the training samples."""
    _, n_new, n = cross.shape
    kernel, mean = np.empty((n_new, n)), np.empty(n_new)
    for i in range(n_new):
        for j in range(n):
            kernel[i, j] = weights[-1]
        for g in range(len(cross)):
            add_scaled(kernel[i], weights[g], cross[g, i])
        mean[i] = dot(kernel[i], alpha)
    variance, noise = kernel_diagonal(energy, weights, settings), sample_noise(energy, quiet_energy)
    explained = quadratic_form(root, inverse_factor, kernel)
    for i in range(n_new):
        variance[i] = max(variance[i] + weights[-1] - explained[i], 0.0) + noise[i] - 1
    apply_correction(correction, mean, variance)
    return mean, variance


@compiled
def latent(
    model: Model, X: Floats, rows: Indices, settings: Settings
) -> tuple[Floats, Floats, Flags]:
    """Return the latent means and variances of ``X[rows]``, and which rows hold any data.

    The variance includes a loud sample's extra noise.
    """
    scaling = model.scaling
    features, energy, usable = apply_scaling(scaling, X, rows)
    unseen = unseen_energy(scaling, X, rows, settings.edges)
    add_scaled(energy.ravel(), 1.0, unseen.ravel())
    n_new, d = features.shape
    if len(model.alpha) == 0:
        extended, mean = np.ones((n_new, d + 1)), np.empty(n_new)
        for i in range(n_new):
            for j in range(d):
                extended[i, j] = features[i, j]
            mean[i] = dot(extended[i], model.coef)
        variance = quadratic_form(model.root, model.inverse_factor, extended)
        add_scaled(variance, 1.0, kernel_diagonal(unseen, model.weights, settings))
        noise = sample_noise(energy, model.quiet_energy)
        for i in range(n_new):
            variance[i] += noise[i] - 1
        apply_correction(model.correction, mean, variance)
        return mean, variance, usable

    cross = np.zeros((len(model.weights) - 1, n_new, len(model.alpha)))
    for b in range(len(scaling.factor)):
        start, stop = scaling.edges[b], scaling.edges[b + 1]
        if stop > start:
            add_products(cross[settings.term_of_block[b]], features, model.features, start, stop)
    if settings.rbf:
        smoothed = rbf.smooth(X, rows, scaling, settings.edges)
        rbf.add_rbf(cross[-1], smoothed, model.smoothed, model.rbf_scales, lower=False)
    mean, variance = latent_from_kernels(
        cross, energy, model.weights, model.quiet_energy, model.correction, model.alpha,
        model.root, model.inverse_factor, settings,
    )  # fmt: skip
    return mean, variance, usable


@compiled
def log_odds(mean: Floats, variance: Floats, usable: Flags, prior_log_odds: float) -> Floats:
    """Return the predictive log odds; a sample without data gets the prior's."""
    out = np.empty(len(mean))
    for i in range(len(mean)):
        z = mean[i] / math.sqrt(1 + variance[i])
        out[i] = log_cdf(z) - log_cdf(-z) if usable[i] else prior_log_odds
    return out
