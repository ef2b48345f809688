"""Measures of diagnoses and of scores, with intervals and scorers."""

from sklearn_fnirs.metrics._regression import RegressionReport, regression_report
from sklearn_fnirs.metrics._report import DiagnosticReport, diagnostic_report
from sklearn_fnirs.metrics._risks import calibration_line, decision_curve
from sklearn_fnirs.metrics._scorers import diagnostic_scorer

__all__ = [
    "DiagnosticReport",
    "RegressionReport",
    "calibration_line",
    "decision_curve",
    "diagnostic_report",
    "diagnostic_scorer",
    "regression_report",
]
