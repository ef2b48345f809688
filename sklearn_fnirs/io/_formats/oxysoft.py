"""Exports of Artinis's OxySoft: settings, a legend that names the columns, and then the data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_fnirs.io._formats.plain import chromophore_in, time_axis
from sklearn_fnirs.io._recording import MICROMOLAR, Event, Facts, Recording
from sklearn_fnirs.io._text import MISSING, TextTable, clean, to_number

TITLES = re.compile(
    r"^\W*column\W+(trace\W+measurement|rx\b)|^\W*1\W+sample\snumber", re.IGNORECASE
)
# What follows in brackets names the measurement, and often the person.
_TRACE = re.compile(r"([^(]*?) ?\b(O2Hb|HHb|tHb)\b ?(?:\(.*)?", re.IGNORECASE)
_PAIR = re.compile(r"(?:\[\w+\] ?)?Rx?(\d+[a-z]?)\W*Tx?(\d+[a-z]?)", re.IGNORECASE)
_SHORT = 15  # mm


def read(tables: Sequence[TextTable], facts: Facts) -> list[Recording]:
    """Read the concentrations, which OxySoft gives in µM."""
    return [_read(table, facts) for table in tables]


def _legend(table: TextTable) -> tuple[dict[int, str], TextTable]:
    """Return each column's trace, and the table under the row ``1 2 3 ...``."""
    legend: dict[str, str] = {}
    for index in range(table.header_index, len(table.lines)):
        cells = table.cells(index)
        if len(cells) > 1 and cells == [str(number + 1) for number in range(len(cells))]:
            return {at: legend.get(title, "") for at, title in enumerate(cells)}, replace(
                table, header_index=index
            )
        if len(cells) > 1:
            legend[cells[0]] = cells[1]
    raise table.error(table.header_index + 1, "no row '1 2 3 ...' with data follows this legend")


def _channels(legend: dict[int, str]) -> dict[int, str]:
    """Return the name of each column of haemoglobin. Traces that were renamed are numbered."""
    traces = {at: match for at, text in legend.items() if (match := _TRACE.fullmatch(text))}
    # An absolute concentration is a fit over several transmitters, "Tx1,Tx2,Tx3", and no channel.
    traces = {at: trace for at, trace in traces.items() if "," not in trace[1]} or traces
    places = list(dict.fromkeys(trace[1] for trace in traces.values()))
    names, seen = {}, Counter[str]()
    for at, trace in traces.items():
        optodes, kind = _PAIR.fullmatch(trace[1]), chromophore_in(trace[2])
        pair = f"S{optodes[2]}_D{optodes[1]}" if optodes else f"CH{places.index(trace[1]) + 1}"
        seen[name := f"{pair} {kind}"] += 1
        names[at] = name if seen[name] == 1 else f"{pair}.{seen[name]} {kind}"  # a second device
    return names


def _events(table: TextTable, column: int, seconds: list[float]) -> list[Event]:
    """Return the marks. ``R2`` is the second press of R; its description is free text."""
    events = []
    for onset, (_, cells) in zip(seconds, table.rows(), strict=True):
        keys, *more = [clean(cell) for cell in cells[column:]] or [""]
        if keys.lower() not in MISSING and keys.strip("0.,"):
            streamed = [text for text in (keys, *more) if text.startswith("LSL")]  # all share a key
            names = streamed or [re.sub(r"(?<=^[A-Za-z])\d+$", "", key) for key in keys.split()]
            events += [Event(onset, 0.0, name) for name in names]
    return events


def _read(legend_table: TextTable, facts: Facts) -> Recording:
    legend, table = _legend(legend_table)
    if not (channels := _channels(legend)):
        cause = "the legend names no O2Hb, HHb or tHb. Export the concentrations, or a SNIRF file"
        raise table.error(legend_table.header_index + 1, cause)
    settings = {key: " ".join(cells) for key, (_, cells) in legend_table.settings().items()}

    def numbers(key: str) -> list[float]:
        return [to_number(text) for text in re.findall(r"\d+(?:[.,]\d+)?", settings.get(key, ""))]

    rate = [*numbers("exportsamplerate"), *numbers("datafilesamplerate"), facts.sfreq][0]
    if not rate:
        raise ValueError(
            f"{table.path}: its header has no 'Export sample rate'. Set sfreq (--sfreq)."
        )
    column = {re.sub(r"\W", "", text.lower()): at for at, text in legend.items()}
    # A mark's description, and any further marks, stand in cells that have no number above them.
    lines = [*table.lines]
    lines[table.header_index] = table.separator.join(
        [*(f"column {at + 1}" for at in legend), *["description"] * 8 * ("event" in column)]
    )
    table = replace(table, lines=lines)
    values = table.numbers([column.get("samplenumber", 0), *channels], allow_empty=True).T
    samples = values[0] if "samplenumber" in column else np.arange(values.shape[1], dtype=float)
    seconds = (samples - samples[0]) / max(np.nan_to_num(np.median(np.diff(samples))), 1) / rate
    data, sfreq = time_axis(table, seconds, values[1:])
    pairs = list(dict.fromkeys(name.split()[0] for name in channels.values()))
    lengths = np.array(numbers("optodedistancemm") or [np.nan])
    short = (lengths < min(_SHORT, lengths.max() / 2)) & (len(lengths) == len(pairs))
    return Recording(
        table.path,
        data,
        sfreq,
        list(channels.values()),
        MICROMOLAR,
        short=frozenset(pair for pair, near in zip(pairs, short, strict=False) if near),
        events=tuple(
            _events(table, column["event"], seconds.tolist()) if "event" in column else ()
        ),
    )
