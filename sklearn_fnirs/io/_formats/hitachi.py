"""Hitachi ETG exports: one file per probe and, for haemoglobin, per chromophore."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from sklearn_fnirs._utils.layouts import channel_optodes, optode_numbers, optode_positions
from sklearn_fnirs.io._recording import (
    CHROMOPHORES,
    Event,
    Facts,
    Recording,
    Timing,
    kind_of,
    pair_of,
    spans,
)
from sklearn_fnirs.io._text import TextTable, setting_key, to_number

TITLES = re.compile(r"^\W*probe\s?\d{1,3}\s?(\(\w+\))?\W+ch\s?\d", re.IGNORECASE)
_PROBE = re.compile(r"probe ?(\d{1,3}) ?(?:\((\w+)\))?", re.IGNORECASE)
_CHANNEL = re.compile(r"ch ?(\d{1,4}) ?(?:\((\d{1,4}(?:[.,]\d+)?)\))?", re.IGNORECASE)
_CHROMOPHORES = dict(zip(["oxy", "deoxy", "total"], CHROMOPHORES, strict=True))
_FILTERS = {"HPF[Hz]": "highpass_hz", "LPF[Hz]": "lowpass_hz", "Moving Average[s]": "smoothing_s"}


@dataclass(frozen=True)
class Export:
    """One file. Its channels are named like ``7 hbo`` until the probes are joined."""

    recording: Recording
    probe: int
    grids: tuple[str, ...]
    clock: str  # time of day of the first sample, which tells runs apart


class _Header:
    """The settings above the data. Only those asked for by name are ever looked at."""

    def __init__(self, table: TextTable) -> None:
        self.table = table
        self.fields = table.settings()

    def texts(self, name: str) -> list[str]:
        return self.fields.get(setting_key(name), (0, []))[1]

    def text(self, name: str) -> str:
        return "".join(self.texts(name)[:1]).lower()

    def numbers(self, name: str, count: int) -> list[float]:
        try:
            values = [to_number(cell) for cell in self.texts(name)]
        except ValueError:
            values = []
        if len(values) != count or not all(0 <= value < 1e6 for value in values):
            raise self.error(name, f"should hold {count} number{'s' * (count > 1)}")
        return values

    def error(self, name: str, cause: str) -> ValueError:
        if setting_key(name) not in self.fields:
            return ValueError(f"{self.table.path}: the header has no {name!r}. Export it again.")
        return self.table.error(self.fields[setting_key(name)][0], f"{name!r} {cause}")


def read(tables: Sequence[TextTable], facts: Facts) -> list[Recording]:
    """Return the runs that a subject's exports make up."""
    return _join_exports([_read_export(table) for table in tables])


def _read_export(table: TextTable) -> Export:
    header, titles = _Header(table), table.cells(table.header_index)
    if header.text("AnalyzeMode") not in ("", "continuous") and "(" in titles[0]:
        raise header.error("AnalyzeMode", "is not Continuous. Export the continuous recording")
    (period,) = header.numbers("Sampling Period[s]", 1)
    if not period:
        raise header.error("Sampling Period[s]", "is zero")
    channels = _channels(table, header)
    n_channels = max(number for number, _ in channels.values())
    lower = [title.lower() for title in titles]
    if "mark" not in lower:
        raise table.error(table.header_index + 1, "there is no Mark column. Export the file again")
    flags = [lower.index(n) for n in ("bodymovement", "removalmark") if n in lower]
    values = table.numbers([0, lower.index("mark"), *flags, *channels], allow_empty=False).T
    if len(jumps := np.flatnonzero(np.diff(values[0]) != 1)):
        raise table.error(
            table.line_of(jumps[0] + 1),
            f"sample {values[0, jumps[0] + 1]:g} follows sample {values[0, jumps[0]]:g}. Rows are "
            "missing, repeated or sorted: export the file again",
        )
    if np.isnan(values[1]).any():
        raise table.error(table.line_of(int(np.isnan(values[1]).argmax())), "the Mark is missing")
    names = [f"{number} {kind}" for number, kind in channels.values()]
    excepted = header.texts("Exception Ch") and header.numbers("Exception Ch", n_channels)
    raw, sfreq = kind_of(names[0]) not in CHROMOPHORES, 1 / period
    known = {
        0,
        *channels,
        *flags,
        *(lower.index(n) for n in {"mark", "time", "prescan"} & {*lower}),
    }
    recording = Recording(
        table.path,
        np.ascontiguousarray(values[2 + len(flags) :]),
        sfreq,
        names,
        "intensity" if raw else "mM·mm",
        bads=frozenset(name for name in names if excepted and excepted[int(pair_of(name)) - 1]),
        events=tuple(
            Event(int(at) / sfreq, 0.0, f"{values[1, at]:g}") for at in np.flatnonzero(values[1])
        ),
        marks_pair_up=header.text("StimType") == "stim",
        timing=_timing(header),
        movements=spans(
            np.nansum(np.abs(values[2 : 2 + len(flags)]), axis=0) > 0, sfreq, "BAD_movement"
        ),
        # The filters in the header are settings of the analysis: raw exports have not seen them.
        filters={} if raw else _filters(header, period),
        ignored_columns=tuple(t for column, t in enumerate(titles) if t and column not in known),
    )
    # The device may call every probe "Probe1" inside the file; the file's name knows better.
    probe = _PROBE.findall(table.path.stem) or _PROBE.findall(titles[0])
    clock = dict(zip(lower, next(table.rows())[1], strict=False)).get("time", "")
    return Export(recording, int(probe[-1][0]), _grids(header, n_channels), clock)


def _channels(table: TextTable, header: _Header) -> dict[int, tuple[int, str]]:
    """Return the channel number and the chromophore or nominal wavelength of each data column."""
    titles, line = table.cells(table.header_index), table.header_index + 1
    matches = {at: match for at, title in enumerate(titles) if (match := _CHANNEL.fullmatch(title))}
    chromophore = _CHROMOPHORES.get(_PROBE.findall(titles[0])[0][1].lower())
    if chromophore:
        kinds = [chromophore]
        channels = {at: (int(match[1]), chromophore) for at, match in matches.items()}
    elif all(match[2] for match in matches.values()):
        waves = np.array(header.numbers("Wave[nm]", 2))
        kinds = [f"{wave:.0f}" for wave in waves]
        channels = {
            at: (int(match[1]), kinds[np.abs(waves - to_number(match[2])).argmin()])
            for at, match in matches.items()
        }
    else:
        raise table.error(line, "the columns name no wavelength, and no Oxy, Deoxy or Total")
    numbers = range(1, max(1, len(channels) // len(kinds)) + 1)
    if sorted(channels.values()) != sorted((n, kind) for n in numbers for kind in kinds):
        raise table.error(line, "a channel's column is missing or repeated. Export the file again")
    return channels


def _grids(header: _Header, n_channels: int) -> tuple[str, ...]:
    """Return the grids in the file: one, or for 3x3 usually two."""
    try:
        count, rest = divmod(n_channels, len(channel_optodes(header.text("Mode"))))
    except ValueError:
        raise header.error("Mode", "should name the probe, like 3x5") from None
    if rest:
        raise header.error("Mode", f"names a probe that does not have {n_channels} channels")
    return (header.text("Mode"),) * count


def _timing(header: _Header) -> Timing | None:
    """Return the protocol. The line below ``Stim Time`` reads A,60,B,15... for the marks 1, 2..."""
    if header.text("StimType") == "stim":
        with suppress(ValueError):
            lengths = map(to_number, header.texts("A")[::2])
            task = {str(code): seconds for code, seconds in enumerate(lengths, 1) if seconds > 0}
            rests = (header.text(f"{name} Time[s]") for name in ("Pre", "Recovery", "Post"))
            return Timing(task, *(max(0.0, to_number(text)) for text in rests))
    return None


def _filters(header: _Header, period: float) -> dict[str, float]:
    settings = {
        key: header.numbers(name, 1)[0]
        for name, key in _FILTERS.items()
        if header.text(name) not in ("", "no filter", "none", "off")
    }
    if settings.get("smoothing_s", 0) <= period:  # an average of one sample
        settings.pop("smoothing_s", None)
    return {key: value for key, value in settings.items() if value}


def _join_exports(exports: Sequence[Export]) -> list[Recording]:
    """Join the probes and chromophores of each run."""
    raw = [export for export in exports if export.recording.is_light]
    notes: tuple[str, ...] = ()
    if 0 < len(raw) < len(exports):
        if {export.probe for export in raw} != {export.probe for export in exports}:
            raise ValueError(
                f"{raw[0].recording.path} is raw intensity, but another probe of this subject is "
                "haemoglobin. Export every probe in the same way."
            )
        exports, notes = raw, ("Raw intensity was used, not the haemoglobin exported beside it",)

    def timing(export: Export) -> tuple[object, ...]:
        return export.recording.data.shape[1], export.recording.sfreq, export.recording.events

    runs: list[list[Export]] = []
    for _, group in groupby(sorted(exports, key=timing), timing):
        same = list(group)
        # Runs timed by a computer share their length and marks; only the clock separates them.
        clocks = sorted({export.clock for export in same})
        repeated = len(set(map(_content, same))) < len(same)
        runs += [[e for e in same if e.clock == clock] for clock in clocks] if repeated else [same]
    for run in runs[1:]:
        if set(map(_content, run)) != set(map(_content, runs[0])):
            one, other = runs[0][0].recording, run[0].recording
            raise ValueError(
                f"{one.path} ({one.data.shape[1]} samples, {len(one.events)} marks) and "
                f"{other.path} ({other.data.shape[1]} samples, {len(other.events)} marks) differ "
                "in length or marks, so they are not one recording. Export them again."
            )
    return [replace(_join(run), notes=notes) for run in runs]


def device_channels(probes: Sequence[str]) -> dict[str, str]:
    """Return the device's name of each optode pair: ``Probe1 CH5`` for ``S1_D3``."""
    grids = {probe.split()[0]: probe.split()[1].split("+") for probe in probes}
    names = [
        f"{probe} CH{number + 1}"
        for probe, own in grids.items()
        for number in range(sum(len(channel_optodes(grid)) for grid in own))
    ]
    numbers = optode_numbers([grid for own in grids.values() for grid in own])
    return {"S{}_D{}".format(*pair): name for pair, name in zip(numbers, names, strict=True)}


def _content(export: Export) -> tuple[int, str]:
    """Return the probe and the chromophore (or lowest wavelength) that a file holds."""
    return export.probe, min(map(kind_of, export.recording.names))


def _join(exports: list[Export]) -> Recording:
    exports = sorted(exports, key=_content)
    first, grids = exports[0].recording, {export.probe: export.grids for export in exports}
    for before, export in pairwise(exports):
        both = f"{before.recording.path} and {export.recording.path}"
        if _content(before) == _content(export):
            raise ValueError(
                f"{both} are both probe {export.probe} of one recording. Remove the copy, or put "
                "Probe1 and Probe2 in the names of the files."
            )
        same_probe = before.probe == export.probe
        if export.recording.filters != first.filters or same_probe > (before.grids == export.grids):
            raise ValueError(f"{both} differ in Mode or filters. Export them with one setting.")
    modes = [grid for probe in grids.values() for grid in probe]
    numbers, positions = optode_numbers(modes), optode_positions(modes)
    names, rows, bads = [], [], set()
    for export in exports:
        earlier = [grid for probe in grids if probe < export.probe for grid in grids[probe]]
        offset = sum(len(channel_optodes(grid)) for grid in earlier)
        for name in export.recording.names:
            rows.append(offset + int(pair_of(name)) - 1)
            names.append("S{}_D{} {}".format(*numbers[rows[-1]], kind_of(name)))
            if name in export.recording.bads:
                bads.add(pair_of(names[-1]))
    return replace(
        first,
        data=np.concatenate([export.recording.data for export in exports]),
        names=names,
        optodes=np.pad(positions[rows], [(0, 0), (0, 0), (0, 1)]),
        bads=frozenset(name for name in names if pair_of(name) in bads),
        movements=tuple(sorted({span for e in exports for span in e.recording.movements})),
        probes=tuple(f"Probe{probe} {'+'.join(grid)}" for probe, grid in grids.items()),
    )
