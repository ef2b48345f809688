"""Delimited text as people save it. No message quotes a line above the table: names live there."""

import csv
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

from sklearn_fnirs._utils.validation import Floats

MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "null"})
_SEPARATORS = "\t;,|"
_INVISIBLE = dict.fromkeys([0x0, 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])
_HEADER_SEARCH = 200  # lines


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file, in Unicode as Excel saves it or in Western European."""
    content = path.read_bytes() or b"\n"  # the decoder logs a complaint about empty input
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
    return (decoded.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def clean(cell: str) -> str:
    """Return a cell in one Unicode form, without padding or invisible characters."""
    return " ".join(unicodedata.normalize("NFKC", cell).translate(_INVISIBLE).split())


def trim(cells: Sequence[str]) -> list[str]:
    """Return clean cells, without the empty ones at the end."""
    row = [clean(cell) for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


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

    @classmethod
    def find(
        cls, path: Path, lines: list[str], is_header: Callable[[list[str]], bool]
    ) -> "TextTable | None":
        """Return the table under the first line that ``is_header`` accepts, if there is one."""
        for index, line in enumerate(lines[:_HEADER_SEARCH]):
            for separator in sorted(_SEPARATORS, key=lambda mark: mark not in line):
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
        values = None
        if body and all(line.rstrip(padding).count(self.separator) == width - 1 for line in body):
            try:
                values = np.loadtxt(
                    body, delimiter=self.separator, usecols=columns, comments=None, ndmin=2
                )
            except ValueError:
                values = None  # decimal commas, quotes or damage: go cell by cell
        if values is None:
            values = self._numbers_by_cell(columns, allow_empty)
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

    def _numbers_by_cell(self, columns: Sequence[int], allow_empty: bool) -> Floats:
        header, values, marks = self.cells(self.header_index), [], set()
        for line, cells in self.rows():
            needed = max(columns) + 1 if allow_empty else len(header)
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
                    raise self.error(
                        line, f"{header[column]} is {cell[:20]!r}, not a number. Correct the cell"
                    ) from None
            marks |= {mark for mark in ".," if mark in "".join(row)}
            if len(marks) == 2:
                raise self.error(
                    line,
                    "numbers are written with both '.' and ',', so the decimal mark is unclear. "
                    "Save the file without thousands separators",
                )
        return np.array(values).reshape(-1, len(columns))
