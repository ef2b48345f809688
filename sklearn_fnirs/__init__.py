"""Classify individual patients from fNIRS with scikit-learn."""

from typing import TYPE_CHECKING

from sklearn_fnirs._utils.lazy import lazy_names

if TYPE_CHECKING:
    from sklearn_fnirs.feature_selection import AnovaTimeSelector
    from sklearn_fnirs.gaussian_process import (
        OptodeMultiKernelGPC,
        OptodeMultiKernelGPR,
        TemporalGPC,
    )
    from sklearn_fnirs.prior_shift import PriorShiftCalibrator
    from sklearn_fnirs.pursuit import ProjectionPursuitClassifier

__version__ = "0.1.0.dev0"
__all__ = [
    "AnovaTimeSelector",
    "OptodeMultiKernelGPC",
    "OptodeMultiKernelGPR",
    "PriorShiftCalibrator",
    "ProjectionPursuitClassifier",
    "TemporalGPC",
]

# Loaded on first use, so that the command's --help does not wait for scikit-learn and Numba.
_HOMES = {
    "AnovaTimeSelector": "feature_selection",
    "OptodeMultiKernelGPC": "gaussian_process",
    "OptodeMultiKernelGPR": "gaussian_process",
    "PriorShiftCalibrator": "prior_shift",
    "ProjectionPursuitClassifier": "pursuit",
    "TemporalGPC": "gaussian_process",
}
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
