"""Homer's ``.nirs`` files, which are MATLAB files that many devices and converters also write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.probe import channel_ends, optode_indices
from sklearn_fnirs.io._formats.units import factor_to
from sklearn_fnirs.io._recording import Event, Facts, Recording, marks_in, regular_axis, spans

_VARIABLES = ["d", "t", "s", "SD", "SD3D", "ml", "CondNames", "tIncMan"]


def read(paths: Sequence[Path], facts: Facts) -> list[Recording]:
    """Read the light intensity."""
    return [_read(path, read_matlab(path, _VARIABLES)) for path in paths]


def read_matlab(path: Path, names: list[str]) -> dict[str, Any]:
    """Return some variables of a MATLAB file of any version."""
    pymatreader = import_optional("pymatreader", "recordings")
    try:
        return dict(pymatreader.read_mat(path, variable_names=names))
    except Exception:  # SciPy and h5py fail in many ways, and may quote the file
        raise ValueError(f"{path}: it is cut off or not a MATLAB file. Copy it again.") from None


def _numbers(path: Path, fields: Any, name: str, n_rows: int | None = None) -> Floats:
    """Return a variable, empty if absent, and with ``n_rows`` as a table that is turned to fit."""
    value = fields.get(name) if isinstance(fields, dict) else None
    try:
        value = [] if value is None else value.toarray() if issparse(value) else value
        values = np.array(value, dtype=np.float64)
    except (ValueError, TypeError):
        raise ValueError(f"{path}: its {name!r} is not a table of numbers.") from None
    if n_rows is None:
        return values
    values = np.atleast_2d(values)
    return min(values, values.T, key=lambda table: abs(len(table) - n_rows))


def _read(path: Path, content: dict[str, Any]) -> Recording:
    probe, times = content.get("SD"), _numbers(path, content, "t").ravel()
    light, waves = _numbers(path, content, "d", len(times)), _numbers(path, probe, "Lambda").ravel()
    listed = _numbers(path, probe, "MeasList")
    listed = np.atleast_2d(listed if listed.size else _numbers(path, content, "ml"))
    for name, values in {"d": light, "t": times, "SD.MeasList": listed, "SD.Lambda": waves}.items():
        if not values.size:
            raise ValueError(
                f"{path}: it lacks {name!r}, which a .nirs file of raw light must have."
            )
    if light.shape != (len(times), len(listed)) or len(times) < 3:
        raise ValueError(
            f"{path}: its 'd', of shape {light.shape}, does not fit the {len(times)} times of 't' "
            f"and the {len(listed)} channels of 'SD.MeasList'."
        )
    pairs = optode_indices(listed[:, :2]) if listed.shape[1] >= 4 else None
    if pairs is None or not np.isin(listed[:, 3], np.arange(len(waves)) + 1).all():
        raise ValueError(
            f"{path}: 'SD.MeasList' must number each channel's source, detector and, in the fourth "
            "column, its wavelength in 'SD.Lambda', all from 1."
        )
    names = list(map("S{}_D{} {:.0f}".format, *pairs.T, waves[listed[:, 3].astype(np.intp) - 1]))
    light[np.isinf(light)] = np.nan
    data, sfreq = regular_axis(times, light.T, path)
    active, stimuli = (
        _numbers(path, probe, "MeasListAct").ravel(),
        _numbers(path, content, "s", len(times)),
    )
    return Recording(
        path,
        data,
        sfreq,
        names,
        "intensity",
        _optodes(path, content, pairs),
        frozenset(name for name, used in zip(names, active, strict=False) if not used),
        events=_events(stimuli[: len(times)], times, content.get("CondNames")),
        movements=spans(_numbers(path, content, "tIncMan").ravel() == 0, sfreq, "BAD_excluded"),
        start=float(times[0]),
        notes=("Stimuli with a negative value were left out as rejected",)
        * bool((stimuli < 0).any()),
    )


def _optodes(path: Path, content: dict[str, Any], pairs: Any) -> Floats | None:
    """Return the positions on the head if there are any, and else those of the flat layout."""
    for name, size in [("SD3D", ""), ("SD", "3D"), ("SD", "")]:
        places = (_numbers(path, content.get(name), f"{end}Pos{size}") for end in ("Src", "Det"))
        if (optodes := channel_ends(next(places), next(places), pairs)) is not None:
            return optodes * (factor_to("m", str(content[name].get("SpatialUnit"))) or 1.0)
    return None


def _events(stimuli: Floats, times: Floats, stored: Any) -> tuple[Event, ...]:
    """Return the marks. Each column is a condition, unless the only one holds several codes."""
    names = [stored] if isinstance(stored, str) else list(() if stored is None else stored)
    events = []
    for number, column in enumerate(stimuli.T):
        name = names[number] if number < len(names) and isinstance(names[number], str) else ""
        coded = stimuli.shape[1] == 1 and len(np.unique(column[column > 0])) > 1
        name = name.strip() or str(number + 1)
        codes = [(f"{v:g}" if coded else name) if v > 0 else "" for v in column.tolist()]
        events += marks_in(codes, times)
    return tuple(sorted(events))
