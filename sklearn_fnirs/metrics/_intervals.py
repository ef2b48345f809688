"""Intervals for the diagnostic measures, with the subject as the unit."""

import numpy as np
from scipy.special import expit, logit

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._jackknife import jackknife_limits, leave_out_weights
from sklearn_fnirs.metrics._measures import weighted_measures

N_DRAWS = 4000
_CELLS_AT_ONCE = 2_000_000
# In cross-validation each pair of subjects meets twice, as test and training case and the other
# way round. Where the model has learned only noise, that doubles the variance.
MOST_INFLATION = 2.0


def variance_inflation(skill: float) -> float:
    """Return how much cross-validation multiplies the variance of a classifier's measures.

    ``skill`` is Youden's index. The better the classes separate, the less a model depends on which
    subjects trained it.
    """
    return MOST_INFLATION - skill**2 if skill > 0 else MOST_INFLATION


def diagnostic_intervals(
    truth: Indices,
    calls: Indices,
    proba: Floats | None,
    subjects: Indices,
    prior: Floats,
    *,
    confidence: float,
    inflation: float,
) -> dict[str, Floats]:
    """Return the lower and upper limit of every measure, along the first axis.

    The limits of a measure that is undefined mean nothing.

    They come from a Bayesian bootstrap, in which all rows of a subject share one weight. As in
    Jeffreys' interval, each class also gets half an imaginary subject who is called right and half
    a one who is called wrong, so that a rate's interval does not collapse at 0% and 100%.
    """
    areas = weighted_measures(truth, calls, proba, leave_out_weights(subjects), prior)["auc"]
    n_classes = len(prior)
    subjects = np.unique(subjects, return_inverse=True)[1]
    n_subjects = subjects.max() + 1
    labels = np.arange(n_classes)
    members = [subjects[truth == label] for label in labels]
    rows_each = [len(rows) / max(len(np.unique(rows)), 1) for rows in members]
    size = np.concatenate([np.ones(len(truth)), rows_each, rows_each])
    subjects = np.concatenate([subjects, n_subjects + np.arange(2 * n_classes)])
    truth = np.concatenate([truth, labels, labels])
    calls = np.concatenate([calls, labels, np.roll(labels, 1)])
    if proba is not None:
        proba = np.concatenate([proba, proba[proba.argmax(axis=0)], proba[proba.argmin(axis=0)]])

    shape = np.repeat([1 / inflation, 0.5], [n_subjects, 2 * n_classes])
    rng = np.random.default_rng(0)  # the same data always give the same interval
    n_draws = N_DRAWS if len(truth) <= 2000 else N_DRAWS // 4
    step = min(n_draws, max(1, _CELLS_AT_ONCE // len(truth)))
    draws, plain = [], []
    for _ in range(0, n_draws, step):
        weights = rng.standard_gamma(shape, (step, len(shape)))[:, subjects] * size
        draws.append(weighted_measures(truth, calls, proba, weights, prior))
        weights[:, -2 * n_classes :] = 0
        plain.append(weighted_measures(truth, calls, proba, weights, prior))
    # Near 100% an imaginary miss outweighs the real ones, so it may widen but never move a limit.
    both = {name: [_limits(each, name, confidence) for each in (draws, plain)] for name in draws[0]}
    limits = {name: np.sort(np.concatenate(each), axis=0)[[0, -1]] for name, each in both.items()}
    # A high AUC pays far more for an imaginary miss than a rate does, so it is spared them where
    # it has a standard error. Its log odds are then close to normal.
    if np.ptp(areas) > 0:
        errors = np.subtract(jackknife_limits(areas, inflation, confidence), areas[0])
        limits["auc"] = expit(logit(areas[0]) + errors / (areas[0] * (1 - areas[0])))
    return limits


def _limits(draws: list[dict[str, Floats]], name: str, confidence: float) -> Floats:
    values = np.concatenate([draw[name] for draw in draws])
    values = np.where(np.isnan(values).all(axis=0), 0, values)  # or NumPy would warn
    return np.nanquantile(values, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
