"""Standard errors from leaving out one subject at a time, for measures that vary smoothly."""

import numpy as np
from scipy.stats import t as student

from sklearn_fnirs._utils.validation import Floats, Indices

_MOST_GROUPS = 200  # more subjects than this are left out several at a time


def leave_out_weights(subjects: Indices) -> Floats:
    """Return weights for the samples: a first row of ones, then a row without each subject."""
    groups = np.unique(subjects, return_inverse=True)[1] % _MOST_GROUPS
    return (groups != np.arange(-1, groups.max() + 1)[:, None]).astype(float)


def standard_error(values: Floats, inflation: float) -> Floats:
    """Return the error of ``values[0]``, given a measure for each row of ``leave_out_weights``."""
    return np.sqrt(inflation * (len(values) - 2) * values[1:].var(axis=0))


def jackknife_limits(values: Floats, inflation: float, confidence: float) -> tuple[float, float]:
    """Return the interval around ``values[0]``."""
    margin = student.ppf((1 + confidence) / 2, len(values) - 2) * standard_error(values, inflation)
    return float(values[0] - margin), float(values[0] + margin)


def jackknife_pvalue(values: Floats, inflation: float) -> float:
    """Return the two-sided p-value that goes with ``jackknife_limits``, against a true 0."""
    if values[0] == 0:
        return 1.0
    with np.errstate(divide="ignore"):
        distance = abs(values[0]) / standard_error(values, inflation)
    return float(2 * student.sf(distance, len(values) - 2))
