"""Cross-validation of remover, selector, model and prior shift, with no Python between fits."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.calibration import shift_prior
from sklearn_fnirs._core.columns import anova, top_up
from sklearn_fnirs._core.confounds import Confounds, fit_effects, remove_effects
from sklearn_fnirs._core.covariance.shared import Shared
from sklearn_fnirs._core.covariance.term import Term
from sklearn_fnirs._core.linalg import copy
from sklearn_fnirs._core.model.fit import Covariance, fit, predict
from sklearn_fnirs._core.model.samples import Samples, count_samples
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, entry_point

_CLOSE_CALL = 2e-3  # in log odds; five times the tolerance at which a study may stop EP


class Recipe(NamedTuple):
    """A pipeline of our components. Empty arrays switch the optional ones off."""

    confounds: Confounds
    critical_f: Floats  # the selector's threshold, by the two degrees of freedom
    min_features: int
    class_weight: Floats
    train_prior: Floats
    target_prior: Floats
    quick_tol: float  # at which EP stops, unless a call is close


class PackedCovariance(NamedTuple):
    """A ``Covariance`` as arrays with a row per term, which Python can hand to compiled code."""

    table: Indices  # member, kind, normalisation, from_grams, number of blocks and of weights
    edges: Indices
    weight_of_block: Indices
    weights: Floats
    shares: Floats


def pack(covariance: Covariance) -> PackedCovariance:
    """Return the covariance as arrays."""
    terms = [(m, term) for m, member in enumerate(covariance.members) for term in member]
    table = [(m, *term[:3], len(term.weight_of_block), len(term.weights)) for m, term in terms]
    width = max(len(term.edges) for _, term in terms)
    edges, weight_of_block, weights = (
        np.array([np.resize(term[field], width) for _, term in terms]) for field in (3, 4, 5)
    )
    return PackedCovariance(np.array(table), edges, weight_of_block, weights, covariance.shares)


@compiled
def _unpack(packed: PackedCovariance) -> Covariance:
    members = []  # type: list[list[Term]]
    for t in range(len(packed.table)):
        member, kind, normalisation, from_grams, n_blocks, n_weights = packed.table[t]
        term = Term(
            kind, normalisation, from_grams > 0, packed.edges[t, : n_blocks + 1].copy(),
            packed.weight_of_block[t, :n_blocks], packed.weights[t, :n_weights],
        )  # fmt: skip
        if member == len(members):
            members.append([term])
        else:
            members[member].append(term)
    return Covariance(members, packed.shares)


@compiled
def _select(
    X: Floats, train: Indices, y: Floats, recipe: Recipe, edges: Indices, kept_edges: Indices
) -> Floats:
    """Return the columns that pass the selector, and set the blocks' edges among them."""
    codes, selected = np.empty(len(train), np.intp), np.empty(X.shape[1], np.bool_)
    for i in range(len(train)):
        codes[i] = y[train[i]]
    scores, dof = anova(X, train, codes, len(recipe.class_weight))
    for j in range(len(scores)):
        selected[j] = scores[j] > recipe.critical_f[dof[0, j], dof[1, j]]
    top_up(selected, scores, recipe.min_features)
    columns, n_kept = np.empty(len(selected) + 1, np.uintp), 0
    for b in range(len(kept_edges) - 1):
        for j in range(edges[b], edges[b + 1]):
            columns[n_kept] = j
            n_kept += selected[j]
        kept_edges[b + 1] = n_kept
    out = np.empty((len(X), n_kept))
    for i in range(len(X)):
        for j in range(n_kept):
            out[i, j] = X[i, columns[j]]
    return out


@compiled
def _is_close_call(log_proba: Floats, prior: Floats) -> bool:
    """Say whether two classes nearly tie, as they are or net of their prior."""
    for i in range(len(log_proba)):
        for net in (0.0, 1.0):
            best = second = -np.inf
            for k in range(len(prior)):
                value = log_proba[i, k] - net * np.log(prior[k])
                second, best = max(second, min(best, value)), max(best, value)
            if best - second < _CLOSE_CALL:
                return True
    return False


@compiled
def _has_every_class(prior: Floats) -> bool:
    n_present = 0
    for share in prior:
        n_present += share > 0
    return n_present == len(prior)


@entry_point
def predict_folds(
    X: Floats,
    shared: Shared,
    packed: PackedCovariance,
    samples: Samples,
    rows: Indices,
    cuts: Indices,
    recipe: Recipe,
    settings: Settings,
    out: Floats,
    priors: Floats,
) -> None:
    """Write what ``predict`` returns for the test rows into ``out``, and the folds' ``priors``.

    Fold ``f`` trains on ``rows[cuts[2f]:cuts[2f+1]]`` and tests the rows from there to
    ``cuts[2f+2]``. Every fit starts afresh and reads the labels of its training rows only. A fold
    that lacks a class writes nothing.
    """
    covariance, n_done = _unpack(packed), 0
    cleaned = np.empty((len(X) * (len(recipe.confounds.factor) > 0), X.shape[1]))
    for fold in range(len(cuts) // 2):
        train = rows[cuts[2 * fold] : cuts[2 * fold + 1]]
        test, data = rows[cuts[2 * fold + 1] : cuts[2 * fold + 2]], X
        own, n_done = out[n_done:], n_done + len(test)
        if len(cleaned):
            remove_effects(X, recipe.confounds, fit_effects(X, train, recipe.confounds), cleaned)
            data = cleaned
        if recipe.critical_f.size:  # there is then a single term
            edges = covariance.members[0][0].edges
            data = _select(data, train, samples.y, recipe, packed.edges[0], edges)
        counts, prior = count_samples(data, samples, train, recipe.class_weight, settings)
        if len(test) == 0 or not _has_every_class(prior):
            continue
        prior = recipe.train_prior if len(recipe.train_prior) else prior
        target = recipe.target_prior if len(recipe.target_prior) else prior
        copy(prior, priors[fold])
        for tol in (recipe.quick_tol, settings.tol):
            models = fit(covariance, data, shared, samples, train, counts, settings, tol)[0]
            result = predict(covariance, models, data, shared, test, settings.n_classes)
            if len(recipe.target_prior):
                result = shift_prior(result, prior, 1.0, target)
            copy(result, own)
            if tol == settings.tol or not settings.n_classes or not _is_close_call(result, target):
                break
