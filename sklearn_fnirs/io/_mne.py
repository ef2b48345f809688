"""What MNE does for us: NIRx folders, epochs files, the Beer-Lambert law, repair and filters."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.layouts import OPTODE_SPACING
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import (
    MICROMOLAR,
    UNSTATED,
    Event,
    Recording,
    kind_of,
)

_LIGHT_TYPES = {"intensity": "fnirs_cw_amplitude", "optical density": "fnirs_od"}
EPOCHS_SUFFIXES = (".fif", ".fif.gz")


def _mne(module: str = "mne") -> Any:
    return import_optional(module, "recordings")


def _open(reader: Callable[..., Any], path: Path, what: str, advice: str, **options: Any) -> Any:
    try:
        return reader(path, preload=True, verbose="error", **options)
    except Exception as error:  # MNE fails in many ways, and its message may quote the header.
        safe = str(error).startswith(("Need one", "MNE does not support"))
        cause = str(error) if safe else type(error).__name__
        raise ValueError(f"{path}: MNE cannot read it as {what} ({cause}). {advice}") from None


def _optodes(info: Any) -> Floats:
    return np.array([channel["loc"][3:9] for channel in info["chs"]]).reshape(-1, 2, 3)


def read_nirx(folder: Path) -> Recording:
    """Read a NIRx folder. Saturated samples become NaN."""
    reader = _mne().io.read_raw_nirx
    advice = "Restore the folder as the device wrote it, or name its .snirf file if it has one."
    raw = _open(reader, folder, "a NIRx recording", advice, saturated="nan", encoding="latin-1")
    # NIRx stores no durations, and MNE spells trigger 1 as "1.0".
    marks = [Event(float(a["onset"]), 0.0, f"{float(a['description']):g}") for a in raw.annotations]
    data, optodes = raw.get_data(), _optodes(raw.info)
    return Recording(
        folder, data, raw.info["sfreq"], raw.ch_names, "intensity", optodes, events=tuple(marks)
    )


def read_epochs(path: Path) -> tuple[list[Recording], Any]:
    """Return each epoch of an MNE epochs file, and its table of metadata or None."""
    epochs = _open(_mne().read_epochs, path, "epochs", "Save them with Epochs.save.")
    types = np.array(epochs.get_channel_types())
    typed = np.isin(types, ["hbo", "hbr"])
    if not len(epochs) or any(kind in _LIGHT_TYPES.values() for kind in types):
        raise ValueError(f"{path}: it holds no epochs of haemoglobin. Apply the Beer-Lambert law.")
    rows = np.flatnonzero(typed if typed.any() else types != "stim")
    data = epochs.get_data(picks=rows) * (1e6 if typed.any() else 1)
    info, names = epochs.info, {code: name for name, code in epochs.event_id.items()}
    filters = {"highpass_hz": info["highpass"], "lowpass_hz": info["lowpass"]}
    first = Recording(
        path,
        data[0],
        info["sfreq"],
        [epochs.ch_names[row] for row in rows],
        MICROMOLAR if typed.any() else UNSTATED,
        _optodes(info)[rows],
        frozenset(info["bads"]),
        filters={k: round(hz, 6) for k, hz in filters.items() if 0 < hz < 0.499 * info["sfreq"]},
        start=float(epochs.tmin),
    )
    codes = zip(data, epochs.events[:, 2], strict=True)
    return [replace(first, data=x, condition=names[code]) for x, code in codes], epochs.metadata


def in_micromolar(recording: Recording, ppf: float) -> Recording:
    """Divide a concentration times a path length by that length."""
    if recording.unit != "mM·mm":
        return recording
    metres = np.where(recording.distances > 0, recording.distances, OPTODE_SPACING)
    return replace(recording, data=recording.data / (metres[:, None] * ppf), unit=MICROMOLAR)


def to_raw(recording: Recording) -> Any:
    """Return an MNE ``Raw`` without events. It is built afresh, so it holds no personal field."""
    mne = _mne()
    kinds = [kind_of(name) for name in recording.names]
    # MNE has no channel type for total haemoglobin.
    types = [_LIGHT_TYPES.get(recording.unit, kind.replace("hbt", "misc")) for kind in kinds]
    info = mne.create_info(recording.names, recording.sfreq, types)
    for row, channel in enumerate(info["chs"]):
        if recording.optodes is not None:
            ends = recording.optodes[row]
            channel["loc"][:9] = [*ends.mean(axis=0), *ends.ravel()]
        elif recording.spacing > 0:  # MNE takes the path length from the positions
            channel["loc"][:9] = np.outer([0, -0.5, 0.5], [recording.spacing, 0, 0]).ravel()
        if recording.is_light:
            channel["loc"][9] = float(kinds[row])
    info["bads"] = [name for name in recording.names if name in recording.bads]
    data = recording.data * 1e-6 if recording.unit == MICROMOLAR else recording.data
    # With the file's own first sample, annotations show the times that the file states.
    first = round(recording.start * recording.sfreq) if 0 < recording.start < 1e4 else 0
    return mne.io.RawArray(data, info, first_samp=first, verbose="error")
