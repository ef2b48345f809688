"""Probabilities at the prevalence where a classifier is used."""

from sklearn_fnirs.prior_shift._calibrator import PriorShiftCalibrator

__all__ = ["PriorShiftCalibrator"]
