"""SNIRF files, as programs write them rather than as the specification has them.

MNE's reader refuses HbO alone and HbT, gives all channels the unit of the first, and counts
stimuli from the first sample instead of the time origin. So the file is read here, with h5py.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.probe import channel_ends, optode_indices
from sklearn_fnirs.io._formats.units import factor_to, haemoglobin_unit
from sklearn_fnirs.io._recording import (
    CHROMOPHORES,
    UNSTATED,
    Event,
    Facts,
    Recording,
    from_first_sample,
    regular_axis,
)
from sklearn_fnirs.io._text import MISSING

_ENDS = ("source", "detector")
_FIELDS = ("sourceIndex", "detectorIndex", "wavelengthIndex", "dataType", "dataTypeLabel")
_AMPLITUDE = 1
# A file may hold every stage of its processing. The first of these that it has is read.
_STAGES = _INTENSITY, _DENSITY, _HAEMOGLOBIN, _AVERAGE = (
    "intensity",
    "optical density",
    "haemoglobin",
    "block averages",
)
_NO_UNIT = MISSING | {"unknown", "none", "1", "au", "a.u.", "unitless", "dimensionless"}


class _Refused(ValueError):
    """A cause that is safe to show, unlike a library's message, which may quote the header."""


class _Column(NamedTuple):
    """One column of a data group."""

    position: int
    stage: str
    entry: dict[str, Any]


def read(paths: Sequence[Path], facts: Facts) -> list[Recording]:
    """Read continuous-wave intensity, optical density, haemoglobin or its block averages."""
    return [recording for path in paths for recording in _open(path, facts)]


def _open(path: Path, facts: Facts) -> list[Recording]:
    h5py = import_optional("h5py", "recordings")
    if not h5py.is_hdf5(path):
        raise ValueError(
            f"{path}: it is not an HDF5 file, as SNIRF files are ({path.stat().st_size} bytes). It "
            "may be empty, renamed, or a pointer to a file that has not been downloaded."
        )
    try:
        with h5py.File(path, "r", locking=False) as file:
            found = [nirs for nirs in _indexed(file, "nirs") if len(nirs)]
            if (count := len(found)) != 1:
                raise _Refused(f"it holds {count} '/nirs' groups. Export one recording per file")
            return _read(path, found[0], facts)
    except _Refused as error:
        raise ValueError(f"{path}: {error}.") from None
    except (OSError, LookupError, TypeError, AttributeError, RuntimeError, ValueError) as error:
        if str(error).startswith(f"{path}:"):
            raise
        cause = "it is cut off" if "truncated" in str(error) else "a field in it is damaged"
        raise ValueError(f"{path}: {cause}. Copy or export the file again.") from None


def _indexed(group: Any, stem: str) -> list[Any]:
    """Return ``stim1``, ``stim2``... Homer3 and FieldTrip leave a stale ``stim01`` beside them."""
    names = sorted((name for name in group if re.fullmatch(stem + r"\d*", name)), key=len)
    by_index = {int(name[len(stem) :] or 0): name for name in reversed(names)}
    return [group[by_index[index]] for index in sorted(by_index)]


def _required(group: Any, name: str) -> Any:
    if name in group:
        return group[name]
    elsewhere = group.visit(lambda other: other if other.endswith(f"/{name}") else None)
    found = f" (one is misplaced, at {group.name}/{elsewhere})" if elsewhere else ""
    raise _Refused(f"it lacks {group.name}/{name}{found}. Export it again with a current program")


def _values(group: Any, name: str) -> list[Any]:
    """Return a field as a list, empty if absent: writers store scalars as arrays, too."""
    dataset = group.get(name)
    values = np.ravel(dataset[()]).tolist() if dataset is not None and dataset.size else []
    return [v.decode(errors="replace").strip("\0 ") if isinstance(v, bytes) else v for v in values]


def _text(group: Any, name: str) -> str:
    return "".join(map(str, _values(group, name)[:1]))


def _columns(block: Any) -> list[_Column]:
    """Return the columns of a data group; their ``stage`` is empty if they are of no use."""
    if lists := block.get("measurementLists"):
        fields = {name: _values(lists, name) for name in lists}
        entries = [
            {name: values[row] for name, values in fields.items() if row < len(values)}
            for row in range(_required(lists, "sourceIndex").size)
        ]
    else:
        entries = []
        for group in _indexed(block, "measurementList"):
            entries.append({name: v for name in _FIELDS for v in _values(group, name)[:1]})
            if _stage(entries[-1]) in (_HAEMOGLOBIN, _AVERAGE):
                more = ("dataUnit", "dataTypeIndex")
                entries[-1] |= {name: v for name in more for v in _values(group, name)[:1]}
    return [_Column(at, _stage(entry), entry) for at, entry in enumerate(entries)]


def _label(entry: dict[str, Any]) -> str:
    return re.sub("[ _]", "", str(entry.get("dataTypeLabel", "")).lower())


def _stage(entry: dict[str, Any]) -> str:
    label = _label(entry)
    if label.removeprefix("hrf") in CHROMOPHORES:
        return _AVERAGE if label.startswith("hrf") else _HAEMOGLOBIN
    if label in ("dod", "od"):
        return _DENSITY
    return _INTENSITY if entry.get("dataType") == _AMPLITUDE else ""


def _describe(column: _Column, wavelengths: list[float]) -> tuple[str, str, float]:
    """Return a channel's chromophore or wavelength, its unit, and the factor to that unit."""
    if column.stage in (_INTENSITY, _DENSITY):
        if not 1 <= (index := column.entry.get("wavelengthIndex", 0)) <= len(wavelengths):
            raise _Refused("a wavelengthIndex is not among the wavelengths of /nirs/probe")
        return f"{wavelengths[int(index) - 1]:.0f}", column.stage, 1.0
    stated = str(column.entry.get("dataUnit", ""))
    unit = (UNSTATED, 1.0) if stated.lower() in _NO_UNIT else haemoglobin_unit(stated)
    if unit is None:
        raise _Refused(f"the dataUnit {stated[:20]!r} is not a concentration such as 'umol/L'")
    return _label(column.entry).removeprefix("hrf"), *unit


def _series(block: Any, columns: list[_Column], n_columns: int) -> tuple[Floats, Floats]:
    """Return these columns of a data group, as rows, and their times."""
    series = np.asarray(_required(block, "dataTimeSeries")[()], dtype=np.float64)
    series = series.reshape(len(series), -1)
    rows = series.T if series.shape[1] == n_columns else series
    if len(rows) != n_columns or rows.shape[1] < 3:
        raise _Refused(f"its data, of shape {series.shape}, do not fit its {n_columns} channels")
    if offsets := _values(block, "dataOffset"):
        rows += np.array(offsets)[:, None]
    times = np.ravel(_required(block, "time")[()]).astype(np.float64)
    if len(times) == 2 and np.isfinite(times).all():
        times = times[0] + times[1] * np.arange(rows.shape[1])
    if len(times) != rows.shape[1]:
        raise _Refused(f"it has {len(times)} times for {rows.shape[1]} samples")
    return rows if len(columns) == n_columns else rows[[c.position for c in columns]], times


def _signals(nirs: Any) -> tuple[list[_Column], Floats, Floats, tuple[str, ...]]:
    """Return the columns of the least processed stage, their data and times, and any note."""
    blocks = {block.name: _columns(block) for block in _indexed(nirs, "data")}
    stages = [column.stage for own in blocks.values() for column in own]
    if not stages:
        raise _Refused(f"it lists no channel under {nirs.name}/data1/measurementList1")
    if not (stage := next(filter(stages.__contains__, _STAGES), None)):
        raise _Refused(
            "it holds no continuous-wave intensity, optical density or haemoglobin. Export time- "
            "or frequency-domain recordings as HbO and HbR"
        )
    columns: list[_Column] = []
    parts: list[tuple[Floats, Floats]] = []
    for name, own in blocks.items():
        if not (wanted := [column for column in own if column.stage == stage]):
            continue
        rows, times = _series(nirs[name], wanted, len(own))
        if parts and not np.array_equal(times, parts[0][1]):
            raise _Refused("its 'data' groups differ in their times. Export one recording per file")
        if not any(column.entry == wanted[0].entry for column in columns):  # else a filtered copy
            columns += wanted
            parts.append((rows, times))
    data = np.concatenate([rows for rows, _ in parts]) if len(parts) > 1 else parts[0][0]
    notes = (f"Of the signals in the SNIRF file, the {stage} was read",) * (len(data) < len(stages))
    return columns, data, parts[0][1], notes


def _read(path: Path, nirs: Any, facts: Facts) -> list[Recording]:
    probe, tags = _required(nirs, "probe"), nirs.get("metaDataTags", {})
    columns, data, times, notes = _signals(nirs)
    wavelengths = _values(probe, "wavelengths")
    kinds, units, factors = zip(*(_describe(c, wavelengths) for c in columns), strict=True)
    if len(set(units)) > 1:
        raise _Refused(f"its channels mix {' and '.join(sorted({*units}))}. Export one of them")
    data *= np.array(factors)[:, None]
    data[np.isinf(data)] = np.nan
    time_unit = _text(tags, "TimeUnit")
    if not (second := 1.0 if time_unit.lower() in _NO_UNIT else factor_to("s", time_unit)):
        raise _Refused(f"its TimeUnit is {time_unit[:20]!r}, and should be 's' or 'ms'")
    times = times * second
    data, sfreq = regular_axis(times, data, path)
    pairs = optode_indices([[c.entry.get(f"{end}Index", 0) for end in _ENDS] for c in columns])
    if pairs is None:
        raise _Refused("each channel needs a sourceIndex and a detectorIndex, numbered from 1")
    names, aliases = _pair_names(probe, pairs, facts)
    optodes = _optodes(probe, pairs, factor_to("m", _text(tags, "LengthUnit")) or 1.0)
    conditions, events, rejected = _stimuli(nirs)
    last = max((event.onset for event in events), default=np.inf)
    if times[0] <= last * second <= times[-1] < last:  # in the TimeUnit, against the specification
        events = [Event(e.onset * second, e.duration * second, e.name) for e in events]
        last *= second
    notes += ("Stimuli with a negative value were left out as rejected",) * rejected
    channels = np.array(list(map("{} {}".format, names, kinds)))

    def recording(rows: Any) -> Recording:
        return Recording(
            path,
            data[rows],
            sfreq,
            channels[rows].tolist(),
            units[0],
            None if optodes is None else optodes[rows],
            aliases=aliases,
            start=float(times[0]),
            notes=notes,
        )

    # Some programs call any haemoglobin "HRF". Their stimuli then lie within the time axis.
    if columns[0].stage != _AVERAGE or 0 <= times[0] <= last <= times[-1]:
        return [replace(recording(slice(None)), events=from_first_sample(events, float(times[0])))]
    indices = np.array([int(column.entry.get("dataTypeIndex", 1)) for column in columns])
    return [
        replace(recording(indices == index), condition=conditions.get(index, str(index)))
        for index in dict.fromkeys(indices.tolist())
    ]


def _pair_names(
    probe: Any, pairs: Any, facts: Facts
) -> tuple[list[str], tuple[dict[str, str], ...]]:
    """Return each channel's optode pair, and what a table of channels may call the pairs."""
    labels, numbers = [], []
    for end, indices in zip(_ENDS, pairs.T.tolist(), strict=True):
        stored = [str(label) for label in _values(probe, f"{end}Labels")]
        if len(stored) > max(indices) and len(probe[f"{end}Labels"]) >= max(indices):
            stored = stored[:: len(stored) // len(probe[f"{end}Labels"])]  # one for each wavelength
        labels.append([stored[at - 1] if at <= len(stored) else "" for at in indices])
        # MNE-NIRS and Cedalion renumber the optodes, and keep the true numbers in their labels.
        found = [re.fullmatch(rf"{end[0]}0*([1-9]\d*)", name, re.I) for name in labels[-1]]
        true = [int(match[1]) for match in found if match]
        usable = len(true) == len(indices) and len({*true}) == len({*indices})
        numbers.append(true if usable and not facts.as_stored else indices)
    names = list(map("S{}_D{}".format, *numbers))
    others = map("{}_{}".format, *labels), map("s{}_d{}".format, *pairs.T)
    return names, tuple(dict(zip(map(str.lower, keys), names, strict=True)) for keys in others)


def _optodes(probe: Any, pairs: Any, metres: float) -> Floats | None:
    for size in ("3D", "2D", ""):
        places = [probe.get(f"{end}Pos{size}") for end in _ENDS]
        if all(place is not None and place.size for place in places):
            sources, detectors = (place[()] for place in places)
            if (optodes := channel_ends(sources, detectors, pairs)) is not None:
                return metres * optodes
    return None


def _stimuli(nirs: Any) -> tuple[dict[int, str], list[Event], bool]:
    """Return the conditions by number, the events, and whether Homer has rejected any."""
    conditions, events, rejected = {}, [], False
    for number, stim in enumerate(_indexed(nirs, "stim"), start=1):
        name = conditions[number] = _text(stim, "name") or str(number)
        if not any(_values(stim, "data")):  # an unused condition is empty, or holds zeros
            continue
        rows = np.atleast_2d(stim["data"][()]).astype(np.float64)
        rows = rows.T if _is_transposed(rows, _values(stim, "dataLabels")) else rows
        rows = np.nan_to_num(rows[np.isfinite(rows[:, 0])], posinf=0)
        for onset, duration, value in np.pad(rows, [(0, 0), (0, 2)])[:, :3].tolist():
            rejected |= value < 0
            events += [Event(onset, max(duration, 0.0), name)] * (value >= 0)
    return conditions, events, rejected


def _is_transposed(rows: Floats, titles: list[Any]) -> bool:
    """Whether the onsets are the first row of a stimulus table, and not its first column."""
    n_rows, n_columns = rows.shape
    if n_rows < 3 or n_columns < 3:
        return n_rows == 3
    if n_rows != n_columns and re.match("onset|start", str([*titles, ""][0]), re.IGNORECASE):
        return len(titles) == n_rows
    with np.errstate(invalid="ignore"):
        return bool((np.diff(rows[0]) > 0).all() and not (np.diff(rows[:, 0]) > 0).all())
