"""Where recordings wait between being checked and being processed."""

from dataclasses import replace
from typing import IO

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import Recording


class Shelf:
    """Keeps samples in a temporary file, so that no export is parsed twice or held in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[int, tuple[Floats, int]] = {}

    def put(self, run: Recording) -> Recording:
        """Return the recording with a stand-in for its samples, which has only their shape."""
        stand_in = np.broadcast_to(np.nan, run.data.shape)
        self._places[id(stand_in)] = stand_in, self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(run.data, dtype=np.float64).data)
        return replace(run, data=stand_in)

    def take(self, run: Recording) -> Recording:
        """Return the recording with its samples."""
        self._file.seek(self._places[id(run.data)][1])
        samples = np.frombuffer(self._file.read(8 * run.data.size))
        return replace(run, data=samples.reshape(run.data.shape))
