"""Results as CSV and JSON."""

import json
import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)(\s*[-=+@]|[\t\r])")


def to_csv(table: pd.DataFrame) -> bytes:
    """Return a table as spreadsheets read it, with no text that they would run as a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.map(as_text).rename(columns=as_text)
    return safe.to_csv(index=False).encode("utf-8-sig")


def to_json_values(value: Any) -> Any:
    """Return plain values, with tables as lists of rows and None for what is undefined."""

    def plain(item: Any) -> Any:
        return item.to_dict("records") if isinstance(item, pd.DataFrame) else item.tolist()

    return json.loads(json.dumps(value, default=plain), parse_constant=lambda _: None)
