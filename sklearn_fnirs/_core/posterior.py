"""The Gaussian posterior for given sites, in sample space or in feature space."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import (
    add_gram,
    add_scaled,
    clear,
    dot,
    invert,
    multiply,
    padded,
    set_products,
    sum_of_squares,
)
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_in_place


class Kernel(NamedTuple):
    """A weighted sum of terms, of which the last is the constant bias.

    Either ``grams`` or ``features`` is empty; the other one is the space to work in.
    """

    grams: Floats  # (n_terms - 1, n_samples, n_samples): lower triangles, with zeros above
    features: Floats  # (n_features, n_samples), ending with a row of ones
    term_of_feature: Indices


class Posterior(NamedTuple):
    """The same numbers from either space, down to ``squared_hat_trace``. Filled in place."""

    mean: Floats
    variance: Floats
    alpha: Floats  # mean = kernel @ alpha
    parts: Floats  # each term's part of the mean, (n_terms, n_samples)
    pull: Floats  # derivative of the mean in each term's log weight, (n_terms, n_samples)
    dof: Floats  # each term's share of the trace of the hat matrix
    squared_hat_trace: Floats  # one number
    # The matrix that was inverted is I + root * (kernel, or features' precision) * root.
    root: Floats
    inverse_factor: Floats
    matrix: Floats  # these two are scratch space
    by_sample: Floats


@compiled
def kernel_times(kernel: Kernel, weights: Floats, vector: Floats) -> Floats:
    """Return the product of the kernel, without the bias, and a vector."""
    grams, features, term_of_feature = kernel
    n, out = len(vector), np.zeros(len(vector))
    for j in range(len(features) - 1):
        add_scaled(out, weights[term_of_feature[j]] * dot(features[j], vector), features[j])
    for term in range(len(grams)):
        for i in range(n):
            own, row_sum = weights[term] * vector[i], 0.0
            for j in range(padded(i + 1, n)):
                row_sum += grams[term, i, j] * vector[j]
                out[j] += grams[term, i, j] * own
            out[i] += weights[term] * row_sum - grams[term, i, i] * own
    return out


@compiled
def empty_posterior(kernel: Kernel, n_terms: int) -> Posterior:
    """Return room for a posterior."""
    d, n = kernel.features.shape
    size = d if d else n
    return Posterior(
        np.empty(n), np.empty(n), np.empty(n), np.empty((n_terms, n)), np.empty((n_terms, n)),
        np.empty(n_terms), np.empty(1), np.empty(size), np.empty((size, size)),
        np.empty((size, size)), np.empty((max(d, 1), n)),
    )  # fmt: skip


@compiled_in_place
def _in_sample_space(
    grams: Floats, weights: Floats, precision: Floats, shift: Floats, out: Posterior
) -> None:
    mean, variance, alpha, parts, pull, dof, _, root, inverse_factor, matrix, by_sample = out
    n, n_grams, scaled_shift = len(shift), len(grams), by_sample[0]
    for i in range(n):
        root[i] = math.sqrt(precision[i])
        scaled_shift[i] = shift[i] / root[i]
    clear(matrix)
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
    invert(matrix, inverse_factor)

    # Two triangular products lose fewer digits than one with the inverse.
    for i in range(n):
        add_scaled(alpha, dot(inverse_factor[i], scaled_shift), inverse_factor[i])
    squared_hat_trace = sum_of_squares(matrix)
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
    set_products(pull, parts, matrix)
    for term in range(n_grams + 1):
        for i in range(n):
            pull[term, i] /= precision[i]
    out.squared_hat_trace[0] = squared_hat_trace


@compiled_in_place
def _in_feature_space(
    features: Floats,
    term_of_feature: Indices,
    weights: Floats,
    precision: Floats,
    shift: Floats,
    out: Posterior,
) -> None:
    mean, variance, alpha, parts, pull, dof, _, root, inverse_factor, matrix, scaled = out
    (d, n), site_root = features.shape, alpha
    for i in range(n):
        site_root[i] = math.sqrt(precision[i])
    for j in range(d):
        own = root[j] = math.sqrt(weights[term_of_feature[j]])
        for i in range(n):
            scaled[j, i] = own * features[j, i] * site_root[i]
    clear(matrix)
    add_gram(matrix, scaled, np.intp(0), n)
    for j in range(d):
        matrix[j, j] += 1.0
    invert(matrix, inverse_factor)

    squared_hat_trace = sum_of_squares(matrix)
    for j in range(d):
        dof[term_of_feature[j]] += 1 - matrix[j, j]
        squared_hat_trace += 1 - 2 * matrix[j, j]
        for k in range(d):  # from here on the matrix is the covariance of the coefficients
            matrix[j, k] *= root[j] * root[k]
    covariance = scaled  # of each coefficient with each latent value
    multiply(covariance, matrix, features)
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
    out.squared_hat_trace[0] = squared_hat_trace


@compiled_in_place
def condition(
    kernel: Kernel, weights: Floats, precision: Floats, shift: Floats, out: Posterior
) -> None:
    """Combine the prior with Gaussian sites, at the cost of one factorisation."""
    for sums in (out.mean, out.variance, out.alpha, out.dof):
        clear(sums)
    clear(out.parts)
    clear(out.pull)
    if len(kernel.features):
        _in_feature_space(kernel.features, kernel.term_of_feature, weights, precision, shift, out)
    else:
        _in_sample_space(kernel.grams, weights, precision, shift, out)


@compiled
def quadratic_form(root: Floats, inverse_factor: Floats, vectors: Floats) -> Floats:
    """Return ``v @ (root * inverse * root) @ v`` for each row ``v``, overwriting the rows."""
    for i in range(len(vectors)):
        for j in range(len(root)):
            vectors[i, j] *= root[j]
    whitened = np.empty(vectors.shape)
    set_products(whitened, vectors, inverse_factor)
    out = np.empty(len(vectors))
    for i in range(len(vectors)):
        out[i] = dot(whitened[i], whitened[i])
    return out
