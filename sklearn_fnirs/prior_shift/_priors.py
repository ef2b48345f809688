"""Class priors: as a user states them, as a model's theory gives them, or as measured."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.class_weight import compute_sample_weight

from sklearn_fnirs._core.calibration import fit_sharpness, shift_prior
from sklearn_fnirs._utils.pipelines import flat_steps, nested_estimators, uses_labels
from sklearn_fnirs._utils.validation import Floats, Indices, positive_index

# These change how common a class is and, unlike SMOTE or a cleaning rule, not how it looks.
_RANDOM_SAMPLERS = ("RandomUnderSampler", "RandomOverSampler")
_MOST_ROUNDS, _TOLERANCE = 50, 1e-4
_LOG_CERTAINTY = np.log(1e-15)  # as good as 0, and finite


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


def exact_prior(fitted: Any, y: NDArray[Any], weights: Floats) -> Floats | None:
    """Return the prior in the probabilities of ``fitted``, if it follows from how they are made.

    It does for a model that applies Bayes' rule to a prior that it states, and for logistic
    regression, whose free intercept reproduces the class frequencies. All else gives None.
    """
    *head, final = flat_steps(fitted)
    if isinstance(final, FrozenEstimator):
        raise ValueError(
            "A FrozenEstimator does not tell the class frequencies it was trained on. "
            "Pass them as train_prior."
        )
    for sampler in (step for step in head if hasattr(step, "fit_resample")):
        if type(sampler).__name__ not in _RANDOM_SAMPLERS or getattr(sampler, "shrinkage", None):
            return None
        y = clone(sampler).fit_resample(np.zeros((len(y), 1)), y)[1]
        weights = np.ones(len(y))
    if hasattr(final, "best_estimator_"):
        return exact_prior(final.best_estimator_, y, weights)
    for name in ("target_prior_", "class_prior_", "priors_"):
        if hasattr(final, name):
            return np.asarray(getattr(final, name), dtype=np.float64)
    from sklearn.linear_model import LogisticRegression  # slow to import, and not needed to predict

    if not isinstance(final, LogisticRegression):
        return None
    if not final.fit_intercept or final.solver == "liblinear":  # which penalises the intercept
        return None
    codes = np.unique(y, return_inverse=True)[1]
    if final.class_weight == "balanced":
        return np.full(codes.max() + 1, 1 / (codes.max() + 1))
    return frequencies(codes, weights * compute_sample_weight(final.class_weight, y))


def frequencies(codes: Indices, weights: Floats) -> Floats:
    """Return each class's share of the weight."""
    return np.bincount(codes, weights) / weights.sum()


def measure_prior(
    log_proba: Floats, codes: Indices, weights: Floats, *, temper: bool
) -> tuple[Floats, float]:
    """Return the prior and the sharpness under which held-out probabilities are true.

    The two are the intercept and the slope of a logistic recalibration, and are fitted in turn.
    """
    log_proba, shares = np.maximum(log_proba, _LOG_CERTAINTY), frequencies(codes, weights)
    sharpness = 1.0
    prior = _neutral_point(log_proba, weights, shares, sharpness)
    for _ in range(_MOST_ROUNDS if temper else 0):
        before = sharpness
        as_sampled = shift_prior(log_proba, prior, 1.0, shares)
        sharpness = fit_sharpness(as_sampled, codes, weights, shares)
        prior = _neutral_point(log_proba, weights, shares, sharpness)
        if abs(sharpness - before) < _TOLERANCE * before:
            break
    return prior, sharpness


def _neutral_point(log_proba: Floats, weights: Floats, shares: Floats, sharpness: float) -> Floats:
    """Return the prior to divide by, so that the mean probabilities are the classes' shares."""
    rows = weights / weights.sum()

    def log_loss(offsets: Floats) -> tuple[float, Floats]:
        logits = sharpness * log_proba + offsets
        shifted = log_softmax(logits, axis=1)
        loss = rows @ (logits - shifted)[:, 0] - shares @ offsets
        return loss, rows @ np.exp(shifted) - shares

    start = (1 - sharpness) * np.log(shares)  # the estimator's prior is that of the sample
    offsets = minimize(log_loss, start, jac=True, tol=1e-9).x
    return softmax((np.log(shares) - offsets) / sharpness)
