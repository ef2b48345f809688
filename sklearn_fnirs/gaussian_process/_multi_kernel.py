"""The classifier with one weight per channel."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import EpochShape
from sklearn_fnirs.gaussian_process._channels import ChannelWeights
from sklearn_fnirs.gaussian_process._classifier import BaseGPC


class OptodeMultiKernelGPC(ChannelWeights, BaseGPC):
    """Gaussian process classifier that learns how much each channel matters.

    The linear kernel is ``sum(weights[c] * <x[c], x'[c]>) + bias``, the likelihood is the
    probit, and inference is expectation propagation. The evidence sets the weights, so there is no
    grid to search. A channel that is NaN for a subject adds nothing to that subject's kernel.
    ``X`` of shape ``(n_samples, n_features, 1)`` is a table of features.

    Parameters
    ----------
    epoch_shape : (n_channels, n_times), optional
        The shape of a sample, if ``X`` is flat and channel-major.
    channel_groups : sequence, optional
        Channels that share a weight, such as HbO and HbR of one optode pair: either one label per
        channel (weights follow the sorted labels), or lists of channel indices.
    kernel : str, default="linear"
        ``"auto"`` predicts best: it looks at the signal in several ways, and lets the data weigh
        them. ``"linear"`` is the model of Hahn et al., and has ``coef_``. ``"connectivity"`` is
        for resting recordings. Terms join with ``+``, as in ``"linear+rbf"`` or
        ``"linear+amplitude"``; the manual lists them all.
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
        Count a channel far outside its training range, or of mere rounding errors, as missing, and
        let a sample's noise grow with its amplitude. ``"auto"`` does so unless ``optimize``,
        ``hyperprior`` or ``standardize`` is switched off.
    calibrate : {"auto", True, False}, default="auto"
        Fit the confidence, and the terms' shares, to leave-one-out predictions, which need no
        refit. ``"auto"`` is as for ``robust``.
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
        The number of factorisations of the slowest Gaussian process.
    log_marginal_likelihood_value_ : float
        The log evidence, summed over the pairs of classes and the terms' Gaussian processes.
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
