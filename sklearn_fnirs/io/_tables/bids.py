"""BIDS folders: who is in them, and with which recordings."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sklearn_fnirs.io._formats.sidecars import entities, find_sidecars
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._tables.identity import code_key
from sklearn_fnirs.io._tables.numbers import is_missing, marks_of
from sklearn_fnirs.io._tables.participants import Roster, make_roster
from sklearn_fnirs.io._tables.people import FROM_EVENTS, People, Request, read_people
from sklearn_fnirs.io._tables.table import column_key, find_table, first_of

_ID = "participant_id"


def find_runs(root: Path) -> list[Path]:
    """Return the fNIRS recordings of a BIDS folder."""
    patterns = ("sub-*/nirs/sub-*_nirs.snirf", "sub-*/ses-*/nirs/sub-*_nirs.snirf")
    return sorted(path for pattern in patterns for path in root.glob(pattern))


def read_bids(root: Path, request: Request) -> tuple[Roster, People]:
    """Return the roster of a BIDS folder."""
    notes: list[str] = []
    runs = _choose_task(_list_runs(root), request.options.preset == "rest", notes)
    path, options = root / "participants.tsv", request.options
    listed = _read_participants(path, runs, request)
    # One row for each run, in the order of the participants.
    runs = listed[[_ID]].merge(runs, on=_ID)
    runs.index = pd.Index([run.name for run in runs["path"]], name="recording")
    cells = runs[[_ID]].join(listed.set_index(_ID), on=_ID)
    if runs["session"].nunique() > 1 or options.session or options.change:
        cells = cells.assign(**_session_columns(root, runs) | {"session": runs["session"]})
    people = read_people(path, cells, request)
    people.notes.extend(notes)
    people.left_out["no fNIRS recording"] = set(listed[_ID]) - set(runs[_ID])
    if (
        not (request.label or request.score or request.recipe)
        and people.rows["label"].nunique() == 1
    ):
        people.notes.append("No column tells groups apart, so the labels come from the events.")
        people = replace(people, rows=people.rows.assign(label=""), target=FROM_EVENTS)
    kinds = _kinds(runs.loc[people.rows.index], people, request)
    return make_roster(people, request, kinds, lambda name: [runs["path"][name]])


def _list_runs(root: Path) -> pd.DataFrame:
    return pd.DataFrame(
        {
            _ID: run.relative_to(root).parts[0],
            "session": run.parts[-3].removeprefix("ses-") if run.match("ses-*/nirs/*") else "",
            "task": entities(run).get("task", ""),
            "acq": entities(run).get("acq", ""),
            "timed": bool(find_sidecars(run, "events.tsv")),
            "path": run,
        }
        for run in find_runs(root)
    )


def _choose_task(runs: pd.DataFrame, at_rest: bool, notes: list[str]) -> pd.DataFrame:
    """Return the runs of the tasks that have events or, at rest, of those that have none."""
    timed = runs.groupby("task")["timed"].transform("any")
    called_rest = runs["task"].str.contains("rest", case=False)
    choices = [called_rest, ~timed] if at_rest else [timed & ~called_rest, timed, ~called_rest]
    used = next((choice for choice in choices if choice.any()), timed | ~timed)
    for task, is_timed in timed[~used].groupby(runs["task"]).first().items():
        why = "is not rest" if at_rest else "is rest" if is_timed else "has no events"
        notes.append(f"Task {task!r} {why}, and was left out.")
    return runs[used]


def _kinds(runs: pd.DataFrame, people: People, request: Request) -> "pd.Series[str]":
    """Return what tells a subject's runs apart: their task, their acquisition, or both."""
    names = ["task"] * (runs["task"].nunique() > 1)
    if runs.groupby([_ID, "session", "task"])["acq"].nunique().max() > 1:
        names.append("acq")
        if people.target == FROM_EVENTS and not request.options.conditions:
            raise ValueError(
                f"The acquisitions {listing(runs['acq'].unique())} are not averaged, and are no "
                "classes. Name the conditions to compare with --condition, each as "
                f"{'/'.join(runs[names].iloc[0])}/NAME."
            )
    return runs[names].agg("/".join, axis=1) if names else pd.Series("", runs.index)


def _read_participants(path: Path, runs: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Return the rows of participants.tsv, with codes spelled out."""
    recorded = runs[_ID].unique()
    if not path.exists():
        return pd.DataFrame({_ID: recorded})
    if (table := find_table(path, [_ID])) is None:
        raise ValueError(f"{path} has no column {_ID!r}.")
    cells = table.frame()
    # A spreadsheet turns 01 into 1.
    folders = {code_key(name): name for name in recorded}
    ids = ["sub-" + name.removeprefix("sub-") for name in cells[_ID]]
    cells[_ID] = [name if name in recorded else folders.get(code_key(name), name) for name in ids]
    if unlisted := sorted(set(recorded) - set(cells[_ID])):
        raise ValueError(f"{path} has no row for {listing(unlisted)}. Add the missing rows.")
    cells = cells.drop_duplicates()
    if len(twice := cells.loc[cells[_ID].duplicated(), _ID]):
        raise ValueError(
            f"{path} has several rows for {listing(twice.unique())}. Keep one, and put what "
            "differs between sessions into the subject's sessions.tsv."
        )
    if request.facts.as_stored:
        return cells
    target = first_of(cells, request.targets)
    for name, levels in _read_levels(path.with_suffix(".json")).items():
        codes = {cell for cell in cells.get(name, ()) if not is_missing(cell)}
        # Levels that name only a scale's ends, or that spell out F and M, change nothing.
        coded = not request.score if name == target else all(map(marks_of, codes))
        meanings = {code: levels.get(code_key(code)) for code in codes}
        if codes and coded and len(set(filter(None, meanings.values()))) == len(codes):
            cells[name] = cells[name].replace(meanings)
    return cells


def _read_levels(path: Path) -> dict[str, dict[tuple[str, ...], str]]:
    """Return what participants.json says that each column's codes mean."""
    try:
        columns = json.loads(path.read_bytes()) if path.exists() else {}
        return {
            column_key(name): {
                code_key(code): str(text.get("Description", "") if isinstance(text, dict) else text)
                for code, text in about["Levels"].items()
            }
            for name, about in columns.items()
            if isinstance(about, dict) and isinstance(about.get("Levels"), dict)
        }
    except (ValueError, AttributeError):
        raise ValueError(f"{path} is not a valid JSON object. Correct it.") from None


def _session_columns(root: Path, runs: pd.DataFrame) -> dict[str, list[str]]:
    """Return, for each run, what its subject's sessions.tsv says of its session."""
    said = {
        (path.parent.name, row.pop("session_id").removeprefix("ses-")): row
        for path in root.glob("sub-*/sub-*_sessions.tsv")
        if (table := find_table(path, ["session_id"]))
        for row in table.frame().drop(columns="acq_time", errors="ignore").to_dict("records")
    }
    rows = [said.get(key, {}) for key in zip(runs[_ID], runs["session"], strict=True)]
    return {str(name): [row.get(name, "") for row in rows] for name in sorted(set().union(*rows))}
