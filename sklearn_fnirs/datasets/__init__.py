"""Simulated cohorts with a known answer."""

from sklearn_fnirs.datasets._fnirs import make_checkerboard, make_nback

__all__ = ["make_checkerboard", "make_nback"]
