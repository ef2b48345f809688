"""Delimited text as people save it. No message quotes a line above the table: names live there."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import chardet
import numpy as np
import pandas as pd

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._workbook import WORKBOOK_SUFFIXES, cell_text, read_cells

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null"})
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_SEPARATORS = "\t;|,"
_INVISIBLE = dict.fromkeys([0x0, 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])
_BREAKS = str.maketrans("\t\n\r", "   ")
_HEADER_SEARCH = 200  # lines
# Unicode, and what Windows uses in western Europe, Japan, China, Korea and Russia. A few accented
# letters cannot tell the other European code pages from the western one.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = (*_UNICODE, "cp1252", "cp932", "gb18030", "cp949", "cp1251")


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file."""
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    with io.TextIOWrapper(io.BytesIO(content), found["encoding"] or "utf-8", "replace") as text:
        return text.read().split("\n")


def read_pages(path: Path) -> dict[str, list[str]]:
    """Return the lines of a text file, or of each sheet of a workbook with tabs between cells."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return {"": read_lines(path)}
    pages = {}
    for name, rows in read_cells(path).items():
        indent = next(
            (at for at, cells in enumerate(zip(*rows, strict=True)) if {*cells} != {""}), 0
        )
        texts = ([cell_text(cell).translate(_BREAKS) for cell in row[indent:]] for row in rows)
        pages[name] = list(map("\t".join, texts))
    return pages


def clean(cell: str) -> str:
    """Return a cell in one Unicode form, without padding or invisible characters."""
    return " ".join(unicodedata.normalize("NFKC", cell).translate(_INVISIBLE).split())


def trim(cells: Sequence[str]) -> list[str]:
    """Return clean cells, without the empty ones at the end."""
    row = [clean(cell) for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def setting_key(name: str) -> str:
    """Return one spelling for the name of a setting, which varies between versions of a program."""
    return re.sub(r"[\W_]", "", name.lower())


def to_number(cell: str) -> float:
    """Return a number written with a decimal point or comma; NaN for a missing value."""
    if cell.lower() in MISSING:
        return np.nan
    if "_" in cell:  # float() reads 1_2 as 12
        raise ValueError(f"{cell!r} is not a number")
    return float(cell.replace(",", ".").replace("−", "-"))


@dataclass(frozen=True)
class TextTable:
    """The lines of a file, and where among them the table starts."""

    path: Path
    lines: list[str]
    separator: str
    header_index: int
    sheet: str = ""

    @classmethod
    def under(
        cls, path: Path, lines: list[str], titles: re.Pattern[str], sheet: str = ""
    ) -> "TextTable | None":
        """Return the table under the line in which ``titles`` occurs most often, if it does."""
        counts = [len(titles.findall(line)) for line in lines[:_HEADER_SEARCH]]
        if not any(counts):
            return None
        index = counts.index(max(counts))
        # The separator is in the rows too; a title such as "HbO,1,1" may hold another.
        row = next((line for line in lines[index + 1 :] if line.strip()), lines[index])
        shared = [mark for mark in _SEPARATORS + " " if mark in lines[index] and mark in row]
        return cls(path, lines, shared[0] if shared else "\t", index, sheet)

    @classmethod
    def find(
        cls, path: Path, lines: list[str], is_header: Callable[[list[str]], bool]
    ) -> "TextTable | None":
        """Return the table under the first line that ``is_header`` accepts, if there is one."""
        for index, line in enumerate(lines[:_HEADER_SEARCH]):
            absent = [mark for mark in _SEPARATORS if mark not in line]  # all give one cell
            for separator in [mark for mark in _SEPARATORS if mark in line] + absent[:1]:
                table = cls(path, lines, separator, index)
                if is_header(table.cells(index)):
                    return table
        return None

    def cells(self, index: int) -> list[str]:
        """Return the cells of one line."""
        try:
            return trim(next(self._reader([self.lines[index]]), []))
        except csv.Error:
            return []

    def settings(self) -> dict[str, tuple[int, list[str]]]:
        """Return the line number and the values of each setting above the table, by its key."""
        rows = [(index + 1, self.cells(index)) for index in range(self.header_index)]
        return {setting_key(cells[0]): (line, cells[1:]) for line, cells in rows if cells}

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row below the header that is not empty."""
        body = (f"{line}\n" for line in self.lines[self.header_index + 1 :])
        reader, line = self._reader(body), self.header_index + 2
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = self.header_index + 2 + reader.line_num
        except csv.Error:
            raise self.error(line, "a quotation mark is never closed") from None

    def numbers(self, columns: Sequence[int], *, allow_empty: bool) -> Floats:
        """Return some columns as ``(n_rows, len(columns))``. Infinity becomes NaN."""
        padding, width = self.separator + " ", len(self.cells(self.header_index))
        body = [line for line in self.lines[self.header_index + 1 :] if line.strip(padding)]
        counts = [line.rstrip(padding).count(self.separator) + 1 for line in body] or [0]
        # Rows may end before a last column of marks, but not before most other rows do.
        needed = max(max(columns) + 1, min(width, int(np.median(counts))))
        values = None
        if needed <= min(counts) and max(counts) <= width:
            values = self._numbers_at_once(body, columns, allow_empty)
        if values is None:
            values = self._numbers_by_cell(columns, min(needed, width), allow_empty)
        if len(values) < 2:
            raise self.error(self.header_index + 1, "fewer than two rows of data follow")
        values[np.isinf(values)] = np.nan
        if (huge := (np.abs(values) > 1e30).any(axis=1)).any():
            raise self.error(self.line_of(int(huge.argmax())), "a value is too large to be real")
        return values

    def line_of(self, row: int) -> int:
        """Return the line number of a row of :meth:`numbers`."""
        return [line for line, _ in self.rows()][row]

    def error(self, line: int, cause: str) -> ValueError:
        """Return an error that names the file and the line."""
        return ValueError(f"{self.path}, line {line}: {cause}.")

    def _reader(self, lines: Iterator[str] | list[str]) -> "csv._reader":  # type: ignore[name-defined]
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def _numbers_at_once(
        self, body: list[str], columns: Sequence[int], allow_empty: bool
    ) -> Floats | None:
        """Return None if any cell is in doubt, so that it can be looked for."""
        content = "\n".join(body).encode()
        for decimal in ".,".replace(self.separator, ""):
            with suppress(ValueError):
                frame = pd.read_csv(
                    io.BytesIO(content),
                    sep=self.separator,
                    decimal=decimal,
                    header=None,
                    usecols=columns,
                    dtype=np.float64,
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=["NaN", "nan", *[""] * allow_empty],
                )
                if len(frame) == len(body):
                    return frame[list(columns)].to_numpy(copy=True)
        return None

    def _numbers_by_cell(self, columns: Sequence[int], needed: int, allow_empty: bool) -> Floats:
        header, values, marks = self.cells(self.header_index), [], set()
        for line, cells in self.rows():
            if len(cells) < needed or "".join(cells[len(header) :]).strip():
                raise self.error(
                    line,
                    f"expected {len(header)} cells, found {len(trim(cells))}. The row is cut off, "
                    "shifted or not data: export the file again",
                )
            row = [cells[column].strip() for column in columns]
            for column, cell in zip(columns, row, strict=True):
                try:
                    values.append(to_number(cell) if cell or allow_empty else float(cell))
                except ValueError:
                    # OxySoft and others put the person's name in brackets.
                    title, text = (re.sub(r" \(.*", "", text) for text in (header[column], cell))
                    cause = f"{title} is {text[:20]!r}, not a number. Correct the cell"
                    raise self.error(line, cause) from None
            marks |= {mark for mark in ".," if mark in "".join(row)}
            if len(marks) == 2:
                raise self.error(
                    line,
                    "numbers are written with both '.' and ',', so the decimal mark is unclear. "
                    "Save the file without thousands separators",
                )
        return np.array(values).reshape(-1, len(columns))
