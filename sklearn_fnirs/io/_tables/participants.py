"""Participants tables: whose recordings are in which files."""

import glob
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._formats.sidecars import entities
from sklearn_fnirs.io._recording import Recording, listing
from sklearn_fnirs.io._tables.numbers import is_missing
from sklearn_fnirs.io._tables.people import (
    LABEL_COLUMNS,
    TASK_COLUMNS,
    People,
    Request,
    read_people,
)
from sklearn_fnirs.io._tables.table import FILE_COLUMNS, Table, first_of
from sklearn_fnirs.io._tables.visits import find_visit_column


@dataclass(frozen=True)
class Entry:
    """One subject's recordings under one label, at one visit."""

    subject: str  # followed by the visit, where two are compared
    label: str | None
    read: Callable[[], list[Recording]]


@dataclass
class Roster:
    """The entries of a study, and what there is to say about how they were found."""

    entries: list[Entry]
    label: str | None  # the column, FROM_EVENTS or None
    notes: list[str] = field(default_factory=list)

    def entries_of(self, subjects: Iterable[str], labels: Iterable[str] | None) -> list[int]:
        """Return the entry behind each row of the study. Labels may have come from the events."""
        places = {(entry.subject, entry.label): at for at, entry in enumerate(self.entries)}
        listed = labels if labels is not None and self.entries[0].label else repeat(None)
        return [places[key] for key in zip(subjects, listed, strict=False)]


def make_roster(
    people: People, request: Request, tasks: "pd.Series[str]", find: Callable[[Any], list[Path]]
) -> tuple[Roster, People]:
    """Group rows into entries, and return these with one row of people each.

    ``find`` gives the paths of a row, and ``tasks`` names the rows that must not be pooled.
    """
    rows = people.rows.assign(task=tasks)
    # Files of different tasks often use the same mark.
    apart = rows.groupby(["subject", "label", "visit"])["task"].nunique().max() > 1
    apart |= any("/" in name for name in request.options.conditions or ()) and rows["task"].all()

    def read(own: pd.DataFrame) -> list[Recording]:
        if own["score"].nunique() > 1:
            raise ValueError("its rows have different scores. Correct them, or name each visit.")
        if not apart:
            return read_runs([path for line in own.index for path in find(line)], request.facts)
        at_rest, called_rest = (
            request.options.preset == "rest",
            own["task"].str.contains("(?i)rest"),
        )
        by_task = {
            str(task): read_runs([path for line in lines for path in find(line)], request.facts)
            for task, lines in (own[called_rest] if at_rest and called_rest.any() else own)
            .groupby("task", sort=False)
            .groups.items()
        }
        timed = any(run.events or run.condition for runs in by_task.values() for run in runs)
        if len(by_task) > 1 and (at_rest or not timed):
            raise ValueError(
                f"its recordings of {listing(by_task)} would be pooled as one rest. List only "
                "those of one kind in a participants table."
            )
        return [run if at_rest else run.under(task) for task in by_task for run in by_task[task]]

    entries = []
    by_entry = rows.groupby(["subject", "label", "visit"], sort=False)
    for (subject, label, visit), own in by_entry:
        name = f"{subject} ({visit})" if request.options.change else str(subject)
        entries.append(Entry(name, str(label) or None, partial(read, own)))
    covariates = people.covariates.groupby(by_entry.ngroup())
    agreed = covariates.nunique() < 2
    notes = [
        f"{c!r} differs between a subject's rows: left empty."
        for c in agreed
        if not agreed[c].all()
    ]
    merged = replace(
        people,
        rows=rows.groupby(by_entry.ngroup()).first(),
        covariates=covariates.first().where(agreed).dropna(axis=1, how="all"),
        notes=people.notes + notes,
    )
    return Roster(entries, None if request.score else people.target), merged


def read_participants(table: Table, request: Request) -> tuple[Roster, People]:
    """Return the roster of a participants table."""
    path, cells = table.path, table.frame()
    file = str(first_of(cells, FILE_COLUMNS))
    # Labels that are not predicted still tell a subject's recordings apart.
    kinds = (*TASK_COLUMNS, *(LABEL_COLUMNS if request.score else ()))
    task = first_of(set(cells) - set(request.targets), kinds)
    events = (
        "events"
        if any(Path(cell).suffix[1:].isalpha() for cell in cells.get("events", ()))
        else None
    )
    people = read_people(path, cells, request, [file, events])
    tasks = cells[task] if task else pd.Series("", cells.index)
    if task and tasks.groupby(people.rows["subject"]).nunique().max() > 1:
        people = replace(people, covariates=people.covariates.drop(columns=task, errors="ignore"))
    names_visits = find_visit_column(cells, people.rows["subject"]) is not None
    sessions: dict[tuple[str, str], set[str]] = {}

    def find(line: int) -> list[Path]:
        paths = _find_files(path, str(cells.loc[line, file]))
        own = sessions.setdefault(tuple(people.rows.loc[line, ["subject", "label"]]), set())
        own |= {name for found in paths if (name := _session_of(found))}
        if len(own) > 1 and not names_visits:
            raise ValueError(
                f"its files are of the sessions {listing(sorted(own))}, which are not averaged "
                "unasked. Give each session a row, and name it in a column 'session'."
            )
        if events and not is_missing(cell := str(cells.loc[line, events])):
            paths += _find_files(path, cell)
        return paths

    return make_roster(people, request, tasks, find)


def _session_of(path: Path) -> str | None:
    return path.name.removeprefix("ses-") if path.match("ses-*") else entities(path).get("ses")


def _find_files(table: Path, cell: str) -> list[Path]:
    """Return what a cell names: files, folders or patterns, relative to the table."""
    cell = cell.replace("\\", "/").replace('"', "")  # as Windows copies a path
    parts = [cell] if (table.parent / cell).exists() else re.split(r" *[;|] *", cell)
    if not any(parts):
        raise ValueError(f"{table} names no file. Fill it in, or remove the row.")
    paths = []
    for part in filter(None, parts):
        path = table.parent / Path(part).expanduser()
        found = [] if path.exists() else glob.glob(part, root_dir=table.parent)  # noqa: PTH207
        paths += [table.parent / name for name in sorted(found)] or [path]
    return paths
