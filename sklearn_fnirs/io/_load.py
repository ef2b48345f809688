"""From any description of a study to arrays."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sklearn_fnirs.io._cohort import load_cohort
from sklearn_fnirs.io._finish import finish
from sklearn_fnirs.io._formats.epochs import SUFFIXES as EPOCHS_SUFFIXES
from sklearn_fnirs.io._formats.read import WHAT_IS_READ, is_recording, read_runs
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._prepared import load_prepared
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Recording
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.bids import find_runs, read_bids
from sklearn_fnirs.io._tables.epoch_files import Prepared, read_fif, read_npz
from sklearn_fnirs.io._tables.features import ask_for_features, read_features
from sklearn_fnirs.io._tables.participants import Entry, Roster, read_participants
from sklearn_fnirs.io._tables.people import (
    FROM_EVENTS,
    SUBJECT_COLUMNS,
    People,
    Request,
    read_people,
)
from sklearn_fnirs.io._tables.regions import with_regions
from sklearn_fnirs.io._tables.table import FILE_COLUMNS, Table, column_key, find_table, first_of
from sklearn_fnirs.io._text import TEXT_SUFFIXES
from sklearn_fnirs.io._workbook import WORKBOOK_SUFFIXES

_TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES)


def load_study(
    source: str | Path,
    preprocessing: Preprocessing | None = None,
    *,
    label: str | None = None,
    score: str | None = None,
    site: str | None = None,
    regions: str | Path | None = None,
    recipe: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Read, preprocess and align the recordings of a cohort.

    Parameters
    ----------
    source : path
        A participants table (CSV, TSV or XLSX) with columns ``subject``, ``file``, ``label`` and
        any covariates, or the folder that holds it; a BIDS folder; an MNE epochs file; an
        ``.npz``; or a spreadsheet whose ``features`` are named in ``preprocessing``. One subject's
        recording, or folder of recordings, is a study without labels, whose subject is called
        ``recording``.
    preprocessing : Preprocessing, optional
        By default the preset is inferred from the events.
    label : str, optional
        The column that holds the labels, or ``"condition"`` to take them from the events. By
        default ``label``, ``diagnosis`` or ``group``; without one, BIDS uses the events.
    score : str, optional
        In place of ``label``, the column of a number to predict. Subjects without one are left out.
    site : str, optional
        The column that says where each subject was recorded, or ``"none"``. By default one with a
        usual name, such as ``site``, ``centre`` or ``hospital``.
    regions : path, optional
        A table with the columns ``channel`` and ``region``, and ``x`` and ``y`` if the files give
        no positions.
    recipe : dict, optional
        The ``recipe`` of an earlier study, in place of ``preprocessing``. The result then has
        that study's channels, times and units; what cannot be converted is refused.
    progress : callable, optional
        Called with the steps done and their total. Each subject is first checked, then processed.

    Returns
    -------
    Study
        Arrays, with the recipe and a record of data quality.

    Raises
    ------
    ValueError
        Names every recording that is damaged or does not match the others, and subjects who are
        copies of each other or in another unit.
    """
    path = Path(source).expanduser()
    regions = regions and Path(regions).expanduser()
    for given in filter(None, (path, regions)):
        if not Path(given).exists():
            raise FileNotFoundError(f"{given} does not exist.")
    request = _make_request(preprocessing or Preprocessing(), recipe, label, score, site)
    if data := _read_prepared(path, request):
        request = _as_saved(request, data)
        study, people = load_prepared(data, request)
    else:
        roster, people = _find_roster(path, request)
        study = load_cohort(roster, request.options, request.recipe, progress)
        people = people.take(roster.entries_of(study.groups, study.y))
    study = finish(study, people, request)
    return with_regions(study, Path(regions)) if regions else study


def _make_request(
    options: Preprocessing,
    stored: Mapping[str, Any] | None,
    label: str | None,
    score: str | None,
    site: str | None,
) -> Request:
    if label and score:
        raise ValueError("Pass label or score, not both: a model predicts a class or a number.")
    if stored is None:
        return Request(options, None, label, score, site)
    if options.changed():
        raise ValueError("Pass preprocessing or recipe, not both: a recipe fixes every option.")
    recipe = Recipe.from_dict(stored)
    if score and not recipe.score:
        raise ValueError("The study was of classes, not of a score. Name its column with label.")
    target = label or score or recipe.label
    label, score = (None, target) if recipe.score else (target, None)
    return Request(recipe.preprocessing, recipe, label, score, site)


def _read_prepared(path: Path, request: Request) -> Prepared | None:
    """Return the arrays of a source that is no set of recordings."""
    if path.suffix.lower() == ".npz":
        return read_npz(path, request.options.sfreq)
    if path.name.lower().endswith(EPOCHS_SUFFIXES):
        return read_fif(path)
    if request.options.features or (request.recipe and request.recipe.source == "features"):
        if table := _find_spreadsheet(path, request):
            return read_features(table, request)
        raise ValueError(
            f"{path} is no spreadsheet of features. That is a CSV or XLSX file with a row of "
            f"column names, among them 'subject' and {request.targets[0]!r}."
        )
    return None


def _as_saved(request: Request, data: Prepared) -> Request:
    """Fill in what a file says of itself, unless something else was asked for."""
    if request.recipe:
        return request
    options, label, score = request.options, request.label, request.score
    if data.saved.get("kind") == "continuous" and options.preset == "auto":
        options = replace(options, preset="rest")
    if score == "y" and "y" not in data.cells:
        score = data.saved.get("score") or "label"
    if not (label or score):
        score = data.saved.get("score")
        from_events = data.path.suffix.lower() != ".npz" and FROM_EVENTS in data.cells
        label = FROM_EVENTS if from_events and not first_of(data.cells, request.targets) else None
    return Request(options, None, label, score, request.site or data.saved.get("site"))


def _find_spreadsheet(path: Path, request: Request) -> Table | None:
    if not path.is_file() or path.suffix.lower() not in _TABLE_SUFFIXES:
        return None
    features = request.recipe.ch_names[:1] if request.recipe else []
    return find_table(path, [*SUBJECT_COLUMNS, *request.targets, *map(column_key, features)])


def _find_roster(path: Path, request: Request) -> tuple[Roster, People]:
    if path.is_dir() and find_runs(path):
        return read_bids(path, request)
    files = sorted(path.glob("[!.~]*")) if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES and file.is_file()]
    files = [file for file in files if file.stem.lower() == "participants"] or files
    tables = [table for file in files if (table := find_table(file, SUBJECT_COLUMNS, FILE_COLUMNS))]
    if len(tables) > 1:
        names = ", ".join(table.path.name for table in tables)
        raise ValueError(f"{path} holds several tables: {names}. Pass one of them.")
    if tables:
        return read_participants(tables[0], request)
    if path.name == "participants.tsv" and find_runs(path.parent):
        return read_bids(path.parent, request)
    if (
        path in files
        and request.recipe is None
        and (table := find_table(path, SUBJECT_COLUMNS, request.targets))
    ):
        ask_for_features(table, request)  # spares a wide sheet the trial of every format
    if path in files and not is_recording(path):
        if request.recipe is None and (table := _find_spreadsheet(path, request)):
            ask_for_features(table, request)
        raise ValueError(
            f"{path} cannot be read. A participants table needs a row with the column names "
            f"'subject', 'file' and 'label'. {WHAT_IS_READ}"
        )
    return _one_subject(path, request)


def _one_subject(path: Path, request: Request) -> tuple[Roster, People]:
    def read() -> list[Recording]:
        runs = read_runs([path], request.facts)
        if len({run.path for run in runs}) > 1:
            raise ValueError(
                f"{path} holds several recordings. Say whose they are in a participants table, "
                "with the columns 'subject', 'file' and 'label'."
            )
        return runs

    name = "recording"  # the file may be named after the patient
    people = read_people(path, pd.DataFrame({"subject": [name]}), request)
    return Roster([Entry(name, None, read)], people.target), people
