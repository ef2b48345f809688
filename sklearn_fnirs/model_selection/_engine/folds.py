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
    ScoreKFold,
    folds_from_numbers,
    pair_folds,
    subject_labels,
)

LEAVE_ONE_SITE_OUT = "leave-one-site-out"
_SCORE_FOLDS, _MOST_REPEATS = 10, 1000


class FoldMaker:
    """Builds the folds anew from each labelling, so that permuted folds stay balanced."""

    def __init__(self, cv: Any, cohort: Cohort, seed: int, n_repeats: int | None = None) -> None:
        self.cv = deepcopy(check_cv(_splitter(cv, cohort, dealt=n_repeats is not None)))
        seed_splitter(self.cv, seed)
        self.cohort = cohort
        self.groups = cohort.groups if takes_groups(self.cv) else None
        # Drawn once, without the labels. The score is then a fixed function of the labelling, and
        # the permutation test stays exact.
        self.orders: list[Indices] = []
        if n_repeats is not None:
            check_number("n_repeats", n_repeats, 1, _MOST_REPEATS, integer=True)
            if type(self.cv) in (LeavePairOut, SubjectKFold, ScoreKFold):
                rng, n_subjects = np.random.default_rng([seed, 0, 1]), cohort.subjects.max() + 1
                self.orders = [rng.permutation(n_subjects) for _ in range(n_repeats)]
            elif not isinstance(cv, str):
                raise ValueError(
                    "n_repeats deals the subjects anew into pairs or a number of folds, and cannot "
                    "do so with this cv. Pass a number as cv, or leave n_repeats out."
                )
        self.n_repeats = max(len(self.orders), 1)
        self.observed = self(cohort.codes)
        self._check(self.observed)

    def __call__(self, codes: Indices) -> Folds:
        cv, subjects = self.cv, self.cohort.subjects
        if self.orders:
            return [fold for order in self.orders for fold in self._dealt(codes, order[subjects])]
        if isinstance(getattr(cv, "random_state", None), np.random.RandomState):
            cv = deepcopy(cv)  # or the folds would depend on which labellings came before
        if type(cv) is LeavePairOut:
            return pair_folds(codes, subjects, cv.random_state)
        rows = np.arange(len(codes))
        splits = cv.split(self.cohort.X, self.cohort.classes[codes], self.groups)
        return [(rows[train], rows[test]) for train, test in splits if len(test)]

    def _dealt(self, codes: Indices, turns: Indices) -> Folds:
        """Return the folds that the subjects get when they come in these turns."""
        if type(self.cv) is LeavePairOut:
            return pair_folds(codes, turns)
        rows = turns.argsort(kind="stable")
        fold_of = np.empty_like(rows)
        splits = self.cv.split(rows, self.cohort.target(codes)[rows], turns[rows])
        for fold, (_, test) in enumerate(splits):
            fold_of[rows[test]] = fold
        return folds_from_numbers(fold_of)

    def _check(self, folds: Folds) -> None:
        codes, subjects = self.cohort.codes, self.cohort.subjects
        if not folds:
            raise ValueError("cv gives no folds. A generator of splits can be used only once.")
        # Rows of one subject give away the label only when it belongs to the subject, as a
        # score largely does.
        whole = (subject_labels(codes, subjects)[subjects] != MIXED) | self.cohort.numeric
        units = np.where(whole, subjects, len(codes) + np.arange(len(codes)))
        for number, (train, test) in enumerate(folds):
            if np.isin(units[test], units[train]).any():
                raise ValueError(
                    f"Fold {number} of cv has the same subject in training and test, which leaks "
                    "its label. Use the default, a number of folds or a splitter that respects "
                    "groups."
                )
            if len(np.unique(codes[train])) < 2 and not self.cohort.numeric:
                raise ValueError(
                    f"Fold {number} of cv has only one class to train on. Use a stratified "
                    "splitter such as LeavePairOut; to leave a site out, the others must hold "
                    "both classes."
                )


def _splitter(cv: Any, cohort: Cohort, *, dealt: bool) -> Any:
    if isinstance(cv, str):
        check_option("cv", cv, [LEAVE_ONE_SITE_OUT])
        if cohort.sites.max() == 0:
            raise ValueError(f"cv={cv!r} needs two or more sites: pass them as strata=.")
        return PredefinedSplit(cohort.sites)
    if cohort.numeric and isinstance(cv, LeavePairOut):
        raise ValueError("LeavePairOut pairs classes. For a score, pass a number of folds as cv.")
    if cv is None:
        cv = _SCORE_FOLDS if cohort.numeric else LeavePairOut()
    if not isinstance(cv, Integral):
        return cv
    check_number("cv", cv, 2, integer=True)
    if cohort.numeric:
        if (n_subjects := int(cohort.subjects.max()) + 1) < 4:
            raise ValueError(f"Predicting a score takes at least four subjects, got {n_subjects}.")
        return ScoreKFold(min(int(cv), n_subjects))
    # No more folds than can each test every class.
    counts = cohort.subjects_per_class()
    if counts.min() < 2:
        raise ValueError(
            f"The class {cohort.classes.tolist()[counts.argmin()]!r} has only one subject. "
            "Cross-validation needs at least two of every class: one to test and one to train on."
        )
    splitter = StratifiedKFold if cohort.groups is None and not dealt else SubjectKFold
    return splitter(min(int(cv), int(counts.min())))
