"""How much each channel fluctuates, slowly and quickly, whatever the timing."""

import numpy as np

from sklearn_fnirs._core.covariance.term import BY_COLUMN
from sklearn_fnirs._core.gaps import interpolate_gaps
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process.terms.family import Family

_BAND_EDGES = (1, 4, 12, 32)  # in half cycles per epoch; the last band takes all that is faster
_ROUNDING = 1e-12  # of a channel's sum of squares


def log_power(epochs: Floats) -> Floats:
    """Return the logarithm of the power in four bands. A flat channel has none."""
    n_times = epochs.shape[2]
    courses, observed = epochs.reshape(-1, n_times), np.ones(epochs.shape[0] * epochs.shape[1])
    orders = np.arange(min(_BAND_EDGES[-1], n_times))
    cosines = np.cos(np.pi * np.outer(np.arange(n_times) + 0.5, orders) / n_times)
    cosines /= np.linalg.norm(cosines, axis=0)
    slow, squares = (courses @ cosines) ** 2, np.einsum("it,it->i", courses, courses)
    if (gappy := np.isnan(squares)).any():
        filled, observed[gappy] = (
            interpolate_gaps(courses[gappy]),
            np.isfinite(courses[gappy]).mean(1),
        )
        slow[gappy], squares[gappy] = (filled @ cosines) ** 2, (filled**2).sum(axis=1)
    bands = np.searchsorted(_BAND_EDGES, orders, "right")[:, None] == np.arange(1, len(_BAND_EDGES))
    power = np.column_stack([slow @ bands, squares - slow.sum(axis=1)])
    power[power <= _ROUNDING * squares[:, None]] = np.nan
    return np.log(power / observed[:, None]).reshape(*epochs.shape[:2], -1)


AMPLITUDE = Family(
    log_power, normalisation=BY_COLUMN, share=0.4, least_shape=(1, 2), linear_view=False
)
