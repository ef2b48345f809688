"""Epoch-level preprocessing, as scikit-learn transformers. NaN passes through all of them."""

from sklearn_fnirs.preprocessing._confounds import ConfoundRemover
from sklearn_fnirs.preprocessing._epochs import BaselineCorrector, EpochCropper, MeanCorrector

__all__ = ["BaselineCorrector", "ConfoundRemover", "EpochCropper", "MeanCorrector"]
