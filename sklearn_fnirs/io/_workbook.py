"""The cells of Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

from sklearn_fnirs._utils.extras import import_optional

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_cells(path: Path) -> dict[str, list[list[Any]]]:
    """Return the rows of each sheet. An empty cell is ``""``, and merged ones share their value."""
    calamine, sheets = import_optional("python_calamine", "recordings"), {}
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            for name in book.sheet_names:
                try:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                except calamine.MergedCellsNotSupported:  # as in OpenDocument
                    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
                    for row in rows[top : bottom + 1]:
                        if merged := row[left : right + 1]:
                            row[left : right + 1] = [rows[top][left]] * len(merged)
                sheets[sheet.name] = rows
    except calamine.CalamineError as error:
        raise ValueError(
            f"{path}: not a readable workbook. Save it again as .xlsx, without a password."
        ) from error
    return sheets


def cell_text(cell: Any) -> str:
    """Return a cell as text. Workbooks store the subject 7 as 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
