"""Displays of held-out probabilities. A sample with no result (NaN) is left out."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import auc, roc_curve

from sklearn_fnirs._utils.validation import Floats, check_number, positive_index
from sklearn_fnirs.metrics._inputs import check_prevalence
from sklearn_fnirs.plotting._display import GREY, Display, colour, plain, with_result


def _against_the_rest(
    y_true: ArrayLike, proba: ArrayLike, pos_label: Any
) -> tuple[NDArray[np.bool_], Floats, Any]:
    """Return who is positive, their probability of it, and the class's name."""
    classes = np.unique(np.asarray(y_true))
    pos_label = classes.tolist()[positive_index(classes, pos_label)]
    y_true, proba = with_result(y_true, proba, pos_label)
    return y_true == pos_label, proba, pos_label


def _unit_square(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel=xlabel, ylabel=ylabel)


class RocDisplay(Display):
    """The ROC curve of one class against the rest.

    Parameters
    ----------
    fpr, tpr : ndarray
        The rates of false and of true positives.
    pos_label : label
        The positive class.

    Attributes
    ----------
    roc_auc : float
        The area under the curve.
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(self, fpr: Floats, tpr: Floats, *, pos_label: Any) -> None:
        self.fpr, self.tpr, self.pos_label = fpr, tpr, pos_label
        self.roc_auc = float(auc(fpr, tpr))

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        proba: ArrayLike,
        *,
        pos_label: Any = None,
        ax: Axes | None = None,
        color: str = colour(1),
    ) -> Self:
        """Plot from the labels and each sample's probability of ``pos_label``."""
        positive, proba, pos_label = _against_the_rest(y_true, proba, pos_label)
        return cls(*roc_curve(positive, proba)[:2], pos_label=pos_label).plot(ax, color=color)

    def plot(self, ax: Axes | None = None, *, color: str = colour(1)) -> Self:
        """Draw into ``ax``, which may hold other classes' curves, or into a new figure."""
        ax = self._start(ax)
        _unit_square(ax, "False alarms (1 – specificity)", "Cases found (sensitivity)")
        label = f"{plain(self.pos_label)} (AUC {self.roc_auc:.2f})"
        ax.plot(self.fpr, self.tpr, color=color, label=label)
        ax.legend(frameon=False, loc="lower right")
        return self


class ReliabilityDisplay(Display):
    """Stated probability against how often it came true.

    Parameters
    ----------
    prob_pred, prob_true : ndarray of shape (n_bins,)
        Each bin's mean probability, and its share of positives.
    pos_label : label
        The positive class.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(self, prob_pred: Floats, prob_true: Floats, *, pos_label: Any) -> None:
        self.prob_pred, self.prob_true, self.pos_label = prob_pred, prob_true, pos_label

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        proba: ArrayLike,
        *,
        pos_label: Any = None,
        prevalence: float | None = None,
        n_bins: int = 5,
        ax: Axes | None = None,
        color: str = colour(1),
    ) -> Self:
        """Plot from the labels and each sample's probability of ``pos_label``.

        The bins hold equally many samples. If the probabilities were shifted to a ``prevalence``
        other than the sample's, pass it: the classes are then weighted to it.
        """
        check_number("n_bins", n_bins, 1, integer=True)
        positive, proba, pos_label = _against_the_rest(y_true, proba, pos_label)
        weights = np.ones(len(proba))
        if prevalence is not None:
            check_prevalence(prevalence)
            weights = np.where(positive, prevalence / positive.sum(), 0)
            weights[~positive] = (1 - prevalence) / (~positive).sum()
        bins = np.quantile(proba, np.linspace(0, 1, n_bins + 1)[1:-1]).searchsorted(proba)
        sums = pd.DataFrame([weights * proba, weights * positive, weights]).T.groupby(bins).sum()
        stated, observed, total = sums.to_numpy().T
        return cls(stated / total, observed / total, pos_label=pos_label).plot(ax, color=color)

    def plot(self, ax: Axes | None = None, *, color: str = colour(1)) -> Self:
        """Draw into ``ax``, which may hold other classes' curves, or into a new figure."""
        ax = self._start(ax)
        _unit_square(ax, "Stated probability", "Share in which it was true")
        ax.plot(self.prob_pred, self.prob_true, "o-", color=color, label=plain(self.pos_label))
        ax.legend(frameon=False, loc="lower right")
        return self


class SubjectDisplay(Display):
    """Each subject's probability as a dot, in a row for each true class.

    Parameters
    ----------
    table : DataFrame
        The columns ``subject``, ``label`` and ``probability``.
    name : str
        The title of the probability axis.
    labels : list, optional
        The classes, from the bottom up.
    threshold : float or None, default=0.5
        Where to draw the cut.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        name: str,
        labels: Sequence[Any] | None = None,
        threshold: float | None = 0.5,
    ) -> None:
        self.table, self.name, self.labels, self.threshold = table, name, labels, threshold

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        proba: ArrayLike,
        *,
        pos_label: Any = None,
        groups: ArrayLike | None = None,
        labels: Sequence[Any] | None = None,
        threshold: float | None = 0.5,
        ax: Axes | None = None,
    ) -> Self:
        """Plot from each sample's probability of ``pos_label``.

        With ``groups``, a dot is the mean of a subject's samples of one class.
        """
        pos_label = _against_the_rest(y_true, proba, pos_label)[2]
        subjects = np.arange(np.size(y_true)) if groups is None else np.asarray(groups)
        rows = {"subject": subjects, "label": np.asarray(y_true), "probability": np.asarray(proba)}
        table = pd.DataFrame(rows).groupby(["subject", "label"], as_index=False).mean()
        name = f"Probability of {pos_label}"
        return cls(table, name=name, labels=labels, threshold=threshold).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, names = self._start(ax), []
        labels = sorted(set(self.table["label"])) if self.labels is None else self.labels
        for row, label in enumerate(labels):
            own = self.table.loc[self.table["label"] == label, "probability"]
            values = np.sort(own.dropna())
            # Steps of the golden ratio keep neighbours apart, and need no random numbers.
            offsets = (np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5
            ax.scatter(values, row + 0.6 * offsets, s=22, color=colour(row), alpha=0.75, lw=0)
            absent = len(own) - len(values)
            names.append(plain(label) + (f"\n({absent} no result)" if absent else ""))
        if self.threshold is not None:
            ax.axvline(self.threshold, color=GREY, linestyle=":", linewidth=1)
        ax.set_yticks(range(len(names)), names)
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.5, len(names) - 0.5))
        ax.set(xlabel=plain(self.name), ylabel="True class")
        return self
