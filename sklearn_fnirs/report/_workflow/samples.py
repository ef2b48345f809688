"""From the rows of a study to the samples that are classified."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io import Study
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.preprocessing._time import observed_mean

FEWEST_SUBJECTS = 3
MOST_CATEGORIES = 12
MOST_ROWS = 400  # of two classes; a fit's time grows with the cube of this
_CONTROL = re.compile(r"(healthy[ _-]?)?(control|ctrl)s?|hcs?|healthy", re.IGNORECASE)
_FALSE_AND_TRUE = ({"0", "1"}, {"0.0", "1.0"}, {"-1", "1"}, {"false", "true"})


@dataclass(frozen=True)
class Design:
    """How rows become samples. Saved models hold these fields: never rename one."""

    classes: list[str]  # the negative one first, if it is known
    positive: str | None
    between: bool  # whether the label belongs to the subject
    conditions: list[str]  # that lie one after the other in a sample; empty if there is no choice
    averaged: bool  # whether a subject's rows of one class and condition become one

    @property
    def focus(self) -> str:
        """The class whose probability is shown. It is called positive only if it is known to be."""
        return self.classes[-1]


@dataclass(frozen=True, eq=False)
class Samples:
    """What the classifier sees. A channel's conditions follow each other along the last axis."""

    X: Floats
    y: NDArray[np.str_]  # "" where unknown
    subjects: NDArray[np.str_]
    covariates: pd.DataFrame
    rows: list[NDArray[np.intp]]  # the study's rows behind each sample

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which samples hold any value."""
        return ~np.asarray(np.isnan(self.X).all(axis=(1, 2)))

    @property
    def fewest_subjects(self) -> int:
        """The number of subjects in the smallest class."""
        return min(len(set(self.subjects[self.y == name])) for name in set(self.y))

    @property
    def sites(self) -> NDArray[np.str_] | None:
        """Each sample's site, if there are several."""
        if "site" not in self.covariates or self.covariates["site"].nunique() < 2:
            return None
        return self.covariates["site"].fillna("not stated").to_numpy(dtype=str)

    @property
    def coded(self) -> list[str]:
        """The numeric covariates with a few common values, such as a block's number."""
        counts = self.covariates.select_dtypes("number").nunique()
        return counts.index[counts.between(3, min(MOST_CATEGORIES, len(self.X) / 10))].tolist()

    def confounds(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Return the metadata that removes these covariates."""
        if absent := [name for name in names if name not in self.covariates]:
            raise ValueError(
                f"The confound {absent[0]!r} is not a column of these data. Their covariates are: "
                f"{listing(list(self.covariates))}."
            )
        return {"confounds": self.covariates[list(names)]} if names else {}


def choose_classes(y: NDArray[np.str_], asked: Sequence[str] | None) -> tuple[list[str], bool]:
    """Return the classes, and whether they are known to be (negative, positive)."""
    found = np.unique(y).tolist()
    if asked is not None:
        spelling = {name.casefold(): name for name in found}
        chosen = [spelling.get(str(name).strip().casefold(), "") for name in asked]
        if len(chosen) != 2 or len(set(chosen) - {""}) != 2:
            raise ValueError(
                f"--classes needs two different labels, the negative one first; got {asked}. The "
                f"labels are: {listing(found)}."
            )
        return chosen, True
    if len(found) < 2:
        raise ValueError(f"Every label is {found[0]!r}. At least two classes are needed.")
    if {name.lower() for name in found} in _FALSE_AND_TRUE:
        return sorted(found, key=str.lower), True
    controls = [name for name in found if _CONTROL.fullmatch(name)]
    ordered = controls + [name for name in found if name not in controls]
    return ordered, len(found) == 2 and len(controls) == 1


def read_design(
    study: Study, classes: Sequence[str] | None, average: bool | None
) -> tuple[Design, Samples]:
    """Infer the design of a labelled study, and return it with its samples."""
    if study.y is None:
        raise ValueError(
            "These data have no labels. Add a column 'label' to the participants table, name "
            "another column with --label, or compare the task's conditions with --label condition."
        )
    names, has_positive = choose_classes(study.y, classes)
    rows = pd.DataFrame({"subject": study.groups, "label": study.y, "condition": study.condition})
    rows = rows[rows["label"].isin(names)]
    between = bool(rows.groupby("subject")["label"].nunique().max() == 1)
    # A condition that one class lacks would give the class away.
    reach = rows.groupby("condition", sort=False)["label"].nunique()
    matters = len(reach) > 1 or (between and any(reach.index))
    conditions = reach.index[reach == len(names)].tolist() if matters else []
    one_each = between or bool(conditions)
    if average is False and one_each:
        raise ValueError(
            "--no-average is for one task with classes within subjects. Here each subject and "
            "class give one sample. Leave the option out."
        )
    if average is None:
        average = bool(rows["label"].value_counts().nlargest(2).sum() > MOST_ROWS)
    design = Design(
        names, names[1] if has_positive else None, between, conditions, one_each or average
    )
    samples = arrange(study, design, rows.index.to_numpy())
    for name in names:
        n_subjects = len(set(samples.subjects[samples.usable & (samples.y == name)]))
        if n_subjects < FEWEST_SUBJECTS:
            n_listed = len(set(samples.subjects[samples.y == name]))
            advice = (
                f"The other {n_listed - n_subjects} have only bad channels or rejected blocks: "
                "check the recordings, and any --reject or --min-coupling option."
                if n_listed >= FEWEST_SUBJECTS
                else f"Check the labels' spelling ({listing(names)}), or choose two classes with "
                "--classes."
            )
            raise ValueError(
                f"The class {name!r} has usable data from {n_subjects} subject(s), and at least "
                f"{FEWEST_SUBJECTS} are needed. {advice}"
            )
    # Only rows that really were averaged oblige new data to be averaged too.
    merged = max(map(len, samples.rows)) > 1
    return replace(design, averaged=one_each or merged), samples


def arrange(study: Study, design: Design, rows: NDArray[np.intp] | None = None) -> Samples:
    """Return the samples that the design makes of these rows of a study."""
    rows = np.arange(len(study.X)) if rows is None else rows
    labels = np.full(len(study.X), "") if study.y is None else study.y
    if design.conditions:
        if not np.isin(study.condition, design.conditions).any():
            raise ValueError(
                f"The model needs the conditions {listing(design.conditions)}, and the data have: "
                f"{listing(np.unique(study.condition).tolist())}."
            )
        spare = ~np.isin(study.condition, design.conditions)
    else:
        spare = np.zeros(len(study.X), dtype=bool)
    members: dict[Any, list[int]] = {}
    for row in rows.tolist():
        # Without labels, only its condition says which of a subject's classes a row belongs to.
        task = "" if design.between or design.conditions else labels[row] or study.condition[row]
        key = (study.groups[row], labels[row], task) if design.averaged else row
        members.setdefault(key, []).append(row)
    groups = [np.array(own) for own in members.values()]

    def sample(own: NDArray[np.intp]) -> Floats:
        parts = [own[study.condition[own] == name] for name in design.conditions] or [own]
        return np.hstack([observed_mean(study.X[part], axis=0)[0] for part in parts])

    first = [own[0] for own in groups]
    return Samples(
        X=np.array([sample(own) for own in groups]),
        y=labels[first],
        subjects=study.groups[first],
        covariates=_covariates(study.covariates, groups),
        rows=[own[~spare[own]] for own in groups],
    )


def _covariates(table: pd.DataFrame, groups: list[NDArray[np.intp]]) -> pd.DataFrame:
    """Return each sample's mean of every number, and its first of every text."""
    if table.columns.empty:
        return pd.DataFrame(index=range(len(groups)))
    sample_of = np.repeat(np.arange(len(groups)), [len(own) for own in groups])
    numeric = table.select_dtypes("number")
    how = {name: "mean" if name in numeric else "first" for name in table}
    return table.iloc[np.concatenate(groups)].groupby(sample_of).agg(how)
