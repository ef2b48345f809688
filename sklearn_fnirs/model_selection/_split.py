"""Leave-pair-out cross-validation, and its counterpart for scores."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from sklearn_fnirs._utils.validation import Indices, encode_labels, encode_subjects

Folds = list[tuple[Indices, Indices]]
MIXED = -1  # the label of a subject whose rows have several


class LeavePairOut(BaseCrossValidator):
    """Hold out one sample of the smallest class and an even share of the others.

    Every sample is tested exactly once, and all training sets have nearly the same class balance.
    Plain leave-one-out tilts each training set against the held-out class, and so scores far
    below chance on noise.

    With ``groups``, subjects stay whole. A fold is a patient and a control when the label belongs
    to the subject, and one subject's own conditions when it does not.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Pair at random. By default the pairs follow the order of the samples, or the sorted order
        of the subjects, and are always the same.

    Examples
    --------
    >>> y = [0, 0, 0, 0, 1, 1]
    >>> [test.tolist() for _, test in LeavePairOut().split(y, y)]
    [[0, 2, 4], [1, 3, 5]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def split(
        self, X: Any, y: Any = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test indices of each fold.

        Parameters
        ----------
        X : array-like
            Only its length is used.
        y : array-like of shape (n_samples,)
            The labels, from which the pairs are built.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject.
        """
        check_consistent_length(X, y)
        yield from pair_folds(*_encode(y, groups), self.random_state)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> int:
        """Return the number of folds for these labels and subjects.

        Parameters
        ----------
        X : array-like
            Not used.
        y : array-like of shape (n_samples,)
            The labels.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject.
        """
        return int(assign_pairs(*_encode(y, groups), None).max()) + 1


class ScoreKFold(BaseCrossValidator):
    """Folds of whole subjects that each span the range of a score, so that their means agree."""

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int) -> None:
        self.n_splits = n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test indices of each fold."""
        subjects = encode_subjects(groups, len(y))
        means = np.bincount(subjects, y) / np.bincount(subjects)
        # Each run of neighbours in the ranking gives one subject to every fold.
        runs = means.argsort(kind="stable").argsort() // self.n_splits
        turns = runs.argsort(kind="stable").argsort()
        yield from folds_from_numbers(turns[subjects] % self.n_splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


def _encode(y: Any, groups: ArrayLike | None) -> tuple[Indices, Indices]:
    if y is None:
        raise ValueError("LeavePairOut builds its pairs from the labels: pass y.")
    codes = encode_labels(y, len(y))[1]
    return codes, encode_subjects(groups, len(codes))


def subject_labels(codes: Indices, subjects: Indices) -> Indices:
    """Return each subject's class, or ``MIXED``."""
    labels = np.empty(subjects.max() + 1, dtype=np.intp)
    labels[subjects] = codes
    labels[subjects[labels[subjects] != codes]] = MIXED
    return labels


def pair_folds(codes: Indices, subjects: Indices, random_state: Any = None) -> Folds:
    """Return the folds of ``LeavePairOut`` for labels and subjects given as indices."""
    return folds_from_numbers(assign_pairs(codes, subjects, random_state))


def folds_from_numbers(fold_of: Indices) -> Folds:
    """Turn the number of the fold that tests each sample into pairs of indices."""
    tested = fold_of == np.flatnonzero(np.bincount(fold_of))[:, None]
    return folds_from_masks(~tested, tested)


def folds_from_masks(trained: NDArray[np.bool_], tested: NDArray[np.bool_]) -> Folds:
    """Turn two masks of shape (n_folds, n_samples) into pairs of indices."""
    return [(a.nonzero()[0], b.nonzero()[0]) for a, b in zip(trained, tested, strict=True)]


def assign_pairs(codes: Indices, subjects: Indices, random_state: Any) -> Indices:
    """Return the fold of ``LeavePairOut`` that tests each sample."""
    labels = subject_labels(codes, subjects)
    order = np.arange(len(labels))
    if random_state is not None:
        order = check_random_state(random_state).permutation(order)
    mixed, *pure = (order[labels[order] == label] for label in range(MIXED, codes.max() + 1))
    n_pairs = min(map(len, pure))
    n_folds = n_pairs + len(mixed)
    if n_folds < 2:
        raise ValueError(
            "LeavePairOut needs at least two samples of every class, from different subjects: "
            "one to test and one to train on."
        )
    fold_of = np.empty(len(labels), dtype=np.intp)
    fold_of[mixed] = np.arange(n_pairs, n_folds)
    for members in pure:
        fold_of[members] = np.arange(len(members)) % n_folds
    return fold_of[subjects]
