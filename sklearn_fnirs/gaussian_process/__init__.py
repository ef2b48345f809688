"""Gaussian process classifiers for fNIRS time courses."""

from sklearn_fnirs.gaussian_process._multi_kernel import OptodeMultiKernelGPC
from sklearn_fnirs.gaussian_process._temporal import TemporalGPC

__all__ = ["OptodeMultiKernelGPC", "TemporalGPC"]
