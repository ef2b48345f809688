"""The report on predicted scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import beta, norm

from sklearn_fnirs._utils.validation import Floats, encode_subjects
from sklearn_fnirs.metrics._cross_validation import MOST_INFLATION, PESSIMISM
from sklearn_fnirs.metrics._inputs import check_confidence
from sklearn_fnirs.metrics._jackknife import jackknife_error, jackknife_limits, leave_out_weights
from sklearn_fnirs.metrics._report import Estimates
from sklearn_fnirs.metrics._scores import score_measures

_TINY = 1e-12  # keeps a perfect prediction finite on the scales below
# Each measure's way to a scale on which more is better and errors are near normal, and back.
_LOG = (lambda value: -np.log(np.maximum(value, np.finfo(float).tiny)), lambda z: np.exp(-z))
_SCALES: dict[str, tuple[Any, Any]] = {
    "mae": _LOG,
    "rmse": _LOG,
    "r2": (lambda r2: -np.log(np.maximum(1 - r2, _TINY)), lambda z: -np.expm1(-z)),
    "correlation": (lambda r: np.arctanh(r * (1 - _TINY)), np.tanh),
}


@dataclass(frozen=True, repr=False, eq=False)
class RegressionReport(Estimates):
    """What :func:`regression_report` returns.

    Each measure is also an attribute and a key: ``report.r2`` or ``report["r2"]``.

    Attributes
    ----------
    estimates : dict of str to float
        ``mae`` and ``rmse``, in the score's unit; ``r2``; ``correlation``; and ``coverage``, the
        share of scores inside their 95% predictive interval. An undefined value is NaN.
    intervals : dict of str to (float, float)
        The lower and upper limit of each measure.
    n_no_result : int
        The samples without a prediction. They enter no measure.
    n_subjects : int
        The number of subjects with a result.
    confidence : float or None
        The level of the intervals.
    cross_validated : bool
        Whether the intervals allow for overlapping training sets.
    """

    n_no_result: int

    def __repr__(self) -> str:
        title = f"Regression report on {self.n_subjects} subjects"
        return "\n".join([title, *self._notes(self.n_no_result), self._table()])


def regression_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    std: ArrayLike | None = None,
    train_mean: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    cross_validated: bool = True,
    confidence: float | None = 0.95,
) -> RegressionReport:
    """Measure predicted scores, with intervals that respect subjects.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true scores.
    y_pred : array-like of shape (n_samples,)
        The predicted scores. NaN means "no result".
    std : array-like of shape (n_samples,), optional
        The standard deviation of each prediction, as from ``predict(X, return_std=True)``.
        Without it, ``coverage`` is NaN.
    train_mean : array-like of shape (n_samples,), optional
        The mean score of the subjects that each prediction was trained on. R² then compares the
        model with predicting that mean, and the correlation is 0 on noise instead of negative.
    groups : array-like of shape (n_samples,), optional
        Each sample's subject. By default each sample is a subject.
    cross_validated : bool, default=True
        Widen the intervals for overlapping training sets. Pass False when one fitted model
        predicted a separate cohort.
    confidence : float or None, default=0.95
        The level of the intervals. None skips them.

    Returns
    -------
    RegressionReport

    Examples
    --------
    >>> regression_report([10, 14, 20, 24], [12, 13, 17, 22]).mae
    2.0
    """
    if confidence is not None:
        check_confidence(confidence)
    n_samples = np.size(y_true)
    scored = ~np.isnan(_numbers("y_pred", y_pred, n_samples))
    if not scored.any():
        raise ValueError("No sample has a result: every prediction is missing.")

    def column(name: str, values: ArrayLike) -> Floats:
        numbers = _numbers(name, values, n_samples)
        if (bad := scored & ~np.isfinite(numbers)).any():
            raise ValueError(f"{name} is missing or infinite for sample {bad.argmax()}.")
        return numbers[scored, None]

    truth, predicted = column("y_true", y_true), column("y_pred", y_pred)
    subjects = encode_subjects(groups, n_samples)[scored]
    n_subjects = len(np.unique(subjects))
    means = None if train_mean is None else column("train_mean", train_mean)
    values = score_measures(truth, predicted, means, leave_out_weights(subjects).T)
    estimates = {name: float(each[0]) for name, each in values.items()} | {"coverage": np.nan}
    if std is not None:
        if ((spread := column("std", std)) < 0).any():
            raise ValueError("std must not be negative.")
        estimates["coverage"] = float(np.mean(abs(truth - predicted) <= norm.ppf(0.975) * spread))

    intervals = dict.fromkeys(estimates, (np.nan, np.nan))
    if confidence is not None and n_subjects > 2:
        intervals |= _intervals(values, confidence, cross_validated)
        if std is not None:  # Jeffreys' interval, with each subject counted once
            share = estimates["coverage"]
            inside, outside = n_subjects * share, n_subjects * (1 - share)
            lower, upper = beta.interval(confidence, inside + 0.5, outside + 0.5)
            intervals["coverage"] = float(min(lower, share)), float(max(upper, share))
    return RegressionReport(
        estimates,
        intervals,
        int((~scored).sum()),
        n_subjects=n_subjects,
        confidence=confidence,
        cross_validated=cross_validated,
    )


def _intervals(
    values: dict[str, Floats], confidence: float, cross_validated: bool
) -> dict[str, tuple[float, float]]:
    scaled = {name: there(values[name]) for name, (there, _) in _SCALES.items()}
    # The folds share what the model gains over the mean, but not the spread of the scores, which
    # is most of a weak model's error. On the scale of the errors, that gain is half of R²'s value.
    gain, intervals = jackknife_error(scaled["r2"] / 2) ** 2, {}
    for name, (_, back) in _SCALES.items():
        inflation, pessimism = (MOST_INFLATION, PESSIMISM) if cross_validated else (1.0, 0.0)
        if name in ("mae", "rmse") and gain < (own := jackknife_error(scaled[name]) ** 2):
            inflation = min(inflation, 1 + gain / own)
        with np.errstate(over="ignore"):
            ends = back(np.array(jackknife_limits(scaled[name], inflation, confidence, pessimism)))
        intervals[name] = float(ends.min()), float(ends.max())
    return intervals


def _numbers(name: str, values: ArrayLike, n_samples: int) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers. For classes, use diagnostic_report.") from None
    if numbers.shape != (n_samples,):
        raise ValueError(f"{name} has shape {numbers.shape}, expected ({n_samples},).")
    return numbers
