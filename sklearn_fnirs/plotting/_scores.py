"""Predicted scores against observed ones."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import ndtri

from sklearn_fnirs.plotting._display import GREY, Display, colour, plain


class ScoreDisplay(Display):
    """Each sample's predicted score against the observed one. NaN is left out.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The observed scores, and the predictions for samples that the model had not seen.
    std : array-like of shape (n_samples,), optional
        The standard deviation of each prediction. Its 95% interval is then drawn too.
    name : str, default="score"
        The name of the score, with its unit.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        std: ArrayLike | None = None,
        name: str = "score",
    ) -> None:
        self.y_true, self.y_pred = np.asarray(y_true, float), np.asarray(y_pred, float)
        if self.y_true.shape != self.y_pred.shape or self.y_true.ndim != 1:
            raise ValueError(
                f"y_pred has shape {self.y_pred.shape} and y_true {self.y_true.shape}. Pass one "
                "score per sample."
            )
        self.std, self.name = std, name

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, observed, predicted = self._start(ax), self.y_true, self.y_pred
        if self.std is not None:
            margin = ndtri(0.975) * np.asarray(self.std)
            ax.vlines(observed, predicted - margin, predicted + margin, colour(0), alpha=0.15)
        ax.scatter(observed, predicted, s=18, color=colour(0), alpha=0.8, linewidth=0)
        # Over the whole range, so that predictions which hardly vary look as flat as they are.
        ends = [np.nanmin(observed), np.nanmax(observed)]
        ax.plot(ends, ends, ":", color=GREY, linewidth=1)
        ax.set(xlabel=plain(f"Observed {self.name}"), ylabel=plain(f"Predicted {self.name}"))
        return self
