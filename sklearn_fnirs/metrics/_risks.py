"""Are the probabilities true, and is acting on them worth it?"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from sklearn_fnirs._utils.validation import Floats, encode_subjects, positive_index
from sklearn_fnirs.metrics._cross_validation import MOST_INFLATION, PESSIMISM
from sklearn_fnirs.metrics._inputs import check_confidence, check_prevalence, read_predictions
from sklearn_fnirs.metrics._jackknife import jackknife_limits, leave_out_weights
from sklearn_fnirs.metrics._measures import divide

_SUREST = 1e-9  # a probability of 0 or 1 has no log odds
_ODDS_SHOWN = 10  # by default, thresholds go up to this multiple of the prevalence's odds


def calibration_line(
    y_true: ArrayLike,
    proba: ArrayLike,
    *,
    pos_label: Any = None,
    prevalence: float | None = None,
    groups: ArrayLike | None = None,
    cross_validated: bool = True,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Return the calibration slope and intercept, with intervals that respect subjects.

    The slope is that of a logistic regression of the labels on the predicted log odds. It is 1 for
    true probabilities, and lower where they are too sure. The intercept is fitted with the slope
    held at 1. It is 0 where the mean risk is right, and negative where the risks are too high.

    Parameters
    ----------
    y_true, proba, pos_label, groups, cross_validated, confidence
        As in :func:`diagnostic_report`.
    prevalence : float, optional
        The prevalence for which ``proba`` holds, if it is not the sample's.

    Returns
    -------
    DataFrame
        The rows ``slope`` and ``intercept``, with the columns ``estimate``, ``lower`` and
        ``upper``. Where the classes' probabilities do not overlap, the slope is NaN.
    """
    check_confidence(confidence)
    sick, risk, scored = _read_risks(y_true, proba, pos_label, prevalence)
    weights = leave_out_weights(encode_subjects(groups, len(scored))[scored])
    weights = _to_prevalence(weights, sick, prevalence)
    log_odds, ones = logit(risk.clip(_SUREST, 1 - _SUREST)), np.ones(len(risk))
    fits = {}
    if sick.any() and not sick.all():
        fits["intercept"] = _logistic(ones[:, None], log_odds, sick, weights)[:, 0]
        cases, controls = log_odds[sick], log_odds[~sick]
        if cases.min() < controls.max() and controls.min() < cases.max():
            standard = (log_odds - log_odds.mean()) / log_odds.std()
            slopes = _logistic(np.column_stack([standard, ones]), 0.0, sick, weights)[:, 0]
            fits["slope"] = slopes / log_odds.std()
    table = pd.DataFrame(np.nan, ["slope", "intercept"], ["estimate", "lower", "upper"])
    for name, values in fits.items():
        inflation = MOST_INFLATION if cross_validated else 1.0
        pessimism = PESSIMISM if cross_validated and name == "slope" else 0.0
        table.loc[name] = values[0], *jackknife_limits(values, inflation, confidence, pessimism)
    return table.rename_axis("measure")


def decision_curve(
    y_true: ArrayLike,
    proba: ArrayLike,
    *,
    pos_label: Any = None,
    prevalence: float | None = None,
    thresholds: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the net benefit of acting on everyone whose risk reaches a threshold.

    Net benefit is the share of those tested who are patients and are found, less the share who are
    false alarms times the threshold's odds. The model is useful at the thresholds where it beats
    both acting on everyone and acting on nobody.

    Parameters
    ----------
    y_true, proba, pos_label
        As in :func:`diagnostic_report`.
    prevalence : float, optional
        The prevalence for which ``proba`` holds, if it is not the sample's.
    thresholds : array-like, optional
        Risks between 0 and 1. By default there are 100, up to ten times the prevalence's odds.

    Returns
    -------
    DataFrame
        A row per ``threshold``, with the columns ``model``, ``treat_all`` and ``treat_none``.
    """
    sick, risk, _ = _read_risks(y_true, proba, pos_label, prevalence)
    if sick.all() or not sick.any():
        raise ValueError("A decision curve needs results for both patients and controls.")
    weights = _to_prevalence(np.ones((1, len(risk))), sick, prevalence)[0]
    share = weights @ sick
    if thresholds is None:
        thresholds = np.linspace(0.01, 1, 100) * expit(logit(share) + np.log(_ODDS_SHOWN))
    cuts = np.atleast_1d(np.asarray(thresholds, dtype=float))
    if cuts.ndim != 1 or not ((cuts >= 0) & (cuts < 1)).all():
        raise ValueError("thresholds must be a list of risks from 0 to below 1 (5% is 0.05).")
    gains = weights * np.where(sick, 1, -(cuts / (1 - cuts))[:, None])
    curves = {
        "model": (gains * (risk >= cuts[:, None])).sum(axis=1),
        "treat_all": gains.sum(axis=1),
    }
    return pd.DataFrame(curves, pd.Index(cuts, name="threshold")).assign(treat_none=0.0)


def _read_risks(
    y_true: ArrayLike, proba: ArrayLike, pos_label: Any, prevalence: float | None
) -> tuple[NDArray[np.bool_], Floats, NDArray[np.bool_]]:
    """Return the class and the risk of each sample with a result, and which samples those are."""
    if prevalence is not None:
        check_prevalence(prevalence)
    classes, truth, _, probabilities = read_predictions(y_true, None, proba, pos_label, None)
    positive = positive_index(classes, pos_label)
    risk = np.asarray(probabilities)[:, positive]
    if not (scored := ~np.isnan(risk)).any():
        raise ValueError("No sample has a result: every prediction is missing.")
    return truth[scored] == positive, risk[scored], scored


def _to_prevalence(weights: Floats, sick: NDArray[np.bool_], prevalence: float | None) -> Floats:
    """Scale each row of weights to a sum of 1, of which the positives hold ``prevalence``."""
    if prevalence is None:
        return divide(weights, weights.sum(axis=1, keepdims=True), 0)
    own_class = np.where(sick, (weights @ sick)[:, None], (weights @ ~sick)[:, None])
    return divide(weights * np.where(sick, prevalence, 1 - prevalence), own_class, 0)


def _logistic(
    design: Floats, offset: Floats | float, sick: NDArray[np.bool_], weights: Floats
) -> Floats:
    """Return the coefficients for the first row of weights, and one Newton step for the others.

    One step is as good for a jackknife, and stays finite where the rest would be separable.
    """

    def log_loss(coef: Floats) -> tuple[float, Floats]:
        log_odds = design @ coef + offset
        loss = weights[0] @ (np.logaddexp(0, log_odds) - sick * log_odds)
        return loss, weights[0] * (expit(log_odds) - sick) @ design

    coef = minimize(log_loss, np.zeros(design.shape[1]), jac=True, tol=1e-10).x
    fitted = expit(design @ coef + offset)
    curvature = design.T * (weights * fitted * (1 - fitted))[:, None] @ design
    return (
        coef + (np.linalg.pinv(curvature) @ (weights * (sick - fitted) @ design)[..., None])[..., 0]
    )
