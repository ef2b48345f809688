"""Tables with named columns, in text files or workbooks."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs.io._text import TextTable, clean, read_lines, trim

FILE_COLUMNS = ("file", "files", "filename", "file_name", "path")


def column_key(title: object) -> str:
    """Return one spelling for a column's name."""
    return re.sub(r"[ -]+", "_", clean(str(title)).lower())


def first_of(names: Iterable[str], candidates: Sequence[str]) -> str | None:
    """Return the first candidate that is among the names."""
    present = set(names)
    return next((name for name in candidates if name in present), None)


def read_table(
    path: Path, *required: Sequence[str]
) -> tuple[list[str], dict[int, dict[str, str]]] | None:
    """Return the column names and the rows by line number; None without the required columns.

    Each requirement is a list of names, any of which will do.
    """

    def is_header(cells: Sequence[str]) -> bool:
        return all(first_of(map(column_key, cells), names) for names in required)

    if path.suffix.lower() in (".xlsx", ".xlsm"):
        tables = [
            (sheet[at], list(enumerate(sheet, start=1))[at + 1 :])
            for sheet in _read_sheets(path)
            for at in [at for at, cells in enumerate(sheet) if is_header(cells)][:1]
        ]
        if len(tables) > 1:
            raise ValueError(f"{path}: several sheets list participants. Put them all on one.")
    else:
        text = TextTable.find(path, read_lines(path), is_header)
        tables = [(text.cells(text.header_index), list(text.rows()))] if text else []
    if not tables:
        return None
    titles, rows = [column_key(title) for title in trim(tables[0][0])], {}
    if twice := [title for title in titles if title and titles.count(title) > 1]:
        raise ValueError(f"{path}: two columns are named {twice[0]!r}. Rename one.")
    for line, raw_cells in tables[0][1]:
        cells = trim(raw_cells)
        if len(cells) > len(titles) or any("\n" in cell.strip() for cell in raw_cells[-1:]):
            raise ValueError(
                f"{path}, line {line}: the cells do not fit the {len(titles)} column names. Name "
                "every column, and put a cell that holds the separator in quotation marks."
            )
        if cells and [column_key(cell) for cell in cells] != titles:  # tables pasted together
            cells += [""] * (len(titles) - len(cells))
            rows[line] = {title: cell for title, cell in zip(titles, cells, strict=True) if title}
            # A path must keep its spaces and accents exactly.
            paths = zip(titles, raw_cells, strict=False)
            rows[line] |= {title: cell.strip() for title, cell in paths if title in FILE_COLUMNS}
    return [title for title in titles if title], rows


def _read_sheets(path: Path) -> list[list[list[str]]]:
    openpyxl = import_optional("openpyxl", "recordings")
    try:
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    except Exception as error:  # openpyxl passes on whatever zip and XML libraries raise
        raise ValueError(f"{path}: not a readable workbook. Save it again as .xlsx.") from error
    return [
        [
            ["" if cell is None else str(cell).replace("\n", " ") for cell in row]
            for row in sheet.values
        ]
        for sheet in sheets
    ]
