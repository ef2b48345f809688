"""One value per pair of channels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import check_number
from sklearn_fnirs.plotting._display import Display, plain
from sklearn_fnirs.plotting._probe import Probe


class ConnectionDisplay(Display):
    """The strongest connections as lines on the probe or, without positions, all as a matrix.

    Parameters
    ----------
    values : array-like of shape (n_channels, n_channels)
        Symmetric and signed, such as :func:`~sklearn_fnirs.inspection.connection_loadings`.
    layout, ch_names, regions : optional
        As in :class:`ChannelMapDisplay`. A DataFrame's columns are the default names.
    marked : array-like of bool, of the same shape, optional
        Connections to stress, such as the significant ones: the other lines are then dashed, and
        in a matrix the marked cells get a dot.
    label : str, default=""
        What the values are.
    n_shown : int, default=20
        The number of lines on the probe.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        values: ArrayLike,
        *,
        layout: Any = None,
        ch_names: Sequence[str] | None = None,
        regions: Sequence[str] | None = None,
        marked: ArrayLike | None = None,
        label: str = "",
        n_shown: int = 20,
    ) -> None:
        check_number("n_shown", n_shown, 1, integer=True)
        self.values = np.array(values, dtype=float)
        if self.values.ndim != 2 or len(set(self.values.shape)) > 1:
            raise ValueError(f"values must be channels by channels, got {self.values.shape}.")
        np.fill_diagonal(self.values, np.nan)
        ch_names = getattr(values, "columns", None) if ch_names is None else ch_names
        self._probe = Probe(len(self.values), layout, ch_names, regions)
        self.marked = None if marked is None else np.array(marked, bool)
        self.label, self.n_shown = label, n_shown

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax = self._start(ax)
        limit = np.nanmax(np.abs(self.values), initial=0) or 1.0
        colours = colormaps["RdBu_r"].with_extremes(bad="0.85")
        scale = ScalarMappable(Normalize(-limit, limit), colours)
        if self._probe.positions is None:
            self._plot_matrix(ax, scale)
            place: dict[str, Any] = {}
        else:
            self._plot_lines(ax, scale)
            place = {"location": "bottom", "shrink": 0.6}
        ax.figure.colorbar(scale, ax=ax, aspect=30, label=plain(self.label), **place)
        return self

    def _plot_lines(self, ax: Axes, scale: ScalarMappable) -> None:
        pairs = np.argwhere(np.triu(np.isfinite(self.values)))
        pairs = pairs[np.argsort(np.abs(self.values[*pairs.T]))[-self.n_shown :]]
        # A line shows through the channels that it only passes.
        ends = np.isin(range(len(self.values)), pairs)
        fills = np.where(ends[:, None], 1.0, [1, 1, 1, 0.3])
        style = {"facecolor": fills, "edgecolor": "black", "linewidth": np.where(ends, 1.0, 0.15)}
        centres = self._probe.draw(ax, style, size=0.85)
        start, end = centres[pairs[:, 0], None], centres[pairs[:, 1], None]
        # Bowed, because straight lines between the channels of one row would hide each other.
        along = np.linspace(0, 1, 20)[:, None]
        bow = (end - start) @ [[0, 0.5], [-0.5, 0]]
        curves = start + along * (end - start) + along * (1 - along) * bow
        stressed = np.ones(len(pairs), bool) if self.marked is None else self.marked[*pairs.T]
        lines = LineCollection(
            list(curves),
            colors=scale.to_rgba(self.values[*pairs.T]),
            linewidths=np.where(stressed, 2.0, 1.1),
            linestyles=["solid" if own else "dashed" for own in stressed] or "solid",
            clip_on=False,
        )
        ax.add_collection(lines, autolim=False)

    def _plot_matrix(self, ax: Axes, scale: ScalarMappable) -> None:
        order, spans = self._probe.by_region()
        cells = np.ix_(order, order)
        ax.imshow(self.values[cells], scale.cmap, clim=scale.get_clim(), interpolation="nearest")
        if self.marked is not None:
            rows, columns = np.nonzero(self.marked[cells])
            ax.scatter(columns, rows, s=3, color="black", linewidth=0)
        for edge in {edge for span in spans.values() for edge in span} - {0, len(order)}:
            ax.axhline(edge - 0.5, color="black", linewidth=0.5)
            ax.axvline(edge - 0.5, color="black", linewidth=0.5)
        shown = range(0, len(order), 1 + len(order) // 24)
        ticks = {(start + end - 1) / 2: name for name, (start, end) in spans.items()}
        ticks = ticks or {place: self._probe.names[order[place]] for place in shown}
        names = [plain(name) for name in ticks.values()]
        ax.set_xticks(list(ticks), names, rotation=90, fontsize=7)
        ax.set_yticks(list(ticks), names, fontsize=7)
        ax.set(xlabel="Channel", ylabel="Channel")
