"""Sources and detectors, which SNIRF, Homer and NIRx all list in the same way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats


def optode_indices(pairs: Any) -> NDArray[np.intp] | None:
    """Return each channel's source and detector, as ``(n, 2)``; None unless they count from 1."""
    pairs = np.asarray(pairs, dtype=np.float64).reshape(-1, 2)
    return pairs.astype(np.intp) if len(pairs) and ((pairs >= 1) & (pairs < 1e6)).all() else None


def channel_ends(sources: Any, detectors: Any, pairs: NDArray[np.intp]) -> Floats | None:
    """Return ``Recording.optodes``, in the file's unit; None if it gives no usable positions."""
    ends = []
    for stored, numbers in zip((sources, detectors), pairs.T, strict=True):
        places = np.atleast_2d(np.asarray(stored, dtype=np.float64))
        # MATLAB programs may store a row for each coordinate, and a third coordinate in 2-D.
        fitting = [p for p in (places, places.T) if p.shape[1:] in [(2,), (3,)]]
        fitting = [p for p in fitting if len(p) >= numbers.max()]
        if not fitting:
            return None
        ends.append(np.pad(fitting[0], [(0, 0), (0, 3 - fitting[0].shape[1])])[numbers - 1])
    optodes = np.stack(ends, axis=1)
    return optodes if np.isfinite(optodes).all() and optodes.any() else None
