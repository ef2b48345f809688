"""What a fitted model looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_regressor

from sklearn_fnirs._utils.pipelines import apply_step, fitted_steps
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    channel_names,
    positive_index,
    unwrap_epochs,
)
from sklearn_fnirs.gaussian_process._classifier import BaseGPC
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.preprocessing import EpochCropper
from sklearn_fnirs.preprocessing._time import observed_mean


@dataclass(frozen=True, repr=False, eq=False)
class TemporalMaps:
    """A classifier's maps, each ``(n_channels, n_times)`` on the input's time axis.

    Attributes
    ----------
    w_map : ndarray
        The change in the latent function per unit of signal. Positive favours ``pos_label``.
    g_map : ndarray
        The signal's change per unit of the latent function: where the classes lie.
    selected : ndarray of bool
        The points that passed the selector; all of them, if there is none.
    channel_weights : ndarray of shape (n_channels,)
        Each channel's share of the kernel's variance.
    pos_label, neg_label : label
        The classes that positive and negative values point to.
    """

    w_map: Floats
    g_map: Floats
    selected: np.ndarray
    channel_weights: Floats
    pos_label: Any
    neg_label: Any

    def to_frame(self) -> pd.DataFrame:
        """Return one row per channel and time point."""
        index = pd.MultiIndex.from_product(map(range, self.w_map.shape), names=["channel", "time"])
        columns = {name: getattr(self, name).ravel() for name in ("w_map", "g_map", "selected")}
        weights = np.repeat(self.channel_weights, self.w_map.shape[1])
        return pd.DataFrame({**columns, "channel_weight": weights}, index=index)

    def __repr__(self) -> str:
        return (
            f"TemporalMaps({self.w_map.shape[0]} channels x {self.w_map.shape[1]} time points, "
            f"{self.selected.sum()} selected; positive means {self.pos_label!r}, "
            f"negative {self.neg_label!r})"
        )


def temporal_maps(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    pos_label: Any = None,
    neg_label: Any = None,
    epoch_shape: EpochShape | None = None,
    params: dict[str, Any] | None = None,
) -> TemporalMaps:
    """Return the weight map, the g-map and the channel weights of a fitted classifier.

    With ``f(x)`` the posterior mean of the latent function and ``x`` a sample:

    - The **w-map** is ``w`` in ``f(x) = <w, x> + b``, zero at the points a selector rejected. A
      large weight may only cancel noise, so it need not mark a difference between the classes.
    - The **g-map** is ``cov(x, f) / var(f)`` over ``X``: the time course that goes with moving
      one unit along the normal of the boundary, toward ``pos_label``. It covers rejected points
      too, and ``<w, g> = 1``.
    - The **channel weights** are ``weights[c] * var(x[c])``, scaled to sum to 1, with the variance
      as the classifier saw it.

    Parameters
    ----------
    estimator : classifier
        A fitted :class:`~sklearn_fnirs.TemporalGPC` or :class:`~sklearn_fnirs.OptodeMultiKernelGPC`
        with the linear kernel, alone or inside pipelines, calibrators and searches. Selectors, an
        ``EpochCropper`` and a ``StandardScaler`` are undone; after any other step the maps
        describe its output.
    X : array-like, DataFrame or mne.Epochs
        The training samples.
    y : array-like of shape (n_samples,), optional
        The labels. With more than two classes they restrict the g-map to the two compared.
    pos_label, neg_label : label, optional
        The classes to compare. Of two, name one, unless the labels are 0/1, -1/1 or booleans or
        the estimator has a ``pos_label`` of its own.
    epoch_shape : (n_channels, n_times), optional
        The shape of a flat sample, if no step of the estimator knows it.
    params : dict, optional
        Metadata that a step's ``transform`` needs, such as ``confounds``.

    Returns
    -------
    TemporalMaps
        The maps.
    """
    *transformers, classifier = fitted_steps(estimator)
    if not isinstance(classifier, BaseGPC) or classifier.kernel != "linear":
        raise ValueError(
            "temporal_maps needs TemporalGPC or OptodeMultiKernelGPC with the linear kernel as the "
            f"last step, got {classifier!r}. Only that model has a weight for each time point. For "
            "another, see its channel_weights_, term_weights_ and explain."
        )
    X, params = unwrap_epochs(X), params or {}
    signal = X
    # Imported here, so that a prediction does not wait for them.
    from sklearn.feature_selection import SelectorMixin
    from sklearn.preprocessing import StandardScaler

    undo: list[Any] = []
    for step in transformers:
        X = apply_step(step, X, params)
        if isinstance(step, SelectorMixin | EpochCropper | StandardScaler):
            undo.append(step)
        elif undo or np.size(X) != np.size(signal):
            raise ValueError(
                f"The maps cannot be traced back through {type(step).__name__}. Only steps that "
                "keep the time axis can come first, and only selectors, croppers and scalers after "
                "them."
            )
        else:
            signal = X

    pair, sign, positive, negative = _find_pair(estimator, pos_label, neg_label)
    latent = classifier.latent_mean_and_variance(X)[0].reshape(len(X), -1)[:, pair] * sign
    w_map = sign * classifier.coef_[pair]
    kept, variance = np.ones(len(w_map)), _covariance(_flat(X), None)
    for step in reversed(undo):
        if isinstance(step, StandardScaler):
            w_map = w_map if step.scale_ is None else w_map / step.scale_
        else:
            w_map, kept, variance = (_expand(v, _support(step)) for v in (w_map, kept, variance))

    shapes = [epoch_shape, *(getattr(s, "epoch_shape_", None) for s in [*transformers, classifier])]
    shape = signal.shape[1:] if signal.ndim == 3 else next(filter(None, shapes), (1, len(w_map)))
    rows = np.ones(len(X), bool) if y is None else np.isin(y, [positive, negative])
    spread = latent[rows].var()
    g_map = _covariance(_flat(signal)[rows], latent[rows]) / (spread or np.inf)
    weights = classifier.channel_weights_
    if len(weights) != shape[0]:  # one weight for all channels
        weights = variance.reshape(shape).sum(axis=1) + np.finfo(float).tiny
    return TemporalMaps(
        w_map.reshape(shape),
        g_map.reshape(shape),
        kept.reshape(shape) > 0,
        weights / weights.sum(),
        positive,
        negative,
    )


def connection_loadings(
    estimator: Any,
    X: Any,
    *,
    pos_label: Any = None,
    neg_label: Any = None,
    ch_names: Sequence[str] | None = None,
    params: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Return which connections carry a model's result.

    A connection is the correlation between the time courses of two channels. Its loading is its
    correlation, over the samples, with the model's output. Unlike a weight, it is large only where
    the samples really differ, and it exists for every kernel. It is a description and no test.

    Parameters
    ----------
    estimator : classifier or regressor
        One of this package's Gaussian processes, fitted, alone or inside pipelines and wrappers.
    X : array-like of shape (n_samples, n_channels, n_times), or mne.Epochs
        The training samples, or others. NaN is left out.
    pos_label, neg_label : label, optional
        The classes to compare, as in :func:`temporal_maps`.
    ch_names : list of str, optional
        By default those of the ``Epochs``, or positions from 0.
    params : dict, optional
        Metadata that a step's ``transform`` needs, such as ``confounds``.

    Returns
    -------
    DataFrame of shape (n_channels, n_channels)
        Symmetric, with NaN on the diagonal. Positive means that the connection is stronger toward
        ``pos_label``, or toward higher scores.
    """
    ch_names = channel_names(X) if ch_names is None else ch_names
    X = np.asarray(unwrap_epochs(X), dtype=float)
    if X.ndim != 3 or min(X.shape[1:]) < 2:
        raise ValueError(
            f"Connections need time courses of several channels, and X has shape {X.shape}. For "
            "a table, use feature_loadings."
        )
    loadings = _loadings(connectivity(X), _output(estimator, X, pos_label, neg_label, params))
    return pd.DataFrame(loadings, ch_names, ch_names)


def feature_loadings(
    estimator: Any,
    X: Any,
    *,
    pos_label: Any = None,
    neg_label: Any = None,
    names: Sequence[str] | None = None,
    params: dict[str, Any] | None = None,
) -> pd.Series:
    """Return which features of a table carry a model's result.

    A feature's loading is its correlation, over the samples, with the model's output.

    Parameters
    ----------
    estimator, pos_label, neg_label, params
        As in :func:`connection_loadings`.
    X : array-like of shape (n_samples, n_features, 1) or (n_samples, n_features)
        The table, as the estimator takes it.
    names : list of str, optional
        By default a DataFrame's columns, or positions from 0.

    Returns
    -------
    Series
        In the order of the features. Positive means higher toward ``pos_label``, or toward
        higher scores. A feature that never varies has NaN.
    """
    if np.shape(X)[2:] not in ((), (1,)):
        raise ValueError(
            f"A table has one value per feature, and X has shape {np.shape(X)}. For time courses, "
            "use temporal_maps or connection_loadings."
        )
    loadings = _loadings(_flat(X), _output(estimator, X, pos_label, neg_label, params))
    return pd.Series(loadings, getattr(X, "columns", None) if names is None else names)


def connectivity(X: Floats) -> Floats:
    """Return each sample's correlations between channels, with NaN on the diagonal."""
    matrices = np.empty((len(X), X.shape[1], X.shape[1]))
    for matrix, sample in zip(matrices, X, strict=True):
        centred = np.nan_to_num(sample - observed_mean(sample))
        power = centred**2 @ ~np.isnan(sample).T  # while the other channel has data
        matrix[:] = divide(centred @ centred.T, np.sqrt(power * power.T))
        np.fill_diagonal(matrix, np.nan)
    return matrices


def last_step(estimator: Any, X: Any, params: dict[str, Any] | None) -> tuple[Any, Any]:
    """Return the fitted step that predicts, and ``X`` as it arrives there."""
    *transformers, last = fitted_steps(estimator)
    for step in transformers:
        X = apply_step(step, X, params or {})
    return last, X


def _output(
    estimator: Any, X: Any, pos_label: Any, neg_label: Any, params: dict[str, Any] | None
) -> Floats:
    """Return the predicted score, or the latent function that compares two classes."""
    last, X = last_step(estimator, X, params)
    if is_regressor(last):
        return last.predict(X)
    if not isinstance(last, BaseGPC):
        raise ValueError(f"The last step must be a Gaussian process of this package, got {last!r}.")
    pair, sign, _, _ = _find_pair(estimator, pos_label, neg_label)
    return sign * last.latent_mean_and_variance(X)[0].reshape(len(X), -1)[:, pair]


def _loadings(values: Floats, output: Floats) -> Floats:
    """Return each value's correlation with the output, over the samples that have it."""
    flat = _flat(values)
    outputs = np.where(np.isnan(flat), np.nan, output[:, None])
    a, b = (np.nan_to_num(own - observed_mean(own, axis=0)) for own in (flat, outputs))
    varies = np.fmax.reduce(flat) > np.fmin.reduce(flat)
    norms = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0) * varies
    return divide((a * b).sum(axis=0) * varies, norms).reshape(values.shape[1:])


def _find_pair(estimator: Any, pos_label: Any, neg_label: Any) -> tuple[int, int, Any, Any]:
    """Return the row of ``coef_`` that compares two classes, its sign, and the two labels."""
    if pos_label is None and neg_label is None:
        pos_label = getattr(estimator, "pos_label", None)
    classes = fitted_steps(estimator)[-1].classes_
    labels = classes.tolist()
    positive, negative = (
        None if label is None else positive_index(classes, label)
        for label in (pos_label, neg_label)
    )
    if len(labels) == 2:
        if positive is None:
            positive = positive_index(classes, None) if negative is None else 1 - negative
        negative = 1 - positive if negative is None else negative
    if positive is None or negative is None or positive == negative:
        raise ValueError(f"Name two of the classes {labels} as pos_label and neg_label.")
    pairs = list(combinations(range(len(labels)), 2))
    pair = pairs.index((min(positive, negative), max(positive, negative)))
    return pair, 1 if positive > negative else -1, labels[positive], labels[negative]


def _flat(X: Any) -> Floats:
    return np.asarray(X, dtype=np.float64).reshape(len(X), -1)


def _covariance(flat: Floats, other: Floats | None) -> Floats:
    """Return each column's covariance with ``other``, or with itself, over observed values."""
    observed = ~np.isnan(flat)
    n_observed = np.maximum(observed.sum(axis=0), 1)
    centred = np.where(observed, flat - np.nansum(flat, axis=0) / n_observed, 0.0)
    return ((centred**2).sum(axis=0) if other is None else other @ centred) / n_observed


def _support(step: Any) -> np.ndarray:
    if isinstance(step, EpochCropper):
        return np.resize(step.support_, step.n_features_in_)
    return step.get_support()


def _expand(values: Floats, support: np.ndarray) -> Floats:
    """Undo a selector that dropped or zeroed the columns outside ``support``."""
    out = np.zeros(len(support))
    out[support] = values[support] if len(values) == len(support) else values
    return out
