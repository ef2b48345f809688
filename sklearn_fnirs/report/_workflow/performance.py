"""How well a model predicted people it had not seen, in cross-validation or in a new cohort."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from sklearn_fnirs import metrics
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.report._workflow.samples import Design


@dataclass(frozen=True, eq=False)
class Classification:
    """Predicted classes, and their measures."""

    design: Design
    y: NDArray[np.str_]
    subjects: NDArray[Any]
    calls: NDArray[Any]  # None for no result
    proba: Floats  # for equally common classes, with a column for each of design.classes
    prevalence: float | None = None
    cross_validated: bool = True

    @property
    def has_result(self) -> NDArray[np.bool_]:
        """Which samples were classified."""
        return pd.notna(self.calls)

    @property
    def stated_prevalence(self) -> float:
        """The prevalence for which predictive values are given."""
        return self.prevalence or 0.5

    @cached_property
    def shifted(self) -> Floats:
        """The probability of the second of two classes, at the stated prevalence."""
        weighted = self.proba * [1 - self.stated_prevalence, self.stated_prevalence]
        return weighted[:, 1] / weighted.sum(axis=1)

    def cut_after_shift(self) -> "Classification":
        """Return the results if the class that is likelier at the prevalence is the one called."""
        calls = np.array(self.design.classes, dtype=object)[(self.shifted > 0.5).astype(int)]
        calls[~self.has_result] = None
        return replace(self, calls=calls)

    @cached_property
    def report(self) -> metrics.DiagnosticReport:
        """The measures. With two classes, they hold where both are equally common."""
        return self._report(0.5, self.proba)

    @cached_property
    def at_prevalence(self) -> metrics.DiagnosticReport:
        """The measures of the same calls, and of the shifted probabilities, at the prevalence."""
        if not self.prevalence:
            return self.report
        return self._report(self.prevalence, np.column_stack([1 - self.shifted, self.shifted]))

    @cached_property
    def calibration(self) -> pd.DataFrame | None:
        """The slope and intercept of calibration, for two equally common classes."""
        if not self._compares_two:
            return None
        return metrics.calibration_line(
            self.y,
            self.proba[:, 1],
            pos_label=self.design.focus,
            prevalence=0.5,
            groups=self.subjects,
            cross_validated=self.cross_validated,
        )

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """The net benefit of acting on the probability, at the stated prevalence."""
        if self.design.positive is None or not self._compares_two:
            return None
        return metrics.decision_curve(
            self.y, self.shifted, pos_label=self.design.positive, prevalence=self.stated_prevalence
        )

    @property
    def _compares_two(self) -> bool:
        return len(self.design.classes) == len(set(self.y[self.has_result])) == 2

    def _report(self, prevalence: float, proba: Floats) -> metrics.DiagnosticReport:
        binary = len(self.design.classes) == 2
        return metrics.diagnostic_report(
            self.y,
            self.calls,
            proba=pd.DataFrame(proba, columns=self.design.classes),
            pos_label=self.design.focus if binary else None,
            prevalence=prevalence if binary else None,
            groups=self.subjects,
            labels=self.design.classes,
            cross_validated=self.cross_validated,
        )


@dataclass(frozen=True, eq=False)
class Regression:
    """Predicted scores, and their measures."""

    design: Design
    y: Floats
    subjects: NDArray[Any]
    predicted: Floats  # NaN for no result
    std: Floats
    train_mean: Floats | None = None  # of the fold that predicted each sample
    cross_validated: bool = True

    @property
    def has_result(self) -> NDArray[np.bool_]:
        """Which samples have a prediction."""
        return ~np.isnan(self.predicted)

    @cached_property
    def report(self) -> "metrics.RegressionReport":
        """The measures."""
        return metrics.regression_report(
            self.y,
            self.predicted,
            std=self.std,
            train_mean=self.train_mean,
            groups=self.subjects,
            cross_validated=self.cross_validated,
        )


Performance = Classification | Regression


def score_table(predicted: Floats, std: Floats) -> pd.DataFrame:
    """Return predicted scores with the ends of their 95% intervals."""
    lower, upper = (predicted + ndtri(share) * std for share in (0.025, 0.975))
    return pd.DataFrame({"predicted": predicted, "lower": lower, "upper": upper})


def performance_of(test: Any, design: Design, prevalence: float | None = None) -> Performance:
    """Return the held-out predictions of a permutation test."""
    if design.score:
        return Regression(
            design, test.y_true, test.subjects, test.y_pred, test.std, test.train_mean
        )
    proba = pd.DataFrame(test.class_proba, columns=test.classes)[design.classes].to_numpy()
    return Classification(design, test.y_true, test.subjects, test.y_pred, proba, prevalence)
