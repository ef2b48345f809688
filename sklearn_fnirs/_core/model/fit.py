"""Fitting and predicting, from weighted rows to probabilities or scores."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.shared import Shared
from sklearn_fnirs._core.covariance.term import Term
from sklearn_fnirs._core.model.classes import couple, set_log_odds
from sklearn_fnirs._core.model.committee import Committee, combine, fit_committee
from sklearn_fnirs._core.model.process import Diagnostics, Process, fit_process, predict_process
from sklearn_fnirs._core.model.samples import Samples, training_set
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import Flags, Floats, Indices, driver, entry_point

# The prior variance of a term's log weights taken together. Among several members it is halved:
# their gains set their say, and a level that is free to drift only fits noise and slows the search.
_LEVEL_VARIANCE, _MEMBER_LEVEL_VARIANCE = 4.0, 2.0


class Covariance(NamedTuple):
    """A whole kernel: the terms of each member of the committee, and its prior share."""

    members: list[list[Term]]
    shares: Floats


class Model(NamedTuple):
    """What is learned for one pair of classes, or for a score."""

    processes: list[Process]
    committee: Committee


@entry_point
def _set_member(diagnostics: Diagnostics, m: int, centre: Floats, moments: Floats) -> None:
    centre[m] = diagnostics.centre
    for i in range(moments.shape[2]):
        moments[0, m, i], moments[1, m, i] = diagnostics.left_out[i], diagnostics.spread[i]


@driver
def fit(
    covariance: Covariance,
    X: Floats,
    shared: Shared,
    samples: Samples,
    rows: Indices,
    counts: Floats,
    settings: Settings,
    tol: float,
) -> tuple[list[Model], list[Diagnostics]]:
    """Fit a model to ``X[rows]`` for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ...

    A score has one model. The diagnostics go member by member, pair after pair.
    """
    models, diagnostics, n_members = [], [], len(covariance.members)
    level_variance = _LEVEL_VARIANCE if n_members == 1 else _MEMBER_LEVEL_VARIANCE
    for first in range(max(settings.n_classes, 2)):
        for second in range(first + 1, max(settings.n_classes, 2)):
            training = training_set(X, samples, rows, counts, (first, second), settings)
            centre, moments = np.empty(n_members), np.empty((2, n_members, len(training.rows)))
            processes, independence = [], 0.0
            for m in range(n_members):
                process, own = fit_process(
                    covariance.members[m], X, shared, training, settings, level_variance, tol
                )
                _set_member(own, m, centre, moments)
                independence = max(independence, own.independence)
                processes.append(process)
                diagnostics.append(own)
            shares, independence = covariance.shares, independence if independence > 0 else 1.0
            committee = fit_committee(
                shares, centre, moments[0], moments[1], independence, training, settings
            )
            models.append(Model(processes, committee))
    return models, diagnostics


@driver
def predict_members(
    covariance: Covariance, model: Model, X: Floats, shared: Shared, rows: Indices
) -> tuple[Floats, Floats, Flags]:
    """Return each member's latent means and spreads, and which rows hold any data."""
    moments = np.empty((2, len(model.processes), len(rows)))
    usable = np.zeros(len(rows), np.bool_)
    for m in range(len(model.processes)):
        terms, process = covariance.members[m], model.processes[m]
        seen = predict_process(terms, process, X, shared, rows, moments[0, m], moments[1, m])
        np.logical_or(usable, seen, usable)
    return moments[0], moments[1], usable


@entry_point
def _scores(committee: Committee, mean: Floats, spread: Floats, usable: Flags) -> Floats:
    out = np.empty((len(mean), 2))
    for i in range(len(mean)):
        out[i, 0] = mean[i] if usable[i] else committee.prior
        out[i, 1] = spread[i] if usable[i] else committee.prior_variance
    return out


@driver
def predict(
    covariance: Covariance,
    models: list[Model],
    X: Floats,
    shared: Shared,
    rows: Indices,
    n_classes: int,
) -> Floats:
    """Return the log probabilities of ``X[rows]``, or a score's means and variances, as columns."""
    log_odds = np.empty((len(models), len(rows)))
    for pair in range(len(models)):
        committee = models[pair].committee
        means, spreads, usable = predict_members(covariance, models[pair], X, shared, rows)
        mean, spread = combine(committee, means, spreads, n_classes == 0)
        if n_classes == 0:
            return _scores(committee, mean, spread, usable)
        set_log_odds(mean, spread, usable, committee.prior, log_odds[pair])
    return couple(log_odds, n_classes)
