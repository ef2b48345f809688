"""Tables with a column for each channel of haemoglobin: time series, and Homer's block averages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.events import one_spelling
from sklearn_fnirs.io._formats.units import factor_to, haemoglobin_unit, in_unit
from sklearn_fnirs.io._recording import UNSTATED, Event, Facts, Recording, marks_in, regular_axis
from sklearn_fnirs.io._tables.numbers import marks_of
from sklearn_fnirs.io._text import MISSING, TextTable, clean

_KINDS = {
    "hbr": "hb[ _]?r|hhb|deoxy[ _-]?(?:hb)?",
    "hbo": "hb[ _]?o|o2hb|oxy[ _-]?(?:hb)?",
    "hbt": "hb[ _]?t|thb|total[ _-]?hb",
}
_KIND = re.compile(rf"(?:(?<![a-z])d?|(?<=hrf))(?:({')|('.join(_KINDS.values())}))(?![a-z])", re.I)
TITLES = re.compile(rf"{_KIND.pattern}|\bch(?:an(?:nel)?)?[ _-]?\d+(?!\d|\(\d)", re.IGNORECASE)
_PAIR = re.compile(r"(?:s|src|source|tx)?_?(\d{1,4})(?:_|_?(?:d|det|detector|rx)_?)(\d{1,4})")
_REVERSED_PAIR = re.compile(r"(?:d|rx)(\d{1,4})_?(?:s|tx)(\d{1,4})")
_NUMBER = re.compile(r"(?:c|ch|chan|channel|optode)?_?(\d{1,4})")
_BRACKETS = re.compile(r"[(\[]([^\])]*)[)\]]")
_TIME = re.compile(r"(?:elapsed )?(?:time ?(?:stamps?)?|times|t|thrf|(?=sec))(?: in)? ?([a-z]*)")
_MARKS = ("trial_?type|condition", "events?|mark(er)?s?|triggers?", "stim(ulus)?|task", "label")
_SUBJECT = re.compile(r"(subject|participant|patient)?[ _]?(id)?", re.IGNORECASE)
_LONGEST_AVERAGE = 60.0  # seconds; with no marks and no other sign, a longer table is a recording
_LONGEST_PERIOD = 4.0  # seconds; no device is slower, and few are faster than 4 ms


class _Channel(NamedTuple):
    """What a column's title says."""

    name: str
    condition: str | None  # set in Homer's averages
    unit: str
    numbered: bool


def chromophore_in(text: str) -> str | None:
    """Return ``"hbo"`` for a text with HbO, O2Hb or oxyHb in it; None unless it names just one."""
    found = {list(_KINDS)[(match.lastindex or 1) - 1] for match in _KIND.finditer(text)}
    return found.pop() if len(found) == 1 else None


def time_axis(table: TextTable, seconds: Floats, data: Floats) -> tuple[Floats, float]:
    """Return evenly sampled data and its rate, or name the line whose time is wrong."""
    if len(wrong := np.flatnonzero(~(np.diff(seconds, prepend=-np.inf) >= 0))):
        raise table.error(table.line_of(wrong[0]), "the time is missing or does not increase")
    return regular_axis(seconds, data, table.path)


def lists_subjects(table: TextTable) -> bool:
    """Whether each row is a subject with its features, and not a moment."""
    titles = list(filter(None, table.cells(table.header_index)))
    return any(map(_SUBJECT.fullmatch, titles)) and not _time_columns(titles)


def says_average(path: Path, start: float) -> bool:
    """Whether a table's name or first time shows that it is a block average."""
    return start < 0 or "hrf" in path.stem.lower()


def read(tables: Sequence[TextTable], facts: Facts) -> list[Recording]:
    """Return the recordings or averages. A file for HbO and a file for HbR are one recording."""
    runs: list[Recording] = []
    for part in (part for table in tables for part in _read(_tidy(table), facts)):
        for at, run in enumerate(runs):
            if _timing(run) == _timing(part) and not {*run.names} & {*part.names}:
                runs[at] = replace(
                    run,
                    data=np.concatenate([run.data, part.data]),
                    names=run.names + part.names,
                    events=run.events or part.events,
                )
                break
        else:
            runs.append(part)
    return runs


def _timing(run: Recording) -> tuple[object, ...]:
    return run.data.shape[1], run.sfreq, run.start, run.unit, run.condition


def _tidy(table: TextTable) -> TextTable:
    """Remove the comment sign that NumPy puts before the titles, and join two rows of titles."""
    lines, index = [*table.lines, ""], table.header_index
    lines[index] = lines[index].lstrip("#% ")
    table = replace(table, lines=lines)
    titles, below = table.cells(index), table.cells(index + 1)
    if below and not any(re.search(r"^\W*\d|^nan$", cell, re.IGNORECASE) for cell in below):
        joined = []
        for title, more in zip_longest(titles, below, fillvalue=""):
            is_unit = factor_to("s", more) or haemoglobin_unit(more)
            more = f"({more.strip('()[]')})" if is_unit else more * bool(TITLES.search(more))
            joined.append(f'"{title} {more}"')
        lines[index : index + 2] = table.separator.join(joined), ""
    return table


def _time_columns(titles: list[str]) -> dict[int, float | None]:
    """Return the columns of times, with their factor to seconds if they state a unit."""
    words = [re.sub(r"[\W_]+", " ", title.lower()).strip() for title in titles]
    found = {at: match[1] for at, text in enumerate(words) if (match := _TIME.fullmatch(text))}
    factors = {at: 60.0 if unit == "min" else factor_to("s", unit) for at, unit in found.items()}
    return {at: factor for at, factor in factors.items() if factor or not found[at]}


def _channel(title: str, above: str, default: str | None) -> _Channel | None:
    """Read a title like ``HbO_Ch1``, ``S3_D4_HbO (uM)``, ``HbO,1,1`` or ``2HRF HbO_1_1``."""
    condition = None
    if average := re.fullmatch(r"(.*?)[ _]*HRF[ _]*(Hb ?[ORT].*)", title, re.IGNORECASE):
        condition, title, above = average[1] or above, average[2], ""
    unit = next(filter(haemoglobin_unit, _BRACKETS.findall(title)), "")
    kind = chromophore_in(title) or chromophore_in(above)
    # Brackets hold a unit or a person's name, unless they hold the channel's number.
    rest = _BRACKETS.sub(lambda match: match[1] * bool(re.fullmatch(r"[\d, ]+", match[1])), title)
    places = (re.sub(r"[\W_Δ]+", "_", _KIND.sub("_", text)).strip("_") for text in (rest, above))
    place = next(filter(None, places), "")
    numbered = True
    if pair := _PAIR.fullmatch(place.lower()):
        name = f"S{int(pair[1])}_D{int(pair[2])}"
    elif pair := _REVERSED_PAIR.fullmatch(place.lower()):
        name = f"S{int(pair[2])}_D{int(pair[1])}"
    elif number := _NUMBER.fullmatch(place.lower()):
        name = f"CH{int(number[1])}"
    else:
        name, numbered = place or "CH1", False
    kind = kind or (default if numbered else None)
    return _Channel(f"{name} {kind}", condition, unit, numbered) if kind else None


def _channels(table: TextTable) -> dict[int, _Channel]:
    titles, index = table.cells(table.header_index), table.header_index
    oxygenated = [title.lower() for title in titles if "hbo" in title.lower()]
    if all("hbo2" in title for title in oxygenated):  # the molecule, and not channel 2
        titles = [re.sub("(?i)hbo2", "HbO", title) for title in titles]
    # Conditions, or the channels' numbers, may stand in a row of their own above the titles.
    above = table.cells(index - 1) if index else []
    above = above if len(above) == len(titles) > 1 else [""] * len(titles)
    default = None
    if not any(map(chromophore_in, titles)):
        places = (table.sheet, table.path.stem, " ".join(table.lines[:index]))
        default = next(filter(None, map(chromophore_in, places)), None)
    found = {at: _channel(t[:200], above[at], default) for at, t in enumerate(titles) if t}
    channels = {at: channel for at, channel in found.items() if channel}
    if not channels:
        raise table.error(
            index + 1,
            "the columns do not say which haemoglobin they hold. Name them like HbO_Ch1, or put "
            "HbO, HbR or HbT in the name of the file. Raw light must be converted to SNIRF",
        )
    return {at: channel for at, channel in channels.items() if channel.numbered} or channels


def _marks(table: TextTable, seconds: Floats) -> tuple[int | None, tuple[Event, ...]]:
    """Return the first column of marks whose value changes, and its events."""
    titles = [_BRACKETS.sub("", title).strip() for title in table.cells(table.header_index)]
    found = [at for name in _MARKS for at, t in enumerate(titles) if re.fullmatch(name, t, re.I)]
    for at in found:
        cells = [clean("".join(row[at : at + 1])) for _, row in table.rows()]
        names = one_spelling(re.sub(r"^(\d+)[.,]0*(e\+00)?$", r"\1", cell) for cell in cells)
        if len(set(names)) > 1:
            codes = ["" if name == "0" or name.lower() in MISSING else name for name in names]
            return at, tuple(marks_in(codes, seconds))
    return None, ()


def _clock(table: TextTable) -> tuple[list[int], float | None]:
    """Return the first column of times, if any holds numbers and not dates, and its factor."""
    start = [cells for _, cells in islice(table.rows(), 2)]
    for at, factor in _time_columns(table.cells(table.header_index)).items():
        if any(marks_of(clean("".join(cells[at : at + 1]))) for cells in start):
            return [at], factor
    return [], None


def _look_like_seconds(times: Floats) -> bool:
    """Whether times can be nothing else: samples are whole, and milliseconds are far apart."""
    times = np.nan_to_num(times)
    return bool((times % 1).any() and np.median(np.diff(times)) < _LONGEST_PERIOD)


def _read(table: TextTable, facts: Facts) -> list[Recording]:
    titles, channels = table.cells(table.header_index), _channels(table)
    averaged = any(channel.condition is not None for channel in channels.values())
    clock, factor = _clock(table)
    values = table.numbers([*channels, *clock], allow_empty=True).T
    if clock and (factor or averaged or _look_like_seconds(values[-1])):
        seconds = values[-1] * (factor or 1)
    elif facts.sfreq:
        seconds = np.arange(values.shape[1]) / facts.sfreq
    else:
        raise table.error(
            table.header_index + 1,
            "no column gives the time in a known unit, as 'time (s)' or 'time (ms)' would. Give "
            "the sampling rate as sfreq (--sfreq), or features (--features) if rows are subjects",
        )
    data, sfreq = time_axis(table, seconds, values[: len(channels)])
    marks, events = (None, ()) if averaged else _marks(table, seconds)
    signs = says_average(table.path, seconds[0]) or np.ptp(seconds) < _LONGEST_AVERAGE
    unnamed = "" if signs and not events else None
    names, conditions, units, _ = zip(*channels.values(), strict=True)
    if len(set(map(haemoglobin_unit, set(units)))) > 1:
        raise table.error(table.header_index + 1, "the columns differ in their unit. Use one")
    used = {*channels, *clock, marks}
    recordings = []
    for condition in dict.fromkeys(conditions):
        rows = [row for row, own in enumerate(conditions) if own == condition]
        recording = Recording(
            table.path,
            data[rows],
            sfreq,
            [names[row] for row in rows],
            UNSTATED,
            events=events,
            start=float(seconds[0]),
            condition=unnamed if condition is None else condition,
            ignored_columns=tuple(t for at, t in enumerate(titles) if t and at not in used),
        )
        recordings.append(in_unit(recording, units[0]))
    return recordings
