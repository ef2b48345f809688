"""Intervals for the diagnostic measures, with the subject as the unit."""

import numpy as np
from scipy.special import expit, logit

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._cross_validation import PESSIMISM, variance_inflation
from sklearn_fnirs.metrics._jackknife import jackknife_error, jackknife_limits, leave_out_weights
from sklearn_fnirs.metrics._measures import divide, weighted_measures

N_DRAWS = 4000
_CELLS_AT_ONCE = 2_000_000


def diagnostic_intervals(
    truth: Indices,
    calls: Indices,
    proba: Floats | None,
    subjects: Indices,
    prior: Floats,
    *,
    confidence: float,
    cross_validated: bool,
) -> dict[str, Floats]:
    """Return the lower and upper limit of every measure, along the first axis.

    The limits of a measure that is undefined mean nothing.
    """
    values = weighted_measures(truth, calls, proba, leave_out_weights(subjects), prior)
    skill = (len(prior) * values["balanced_accuracy"][0] - 1) / (len(prior) - 1)
    inflation, pessimism = (variance_inflation(skill), PESSIMISM) if cross_validated else (1.0, 0.0)
    limits = _bootstrap(truth, calls, proba, subjects, prior, confidence, inflation)
    for name in "log_loss", "brier":
        relative_error = divide(jackknife_error(values[name]), values[name][0], 0)
        limits[name][0] *= np.exp(-pessimism * np.nan_to_num(relative_error))
    # Where the AUC has a standard error, its log odds are close to normal.
    if np.ptp(areas := values["auc"]) > 0:
        errors = np.subtract(jackknife_limits(areas, inflation, confidence, pessimism), areas[0])
        limits["auc"] = expit(logit(areas[0]) + errors / (areas[0] * (1 - areas[0])))
    elif areas[0] == 1:  # some cut calls everyone right, and its balanced accuracy bounds the AUC
        perfect = _bootstrap(truth, truth, None, subjects, prior, confidence, inflation)
        limits["auc"] = perfect["balanced_accuracy"]
    return limits


def _bootstrap(
    truth: Indices,
    calls: Indices,
    proba: Floats | None,
    subjects: Indices,
    prior: Floats,
    confidence: float,
    inflation: float,
) -> dict[str, Floats]:
    """Return the limits of a Bayesian bootstrap, in which all rows of a subject share one weight.

    As in Jeffreys' interval, each class also gets half an imaginary subject who is called right and
    half a one who is called wrong, so that a rate's interval does not collapse at 0% and 100%.
    """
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
    return {name: np.sort(np.concatenate(each), axis=0)[[0, -1]] for name, each in both.items()}


def _limits(draws: list[dict[str, Floats]], name: str, confidence: float) -> Floats:
    values = np.concatenate([draw[name] for draw in draws])
    values = np.where(np.isnan(values).all(axis=0), 0, values)  # or NumPy would warn
    return np.nanquantile(values, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
