"""Channels at their places on the probe."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Circle, Patch
from scipy.spatial import KDTree

from sklearn_fnirs._utils.layouts import channel_positions, flatten_positions
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import kind_of, pair_of
from sklearn_fnirs.plotting._display import channel_labels, plain

_MOST_NAMES = 120
# None is yellow or red, as the values are.
_TINTS = ("#a6cee3", "#b2df8a", "#cab2d6", "#c4c4c4", "#5a9bd4", "#66c2a5", "#9e7bb5", "#808080")


class Probe:
    """The names, positions and regions of the channels."""

    def __init__(
        self,
        n_channels: int,
        layout: Any,
        ch_names: Sequence[str] | None,
        regions: Sequence[str] | None,
    ) -> None:
        layout = getattr(layout, "info", layout)
        if ch_names is None and isinstance(layout, dict):
            ch_names = layout["ch_names"]
        self.names = channel_labels(ch_names, n_channels)
        self.positions = _positions(layout, self.names)
        self.regions = np.array([""] * n_channels if regions is None else regions, dtype=str)
        if len(self.regions) != n_channels:
            raise ValueError(f"There are {n_channels} channels but {len(self.regions)} regions.")

    def by_region(self) -> tuple[list[int], dict[str, tuple[int, int]]]:
        """Return an order that keeps regions together, and where each starts and ends in it."""
        members = {name: np.flatnonzero(self.regions == name) for name in self.regions.tolist()}
        ends = np.cumsum([len(own) for own in members.values()]).tolist()
        spans = dict(zip(members, zip([0, *ends], ends, strict=False), strict=True))
        spans.pop("", None)
        return np.concatenate(list(members.values())).tolist(), spans

    def draw(self, ax: Axes, style: dict[str, Any], size: float = 1.0) -> Floats:
        """Draw a named disc for each channel, on its region's tint, and return their centres."""
        assert self.positions is not None
        centres, reach = _spread(self.positions)
        radius = reach * size * (0.8 if any(self.regions) else 1)
        discs = [Circle(xy, radius) for xy in centres]
        ax.add_collection(PatchCollection(discs, zorder=2.5, **style))
        self._tint_regions(ax, centres, 1.15 * reach)
        low, high = centres.min(axis=0) - 1.2 * reach, centres.max(axis=0) + 1.2 * reach
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set_axis_off()
        if len(centres) > _MOST_NAMES:
            return centres
        points = np.multiply(ax.bbox.size, (1, 0.75)) * 72 / ax.figure.dpi  # less the colour bar
        diameter = 2 * radius * (points / (high - low)).min()
        names = _short_names(self.names)
        font = min(9, 1.25 * diameter / max(3, *(len(line) for n in names for line in n.split())))
        for (x, y), name, fill in zip(centres, names, style["facecolor"], strict=True):
            ink = "white" if fill[1] < 0.35 else "black"
            ax.text(x, y, plain(name), ha="center", va="center", size=font, c=ink, linespacing=0.9)
        return centres

    def _tint_regions(self, ax: Axes, centres: Floats, radius: float) -> None:
        key = []
        for index, name in enumerate(self.by_region()[1]):
            tint = _TINTS[index % len(_TINTS)]
            discs = [Circle(xy, radius) for xy in centres[self.regions == name]]
            ax.add_collection(PatchCollection(discs, facecolor=tint, linewidth=0))
            key.append(Patch(facecolor=tint, label=plain(name)))
        if key:
            look: dict[str, Any] = {"frameon": False, "fontsize": 7, "ncols": 3}
            ax.legend(handles=key, loc="lower center", bbox_to_anchor=(0.5, 1), **look)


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
    """Return where each channel lies, or None if the layout does not say."""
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
