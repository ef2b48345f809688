"""BIDS folders: who is in them, and with which recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._formats.sidecars import entities, find_sidecars
from sklearn_fnirs.io._recording import Recording
from sklearn_fnirs.io._tables.participants import FROM_EVENTS, Roster, make_roster
from sklearn_fnirs.io._tables.table import read_table

_ID = "participant_id"


def find_runs(root: Path) -> list[Path]:
    """Return the fNIRS recordings of a BIDS folder."""
    patterns = ("sub-*/nirs/sub-*_nirs.snirf", "sub-*/ses-*/nirs/sub-*_nirs.snirf")
    return sorted(path for pattern in patterns for path in root.glob(pattern))


def read_bids(root: Path, label: str | None, classes: Sequence[str] | None) -> Roster:
    """Return the roster of a BIDS folder."""
    runs, notes = find_runs(root), []
    tasks = {run: entities(run).get("task", "") for run in runs}
    timed = {tasks[run] for run in runs if find_sidecars(run, "events.tsv")} or {*tasks.values()}
    notes += [
        f"Task {t!r} has no events, and was left out." for t in sorted({*tasks.values()} - timed)
    ]
    by_subject: dict[str, list[Path]] = {}
    for run in runs:
        if tasks[run] in timed:
            by_subject.setdefault(run.relative_to(root).parts[0], []).append(run)
    if any(len({run.parent for run in own}) > 1 for own in by_subject.values()):
        notes.append("A subject's sessions were pooled. A participants table can keep them apart.")
    path = root / "participants.tsv"
    everyone = [_ID], {line: {_ID: name} for line, name in enumerate(by_subject)}
    table = read_table(path, [_ID]) if path.exists() else everyone
    if table is None:
        raise ValueError(f"{path} has no column {_ID!r}.")
    columns, rows = table
    for line, row in list(rows.items()):
        name = row[_ID] = "sub-" + row[_ID].removeprefix("sub-")
        folder = root / name
        if (
            name not in by_subject
            and any(folder.glob("**/*.*"))
            and not any(folder.glob("**/nirs"))
        ):
            notes.append(f"{name} has only other kinds of data than fNIRS, and was left out.")
            del rows[line]
    if unlisted := sorted(set(by_subject) - {row[_ID] for row in rows.values()}):
        raise ValueError(f"{path} has no row for {', '.join(unlisted)}. Add the missing rows.")

    def read(members: list[dict[str, str]]) -> list[Recording]:
        if (subject := members[0][_ID]) not in by_subject:
            raise ValueError(f"{root / subject} holds no *_nirs.snirf with events. Restore it.")
        own = read_runs(by_subject[subject])
        return [run.under(tasks[run.path]) for run in own] if len(timed) > 1 else own

    roster = make_roster(path, (columns, rows), label, classes, read)
    if label is None and classes is None and len({entry.label for entry in roster.entries}) == 1:
        notes.append("No column tells groups apart, so the labels come from the events.")
        roster.entries = [replace(entry, label=None) for entry in roster.entries]
        roster.label = FROM_EVENTS
    roster.notes += notes
    return roster
