"""Spreadsheets with one row per subject, some of whose columns are features."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._tables.epoch_files import Prepared
from sklearn_fnirs.io._tables.identity import has_personal_title
from sklearn_fnirs.io._tables.numbers import (
    lacks_number,
    marks_of,
    plain_numbers,
    proven_marks,
    read_numbers,
)
from sklearn_fnirs.io._tables.people import People, Request, has_role
from sklearn_fnirs.io._tables.table import Table, column_key, text_cells, text_frame
from sklearn_fnirs.io._text import clean

MOST_FEATURES = 20_000
_MOST_COVARIATES = 50
_SAMPLE = 20_000  # cells from the top of a table that show its decimal mark
_SERIES = 8  # more columns that differ only in their numbers are measurements, not covariates


def match_features(path: Path, titles: Sequence[str], patterns: Sequence[str] | None) -> list[str]:
    """Return the titles that any pattern matches, whatever their case; all without patterns."""
    keys, chosen = [column_key(title) for title in titles], np.full(len(titles), not patterns)
    for pattern in patterns or ():
        exact, glob = column_key(pattern), pattern.lower()
        found = [
            key == exact or fnmatchcase(title.lower(), glob) or fnmatchcase(key, glob)
            for title, key in zip(titles, keys, strict=True)
        ]
        if not any(found):
            raise ValueError(
                f"{path}: no column that can be a feature matches {pattern!r}. There are: "
                f"{_describe(titles)}."
            )
        chosen |= found
    if chosen.sum() > MOST_FEATURES:
        raise ValueError(
            f"{path} has {chosen.sum():,} features, and at most {MOST_FEATURES:,} can be used. "
            "Choose fewer with --features, without looking at the labels."
        )
    return [title for title, used in zip(titles, chosen, strict=True) if used]


def find_features(path: Path, titles: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return where a model's features are among the titles."""
    places = {column_key(title): at for at, title in enumerate(titles)}
    if absent := [name for name in wanted if column_key(name) not in places]:
        raise ValueError(
            f"{path} lacks {len(absent)} of the model's {len(wanted)} features: {listing(absent)}. "
            "Name the columns as in training, and leave a cell empty where there is no value."
        )
    return [places[column_key(name)] for name in wanted]


def _series(title: str) -> str:
    return re.sub(r"\d+", "*", title)


def _describe(titles: Collection[str]) -> str:
    """Return the titles, with one pattern for those that differ only in their numbers."""
    sizes = Counter(map(_series, titles))
    shown = [
        f"{_series(title)!r} ({n} columns)" if (n := sizes[_series(title)]) > 1 else repr(title)
        for title in titles
    ]
    return listing(dict.fromkeys(shown), 30)


def _free_titles(table: Table, request: Request) -> list[str]:
    """Return the columns that do not say who, where, when or what is to be predicted."""
    return [
        table.titles[at]
        for key, at in table.places.items()
        if not (has_role(key, request) or has_personal_title(key))
    ]


def ask_for_features(table: Table, request: Request) -> NoReturn:
    """Refuse a table without files, listing the columns of numbers that could be its features."""
    rows, free = [row for _, row in islice(table.rows(), 5)], set(_free_titles(table, request))
    numeric = [
        title
        for at, title in enumerate(table.titles)
        if title in free and any(marks_of(clean(str(row[at]))) for row in rows)
    ]
    raise ValueError(
        f"{table.path} has no column 'file'. A participants table needs a row with the column "
        "names 'subject', 'file' and 'label'. If this is a spreadsheet of features, say which "
        "columns they are with --features PATTERN, which can be repeated (in Python, "
        f"Preprocessing(features=[...])). Its columns of numbers are: {_describe(numeric)}."
    )


def read_features(table: Table, request: Request) -> Prepared:
    """Return the features that the request names, with the other columns as text."""
    path, titles, notes = table.path, table.titles, list[str]()
    if request.recipe:
        places = find_features(path, titles, request.recipe.ch_names)
    else:
        names = set(match_features(path, _free_titles(table, request), request.options.features))
        places = [at for at, title in enumerate(titles) if title in names]
    others, rows = _other_columns(table, set(places), request, notes), table.rows()
    if not (first_rows := list(islice(rows, 1 + _SAMPLE // len(titles)))):
        raise ValueError(f"{path} lists no participant.")
    marks = proven_marks(clean(c) for _, row in first_rows for c in row if isinstance(c, str))
    # A row of plain numbers is converted at once: as text, a wide table would fill the memory.
    texts, numbers, typed = {}, [], {}
    for line, row in chain(first_rows, rows):
        texts[line], own = text_cells(row, others), [row[at] for at in places]
        if (values := plain_numbers(own, marks)) is None:
            typed[line], values = own, np.full(len(own), np.nan)
        numbers.append(values)
    X, cells, found = np.array(numbers), text_frame(texts, others), [titles[at] for at in places]
    unread, worded = cells.index.isin(typed), np.zeros(len(places), dtype=bool)
    lines = cells.index[unread]
    for at, column in enumerate(zip(*typed.values(), strict=True)):
        if request.recipe is None and np.isnan(X[:, at]).all() and _is_text(column):
            worded[at] = True
            words = pd.Series([clean(str(cell)) for cell in column], lines, dtype=object)
            cells[column_key(found[at])] = words.reindex(cells.index, fill_value="")
        else:
            X[unread, at] = read_numbers(path, found[at], column, lines, marks)
    if worded.all():
        raise ValueError(f"{path}: the columns that --features names hold no numbers.")
    if worded.any():
        notes.append(f"Text is no feature: {listing(list(compress(found, worded)))}.")
    return Prepared(path, X[:, ~worded, None], cells, list(compress(found, ~worded)), notes=notes)


def _is_text(column: Sequence[Any]) -> bool:
    def texts() -> Iterator[str]:
        return (clean(str(cell)) for cell in column)

    return not any(map(marks_of, texts())) and not all(map(lacks_number, texts()))


def _other_columns(
    table: Table, features: set[int], request: Request, notes: list[str]
) -> dict[str, int]:
    """Return the columns that say who is who, and those that can be covariates."""
    others = {key: at for key, at in table.places.items() if at not in features}
    sizes = Counter(map(_series, others))
    single = [key for key in others if sizes[_series(key)] <= _SERIES]
    if len(single) > _MOST_COVARIATES:  # measurements named by region, as in hbr_left_right
        stems = Counter(key.split("_")[0] for key in single)
        single = sorted(single, key=lambda key: stems[key.split("_")[0]])[:_MOST_COVARIATES]
    kept = {key: at for key, at in others.items() if key in single or has_role(key, request)}
    if unused := [table.titles[at] for key, at in others.items() if key not in kept]:
        notes.append(f"Neither features nor covariates: {_describe(unused)}.")
    return kept


def row_counters(X: Floats) -> Any:
    """Return which columns number the rows. In a sorted table they give the label away."""
    return (np.diff(X, axis=0) == 1).all(axis=0) & (X[0] % 1 == 0) & (len(X) > 3)


def copies_of_target(X: Floats, people: People, score: bool) -> Any:
    """Return which columns only restate what is to be predicted."""
    table = pd.DataFrame(X)
    if score:
        with np.errstate(invalid="ignore", divide="ignore"):
            return (
                table.corrwith(pd.Series(people.rows["score"].to_numpy())).abs() > 0.9999
            ).to_numpy()
    labels, copies = people.rows["label"].to_numpy(), np.zeros(X.shape[1], dtype=bool)
    whole = ((np.round(X) == X) | np.isnan(X)).all(axis=0)
    for at in np.flatnonzero(whole):
        known = ~np.isnan(X[:, at])
        codes, classes = set(X[known, at]), set(labels[known])
        few = len(codes) <= max(len(classes), known.sum() / 5)
        decides = len(set(zip(X[known, at], labels[known], strict=True))) == len(codes)
        copies[at] = few and decides and 1 < len(classes) < known.sum() / 2
    return copies
