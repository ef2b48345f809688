"""Demirci et al.'s comparisons of networks, control groups and sites."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from sklearn_fnirs._utils.validation import check_number, encode_subjects
from sklearn_fnirs.model_selection._studies.pursuit_results import PursuitComparison, PursuitSweep
from sklearn_fnirs.model_selection._studies.pursuit_sweep import (
    as_samples,
    find_positives,
    pursuit_sweep,
    take_samples,
)
from sklearn_fnirs.pursuit._path import make_folds


def pursuit_comparison(
    estimator: BaseEstimator | Mapping[Hashable, BaseEstimator],
    Xs: Mapping[Hashable, Any],
    y: ArrayLike,
    **options: Any,
) -> PursuitComparison:
    """Compare networks or tasks on the same subjects and folds.

    Parameters
    ----------
    estimator : estimator, or a dict of one for each name
        As in `pursuit_sweep`.
    Xs : dict
        The maps or runs of each network or task, by name, with the subjects in one order.
    y : array of shape (n_samples,)
        Two classes.
    **options
        Keywords of `pursuit_sweep`.

    Returns
    -------
    PursuitComparison
        One sweep per name, and in ``chosen`` that of picking the name by inner validation.
    """
    if not isinstance(Xs, Mapping) or not Xs:
        raise TypeError('Xs must be a dict of maps by name, such as {"temporal": X1, "task": X2}.')
    estimators = estimator if isinstance(estimator, Mapping) else dict.fromkeys(Xs, estimator)
    if estimators.keys() != Xs.keys():
        raise ValueError(f"There are estimators for {list(estimators)} but data for {list(Xs)}.")
    # Every entry is checked against y before the first is run.
    labels = [
        find_positives(estimators[name], y, len(as_samples(X)), options.get("pos_label"))
        for name, X in Xs.items()
    ]
    positive, options["pos_label"] = labels[0]
    if options.get("cv") is not None:
        # Split once: a shuffling splitter would give each entry other folds.
        options["cv"] = make_folds(options["cv"], positive, options.get("groups"))
    sweeps = {name: pursuit_sweep(estimators[name], X, y, **options) for name, X in Xs.items()}
    return PursuitComparison(sweeps, chosen=_choose_inside_folds(list(sweeps.values())))


def _choose_inside_folds(sweeps: list[PursuitSweep]) -> PursuitSweep | None:
    separations = np.array([sweep.inner_separation for sweep in sweeps])
    if np.isnan(separations).any():
        return None
    best = separations.argmax(axis=0), *np.indices(separations.shape[1:])
    saw = [sweep.ica_saw_test_subjects for sweep in sweeps]
    return replace(
        sweeps[0],
        alarms=np.array([sweep.alarms for sweep in sweeps])[best],
        n_components_used=np.array([sweep.n_components_used for sweep in sweeps])[best],
        inner_separation=separations[best],
        ica_saw_test_subjects=max(saw, key=[False, None, True].index),
    )


def pursuit_control_draws(
    estimator: BaseEstimator,
    X: Any,
    y: ArrayLike,
    *,
    n_draws: int = 15,
    n_controls: int | None = None,
    groups: ArrayLike | None = None,
    random_state: Any = 0,
    **options: Any,
) -> PursuitComparison:
    """Repeat `pursuit_sweep` with all patients and random subsets of the controls.

    The spread between draws shows how much the choice of controls matters. The draws share their
    patients, so it is not a confidence interval.

    Parameters
    ----------
    estimator, X, y, groups
        As in `pursuit_sweep`.
    n_draws : int, default=15
        Number of control groups.
    n_controls : int or None, default=None
        Control subjects in each. None takes as many as there are patients.
    random_state : int, RandomState or None, default=0
        Seed of the draws.
    **options
        Keywords of `pursuit_sweep`.

    Returns
    -------
    PursuitComparison
        One sweep per draw, numbered from 0.
    """
    check_number("n_draws", n_draws, 2, integer=True)
    X = as_samples(X)
    positive, _ = find_positives(estimator, y, len(X), options.get("pos_label"))
    subjects = encode_subjects(groups, len(X))
    patients, controls = np.unique(subjects[positive]), np.unique(subjects[~positive])
    if np.isin(patients, controls).any():
        raise ValueError("Some subjects have both labels, so there is no control group to draw.")
    n_controls = len(patients) if n_controls is None else n_controls
    check_number("n_controls", n_controls, 3, integer=True)
    if n_controls >= len(controls):
        raise ValueError(
            f"Drawing {n_controls} of {len(controls)} controls cannot give different groups. Pass "
            "a smaller n_controls."
        )
    rng = check_random_state(random_state)
    sweeps = {}
    for draw in range(n_draws):
        drawn = rng.choice(controls, n_controls, replace=False)
        rows = np.flatnonzero(positive | np.isin(subjects, drawn))
        sweep = pursuit_sweep(
            estimator,
            take_samples(X, rows),
            np.asarray(y)[rows],
            groups=None if groups is None else subjects[rows],
            **options,
        )
        sweeps[draw] = replace(sweep, samples=rows[sweep.samples])
    return PursuitComparison(sweeps, repeats=True)


def pursuit_sites(
    estimator: BaseEstimator, X: Any, y: ArrayLike, sites: ArrayLike, **options: Any
) -> PursuitComparison:
    """Run `pursuit_sweep` on the pooled sites, and with each site held out.

    Pooled rates are inflated when the share of patients differs between sites, since the site
    then gives the label away. Held-out rates are what a new site can expect.

    Parameters
    ----------
    estimator, X, y
        As in `pursuit_sweep`.
    sites : array of shape (n_samples,)
        Each sample's site.
    **options
        Keywords of `pursuit_sweep`; ``cv`` applies to the pooled analysis.

    Returns
    -------
    PursuitComparison
        With the entries ``"pooled"``, and for each site ``"pooled, at SITE"`` and
        ``"SITE held out"``.
    """
    sites, X = np.asarray(sites), as_samples(X)
    if sites.shape != (len(X),) or pd.isna(sites).any() or len(set(sites)) < 2:
        raise ValueError(f"sites must name one of two or more sites for each of {len(X)} samples.")
    positive, _ = find_positives(estimator, y, len(X), options.get("pos_label"))
    subjects = encode_subjects(options.get("groups"), len(X))
    members = {site: sites == site for site in np.unique(sites).tolist()}
    folds = []
    for site, here in members.items():
        # A subject who was scanned at several sites is never trained on while being tested.
        train = np.flatnonzero(~np.isin(subjects, subjects[here]))
        if len(set(positive[train])) < 2:
            raise ValueError(
                f"Without site {site!r}, one class has no subject left: site and label cannot be "
                "told apart in this cohort."
            )
        folds.append((train, np.flatnonzero(here)))
    pooled = pursuit_sweep(estimator, X, y, **options)
    held_out = pursuit_sweep(estimator, X, y, **{**options, "cv": folds})
    sweeps = {"pooled": pooled}
    for site, here in members.items():
        sweeps[f"pooled, at {site}"] = pooled.subset(here)
        sweeps[f"{site} held out"] = held_out.subset(here)
    return PursuitComparison(sweeps)
