"""BIDS folders. The sidecar files override what the SNIRF file says."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sklearn_fnirs.io._participants import FROM_EVENTS, Roster, make_roster, read_table
from sklearn_fnirs.io._recording import UNSTATED, Event, Recording, pair_of
from sklearn_fnirs.io._snirf import haemoglobin_unit, read_snirf
from sklearn_fnirs.io._text import MISSING, to_number

_ID = "participant_id"


def find_runs(root: Path) -> list[Path]:
    """Return the fNIRS recordings of a BIDS folder."""
    patterns = ("sub-*/nirs/sub-*_nirs.snirf", "sub-*/ses-*/nirs/sub-*_nirs.snirf")
    return sorted(path for pattern in patterns for path in root.glob(pattern))


def _entities(path: Path) -> dict[str, str]:
    return dict(part.split("-", 1) for part in path.name.split("_")[:-1] if "-" in part)


def _sidecars(root: Path, run: Path, suffix: str) -> list[Path]:
    """Return the files that apply to a run by BIDS's inheritance, the most specific last."""
    folders = [root / folder for folder in reversed(run.relative_to(root).parents)]
    return [
        path
        for folder in folders
        for path in sorted(folder.glob(f"*{suffix}"), key=lambda path: len(_entities(path)))
        if _entities(path).items() <= _entities(run).items() and not path.name.startswith(".")
    ]


def read_bids(root: Path, label: str | None, classes: Sequence[str] | None) -> Roster:
    """Return the roster of a BIDS folder."""
    runs, notes = find_runs(root), []
    tasks = {run: _entities(run).get("task", "") for run in runs}
    timed = {tasks[run] for run in runs if _sidecars(root, run, "events.tsv")} or {*tasks.values()}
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
        own = [_read_run(root, run) for run in by_subject[subject]]
        return [run.under(tasks[run.path]) for run in own] if len(timed) > 1 else own

    roster = make_roster(path, (columns, rows), label, classes, read)
    if label is None and classes is None and len({entry.label for entry in roster.entries}) == 1:
        notes.append("No column tells groups apart, so the labels come from the events.")
        roster.entries = [replace(entry, label=None) for entry in roster.entries]
        roster.label = FROM_EVENTS
    roster.notes += notes
    return roster


def _read_run(root: Path, path: Path) -> Recording:
    recording = read_snirf(path)
    for table in _sidecars(root, path, "channels.tsv")[-1:]:
        recording = _apply_channels(recording, table)
    events = recording.events
    for table in _sidecars(root, path, "events.tsv")[-1:]:
        events = _read_events(table)
    filters: dict[str, object] = {}
    for sidecar in _sidecars(root, path, "nirs.json"):
        try:
            fields = dict(json.loads(sidecar.read_bytes()))
        except (ValueError, TypeError):
            raise ValueError(f"{sidecar} is not a valid JSON object. Correct it.") from None
        filters |= {
            key: fields[key] for key in fields.keys() & {"HardwareFilters", "SoftwareFilters"}
        }
    bad = [event for event in events if event.name.upper().startswith("BAD_")]
    return replace(
        recording,
        events=tuple(event for event in events if event not in bad),
        movements=tuple(bad),
        filters={key: value for key, value in sorted(filters.items()) if value and value != "n/a"},
    )


def _read_events(path: Path) -> tuple[Event, ...]:
    """Return the events. BIDS counts their onsets from the first sample."""
    table = read_table(path, ["onset"])
    if table is None:
        raise ValueError(f"{path} has no column 'onset'.")
    events = []
    for line, row in table[1].items():
        try:
            onset, duration = to_number(row["onset"]), to_number(row.get("duration", ""))
        except ValueError:
            onset = duration = np.inf
        if not np.isfinite(onset) or np.isinf(duration) or duration < 0:
            raise ValueError(f"{path}, line {line}: onset and duration must be numbers of seconds.")
        names = [row.get(column, "") for column in ("trial_type", "value")]
        name = next((name for name in names if name.lower() not in MISSING), "event")
        events.append(Event(onset, float(np.nan_to_num(duration)), name))
    return tuple(sorted(events))


def _apply_channels(recording: Recording, path: Path) -> Recording:
    """Take bad channels from channels.tsv, and the unit if the SNIRF file states none."""
    table = read_table(path, ["name"])
    if table is None:
        raise ValueError(f"{path} has no column 'name'.")
    rows = [row for row in table[1].values() if row.get("type", "NIRS").upper().startswith("NIRS")]
    pairs, bads = [pair_of(name) for name in recording.names], set()
    for at, row in enumerate(rows):
        if row.get("status", "").lower() != "bad":
            continue
        named = re.match(r"S(\d{1,4})[-_]D(\d{1,4})", row["name"])
        if named and (pair := f"S{int(named[1])}_D{int(named[2])}") in pairs:
            bads.add(pair)
        elif len(rows) == len(pairs):  # BIDS lists channels in the order of the data
            bads.add(pairs[at])
        else:
            raise ValueError(f"{path}: the bad channel {row['name']!r} is not in the recording.")
    units = {haemoglobin_unit(row.get("units", "")) for row in rows}
    if recording.unit == UNSTATED and len(units) == 1 and (unit := units.pop()):
        recording = replace(recording, unit=unit[0], data=recording.data * unit[1])
    return replace(recording, bads=frozenset(n for n in recording.names if pair_of(n) in bads))
