"""Time courses as cosine coefficients, grouped by frequency band."""

from typing import Any

import numpy as np
from scipy.fft import dct, idct

from sklearn_fnirs._core.gaps import interpolate_gaps
from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices, check_number


def band_columns(bands: Any, sfreq: Any, shape: EpochShape) -> list[Indices]:
    """Return each band's columns in the flat, channel-major cosine transform."""
    check_number("sfreq, which frequency_bands needs,", sfreq, 1e-9)
    if np.ndim(bands) != 2 or np.shape(bands)[1] != 2:
        raise ValueError(f"frequency_bands must be a list of (low, high) in Hz, got {bands!r}.")
    n_channels, n_times = shape
    step = sfreq / (2 * n_times)
    frequencies = np.tile(np.arange(n_times) * step, n_channels)
    columns = [np.flatnonzero((low <= frequencies) & (frequencies < high)) for low, high in bands]
    for (low, high), band in zip(bands, columns, strict=True):
        if not len(band):
            raise ValueError(
                f"The band from {low} to {high} Hz holds no frequency: these epochs resolve steps "
                f"of {step:.3g} Hz up to {sfreq / 2:.3g} Hz. Widen the band, or remove it."
            )
    return columns


def to_bands(flat: Floats, columns: list[Indices], shape: EpochShape) -> Floats:
    """Return the cosine coefficients, band after band. A missing channel stays missing."""
    courses = interpolate_gaps(flat.reshape(-1, shape[1]))
    return dct(courses, norm="ortho").reshape(flat.shape).take(np.concatenate(columns), axis=1)


def from_bands(coef: Floats, columns: list[Indices], shape: EpochShape) -> Floats:
    """Return coefficients on the time points that act as ``coef`` does on the bands."""
    spectrum = np.zeros((len(coef), shape[0] * shape[1]))
    np.add.at(spectrum.T, np.concatenate(columns), coef.T)
    return idct(spectrum.reshape(-1, shape[1]), norm="ortho").reshape(spectrum.shape)
