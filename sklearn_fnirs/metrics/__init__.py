"""Diagnostic measures, with intervals and scorers."""

from sklearn_fnirs.metrics._report import DiagnosticReport, diagnostic_report
from sklearn_fnirs.metrics._scorers import diagnostic_scorer

__all__ = ["DiagnosticReport", "diagnostic_report", "diagnostic_scorer"]
