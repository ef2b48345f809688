"""The classifier with one weight per channel."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices
from sklearn_fnirs.gaussian_process._base import BaseGPC, fixed_weights


class OptodeMultiKernelGPC(BaseGPC):
    """Gaussian process classifier that learns how much each channel matters.

    The kernel is ``sum(weights[c] * <x[c], x'[c]>) + bias``, the likelihood is the probit, and
    inference is expectation propagation. The evidence sets the weights, so there is no grid to
    search. A channel that is NaN for a subject adds nothing to that subject's kernel.

    Parameters
    ----------
    epoch_shape : (n_channels, n_times), optional
        The shape of a sample, if ``X`` is flat and channel-major.
    channel_groups : sequence, optional
        Channels that share a weight, such as HbO and HbR of one optode pair: either one label per
        channel (weights follow the sorted labels), or lists of channel indices.
    kernel : {"linear", "linear+rbf"}, default="linear"
        ``"linear+rbf"`` adds a smooth non-linear term whose weight the evidence sets.
    weights : float or array-like, default=1.0
        The weight of each channel or group. Used with ``optimize=False``.
    bias : float, default=1.0
        The prior variance of the intercept. Used with ``optimize=False``.
    optimize : bool, default=True
        Learn the weights and the bias from the evidence.
    hyperprior : {"auto", None}, default="auto"
        ``"auto"`` shrinks the weights toward each other. None maximises the plain evidence, with
        each term's variance held between 1e-8 and 1e6; with many channels that overfits.
    standardize : bool, default=True
        Centre on the training mean and scale each channel by one factor, so that units do not
        matter.
    robust : {"auto", True, False}, default="auto"
        Treat a sample of unusually large amplitude as noisy rather than as strong evidence.
        ``"auto"`` does so unless ``optimize``, ``hyperprior`` or ``standardize`` is switched off.
    calibrate : {"auto", True, False}, default="auto"
        Correct the confidence by leave-one-out predictions, which need no refit, and keep
        probabilities from claiming more than the training set can show. ``"auto"`` is as for
        ``robust``.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the sample weights, class by class.
    tol : float, default=1e-6
        The change per iteration, in units of the probit's argument, at which to stop.
    max_iter : int, default=10000
        The most factorisations that one fit may take; about ten are usual.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. More than two get one classifier per pair, ordered (0, 1), (0, 2), ..., (1, 2).
    class_prior_ : ndarray of shape (n_classes,)
        The classes' shares of the training weight, among the samples that hold data.
    n_features_in_ : int
        The number of values in a sample.
    n_iter_ : int
        The number of factorisations.
    log_marginal_likelihood_value_ : float
        The log evidence, summed over the pairs of classes.
    log_marginal_likelihood_gradient_ : ndarray
        Its gradient in the logarithms of the weights, the RBF weight if any, and the bias.

    Examples
    --------
    >>> from sklearn_fnirs import OptodeMultiKernelGPC
    >>> from sklearn_fnirs.datasets import make_nback
    >>> cohort = make_nback(random_state=0)  # simulated
    >>> OptodeMultiKernelGPC().fit(cohort.X, cohort.y).channel_weights_.shape
    (44,)
    """

    def __init__(
        self,
        *,
        epoch_shape: EpochShape | None = None,
        channel_groups: Sequence[Any] | None = None,
        kernel: str = "linear",
        weights: ArrayLike = 1.0,
        bias: float = 1.0,
        optimize: bool = True,
        hyperprior: str | None = "auto",
        standardize: bool = True,
        robust: bool | str = "auto",
        calibrate: bool | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 10000,
    ) -> None:
        self.epoch_shape = epoch_shape
        self.channel_groups = channel_groups
        self.kernel = kernel
        self.weights = weights
        self.bias = bias
        self.optimize = optimize
        self.hyperprior = hyperprior
        self.standardize = standardize
        self.robust = robust
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def _layout(self, shape: EpochShape | None, n_columns: int) -> tuple[Indices, Indices, Floats]:
        if shape is None:
            warnings.warn(
                f"OptodeMultiKernelGPC sees the {n_columns} columns of this 2-D input as one "
                "channel. Pass epoch_shape=(n_channels, n_times), or 3-D input.",
                stacklevel=4,
            )
        n_channels, n_times = shape or (1, n_columns)
        terms = _group_of_channel(self.channel_groups, n_channels)
        weights = fixed_weights("weights", self.weights, int(terms.max()) + 1)
        return np.arange(n_channels + 1) * n_times, terms, weights

    @property
    def channel_weights_(self) -> Floats:
        """Each channel's share of the linear kernel's variance; the shares sum to 1."""
        return self._block_shares()


def _group_of_channel(groups: Any, n_channels: int) -> Indices:
    if groups is None:
        return np.arange(n_channels)
    if isinstance(groups, str | Mapping) or not np.iterable(groups):
        raise ValueError(
            f"channel_groups must be one label per channel or lists of indices, got {groups!r}."
        )
    groups = list(groups)
    if not any(np.ndim(group) for group in groups):
        if len(groups) != n_channels:
            raise ValueError(
                f"channel_groups has {len(groups)} labels, but X has {n_channels} channels."
            )
        return np.unique(groups, return_inverse=True)[1]
    members = [np.atleast_1d(group).tolist() for group in groups]
    channels = [channel for group in members for channel in group]
    if not all(members) or len(channels) != n_channels or set(channels) != set(range(n_channels)):
        raise ValueError(
            f"channel_groups must hold each channel index from 0 to {n_channels - 1} exactly once, "
            "in lists that are not empty."
        )
    return np.repeat(np.arange(len(members)), [len(group) for group in members])[
        np.argsort(channels)
    ]
