"""The data of a study, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from sklearn_fnirs._utils.images import holds_images, is_image
from sklearn_fnirs._utils.validation import (
    Floats,
    Indices,
    as_rows,
    check_scores,
    check_weights,
    encode_labels,
    encode_names,
    encode_subjects,
    positive_index,
    validate_epochs,
)
from sklearn_fnirs.model_selection._engine.estimators import nested_params


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples with their labels, subjects, sites and further metadata."""

    X: NDArray[Any]  # numbers, or else one image or path per sample
    columns: pd.Index | None  # of a DataFrame, for pipelines that pick columns by name
    classes: NDArray[Any]  # of a score, its distinct values
    codes: Indices
    groups: NDArray[Any] | None  # as the user named them
    subjects: Indices
    strata: NDArray[Any] | None
    sites: Indices
    params: dict[str, Any]
    numeric: bool = False  # the target is a score

    @property
    def y(self) -> NDArray[Any]:
        """The labels or scores."""
        return self.classes[self.codes]

    def target(self, codes: Indices) -> NDArray[Any]:
        """Return a labelling as the routes take it: the classes' codes, or the scores."""
        return self.classes[codes] if self.numeric else codes

    def target_columns(self, codes: Indices) -> Floats:
        """Return a labelling as a column of 0 and 1 for each class, or as one column of scores."""
        return self.classes[codes, None] if self.numeric else np.eye(len(self.classes))[codes]

    def usable(self, per_channel: bool = False) -> NDArray[np.bool_]:
        """Return which samples hold any data, with shape (n_samples, n_models)."""
        if holds_images(self.X):
            return np.ones((len(self.X), 1), dtype=bool)
        missing = np.isnan(self.X).reshape(len(self.X), self.X.shape[1] if per_channel else 1, -1)
        return ~np.asarray(missing.all(axis=2))

    def subjects_per_class(self) -> Indices:
        """Return the number of subjects who have a sample of each class."""
        return np.bincount(np.unique([self.codes, self.subjects], axis=1)[0])

    def require_numbers(self, study: str) -> None:
        """Refuse images, for a study that works on the values itself."""
        if holds_images(self.X):
            raise TypeError(
                f"{study} takes an array, but X holds images. Turn them into maps first, with "
                "GroupICA (for 4-D runs) or nilearn's NiftiMasker (for 3-D maps)."
            )

    def reported_class(self, pos_label: Any) -> int:
        """Return the class whose probability a result calls ``proba``."""
        return 1 if pos_label is None else positive_index(self.classes, pos_label)


def read_samples(X: Any) -> NDArray[Any]:
    """Return ``X`` as C-ordered float64 in two or three dimensions, or as a vector of images."""
    if is_image(X):
        raise TypeError("X is a single image or path. Pass a list with one for each sample.")
    if holds_images(X):
        return np.fromiter(X, dtype=object)
    X = _validated(X, None)
    if np.isnan(X).all():
        raise ValueError("X is all NaN: no sample has any data.")
    return X


def as_epochs(X: Floats, epoch_shape: Any, estimator: Any) -> Floats:
    """Unflatten ``X`` by ``epoch_shape`` or else the estimator's. With neither, leave it."""
    if epoch_shape is None:
        epoch_shape = next(iter(nested_params(estimator, "epoch_shape").values()), None)
    return X if epoch_shape is None else _validated(X, epoch_shape)


def _validated(X: Any, epoch_shape: Any) -> Floats:
    """Check ``X`` as the estimators do, and give it its axis of channels if it has one."""
    record = BaseEstimator()
    flat = validate_epochs(record, X, reset=True, epoch_shape=epoch_shape)
    return flat.reshape(len(flat), *(record.epoch_shape_ or [-1]))


def _encode_scores(y: Any, n_samples: int) -> tuple[Floats, Indices]:
    scores = check_scores(y, n_samples)
    if np.ptp(scores) == 0:
        raise ValueError(f"Every score in y is {scores[0]:g}, so there is nothing to predict.")
    return np.unique(scores, return_inverse=True)


def read_cohort(
    X: Any,
    y: Any,
    groups: Any,
    strata: Any,
    params: Mapping[str, Any] | None,
    *,
    numeric: bool = False,
) -> Cohort:
    """Check the arguments that all studies share."""
    columns = X.columns if isinstance(X, pd.DataFrame) else None
    X = read_samples(X)
    classes, codes = (_encode_scores if numeric else encode_labels)(y, len(X))
    subjects, sites = encode_subjects(groups, len(X)), np.zeros(len(X), dtype=np.intp)
    if groups is not None:
        groups = np.asarray(groups)
    if strata is not None:
        sites, strata = encode_names("strata", strata, len(X))[1], np.asarray(strata)
    params = dict(params or {})
    if "groups" in params:
        raise ValueError("Pass the subjects as groups=, not in params: they also shape the folds.")
    for name, value in params.items():
        if name == "confounds" and isinstance(value, Mapping):
            params[name] = value = pd.DataFrame(value)
        if name == "sample_weight":
            params[name] = check_weights(value, len(X))
        elif isinstance(value, list | tuple) and len(value) == len(X):
            # A table that mixes numbers and text must not become all text.
            array = as_rows(value)
            params[name] = np.asarray(value, dtype=object) if array.dtype.kind == "U" else array
        elif name == "confounds" and len(value) != len(X):
            raise ValueError(f"X has {len(X)} samples but confounds has {len(value)} rows.")
    return Cohort(X, columns, classes, codes, groups, subjects, strata, sites, params, numeric)
