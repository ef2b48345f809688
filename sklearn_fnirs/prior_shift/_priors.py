"""Class priors: as a user states them, and as a fitted estimator saw them."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC, NuSVC
from sklearn.utils.class_weight import compute_class_weight

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.pipelines import apply_step, nested_estimators, uses_labels
from sklearn_fnirs._utils.validation import Floats, positive_index


def read_prior(name: str, value: Any, classes: NDArray[Any], pos_label: Any) -> Floats:
    """Return a prevalence, an array or a ``{label: prior}`` as priors in the classes' order."""
    labels = classes.tolist()
    if isinstance(value, Real):
        if not 0 < float(value) < 1:
            raise ValueError(f"{name} must lie between 0 and 1 (5% is 0.05), got {value!r}.")
        if len(labels) != 2:
            raise ValueError(f"With the classes {labels}, give {name} as {{label: prior}}.")
        prior = np.full(2, 1 - float(value))
        prior[positive_index(classes, pos_label)] = value
        return prior
    values = value
    if hasattr(value, "keys"):
        if set(value.keys()) != set(labels):
            raise ValueError(f"{name} names {list(value.keys())}, but the classes are {labels}.")
        values = [value[label] for label in labels]
    prior = np.asarray(values)
    if prior.shape != (len(labels),) or prior.dtype.kind not in "fiu":
        raise ValueError(
            f"{name} needs one number for each of the classes {labels}, got {value!r}."
        )
    if not (prior > 0).all() or not abs(prior.sum() - 1) < 1e-6:
        raise ValueError(f"{name} must hold positive numbers that sum to 1, got {value!r}.")
    return prior / prior.sum(dtype=np.float64)


def learns_features_from_labels(estimator: Any) -> bool:
    """Say whether some transformer, at any depth, is a selector or needs the labels."""
    parts = list(nested_estimators(estimator))
    # A classifier with a transform method counts only where it is used as a transformer.
    used = [part for part in parts if not _predicts(part)]
    used += [step for part in parts for _, step in getattr(part, "steps", [])[:-1]]
    return any(map(uses_labels, used))


def _predicts(part: Any) -> bool:
    # A stack shows predict only once it is fitted.
    return hasattr(part, "predict") or isinstance(part, ClassifierMixin)


def seen_prior(fitted: Any, X: Any, y: Any, weights: Floats, metadata: dict[str, Any]) -> Floats:
    """Return the class prior that is built into the probabilities of ``fitted``."""
    if isinstance(fitted, FrozenEstimator):
        raise ValueError(
            "A FrozenEstimator does not tell the class frequencies it was trained on. "
            "Pass them as train_prior."
        )
    if hasattr(fitted, "steps"):
        *head, final = (step for _, step in fitted.steps)
        stated = _stated_prior(final)
        if stated is not None:
            return stated
        # Samplers leave no record of what they returned, so the steps up to the last are replayed.
        while head and not any(_resamples(part) for part in nested_estimators([head[-1], final])):
            head.pop()
        for step in head:
            if hasattr(step, "fit_resample"):
                X, y = clone(step).fit_resample(X, y)
                weights = weights if len(weights) == len(y) else np.ones(len(y))
            elif hasattr(step, "transform"):
                X = apply_step(step, X, metadata)
        return seen_prior(final, X, y, weights, metadata)
    stated = _stated_prior(fitted)
    if stated is not None:
        return stated
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(getattr(fitted, name, None), "classes_"):
            return seen_prior(getattr(fitted, name), X, y, weights, metadata)
    return _counted_prior(fitted, X, np.ravel(y), weights)


def _resamples(part: Any) -> bool:
    is_sampler = hasattr(part, "fit_resample") and not hasattr(part, "steps")
    return is_sampler or hasattr(part, "sampling_strategy")


def _stated_prior(fitted: Any) -> Floats | None:
    if isinstance(fitted, FrozenEstimator):
        return None
    for name in ("target_prior_", "class_prior_", "priors_"):
        if hasattr(fitted, name):
            return np.asarray(getattr(fitted, name), dtype=np.float64)
    return np.exp(fitted.class_log_prior_) if hasattr(fitted, "class_log_prior_") else None


def _counted_prior(fitted: Any, X: Any, y: NDArray[Any], weights: Floats) -> Floats:
    if hasattr(getattr(fitted, "sampler", None), "fit_resample"):
        y = clone(fitted.sampler).fit_resample(X, y)[1]
        weights = np.ones(len(y))
    classes, codes = np.unique(y, return_inverse=True)
    totals = np.bincount(codes, weights).astype(np.float64)
    if isinstance(fitted, CalibratedClassifierCV | SVC | NuSVC):
        return totals / totals.sum()  # these fit their probabilities to the samples as they come

    if hasattr(fitted, "sampling_strategy") and getattr(fitted, "sampler", None) is None:
        check = import_optional("imblearn.utils", "samplers").check_sampling_strategy
        drawn = check(fitted.sampling_strategy, y, "under-sampling")
        totals *= [drawn.get(k, n) / n for k, n in zip(classes, np.bincount(codes), strict=True)]
    elif not hasattr(fitted, "sampler") and any(
        _resamples(part) or (is_classifier(part) and getattr(part, "class_weight", None))
        for part in nested_estimators(fitted.get_params(deep=False))
        if hasattr(part, "__sklearn_tags__")
    ):
        raise ValueError(
            f"{type(fitted).__name__} holds a sampler or class weights, so the class frequencies "
            "it was trained on cannot be told from outside. Pass them as train_prior."
        )
    class_weight = getattr(fitted, "class_weight", None)
    if isinstance(class_weight, str):
        totals = np.ones(len(classes))  # every named scheme balances the classes
    elif class_weight is not None:
        totals *= compute_class_weight(class_weight, classes=classes, y=y)
    return totals / totals.sum()
