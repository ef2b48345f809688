"""Displays of a test's outcome."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import check_number
from sklearn_fnirs.metrics._measures import diagnostic_rates
from sklearn_fnirs.plotting._display import GREY, Display, colour, measure_title


class PermutationDisplay(Display):
    """The scores with shuffled labels, beside the real one.

    Parameters
    ----------
    score : float
        The score with the true labels.
    null_scores : array-like of shape (n_permutations,)
        The scores with permuted labels.
    pvalue : float
        The test's p-value.
    scoring : str, default="score"
        The name of the score.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self, score: float, null_scores: ArrayLike, *, pvalue: float, scoring: str = "score"
    ) -> None:
        self.score, self.pvalue, self.scoring = score, pvalue, scoring
        self.null_scores = np.asarray(null_scores, dtype=float)
        if not np.isfinite(self.null_scores).any():
            raise ValueError("There are no permutations to show. Run the test with some.")

    @classmethod
    def from_result(cls, result: Any, *, ax: Axes | None = None) -> Self:
        """Plot what ``permutation_test`` returned."""
        display = cls(
            result.score, result.null_scores, pvalue=result.pvalue, scoring=result.scoring
        )
        return display.plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax = self._start(ax)
        null = self.null_scores[np.isfinite(self.null_scores)]
        # Accuracies come in steps, and bins that cut across the steps would show a false comb.
        levels = np.unique(null.round(10))
        step = np.diff(levels).min() if len(levels) > 1 else 0.01
        # A far-off score stretches the axis, and must not thin the bars out of sight.
        span = max(np.ptp(null), abs(self.score - null.min()) / 3)
        width = step * max(1, round(span / step / 18))
        bins = np.arange(null.min() - step / 2, null.max() + width, width)
        ax.hist(null, bins.tolist(), color="#b6bdc8", edgecolor="white", label="shuffled labels")
        ax.axvline(self.score, color=colour(1), lw=2, label=f"true labels (p = {self.pvalue:.2g})")
        ax.set(xlabel=measure_title(self.scoring), ylabel="Permutations")
        ax.locator_params(axis="y", integer=True)
        ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        return self


class PrevalenceDisplay(Display):
    """The predictive values of a test against prevalence, under its sensitivity and specificity.

    Parameters
    ----------
    sensitivity, specificity : float
        The test's rates, as fractions.
    prevalence : float, optional
        A prevalence to mark.

    Attributes
    ----------
    prevalences, ppv, npv : ndarray
        The curves.
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self, sensitivity: float, specificity: float, *, prevalence: float | None = None
    ) -> None:
        check_number("sensitivity", sensitivity, 0, 1)
        check_number("specificity", specificity, 0, 1)
        self.sensitivity, self.specificity, self.prevalence = sensitivity, specificity, prevalence
        marked = [] if prevalence is None else [prevalence]
        self.prevalences = np.union1d(np.linspace(0.001, 0.999, 300), marked)
        rates = diagnostic_rates(np.array(sensitivity), np.array(specificity), self.prevalences)
        self.ppv, self.npv = rates["ppv"], rates["npv"]

    @classmethod
    def from_report(cls, report: Any, *, ax: Axes | None = None) -> Self:
        """Plot what ``diagnostic_report`` returned, with its prevalence marked."""
        return cls(report.sensitivity, report.specificity, prevalence=report.prevalence).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, at = self._start(ax), self.prevalences == self.prevalence
        curves = [(self.npv, "a negative is right (NPV)"), (self.ppv, "a positive is right (PPV)")]
        for index, (values, label) in enumerate(curves):
            ax.plot(self.prevalences, values, color=colour(index), label=label)
            ax.plot(self.prevalences[at], values[at], "o", color=colour(index), clip_on=False)
        if self.prevalence is not None:
            ax.axvline(self.prevalence, color=GREY, linestyle=":", linewidth=1)
        ax.set(xlim=(0, 1), ylim=(0, 1.03), xlabel="Prevalence", ylabel="Chance that")
        title = f"Sensitivity {self.sensitivity:.0%}, specificity {self.specificity:.0%}"
        ax.set_title(title, fontsize="medium")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend(frameon=False, loc="lower center")
        return self
