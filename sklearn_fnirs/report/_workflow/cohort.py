"""Who was studied."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs.io import Study
from sklearn_fnirs.report._workflow.samples import Design, Samples

EVERYONE = "all"


def describe_cohort(samples: Samples, design: Design) -> pd.DataFrame:
    """Return a row for each characteristic, as text, and a column for each class and for all."""
    table = samples.covariates[samples.characteristics].assign(
        **({design.score: samples.y} if design.score else {})
    )
    first = ~pd.Series(samples.subjects).duplicated().to_numpy()
    # Within subjects, the classes are the same people, and only what is constant describes them.
    if not design.between:
        table = table.loc[:, table.groupby(samples.subjects).nunique().max() <= 1]
    groups = {f"class {n}" if n == EVERYONE else n: samples.y == n for n in design.classes}
    groups = (groups if design.between else {}) | {EVERYONE: first}
    columns = {name: _describe(table[rows & first], table[first]) for name, rows in groups.items()}
    return pd.DataFrame(columns).rename_axis("characteristic").reset_index()


def _describe(own: pd.DataFrame, everyone: pd.DataFrame) -> dict[str, str]:
    cells = {"Subjects": str(len(own))}
    for name, column in own.items():
        values = everyone[name].dropna()
        if pd.api.types.is_numeric_dtype(column) and values.nunique() > 2:
            spread = f" ({column.std():.3g})" if column.count() > 1 else ""
            cells[f"{name}, mean (SD)"] = f"{column.mean():.3g}{spread}" if column.count() else ""
        else:
            for value in sorted(values.unique()):
                level, count = f"{value:g}" if isinstance(value, float) else value, column == value
                share = f" ({count.mean():.0%})" if len(own) else ""
                cells[f"{name}: {level}"] = f"{count.sum()}{share}"
        if len(values) < len(everyone):
            cells[f"{name}, missing"] = str(column.isna().sum())
    return cells


def describe_flow(study: Study, samples: Samples, has_result: NDArray[np.bool_]) -> pd.DataFrame:
    """Return how many subjects were listed, why any were left out, and how many were analysed."""
    read, chosen, analysed = (
        len(set(names)) for names in (study.groups, samples.subjects, samples.subjects[has_result])
    )
    left_out = study.quality.get("left_out", {}) | {
        "in another class": read - chosen,
        "no usable data": chosen - analysed,
    }
    steps = {"Listed": analysed + sum(left_out.values())}
    steps |= {f"Left out: {reason}": count for reason, count in left_out.items() if count}
    return pd.DataFrame((steps | {"Analysed": analysed}).items(), columns=["step", "n_subjects"])
