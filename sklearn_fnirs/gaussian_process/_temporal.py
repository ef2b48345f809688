"""The classifier with one weight for a whole time course."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices
from sklearn_fnirs.gaussian_process._attribution import block_variances, shares_of
from sklearn_fnirs.gaussian_process._base import fixed_weights
from sklearn_fnirs.gaussian_process._classifier import BaseGPC
from sklearn_fnirs.gaussian_process.terms import FAMILIES
from sklearn_fnirs.gaussian_process.terms.bands import band_family
from sklearn_fnirs.gaussian_process.terms.family import Family

_ON_WHOLE_SAMPLE = {
    "linear": replace(FAMILIES["linear"], whole_sample=True),
    "rbf": replace(FAMILIES["rbf"], whole_sample=True),
    "response": replace(FAMILIES["response"], weight_per_block=False),
}


class TemporalGPC(BaseGPC):
    """Gaussian process classifier on a time course, tuned by its evidence.

    The linear kernel is ``weight * <x, x'> + bias``, the likelihood is the probit, and inference
    is expectation propagation. In it, everything in a sample counts as one signal with one weight
    and one scale; for several channels see :class:`OptodeMultiKernelGPC`.

    Parameters
    ----------
    kernel : str, default="linear"
        ``"auto"`` predicts best: it looks at the signal in several ways, and lets the data weigh
        them. ``"linear"`` is the model of Hahn et al., and has ``coef_``. ``"connectivity"`` is
        for resting recordings. Terms join with ``+``, as in ``"linear+rbf"`` or
        ``"linear+amplitude"``; the manual lists them all.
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
        Count a channel far outside its training range, or of mere rounding errors, as missing, and
        let a sample's noise grow with its amplitude. ``"auto"`` does so unless ``optimize``,
        ``hyperprior`` or ``standardize`` is switched off.
    calibrate : {"auto", True, False}, default="auto"
        Fit the confidence, and the terms' shares, to leave-one-out predictions, which need no
        refit. ``"auto"`` is as for ``robust``.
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
        The number of factorisations of the slowest Gaussian process.
    log_marginal_likelihood_value_ : float
        The log evidence, summed over the pairs of classes and the terms' Gaussian processes.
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

    def _families(self, shape: EpochShape | None, n_columns: int) -> dict[str, Family]:
        families = {
            name: _ON_WHOLE_SAMPLE.get(name, family)
            for name, family in super()._families(shape, n_columns).items()
        }
        if self.frequency_bands is not None:
            if "linear" not in families:
                raise ValueError(f"frequency_bands needs the linear term, got {self.kernel!r}.")
            shape = shape or (1, n_columns)
            families["linear"] = band_family(self.frequency_bands, self.sfreq, shape)
        return families

    def _block_weights(self, shape: EpochShape | None) -> tuple[Indices, Floats]:
        n_weights = 1 if self.frequency_bands is None else len(self.frequency_bands)
        return np.arange(n_weights), fixed_weights("weight", self.weight, n_weights)

    @property
    def channel_weights_(self) -> Floats:
        """``[1.0]``, since the whole sample is one channel."""
        check_is_fitted(self, "n_iter_")
        return np.ones(1)

    @property
    def band_weights_(self) -> Floats:
        """Each frequency band's share of the linear term's variance; the shares sum to 1."""
        if self.frequency_bands is None:
            raise AttributeError("band_weights_ exists only with frequency_bands.")
        variances = [block_variances(model, next(k.places())) for k, model, _ in self._each_pair()]
        return np.mean([shares_of(each) for each in variances], axis=0)
