"""Participants tables: who was recorded, in which files, and with which label."""

import glob
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._recording import Recording, listing, refuse
from sklearn_fnirs.io._tables.table import FILE_COLUMNS, column_key, first_of, read_table
from sklearn_fnirs.io._text import MISSING, to_number

FROM_EVENTS = "condition"
SUBJECT_COLUMNS = ("subject", "participant_id", "subject_id", "participant", "id")
_LABEL_COLUMNS = ("label", "diagnosis", "group")
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)(e[-+]?\d\d?)?", re.IGNORECASE)
_PERSONAL = re.compile(
    r"(?<![a-z])((first|last|sur|fore|full|given|family|patient|vor|nach)?names?|initials|dob|born"
    r"|mrn|e_?mail|(tele)?phone|address|ssn)(?![a-z])|birth(?!_?(weight|order))|geburt"
    r"|(patient|case|record|chart|hospital|insurance|nhs)_?(id|no|nr|number)(?![a-z])"
)
_FULL_NAME = re.compile(r"([^\W\d_]|['’.-]){2,}(,? ([^\W\d_]|['’.-]){2,})+")


@dataclass(frozen=True)
class Entry:
    """One subject's recordings under one label."""

    subject: str
    label: str | None
    read: Callable[[], list[Recording]]
    covariates: dict[str, str] = field(default_factory=dict)


@dataclass
class Roster:
    """The entries of a study, and what there is to say about how they were found."""

    entries: list[Entry]
    label: str | None  # the column, FROM_EVENTS or None
    notes: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def merge_spellings(values: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Map values that differ in case or a full stop to the known spelling, or the commonest."""
    counts = Counter(values)
    ranked = sorted(counts, key=lambda value: (counts[value], value))
    chosen = {value.casefold().rstrip("."): value for value in [*ranked, *known]}
    return {value: chosen[value.casefold().rstrip(".")] for value in counts}


def refuse_names(subjects: Iterable[str], path: Path) -> None:
    """Refuse subjects that are listed by name, since every output shows what they are called."""
    distinct = set(subjects)
    if 2 * sum(bool(_FULL_NAME.fullmatch(subject)) for subject in distinct) > len(distinct):
        raise ValueError(
            f"{path}: the subjects seem to be people's names, and would appear in the results. "
            "Give each a code such as S01, and move the names to a column 'name', which is ignored."
        )


def choose_label(columns: Iterable[str], label: str | None, optional: bool = False) -> str | None:
    """Return the column that holds the labels."""
    columns = list(columns)
    if label is not None and (column_key(label) in columns or label == FROM_EVENTS):
        return column_key(label)
    if label is not None and not optional:
        raise ValueError(f"There is no column {label!r} to take labels from. Found: {columns}.")
    # A model of one column must not be scored against another.
    return first_of(columns, _LABEL_COLUMNS if label in (None, *_LABEL_COLUMNS) else ["label"])


def split_covariates(
    columns: Mapping[str, Sequence[str]], n_subjects: int
) -> tuple[list[str], list[str]]:
    """Return the columns to keep, and those that identify a person by their title or content."""

    def identifies(name: str) -> bool:
        texts = {cell for cell in columns[name] if not _NUMBER.fullmatch(cell)}
        unique = len(texts) > max(4, 0.8 * n_subjects)
        return "site" not in name and (unique or bool(_PERSONAL.search(name)))

    personal = list(filter(identifies, columns))
    return [name for name in columns if name not in personal], personal


def covariate_frame(rows: Sequence[dict[str, str]], notes: list[str]) -> pd.DataFrame:
    """Return columns of numbers as floats and the others as text. A site is always text."""
    frame: dict[str, Any] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name, "") for row in rows]
        known = [cell for cell in cells if cell.lower() not in MISSING]
        n_numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in known)
        if name != "site" and known and n_numbers == len(known):
            frame[name] = np.array([to_number(cell) for cell in cells])
        elif known:
            spelling = merge_spellings(known)
            frame[name] = [spelling.get(cell) for cell in cells]
            if name != "site" and 2 * n_numbers > len(known):
                notes.append(f"The column {name!r} mixes numbers and text, and is taken as text.")
    return pd.DataFrame(frame, index=range(len(rows)))


def make_roster(
    path: Path,
    table: tuple[list[str], dict[int, dict[str, str]]],
    label: str | None,
    classes: Sequence[str] | None,
    read: Callable[[list[dict[str, str]]], list[Recording]],
) -> Roster:
    """Group rows into entries. ``classes`` are a model's, when labels are optional."""
    columns, rows = table
    if not rows:
        raise ValueError(f"{path} lists no participant.")
    subject = str(first_of(columns, SUBJECT_COLUMNS))
    roster = Roster([], choose_label(columns, label, optional=classes is not None))
    column = roster.label if roster.label in columns else None
    empty = [line for line, row in rows.items() if column and row[column].lower() in MISSING]
    if empty and (classes is not None or len(empty) == len(rows)):
        roster.notes.append(f"{len(empty)} rows have no label, so the labels are not used.")
        roster.label, column, empty = None, None, []
    refuse(
        [f"{path}, line {line}: no subject is named." for line in rows if not rows[line][subject]]
        + [f"{path}, line {line}: no {column}. Fill it in, or remove the row." for line in empty]
    )
    subjects = merge_spellings(row[subject] for row in rows.values())
    refuse_names(subjects, path)
    labels = merge_spellings((row[column] for row in rows.values() if column), classes or ())
    for spelling in (subjects, labels):
        roster.notes += [f"{a!r} was read as {b!r}." for a, b in spelling.items() if a != b]
    used = (*SUBJECT_COLUMNS, first_of(columns, FILE_COLUMNS), column, roster.label, "label")
    others = {c: [row[c] for row in rows.values()] for c in columns if c not in used}
    kept, roster.ignored_columns = split_covariates(others, len(subjects))
    grouped: dict[tuple[str, str | None], list[dict[str, str]]] = {}
    for row in rows.values():
        key = subjects[row[subject]], labels[row[column]] if column else None
        grouped.setdefault(key, []).append(row)
    twice = [name for name, count in Counter(name for name, _ in grouped).items() if count > 1]
    if 0 < 4 * len(twice) < len(set(subjects.values())):
        raise ValueError(
            f"{path}: most subjects have one label, but {listing(twice)} has several. Correct the "
            "label, or the subject's name."
        )
    sizes = Counter(value for _, value in grouped)
    if len(sizes) > 2 and (lone := [value for value, size in sizes.items() if size == 1]):
        roster.notes.append(f"Only one subject has the label {listing(lone)}. Check its spelling.")
    for (name, value), members in grouped.items():
        covariates = {}
        for covariate in kept:
            cells = [row[covariate] for row in members if row[covariate].lower() not in MISSING]
            if len({cell.casefold() for cell in cells}) == 1:
                covariates[covariate] = cells[0]
            elif cells:
                roster.notes.append(f"{covariate!r} differs between a subject's rows: left empty.")
        roster.entries.append(Entry(name, value, partial(read, members), covariates))
    return roster


def read_participants(
    path: Path, label: str | None, classes: Sequence[str] | None
) -> Roster | None:
    """Return the roster of a participants table; None if the file is not one."""
    table = read_table(path, SUBJECT_COLUMNS, FILE_COLUMNS)
    if table is None:
        return None
    columns, rows = table
    file, subject = (str(first_of(columns, names)) for names in (FILE_COLUMNS, SUBJECT_COLUMNS))
    # Files of different tasks often use the same mark, and must not be averaged together.
    task = first_of(set(columns) - {choose_label(columns, label, True)}, ["condition", "task"])
    pairs = {(row[subject], row.get(str(task))) for row in rows.values()}
    task = task if len(pairs) > len(dict(pairs)) else None

    def read(members: list[dict[str, str]]) -> list[Recording]:
        if task is None:
            return _read_cells(path, [row[file] for row in members])
        return [
            run.under(name)
            for name in dict.fromkeys(row[task] for row in members)
            for run in _read_cells(path, [row[file] for row in members if row[task] == name])
        ]

    return make_roster(path, ([c for c in columns if c != task], rows), label, classes, read)


def _read_cells(table: Path, cells: list[str]) -> list[Recording]:
    """Read what the ``file`` cells name: files, folders or patterns, relative to the table."""
    paths = []
    # Windows copies a path with backslashes, in quotation marks.
    for cell in (cell.replace("\\", "/").replace('"', "") for cell in cells):
        parts = [cell] if (table.parent / cell).exists() else re.split(r" *[;|] *", cell)
        if not any(parts):
            raise ValueError(f"{table} names no file. Fill it in, or remove the row.")
        for part in filter(None, parts):
            path = table.parent / Path(part).expanduser()
            found = [] if path.exists() else glob.glob(part, root_dir=table.parent)  # noqa: PTH207
            paths += [table.parent / name for name in sorted(found)] or [path]
    return read_runs(paths)
