"""Fitting the two-class Gaussian process classifier to raw columns."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import rbf
from sklearn_fnirs._core.columns import Scaling, apply_scaling, fit_scaling
from sklearn_fnirs._core.ep import Problem, Solution, run_ep
from sklearn_fnirs._core.evidence import evidence_gradient, log_evidence
from sklearn_fnirs._core.leave_one_out import (
    NO_CORRECTION,
    Correction,
    copies_of_samples,
    fit_correction,
    predict_left_out,
)
from sklearn_fnirs._core.linalg import add_gram, add_scaled, combine
from sklearn_fnirs._core.model import Model, Settings, kernel_diagonal, sample_noise
from sklearn_fnirs._core.posterior import Kernel
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, Integer, compiled, compiled_inline
from sklearn_fnirs._core.search import TYPICAL_BIAS, hyperprior_precision


class Learned(NamedTuple):
    solution: Solution
    noise: Floats  # of each sample
    quiet_energy: float
    prior_log_odds: float
    correction: Correction


class Diagnostics(NamedTuple):
    log_evidence: float
    gradient: Floats
    n_iter: Integer
    converged: bool


def prefers_features(n_samples: int, n_features: int, settings: Settings) -> bool:
    """Say whether feature space is the cheaper one."""
    # It needs two products with the features, but no pass over one Gram matrix per term.
    even = 0.7 if len(settings.weights) == 2 else 1.0
    return not settings.rbf and n_features + 1 < even * n_samples


_prefers_features = compiled(prefers_features)


@compiled
def learn(
    kernel: Kernel,
    energy: Floats,
    variance: Floats,
    signs: Floats,
    counts: Floats,
    n_features: int,
    settings: Settings,
) -> Learned:
    """Run EP, and check its confidence.

    ``energy`` is each sample's sum of squares by block, and ``variance`` each block's variance.
    """
    n_terms = len(settings.weights)
    n_linear = n_terms - 1 - settings.rbf
    term_variance, total_variance, n_live, n_live_terms = np.zeros(n_terms), 0.0, 0, 0
    for b in range(len(variance)):
        term_variance[settings.term_of_block[b]] += variance[b]
        total_variance += variance[b]
        n_live += variance[b] > 0
    for g in range(n_linear):
        n_live_terms += term_variance[g] > 0

    start, n_free = np.ones(n_terms), n_terms * settings.optimize
    for g in range(n_terms):
        if not settings.optimize:
            start[g] = settings.weights[g]
        elif not settings.standardize and term_variance[g] > 0:
            start[g] = 1 / (n_live_terms * term_variance[g])
    hyperprior = np.zeros((n_free, n_free))
    if settings.optimize and settings.shrink:
        hyperprior, start[-1] = hyperprior_precision(n_linear, n_terms), TYPICAL_BIAS

    # With few channels a large amplitude may be the signal itself, so more of it is let pass.
    quiet_energy = np.inf
    if settings.robust and n_live:
        quiet_energy = total_variance * max(0.5, 4 / n_live)
    noise = sample_noise(energy, quiet_energy)
    problem = Problem(kernel, signs, counts, noise, start, hyperprior)
    prior_variance = kernel_diagonal(energy, start, settings)
    solution = run_ep(problem, prior_variance, settings.tol, settings.max_iter)
    correction = NO_CORRECTION
    if settings.calibrate:
        fitted = solution.posterior.mean
        copies = copies_of_samples(fitted, prior_variance, signs, counts, n_features)
        left_out, spread = predict_left_out(problem, solution, copies)
        correction = fit_correction(fitted, left_out, spread, signs, counts, copies)
    positive = negative = 0.0
    for i in range(len(signs)):
        positive += counts[i] * (signs[i] > 0)
        negative += counts[i] * (signs[i] < 0)
    prior_log_odds = math.log(positive) - math.log(negative)
    return Learned(solution, noise, quiet_energy, prior_log_odds, correction)


@compiled
def _term_of_feature(scaling: Scaling, settings: Settings) -> Indices:
    terms = np.empty(len(scaling.columns) + 1, np.intp)
    for b in range(len(scaling.factor)):
        for j in range(scaling.edges[b], scaling.edges[b + 1]):
            terms[j] = settings.term_of_block[b]
    terms[-1] = len(settings.weights) - 1
    return terms


@compiled_inline
def fit(
    X: Floats, rows: Indices, signs: Floats, counts: Floats, selected: Flags, settings: Settings
) -> tuple[Model, Solution, Floats]:
    """Fit to ``X[rows][:, selected]``. Returns the model, EP's solution and the samples' noise."""
    scaling = fit_scaling(X, rows, counts, selected, settings.edges, settings.standardize)
    features, energy, _ = apply_scaling(scaling, X, rows)
    (n, d), terms = features.shape, _term_of_feature(scaling, settings)
    in_features = _prefers_features(n, d, settings)
    grams = np.zeros((0 if in_features else len(settings.weights) - 1, n, n))
    by_feature = np.ones((d + 1 if in_features else 0, n))
    smoothed, rbf_scales = np.zeros((0, 0, 0)), np.zeros(0)
    if in_features:
        for i in range(n):
            for j in range(d):
                by_feature[j, i] = features[i, j]
    else:
        for b in range(len(scaling.factor)):
            start, stop = scaling.edges[b], scaling.edges[b + 1]
            if stop > start:
                add_gram(grams[settings.term_of_block[b]], features, start, stop)
        if settings.rbf:
            smoothed = rbf.smooth(X, rows, scaling, settings.edges)
            rbf_scales = rbf.inverse_length_scales(smoothed, counts)
            rbf.add_rbf(grams[-1], smoothed, smoothed, rbf_scales, lower=True)
    solution, noise, quiet_energy, prior_log_odds, correction = learn(
        Kernel(grams, by_feature, terms), energy, scaling.variance, signs, counts, d, settings
    )

    posterior, coef = solution.posterior, np.zeros(d + 1)
    add_scaled(coef, 1.0, combine(posterior.alpha, features))
    for j in range(d):
        coef[j] *= solution.weights[terms[j]]
    coef[d] = posterior.parts[-1, 0]
    kept = 0 if in_features else n
    model = Model(
        scaling, solution.weights, coef, quiet_energy, prior_log_odds, correction,
        posterior.root, posterior.inverse_factor,
        features[:kept].copy() if in_features else features, posterior.alpha[:kept],
        smoothed, rbf_scales,
    )  # fmt: skip
    return model, solution, noise


@compiled
def fit_and_diagnose(
    X: Floats, rows: Indices, signs: Floats, counts: Floats, settings: Settings
) -> tuple[Model, Diagnostics]:
    """Fit to all columns of ``X[rows]``, and say how it went."""
    model, solution, noise = fit(X, rows, signs, counts, np.ones(X.shape[1], np.bool_), settings)
    posterior, sites, cavities, _, _, n_iter, converged = solution
    evidence = log_evidence(posterior, sites, cavities, signs, counts, noise)
    gradient = np.empty(len(model.weights))
    evidence_gradient(posterior, gradient)
    return model, Diagnostics(evidence, gradient, n_iter, converged)
