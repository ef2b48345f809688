"""What is checked in the arrays of every study, whichever files they came from."""

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats

_RESIDUE = 1e-7  # of a live channel: the precision of single floats, far below any device's noise


def dead_channels(data: Floats) -> NDArray[np.bool_]:
    """Return which channels of ``(..., n_channels, n_times)`` hold zeros or rounding residue."""
    sizes = np.fmax(np.fmax.reduce(data, axis=-1), -np.fmin.reduce(data, axis=-1))
    return np.asarray(sizes <= _RESIDUE * np.fmax.reduce(sizes, axis=-1, keepdims=True))
