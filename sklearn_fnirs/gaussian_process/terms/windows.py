"""Terms on the means of a few time windows.

The haemodynamic response is slow, so they keep it, and drop the faster noise that would swamp the
distances between samples.
"""

from functools import lru_cache

import numpy as np

from sklearn_fnirs._core.covariance.term import EXPONENTIAL, GAUSSIAN, WHITENED
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process.terms.family import Family

_SPANS_PER_EPOCH, _WIDEST_SPAN = 6, 40.0  # between the peaks of triangular windows, in time points


def _window_sums(epochs: Floats, windows: Floats) -> Floats:
    """Return the weighted sums. Within a window, a gap counts as the mean of the rest."""
    courses = epochs.reshape(-1, epochs.shape[2])
    sums = courses @ windows
    if (gappy := np.isnan(sums[:, 0])).any():
        missing = np.isnan(courses[gappy])
        with np.errstate(invalid="ignore"):
            means = (np.where(missing, 0, courses[gappy]) @ windows) / (~missing @ windows)
        sums[gappy] = means * windows.sum(axis=0)
    return sums.reshape(*epochs.shape[:2], -1)


@lru_cache(maxsize=8)
def _boxes(n_times: int, most: int) -> Floats:
    n_windows = min(most, n_times)
    inside = (np.arange(n_times) * n_windows // n_times)[:, None] == np.arange(n_windows)
    return inside / inside.sum(axis=0)


def sixteenths(epochs: Floats) -> Floats:
    """Return the means of sixteen equal parts of the epoch."""
    return _window_sums(epochs, _boxes(epochs.shape[2], 16))


def eighths(epochs: Floats) -> Floats:
    """Return the means of eight equal parts of the epoch."""
    return _window_sums(epochs, _boxes(epochs.shape[2], 8))


def smoothed(epochs: Floats) -> Floats:
    """Return sums over overlapping triangular windows."""
    n_times = epochs.shape[2]
    span = min(max((n_times - 1) / _SPANS_PER_EPOCH, 1.0), _WIDEST_SPAN)
    peaks = np.arange(int((n_times - 1) / span) + 2)
    windows = np.maximum(1 - np.abs(np.arange(n_times)[:, None] / span - peaks), 0)
    return _window_sums(epochs, windows)


RESPONSE = Family(sixteenths, weight_per_block=True)
SHAPE = Family(eighths, EXPONENTIAL, share=3.0)
WHITENED_SHAPE = Family(eighths, EXPONENTIAL, WHITENED, share=2.0)
RBF = Family(smoothed, GAUSSIAN, joins="linear")
