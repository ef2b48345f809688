"""A recording in MNE's units and as MNE's ``Raw``."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.layouts import OPTODE_SPACING
from sklearn_fnirs.io._recording import (
    MICROMOLAR,
    Recording,
    kind_of,
)

_LIGHT_TYPES = {"intensity": "fnirs_cw_amplitude", "optical density": "fnirs_od"}


def in_micromolar(recording: Recording, ppf: float) -> Recording:
    """Divide a concentration times a path length by that length."""
    if recording.unit != "mM·mm":
        return recording
    metres = np.where(recording.distances > 0, recording.distances, OPTODE_SPACING)
    return replace(recording, data=recording.data / (metres[:, None] * ppf), unit=MICROMOLAR)


def to_raw(recording: Recording) -> Any:
    """Return an MNE ``Raw`` without events. It is built afresh, so it holds no personal field."""
    mne = import_optional("mne", "recordings")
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
