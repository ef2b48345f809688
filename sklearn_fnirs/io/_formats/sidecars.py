"""The sidecar files of BIDS, which override what a SNIRF file says."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from sklearn_fnirs.io._formats.snirf import read_snirf
from sklearn_fnirs.io._formats.units import haemoglobin_unit
from sklearn_fnirs.io._recording import NO_FACTS, UNSTATED, Event, Facts, Recording, pair_of
from sklearn_fnirs.io._tables.table import read_table
from sklearn_fnirs.io._text import MISSING, to_number


def entities(path: Path) -> dict[str, str]:
    """Return what a file's name says, such as its subject and task."""
    return dict(part.split("-", 1) for part in path.name.split("_")[:-1] if "-" in part)


def find_sidecars(run: Path, suffix: str) -> list[Path]:
    """Return the files that apply to a run by BIDS's inheritance, the most specific last."""
    if not run.match("sub-*_nirs.snirf"):
        return []
    run = run.absolute()
    # The folders from the root down; a recording that was copied out has only its own.
    depth = 4 if run.match("sub-*/ses-*/nirs/*") else 3 if run.match("sub-*/nirs/*") else 1
    folders = reversed(run.parents[:depth])
    return [
        path
        for folder in folders
        for path in sorted(folder.glob(f"*{suffix}"), key=lambda path: len(entities(path)))
        if entities(path).items() <= entities(run).items() and not path.name.startswith(".")
    ]


def read_with_sidecars(path: Path, facts: Facts = NO_FACTS) -> Recording:
    """Read a SNIRF file and, if it is named as in BIDS, its events, channels and filters."""
    recording = read_snirf(path)
    for table in find_sidecars(path, "channels.tsv")[-1:]:
        recording = _apply_channels(recording, table)
    events = recording.events
    for table in find_sidecars(path, "events.tsv")[-1:]:
        events = read_events(table)
    filters: dict[str, object] = {}
    for sidecar in find_sidecars(path, "nirs.json"):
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


def read_events(path: Path) -> tuple[Event, ...]:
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
