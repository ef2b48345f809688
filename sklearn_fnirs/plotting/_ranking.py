"""Named values, the largest first."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs._utils.validation import check_number
from sklearn_fnirs.plotting._display import GREY, Display, colour, plain, tick_name


class RankingDisplay(Display):
    """The values that are largest in size, as bars: ranked features, or the weights of terms.

    Parameters
    ----------
    values : Series or dict
        A value for each name, such as :func:`~sklearn_fnirs.inspection.feature_loadings`.
    marked : array-like of bool, optional
        Values to outline, such as the significant ones.
    label : str, default=""
        What the values are.
    n_shown : int, default=15
        The number of bars.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        values: pd.Series | Mapping[Any, float],
        *,
        marked: ArrayLike | None = None,
        label: str = "",
        n_shown: int = 15,
    ) -> None:
        check_number("n_shown", n_shown, 1, integer=True)
        self.values, self.label, self.n_shown = pd.Series(values, dtype=float), label, n_shown
        self.marked = np.zeros(len(self.values), bool) if marked is None else np.array(marked, bool)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Plot the ``term_weights_`` of a fitted model, also inside a pipeline or calibrator."""
        return cls(fitted_steps(estimator)[-1].term_weights_, label="Share of the weight").plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax, values = self._start(ax), self.values.to_numpy()
        shown = np.argsort(-np.abs(values), kind="stable")[: min(self.n_shown, self.values.count())]
        places = range(len(shown))
        inks = [colour(int(value > 0)) for value in values[shown]]
        ax.barh(places, values[shown], color=inks, ec="black", lw=1.5 * self.marked[shown])
        names = [tick_name(name) for name in self.values.index[shown]]
        ax.set_yticks(places, names, fontsize=7 if "\n" in "".join(names) else 9, linespacing=0.9)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.invert_yaxis()
        ax.set_xlabel(plain(self.label), wrap=True)
        return self
