"""What a fitted classifier looks at."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs._utils.pipelines import apply_step, fitted_steps
from sklearn_fnirs._utils.validation import EpochShape, Floats, positive_index, unwrap_epochs
from sklearn_fnirs.gaussian_process._base import BaseGPC
from sklearn_fnirs.preprocessing import EpochCropper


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
            f"last step, got {classifier!r}."
        )
    X, params = unwrap_epochs(X), params or {}
    signal = X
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

    if pos_label is None and neg_label is None:
        pos_label = getattr(estimator, "pos_label", None)
    pair, sign, positive, negative = _find_pair(classifier.classes_, pos_label, neg_label)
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


def _find_pair(classes: np.ndarray, pos_label: Any, neg_label: Any) -> tuple[int, int, Any, Any]:
    """Return the row of ``coef_`` that compares two classes, its sign, and the two labels."""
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
