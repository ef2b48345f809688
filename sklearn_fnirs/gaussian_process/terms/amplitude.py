"""How much each channel fluctuates, slowly and quickly, whatever the timing."""

from functools import lru_cache

import numpy as np

from sklearn_fnirs._core.covariance.term import BY_COLUMN
from sklearn_fnirs._core.gaps import interpolate_gaps
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process.terms.family import Family

_BAND_EDGES = (1, 3, 8, 16)  # in half cycles per epoch; the last band takes all that is faster
_ROUNDING = 1e-12  # of a channel's sum of squares


@lru_cache(maxsize=8)
def _slow_cosines(n_times: int) -> tuple[Floats, Floats]:
    """Return the first columns of the cosine transform, and which band each belongs to."""
    orders = np.arange(min(_BAND_EDGES[-1], n_times))
    cosines = np.cos(np.pi * np.outer(np.arange(n_times) + 0.5, orders) / n_times)
    band = np.searchsorted(_BAND_EDGES, orders, "right")
    return cosines / np.linalg.norm(cosines, axis=0), np.eye(len(_BAND_EDGES))[band, 1:]


def log_power(epochs: Floats) -> Floats:
    """Return the logarithm of the power in four bands. A flat channel has none."""
    courses, (cosines, bands) = epochs.reshape(-1, epochs.shape[2]), _slow_cosines(epochs.shape[2])
    slow, squares = (courses @ cosines) ** 2, np.vecdot(courses, courses)
    observed = np.ones(len(courses))
    if (gappy := np.isnan(squares)).any():
        filled = interpolate_gaps(courses[gappy])
        slow[gappy], squares[gappy] = (filled @ cosines) ** 2, np.vecdot(filled, filled)
        observed[gappy] = np.isfinite(courses[gappy]).mean(axis=1)
    power = np.column_stack([slow @ bands, squares - slow.sum(axis=1)])
    power[power <= _ROUNDING * squares[:, None]] = np.nan
    return np.log(power / observed[:, None]).reshape(*epochs.shape[:2], -1)


AMPLITUDE = Family(
    log_power, normalisation=BY_COLUMN, share=0.25, least_shape=(1, 2), linear_view=False
)
