"""Clinical variables as columns of numbers, and the small regression that weighs them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.preprocessing._covariates import read_covariates, refuse_numbers_as_text

_MOST_STEPS, _TOLERANCE = 100, 1e-9
_LONGEST_STEP = 3.0  # in log odds; Newton's method overshoots where the classes lie far apart


def read_clinical(clinical: Any, n_samples: int) -> pd.DataFrame:
    """Return the clinical variables as a table with a row per sample and named columns."""
    if clinical is None:
        raise ValueError(
            "The clinical variables are missing. Pass clinical=table, or in a study "
            'params={"clinical": table}.'
        )
    table = read_covariates(clinical).rename(columns=str)
    if len(table) != n_samples or table.empty or not table.columns.is_unique:
        raise ValueError(
            f"clinical has shape {table.shape}. It needs a row for each of the {n_samples} "
            "samples, and one or more columns with different names."
        )
    return table


class Encoding(NamedTuple):
    """Each number's centre and each category's levels."""

    centres: Mapping[str, float]
    levels: Mapping[str, Iterable[str]]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Learn the encoding from the training data."""
        centres, levels = {}, {}
        for name, column in table.items():
            if pd.api.types.is_any_real_numeric_dtype(column):
                centres[name] = float(column.mean()) if column.notna().any() else 0.0
            else:
                refuse_numbers_as_text(column)
                levels[name] = sorted(set(map(_level, column.dropna())))
        return cls(centres, levels)

    def columns(self, table: pd.DataFrame) -> Floats:
        """Return the centred numbers, then an indicator per level. What is missing is 0."""
        if absent := [name for name in (*self.centres, *self.levels) if name not in table]:
            raise ValueError(f"clinical lacks the columns {absent}, which the model was fitted on.")
        columns = [np.empty((len(table), 0))]
        for name, centre in self.centres.items():
            numbers = pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan)
            if (bad := table[name].notna().to_numpy() & ~np.isfinite(numbers)).any():
                raise ValueError(
                    f"{name!r} must be a number or empty, but is not for sample {bad.argmax()}."
                )
            columns.append(np.nan_to_num(numbers - centre))
        for name, levels in self.levels.items():
            named = np.array([_level(value) for value in table[name]])
            columns += [1.0 * (named == level) for level in levels]
        return np.column_stack(columns)

    def standardised(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        """Return the columns with each number in standard deviations, and what divided them."""
        columns = self.columns(table)
        is_number = np.arange(columns.shape[1]) < len(self.centres)
        scales = np.where(is_number & (np.ptp(columns, axis=0) > 0), columns.std(axis=0), 1)
        return columns / scales, scales


def _level(value: Any) -> str:
    # One empty cell turns a column of codes into floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def regress(
    design: Floats,
    target: Floats,
    weights: Floats,
    penalty: Floats,
    *,
    logistic: bool,
    offset: Floats | float = 0.0,
) -> Floats:
    """Return the coefficients of a linear or logistic regression, each with a ridge penalty."""
    coef = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        fitted, variance = response(design @ coef + offset, logistic=logistic)
        gradient = weights * (target - fitted) @ design - penalty * coef
        step = np.linalg.solve(
            design.T * (weights * variance) @ design + np.diag(penalty), gradient
        )
        if (length := np.abs(design @ step).max()) < _TOLERANCE:
            break
        coef += step * min(1, _LONGEST_STEP / length)
    return coef


def response(linear: Floats, *, logistic: bool) -> tuple[Floats, Floats]:
    """Return the mean of the target and its variance, up to a factor."""
    if logistic:
        return expit(linear), expit(linear) * expit(-linear)
    return linear, np.ones(len(linear))
