"""Files that hold a whole study's epochs: MNE's, and our ``.npz``."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs.io import _mne
from sklearn_fnirs.io._cohort import positions_of
from sklearn_fnirs.io._recording import UNSTATED, listing
from sklearn_fnirs.io._study import NPZ_VERSION
from sklearn_fnirs.io._tables.table import column_key
from sklearn_fnirs.io._text import clean

Columns = dict[str, list[str]]
_NOT_COLUMNS = ("X", "ch_names", "positions", "informative", "times")


def _texts(values: Any) -> list[str]:
    cells = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in np.ravel(values)]
    return [clean("" if cell is None else str(cell)) for cell in cells]


def read_npz(path: Path) -> tuple[dict[str, Any], Columns]:
    """Return the epochs with their axes and unit, and the columns of one value per epoch."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise ValueError(
            f"{path} is damaged, or holds Python objects, which are unsafe to load. Save it again "
            "with numpy.savez, with text as arrays of str."
        ) from error
    if absent := [name for name in ("X", "sfreq") if name not in arrays]:
        raise ValueError(f"{path} has no array {absent[0]!r}. Found: {listing(list(arrays))}.")
    X = np.asarray(arrays["X"])
    if X.ndim != 3 or not X.size or X.dtype.kind not in "iuf" or np.isinf(X).any():
        raise ValueError(
            f"{path}: X must be numbers or NaN of shape (n_samples, n_channels, n_times); it is "
            f"{X.dtype} of shape {X.shape}, or holds infinity."
        )
    numbers = {}
    for name, default in {"sfreq": 0, "tmin": 0, "format_version": 1}.items():
        value = np.ravel(arrays.pop(name, default))
        if value.shape != (1,) or value.dtype.kind not in "iuf" or not np.isfinite(value[0]):
            raise ValueError(f"{path}: {name} must be one number.")
        numbers[name] = float(value[0])
    if numbers.pop("format_version") > NPZ_VERSION:
        raise ValueError(f"{path} was written by a later release. Update sklearn-fnirs.")
    names = _texts(arrays.get("ch_names", [f"CH{number + 1}" for number in range(X.shape[1])]))
    if not len(set(names)) == len(names) == X.shape[1] or numbers["sfreq"] <= 0:
        raise ValueError(f"{path}: it needs {X.shape[1]} different ch_names and a positive sfreq.")
    positions = arrays.get("positions")
    if positions is not None and (positions.shape, positions.dtype.kind in "iuf") != (
        (len(names), 2),
        True,
    ):
        raise ValueError(f"{path}: positions must be numbers of shape ({len(names)}, 2).")
    unit = str(arrays.pop("unit", UNSTATED))
    columns = {}
    for name, values in arrays.items():
        if name not in _NOT_COLUMNS and np.shape(values) in [(len(X),), (len(X), 1)]:
            key = {"y": "label", "groups": "subject"}.get(name, column_key(name))
            columns[key] = _texts(values)
        elif name in ("y", "groups", "condition"):
            raise ValueError(f"{path}: {name} has shape {values.shape}; X has {len(X)} samples.")
    fields = {"X": X.astype(np.float64), "ch_names": names, "positions": positions, **numbers}
    return fields | {"acquisition": {"unit": unit, "filters": {}}}, columns


def read_fif(path: Path) -> tuple[dict[str, Any], Columns]:
    """Return the same as :func:`read_npz`."""
    epochs, metadata = _mne.read_epochs(path)
    first, X = epochs[0], np.array([epoch.data for epoch in epochs])
    X[np.isinf(X) | np.isin(first.names, list(first.bads))[:, None]] = np.nan
    columns = {} if metadata is None else {column_key(k): _texts(v) for k, v in metadata.items()}
    columns.setdefault("condition", [str(epoch.condition) for epoch in epochs])
    fields = {"X": X, "ch_names": first.names, "sfreq": first.sfreq, "tmin": first.start}
    fields["positions"] = positions_of([first], first.names)
    return fields | {"acquisition": {"unit": first.unit, "filters": first.filters}}, columns
