"""Gaussian process classifiers and a regressor for fNIRS."""

from sklearn_fnirs.gaussian_process._matrices import ConnectivityMatrices
from sklearn_fnirs.gaussian_process._multi_kernel import OptodeMultiKernelGPC
from sklearn_fnirs.gaussian_process._regressor import OptodeMultiKernelGPR
from sklearn_fnirs.gaussian_process._temporal import TemporalGPC

__all__ = ["ConnectivityMatrices", "OptodeMultiKernelGPC", "OptodeMultiKernelGPR", "TemporalGPC"]
