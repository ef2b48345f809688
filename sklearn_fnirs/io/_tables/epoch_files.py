"""Files that hold a whole study's arrays: MNE's epochs, and our ``.npz``."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._cohort import positions_of
from sklearn_fnirs.io._formats.epochs import read_epochs
from sklearn_fnirs.io._recording import UNSTATED, listing
from sklearn_fnirs.io._study import NPZ_ARRAYS, NPZ_VERSION
from sklearn_fnirs.io._tables.table import column_key
from sklearn_fnirs.io._text import clean


@dataclass(frozen=True)
class Prepared:
    """Rows of numbers with their axes, and a table of text that says whose they are."""

    path: Path
    X: Floats  # (n_samples, n_channels, n_times)
    cells: pd.DataFrame
    ch_names: list[str]
    sfreq: float = 1.0
    tmin: float = 0.0
    positions: Floats | None = None
    unit: str = UNSTATED
    filters: dict[str, Any] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)  # what Study.save says of its study
    notes: list[str] = field(default_factory=list)

    @property
    def times(self) -> Floats:
        """The time of each point."""
        return self.tmin + np.arange(self.X.shape[2]) / self.sfreq

    @property
    def acquisition(self) -> dict[str, Any]:
        """The settings that new subjects must share."""
        return {"unit": self.unit, "filters": self.filters}


def _texts(values: Any) -> list[str]:
    cells = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in np.ravel(values)]
    return [clean("" if cell is None or cell is pd.NA else str(cell)) for cell in cells]


def _frame(columns: dict[str, list[str]], n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.RangeIndex(n_rows, name="row"), dtype=object)


def read_npz(path: Path, sfreq: float | None) -> Prepared:
    """Return the content of an ``.npz``. ``sfreq`` serves if it states none."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        saved = dict(json.loads(str(arrays.pop("sklearn_fnirs", "{}"))))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise ValueError(
            f"{path} is damaged, or holds Python objects, which are unsafe to load. Save it again "
            "with numpy.savez, with text as arrays of str."
        ) from error
    if "X" not in arrays:
        raise ValueError(f"{path} has no array 'X'. Found: {listing(list(arrays))}.")
    X = np.asarray(arrays["X"])
    if X.ndim not in (2, 3) or not X.size or X.dtype.kind not in "iuf" or np.isinf(X).any():
        raise ValueError(
            f"{path}: X must be numbers or NaN of shape (n_samples, n_channels, n_times) or "
            f"(n_samples, n_features); it is {X.dtype} of shape {X.shape}, or holds infinity."
        )
    X = np.atleast_3d(X).astype(np.float64, copy=False)
    if "sfreq" not in arrays and sfreq is None and X.shape[2] > 1:
        raise ValueError(f"{path} has no array 'sfreq'. Add it, or give the rate with --sfreq.")
    numbers = {}
    for name, default in {"sfreq": sfreq or 1, "tmin": 0, "format_version": 1}.items():
        value = np.ravel(arrays.get(name, default))
        if value.shape != (1,) or value.dtype.kind not in "iuf" or not np.isfinite(value[0]):
            raise ValueError(f"{path}: {name} must be one number.")
        numbers[name] = float(value[0])
    if numbers["format_version"] > NPZ_VERSION:
        raise ValueError(f"{path} was written by a later release. Update sklearn-fnirs.")
    numbered = [f"CH{number + 1}" for number in range(X.shape[1])]
    names = _texts(arrays.get("ch_names", arrays.get("feature_names", numbered)))
    if not len(set(names)) == len(names) == X.shape[1] or numbers["sfreq"] <= 0:
        raise ValueError(f"{path}: it needs {X.shape[1]} different ch_names and a positive sfreq.")
    positions = arrays.get("positions")
    if positions is not None and (
        positions.shape != (len(names), 2) or positions.dtype.kind not in "iuf"
    ):
        raise ValueError(f"{path}: positions must be numbers of shape ({len(names)}, 2).")
    columns = {}
    roles = {"y": saved.get("score") or "label", "groups": "subject", "condition": "condition"}
    for name, values in arrays.items():
        per_sample = np.shape(values) in [(len(X),), (len(X), 1)]
        if name in roles and not per_sample:
            raise ValueError(f"{path}: {name} has shape {values.shape}; X has {len(X)} samples.")
        if per_sample and name not in NPZ_ARRAYS:
            columns[column_key(name)] = _texts(values)
    columns |= {role: _texts(arrays[name]) for name, role in roles.items() if name in arrays}
    unit, axis = str(arrays.get("unit", UNSTATED)), (numbers["sfreq"], numbers["tmin"])
    return Prepared(path, X, _frame(columns, len(X)), names, *axis, positions, unit, saved=saved)


def read_fif(path: Path) -> Prepared:
    """Return the content of an MNE epochs file."""
    epochs, metadata = read_epochs(path)
    first, X = epochs[0], np.array([epoch.data for epoch in epochs])
    X[np.isinf(X) | np.isin(first.names, list(first.bads))[:, None]] = np.nan
    columns = {} if metadata is None else {column_key(k): _texts(v) for k, v in metadata.items()}
    columns.setdefault("condition", [str(epoch.condition) for epoch in epochs])
    cells, positions = _frame(columns, len(X)), positions_of([first], first.names)
    axis = first.sfreq, first.start
    return Prepared(path, X, cells, first.names, *axis, positions, first.unit, first.filters)
