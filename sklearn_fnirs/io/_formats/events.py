"""Tables of events: BIDS's, Homer3's, or one that the user typed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sklearn_fnirs.io._recording import Event, listing
from sklearn_fnirs.io._tables.identity import merge_spellings
from sklearn_fnirs.io._tables.numbers import proven_marks, to_float
from sklearn_fnirs.io._text import MISSING, TextTable, clean, read_pages

TITLES = re.compile(r"(?:^|[\t;,|\"])\W*onsets?\W*(?:s|sec|seconds)?\W*(?:$|[\t;,|\" ])", re.I)
UNNAMED = "event"
_NAMES = ("trial_type", "value", "condition", "name", "label", "event", "mark", "marker", "trigger")
_TIMES = ("onset", "duration")
_NOT_NAMES = (*_TIMES, "amplitude", "sample", "response_time", "stim_file")
_MOST_KINDS = 12


def read_events(path: Path, conditions: Sequence[str] = ()) -> tuple[Event, ...]:
    """Return the events. ``conditions`` show which column names them, where none says so."""
    rows, events = _rows(path), []
    columns = _name_columns(path, list(rows.values()), conditions)
    names = one_spelling(
        next(filter(None, map(row.get, columns)), UNNAMED) for row in rows.values()
    )
    proven = proven_marks(row.get(time, "") for row in rows.values() for time in _TIMES)
    for (line, row), name in zip(rows.items(), names, strict=True):
        try:
            onset, duration = (to_float(row.get(time, ""), proven) for time in _TIMES)
        except ValueError as error:
            raise ValueError(f"{path}, line {line}, in seconds: {error}.") from None
        if duration < 0:
            raise ValueError(f"{path}, line {line}: the duration is negative.")
        # An event that did not happen has no onset, and Homer rejects one by a negative amplitude.
        if not np.isnan(onset) and not row.get("amplitude", "").startswith("-"):
            events.append(Event(onset, float(np.nan_to_num(duration)), name))
    return tuple(sorted(events))


def one_spelling(typed: Iterable[str]) -> list[str]:
    """Return names with slips of case or a full stop undone. The keys a and A stay apart."""
    names = list(typed)
    spelling = merge_spellings(name for name in names if len(name) > 2)
    return [spelling.get(name, name) for name in names]


def by_homer(path: Path) -> bool:
    """Whether Homer3 wrote the table."""
    return any("amplitude" in row for row in _rows(path).values())


def _rows(path: Path) -> dict[int, dict[str, str]]:
    """Return the rows by line number. A missing value is an empty cell."""
    tables = (TextTable.under(path, lines, TITLES) for lines in read_pages(path).values())
    table = next(filter(None, tables), None)
    cells = table.cells(table.header_index) if table else []
    keys = [
        re.sub(r"\W+", "_", cell.lower()).strip("_").replace("ltype", "l_type") for cell in cells
    ]
    titles = [re.sub("^(onset|duration)s?(_(s|sec|seconds))?$", r"\1", key) for key in keys]
    if table is None or "onset" not in titles:
        raise ValueError(f"{path} has no column 'onset', beside 'duration' and 'trial_type'.")
    rows = {}
    for line, cells in table.rows():
        if "".join(cells[len(titles) :]).strip():
            raise table.error(line, f"there are more cells than the {len(titles)} column names")
        texts = ["" if text.lower() in MISSING else text for text in map(clean, cells)]
        rows[line] = dict.fromkeys(titles, "") | dict(zip(titles, texts, strict=False))
    return rows


def _name_columns(path: Path, rows: list[dict[str, str]], conditions: Sequence[str]) -> list[str]:
    """Return the columns that name the events, or ask which does."""
    values = {title: {row[title] for row in rows} - {""} for row in rows[:1] for title in row}
    named = [title for title in _NAMES if values.get(title)]
    chosen = {condition.rpartition("/")[2] for condition in conditions}
    if chosen == {UNNAMED}:
        return [title for title in named if title in _NAMES[:2]]
    kinds = {
        title: sorted(own)
        for title, own in values.items()
        if title not in _NOT_NAMES and 1 < len(own) <= min(_MOST_KINDS, len(rows) - 1)
    }
    if named or not kinds:
        return named
    if len(matching := [title for title, own in kinds.items() if chosen & {*own}]) == 1:
        return matching
    raise ValueError(
        f"{path} has no column 'trial_type', and its events differ in "
        f"{'; '.join(f'{title} ({listing(own)})' for title, own in kinds.items())}. Say which to "
        f"use with conditions (--condition NAME, or {UNNAMED!r} for all), or name a column "
        "'trial_type'."
    )
