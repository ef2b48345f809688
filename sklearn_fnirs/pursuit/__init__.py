"""Projection pursuit (Demirci et al., 2008)."""

from sklearn_fnirs.pursuit._classifier import ProjectionPursuitClassifier

__all__ = ["ProjectionPursuitClassifier"]
