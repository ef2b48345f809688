"""Operations along the last axis of an array, which is time. NaN marks a missing value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats

Window = tuple[float, float]
TOLERANCE = 1e-6  # seconds: rounding must not move a point across the edge of a window


def check_window(name: str, window: Any) -> Window:
    """Return ``(start, end)`` as floats."""
    try:
        start, end = np.asarray(window, dtype=np.float64).tolist()
        valid = -np.inf < start < end < np.inf
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise ValueError(f"{name} must be (start, end) in seconds, start first; got {window!r}.")
    return start, end


def check_baseline(name: str, windows: Any) -> tuple[Window, ...]:
    """Return up to two windows, in order. A single ``(start, end)`` counts as one window."""
    if not np.iterable(windows) or any(not np.iterable(window) for window in windows):
        windows = [windows]
    checked = sorted(check_window(name, window) for window in windows)
    if len(checked) > 2 or (len(checked) == 2 and checked[0][1] > checked[1][0]):
        raise ValueError(f"{name} takes one window, or two that do not overlap; got {windows!r}.")
    return tuple(checked)


def within(times: Floats, window: Window) -> NDArray[np.bool_]:
    """Return which times lie in the window, which includes its start but not its end."""
    inside = (times >= window[0] - TOLERANCE) & (times < window[1] - TOLERANCE)
    if not inside.any():
        raise ValueError(
            f"No time point lies between {window[0]:g} and {window[1]:g} s: the data run from "
            f"{times[0]:g} to {times[-1]:g} s. Check the window, sfreq and tmin."
        )
    return inside


def observed_mean(X: Floats, axis: int = -1) -> Floats:
    """Return the mean of the observed values; NaN, without a warning, where there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(X, axis, keepdims=True) / (~np.isnan(X)).sum(axis, keepdims=True)


def subtract_baseline(X: Floats, times: Floats, windows: Sequence[Window]) -> Floats:
    """Subtract the mean of one window, or the line through the means of two."""
    if not windows:
        return X.copy()
    masks = [within(times, window) for window in windows]
    levels = [observed_mean(X[..., mask]) for mask in masks]
    if len(windows) == 1:
        return X - levels[0]
    # Each mean belongs at the centre of the points that were observed, not of the window.
    first, second = (observed_mean(times[mask] + 0 * X[..., mask]) for mask in masks)
    return X - levels[0] - (levels[1] - levels[0]) / (second - first) * (times - first)
