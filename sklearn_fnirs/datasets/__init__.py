"""Simulated cohorts with a known answer."""

from sklearn_fnirs.datasets._clinical import make_rest, make_verbal_fluency
from sklearn_fnirs.datasets._exports import (
    write_nback_exports,
    write_rest_exports,
    write_verbal_fluency_exports,
)
from sklearn_fnirs.datasets._fmri import make_fmri_study
from sklearn_fnirs.datasets._fnirs import make_checkerboard, make_nback

__all__ = [
    "make_checkerboard",
    "make_fmri_study",
    "make_nback",
    "make_rest",
    "make_verbal_fluency",
    "write_nback_exports",
    "write_rest_exports",
    "write_verbal_fluency_exports",
]
