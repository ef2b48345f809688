"""Missing stretches in time courses."""

import numpy as np
from numpy.typing import NDArray


def interpolate_gaps(courses: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a copy in which straight lines replace NaN. A row with no value stays NaN."""
    missing, filled, times = np.isnan(courses), courses.copy(), np.arange(courses.shape[1])
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        seen = ~missing[row]
        filled[row] = np.interp(times, times[seen], courses[row, seen])
    return filled
