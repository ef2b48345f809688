"""One value per channel, on the probe."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs.plotting._display import GREY, Display, measure_title, plain
from sklearn_fnirs.plotting._probe import Probe


class ChannelMapDisplay(Display):
    """A value for each channel, on the probe layout or, without positions, as bars.

    Parameters
    ----------
    values : array-like of shape (n_channels,)
        NaN is drawn in grey.
    layout : str, list of str, array-like of shape (n_channels, 2), or MNE object, optional
        A probe such as ``"3x11"``, probes side by side such as ``["3x5", "3x5"]``, positions, or
        an MNE ``Info``, ``Raw``, ``Epochs`` or ``DigMontage``. A montage needs ``ch_names``.
    ch_names : list of str, optional
        By default those of the MNE object, or numbers from 1.
    marked : array-like of bool, optional
        Channels to outline, such as the significant ones.
    regions : list of str, optional
        Each channel's region, or ``""`` for none.
    label : str, default=""
        What the values are.
    baseline : float, default=0
        The value that means nothing: the colours and the bars start there.

    Attributes
    ----------
    positions : ndarray of shape (n_channels, 2) or None
        Where the channels are drawn.
    ax_, figure_ : matplotlib Axes and Figure
        Set by ``plot``.
    """

    def __init__(
        self,
        values: ArrayLike,
        *,
        layout: Any = None,
        ch_names: Sequence[str] | None = None,
        marked: ArrayLike | None = None,
        regions: Sequence[str] | None = None,
        label: str = "",
        baseline: float = 0.0,
    ) -> None:
        self.values = np.asarray(values, dtype=float)
        self._probe = Probe(len(self.values), layout, ch_names, regions)
        self.ch_names, self.positions = self._probe.names, self._probe.positions
        self.marked = np.zeros(len(self.values), bool) if marked is None else np.array(marked, bool)
        self.label, self.baseline = label, baseline

    @classmethod
    def from_result(
        cls, result: Any, *, layout: Any = None, chance: float | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot what ``channel_accuracy_map`` returned, with significant channels outlined.

        The colours start at ``chance``: by default 1 / n_classes for balanced accuracy, and for
        other scores their mean under permutation or, without any, the lowest channel's.
        """
        if chance is None:
            chance = _chance(result)
        unnamed = result.ch_names == list(range(len(result.accuracy)))
        return cls(
            result.accuracy,
            layout=layout,
            ch_names=None if unnamed else result.ch_names,
            marked=result.significant,
            label=measure_title(result.scoring),
            baseline=chance,
        ).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        layout: Any = None,
        ch_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the channel weights of a fitted classifier, also inside a pipeline or calibrator."""
        weights = fitted_steps(estimator)[-1].channel_weights_
        return cls(weights, layout=layout, ch_names=ch_names, label="Share of the weight").plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw into ``ax``, or into a new figure."""
        ax = self._start(ax)
        top = np.fmax.reduce(self.values, initial=self.baseline + 1e-9)
        scale = ScalarMappable(Normalize(self.baseline, top, clip=True), colormaps["YlOrRd"])
        fills = scale.to_rgba(self.values)
        fills[np.isnan(self.values)] = (0.85, 0.85, 0.85, 1)
        style = {
            "facecolor": fills,
            "edgecolor": np.where(self.marked, "black", "#9ca3af").tolist(),
            "linewidth": np.where(self.marked, 2.0, 0.5),
        }
        if self.positions is None:
            self._plot_bars(ax, style)
        else:
            self._probe.draw(ax, style)
            ax.figure.colorbar(
                scale, ax=ax, location="bottom", shrink=0.6, aspect=30, label=plain(self.label)
            )
        return self

    def _plot_bars(self, ax: Axes, style: dict[str, Any]) -> None:
        order, spans = self._probe.by_region()
        places = np.argsort(order)
        ax.bar(places, self.values - self.baseline, bottom=self.baseline, **style)
        for place, value in zip(places[self.marked], self.values[self.marked], strict=True):
            ax.text(place, value, "*", ha="center", va="baseline", fontsize=12)
        for index, (name, (start, end)) in enumerate(spans.items()):
            ax.axvspan(start - 0.5, end - 0.5, color=GREY, alpha=0.1 * (index % 2), lw=0, zorder=0)
            middle, above = (start + end - 1) / 2, ax.get_xaxis_transform()
            ax.text(middle, 1.01, plain(name), transform=above, rotation=45, size=7)
        ax.axhline(self.baseline, color=GREY, linewidth=0.8)
        shown = order[:: 1 + len(places) // 60]
        names = [plain(self.ch_names[channel]) for channel in shown]
        ax.set_xticks(places[shown], names, rotation=90, fontsize=min(9, 340 / len(shown)))
        ax.set_ylabel(plain(self.label))
        ax.use_sticky_edges = False
        ax.margins(x=0.01, y=0.08)


def _chance(result: Any) -> float:
    if result.scoring == "balanced_accuracy":
        return 1 / len(result.classes)
    if np.isfinite(result.null_accuracy).any():
        return float(np.nanmean(result.null_accuracy))
    return float(np.fmin.reduce(result.accuracy))
