"""Geometry of the rectangular probes on which sources and detectors alternate."""

import re
from collections.abc import Sequence

import numpy as np

from sklearn_fnirs._validation import Floats, Indices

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
