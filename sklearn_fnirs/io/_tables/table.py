"""Tables with named columns, in text files or workbooks."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.io._text import TextTable, clean, read_lines, trim
from sklearn_fnirs.io._workbook import WORKBOOK_SUFFIXES, cell_text, read_cells

FILE_COLUMNS = ("file", "files", "filename", "file_name", "path")
PATH_COLUMNS = (*FILE_COLUMNS, "events")
_HEADER_SEARCH = 200_000  # characters; a title and remarks may stand above the column names


@lru_cache(maxsize=2**15, typed=True)  # a wide table's titles are compared many times
def column_key(title: Hashable) -> str:
    """Return one spelling for a column's name."""
    return re.sub(r"[ -]+", "_", clean(str(title)).lower())


def first_of(names: Iterable[Any], candidates: Sequence[str]) -> str | None:
    """Return the first candidate that is among the names."""
    present = set(names)
    return next((name for name in candidates if name in present), None)


@dataclass(frozen=True)
class Table:
    """The column names as they were typed, and the rows below them, which can be read once."""

    path: Path
    titles: list[str]  # "" for a column without a name
    body: Iterator[tuple[int, list[Any]]]

    @property
    def places(self) -> dict[str, int]:
        """Where each named column is, by its key."""
        keys = [column_key(title) for title in self.titles]
        if twice := [key for key, count in Counter(keys).items() if key and count > 1]:
            raise ValueError(f"{self.path}: two columns are named {twice[0]!r}. Rename one.")
        return {key: at for at, key in enumerate(keys) if key}

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield the line number and the cells of each row, as many as there are titles."""
        width, keys = len(self.titles), [column_key(title) for title in self.titles]
        for line, cells in self.body:
            unclosed_quote = "\n" in "".join(map(str, cells[-1:])).strip() and not self.is_workbook
            if unclosed_quote or trim([str(cell) for cell in cells[width:]]):
                raise ValueError(
                    f"{self.path}, line {line}: the cells do not fit the {width} column names. "
                    "Name every column, and put a cell that holds the separator in quotation marks."
                )
            row = cells[:width] + [""] * (width - len(cells))
            repeats_titles = all(column_key(a) == b for a, b in zip(row, keys, strict=True))
            if not repeats_titles and any(clean(str(cell)) for cell in row):
                yield line, row

    @property
    def is_workbook(self) -> bool:
        """Whether cells can hold numbers as well as text."""
        return self.path.suffix.lower() in WORKBOOK_SUFFIXES

    def frame(self) -> pd.DataFrame:
        """Return all cells as text, by line and key."""
        places = self.places
        return text_frame({line: text_cells(row, places) for line, row in self.rows()}, places)


def text_cells(row: Sequence[Any], places: dict[str, int]) -> dict[str, str]:
    """Return some cells of a row as clean text. A path keeps its spaces and accents exactly."""
    texts = {key: cell_text(row[at]) for key, at in places.items()}
    return {key: t.strip() if key in PATH_COLUMNS else clean(t) for key, t in texts.items()}


def text_frame(rows: dict[int, dict[str, str]], keys: Iterable[str]) -> pd.DataFrame:
    """Return rows of text as a frame whose index is their lines."""
    lines = pd.Index(list(rows), name="line", dtype=np.intp)
    return pd.DataFrame(list(rows.values()), lines, list(keys), dtype=object)


def find_table(path: Path, *required: Sequence[str]) -> Table | None:
    """Return the table that has the required columns, if the file holds one.

    Each requirement is a list of names, any of which will do.
    """

    def is_header(cells: Sequence[Any]) -> bool:
        keys = [
            column_key(cell)
            for cell in cells
            if isinstance(cell, str) and cell.lstrip()[:1] not in "-0123456789"
        ]
        return all(first_of(keys, names) for names in required)

    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = read_cells(path).values()
        found = [table for rows in sheets if (table := _on_sheet(path, rows, is_header))]
        if len(found) > 1:
            raise ValueError(
                f"{path}: several sheets hold such a table. Keep one, or put all rows on one sheet."
            )
        return found[0] if found else None
    lines = read_lines(path)
    # Counting characters keeps the search short in a table of thousands of columns.
    n_searched = 10 + np.searchsorted(np.cumsum([len(line) for line in lines]), _HEADER_SEARCH)
    if (top := TextTable.find(path, lines[:n_searched], is_header)) is None:
        return None
    text = TextTable(path, lines, top.separator, top.header_index)
    return Table(path, text.cells(text.header_index), text.rows())


def _on_sheet(
    path: Path, rows: list[list[Any]], is_header: Callable[[Sequence[Any]], bool]
) -> Table | None:
    for at, cells in enumerate(rows):
        # Titles that are merged over two rows stand in both, and the lower names every column.
        if is_header(cells) and not any(map(is_header, rows[at + 1 : at + 2])):
            titles = trim([cell_text(cell) for cell in cells])
            return Table(path, titles, enumerate(rows[at + 1 :], start=at + 2))
    return None


def read_table(
    path: Path, *required: Sequence[str]
) -> tuple[list[str], dict[int, dict[str, str]]] | None:
    """Return the column names and the rows by line number; None without the required columns."""
    if (table := find_table(path, *required)) is None:
        return None
    places = table.places
    return list(places), {line: text_cells(row, places) for line, row in table.rows()}
