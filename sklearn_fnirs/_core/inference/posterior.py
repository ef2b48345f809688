"""The Gaussian posterior for given sites (R&W 3.53), in sample space or in feature space."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.grams import set_products_and_traces, set_weighted_sum
from sklearn_fnirs._core.lanes import WIDTH, load, store, summed, zeros
from sklearn_fnirs._core.linalg import (
    add_gram,
    add_scaled,
    clear,
    dot,
    invert,
    multiply,
    scale,
    set_products,
    sum_of_squares,
    total,
)
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_in_place, driver

BIAS = -1  # the position, among the weights, of the intercept's prior variance (R&W section 2.7)


class Kernel(NamedTuple):
    """K = Σ weights[g] K_g + bias. Of ``grams`` and ``features``, the empty one is not used."""

    grams: Floats  # the K_g, as the module of that name lays them out
    features: Floats  # (n_features, n_samples), ending with the intercept's row of ones
    weight_of_feature: Indices


class Posterior(NamedTuple):
    """N(mean, Σ) at the training samples, with what the search needs. Filled in place."""

    tau: Floats  # the sites that it rests on, all copies of each together
    nu: Floats
    mean: Floats
    variance: Floats
    alpha: Floats  # mean = K alpha
    parts: Floats  # weights[g] K_g alpha, (n_weights, n_samples)
    jacobian: Floats  # of the mean in the log weights, (n_weights, n_samples)
    dof: Floats  # each weight's share of the trace of the hat matrix Σ diag(tau)
    squared_hat_trace: Floats  # one number
    # The matrix that is factorised is B = I + root K root, with root = √tau (R&W 3.67). In feature
    # space it is I + root Φ diag(tau) Φᵀ root, with root = √weights (R&W 2.11).
    root: Floats
    inverse_factor: Floats  # of B = L Lᵀ: the inverse of L
    inverse: Floats  # root B⁻¹ root: (K + 1 / tau)⁻¹, or the covariance of the coefficients
    by_sample: Floats  # in feature space each coefficient's covariance with each sample; or scratch


@compiled
def empty_posterior(kernel: Kernel, n_weights: int) -> Posterior:
    """Return room for a posterior."""
    d, n = kernel.features.shape
    size, vectors, by_weight = d if d else n, np.empty((5, n)), np.empty((2, n_weights, n))
    return Posterior(
        vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], by_weight[0], by_weight[1],
        np.empty(n_weights), np.empty(1), np.empty(size), np.empty((size, size)),
        np.empty((size, size)), np.empty((d, n) if d else (n, WIDTH)),
    )  # fmt: skip


@compiled_in_place
def _invert_b(grams: Floats, weights: Floats, out: Posterior) -> None:
    matrix, root, n = out.inverse, out.root, len(out.root)
    for i in range(n):
        root[i] = math.sqrt(out.tau[i])
    set_weighted_sum(grams, weights, matrix)
    bias = weights[BIAS]
    for i in range(n):
        row, own = matrix[i], root[i]
        for j in range(n):
            row[j] = (row[j] + bias) * own * root[j] if j <= i else 0.0
        row[i] += 1.0
    invert(matrix, out.inverse_factor)


@compiled_in_place
def _in_sample_space(grams: Floats, weights: Floats, out: Posterior) -> None:
    tau, nu, mean, variance, alpha, parts, jacobian, dof, hat, root, factor, inverse, scratch = out
    _invert_b(grams, weights, out)
    n, scaled_nu = len(tau), jacobian[0]
    for i in range(n):
        scaled_nu[i] = nu[i] / root[i]
    for i in range(n):  # two triangular products lose fewer digits than one with the inverse
        row, terms = factor[i], zeros()
        for j in range(0, i + 1, WIDTH):
            terms = terms + load(row, j) * load(scaled_nu, j)
        own = summed(terms)
        for j in range(0, i + 1, WIDTH):
            store(alpha, j, load(alpha, j) + own * load(row, j))
    hat[0], total_dof, squares, entries = 0.0, 0.0, zeros(), zeros()
    for i in range(n):
        row, own, leverage = inverse[i], root[i], 1 - inverse[i, i]
        alpha[i] *= own
        mean[i], variance[i] = (nu[i] - alpha[i]) / tau[i], max(leverage, 0.0) / tau[i]
        hat[0] += 2 * leverage - 1
        total_dof += leverage
        for j in range(0, n, WIDTH):
            plain = load(row, j)
            scaled = plain * own * load(root, j)
            squares, entries = squares + plain * plain, entries + scaled
            store(row, j, scaled)
    hat[0], dof[BIAS] = hat[0] + summed(squares), weights[BIAS] * summed(entries)

    intercept = weights[BIAS] * total(alpha)
    for i in range(n):
        parts[BIAS, i] = intercept
    if len(weights) == 2:  # what the intercept does not explain, the only other part does
        dof[0] = total_dof - dof[BIAS]
        for i in range(n):
            parts[0, i] = mean[i] - intercept
    else:
        set_products_and_traces(grams, alpha, inverse, parts, dof[:BIAS], scratch)
        for g in range(len(weights) + BIAS):
            dof[g] *= weights[g]
            scale(parts[g], weights[g])
    set_products(jacobian, parts, inverse)
    for g in range(len(weights)):
        for i in range(n):
            jacobian[g, i] /= tau[i]


@compiled_in_place
def _in_feature_space(kernel: Kernel, weights: Floats, out: Posterior) -> None:
    tau, nu, mean, variance, alpha, parts, jacobian, dof, hat, root, factor, inverse, scratch = out
    _, features, weight_of_feature = kernel
    d, n = features.shape
    for table in (parts, jacobian, inverse):
        clear(table)
    for i in range(n):
        alpha[i] = math.sqrt(tau[i])
    for j in range(d):
        own = root[j] = math.sqrt(weights[weight_of_feature[j]])
        for i in range(n):
            scratch[j, i] = own * features[j, i] * alpha[i]
        inverse[j, j] = 1.0
    add_gram(inverse, scratch, np.intp(0), n)
    invert(inverse, factor)

    hat[0] = sum_of_squares(inverse)
    for j in range(d):
        dof[weight_of_feature[j]] += 1 - inverse[j, j]
        hat[0] += 1 - 2 * inverse[j, j]
        for k in range(d):
            inverse[j, k] *= root[j] * root[k]
    multiply(scratch, inverse, features)
    for j in range(d):
        g, coefficient = weight_of_feature[j], dot(scratch[j], nu)
        per_weight = coefficient / weights[g] if weights[g] > 0 else 0.0
        for i in range(n):
            parts[g, i] += coefficient * features[j, i]
            jacobian[g, i] += per_weight * scratch[j, i]
            variance[i] += features[j, i] * scratch[j, i]
    for g in range(len(weights)):
        add_scaled(mean, 1.0, parts[g])
    for i in range(n):
        alpha[i] = nu[i] - tau[i] * mean[i]


@driver
def condition(kernel: Kernel, weights: Floats, out: Posterior) -> None:
    """Combine the prior with the sites in ``out``, at the cost of one factorisation."""
    for sums in (out.mean, out.variance, out.alpha, out.dof):
        clear(sums)
    if len(kernel.features):
        _in_feature_space(kernel, weights, out)
    else:
        _in_sample_space(kernel.grams, weights, out)


@compiled_in_place
def covariance_between(kernel: Kernel, posterior: Posterior, i: int, j: int) -> float:
    """Return one entry of Σ."""
    if i == j:
        return posterior.variance[i]
    if len(kernel.features) == 0:
        return -posterior.inverse[i, j] / (posterior.tau[i] * posterior.tau[j])
    result = 0.0
    for k in range(len(kernel.features)):
        result += kernel.features[k, i] * posterior.by_sample[k, j]
    return result
