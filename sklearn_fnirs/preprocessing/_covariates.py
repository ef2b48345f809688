"""Tables of age, sex, site or date, as users keep them."""

import re
from typing import Any

import numpy as np
import pandas as pd

_NUMBER_OR_DATE = re.compile(r"[-+.,/: T]*\d[-+.,/: T\d]*")


def read_covariates(values: Any) -> pd.DataFrame:
    """Return a table in which numbers are numeric, and dates and durations count days."""
    table = pd.DataFrame(values).infer_objects()
    for position, (_, column) in enumerate(table.items()):
        if pd.api.types.infer_dtype(column) in ("date", "datetime", "datetime64"):
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        if column.dtype.kind == "m":
            table.isetitem(position, column / pd.Timedelta(days=1))
    return table


def refuse_numbers_as_text(column: pd.Series) -> None:
    """Refuse ages or dates that a stray word turned into text, and so into a category each."""
    values = column.dropna().unique()
    if (
        not isinstance(column.dtype, pd.CategoricalDtype)
        and len(values) > max(10, len(column) / 3)
        and np.mean([bool(_NUMBER_OR_DATE.fullmatch(str(value))) for value in values]) > 0.5
    ):
        raise ValueError(
            f"{column.name!r} holds numbers or dates as text, so each would be a category of its "
            'own. Convert it with pandas.to_numeric or to_datetime (errors="coerce"), or, if they '
            'are categories, with .astype("category").'
        )
