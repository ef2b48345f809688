"""The Gaussian posterior for given sites, in sample space or in feature space."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import add_gram, add_scaled, dot, invert, padded, products
from sklearn_fnirs._core.runtime import Floats, Indices, compiled


class Kernel(NamedTuple):
    """A weighted sum of terms, of which the last is the constant bias.

    Either ``grams`` or ``features`` is empty; the other one is the space to work in.
    """

    grams: Floats  # (n_terms - 1, n_samples, n_samples): lower triangles, with zeros above
    features: Floats  # (n_features, n_samples), ending with a row of ones
    term_of_feature: Indices


class Posterior(NamedTuple):
    """The same numbers from either space, but for the last two fields."""

    mean: Floats
    variance: Floats
    alpha: Floats  # mean = kernel @ alpha
    parts: Floats  # each term's part of the mean, (n_terms, n_samples)
    pull: Floats  # derivative of the mean in each term's log weight, (n_terms, n_samples)
    dof: Floats  # each term's share of the trace of the hat matrix
    squared_hat_trace: float
    # The matrix that was inverted is I + root * (kernel, or features' precision) * root.
    root: Floats
    inverse_factor: Floats


@compiled
def _in_sample_space(grams: Floats, weights: Floats, precision: Floats, shift: Floats) -> Posterior:
    n, n_grams = len(shift), len(grams)
    root, scaled_shift = np.empty(n), np.empty(n)
    for i in range(n):
        root[i] = math.sqrt(precision[i])
        scaled_shift[i] = shift[i] / root[i]
    matrix = np.zeros((n, n))
    flat = matrix.ravel()
    for term in range(n_grams):
        weight = weights[term]
        for i in range(n):
            for j in range(padded(i + 1, n)):
                matrix[i, j] += weight * grams[term, i, j]
    bias = weights[-1]
    for i in range(n):
        row, own = matrix[i], root[i]
        for j in range(n):
            row[j] = (row[j] + bias) * own * root[j] if j <= i else 0.0
        row[i] += 1.0
    inverse_factor = invert(matrix)

    # Two triangular products lose fewer digits than one with the inverse.
    alpha, mean, variance = np.zeros(n), np.empty(n), np.empty(n)
    for i in range(n):
        add_scaled(alpha, dot(inverse_factor[i], scaled_shift), inverse_factor[i])
    squared_hat_trace = dot(flat, flat)
    dof = np.zeros(n_grams + 1)
    total_dof = total_alpha = 0.0
    for i in range(n):
        row, own = matrix[i], root[i]
        alpha[i] *= own
        mean[i] = (shift[i] - alpha[i]) / precision[i]
        variance[i] = max(1 - row[i], 0.0) / precision[i]
        squared_hat_trace += 1 - 2 * row[i]
        total_dof += 1 - row[i]
        total_alpha += alpha[i]
        row_sum = 0.0
        for j in range(n):  # from here on the matrix is inv(kernel + 1 / precision)
            row[j] *= own * root[j]
            row_sum += row[j]
        dof[-1] += bias * row_sum

    parts = np.zeros((n_grams + 1, n))
    for i in range(n):
        parts[-1, i] = bias * total_alpha
    if n_grams == 1:  # what the bias does not explain, the only other term does
        dof[0] = total_dof - dof[1]
        for i in range(n):
            parts[0, i] = mean[i] - parts[1, i]
    else:
        for term in range(n_grams):
            # One pass gives both: with many channels, reading the matrices is most of the work.
            weight, trace = weights[term], 0.0
            for i in range(n):
                own, row_sum, diagonal = weight * alpha[i], 0.0, grams[term, i, i]
                for j in range(padded(i + 1, n)):
                    entry = grams[term, i, j]
                    trace += entry * matrix[i, j]
                    row_sum += entry * alpha[j]
                    parts[term, j] += entry * own
                trace -= 0.5 * diagonal * matrix[i, i]
                parts[term, i] += weight * row_sum - diagonal * own
            dof[term] = 2 * weight * trace
    pull = products(parts, matrix)
    for term in range(n_grams + 1):
        for i in range(n):
            pull[term, i] /= precision[i]
    return Posterior(
        mean, variance, alpha, parts, pull, dof, squared_hat_trace, root, inverse_factor
    )


@compiled
def _in_feature_space(
    features: Floats, term_of_feature: Indices, weights: Floats, precision: Floats, shift: Floats
) -> Posterior:
    d, n = features.shape
    root, site_root = np.empty(d), np.empty(n)
    for i in range(n):
        site_root[i] = math.sqrt(precision[i])
    scaled = np.empty((d, n))
    for j in range(d):
        own = root[j] = math.sqrt(weights[term_of_feature[j]])
        for i in range(n):
            scaled[j, i] = own * features[j, i] * site_root[i]
    matrix = np.zeros((d, d))
    add_gram(matrix, scaled, np.intp(0), n)
    for j in range(d):
        matrix[j, j] += 1.0
    inverse_factor = invert(matrix)

    dof = np.zeros(len(weights))
    squared_hat_trace = dot(matrix.ravel(), matrix.ravel())
    for j in range(d):
        dof[term_of_feature[j]] += 1 - matrix[j, j]
        squared_hat_trace += 1 - 2 * matrix[j, j]
        for k in range(d):  # from here on the matrix is the covariance of the coefficients
            matrix[j, k] *= root[j] * root[k]
    covariance = np.dot(matrix, features, scaled)  # of each coefficient with each latent value
    mean, variance, alpha = np.zeros(n), np.zeros(n), np.empty(n)
    parts, pull = np.zeros((len(weights), n)), np.zeros((len(weights), n))
    for j in range(d):
        term, coefficient = term_of_feature[j], 0.0
        for i in range(n):
            coefficient += covariance[j, i] * shift[i]
        per_weight = coefficient / weights[term] if weights[term] > 0 else 0.0
        for i in range(n):
            parts[term, i] += coefficient * features[j, i]
            pull[term, i] += per_weight * covariance[j, i]
            variance[i] += features[j, i] * covariance[j, i]
    for term in range(len(weights)):
        add_scaled(mean, 1.0, parts[term])
    for i in range(n):
        alpha[i] = shift[i] - precision[i] * mean[i]
    return Posterior(
        mean, variance, alpha, parts, pull, dof, squared_hat_trace, root, inverse_factor
    )


@compiled
def condition(kernel: Kernel, weights: Floats, precision: Floats, shift: Floats) -> Posterior:
    """Combine the prior with Gaussian sites, at the cost of one factorisation."""
    if len(kernel.features):
        return _in_feature_space(kernel.features, kernel.term_of_feature, weights, precision, shift)
    return _in_sample_space(kernel.grams, weights, precision, shift)


@compiled
def quadratic_form(root: Floats, inverse_factor: Floats, vectors: Floats) -> Floats:
    """Return ``v @ (root * inverse * root) @ v`` for each row ``v``, overwriting the rows."""
    for i in range(len(vectors)):
        for j in range(len(root)):
            vectors[i, j] *= root[j]
    whitened = products(vectors, inverse_factor)
    out = np.empty(len(vectors))
    for i in range(len(vectors)):
        out[i] = dot(whitened[i], whitened[i])
    return out
