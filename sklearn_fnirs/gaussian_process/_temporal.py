"""The classifier with one weight for a whole time course."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices
from sklearn_fnirs.gaussian_process._bands import band_columns, from_bands, to_bands
from sklearn_fnirs.gaussian_process._base import BaseGPC, fixed_weights


class TemporalGPC(BaseGPC):
    """Gaussian process classifier on a time course, tuned by its evidence.

    The kernel is ``weight * <x, x'> + bias``, the likelihood is the probit, and inference is
    expectation propagation. Everything in a sample counts as one signal with one weight and one
    scale; for several channels see :class:`OptodeMultiKernelGPC`.

    Parameters
    ----------
    kernel : {"linear", "linear+rbf"}, default="linear"
        ``"linear+rbf"`` adds a smooth non-linear term whose weight the evidence sets.
    weight : float or array-like, default=1.0
        The kernel's weight (one per band, if there are bands). Used with ``optimize=False``.
    bias : float, default=1.0
        The prior variance of the intercept. Used with ``optimize=False``.
    optimize : bool, default=True
        Learn the weights and the bias from the evidence.
    hyperprior : {"auto", None}, default="auto"
        ``"auto"`` shrinks the learned values. None maximises the plain evidence, with each term's
        variance held between 1e-8 and 1e6.
    standardize : bool, default=True
        Centre on the training mean and scale by one factor, so that units do not matter.
    robust : {"auto", True, False}, default="auto"
        Treat a sample of unusually large amplitude as noisy rather than as strong evidence.
        ``"auto"`` does so unless ``optimize``, ``hyperprior`` or ``standardize`` is switched off.
    calibrate : {"auto", True, False}, default="auto"
        Correct the confidence by leave-one-out predictions, which need no refit, and keep
        probabilities from claiming more than the training set can show. ``"auto"`` is as for
        ``robust``.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the sample weights, class by class.
    frequency_bands : list of (low, high), optional
        Learn one weight per band, in Hz, from ``low`` up to but not including ``high``.
        Frequencies in no band are ignored.
    sfreq : float, optional
        The sampling rate in Hz, which ``frequency_bands`` needs.
    epoch_shape : (n_channels, n_times), optional
        The shape of a flat sample, so that ``frequency_bands`` knows where channels end.
    tol : float, default=1e-6
        The change per iteration, in units of the probit's argument, at which to stop.
    max_iter : int, default=10000
        The most factorisations that one fit may take; five to ten are usual.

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
    >>> from sklearn_fnirs import TemporalGPC
    >>> from sklearn_fnirs.datasets import make_nback
    >>> cohort = make_nback(random_state=0)  # simulated
    >>> channel = cohort.X[:, cohort.informative[0]]
    >>> TemporalGPC().fit(channel, cohort.y).predict_proba(channel[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        *,
        kernel: str = "linear",
        weight: ArrayLike = 1.0,
        bias: float = 1.0,
        optimize: bool = True,
        hyperprior: str | None = "auto",
        standardize: bool = True,
        robust: bool | str = "auto",
        calibrate: bool | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        frequency_bands: Sequence[tuple[float, float]] | None = None,
        sfreq: float | None = None,
        epoch_shape: EpochShape | None = None,
        tol: float = 1e-6,
        max_iter: int = 10000,
    ) -> None:
        self.kernel = kernel
        self.weight = weight
        self.bias = bias
        self.optimize = optimize
        self.hyperprior = hyperprior
        self.standardize = standardize
        self.robust = robust
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.frequency_bands = frequency_bands
        self.sfreq = sfreq
        self.epoch_shape = epoch_shape
        self.tol = tol
        self.max_iter = max_iter

    def _layout(self, shape: EpochShape | None, n_columns: int) -> tuple[Indices, Indices, Floats]:
        widths = [n_columns]
        if self.frequency_bands is not None:
            if self.kernel != "linear":
                raise ValueError('frequency_bands needs kernel="linear".')
            columns = band_columns(self.frequency_bands, self.sfreq, shape or (1, n_columns))
            widths = [len(band) for band in columns]
        weights = fixed_weights("weight", self.weight, len(widths))
        return np.cumsum([0, *widths], dtype=np.intp), np.arange(len(widths)), weights

    def _features(self, flat: Floats, shape: EpochShape | None) -> Floats:
        if self.frequency_bands is None:
            return flat
        shape = shape or (1, flat.shape[1])
        return to_bands(flat, band_columns(self.frequency_bands, self.sfreq, shape), shape)

    def _to_input_space(self, coef: Floats) -> Floats:
        if self.frequency_bands is None:
            return coef
        shape = self.epoch_shape_ or (1, self.n_features_in_)
        return from_bands(coef, band_columns(self.frequency_bands, self.sfreq, shape), shape)

    @property
    def channel_weights_(self) -> Floats:
        """``[1.0]``, since the whole sample is one channel."""
        return np.ones_like(self._block_shares()[:1])

    @property
    def band_weights_(self) -> Floats:
        """Each frequency band's share of the kernel's variance; the shares sum to 1."""
        if self.frequency_bands is None:
            raise AttributeError("band_weights_ exists only with frequency_bands.")
        return self._block_shares()
