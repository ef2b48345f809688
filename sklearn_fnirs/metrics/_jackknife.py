"""Standard errors from leaving out one subject at a time, for measures that vary smoothly."""

import numpy as np
from scipy.special import stdtr, stdtrit

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import divide

_MOST_GROUPS = 200  # more subjects than this are left out several at a time


def leave_out_weights(subjects: Indices) -> Floats:
    """Return weights for the samples: a first row of ones, then a row without each subject."""
    groups = np.unique(subjects, return_inverse=True)[1] % _MOST_GROUPS
    return (groups != np.arange(-1, groups.max() + 1)[:, None]).astype(float)


def _error_and_freedom(values: Floats, inflation: float) -> tuple[float, float]:
    """Return the standard error of ``values[0]`` and its degrees of freedom."""
    squares, n_free = (values[1:] - values[1:].mean()) ** 2, len(values) - 2
    # An error that rests on a few subjects, such as those of a rare class, is itself less sure.
    # This is Satterthwaite's rule, scaled so that normal deviations lose nothing.
    shares = divide(squares, squares.sum(), 1 / len(squares))
    return np.sqrt(inflation * n_free * squares.mean()), min(n_free, 3 / float(shares @ shares))


def jackknife_limits(values: Floats, inflation: float, confidence: float) -> tuple[float, float]:
    """Return the interval around a measure, given its value for each of ``leave_out_weights``."""
    error, n_free = _error_and_freedom(values, inflation)
    margin = error * stdtrit(n_free, (1 + confidence) / 2)
    return float(values[0] - margin), float(values[0] + margin)


def jackknife_pvalue(values: Floats, inflation: float) -> float:
    """Return the two-sided p-value that goes with ``jackknife_limits``, against a true 0."""
    error, n_free = _error_and_freedom(values, inflation)
    distance = divide(abs(values[0]), error, np.inf if values[0] else 0)
    return float(2 * stdtr(n_free, -distance))
