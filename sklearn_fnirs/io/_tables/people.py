"""Who is who: the subject, label, visit, site and covariates of each row, from any source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Facts, listing
from sklearn_fnirs.io._tables.identity import identify, is_personal, merge_spellings
from sklearn_fnirs.io._tables.numbers import (
    is_missing,
    lacks_number,
    marks_of,
    proven_marks,
    read_numbers,
)
from sklearn_fnirs.io._tables.table import FILE_COLUMNS, column_key, first_of
from sklearn_fnirs.io._tables.visits import VISIT_TITLE, choose_visits, find_visit_column

FROM_EVENTS = "condition"
SUBJECT_COLUMNS = (
    *("subject", "participant_id", "subject_id", "participant", "id"),
    *("subjects", "subjectid", "participantid", "subject_no", "subj", "subj_id", "sub", "sub_id"),
)
_MAYBE_SUBJECT = ("patient", "code", "study_id", "subject_code", "participant_code")
_SUMMARY = re.compile(r"(?i)((grand )?total|sum(me)?|mean|average|median|std|stdev|mittelwert):?")
LABEL_COLUMNS = ("label", "diagnosis", "group")
TASK_COLUMNS = ("condition", "task")
_SITE = re.compile(
    r"((study|recording|recruit(ing|ment)|acquisition|clinical|research|trial|test(ing)?)_?)?"
    r"(site|cent(re|er|ro)|hospital|clinic|institut(e|ion)|lab(oratory)?|facility|location"
    r"|zentrum|klinik|standort)s?(_?(id|no|nr|num(ber)?|code|name))?"
)
_MOST_CLASSES = 12


@dataclass(frozen=True)
class Request:
    """What the caller of ``load_study`` asked for, or what the recipe fixes."""

    options: Preprocessing
    recipe: Recipe | None = None
    label: str | None = None
    score: str | None = None
    site: str | None = None

    @property
    def facts(self) -> Facts:
        """What the readers are told about files that do not say it themselves."""
        return (self.recipe or self.options).facts

    @property
    def targets(self) -> list[str]:
        """The names that the column to predict can have, the preferred first."""
        asked = self.score or self.label
        if asked is None:
            return list(LABEL_COLUMNS)
        if self.score or self.recipe is None:
            return [column_key(asked)]
        # A model of one column must not be scored against another.
        return [column_key(asked), *(LABEL_COLUMNS if asked in LABEL_COLUMNS else ["label"])]


@dataclass(frozen=True)
class People:
    """The rows that are used, and what there is to say about how they were read."""

    rows: pd.DataFrame  # subject, label and visit, "" where there is none, and score
    covariates: pd.DataFrame
    target: str | None  # the column of the labels or scores, or FROM_EVENTS
    site: str | None
    named: bool  # False if the subjects are only the rows' numbers
    notes: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    left_out: dict[str, set[str]] = field(default_factory=dict)  # subjects, by reason

    def take(self, places: Any) -> "People":
        """Return the rows at these positions."""
        return replace(self, rows=self.rows.iloc[places], covariates=self.covariates.iloc[places])


def read_people(
    path: Path, cells: pd.DataFrame, request: Request, not_covariates: Iterable[str | None] = ()
) -> People:
    """Interpret a table of text, whose index says where in the file each row stands."""
    notes: list[str] = []
    subject, target = _find_subject(cells), _find_target(cells, request)
    if subject and (summary := cells[subject].map(_SUMMARY.fullmatch).notna()).any():
        notes.append(f"Left out as a summary, not a subject: {listing(cells[subject][summary])}.")
        cells = cells[~summary]
    if len(cells) == 0:
        raise ValueError(f"{path} lists no participant.")
    site = _find_site(cells, subject, target, request)
    rows = pd.DataFrame({"label": "", "visit": "", "score": np.nan}, cells.index)
    rows["subject"] = np.arange(1, len(cells) + 1).astype(str)
    if subject:
        _require_filled(path, cells[subject])
        vocabulary = {cell for c in (target, site, *LABEL_COLUMNS) for cell in cells.get(c, ())}
        spelling = identify(path, cells[subject], vocabulary)
        rows["subject"] = _respell(cells[subject], spelling, notes)

    visit = find_visit_column(cells, rows["subject"])
    if visit and not subject and cells[visit].nunique() > 1 and not request.options.session:
        raise ValueError(f"{path} names visits, but not whose they are. Add a column 'subject'.")
    rows["visit"] = cells[visit] if visit else ""
    chosen = request.options.session or request.options.change
    if (
        visit
        and rows["visit"].any()
        and (chosen or rows.groupby("subject")["visit"].nunique().max() > 1)
    ):
        _require_filled(path, cells[visit])
    listed = set(rows["subject"])
    rows = choose_visits(path, rows, visit, request.options, request.recipe is not None, notes)
    cells, visited = cells.loc[rows.index], set(rows["subject"])
    marks = proven_marks(cells.to_numpy().ravel())
    if target in cells and request.score:
        scores = read_numbers(path, str(target), cells[target].tolist(), cells.index, marks)
        rows = _with_scores(path, rows, pd.Series(scores, cells.index), request, notes)
    elif target in cells:
        labels = _read_labels(path, cells[target], rows["subject"], request, notes)
        rows, target = (rows, None) if labels is None else (rows.assign(label=labels), target)
    _require_one_visit(path, rows, visit, request.options)

    used = {*SUBJECT_COLUMNS, subject, target, *not_covariates, None if request.score else "label"}
    used |= {visit} if chosen else set()
    others = cells.loc[rows.index, [name for name in cells if name == site or name not in used]]
    new = request.recipe is not None
    checked = [name for name in others if name != site and "site" not in name]
    personal = [name for name in checked if is_personal(others[name], rows["subject"], new)]
    covariates = _read_covariates(path, others.drop(columns=personal), site, marks, notes)
    if site := site if site in covariates else None:
        _check_site(path, covariates[site], new, notes)
    left_out = {"lacks a visit": listed - visited, "no score": visited - set(rows["subject"])}
    return People(rows, covariates, target, site, subject is not None, notes, personal, left_out)


def has_role(key: str, request: Request) -> bool:
    """Whether a column says who was recorded, where, when, or with which label or score."""
    named = (
        *SUBJECT_COLUMNS,
        *_MAYBE_SUBJECT,
        *LABEL_COLUMNS,
        *TASK_COLUMNS,
        *FILE_COLUMNS,
        *request.targets,
    )
    site = request.recipe.site if request.recipe else column_key(request.site or "")
    return key in (*named, site) or bool(_SITE.fullmatch(key) or VISIT_TITLE.fullmatch(key))


def _find_subject(cells: pd.DataFrame) -> str | None:
    """Return the column of IDs. One called "patient" may also hold a yes or no."""
    varied = [
        c for c in _MAYBE_SUBJECT if c in cells and cells[c].nunique() > max(2, len(cells) / 4)
    ]
    return first_of(cells, [*SUBJECT_COLUMNS, *varied])


def _find_target(cells: pd.DataFrame, request: Request) -> str | None:
    if request.label == FROM_EVENTS:
        return FROM_EVENTS
    found, asked = first_of(cells, request.targets), request.score or request.label
    if found is None and asked and request.recipe is None:
        raise ValueError(
            f"There is no column {asked!r} to take {'scores' if request.score else 'labels'} from. "
            f"Found: {listing(list(cells), 30)}."
        )
    return found


def _find_site(
    cells: pd.DataFrame, subject: str | None, target: str | None, request: Request
) -> str | None:
    if request.recipe:
        return first_of(cells, [request.recipe.site or "site"])
    if request.site is not None:
        site = column_key(request.site)
        if site not in cells and site != "none":
            raise ValueError(
                f"There is no column {request.site!r} to take sites from. Found: "
                f"{listing(list(cells), 30)}."
            )
        return site if site in cells else None
    n_subjects = cells[subject].nunique() if subject else len(cells)
    counts = {c: cells[c].nunique() for c in cells if c != target and _SITE.fullmatch(str(c))}
    # Neither a hospital number for each patient is a site, nor whether they were in hospital.
    counts = {c: n for c, n in counts.items() if not {*cells[c].str.lower()} & {"yes", "true"}}
    sites = [str(c) for c, count in counts.items() if c == "site" or 2 * count <= n_subjects]
    return max(sites, key=lambda c: (counts[c] > 1, c == "site"), default=None)


def _check_site(path: Path, sites: "pd.Series[str]", new: bool, notes: list[str]) -> None:
    if new or sites.nunique() < 2:
        return
    if 2 * sites.isna().sum() > len(sites):
        _require_filled(path, sites.fillna(""))
    if sites.name != "site":
        notes.append(f"The column {sites.name!r} was taken as the site.")


def _require_filled(path: Path, column: "pd.Series[str]") -> None:
    empty = column.index[column.map(is_missing).astype(bool)]
    if len(empty):
        raise ValueError(
            f"{path}, {column.index.name}{'s' * (len(empty) > 1)} {listing(empty)}: no "
            f"{column.name}. Fill it in, or remove the row. Cells that are merged in a spreadsheet "
            "are empty in a CSV file."
        )


def _respell(column: "pd.Series[str]", spelling: dict[str, str], notes: list[str]) -> Any:
    notes += [f"{a!r} was read as {b!r}." for a, b in spelling.items() if a != b]
    return column.map(spelling)


def _read_labels(
    path: Path, column: "pd.Series[str]", subjects: Any, request: Request, notes: list[str]
) -> Any:
    """Return the labels in one spelling each; None if new subjects come without."""
    n_empty = sum(map(is_missing, column))
    if n_empty and (request.recipe or n_empty == len(column)):
        notes.append(f"{n_empty} rows have no label, so the labels are not used.")
        return None
    known = request.recipe.classes if request.recipe else ()
    spelling = merge_spellings((cell for cell in column if not is_missing(cell)), known)
    sizes = subjects.groupby(column.map(spelling)).nunique()
    many = len(sizes) > _MOST_CLASSES or (2 * len(sizes) > _MOST_CLASSES and sizes.median() < 3)
    if many and not known and column.name != FROM_EVENTS and all(map(marks_of, sizes.index)):
        raise ValueError(
            f"{path}: the column {column.name!r} holds {len(sizes)} different numbers, which are "
            f"no classes. To predict the number, use --score {column.name} (in Python, "
            f"score={column.name!r})."
        )
    _require_filled(path, column)
    labels = _respell(column, spelling, notes)
    counts = labels.groupby(subjects).nunique()
    if 0 < 4 * len(twice := counts.index[counts > 1]) < len(counts):
        raise ValueError(
            f"{path}: most subjects have one label, but {listing(twice)} has several. Correct the "
            "label, or the subject's name."
        )
    if len(sizes) > 2 and len(lone := sizes.index[sizes == 1]):
        notes.append(f"Only one subject has the label {listing(lone)}. Check its spelling.")
    return labels


def _with_scores(
    path: Path, rows: pd.DataFrame, scores: "pd.Series[float]", request: Request, notes: list[str]
) -> pd.DataFrame:
    """Return the rows that have a score. One that was measured at two visits changes, too."""
    by_visit = scores.groupby([rows["subject"], rows["visit"]])
    scores = scores.fillna(by_visit.transform("first"))
    if change := request.options.change:
        first, second = (
            rows["subject"].map(by_visit.first().xs(visit, level="visit")) for visit in change
        )
        if ((second - first).abs() > 0).any():
            notes.append(f"The score is its value at {change[1]!r} less that at {change[0]!r}.")
            scores = second - first
        else:
            scores = second.fillna(first)
    rows = rows.assign(score=scores)
    if request.recipe:
        return rows
    if scores.nunique() < 2:
        raise ValueError(f"{path}: the column {request.score!r} needs different numbers.")
    return rows[scores.notna()]


def _require_one_visit(
    path: Path, rows: pd.DataFrame, visit: str | None, options: Preprocessing
) -> None:
    """Refuse to average visits unasked: a difference after treatment would pass for a forecast."""
    if options.session or options.change:
        return
    if rows.groupby(["subject", "label"])["visit"].nunique().max() > 1:
        names = [name for name in rows["visit"].unique() if name]
        raise ValueError(
            f"{path}: subjects have several visits ({visit}: {listing(names)}), which are not "
            f"averaged unasked. Use one with --session {names[0]}, or the change between two with "
            f"--change {names[0]}:{names[-1]}. Repeat --session to pool visits, or compare them "
            f"with --label {visit}. In Python, session and change are options of Preprocessing."
        )


def _read_covariates(
    path: Path, cells: pd.DataFrame, site: str | None, marks: set[str], notes: list[str]
) -> pd.DataFrame:
    """Return columns of numbers as floats and the others as text. A site is always text."""
    frame: dict[Any, Any] = {}
    for name in cells:
        known = [cell for cell in cells[name] if not is_missing(cell)]
        n_numbers = 0 if name in (site, "site") else sum(bool(marks_of(cell)) for cell in known)
        if n_numbers and n_numbers == sum(not lacks_number(cell) for cell in known):
            frame[name] = read_numbers(path, str(name), cells[name].tolist(), cells.index, marks)
        elif known:
            spelling = merge_spellings(known)
            frame[name] = [spelling.get(cell) for cell in cells[name]]
            if 2 * n_numbers > len(known):
                notes.append(f"The column {name!r} mixes numbers and text, and is taken as text.")
    return pd.DataFrame(frame, cells.index)
