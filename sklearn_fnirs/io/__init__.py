"""From device exports to arrays."""

from sklearn_fnirs.io._formats.read import read_recording
from sklearn_fnirs.io._load import load_study
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._study import Study

__all__ = ["Preprocessing", "Study", "load_study", "read_recording"]
