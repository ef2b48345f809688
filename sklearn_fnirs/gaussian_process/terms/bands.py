"""The linear term on cosine coefficients, with a weight for each frequency band."""

from typing import Any

import numpy as np
from scipy.fft import dct, idct

from sklearn_fnirs._core.gaps import interpolate_gaps
from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices, check_number
from sklearn_fnirs.gaussian_process.terms.family import Family


def band_family(bands: Any, sfreq: Any, shape: EpochShape) -> Family:
    """Return the term for these bands, in Hz, and samples of this shape."""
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
    options = {"columns": columns, "shape": shape}
    return Family(
        _to_bands,
        weight_per_block=True,
        share=2.0,
        whole_sample=True,
        blocks=_edges,
        options=options,
    )


def _edges(_: int, columns: list[Indices], shape: EpochShape) -> Indices:
    return np.cumsum([0, *map(len, columns)], dtype=np.intp)


def _to_bands(samples: Floats, columns: list[Indices], shape: EpochShape) -> Floats:
    """Return the cosine coefficients, band after band. A missing channel stays missing."""
    courses = interpolate_gaps(samples.reshape(-1, shape[1]))
    return dct(courses, norm="ortho").reshape(samples.shape).take(np.concatenate(columns), axis=2)


def from_bands(coef: Floats, columns: list[Indices], shape: EpochShape) -> Floats:
    """Return coefficients on the time points that act as ``coef`` does on the bands."""
    spectrum = np.zeros((len(coef), shape[0] * shape[1]))
    np.add.at(spectrum.T, np.concatenate(columns), coef.T)
    return idct(spectrum.reshape(-1, shape[1]), norm="ortho").reshape(spectrum.shape)
