"""The three steps of every term: fit it, map samples through it, and add up its matrices."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.outliers import PRESENT
from sklearn_fnirs._core.covariance.scaling import apply_scaling, fit_scaling
from sklearn_fnirs._core.covariance.shared import Shared, add_shared, apply_shared, fit_shared
from sklearn_fnirs._core.covariance.stationary import add_stationary, apply_metric, fit_metric
from sklearn_fnirs._core.covariance.term import LINEAR, FittedTerm, Mapped, Metric, Term
from sklearn_fnirs._core.grams import empty_grams, one_gram
from sklearn_fnirs._core.linalg import add_gram, add_products, clear, total
from sklearn_fnirs._core.runtime import (
    Flags,
    Floats,
    Indices,
    Integer,
    compiled,
    compiled_in_place,
    driver,
    entry_point,
)

# Under a linear term, a sample's noise grows with its energy from this share of the mean energy
# on. With few blocks a large amplitude may be the signal itself, so more of it is let pass.
_QUIET_SHARE, _QUIET_BLOCKS = 0.5, 4.0


class Covariances(NamedTuple):
    """Samples against the training samples, under terms that are summed."""

    grams: Floats  # each weight's, or for new samples their weighted sum; empty in feature space
    diagonal: Floats  # (n_weights, n_samples): each sample with itself
    noise: Floats  # of each sample: 1, or more for a loud one
    usable: Flags  # whether it holds any data


@entry_point
def fit_term(
    term: Term,
    X: Floats,
    shared: Shared,
    rows: Indices,
    y: Floats,
    counts: Floats,
    standardize: bool,
    robust: bool,
    loud_is_noisy: bool,
) -> FittedTerm:
    """Learn a term's normalisation from the training samples ``X[rows]``."""
    if term.from_grams:
        scaling = fit_shared(shared, rows, y, counts, robust)
        mapped = apply_shared(shared, scaling, rows)
    else:
        scaling = fit_scaling(term, X, rows, y, counts, standardize or term.kind != LINEAR, robust)
        mapped = apply_scaling(term, scaling, X, rows)
    if term.kind != LINEAR:
        metric, features = fit_metric(term, mapped, counts)
        return FittedTerm(
            scaling, metric, np.inf, Mapped(rows, features, mapped.energy, mapped.state)
        )
    quiet_energy, n_live, nothing = np.inf, 0, np.empty((1, 0))
    for b in range(len(scaling.variance)):
        n_live += scaling.variance[b] > 0
    if loud_is_noisy and n_live:
        quiet_energy = total(scaling.variance) * max(_QUIET_SHARE, _QUIET_BLOCKS / n_live)
    return FittedTerm(scaling, Metric(nothing[:0], nothing[:0], nothing[0]), quiet_energy, mapped)


@entry_point
def map_samples(term: Term, fitted: FittedTerm, X: Floats, shared: Shared, rows: Indices) -> Mapped:
    """Return new samples ``X[rows]`` as the fitted term sees them."""
    if term.from_grams:
        return apply_shared(shared, fitted.scaling, rows)
    mapped = apply_scaling(term, fitted.scaling, X, rows)
    if term.kind == LINEAR:
        return mapped
    return Mapped(rows, apply_metric(fitted.metric, mapped), mapped.energy, mapped.state)


@compiled_in_place
def _add_pairs(matrix: Floats, lower: bool, factor: float, out: Floats) -> None:
    pair = np.uintp(0)
    for i in range(len(matrix)):
        row, n_entries = matrix[i], np.uintp(i + 1 if lower else matrix.shape[1])
        for j in range(n_entries):
            out[pair + j] += factor * row[j]
        pair += n_entries


@compiled
def _add_grams(
    term: Term,
    fitted: FittedTerm,
    mapped: Mapped,
    shared: Shared,
    first_weight: Integer,
    weights: Floats,
    grams: Floats,
) -> None:
    (scaling, metric, _, training), lower, first = fitted, len(weights) == 0, np.intp(0)
    matrix = np.empty((2 if term.from_grams else len(mapped.rows), len(training.rows)))
    for stop in range(1, len(term.weight_of_block) + 1):
        g = term.weight_of_block[first]
        if stop < len(term.weight_of_block) and term.weight_of_block[stop] == g:
            continue  # neighbours under one weight make one product
        out = one_gram(grams, first_weight + g if lower else 0)
        factor = 1.0 if lower else weights[first_weight + g]
        a, b = mapped.features, training.features
        if term.from_grams:
            for block in range(first, stop):
                add_shared(shared, scaling, block, mapped, training, lower, factor, out, matrix)
        else:
            clear(matrix)
            if term.kind != LINEAR:
                add_stationary(term.kind, metric.decay, a, b, lower, matrix)
            elif scaling.edges[stop] > scaling.edges[first] and lower:
                add_gram(matrix, a, scaling.edges[first], scaling.edges[stop])
            elif scaling.edges[stop] > scaling.edges[first]:
                add_products(matrix, a, b, scaling.edges[first], scaling.edges[stop])
            _add_pairs(matrix, lower, factor, out)
        first = np.intp(stop)


@entry_point
def _add_term(
    term: Term,
    fitted: FittedTerm,
    mapped: Mapped,
    shared: Shared,
    first_weight: Integer,
    weights: Floats,
    out: Covariances,
) -> None:
    for i in range(len(mapped.rows)):
        for b in range(len(term.weight_of_block)):
            g = first_weight + term.weight_of_block[b]
            out.diagonal[g, i] = (
                out.diagonal[g, i] + mapped.energy[i, b] if term.kind == LINEAR else 1.0
            )
            out.usable[i] |= mapped.state[i, b] == PRESENT
        out.noise[i] = max(out.noise[i], total(mapped.energy[i]) / fitted.quiet_energy)
    if len(out.grams):
        _add_grams(term, fitted, mapped, shared, first_weight, weights, out.grams)


@driver
def assemble(
    terms: list[Term],
    fitted: list[FittedTerm],
    mapped: list[Mapped],
    shared: Shared,
    with_grams: bool,
    weights: Floats,
) -> Covariances:
    """Return the covariances between the ``mapped`` samples and the training samples.

    While the ``weights`` are unknown and empty, the two are the same samples.
    """
    n_weights, n, first_weight = 0, len(mapped[0].rows), np.intp(0)
    for term in terms:
        n_weights += len(term.weights)
    n_pairs = n * len(fitted[0].training.rows) if len(weights) else n * (n + 1) // 2
    grams = empty_grams(with_grams * (1 if len(weights) else n_weights), n_pairs)
    out = Covariances(grams, np.zeros((n_weights, n)), np.ones(n), np.zeros(n, np.bool_))
    for t in range(len(terms)):
        _add_term(terms[t], fitted[t], mapped[t], shared, first_weight, weights, out)
        first_weight += len(terms[t].weights)
    return out
