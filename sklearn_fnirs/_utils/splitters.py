"""What the studies, the calibrator and projection pursuit share about splitters."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.metadata_routing import get_routing_for_object

from sklearn_fnirs._core.calibration import deal_folds
from sklearn_fnirs._core.runtime import Indices


def takes_groups(cv: Any) -> bool:
    """Whether to hand ``cv`` the subjects: always, unless scikit-learn would warn of them."""
    if not hasattr(cv, "split"):
        return False
    return not type(cv).__module__.startswith("sklearn.") or bool(
        get_routing_for_object(cv).consumes("split", ["groups"])
    )


class SubjectKFold(BaseCrossValidator):
    """Stratified folds of whole subjects, who are dealt out in turn, the largest first.

    ``StratifiedGroupKFold`` does this job too, but takes longer than all the fits that follow.
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int) -> None:
        self.n_splits = n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test indices of each fold."""
        codes, subjects = (np.unique(each, return_inverse=True)[1] for each in (y, groups))
        order = np.argsort(-np.bincount(subjects)[subjects], kind="stable")
        fold_of = np.empty_like(order)
        fold_of[order] = deal_folds(codes[order], subjects[order], codes.max() + 1, self.n_splits)
        for fold in range(self.n_splits):
            yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits
