"""The files beside a recording, which override what it says: BIDS's, and a table of events."""

import json
import re
from dataclasses import replace
from pathlib import Path

from sklearn_fnirs.io._formats.events import by_homer, read_events
from sklearn_fnirs.io._formats.meaning import placeholders, without_placeholders
from sklearn_fnirs.io._formats.plain import says_average
from sklearn_fnirs.io._formats.units import in_unit
from sklearn_fnirs.io._recording import Event, Facts, Recording, from_first_sample, pair_of
from sklearn_fnirs.io._tables.table import read_table
from sklearn_fnirs.io._text import TEXT_SUFFIXES


def entities(path: Path) -> dict[str, str]:
    """Return what a file's name says, such as its subject and task."""
    return dict(part.split("-", 1) for part in path.name.split("_")[:-1] if "-" in part)


def find_sidecars(run: Path, suffix: str) -> list[Path]:
    """Return the files that apply to a run by BIDS's inheritance, the most specific last."""
    if not _in_bids(run):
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


def with_sidecars(recording: Recording, facts: Facts, named: Path | None, bids: bool) -> Recording:
    """Apply the events, channels and filters. ``named`` is a table of events that the user gave."""
    path = recording.path
    # A table that passed for an average only because it is short and has no marks may get some.
    if recording.condition is not None and (
        recording.condition or says_average(path, recording.start)
    ):
        return recording
    unset = path.suffix.lower() == ".snirf" and bool(placeholders(recording.events))
    if bids:
        for table in find_sidecars(path, "channels.tsv")[-1:]:
            recording = _apply_channels(recording, table)
        for sidecar in find_sidecars(path, "nirs.json"):
            recording = _apply_filters(recording, sidecar)
    standard = find_sidecars(path, "events.tsv")[-1:] if bids and not named else []
    beside = None if facts.as_stored or _in_bids(path) else _events_beside(recording)
    if facts.events and not named:
        return _with_events(recording, facts.events)
    if file := next(filter(None, [named, *standard, beside]), None):
        events = read_events(file, facts.conditions)
        # BIDS counts onsets from the first sample, and not on the file's own time axis.
        recording = (
            replace(recording, events=events) if standard else _with_events(recording, events)
        )
        # Converters to BIDS copy the SNIRF file's placeholder; a 10 s that was typed is meant.
        unset = by_homer(file) or (unset and bool(standard))
    return without_placeholders(recording) if unset and not facts.as_stored else recording


def _in_bids(path: Path) -> bool:
    return path.match("sub-*_nirs.snirf")


def _with_events(recording: Recording, events: tuple[Event, ...]) -> Recording:
    events = from_first_sample(events, recording.start)
    return replace(recording, events=events, condition=None, marks_pair_up=False)


def _events_beside(recording: Recording) -> Path | None:
    """Return ``a_b_events.tsv`` for ``a_b.snirf``, as Homer3 does.

    A recording without marks also takes ``a_events.tsv``, or else ``events.tsv``.
    """
    parts = recording.path.stem.partition("_nirs")[0].split("_")
    sizes = [len(parts)] if recording.events else range(len(parts), -1, -1)
    stems = ["_".join([*parts[:size], "events"]) for size in sizes]
    files = [
        recording.path.with_name(stem + end) for stem in stems for end in (*TEXT_SUFFIXES, ".xlsx")
    ]
    return next(filter(Path.is_file, files), None)


def _apply_filters(recording: Recording, path: Path) -> Recording:
    try:
        fields = recording.filters | dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise ValueError(f"{path} is not a valid JSON object. Correct it.") from None
    filters = {key: fields.get(key) for key in ("HardwareFilters", "SoftwareFilters")}
    return replace(recording, filters={k: v for k, v in filters.items() if v and v != "n/a"})


def _apply_channels(recording: Recording, path: Path) -> Recording:
    """Take bad and short channels from channels.tsv, and the unit if the SNIRF file states none."""
    table = read_table(path, ["name"])
    if table is None:
        raise ValueError(f"{path} has no column 'name'.")
    rows = [row for row in table[1].values() if row.get("type", "NIRS").upper().startswith("NIRS")]
    bad, short, pairs = set(), set(), _pairs_of(rows, recording)
    for row, pair in zip(rows, pairs, strict=True):
        if row.get("status", "").lower() == "bad":
            if pair is None and not {*map(pair_of, recording.names)} <= {*pairs}:
                raise ValueError(
                    f"{path}: the bad channel {row['name']!r} is not in the recording."
                )
            bad.add(pair)
        if pair and row.get("short_channel", "").lower() in ("true", "1", "yes"):
            short.add(pair)
    if len(units := {row.get("units", "") for row in rows}) == 1:
        recording = in_unit(recording, units.pop())
    bads = frozenset(name for name in recording.names if pair_of(name) in bad)
    return replace(recording, bads=bads, short=frozenset(short))


def _pairs_of(rows: list[dict[str, str]], recording: Recording) -> list[str | None]:
    """Return each row's optode pair: by its optodes' labels, by their numbers, or by its place."""

    def numbered(text: str) -> str:
        found = [
            re.search(rf"(?<![a-z])(?:{end})0*(\d+)(?![\dabce-z])", text)
            for end in ("s|tx", "d|rx")
        ]
        return "s{}_d{}".format(*(match[1] if match else "" for match in found))

    own = [pair_of(name) for name in recording.names]
    labels = [f"{row.get('source', '')}_{row.get('detector', '')}".lower() for row in rows]
    numbers = [
        numbered(f"{label} {row['name'].lower()}") for label, row in zip(labels, rows, strict=True)
    ]
    by_label, by_index = recording.aliases
    ways = [
        (labels, by_label),
        (numbers, {pair.lower(): pair for pair in own}),
        (numbers, by_index),
    ]
    found = [[names.get(key) if key != "_" else None for key in keys] for keys, names in ways]
    best = min(found, key=lambda pairs: pairs.count(None))
    # BIDS lists channels in the order of the data. Then each label goes with one pair only.
    in_order = len({*zip(labels, own, strict=False)}) == len({*own}) and len(rows) == len(own)
    return [*own] if None in best and in_order else best
