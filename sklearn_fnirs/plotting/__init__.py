"""Figures, as scikit-learn style Display classes."""

from sklearn_fnirs.plotting._channel_map import ChannelMapDisplay
from sklearn_fnirs.plotting._probabilities import ReliabilityDisplay, RocDisplay, SubjectDisplay
from sklearn_fnirs.plotting._pursuit import EndPointDisplay, PursuitRatesDisplay
from sklearn_fnirs.plotting._studies import PermutationDisplay, PrevalenceDisplay
from sklearn_fnirs.plotting._time import TemporalMapDisplay, TimeCourseDisplay

__all__ = [
    "ChannelMapDisplay",
    "EndPointDisplay",
    "PermutationDisplay",
    "PrevalenceDisplay",
    "PursuitRatesDisplay",
    "ReliabilityDisplay",
    "RocDisplay",
    "SubjectDisplay",
    "TemporalMapDisplay",
    "TimeCourseDisplay",
]
