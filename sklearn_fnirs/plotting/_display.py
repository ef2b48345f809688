"""What all displays share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.validation import Floats

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#6b7280"


class Display:
    """Holds values, and after ``plot`` also ``ax_`` and ``figure_``."""

    def _start(self, ax: Axes | None) -> Axes:
        if ax is None:
            import matplotlib.pyplot as plt  # a caller with axes of its own needs no backend

            ax = plt.subplots(layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def colour(index: int) -> str:
    """Return the colour of the class with this number."""
    return COLOURS[index % len(COLOURS)]


def plain(text: object) -> str:
    """Return a name as matplotlib shows it unchanged: not as a formula, nor hidden in a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def measure_title(name: str) -> str:
    """Return the axis title of a measure, such as ``balanced_accuracy``."""
    titles = {"auc": "AUC", "roc_auc": "AUC", "r2": "R²", "mae": "Mean absolute error"}
    titles |= {"rmse": "Root mean squared error", "log_loss": "Log-loss"}
    return titles.get(name) or name.replace("_", " ").capitalize()


def channel_labels(ch_names: Sequence[Any] | None, n_channels: int) -> list[str]:
    """Return the names, or else numbers from 1."""
    names = [str(name) for name in (range(1, n_channels + 1) if ch_names is None else ch_names)]
    if len(names) != n_channels:
        raise ValueError(f"There are {n_channels} channels but {len(names)} ch_names.")
    return names


def with_result(y_true: ArrayLike, proba: ArrayLike, label: Any) -> tuple[NDArray[Any], Floats]:
    """Return the labels and probabilities of the samples that have a result."""
    y_true, proba = np.asarray(y_true), np.asarray(proba, dtype=float)
    if proba.shape != y_true.shape or proba.ndim != 1:
        raise ValueError(
            f"proba has shape {proba.shape} and y_true {y_true.shape}. Pass one probability per "
            f"sample: that of {label!r}."
        )
    return y_true[~np.isnan(proba)], proba[~np.isnan(proba)]


def tick_name(name: object) -> str:
    """Return a name in at most two lines, so that a long one leaves room for the figure."""
    return plain(textwrap.fill(str(name), 32, max_lines=2, placeholder=" …"))
