"""Geometry of the rectangular probes on which sources and detectors alternate."""

import re
from collections.abc import Sequence

import numpy as np

from sklearn_fnirs._utils.validation import Floats, Indices

OPTODE_SPACING = 0.03  # metres


def grid_shape(mode: str) -> tuple[int, int]:
    """Return the rows and columns of optodes of a probe named like ``"3x5"``."""
    match = re.fullmatch(r"([1-9]\d?)x([1-9]\d?)", mode.strip().lower())
    if not match or match[0] == "1x1":
        raise ValueError(f"A probe is named by its rows and columns, like '3x5'; got {mode!r}.")
    return int(match[1]), int(match[2])


def channel_optodes(mode: str) -> Indices:
    """Return each channel's two optodes as (row, column): ``(n_channels, 2, 2)``, source first.

    Channels are numbered row by row: those within a row of optodes, then those that lead down to
    the next row.
    """
    n_rows, n_columns = grid_shape(mode)
    pairs = []
    for row in range(n_rows):
        pairs += [((row, column), (row, column + 1)) for column in range(n_columns - 1)]
        if row + 1 < n_rows:
            pairs += [((row, column), (row + 1, column)) for column in range(n_columns)]
    return np.array([pair if sum(pair[0]) % 2 == 0 else pair[::-1] for pair in pairs])


def optode_positions(modes: Sequence[str]) -> Floats:
    """Return source and detector (x, y) in metres, ``(n_channels, 2, 2)``, probes side by side.

    This is the device's own view, channel 1 at the top left. It says nothing of the head.
    """
    probes, left = [], 0
    for mode in modes:
        optodes = channel_optodes(mode)
        probes.append(np.stack([left + optodes[..., 1], -optodes[..., 0]], axis=-1))
        left += grid_shape(mode)[1] + 1
    return np.concatenate(probes) * OPTODE_SPACING


def channel_positions(modes: Sequence[str]) -> Floats:
    """Return the (x, y) midpoint of each channel, in metres, for probes side by side."""
    return optode_positions(modes).mean(axis=1)


def optode_numbers(modes: Sequence[str]) -> Indices:
    """Return each channel's source and detector number, ``(n_channels, 2)``, as MNE counts them."""
    probes, used = [], np.zeros(2, dtype=np.intp)
    for mode in modes:
        optodes = channel_optodes(mode)
        place = optodes[..., 0] * grid_shape(mode)[1] + optodes[..., 1]
        probes.append(used + place // 2 + 1)
        used = probes[-1].max(axis=0)
    return np.concatenate(probes)


def flatten_positions(points: Floats) -> Floats | None:
    """Return (x, y) at which to draw 3-D points, or None if they are not all known."""
    if not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        return None
    if not np.ptp(points[:, 2]):
        return points[:, :2]
    radius = np.linalg.norm(points, axis=1)
    if radius.min() > 0.04 and radius.max() < 0.2:
        # On a head around the origin: seen from above, distances from the vertex kept.
        arc = np.arccos(points[:, 2] / radius) * radius.mean()
        angle = np.arctan2(points[:, 1], points[:, 0])
        return arc[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.svd(centred)[2][:2].T
