"""Selectors of time points and voxels."""

from sklearn_fnirs.feature_selection._anova import AnovaTimeSelector
from sklearn_fnirs.feature_selection._masks import RegionalMask, StepwiseMask

__all__ = ["AnovaTimeSelector", "RegionalMask", "StepwiseMask"]
