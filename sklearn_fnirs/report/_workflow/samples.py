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

FEWEST_SUBJECTS = 3  # of each class
FEWEST_FOR_A_SCORE = 8
MOST_CATEGORIES = 12
MOST_ROWS = 400  # of two classes; a fit's time grows with the cube of this
_CONTROL = re.compile(r"(healthy[ _-]?)?(control|ctrl)s?|hcs?|healthy", re.IGNORECASE)
_FALSE_AND_TRUE = ({"0", "1"}, {"0.0", "1.0"}, {"-1", "1"}, {"false", "true"})


@dataclass(frozen=True)
class Design:
    """How rows become samples. Saved models hold these fields: never rename one."""

    classes: list[str]  # the negative one first, if it is known; empty for a score
    positive: str | None
    between: bool  # whether the label belongs to the subject
    conditions: list[str]  # that lie one after the other in a sample; empty if there is no choice
    averaged: bool  # whether a subject's rows of one class and condition become one
    score: str | None = None  # the name of the number that is predicted in place of a class

    @property
    def focus(self) -> str:
        """The class whose probability is shown. It is called positive only if it is known to be."""
        return self.classes[-1]


@dataclass(frozen=True, eq=False)
class Samples:
    """What the model sees. A channel's conditions follow each other along the last axis."""

    X: Floats
    y: NDArray[Any]  # classes, or scores; "" or NaN where unknown
    subjects: NDArray[Any]
    covariates: pd.DataFrame
    rows: list[NDArray[np.intp]]  # the study's rows behind each sample
    site: str | None = None  # the covariate that names the site

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which samples hold any value."""
        return ~np.asarray(np.isnan(self.X).all(axis=(1, 2)))

    @property
    def fewest_subjects(self) -> int:
        """The number of subjects in the smallest class; for a score, of all subjects."""
        if self.y.dtype.kind == "f":
            return len(set(self.subjects))
        return min(len(set(self.subjects[self.y == name])) for name in set(self.y))

    @property
    def sites(self) -> NDArray[np.str_] | None:
        """Each sample's site, if there are several."""
        if self.site is None or self.covariates[self.site].nunique() < 2:
            return None
        return self.covariates[self.site].fillna("not stated").to_numpy(dtype=str)

    @property
    def coded(self) -> list[str]:
        """The numeric covariates with a few common values, such as a block's number."""
        counts = self.covariates.select_dtypes("number").nunique()
        return counts.index[counts.between(3, min(MOST_CATEGORIES, len(self.X) / 10))].tolist()

    @property
    def characteristics(self) -> list[str]:
        """The covariates that vary, apart from free text and codes of single subjects."""
        numeric = self.covariates.select_dtypes("number")
        most = min(MOST_CATEGORIES, len(set(self.subjects)) / 2)
        return [
            str(name)
            for name, n_values in self.covariates.nunique().items()
            if n_values > 1 and (name == self.site or name in numeric or n_values <= most)
        ]

    def confounds(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Return the metadata that removes these covariates."""
        return {"confounds": self._columns(names, "confound")} if names else {}

    def clinical(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Return the metadata that lets a combined model use these covariates."""
        return {"clinical": self._columns(names, "predictor")} if names else {}

    def _columns(self, names: Sequence[str], role: str) -> pd.DataFrame:
        if absent := [name for name in names if name not in self.covariates]:
            raise ValueError(
                f"The {role} {absent[0]!r} is not a column of these data. Their covariates are: "
                f"{listing(list(self.covariates))}."
            )
        return self.covariates[list(names)]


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
    score = study.recipe["label"] if study.has_score else None
    if score and classes is not None:
        raise ValueError("--classes is for labels, and --score for numbers. Leave out one.")
    names, has_positive = ([], False) if score else choose_classes(study.y, classes)
    rows = pd.DataFrame({"subject": study.groups, "label": study.y, "condition": study.condition})
    rows = rows if score else rows[rows["label"].isin(names)]
    between = bool(rows.groupby("subject")["label"].nunique().max() == 1)
    # A condition that one class lacks would give the class away.
    reach = rows.groupby("condition")["label"].nunique()
    matters = len(reach) > 1 or (between and any(reach.index))
    conditions = reach.index[reach >= len(names)].tolist() if matters else []
    if (score and not between) or study.kind == "continuous":
        conditions = []  # they have no common time axis to lie on
    one_each = between or bool(conditions)
    if average is False and one_each:
        raise ValueError(
            "--no-average is for one task with classes within subjects. Here each subject and "
            "class give one sample. Leave the option out."
        )
    if average is None:
        n_rows = len(rows) if score else rows["label"].value_counts().nlargest(2).sum()
        average = bool(n_rows > MOST_ROWS)
    positive = names[1] if has_positive else None
    design = Design(names, positive, between, conditions, one_each or average, score)
    samples = arrange(study, design, rows.index.to_numpy())
    _require_enough(samples, design)
    # Only rows that really were averaged oblige new data to be averaged too.
    merged = max(map(len, samples.rows)) > 1
    return replace(design, averaged=one_each or merged), samples


def _require_enough(samples: Samples, design: Design) -> None:
    if design.score:
        n_subjects = len(set(samples.subjects[samples.usable]))
        if n_subjects < FEWEST_FOR_A_SCORE or not np.ptp(samples.y[samples.usable]):
            raise ValueError(
                f"Predicting {design.score!r} needs usable data from {FEWEST_FOR_A_SCORE} subjects "
                f"whose scores are not all the same. There are data from {n_subjects}."
            )
    for name in design.classes:
        n_subjects = len(set(samples.subjects[samples.usable & (samples.y == name)]))
        if n_subjects < FEWEST_SUBJECTS:
            n_listed = len(set(samples.subjects[samples.y == name]))
            advice = (
                f"The other {n_listed - n_subjects} have only bad channels or rejected blocks: "
                "check the recordings, and any --reject or --min-coupling option."
                if n_listed >= FEWEST_SUBJECTS
                else f"Check the labels' spelling ({listing(design.classes)}), or choose two "
                "classes with --classes."
            )
            raise ValueError(
                f"The class {name!r} has usable data from {n_subjects} subject(s), and at least "
                f"{FEWEST_SUBJECTS} are needed. {advice}"
            )


def arrange(study: Study, design: Design, rows: NDArray[np.intp] | None = None) -> Samples:
    """Return the samples that the design makes of these rows of a study."""
    rows = np.arange(len(study.X)) if rows is None else rows
    labels = np.full(len(study.X), np.nan if design.score else "") if study.y is None else study.y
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
        label = "" if pd.isna(labels[row]) else str(labels[row])
        task = "" if design.between or design.conditions else label or study.condition[row]
        key = (study.groups[row], label, task) if design.averaged else row
        members.setdefault(key, []).append(row)
    groups = [np.array(own) for own in members.values()]

    first = [own[0] for own in groups]
    return Samples(
        X=_combine(study, design.conditions, groups),
        y=labels[first],
        subjects=study.groups[first],
        covariates=_covariates(study.covariates, groups),
        rows=[own[~spare[own]] for own in groups],
        site=study.site,
    )


def _combine(study: Study, conditions: list[str], groups: list[NDArray[np.intp]]) -> Floats:
    """Return one sample from each group of rows."""
    if not conditions and len(groups) == len(study.X):
        return study.X  # each row is a sample, and long recordings are not worth a copy
    if study.kind == "continuous":
        # An average of unrelated minutes would cancel them, so they follow each other instead.
        X = np.full(
            (len(groups), len(study.ch_names), max(map(len, groups)), len(study.times)), np.nan
        )
        for sample, own in zip(X, groups, strict=True):
            sample[:, : len(own)] = (study.X[own] - observed_mean(study.X[own])).swapaxes(0, 1)
        return X.reshape(*X.shape[:2], -1)

    def average(own: NDArray[np.intp]) -> Floats:
        parts = [own[study.condition[own] == name] for name in conditions] or [own]
        return np.hstack([observed_mean(study.X[part], axis=0)[0] for part in parts])

    return np.array([average(own) for own in groups])


def _covariates(table: pd.DataFrame, groups: list[NDArray[np.intp]]) -> pd.DataFrame:
    """Return each sample's mean of every number, and its first of every text."""
    if table.columns.empty:
        return pd.DataFrame(index=range(len(groups)))
    sample_of = np.repeat(np.arange(len(groups)), [len(own) for own in groups])
    numeric = table.select_dtypes("number")
    how = {name: "mean" if name in numeric else "first" for name in table}
    return table.iloc[np.concatenate(groups)].groupby(sample_of).agg(how)
