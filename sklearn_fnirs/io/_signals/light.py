"""From light to haemoglobin."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._mne import to_raw
from sklearn_fnirs.io._recording import MICROMOLAR, Recording, kind_of, pair_of
from sklearn_fnirs.io._signals.filters import around_gaps, bridge_gaps, detrended, lowpass

SLOWEST_FOR_PULSE = 4.0  # Hz
_PULSE, _PULSE_TRANSITION = (0.7, 1.5), 0.3  # Hz, as in MNE's scalp coupling index
_REFERENCE = 0.03  # metres; any distance would do, as concentrations are inversely proportional


def check_light(recording: Recording) -> None:
    """Refuse raw light to which the Beer-Lambert law cannot be applied."""
    waves = {kind_of(name) for name in recording.names}
    if len(waves) < 2 or len(recording.names) != len(waves) * len({*map(pair_of, recording.names)}):
        cause = "every channel needs the same two or more wavelengths"
    elif not all(300 <= float(wave) <= 999 for wave in waves):
        cause = "its wavelengths must be given in nm, from 300 to 999"
    elif not 5e-3 <= np.median(recording.distances) <= 0.1:
        cause = (
            "the positions of its optodes, or their LengthUnit, are missing or not credible. Give "
            "the distance from source to detector in mm (--distance 30)"
        )
    else:
        return
    raise ValueError(f"{recording.path}: cannot convert light to haemoglobin: {cause}.")


def optical_density(recording: Recording) -> Recording:
    """Return optical density. Intensities that are not positive become NaN."""
    if recording.unit != "intensity":
        return recording
    light = np.where(recording.data > 0, recording.data, np.nan)
    data = around_gaps(light, lambda x: np.log(x.mean(axis=1, keepdims=True) / x))
    return replace(recording, data=data, unit="optical density")


def scalp_coupling(density: Recording) -> dict[str, float]:
    """Return how well the wavelengths of each pair share a pulse (Pollonini et al., 2014)."""
    pairs, _, rows = _by_pair(density)
    data, width = np.nan_to_num(density.data), _PULSE_TRANSITION
    below, above = (
        lowpass(data, density.sfreq, edge, width, predict=False)
        for edge in (_PULSE[0] - width, _PULSE[1])
    )
    pulse = (above - below)[rows]
    pulse -= pulse.mean(axis=2, keepdims=True)
    pulse /= np.linalg.norm(pulse, axis=2, keepdims=True) + np.finfo(float).tiny
    return dict(zip(pairs, (pulse @ pulse.swapaxes(1, 2)).min(axis=(1, 2)).tolist(), strict=True))


def loudness(density: Recording) -> Floats:
    """Return how many times further than usual each row's pair swings, at its calmest wavelength.

    A response moves one wavelength far more than the other, and a loose optode moves them all.
    """
    rows, result = _by_pair(density)[2], np.empty(len(density.names))
    spread = detrended(bridge_gaps(density.data)).std(axis=1)[rows]
    usual = np.median(spread, axis=0) + np.finfo(float).eps
    result[rows] = (spread / usual).min(axis=1, keepdims=True)
    return result


def beer_lambert(density: Recording, ppf: float) -> Recording:
    """Return HbO and HbR. What is missing at one wavelength is missing in both."""
    pairs, waves, rows = _by_pair(density)
    distances = density.distances[rows[:, 0]]
    scale = _REFERENCE / np.where(distances > 0, distances, np.nan) / ppf
    data = (scale[:, None, None] * _unmixing(waves)) @ density.data[rows]
    names = [f"{pair} {kind}" for pair in pairs for kind in ("hbo", "hbr")]
    data = data.reshape(len(names), -1)
    return replace(density, data=data, names=names, unit=MICROMOLAR, optodes=None)


def _by_pair(light: Recording) -> tuple[list[str], tuple[str, ...], np.ndarray]:
    """Return the optode pairs, the wavelengths, and the row of each pair and wavelength."""
    pairs = list(dict.fromkeys(map(pair_of, light.names)))
    waves = tuple(sorted({*map(kind_of, light.names)}, key=float))
    row = {name: at for at, name in enumerate(light.names)}
    return pairs, waves, np.array([[row[f"{pair} {wave}"] for wave in waves] for pair in pairs])


@cache
def _unmixing(waves: tuple[str, ...]) -> Floats:
    """Return the µM of HbO and HbR that MNE finds for a unit of density at each wavelength."""
    names = [f"S1_D1 {wave}" for wave in waves]
    units = Recording(Path(), np.eye(len(waves)), 1.0, names, "optical density", spacing=_REFERENCE)
    with import_optional("mne", "recordings").use_log_level("error"):
        law = import_optional("mne.preprocessing.nirs", "recordings").beer_lambert_law
        return 1e6 * law(to_raw(units), ppf=1.0).get_data()
