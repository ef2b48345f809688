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


def jackknife_error(values: Floats) -> float:
    """Return the standard error of a measure, given its value for each of ``leave_out_weights``."""
    return float(np.sqrt((len(values) - 2) * values[1:].var()))


def _freedom(values: Floats) -> float:
    # An error that rests on a few subjects, such as those of a rare class, is itself less sure.
    # This is Satterthwaite's rule, scaled so that normal deviations lose nothing.
    squares = (values[1:] - values[1:].mean()) ** 2
    shares = divide(squares, squares.sum(), 1 / len(squares))
    return min(len(values) - 2, 3 / float(shares @ shares))


def jackknife_limits(
    values: Floats, inflation: float, confidence: float, pessimism: float = 0.0
) -> tuple[float, float]:
    """Return the interval around ``values[0]``, with ``pessimism`` more standard errors above."""
    error = jackknife_error(values)
    margin = error * np.sqrt(inflation) * stdtrit(_freedom(values), (1 + confidence) / 2)
    return float(values[0] - margin), float(values[0] + margin + pessimism * error)


def jackknife_pvalue(values: Floats, inflation: float) -> float:
    """Return the two-sided p-value that goes with ``jackknife_limits``, against a true 0."""
    error = jackknife_error(values) * np.sqrt(inflation)
    distance = divide(abs(values[0]), error, np.inf if values[0] else 0)
    return float(2 * stdtr(_freedom(values), -distance))
