"""One value per channel, on the probe."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Circle
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from sklearn_fnirs._utils.layouts import channel_positions, flatten_positions
from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import kind_of, pair_of
from sklearn_fnirs.plotting._display import GREY, Display, channel_labels, plain

_MOST_NAMES = 120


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
        label: str = "",
        baseline: float = 0.0,
    ) -> None:
        self.values = np.asarray(values, dtype=float)
        layout = getattr(layout, "info", layout)
        if ch_names is None and isinstance(layout, dict):
            ch_names = layout["ch_names"]
        self.ch_names = channel_labels(ch_names, len(self.values))
        self.positions = _positions(layout, self.ch_names)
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
            label=result.scoring.replace("_", " ").capitalize(),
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
            self._plot_probe(ax, self.positions, style)
            ax.figure.colorbar(
                scale, ax=ax, location="bottom", shrink=0.6, aspect=30, label=plain(self.label)
            )
        return self

    def _plot_bars(self, ax: Axes, style: dict[str, Any]) -> None:
        places = np.arange(len(self.values))
        ax.bar(places, self.values - self.baseline, bottom=self.baseline, **style)
        for place in places[self.marked]:
            ax.text(place, self.values[place], "*", ha="center", va="baseline", fontsize=12)
        ax.axhline(self.baseline, color=GREY, linewidth=0.8)
        shown = places[:: 1 + len(places) // 60]
        names = [plain(self.ch_names[place]) for place in shown]
        ax.set_xticks(shown, names, rotation=90, fontsize=min(9, 340 / len(shown)))
        ax.set_ylabel(plain(self.label))
        ax.use_sticky_edges = False
        ax.margins(x=0.01, y=0.08)

    def _plot_probe(self, ax: Axes, positions: Floats, style: dict[str, Any]) -> None:
        centres, radius = _spread(positions)
        ax.add_collection(PatchCollection([Circle(xy, radius) for xy in centres], **style))
        low, high = centres.min(axis=0) - 1.2 * radius, centres.max(axis=0) + 1.2 * radius
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set_axis_off()
        if len(centres) > _MOST_NAMES:
            return
        points = np.multiply(ax.bbox.size, (1, 0.75)) * 72 / ax.figure.dpi  # less the colour bar
        diameter = 2 * radius * (points / (high - low)).min()
        names = _short_names(self.ch_names)
        size = min(9, 1.25 * diameter / max(3, *(len(line) for n in names for line in n.split())))
        for (x, y), name, fill in zip(centres, names, style["facecolor"], strict=True):
            ink = "white" if fill[1] < 0.35 else "black"
            ax.text(x, y, plain(name), ha="center", va="center", size=size, c=ink, linespacing=0.9)


def _chance(result: Any) -> float:
    if result.scoring == "balanced_accuracy":
        return 1 / len(result.classes)
    if np.isfinite(result.null_accuracy).any():
        return float(np.nanmean(result.null_accuracy))
    return float(np.fmin.reduce(result.accuracy))


def _short_names(names: list[str]) -> list[str]:
    """Leave out what all names share: the chromophore, and the CH before a number."""
    if len({kind_of(name) for name in names}) == 1:
        names = [pair_of(name) for name in names]
    return [re.sub(r" |(?<=\d)_(?=D\d)", "\n", re.sub(r"^CH(?=\d)", "", name)) for name in names]


def _spread(positions: Floats) -> tuple[Floats, float]:
    """Return centres and a radius, with channels of one position (HbO, HbR) side by side."""
    places, place_of, counts = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
    gap = np.median(KDTree(places).query(places, k=2)[0][:, 1]) if len(places) > 1 else 1.0
    radius, centres = 0.46 * gap / counts.max(), positions.copy()
    for place, count in enumerate(counts):
        centres[place_of == place, 0] += 2 * radius * (np.arange(count) - (count - 1) / 2)
    return centres, float(radius)


def _positions(layout: Any, ch_names: list[str]) -> Floats | None:
    if layout is None:
        return None
    if isinstance(layout, dict):  # an MNE Info
        known = {channel["ch_name"]: channel["loc"][:3] for channel in layout["chs"]}
        return _look_up(known, [[name] for name in ch_names])
    if hasattr(layout, "get_positions"):  # a montage names optodes, and S1_D2 lies between two
        optodes = [name.split()[0].split("_") for name in ch_names]
        return _look_up(layout.get_positions()["ch_pos"], optodes)
    given = np.atleast_1d(layout)
    positions = channel_positions(given.tolist()) if given.dtype.kind == "U" else given
    if positions.shape != (len(ch_names), 2):
        raise ValueError(
            f"layout gives positions of shape {positions.shape}, and there are {len(ch_names)} "
            "channels. Name every probe, as in ['3x5', '3x5'], or pass one (x, y) per channel."
        )
    return positions.astype(float) if np.isfinite(positions).all() else None


def _look_up(known: dict[str, Any], parts: list[list[str]]) -> Floats | None:
    if unknown := [name for names in parts for name in names if name not in known]:
        raise ValueError(f"layout has no position for {unknown[0]!r}. Pass its ch_names.")
    return flatten_positions(np.array([np.mean([known[n] for n in own], axis=0) for own in parts]))
