"""The one place where user input becomes arrays."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from sklearn_fnirs._utils.images import is_image, refuse_images

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
EpochShape = tuple[int, int]

_NUMERIC_LABELS = ("boolean", "integer", "floating", "mixed-integer-float")


def unwrap_epochs(X: Any) -> Any:
    """Turn MNE objects, masked arrays and lists into an array; leave arrays and frames alone."""
    if (names := channel_names(X)) is not None:
        # scikit-learn's cross-validation indexes Epochs into a list of single epochs.
        if isinstance(X, list | tuple):
            for each in X:
                _check_same_channels(channel_names(each), names, "the first sample")
            return np.concatenate([unwrap_epochs(each) for each in X])
        if hasattr(X, "nave"):  # an Evoked is one sample
            data = X.data[None].copy()
        else:
            data = X.get_data(picks=range(len(X.ch_names)), verbose="error")
        data[:, np.isin(X.ch_names, X.info["bads"])] = np.nan
        return data[:, np.isin(X.ch_names, names)]
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.float64), np.nan)
    return X if hasattr(X, "shape") else as_rows(X)


def as_rows(values: Any) -> NDArray[Any]:
    """Return a list as an array. Images, paths and tables stay whole, one to a row."""
    first = values[0] if isinstance(values, list | tuple) and values else None
    if isinstance(first, pd.DataFrame) or (is_image(first) and not isinstance(first, str)):
        return np.fromiter(values, dtype=object)
    return np.asarray(values)


def channel_names(X: Any) -> list[str] | None:
    """Return the channels that ``unwrap_epochs`` keeps of MNE input, and None for other input."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    if not (hasattr(first, "get_data") and hasattr(first, "ch_names")):
        return None
    kinds = zip(first.ch_names, first.get_channel_types(), strict=True)
    return [name for name, kind in kinds if kind != "stim"]


def check_channels(estimator: BaseEstimator, X: Any, *, reset: bool) -> None:
    """Record the channels of MNE input in ``fit``, and later refuse others or another order."""
    names = channel_names(X)
    if reset:
        vars(estimator).pop("ch_names_in_", None)
        if names is not None:
            estimator.ch_names_in_ = names
    elif names is not None and hasattr(estimator, "ch_names_in_"):
        _check_same_channels(names, estimator.ch_names_in_, "the training data")


def _check_same_channels(names: Any, expected: Any, source: str) -> None:
    if names != expected:
        raise ValueError(
            f"X has the channels {names}, but {source} had {expected}. Use the same channels in "
            "the same order (see MNE's reorder_channels), and mark unusable ones as bad."
        )


def validate_epochs(
    estimator: BaseEstimator, X: Any, *, reset: bool, epoch_shape: EpochShape | None = None
) -> Floats:
    """Return ``X`` flat and channel-major, as C-ordered float64. NaN is allowed.

    With ``reset`` (in ``fit``), sets ``n_features_in_``, ``feature_names_in_`` and
    ``epoch_shape_``, which is None for 2-D input without ``epoch_shape``. Otherwise checks ``X``
    against them. The result may share memory with ``X``: never write to it.
    """
    check_channels(estimator, X, reset=reset)
    X = unwrap_epochs(X)
    refuse_images(X)
    expected = _check_epoch_shape(epoch_shape) if reset else estimator.epoch_shape_
    if len(X.shape) > 3:
        raise ValueError(
            f"X has shape {X.shape}. Pass (n_samples, n_channels, n_times), or flatten each sample."
        )
    if len(X.shape) == 3:
        if expected is not None and X.shape[1:] != expected:
            source = "epoch_shape is" if reset else f"{type(estimator).__name__} was fitted on"
            raise ValueError(
                f"X has {X.shape[1]} channels x {X.shape[2]} time points, but {source} "
                f"{expected[0]} x {expected[1]}. Use the same channels and time window throughout."
            )
        expected = X.shape[1:]
        X = np.asarray(X).reshape(len(X), expected[0] * expected[1])
    # scikit-learn's check costs a tenth of a whole fit, so arrays that are ready skip it.
    ready = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"
    flat = X if ready else check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
    if ready and reset and not hasattr(estimator, "feature_names_in_"):
        estimator.n_features_in_ = X.shape[1]
    else:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    flat = np.ascontiguousarray(flat, dtype=np.float64)
    if np.isinf(flat).any():
        sample = np.isinf(flat).any(axis=1).argmax()
        raise ValueError(
            f"X contains infinity, first in sample {sample}. Mark unusable values as NaN instead."
        )
    if reset:
        if expected is not None and flat.shape[1] != expected[0] * expected[1]:
            raise ValueError(
                f"X has {flat.shape[1]} columns, but epoch_shape={expected} needs "
                f"{expected[0] * expected[1]}. Correct epoch_shape, and keep steps that drop "
                "columns out of the pipeline before this one."
            )
        estimator.epoch_shape_ = expected
    return flat


def _check_epoch_shape(epoch_shape: Any) -> EpochShape | None:
    if epoch_shape is None:
        return None
    if np.shape(epoch_shape) != (2,) or not all(
        isinstance(size, Integral) and int(size) > 0 for size in epoch_shape
    ):
        raise ValueError(f"epoch_shape must be (n_channels, n_times), got {epoch_shape!r}.")
    return int(epoch_shape[0]), int(epoch_shape[1])


def encode_labels(y: Any, n_samples: int) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes (at least two) and each sample's index into them."""
    if y is None:
        raise ValueError("This step requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        y = column_or_1d(y, warn=True)
        if y.dtype == object and pd.isna(y).any():
            raise ValueError(f"The label of sample {pd.isna(y).argmax()} is missing. Leave it out.")
        if y.dtype == object and pd.api.types.infer_dtype(y) in _NUMERIC_LABELS:
            y = np.array(y.tolist())  # as pandas leaves a column that once had an empty cell
        check_array(y, dtype=None, ensure_2d=False, input_name="y")
        check_classification_targets(y)
    if len(y) != n_samples:
        raise ValueError(f"X has {n_samples} samples but y has {len(y)}. Give one label each.")
    ordered = np.sort(y)  # np.unique would cost a small fit a twentieth of its time
    classes = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    codes = classes.searchsorted(y)
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}. At least two are needed, also in "
            "every training fold: use a stratified splitter such as LeavePairOut."
        )
    return classes, codes


def check_scores(y: Any, n_samples: int) -> Floats:
    """Return one finite number per sample."""
    if y is None:
        raise ValueError("This step requires y to be passed, but the target y is None.")
    try:
        scores = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    except (TypeError, ValueError) as error:
        raise ValueError(
            "A regressor needs a number for each sample in y. Leave out samples without a score, "
            f"or use a classifier for labels. ({error})"
        ) from None
    if len(scores) != n_samples:
        raise ValueError(f"X has {n_samples} samples but y has {len(scores)}. Give one score each.")
    return column_or_1d(scores, warn=True).copy()


def encode_names(what: str, values: Any, n_samples: int) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct subjects, sites or labels, and each sample's index into them."""
    values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if values.shape != (n_samples,):
        raise ValueError(
            f"{what} has shape {values.shape}, expected ({n_samples},): one entry per sample."
        )
    codes, names = pd.factorize(values, sort=True)
    if (codes < 0).any():
        raise ValueError(f"{what} is missing for sample {codes.argmin()}. Fill it in.")
    return names, codes


def encode_subjects(groups: Any, n_samples: int) -> Indices:
    """Return each sample's subject as an index. Without ``groups``, each sample is one."""
    return np.arange(n_samples) if groups is None else encode_names("groups", groups, n_samples)[1]


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    """Return one finite, non-negative weight per sample."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_samples},).")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero weight.")
    return weights


def positive_index(classes: ArrayLike, pos_label: Any) -> int:
    """Return the position of the positive class, which is never guessed from sort order."""
    labels = np.asarray(classes).tolist()
    if pos_label is None:
        if labels in ([0, 1], [-1, 1]):
            return 1
        raise ValueError(
            f"Which of the classes {labels} is the positive one (the patients)? Pass pos_label."
        )
    if pos_label not in labels:
        raise ValueError(f"pos_label={pos_label!r} is not one of the classes {labels}.")
    return int(labels.index(pos_label))


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse a parameter that is not one of ``options``."""
    if (
        not (value is None or type(value) in (str, bool) or np.isscalar(value))
        or value not in options
    ):
        raise ValueError(f"{name} must be one of {list(options)}, got {value!r}.")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, integer: bool = False
) -> None:
    """Refuse a parameter that is not a finite number from ``low`` to ``high``."""
    if not (
        (
            type(value) is (int if integer else float)
            or isinstance(value, Integral if integer else Real)
        )
        and low <= float(value) <= high
        and math.isfinite(value)
    ):
        kind = "an integer" if integer else "a number"
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {kind} {span}, got {value!r}.")


def take_rows(value: Any, rows: Indices, n_samples: int) -> Any:
    """Slice what has a row per sample, and pass anything else on."""
    if getattr(value, "shape", ())[:1] != (n_samples,):
        return value
    return value.iloc[rows] if hasattr(value, "iloc") else value[rows]
