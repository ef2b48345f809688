"""The diagnostic measures as scikit-learn scorers."""

from typing import Any

import numpy as np

from sklearn_fnirs._utils.validation import check_option, unwrap_epochs
from sklearn_fnirs.metrics._measures import FROM_PROBABILITIES, RATES
from sklearn_fnirs.metrics._report import diagnostic_report

_LOSSES = ("lr_negative", "log_loss", "brier")


class DiagnosticScorer:
    """What :func:`diagnostic_scorer` returns."""

    def __init__(self, measure: str, pos_label: Any, prevalence: float | None) -> None:
        self.measure, self.pos_label, self.prevalence = measure, pos_label, prevalence

    def __call__(self, estimator: Any, X: Any, y_true: Any) -> float:
        proba = estimator.predict_proba(X) if self.measure in FROM_PROBABILITIES else None
        y_pred = np.asarray(estimator.predict(X), dtype=object)
        cells = np.asarray(unwrap_epochs(X))
        if cells.dtype.kind == "f":
            y_pred[np.isnan(cells).reshape(len(cells), -1).all(axis=1)] = None
        if all(label is None for label in y_pred):
            return np.nan
        value = diagnostic_report(
            y_true,
            y_pred,
            proba=proba,
            pos_label=self.pos_label,
            prevalence=self.prevalence,
            labels=estimator.classes_,
            confidence=None,
        )[self.measure]
        return -value if self.measure in _LOSSES else value

    def __repr__(self) -> str:
        return (
            f"diagnostic_scorer({self.measure!r}, pos_label={self.pos_label!r}, "
            f"prevalence={self.prevalence!r})"
        )


def diagnostic_scorer(
    measure: str, *, pos_label: Any = None, prevalence: float | None = None
) -> DiagnosticScorer:
    """Make a scorer for ``scoring=`` from a measure of :func:`diagnostic_report`.

    Parameters
    ----------
    measure : str
        One of ``sensitivity``, ``specificity``, ``ppv``, ``npv``, ``accuracy``,
        ``balanced_accuracy``, ``opv``, ``lr_positive``, ``lr_negative``, ``auc``, ``log_loss``
        and ``brier``. ``lr_negative``, ``log_loss`` and ``brier`` change sign, so that greater is
        always better.
    pos_label : label, optional
        The positive class, needed unless the labels are 0/1, -1/1 or booleans.
    prevalence : float, optional
        The share of positives at which to measure; by default that of the test set.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``. It leaves out samples that are all NaN, and returns NaN for
        an undefined value.
    """
    check_option("measure", measure, (*RATES, "lr_positive", "auc", *_LOSSES))
    return DiagnosticScorer(measure, pos_label, prevalence)
