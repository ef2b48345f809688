"""The three steps of every term: fit it, map samples through it, and add up its matrices."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.outliers import PRESENT
from sklearn_fnirs._core.covariance.scaling import apply_scaling, fit_scaling
from sklearn_fnirs._core.covariance.shared import Shared, add_shared, apply_shared, fit_shared
from sklearn_fnirs._core.covariance.stationary import add_stationary, apply_metric, fit_metric
from sklearn_fnirs._core.covariance.term import LINEAR, FittedTerm, Mapped, Metric, Term
from sklearn_fnirs._core.linalg import add_gram, add_products, total
from sklearn_fnirs._core.runtime import (
    Flags,
    Floats,
    Indices,
    Integer,
    compiled_in_place,
    driver,
    entry_point,
)

# Under a linear term, a sample's noise grows with its energy from this share of the mean energy
# on. With few blocks a large amplitude may be the signal itself, so more of it is let pass.
_QUIET_SHARE, _QUIET_BLOCKS = 0.5, 4.0


class Covariances(NamedTuple):
    """Samples against the training samples, under terms that are summed."""

    grams: Floats  # (n_weights, n_samples, n_training); empty in feature space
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
def _add_linear(
    term: Term, edges: Indices, a: Floats, b: Floats, lower: bool | np.bool_, out: Floats
) -> None:
    weight_of_block, start = term.weight_of_block, edges[0]
    for block in range(len(weight_of_block)):
        g, stop = weight_of_block[block], edges[block + 1]
        if block + 1 < len(weight_of_block) and weight_of_block[block + 1] == g:
            continue  # neighbours under one weight make one product
        if stop > start and lower:
            add_gram(out[g], a, start, stop)
        elif stop > start:
            add_products(out[g], a, b, start, stop)
        start = stop


@entry_point
def _add_term(
    term: Term,
    fitted: FittedTerm,
    mapped: Mapped,
    shared: Shared,
    lower: bool | np.bool_,
    first_weight: Integer,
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
    if len(out.grams) == 0:
        return
    grams, training = out.grams[first_weight:], fitted.training
    if term.from_grams:
        scratch = np.empty((2, len(training.rows)))
        add_shared(shared, term, fitted.scaling, mapped, training, lower, grams, scratch)
    elif term.kind == LINEAR:
        _add_linear(term, fitted.scaling.edges, mapped.features, training.features, lower, grams)
    else:
        decay = fitted.metric.decay
        add_stationary(term.kind, decay, mapped.features, training.features, lower, grams[0])


@driver
def assemble(
    terms: list[Term],
    fitted: list[FittedTerm],
    mapped: list[Mapped],
    shared: Shared,
    with_grams: bool,
    lower: bool | np.bool_,
) -> Covariances:
    """Return each weight's matrix between the ``mapped`` samples and the training samples.

    With ``lower`` they are the training samples, and only the lower triangles are filled.
    """
    n_weights, n, first_weight = 0, len(mapped[0].rows), np.intp(0)
    for term in terms:
        n_weights += len(term.weights)
    grams = np.zeros((n_weights if with_grams else 0, n, len(fitted[0].training.rows)))
    out = Covariances(grams, np.zeros((n_weights, n)), np.ones(n), np.zeros(n, np.bool_))
    for t in range(len(terms)):
        _add_term(terms[t], fitted[t], mapped[t], shared, lower, first_weight, out)
        first_weight += len(terms[t].weights)
    return out
