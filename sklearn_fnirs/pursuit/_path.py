"""Projection pursuit for several numbers of components at once, sharing each mask and PCA."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv

from sklearn_fnirs._utils.splitters import SubjectKFold, takes_groups
from sklearn_fnirs._utils.validation import Floats, Indices, check_number, encode_subjects
from sklearn_fnirs.pursuit._search import Flags, pursue, row_coordinates, separation


@dataclass
class Directions:
    """A fitted mask and, inside it, one direction for each number of components."""

    mask: Any
    columns: Indices
    mean: Floats
    vectors: Floats
    sizes: list[int]

    def project(self, X: Floats) -> Floats:
        """Return (n_samples, n_sizes) distances from the training mean, patients upwards."""
        return (take_finite(X, self.columns) - self.mean) @ self.vectors.T


@dataclass
class PursuitPath:
    """The directions of all training samples, and the projections that calibrate them."""

    directions: Directions
    projections: Floats
    positive: Flags
    n_controls: int

    def separations(self) -> Floats:
        """Return the pursuit index of each number of components."""
        return separation(self.projections, self.positive)

    def thresholds(self, false_alarm_rates: ArrayLike) -> Floats:
        """Return (n_sizes, n_rates) thresholds from a Gaussian fitted to the controls."""
        controls = self.projections[~self.positive]
        # The Gaussian's mean and spread are estimates, so a new control follows Student's t.
        quantiles = stats.t.isf(false_alarm_rates, self.n_controls - 1)
        spreads = controls.std(axis=0, ddof=1) * np.sqrt(1 + 1 / self.n_controls)
        return controls.mean(axis=0)[:, None] + np.outer(spreads, quantiles)


def take_finite(X: Floats, columns: Indices) -> Floats:
    """Return the given columns of ``X``, which must hold no NaN."""
    kept = X.take(columns, axis=1)
    if np.isnan(kept).any():
        raise ValueError(
            f"X contains NaN inside the mask, first in feature "
            f"{columns[np.isnan(kept).any(axis=0).argmax()]}. Leave those voxels out of the brain "
            "mask, fill them in with sklearn.impute.SimpleImputer, or use a Gaussian process "
            "classifier, which handles missing values."
        )
    return kept


def check_sizes(n_components: Any) -> list[int]:
    """Return the candidate numbers of components, in ascending order."""
    sizes = np.ravel(n_components).tolist() or [n_components]
    for size in sizes:
        check_number("n_components", size, 1, integer=True)
    return sorted(set(sizes))


def check_rate(name: str, rate: Any) -> None:
    """Refuse a false-alarm rate that has no finite threshold."""
    check_number(name, rate, 0, 1)
    if rate in (0, 1):
        raise ValueError(f"{name} must be above 0 and below 1, got {rate!r}.")


def _count_subjects(subjects: Indices, positive: Flags) -> tuple[int, int]:
    counts = len(set(subjects[~positive])), len(set(subjects[positive]))
    if min(counts) < 2:
        raise ValueError(
            "Projection pursuit needs at least two subjects of each class to train on, got "
            f"{counts[1]} positive and {counts[0]} negative."
        )
    return counts


def make_folds(cv: Any, positive: Flags, groups: ArrayLike | None) -> list[tuple[Indices, Indices]]:
    """Return folds that keep subjects whole and train on both classes."""
    subjects = encode_subjects(groups, len(positive))
    # Coded by order of appearance, so that the folds do not depend on which class is positive.
    labels = (positive != positive[0]).astype(int)
    if isinstance(cv, Integral):
        check_number("cv", cv, 2, integer=True)
        n_splits = min(int(cv), *_count_subjects(subjects, positive))
        # Shuffled, since cohorts tend to be listed site by site.
        shuffled = StratifiedKFold(n_splits, shuffle=True, random_state=0)
        cv = shuffled if groups is None else SubjectKFold(n_splits)
    cv = check_cv(cv)
    splits = cv.split(labels[:, None], labels, groups if takes_groups(cv) else None)
    folds = [(np.asarray(train), np.asarray(test)) for train, test in splits if len(test)]
    if not folds or len(set(labels[np.concatenate([test for _, test in folds])])) < 2:
        raise ValueError("cv must test samples of both classes.")
    for train, test in folds:
        if np.isin(subjects[test], subjects[train]).any():
            raise ValueError(
                "cv puts a subject in both training and test. Use a number of folds, or a "
                "splitter that respects groups."
            )
        if len(set(labels[train])) < 2:
            raise ValueError("A training fold of cv holds one class only. Use a stratified one.")
    return folds


def _fit_directions(X: Floats, positive: Flags, mask: Any, sizes: list[int]) -> Directions:
    columns = np.arange(X.shape[1])
    if mask is not None:
        mask = clone(mask).fit(X, positive.astype(int))
        columns = np.flatnonzero(mask.get_support())
    centred = take_finite(X, columns)
    mean = centred.mean(axis=0)
    centred -= mean
    return Directions(mask, columns, mean, *pursue(centred, positive, sizes))


def fit_path(
    X: Floats, positive: Flags, groups: ArrayLike | None, *, mask: Any, cv: Any, sizes: list[int]
) -> PursuitPath:
    """Fit the mask and the directions, then again in each fold of ``cv`` to project its rest."""
    if mask is not None and not hasattr(mask, "get_support"):
        raise TypeError(
            f"mask must be a scikit-learn selector such as StepwiseMask, got {type(mask).__name__}."
            " A brain mask image goes to GroupICA's mask_img."
        )
    subjects = encode_subjects(groups, len(X))
    n_controls = _count_subjects(subjects, positive)[0]
    directions = _fit_directions(X, positive, mask, sizes)
    if not len(directions.columns):
        raise ValueError(
            f"The mask is empty: {type(mask).__name__} kept no feature. Relax its criterion, or "
            "use one that keeps a set number, such as StepwiseMask or SelectKBest."
        )
    if cv is None:
        return PursuitPath(directions, directions.project(X), positive, n_controls)
    folds = make_folds(cv, positive, None if groups is None else subjects)
    if mask is None and X.shape[1] > 4 * len(X):
        X = row_coordinates(X)
    projections = [
        _fit_directions(X[train], positive[train], mask, sizes).project(X[test])
        for train, test in folds
    ]
    tested = np.concatenate([test for _, test in folds])
    n_controls = _count_subjects(subjects[tested], positive[tested])[0]
    return PursuitPath(directions, np.concatenate(projections), positive[tested], n_controls)
