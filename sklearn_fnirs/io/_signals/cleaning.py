"""Artefacts of motion, and the signal of the scalp."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._mne import to_raw
from sklearn_fnirs.io._recording import UNSTATED, Event, Recording, kind_of, pair_of
from sklearn_fnirs.io._signals.filters import around_gaps, bridge_gaps, detrended

Flags = NDArray[np.bool_]

_MAD_TO_SD = 1.4826
# In robust standard deviations. Gaussian noise passes for a movement once in four hours at most.
_MOVING, _JUMPING, _CAP = 4.0, 6.0, 12.0
_ROUNDING = 1e-9  # a channel without noise gives no measure of what is usual


def repair_motion(recording: Recording) -> Recording:
    """Apply temporal derivative distribution repair (Fishburn et al., 2019)."""
    tddr = import_optional("mne.preprocessing.nirs", "recordings").tddr

    def repair(data: Floats) -> Floats:
        # MNE repairs channels one by one, but takes them only as pairs of HbO and HbR.
        padded = np.vstack([data, data[: len(data) % 2]])
        names = [f"S{row // 2}_D1 {('hbo', 'hbr')[row % 2]}" for row in range(len(padded))]
        raw = to_raw(Recording(recording.path, padded, recording.sfreq, names, UNSTATED))
        return tddr(raw, verbose="error").get_data()[: len(data)]

    return replace(recording, data=around_gaps(recording.data, repair))


def movements(rows: Floats, sfreq: float, marked: Sequence[Event]) -> tuple[Flags, Flags]:
    """Return when the head moves, as marked or seen, and when each single channel jumps.

    A movement bends a signal more sharply than blood flow does. Means over a second hide the
    pulse, and their curvature is measured against what is usual in the channel.
    """
    n_times, second = rows.shape[1], max(1, round(sfreq))
    flags = np.zeros((len(rows) + 1, n_times), dtype=bool)
    if n_times >= 3 * second:
        seconds = bridge_gaps(rows)[:, : n_times // second * second].reshape(len(rows), -1, second)
        bends = np.abs(np.diff(seconds.mean(axis=2), 2))
        usual = _MAD_TO_SD * np.median(bends, axis=1, keepdims=True)
        live = usual > _ROUNDING * bends.max(axis=1, keepdims=True)
        sizes = np.divide(bends, usual, out=np.zeros_like(bends), where=live)
        # The cap keeps one faulty channel from passing for a movement of the head.
        pooled = (np.minimum(sizes, _CAP) ** 2).sum(axis=0) / max(1, live.sum())
        sharp = np.pad(np.vstack([pooled > _MOVING**2, sizes > _JUMPING]), [(0, 0), (2, 2)])
        sharp = sharp[:, 2:] | sharp[:, 1:-1] | sharp[:, :-2]  # a bend spans three seconds
        flags[:, : sharp.shape[1] * second] = np.repeat(sharp, second, axis=1)
    for onset, duration, _ in marked:
        first, last = (max(0, round(at * sfreq)) for at in (onset, onset + duration))
        flags[0, first : last + 1] = True
    return flags[0], flags[1:]


def without_movements(rows: Floats, sfreq: float, head: Flags, jumps: Flags) -> Floats:
    """Return the rows with NaN during movements, and at their old level again after each jump."""
    rows, second = np.where(head | jumps, np.nan, rows), max(1, round(sfreq))
    for row, own in zip(rows, jumps, strict=True):
        for start, stop in np.flatnonzero(np.diff(np.isnan(row), prepend=0, append=0)).reshape(
            -1, 2
        ):
            if start and stop < len(row) and own[start:stop].any():
                before, after = row[max(0, start - second) : start], row[stop : stop + second]
                row[stop:] -= np.nanmean(after) - np.nanmean(before)
    return rows


def noise_level(rows: Floats) -> float | None:
    """Return the median channel's white noise, which is what differs from sample to sample."""
    rows = bridge_gaps(rows[~np.isnan(rows).all(axis=1)])
    if not len(rows) or rows.shape[1] < 3:
        return None
    # A second difference of white noise has six times its variance, and hardly any slow signal.
    return float(_MAD_TO_SD * np.median(np.median(np.abs(np.diff(rows, 2)), axis=1)) / np.sqrt(6))


def without_scalp(rows: dict[str, Floats], names: Sequence[str], run: Recording) -> Floats:
    """Return these rows, each less its share of the nearest short channel that is usable."""
    shorts, pairs = run.short_pairs, list(map(pair_of, run.names))
    middles = {} if run.optodes is None else dict(zip(pairs, run.optodes.mean(axis=1), strict=True))

    def distance(one: str, other: str) -> float:
        if one in middles:
            return float(np.linalg.norm(middles[one] - middles[other]))
        return set(one.split("_")).isdisjoint(other.split("_"))  # then a shared optode is nearest

    cleaned = []
    for name in names:
        nearest = sorted(shorts, key=partial(distance, pair_of(name)))
        scalps = (rows[f"{pair} {kind_of(name)}"] for pair in nearest)
        scalp = next((row for row in scalps if np.isnan(row).mean() < 0.5), None)
        cleaned.append(rows[name] if scalp is None else _regress_out(rows[name], scalp))
    return np.array(cleaned)


def _regress_out(row: Floats, scalp: Floats) -> Floats:
    """Return a row less its least-squares share of a short channel. Drift has no say in it."""
    filled = bridge_gaps(np.array([row, scalp]))
    long, short = detrended(filled)[:, ~np.isnan(row + scalp)]
    share = long @ short / (short @ short + np.finfo(float).tiny)
    return row - share * (filled[1] - filled[1].mean())
