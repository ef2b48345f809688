"""SNIRF files.

MNE's reader refuses HbO alone and HbT, gives all channels the unit of the first, and counts
stimuli from the first sample instead of the time origin. So the file is read here, with h5py.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.units import haemoglobin_unit
from sklearn_fnirs.io._recording import (
    CHROMOPHORES,
    UNSTATED,
    Event,
    Recording,
    regular_axis,
)

_PREFIXES = {"": 1.0, "c": 1e-2, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9}
_FIELDS = "sourceIndex detectorIndex wavelengthIndex dataType dataTypeLabel dataUnit".split()  # noqa: SIM905
_AMPLITUDE, _PROCESSED = 1, 99999


class _Refused(ValueError):
    """A cause that is safe to show, unlike a library's message, which may quote the header."""


def read_snirf(path: Path) -> Recording:
    """Read continuous-wave intensity, optical density or haemoglobin."""
    h5py = import_optional("h5py", "recordings")
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _read(path, _only(file, "nirs"))
    except _Refused as error:
        raise ValueError(f"{path}: {error}.") from None
    except (OSError, LookupError, TypeError, AttributeError, RuntimeError, ValueError) as error:
        if str(error).startswith(f"{path}:"):
            raise
        raise ValueError(
            f"{path}: the SNIRF file is cut off, damaged or lacks a required field "
            f"({type(error).__name__}). Copy or export it again."
        ) from None


def _indexed(group: Any, stem: str) -> list[Any]:
    names = [name for name in group if re.fullmatch(stem + r"\d*", name)]
    return [group[name] for name in sorted(names, key=lambda name: int(name[len(stem) :] or 0))]


def _only(group: Any, stem: str) -> Any:
    if len(found := _indexed(group, stem)) != 1:
        raise _Refused(f"it holds {len(found)} '{stem}' groups. Export one recording per file")
    return found[0]


def _values(group: Any, name: str) -> list[Any]:
    """Return a field as a list, empty if absent: writers store scalars as arrays, too."""
    values = np.ravel(group[name][()]).tolist() if name in group else []
    return [v.decode(errors="replace").strip() if isinstance(v, bytes) else v for v in values]


def _scale(nirs: Any, tag: str, base: str) -> float:
    """Return the factor to seconds or metres; NaN if the file does not say."""
    unit = "".join(_values(nirs["metaDataTags"], tag)[:1])
    return _PREFIXES.get(unit[:-1], np.nan) if unit.endswith(base) else np.nan


def _measurements(block: Any) -> list[dict[str, Any]]:
    if "measurementLists" in block:
        columns = {name: _values(block["measurementLists"], name) for name in _FIELDS}
        return [
            {name: values[row] for name, values in columns.items() if values}
            for row in range(len(columns["sourceIndex"]))
        ]
    return [
        {name: value for name in _FIELDS for value in _values(entry, name)[:1]}
        for entry in _indexed(block, "measurementList")
    ]


def _describe(entry: dict[str, Any], wavelengths: list[float]) -> tuple[str, str, float] | None:
    """Return a channel's chromophore or wavelength, its unit, and the factor to that unit."""
    label = entry.get("dataTypeLabel", "").lower() if entry["dataType"] == _PROCESSED else None
    if entry["dataType"] == _AMPLITUDE or label == "dod":
        if not 1 <= entry["wavelengthIndex"] <= len(wavelengths):
            raise _Refused("a wavelengthIndex is not among the probe's wavelengths")
        wavelength = wavelengths[int(entry["wavelengthIndex"]) - 1]
        return f"{wavelength:.0f}", "optical density" if label else "intensity", 1.0
    if label not in CHROMOPHORES:
        return None
    stated = entry.get("dataUnit", "")
    unit = (UNSTATED, 1.0) if stated in ("", "unknown") else haemoglobin_unit(stated)
    if unit is None:
        raise _Refused(f"the dataUnit {stated[:20]!r} is not a concentration such as 'umol/L'")
    return label, *unit


def _read(path: Path, nirs: Any) -> Recording:
    block, probe = _only(nirs, "data"), nirs["probe"]
    entries, wavelengths = _measurements(block), _values(probe, "wavelengths")
    series = np.asarray(block["dataTimeSeries"][()], dtype=np.float64)
    if series.ndim != 2 or series.shape[1] != len(entries) or len(series) < 3:
        raise _Refused(f"its data, of shape {series.shape}, do not fit its {len(entries)} channels")
    if "dataOffset" in block:
        series += np.ravel(block["dataOffset"][()])
    kinds = {at: kind for at, e in enumerate(entries) if (kind := _describe(e, wavelengths))}
    units = {unit for _, unit, _ in kinds.values()}
    if not units:
        raise _Refused("it holds no continuous-wave intensity, optical density or haemoglobin")
    if len(units) > 1:
        raise _Refused(f"its channels mix {' and '.join(sorted(units))}. Export one of them")
    data = series.T if len(kinds) == len(entries) else series.T[list(kinds)]
    data *= np.array([factor for *_, factor in kinds.values()])[:, None]
    data[np.isinf(data)] = np.nan
    times = np.ravel(block["time"][()]).astype(np.float64)
    times *= np.nan_to_num(_scale(nirs, "TimeUnit", "s"), nan=1.0)  # seconds by default
    if len(times) == 2:
        times = times[0] + times[1] * np.arange(len(series))
    if len(times) != len(series):
        raise _Refused(f"it has {len(times)} times for {len(series)} samples")
    data, sfreq = regular_axis(times, data, path)
    ends = np.array([[entries[at][f"{e}Index"] for e in ("source", "detector")] for at in kinds])
    if not ((ends >= 1) & (ends < 1e6)).all():
        raise _Refused("its sources and detectors must be numbered from 1")
    ends = ends.astype(np.intp)
    events, notes = _events(nirs, float(times[0]))
    if len(kinds) < len(entries):
        notes += ("SNIRF channels other than light and haemoglobin were ignored",)
    return Recording(
        path,
        data,
        sfreq,
        [f"S{s}_D{d} {kind}" for (s, d), (kind, *_) in zip(ends, kinds.values(), strict=True)],
        units.pop(),
        optodes=_optodes(probe, ends, _scale(nirs, "LengthUnit", "m")),
        events=events,
        start=float(times[0]),
        notes=notes,
    )


def _optodes(probe: Any, ends: Any, scale: float) -> Floats | None:
    for size in (3, 2):
        places = [_values(probe, f"{end}Pos{size}D") for end in ("source", "detector")]
        if all(places) and np.any(places[0] + places[1]):
            points = [np.reshape(places[end], (-1, size))[ends[:, end] - 1] for end in (0, 1)]
            return scale * np.pad(np.stack(points, axis=1), [(0, 0), (0, 0), (0, 3 - size)])
    return None


def _events(nirs: Any, start: float) -> tuple[tuple[Event, ...], tuple[str, ...]]:
    """Return the stimuli. They are in seconds from the time origin, whatever the TimeUnit."""
    events, notes = [], set()
    for stim in _indexed(nirs, "stim"):
        if not _values(stim, "data"):
            continue
        rows = np.atleast_2d(stim["data"][()]).astype(np.float64)
        rows = rows.T if rows.shape == (3, 1) else rows
        if rows.shape[1] < 3 or not np.isfinite(rows[:, 0]).all():
            raise _Refused("each stimulus needs a start time, a duration and a value")
        name = str(_values(stim, "name")[0])
        for onset, duration, value in np.nan_to_num(rows[:, :3], posinf=0).tolist():
            if value < 0:  # how Homer marks a trial as rejected
                notes.add("Stimuli with a negative value were left out as rejected")
            else:
                events.append(Event(onset - start, max(duration, 0.0), name))
    return tuple(sorted(events)), tuple(notes)
