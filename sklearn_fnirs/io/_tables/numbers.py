"""Numbers as people type them. One cell cannot say what its comma means, but a table can."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._text import MISSING, clean

_WITH_MARK = {
    mark: re.compile(
        rf"[-+−]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{grouping} '’]\d{{3}})+)([{mark}]\d*)?"
        r"(e[-+]?0?\d\d?)?",
        re.IGNORECASE,
    )
    for mark, grouping in (".,", ",.")
}
_NO_NUMBER = re.compile(r"[-–—.?]|#[A-Z/0]+[!?]")
_GAPS = MISSING | {text.upper() for text in MISSING}


def is_missing(cell: str) -> bool:
    """Whether a cell says that it has no value."""
    return cell.lower() in MISSING


def lacks_number(cell: str) -> bool:
    """Whether a cell stands for no value among numbers, as a dash or a formula's error does."""
    return is_missing(cell) or bool(_NO_NUMBER.fullmatch(cell))


def marks_of(cell: str) -> str:
    """Return the decimal marks with which a cell is a number: none, one or both."""
    return "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(cell))


def proven_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that some cell shows beyond doubt, as ``30,5`` does."""
    return {marks for marks in map(marks_of, set(cells)) if len(marks) == 1}


def to_float(cell: str, proven: set[str]) -> float:
    """Return a cell's number, given the marks that its neighbours prove; NaN if it is missing."""
    if lacks_number(cell):
        return np.nan
    if not (marks := marks_of(cell)):
        raise ValueError(f"{cell[:20]!r} is not a number. Correct the cell, or empty it")
    if len(marks) == 2:
        if ("," in cell and len(proven) != 1) or ("." in cell and proven == {","}):
            raise ValueError(
                f"{cell!r} can be {re.sub('[.,]', '', cell)} or a decimal fraction. Write numbers "
                "without thousands separators, and fractions with a decimal point"
            )
        marks = "," if proven == {","} else "."
    digits = re.sub(rf"[^-+\deE{marks}]", "", cell.replace("−", "-"))
    return float(digits.replace(",", "."))


def read_numbers(
    path: Path, title: str, cells: Sequence[Any], lines: "pd.Index[Any]", elsewhere: set[str]
) -> Floats:
    """Return a column as numbers. Its own cells decide the decimal mark, or else the table's."""
    if (plain := plain_numbers(cells, elsewhere)) is not None:
        return plain
    texts, values = [clean(str(cell)) for cell in cells], np.empty(len(cells))
    proven = proven_marks(texts) or elsewhere
    for at, text in enumerate(texts):
        try:
            values[at] = to_float(text, proven)
        except ValueError as error:
            place = f"{lines.name} {lines[at]}, column {title!r}"
            raise ValueError(f"{path}, {place}: {error}.") from None
    return values


def plain_numbers(cells: Sequence[Any], elsewhere: set[str]) -> Floats | None:
    """Return cells as numbers if they need no more than the table's decimal mark; else None."""
    if not _GAPS.isdisjoint(cells):
        gap = "nan" if any(isinstance(c, str) and c not in _GAPS for c in cells) else np.nan
        cells = [gap if cell in _GAPS else cell for cell in cells]
    types = set(map(type, cells))
    if types == {str}:
        joined = "\0".join(cells)
        if "_" in joined or ("." if elsewhere == {","} else ",") in joined:
            return None
        cells = joined.replace(",", ".").split("\0", len(cells) - 1) if "," in joined else cells
    elif types - {float, int}:
        return None
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        return None
    return None if np.isinf(values).any() else values
