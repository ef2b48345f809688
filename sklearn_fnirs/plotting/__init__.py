"""Figures, as scikit-learn style Display classes."""

from sklearn_fnirs.plotting._channel_map import ChannelMapDisplay
from sklearn_fnirs.plotting._comparisons import (
    ComparisonDisplay,
    DecisionCurveDisplay,
    LearningCurveDisplay,
)
from sklearn_fnirs.plotting._connections import ConnectionDisplay
from sklearn_fnirs.plotting._probabilities import ReliabilityDisplay, RocDisplay, SubjectDisplay
from sklearn_fnirs.plotting._pursuit import EndPointDisplay, PursuitRatesDisplay
from sklearn_fnirs.plotting._ranking import RankingDisplay
from sklearn_fnirs.plotting._scores import ScoreDisplay
from sklearn_fnirs.plotting._studies import PermutationDisplay, PrevalenceDisplay
from sklearn_fnirs.plotting._time import TemporalMapDisplay, TimeCourseDisplay

__all__ = [
    "ChannelMapDisplay",
    "ComparisonDisplay",
    "ConnectionDisplay",
    "DecisionCurveDisplay",
    "EndPointDisplay",
    "LearningCurveDisplay",
    "PermutationDisplay",
    "PrevalenceDisplay",
    "PursuitRatesDisplay",
    "RankingDisplay",
    "ReliabilityDisplay",
    "RocDisplay",
    "ScoreDisplay",
    "SubjectDisplay",
    "TemporalMapDisplay",
    "TimeCourseDisplay",
]
