"""Simulated cohorts with a known answer."""

from sklearn_fnirs.datasets._exports import write_nback_exports
from sklearn_fnirs.datasets._fmri import make_fmri_study
from sklearn_fnirs.datasets._fnirs import make_checkerboard, make_nback

__all__ = ["make_checkerboard", "make_fmri_study", "make_nback", "write_nback_exports"]
