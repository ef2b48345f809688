"""The ``cv`` argument of a study, as folds for any labelling."""

from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, check_cv

from sklearn_fnirs._utils.splitters import SubjectKFold, takes_groups
from sklearn_fnirs._utils.validation import Indices, check_number, check_option
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.estimators import seed_splitter
from sklearn_fnirs.model_selection._split import (
    MIXED,
    Folds,
    LeavePairOut,
    pair_folds,
    subject_labels,
)

LEAVE_ONE_SITE_OUT = "leave-one-site-out"


class FoldMaker:
    """Builds the folds anew from each labelling, so that permuted folds stay balanced."""

    def __init__(self, cv: Any, cohort: Cohort, seed: int) -> None:
        if cv is None:
            cv = LeavePairOut()
        elif isinstance(cv, str):
            check_option("cv", cv, [LEAVE_ONE_SITE_OUT])
            if cohort.sites.max() == 0:
                raise ValueError(f"cv={cv!r} needs two or more sites: pass them as strata=.")
            cv = PredefinedSplit(cohort.sites)
        elif isinstance(cv, Integral):
            cv = _stratified(int(cv), cohort)
        self.cv = deepcopy(check_cv(cv))
        seed_splitter(self.cv, seed)
        self.cohort = cohort
        self.groups = cohort.groups if takes_groups(self.cv) else None
        self.observed = self(cohort.codes)
        self._check(self.observed)

    def __call__(self, codes: Indices) -> Folds:
        cv = self.cv
        if isinstance(getattr(cv, "random_state", None), np.random.RandomState):
            cv = deepcopy(cv)  # or the folds would depend on which labellings came before
        if type(cv) is LeavePairOut:
            return pair_folds(codes, self.cohort.subjects, cv.random_state)
        rows = np.arange(len(codes))
        splits = cv.split(self.cohort.X, self.cohort.classes[codes], self.groups)
        return [(rows[train], rows[test]) for train, test in splits if len(test)]

    def _check(self, folds: Folds) -> None:
        codes, subjects = self.cohort.codes, self.cohort.subjects
        if not folds:
            raise ValueError("cv gives no folds. A generator of splits can be used only once.")
        # Rows of one subject give away the label only when it belongs to the subject.
        whole = subject_labels(codes, subjects)[subjects] != MIXED
        units = np.where(whole, subjects, len(codes) + np.arange(len(codes)))
        for number, (train, test) in enumerate(folds):
            if np.isin(units[test], units[train]).any():
                raise ValueError(
                    f"Fold {number} of cv has the same subject in training and test, which leaks "
                    "its label. Use LeavePairOut, a number of folds or a splitter that respects "
                    "groups."
                )
            if len(np.unique(codes[train])) < 2:
                raise ValueError(
                    f"Fold {number} of cv has only one class to train on. Use a stratified "
                    "splitter such as LeavePairOut; to leave a site out, the others must hold "
                    "both classes."
                )


def _stratified(n_folds: int, cohort: Cohort) -> Any:
    """Return a splitter of ``n_folds`` folds, or of as many as can each test every class."""
    check_number("cv", n_folds, 2, integer=True)
    counts = cohort.subjects_per_class()
    if counts.min() < 2:
        raise ValueError(
            f"The class {cohort.classes.tolist()[counts.argmin()]!r} has only one subject. "
            "Cross-validation needs at least two of every class: one to test and one to train on."
        )
    splitter = StratifiedKFold if cohort.groups is None else SubjectKFold
    return splitter(min(n_folds, int(counts.min())))
