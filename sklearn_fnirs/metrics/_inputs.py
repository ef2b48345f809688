"""Labels, predictions and subject names as arrays of indices."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.validation import (
    Floats,
    Indices,
    check_number,
    encode_names,
    positive_index,
)
from sklearn_fnirs.metrics._measures import NO_RESULT


def check_confidence(confidence: float) -> None:
    """Refuse a level that the intervals of the metrics do not support."""
    check_number("confidence", confidence, 0.5, 0.999)


def check_prevalence(prevalence: float) -> None:
    """Refuse a prevalence that leaves one class without weight."""
    check_number("prevalence", prevalence, 1e-9, 1 - 1e-9)


def read_predictions(
    y_true: Any, y_pred: Any, proba: Any, pos_label: Any, labels: ArrayLike | None
) -> tuple[NDArray[Any], Indices, Indices, Floats | None]:
    """Return the classes, true and predicted indices into them, and a probability per class."""
    if y_pred is None and proba is None:
        raise ValueError("Pass the predicted labels as y_pred, probabilities as proba, or both.")
    n_samples = len(y_true)
    classes = encode_names("y_true", y_true, n_samples)[0]
    if labels is not None:
        classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(f"y_true holds only {classes.tolist()}. Name all classes with labels=.")
    truth = _look_up("y_true", y_true, classes, n_samples)
    if proba is None:
        return classes, truth, _look_up("y_pred", y_pred, classes, n_samples), None

    if isinstance(proba, pd.DataFrame) and set(proba) == set(classes.tolist()):
        proba = proba.iloc[:, [list(proba).index(label) for label in classes.tolist()]]
    elif np.ndim(proba) == 2 and labels is not None and not np.array_equal(labels, classes):
        raise ValueError(
            f"The columns of proba must follow the sorted classes, {classes.tolist()}, but labels "
            "has another order. Sort both, or pass a DataFrame with the classes as its columns."
        )
    proba = np.asarray(proba, dtype=float)
    if proba.shape == (n_samples,) and len(classes) == 2:
        columns = [1 - proba, proba]
        proba = np.column_stack(columns if positive_index(classes, pos_label) else columns[::-1])
    if proba.shape != (n_samples, len(classes)):
        raise ValueError(
            f"proba has shape {proba.shape}, expected ({n_samples}, {len(classes)}): a column for "
            f"each of {classes.tolist()}. For two classes, the column of pos_label is enough."
        )
    if (proba < -1e-9).any() or (abs(proba.sum(axis=1) - 1) > 0.02).any():
        raise ValueError("proba must hold probabilities from 0 to 1 that sum to 1 over classes.")
    if y_pred is None:
        calls = proba.argmax(axis=1)
        if len(classes) == 2:  # a tie is negative, whichever class sorts first
            calls[proba[:, 0] == proba[:, 1]] = 1 - positive_index(classes, pos_label)
    else:
        calls = _look_up("y_pred", y_pred, classes, n_samples)
    return classes, truth, np.where(np.isnan(proba).any(axis=1), NO_RESULT, calls), proba


def _look_up(what: str, values: Any, classes: NDArray[Any], n_samples: int) -> Indices:
    values = np.asarray(values, dtype=object)
    advice = "Pass probabilities as proba=, and name classes that y_true lacks with labels=."
    if values.shape != (n_samples,):
        raise ValueError(f"{what} has shape {values.shape}, expected ({n_samples},). {advice}")
    index = {label: code for code, label in enumerate(classes.tolist())}
    codes = np.full(n_samples, NO_RESULT)
    present = pd.notna(values)
    try:
        codes[present] = [index[value] for value in values[present]]
    except KeyError as error:
        raise ValueError(
            f"{what} holds {error}, which is not one of the classes {list(index)}. {advice}"
        ) from None
    return codes
