"""The data of a study, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from sklearn_fnirs._validation import (
    Floats,
    Indices,
    check_weights,
    encode_labels,
    positive_index,
    unwrap_epochs,
)
from sklearn_fnirs.metrics._inputs import encode_names
from sklearn_fnirs.model_selection._estimators import nested_params


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples with their labels, subjects, sites and further metadata."""

    X: Floats
    columns: pd.Index | None  # of a DataFrame, for pipelines that pick columns by name
    classes: NDArray[Any]
    codes: Indices
    groups: NDArray[Any] | None  # as the user named them
    subjects: Indices
    strata: NDArray[Any] | None
    sites: Indices
    params: dict[str, Any]

    def usable(self, per_channel: bool = False) -> NDArray[np.bool_]:
        """Return which samples hold any data, with shape (n_samples, n_models)."""
        return has_data(self.X, per_channel)

    def reported_class(self, pos_label: Any) -> int:
        """Return the class whose probability a result calls ``proba``."""
        return 1 if pos_label is None else positive_index(self.classes, pos_label)


def has_data(X: Floats, per_channel: bool) -> NDArray[np.bool_]:
    """Return which samples are not all NaN, in each channel or in one column for all."""
    missing = np.isnan(X).reshape(len(X), X.shape[1] if per_channel else 1, -1)
    return ~np.asarray(missing.all(axis=2))


def read_samples(X: Any) -> Floats:
    """Return ``X`` as a C-ordered float64 array with two or three dimensions."""
    X = check_array(
        unwrap_epochs(X),
        dtype=np.float64,
        order="C",
        allow_nd=True,
        ensure_all_finite="allow-nan",
        input_name="X",
    )
    if X.ndim > 3 or X.size == 0:
        raise ValueError(f"X has shape {X.shape}. Pass (n_samples, n_channels, n_times).")
    return X


def as_epochs(X: Floats, epoch_shape: Any, estimator: Any) -> Floats:
    """Unflatten ``X`` by ``epoch_shape`` or else the estimator's. With neither, leave it."""
    if epoch_shape is None:
        epoch_shape = next(iter(nested_params(estimator, "epoch_shape").values()), None)
    if epoch_shape is None:
        return X
    if np.shape(epoch_shape) != (2,) or X.shape[1:] not in (
        tuple(epoch_shape),
        (np.prod(epoch_shape),),
    ):
        raise ValueError(f"X has shape {X.shape}, which does not fit epoch_shape={epoch_shape}.")
    return X.reshape(len(X), *epoch_shape)


def read_cohort(
    X: Any, y: Any, groups: Any, strata: Any, params: Mapping[str, Any] | None
) -> Cohort:
    """Check the arguments that all studies share."""
    columns = X.columns if isinstance(X, pd.DataFrame) else None
    X = read_samples(X)
    if np.isnan(X).all():
        raise ValueError("X is all NaN: no sample has any data.")
    classes, codes = encode_labels(y, len(X))
    subjects, sites = np.arange(len(X)), np.zeros(len(X), dtype=np.intp)
    if groups is not None:
        subjects, groups = encode_names("groups", groups, len(X))[1], np.asarray(groups)
    if strata is not None:
        sites, strata = encode_names("strata", strata, len(X))[1], np.asarray(strata)
    params = dict(params or {})
    if "groups" in params:
        raise ValueError("Pass the subjects as groups=, not in params: they also shape the folds.")
    for name, value in params.items():
        if name == "sample_weight":
            params[name] = check_weights(value, len(X))
        elif isinstance(value, list | tuple) and len(value) == len(X):
            # A table that mixes numbers and text must not become all text.
            array = np.asarray(value)
            params[name] = np.asarray(value, dtype=object) if array.dtype.kind == "U" else array
        elif name == "confounds" and len(value) != len(X):
            raise ValueError(f"X has {len(X)} samples but confounds has {len(value)} rows.")
    return Cohort(X, columns, classes, codes, groups, subjects, strata, sites, params)
