"""One Gaussian process, whose kernel is a weighted sum of terms and a bias."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.assembly import Covariances, assemble, fit_term, map_samples
from sklearn_fnirs._core.covariance.shared import Shared
from sklearn_fnirs._core.covariance.term import LINEAR, FittedTerm, Scaling, Term
from sklearn_fnirs._core.inference.ep import empty_approximation
from sklearn_fnirs._core.inference.evidence import evidence_gradient, log_evidence
from sklearn_fnirs._core.inference.leave_one_out import independence, predict_left_out
from sklearn_fnirs._core.inference.likelihood import Likelihood
from sklearn_fnirs._core.inference.optimise import infer
from sklearn_fnirs._core.inference.posterior import BIAS, Kernel
from sklearn_fnirs._core.inference.search import Hyperprior
from sklearn_fnirs._core.linalg import add_scaled, copy, dot, scale, set_products, total
from sklearn_fnirs._core.model.samples import Training
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled, driver, entry_point

# The hyperprior: the variances of each log weight around its term's level, and of the log bias.
_OWN_VARIANCE, _BIAS_VARIANCE = 1.0, 1.0
# The bias is centred high. A narrow prior on the intercept would pull probabilities toward a half
# and away from the training prior, which a prior shift then overcorrects.
_TYPICAL_BIAS = 20.0
# Feature space needs two products with the features, so it pays only this far below the number of
# samples; unless it also spares a pass over several Gram matrices.
_FEATURES_PER_SAMPLE = 0.7
_FEW_DEGREES = 5.0  # of freedom: so plain a fit cannot recognise a person


class Solution(NamedTuple):
    """What prediction needs of the posterior. In feature space, alpha weighs the features."""

    weights: Floats  # of the terms, then the bias
    noise: float  # the variance for a quiet sample
    alpha: Floats
    root: Floats
    inverse_factor: Floats
    weight_of_feature: Indices  # empty in sample space


class Diagnostics(NamedTuple):
    """How a fit went."""

    centre: float  # the mean fitted value
    left_out: Floats  # with calibration, each sample's leave-one-out mean,
    spread: Floats  # and its variance with the noise
    independence: float  # 0 if it cannot be told
    log_evidence: float
    gradient: Floats
    n_iter: int
    converged: bool


class Process(NamedTuple):
    """A fitted Gaussian process."""

    terms: list[FittedTerm]
    solution: Solution


@driver
def prefers_features(terms: list[Term], n_samples: int, n_features: int) -> bool:
    """Say whether feature space is possible, and the cheaper one."""
    first = terms[0]
    most = n_samples * (_FEATURES_PER_SAMPLE if len(first.weights) == 1 else 1.0)
    return (
        len(terms) == 1 and first.kind == LINEAR and not first.from_grams and n_features + 1 < most
    )


@compiled
def _kernel(term: Term, fitted: FittedTerm, grams: Floats) -> Kernel:
    features, edges = fitted.training.features, fitted.scaling.edges
    d = 0 if len(grams) else edges[-1] + 1
    by_feature = np.ones((d, len(fitted.training.rows)))
    weight_of_feature = np.full(d, BIAS, np.intp)
    for b in range(len(edges) - 1 if d else 0):
        for j in range(edges[b], edges[b + 1]):
            weight_of_feature[j] = term.weight_of_block[b]
            for i in range(len(features)):
                by_feature[j, i] = features[i, j]
    return Kernel(grams, by_feature, weight_of_feature)


@compiled
def _start_weights(term: Term, scaling: Scaling, n_weights: int, settings: Settings) -> Floats:
    """Return the fixed weights, or else those that give each term a variance of 1."""
    start, variance, n_live = np.ones(n_weights), np.zeros(len(term.weights)), 0
    if not settings.optimize:
        copy(term.weights, start)
        start[BIAS] = settings.bias
        return start
    for b in range(len(scaling.variance) if not scaling.centred else 0):
        n_live += variance[term.weight_of_block[b]] == 0 and scaling.variance[b] > 0
        variance[term.weight_of_block[b]] += scaling.variance[b]
    for g in range(len(variance)):
        start[g] = 1 / (n_live * variance[g]) if variance[g] > 0 else 1.0
    start[BIAS] = _TYPICAL_BIAS if settings.shrink else 1.0
    return start


@compiled
def _hyperprior(n_first: int, n_weights: int, shrink: bool, level_variance: float) -> Hyperprior:
    """Return it with the first term's common level integrated out. Others have one weight."""
    diagonal, shared = np.zeros(n_weights), np.zeros(n_weights)
    for g in range(n_weights if shrink else 0):
        diagonal[g] = 1 / (_OWN_VARIANCE + level_variance)
        if g < n_first:
            diagonal[g] = 1 / _OWN_VARIANCE
            shared[g] = (n_first * _OWN_VARIANCE + _OWN_VARIANCE**2 / level_variance) ** -0.5
    diagonal[BIAS] = shrink / _BIAS_VARIANCE
    return Hyperprior(diagonal, shared, level_variance)


@compiled
def _prior_variance(diagonal: Floats, weights: Floats) -> Floats:
    out = np.zeros(diagonal.shape[1])
    for g in range(len(diagonal)):
        add_scaled(out, weights[g], diagonal[g])
    return out


@entry_point
def _solve(
    term: Term,
    fitted: FittedTerm,
    covariances: Covariances,
    training: Training,
    settings: Settings,
    level_variance: float,
    tol: float,
) -> tuple[Solution, Diagnostics]:
    """Run inference. ``term`` is the first, which alone can have several weights."""
    grams, diagonal, noise, _ = covariances
    kernel, counts, gaussian = _kernel(term, fitted, grams), training.counts, not settings.n_classes
    start = _start_weights(term, fitted.scaling, len(diagonal) + 1, settings)
    scale(noise, settings.noise if gaussian and not settings.optimize else 1.0)
    likelihood = Likelihood(gaussian, training.y, noise, counts, training.held_out)
    hyperprior = _hyperprior(
        len(term.weights), len(start), settings.optimize and settings.shrink, level_variance
    )
    approximation, iteration = empty_approximation(kernel, likelihood, start, hyperprior)
    prior_variance, max_iter = _prior_variance(diagonal, start), settings.max_iter
    n_iter, converged = infer(
        approximation, iteration, prior_variance, settings.optimize, tol, max_iter
    )

    _, _, _, weights, _, sites, posterior, cavities, _ = approximation
    alpha = np.empty(len(posterior.root))
    for j in range(len(alpha)):
        alpha[j] = posterior.alpha[j] if len(grams) else dot(posterior.by_sample[j], posterior.nu)
    solution = Solution(
        weights, noise[0] if gaussian else 1.0, alpha, posterior.root, posterior.inverse_factor,
        kernel.weight_of_feature,
    )  # fmt: skip
    evidence, gradient, left_out, spread = np.nan, np.empty(len(weights)), posterior.mean, noise
    if settings.diagnose:
        evidence = log_evidence(posterior, sites, cavities, likelihood)
        evidence_gradient(posterior, gradient)
    evenness = 0.0
    if settings.calibrate:
        left_out, spread = predict_left_out(
            approximation, settings.optimize, training.subject_edges
        )
        if len(grams) and training.recognisable and total(posterior.dof) > _FEW_DEGREES:
            evenness = independence(posterior, counts, training.subject_edges)
    centre = dot(posterior.mean, counts) / total(counts)
    return solution, Diagnostics(
        centre, left_out, spread, evenness, evidence, gradient, n_iter, converged
    )


@driver
def fit_process(
    terms: list[Term],
    X: Floats,
    shared: Shared,
    training: Training,
    settings: Settings,
    level_variance: float,
    tol: float,
) -> tuple[Process, Diagnostics]:
    """Fit the terms' normalisations, and then the weights and the posterior."""
    rows, y, counts = training.rows, training.y, training.counts
    robust, loud_is_noisy = settings.robust, settings.robust and settings.n_classes > 0
    fitted, mapped = [], []
    for term in terms:
        own = fit_term(
            term, X, shared, rows, y, counts, settings.standardize, robust, loud_is_noisy
        )
        fitted.append(own)
        mapped.append(own.training)
    with_grams = not prefers_features(terms, len(rows), fitted[0].scaling.edges[-1])
    covariances = assemble(terms, fitted, mapped, shared, with_grams, np.empty(0))
    solution, diagnostics = _solve(
        terms[0], fitted[0], covariances, training, settings, level_variance, tol
    )
    return Process(fitted, solution), diagnostics


@entry_point
def _predict(
    solution: Solution, covariances: Covariances, features: Floats, mean: Floats, spread: Floats
) -> None:
    """Set the latent means, and the variances with the noise (R&W 3.60, 3.61 and 2.11)."""
    weights, noise, alpha, root, inverse_factor, weight_of_feature = solution
    grams, diagonal, loudness, _ = covariances
    basis, prior_variance = np.empty((len(mean), len(alpha))), _prior_variance(diagonal, weights)
    for i in range(len(mean)):
        for j in range(len(alpha)):
            basis[i, j] = weights[BIAS] + grams.flat[i * len(alpha) + j] if len(grams) else 1.0
        for j in range(len(weight_of_feature) + BIAS):  # what is left is in the constant columns
            basis[i, j] = features[i, j]
            prior_variance[i] -= weights[weight_of_feature[j]] * features[i, j] ** 2
        mean[i] = dot(basis[i], alpha)
        for j in range(len(alpha)):
            basis[i, j] *= root[j]
    whitened = np.empty(basis.shape)
    set_products(whitened, basis, inverse_factor)
    for i in range(len(mean)):
        square = dot(whitened[i], whitened[i])
        variance = prior_variance[i] + (weights[BIAS] - square if len(grams) else square)
        spread[i] = max(variance, 0.0) + noise * loudness[i]


@driver
def predict_process(
    terms: list[Term],
    process: Process,
    X: Floats,
    shared: Shared,
    rows: Indices,
    mean: Floats,
    spread: Floats,
) -> Flags:
    """Set the predictive moments of ``X[rows]``, and return which rows hold any data."""
    mapped = []
    for t in range(len(terms)):
        mapped.append(map_samples(terms[t], process.terms[t], X, shared, rows))
    with_grams = len(process.solution.weight_of_feature) == 0
    weights = process.solution.weights
    covariances = assemble(terms, process.terms, mapped, shared, with_grams, weights)
    _predict(process.solution, covariances, mapped[0].features, mean, spread)
    return covariances.usable
