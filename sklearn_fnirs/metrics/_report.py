"""The diagnostic report."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.validation import (
    Floats,
    Indices,
    check_number,
    check_option,
    encode_subjects,
    positive_index,
)
from sklearn_fnirs.metrics._inputs import check_confidence, check_prevalence, read_predictions
from sklearn_fnirs.metrics._intervals import diagnostic_intervals
from sklearn_fnirs.metrics._measures import NO_RESULT, weighted_measures


@dataclass(frozen=True, repr=False, eq=False)
class Estimates:
    """Measures with intervals, as every report holds them."""

    estimates: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    _: KW_ONLY
    n_subjects: int
    confidence: float | None
    cross_validated: bool

    def __getitem__(self, measure: str) -> float:
        return self.estimates[measure]

    def __getattr__(self, measure: str) -> float:
        if measure not in vars(self).get("estimates", ()):
            raise AttributeError(f"This report has no {measure!r}.")
        return self.estimates[measure]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per measure, with the columns ``estimate``, ``lower`` and ``upper``."""
        rows = [(value, *self.intervals[name]) for name, value in self.estimates.items()]
        index = pd.Index(self.estimates, name="measure")
        return pd.DataFrame(rows, index=index, columns=["estimate", "lower", "upper"])

    def subjects_needed(self, measure: str, margin: float) -> int | None:
        """Return how many subjects would give ``measure`` an interval of plus or minus ``margin``.

        This assumes the same design, the same mix of subjects and a model that gets no better. The
        result is None where the measure has no interval.
        """
        check_option("measure", measure, self.intervals)
        check_number("margin", margin, 1e-9)
        lower, upper = self.intervals[measure]
        sides = 1 if self.estimates[measure] in (lower, upper) else 2  # one at 0% and 100%
        needed = self.n_subjects * ((upper - lower) / sides / margin) ** 2
        return int(np.ceil(needed)) if np.isfinite(needed) else None

    def _notes(self, n_no_result: int) -> Iterator[str]:
        if self.confidence:
            source = "cross-validated predictions" if self.cross_validated else "a separate cohort"
            yield f"{100 * self.confidence:g}% intervals for {source}"
        if n_no_result:
            yield f"No result for {n_no_result} samples, which are left out"

    def _table(self) -> str:
        return self.to_frame().rename_axis(None).to_string(float_format="{:.3f}".format)


@dataclass(frozen=True, repr=False, eq=False)
class DiagnosticReport(Estimates):
    """What :func:`diagnostic_report` returns.

    Each measure is also an attribute and a key: ``report.ppv`` or ``report["ppv"]``.

    Attributes
    ----------
    estimates : dict of str to float
        ``sensitivity``, ``specificity``, ``ppv``, ``npv``, ``accuracy``, ``balanced_accuracy``,
        ``opv``, ``lr_positive``, ``lr_negative``, ``auc``, ``log_loss`` and ``brier``. For more
        than two classes without ``pos_label``: ``sensitivity[<class>]`` for each class and the
        measures that need no positive class. An undefined value is NaN.
    intervals : dict of str to (float, float)
        The lower and upper limit of each measure.
    confusion_matrix : DataFrame
        Counts of samples, with a row per true class and a column per predicted class.
    n_no_result : Series
        For each true class, the samples without a prediction. They enter no measure.
    pos_label : object
        The positive class, or None.
    prevalence : float
        The prevalence to which the measures refer; NaN without a positive class.
    n_subjects : int
        The number of subjects with a result.
    confidence : float or None
        The level of the intervals.
    cross_validated : bool
        Whether the intervals allow for overlapping training sets.
    """

    confusion_matrix: pd.DataFrame
    n_no_result: pd.Series
    pos_label: Any
    prevalence: float

    def __repr__(self) -> str:
        lines = [f"Diagnostic report on {self.n_subjects} subjects"]
        if self.pos_label is not None:
            lines.append(f"Positive class {self.pos_label!r}, prevalence {self.prevalence:.1%}")
        lines += self._notes(self.n_no_result.sum())
        return "\n".join([*lines, self.confusion_matrix.to_string(), self._table()])


def diagnostic_report(
    y_true: ArrayLike,
    y_pred: ArrayLike | None = None,
    *,
    proba: ArrayLike | None = None,
    pos_label: Any = None,
    prevalence: float | None = None,
    groups: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    cross_validated: bool = True,
    confidence: float | None = 0.95,
) -> DiagnosticReport:
    """Measure a diagnostic test, with intervals that respect subjects.

    The intervals say how precise each figure is. Whether a classifier is above chance is decided
    by :func:`~sklearn_fnirs.model_selection.permutation_test` alone.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_pred : array-like of shape (n_samples,), optional
        The predicted labels; by default the most probable class. None or NaN means "no result".
    proba : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        The probability of ``pos_label``, or of every class: in sorted order, or as the named
        columns of a DataFrame. NaN means "no result". Without it, AUC, log-loss and Brier score
        are NaN.
    pos_label : label, optional
        The positive class. Two classes need it unless they are 0/1, -1/1 or booleans. Of more
        classes, it is compared with all the others together.
    prevalence : float, optional
        Weight the classes to this share of positives instead of the sample's. It changes PPV,
        NPV, OPV, accuracy, log-loss and Brier score. The predictions are judged as they are: to
        shift them, use :class:`~sklearn_fnirs.PriorShiftCalibrator`.
    groups : array-like of shape (n_samples,), optional
        Each sample's subject. By default each sample is a subject.
    labels : array-like, optional
        All classes, for a cohort in which some do not occur.
    cross_validated : bool, default=True
        Widen the intervals for overlapping training sets. Pass False when one fitted model
        predicted a separate cohort.
    confidence : float or None, default=0.95
        The level of the intervals. None skips them.

    Returns
    -------
    DiagnosticReport

    Examples
    --------
    >>> y_true = [1] * 5 + [0] * 5
    >>> y_pred = [1, 1, 1, 1, 0, 1, 0, 0, 0, 0]
    >>> round(diagnostic_report(y_true, y_pred, prevalence=0.05).ppv, 3)
    0.174
    """
    classes, truth, calls, probabilities = read_predictions(
        y_true, y_pred, proba, pos_label, labels
    )
    subjects = encode_subjects(groups, len(truth))
    if confidence is not None:
        check_confidence(confidence)
    counts = np.zeros((len(classes), len(classes) + 1), dtype=int)
    np.add.at(counts, (truth, calls), 1)
    scored = calls != NO_RESULT
    if not scored.any():
        raise ValueError("No sample has a result: every prediction is missing.")
    truth, calls, subjects = truth[scored], calls[scored], subjects[scored]
    probabilities = None if probabilities is None else probabilities[scored]

    prior = np.bincount(truth, minlength=len(classes)) / len(truth)
    if len(classes) == 2 or pos_label is not None or prevalence is not None:
        positive = positive_index(classes, pos_label)
        pos_label = classes.tolist()[positive]
        if prevalence is None:
            prevalence = prior[positive]
        else:
            check_prevalence(prevalence)
        prior = np.array([1 - prevalence, prevalence])
        truth, calls = (truth == positive).astype(np.intp), (calls == positive).astype(np.intp)
        if probabilities is not None:
            rest = np.delete(probabilities, positive, axis=1).sum(axis=1)
            probabilities = np.column_stack([rest, probabilities[:, positive]])

    values = weighted_measures(truth, calls, probabilities, np.ones((1, len(truth))), prior)
    estimates = {name: float(value[0]) for name, value in _by_name(values, classes).items()}
    intervals = dict.fromkeys(estimates, (np.nan, np.nan))
    if confidence is not None:
        limits = diagnostic_intervals(
            truth,
            calls,
            probabilities,
            subjects,
            prior,
            confidence=confidence,
            cross_validated=cross_validated,
        )
        for name, (lower, upper) in _by_name(limits, classes).items():
            if not np.isnan(estimate := estimates[name]):
                intervals[name] = float(min(lower, estimate)), float(max(upper, estimate))
    return DiagnosticReport(
        estimates,
        intervals,
        *_count_tables(counts, classes),
        pos_label=pos_label,
        prevalence=np.nan if prevalence is None else float(prevalence),
        n_subjects=len(np.unique(subjects)),
        confidence=confidence,
        cross_validated=cross_validated,
    )


def _by_name(measures: dict[str, Floats], classes: NDArray[Any]) -> dict[str, Floats]:
    recall = measures.pop("recall", None)
    if recall is None:
        return measures
    return {f"sensitivity[{name}]": recall[:, c] for c, name in enumerate(classes)} | measures


def _count_tables(counts: Indices, classes: NDArray[Any]) -> tuple[pd.DataFrame, pd.Series]:
    index = pd.Index(classes, name="true")
    matrix = pd.DataFrame(counts[:, :NO_RESULT], index, index.rename("predicted"))
    return matrix, pd.Series(counts[:, NO_RESULT], index, name="no result")
