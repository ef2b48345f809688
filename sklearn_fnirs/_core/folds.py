"""Cross-validation of remover, selector, classifier and calibrator, with no Python between fits."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import binary
from sklearn_fnirs._core.calibration import deal_folds, fit_sharpness, shift_prior
from sklearn_fnirs._core.classes import (
    class_totals,
    couple,
    pair_problem,
    weigh_classes,
    without_empty,
)
from sklearn_fnirs._core.columns import anova, top_up
from sklearn_fnirs._core.confounds import Confounds, fit_effects, remove_effects
from sklearn_fnirs._core.model import Settings, latent, log_odds
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, compiled, compiled_inline
from sklearn_fnirs._core.shared_grams import Shared, log_odds_from_grams

# A study stops EP earlier than a single fit does. Where a call is close enough for that to
# matter, the fit is repeated at the classifier's own tolerance.
_STUDY_TOL, _CLOSE_CALL = 4e-4, 2e-3


class Recipe(NamedTuple):
    """A pipeline of our components. Empty arrays and zeros switch the optional ones off."""

    confounds: Confounds
    class_weight: Floats
    balanced: bool
    critical_f: Floats  # the selector's threshold, by the two degrees of freedom
    min_features: int
    inner_folds: int
    train_prior: Floats
    target_prior: Floats


class Samples(NamedTuple):
    codes: Indices
    weights: Floats
    subjects: Indices


@compiled
def _take(samples: Samples, rows: Indices) -> Samples:
    n = len(rows)
    codes, weights, subjects = np.empty(n, np.intp), np.empty(n), np.empty(n, np.intp)
    for i in range(n):
        codes[i], weights[i] = samples.codes[rows[i]], samples.weights[rows[i]]
        subjects[i] = samples.subjects[rows[i]]
    return Samples(codes, weights, subjects)


@compiled
def _select(X: Floats, train: Indices, codes: Indices, recipe: Recipe) -> Flags:
    selected, critical = np.ones(X.shape[1], np.bool_), recipe.critical_f
    if critical.size:
        scores, dof = anova(X, train, codes, len(recipe.class_weight))
        for j in range(len(scores)):
            selected[j] = scores[j] > critical[dof[0, j], dof[1, j]]
        top_up(selected, scores, recipe.min_features)
    return selected


@compiled
def _classify(
    X: Floats,
    shared: Shared,
    train: Indices,
    test: Indices,
    seen: Samples,
    recipe: Recipe,
    settings: Settings,
) -> tuple[Floats, Floats]:
    """Return the test rows' log probabilities and the training prior; NaN if a class is absent."""
    n_classes = len(recipe.class_weight)
    selected = _select(X, train, seen.codes, recipe)
    weights = without_empty(X, train, selected, seen.codes, seen.weights, n_classes)
    counts = weigh_classes(seen.codes, weights, recipe.class_weight, recipe.balanced)
    prior = class_totals(seen.codes, counts, n_classes)
    for k in range(n_classes):
        if not prior[k] > 0:
            return np.full((len(test), n_classes), np.nan), prior
    pair_odds, pair = np.empty((n_classes * (n_classes - 1) // 2, len(test))), 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            rows, signs, pair_counts = pair_problem(train, seen.codes, counts, first, second)
            if shared.grams.size:
                odds = log_odds_from_grams(shared, rows, test, signs, pair_counts, settings)
            else:
                model = binary.fit(X, rows, signs, pair_counts, selected, settings)[0]
                mean, variance, usable = latent(model, X, test, settings)
                odds = log_odds(mean, variance, usable, model.prior_log_odds)
            for i in range(len(test)):
                pair_odds[pair, i] = odds[i]
            pair += 1
    return couple(pair_odds, n_classes), prior


@compiled_inline
def _sharpness(
    X: Floats,
    shared: Shared,
    train: Indices,
    samples: Samples,
    prior: Floats,
    recipe: Recipe,
    settings: Settings,
) -> float:
    seen, n = _take(samples, train), len(train)
    folds = deal_folds(seen.codes, seen.subjects, len(prior), recipe.inner_folds)
    held_out, rest, log_proba = (
        np.empty(n, np.intp),
        np.empty(n, np.intp),
        np.empty((n, len(prior))),
    )
    n_done = 0
    for fold in range(recipe.inner_folds):
        n_rest, stop = 0, n_done
        for i in range(n):
            if folds[i] == fold:
                held_out[stop] = train[i]
                stop += 1
            else:
                rest[n_rest] = train[i]
                n_rest += 1
        if stop > n_done:
            inner, test = rest[:n_rest], held_out[n_done:stop]
            result = _classify(X, shared, inner, test, _take(samples, inner), recipe, settings)[0]
            if not math.isnan(result[0, 0]):
                for i in range(len(test)):
                    for k in range(len(prior)):
                        log_proba[n_done + i, k] = result[i, k]
                n_done = stop
    tested = _take(samples, held_out[:n_done])
    return fit_sharpness(log_proba[:n_done], tested.codes, tested.weights, prior)


@compiled
def _is_close_call(log_proba: Floats, sharpness: float) -> bool:
    for i in range(len(log_proba)):
        best = second = -np.inf
        for k in range(log_proba.shape[1]):
            second, best = max(second, min(best, log_proba[i, k])), max(best, log_proba[i, k])
        if best - second < _CLOSE_CALL * sharpness:
            return True
    return False


@compiled
def predict_folds(
    X: Floats,
    shared: Shared,
    samples: Samples,
    rows: Indices,
    cuts: Indices,
    recipe: Recipe,
    settings: Settings,
    out: Floats,
) -> None:
    """Write the test rows' probabilities, fold after fold, into ``out``.

    Fold ``f`` trains on ``rows[cuts[2f]:cuts[2f+1]]`` and tests the rows from there to
    ``cuts[2f+2]``. Every fit starts afresh and reads the labels of its training rows only.
    """
    s = settings
    # The plain evidence is too flat for an early stop to land in the same place.
    # A temperature can magnify an error tenfold.
    early = _STUDY_TOL / 10 if recipe.inner_folds else _STUDY_TOL
    tol = max(s.tol, early) if s.shrink or not s.optimize else s.tol
    quick = Settings(
        s.edges, s.term_of_block, s.weights, s.rbf, s.optimize, s.shrink, s.standardize, s.robust,
        s.calibrate, tol, s.max_iter,
    )  # fmt: skip
    n_done, adjusting = 0, len(recipe.confounds.factor) > 0
    cleaned = np.empty((len(X) * adjusting, X.shape[1]))
    data = cleaned if adjusting else X
    for fold in range(len(cuts) // 2):
        train = rows[cuts[2 * fold] : cuts[2 * fold + 1]]
        test = rows[cuts[2 * fold + 1] : cuts[2 * fold + 2]]
        seen = _take(samples, train)
        if adjusting:
            remove_effects(X, recipe.confounds, fit_effects(X, train, recipe.confounds), cleaned)
        for attempt in (quick, settings):
            log_proba, prior = _classify(data, shared, train, test, seen, recipe, attempt)
            if len(test) == 0 or math.isnan(log_proba[0, 0]):
                break
            if len(recipe.train_prior):
                prior = recipe.train_prior
            sharpness = 1.0
            if recipe.inner_folds:
                sharpness = _sharpness(data, shared, train, samples, prior, recipe, attempt)
            target = recipe.target_prior if len(recipe.target_prior) else prior
            log_proba = shift_prior(log_proba, prior, sharpness, target)
            if attempt.tol == s.tol or not _is_close_call(log_proba, sharpness):
                break
        for i in range(len(test)):
            for k in range(out.shape[1]):
                out[n_done + i, k] = math.exp(log_proba[i, k])
        n_done += len(test)
