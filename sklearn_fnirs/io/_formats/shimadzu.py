"""Text exports of Shimadzu's LABNIRS, LIGHTNIRS and FOIRE. They give no unit and no position."""

import re
from collections.abc import Sequence

import numpy as np

from sklearn_fnirs.io._formats.plain import chromophore_in, time_axis
from sklearn_fnirs.io._recording import UNSTATED, Event, Facts, Recording, Timing
from sklearn_fnirs.io._text import TextTable, to_number

TITLES = re.compile(r"^\W*time\s?\(sec\)\W+task\W+mark\W+count", re.IGNORECASE)
_LIGHT = re.compile(r"(abs|volt)\D*(\d{3}) ?nm", re.IGNORECASE)
_TIME, _TASK, _MARK = range(3)


def read(tables: Sequence[TextTable], facts: Facts) -> list[Recording]:
    """Read the haemoglobin that the device computed, or else the light."""
    return [_read(table) for table in tables]


def _columns(table: TextTable) -> tuple[str, dict[int, str]]:
    """Return the unit, and the chromophore or wavelength of each column in that unit."""
    found: dict[str, dict[int, str]] = {UNSTATED: {}, "optical density": {}, "intensity": {}}
    for at, title in enumerate(table.cells(table.header_index)):
        if light := _LIGHT.fullmatch(title):
            found["optical density" if light[1].lower() == "abs" else "intensity"][at] = light[2]
        elif kind := chromophore_in(title):
            found[UNSTATED][at] = kind
    for unit, columns in found.items():
        if columns:
            return unit, columns
    raise table.error(
        table.header_index + 1, "no column is named like oxyHb, Abs780nm or Volt780nm"
    )


def _pairs(table: TextTable, kinds: list[str]) -> list[str]:
    """Return each column's optode pair. The header lists all, though only some may be exported."""
    above = table.lines[max(0, table.header_index - 3) : table.header_index]
    pairs = re.findall(r"\(\s*(\d+)\W+(\d+)\s*\)", "".join(above))
    exported = [int(number) for number in re.findall(r"(?i)ch\W*(\d+)", "".join(above))]
    counted = [kinds[: at + 1].count(kind) for at, kind in enumerate(kinds)]
    numbers = list(dict.fromkeys(exported))
    numbers = numbers if len(numbers) == max(counted) else list(range(1, max(counted) + 1))
    if len(set(kinds)) * len(numbers) != len(kinds):
        raise table.error(table.header_index + 1, "a column's title is missing. Export it again")
    if len(pairs) > len(numbers) and max(numbers) <= len(pairs):
        pairs = [pairs[number - 1] for number in numbers]
    names = [f"S{int(source)}_D{int(detector)}" for source, detector in pairs]
    names = names if len({*names}) == len(numbers) else [f"CH{number}" for number in numbers]
    return [names[count - 1] for count in counted]


def _read(table: TextTable) -> Recording:
    unit, columns = _columns(table)
    values = table.numbers([_TIME, *columns], allow_empty=True).T
    # Absorbance is a logarithm to base 10, and MNE's optical density a natural one.
    signals = values[1:] * np.log(10) if unit == "optical density" else values[1:]
    data, sfreq = time_axis(table, values[0], signals)
    events = []
    for seconds, (_, cells) in zip(values[0].tolist(), table.rows(), strict=True):
        # Z says that the signals were set to zero here.
        task, mark = (cells[at].strip().rstrip("Zz").lstrip("0") for at in (_TASK, _MARK))
        if mark:
            name = (task or "0") if mark == "1" else f"mark {mark}"
            events.append(Event(seconds - float(values[0, 0]), 0.0, name))
    settings = {key: "".join(cells[:1]) for key, (_, cells) in table.settings().items()}
    kinds, smoothing = list(columns.values()), settings.get("smoothedtype", "none")
    smoothed = unit == UNSTATED and smoothing.lower() not in ("none", "")
    return Recording(
        table.path,
        data,
        sfreq,
        list(map("{} {}".format, _pairs(table, kinds), kinds)),
        unit,
        events=tuple(events),
        timing=_timing(settings, {event.name for event in events}),
        filters={"smoothing": f"{smoothing} {settings.get('smoothedpoints')}"} if smoothed else {},
        start=float(values[0, 0]),
    )


def _timing(settings: dict[str, str], names: set[str]) -> Timing | None:
    try:
        before, task, rest = (
            to_number(settings[f"{k}time"]) for k in ("prerest", "task", "posrest")
        )
    except (KeyError, ValueError):
        return None
    planned = settings.get("blockdesign", "").lower() == "on" and before + rest >= 0 < task
    return Timing(dict.fromkeys(names, task), before, rest, 0.0) if planned else None
