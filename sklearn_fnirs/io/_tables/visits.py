"""Visits: which column names them, and which rows the options ask for."""

import re
from pathlib import Path

import pandas as pd

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._tables.identity import code_key

VISIT_TITLE = re.compile(
    r"(study_)?(visit|ses(sion)?|time_?point|occasion|wave|follow_?up|redcap_event)s?"
    r"(_?(id|no|nr|num(ber)?|name|label))?"
)
_VALUE = re.compile(r"(pre|post|before|after)([ _-].*)?|baseline|follow.?up.*", re.IGNORECASE)


def find_visit_column(cells: pd.DataFrame, subjects: "pd.Series[str]") -> str | None:
    """Return the column whose title or values speak of visits; best one that subjects vary in."""
    found = [str(name) for name in cells if VISIT_TITLE.fullmatch(str(name))]
    found.sort(key=lambda name: "visit" not in name)  # a visit can have several sessions
    found += [
        str(name)
        for name in cells
        if name not in ("condition", "task")
        and cells[name].nunique() > 1
        and all(map(_VALUE.fullmatch, cells[name].unique()))
    ]
    return max(found, key=lambda c: cells[c].groupby(subjects).nunique().max() > 1, default=None)


def choose_visits(
    path: Path,
    rows: pd.DataFrame,
    column: str | None,
    options: Preprocessing,
    new: bool,
    notes: list[str],
) -> pd.DataFrame:
    """Return the rows of the visits asked for. Only those of a change stay apart, by its names."""
    asked = options.change or options.session or ()
    # New subjects who are recorded only once need not say at which visit.
    if new and column is None and not options.change:
        return rows
    spelling = {code_key(name): name for name in [*rows["visit"].unique()[::-1], *asked]}
    visits = rows["visit"].map(lambda name: spelling[code_key(name)])
    if not asked:
        return rows.assign(visit=visits)
    absent = [name for name in asked if name not in set(visits)]
    if absent and (options.change or not new or len(absent) == len(asked)):
        found = f"{column}: {listing(visits.unique())}" if column else "no column 'session'"
        raise ValueError(f"{path} has no visit {absent[0]!r}. It has {found}.")
    used = visits.isin(asked)
    if options.change:
        used &= visits.where(used).groupby(rows["subject"]).transform("nunique") == 2
        if not used.any():
            raise ValueError(f"{path}: no subject has both visits, {listing(asked)}.")
        notes.append(f"Each subject's visit {asked[0]!r} was subtracted from {asked[1]!r}.")
    else:
        notes.append(f"Visits used{', pooled' * (len(asked) > 1)}: {listing(asked)}.")
    return rows.assign(visit=visits if options.change else "")[used]
