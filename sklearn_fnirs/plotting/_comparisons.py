"""Displays that set a model beside its alternatives."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sklearn_fnirs._utils.validation import check_option
from sklearn_fnirs.plotting._display import GREY, Display, colour, measure_title, plain, tick_name


class ComparisonDisplay(Display):
    """An estimate and its interval for each model.

    Parameters
    ----------
    table : DataFrame
        A row per model, with the columns ``estimate``, ``lower`` and ``upper``.
    label : str, default=""
        What was measured.
    chance : float, optional
        The value that means nothing, where a line is drawn.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self, table: pd.DataFrame, *, label: str = "", chance: float | None = None
    ) -> None:
        self.table, self.label, self.chance = table, label, chance

    @classmethod
    def from_result(
        cls, result: Any, *, measure: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot the paired differences of ``compare_models``, by default in AUC or R²."""
        measures = result.differences.index.unique(1).tolist()
        measure = measure or ("auc" if "auc" in measures else "r2")
        check_option("measure", measure, measures)
        label = f"{measure_title(measure)} of {result.reference}, less that of the model"
        return cls(result.differences.xs(measure, level=1), label=label, chance=0).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, table, places = self._start(ax), self.table, range(len(self.table))
        ax.hlines(places, table["lower"], table["upper"], colour(0))
        ax.plot(table["estimate"], places, "o", color=colour(0))
        if self.chance is not None:
            ax.axvline(self.chance, color=GREY, linestyle=":", linewidth=1)
        ax.set_yticks(places, [tick_name(name) for name in table.index], fontsize=9)
        ax.set_ylim(len(table) - 0.5, -0.5)
        ax.set_xlabel(plain(self.label), wrap=True)
        return self


class DecisionCurveDisplay(Display):
    """The net benefit of acting on the model, beside that of treating everyone or no one.

    Parameters
    ----------
    curve : DataFrame
        What :func:`~sklearn_fnirs.metrics.decision_curve` returned.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(self, curve: pd.DataFrame) -> None:
        self.curve = curve

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, curve = self._start(ax), self.curve
        ax.plot(curve["model"], color=colour(1), label="follow the model", zorder=3)
        ax.plot(curve["treat_all"], color=colour(0), linestyle="--", label="treat everyone")
        ax.plot(curve["treat_none"], color=GREY, linestyle=":", label="treat no one")
        # Treating everyone soon does such harm that the useful range would shrink to a line.
        top = np.nanmax(curve.to_numpy()) or 1.0
        ax.set(xlabel="Probability at which one would act", ylim=(-0.3 * top, 1.1 * top))
        ax.set_ylabel("Net benefit (cases per person tested)")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.legend(frameon=False, loc="upper right")
        return self


class LearningCurveDisplay(Display):
    """Performance against the number of subjects that the model was trained on.

    Parameters
    ----------
    curve : DataFrame
        What :func:`~sklearn_fnirs.model_selection.subject_learning_curve` returned.
    label : str, optional
        What was measured; by default the curve's own measure.
    chance : float, optional
        The value that means nothing, where a line is drawn.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self, curve: pd.DataFrame, *, label: str | None = None, chance: float | None = None
    ) -> None:
        self.curve, self.chance = curve, chance
        self.label = label or measure_title(curve.attrs.get("measure", "score"))

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, curve = self._start(ax), self.curve
        ax.fill_between(curve.index, curve["lower"], curve["upper"], fc=colour(0), alpha=0.2)
        ax.plot(curve["estimate"], "o-", color=colour(0))
        if self.chance is not None:
            ax.axhline(self.chance, color=GREY, linestyle=":", linewidth=1)
        ax.set(xlabel="Subjects trained on", ylabel=plain(self.label))
        ax.locator_params(axis="x", integer=True)
        return self
