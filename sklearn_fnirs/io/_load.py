"""From any description of a study to arrays."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sklearn_fnirs.io._cohort import load_cohort
from sklearn_fnirs.io._formats.read import TEXT_SUFFIXES, find_table, read_runs
from sklearn_fnirs.io._mne import EPOCHS_SUFFIXES
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._prepared import load_prepared
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Recording
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.bids import find_runs, read_bids
from sklearn_fnirs.io._tables.participants import FROM_EVENTS, Entry, Roster, read_participants

_TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm")


def load_study(
    source: str | Path,
    preprocessing: Preprocessing | None = None,
    *,
    label: str | None = None,
    recipe: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Read, preprocess and align the recordings of a cohort.

    Parameters
    ----------
    source : path
        A participants table (CSV, TSV or XLSX) with columns ``subject``, ``file``, ``label`` and
        any covariates, or the folder that holds it; a BIDS folder; an MNE epochs file; or an
        ``.npz``. One subject's recording, or folder of recordings, is a study without labels,
        whose subject is called ``recording``.
    preprocessing : Preprocessing, optional
        By default the preset is inferred from the events.
    label : str, optional
        The column that holds the labels, or ``"condition"`` to take them from the events. By
        default ``label``, ``diagnosis`` or ``group``; without one, BIDS uses the events.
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
        Names every recording that is damaged or does not match the others. None is dropped.
    """
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    options, known = preprocessing or Preprocessing(), None
    if recipe is not None:
        if options.changed():
            raise ValueError("Pass preprocessing or recipe, not both: a recipe fixes every option.")
        known = Recipe.from_dict(recipe)
        options, label = known.preprocessing, label or known.label
    if path.name.lower().endswith((".npz", *EPOCHS_SUFFIXES)):
        return load_prepared(path, options, label, known)
    roster = _find_roster(path, label, known.classes if known else None)
    return load_cohort(roster, options, known, progress)


def _find_roster(path: Path, label: str | None, classes: Sequence[str] | None) -> Roster:
    if path.is_dir() and find_runs(path):
        return read_bids(path, label, classes)
    files = sorted(path.glob("[!.~]*")) if path.is_dir() else [path]
    tables = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES and file.is_file()]
    tables = [file for file in tables if file.stem.lower() == "participants"] or tables
    rosters = {t.name: roster for t in tables if (roster := read_participants(t, label, classes))}
    if len(rosters) > 1:
        raise ValueError(f"{path} holds several tables: {', '.join(rosters)}. Pass one of them.")
    if rosters:
        return rosters.popitem()[1]
    if path.name == "participants.tsv" and find_runs(path.parent):
        return read_bids(path.parent, label, classes)
    if path in tables and not find_table(path):
        raise ValueError(
            f"{path} is neither a recording nor a participants table, which needs a row with the "
            "column names 'subject', 'file' and 'label'."
        )

    def read_one_subject() -> list[Recording]:
        runs = read_runs([path])
        if len({run.path for run in runs}) > 1:
            raise ValueError(
                f"{path} holds several recordings. Say whose they are in a participants table, "
                "with the columns 'subject', 'file' and 'label'."
            )
        return runs

    entry = Entry("recording", None, read_one_subject)  # the file may be named after the patient
    return Roster([entry], FROM_EVENTS if label == FROM_EVENTS else None)
