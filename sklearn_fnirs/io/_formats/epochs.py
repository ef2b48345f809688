"""MNE's files of epochs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs.io._recording import MICROMOLAR, UNSTATED, Facts, Recording

SUFFIXES = (".fif", ".fif.gz")


def read(paths: Sequence[Path], facts: Facts) -> list[Recording]:
    """Return every epoch of these files."""
    return [epoch for path in paths for epoch in read_epochs(path)[0]]


def read_epochs(path: Path) -> tuple[list[Recording], Any]:
    """Return each epoch of an MNE epochs file, and its table of metadata or None."""
    mne = import_optional("mne", "recordings")
    try:
        epochs = mne.read_epochs(path, preload=True, verbose="error")
    except Exception:  # MNE fails in many ways, and its message may quote the header.
        raise ValueError(
            f"{path}: MNE cannot read it as epochs. Save them with Epochs.save, or save a "
            "continuous recording as SNIRF."
        ) from None
    types = np.array(epochs.get_channel_types())
    typed = np.isin(types, ["hbo", "hbr"])
    if not len(epochs) or any(kind.startswith("fnirs_") for kind in types):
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
        np.array([info["chs"][row]["loc"][3:9] for row in rows]).reshape(-1, 2, 3),
        frozenset(info["bads"]),
        filters={k: round(hz, 6) for k, hz in filters.items() if 0 < hz < 0.499 * info["sfreq"]},
        start=float(epochs.tmin),
    )
    codes = zip(data, epochs.events[:, 2], strict=True)
    return [replace(first, data=x, condition=names[code]) for x, code in codes], epochs.metadata
