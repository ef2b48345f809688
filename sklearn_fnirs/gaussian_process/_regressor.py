"""The regressor, for symptom scales and other scores."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    check_number,
    check_scores,
    validate_epochs,
)
from sklearn_fnirs.gaussian_process._base import BaseGP
from sklearn_fnirs.gaussian_process._channels import ChannelWeights


class OptodeMultiKernelGPR(ChannelWeights, RegressorMixin, BaseGP):
    """Gaussian process regressor that predicts a score, and how far off it may be.

    It has the terms and the search of :class:`OptodeMultiKernelGPC`, with Gaussian noise in place
    of the probit. The evidence sets the weights and the noise, so there is no grid to search.

    Parameters
    ----------
    epoch_shape, channel_groups, kernel
        As in :class:`OptodeMultiKernelGPC`.
    weights : float or array-like, default=1.0
        The weight of each channel or group. Used with ``optimize=False``.
    bias : float, default=1.0
        The prior variance of the intercept. Used with ``optimize=False``.
    noise : float, default=1.0
        The variance of a score around the latent function. Used with ``optimize=False``.
    optimize : bool, default=True
        Learn the weights, the bias and the noise from the evidence.
    hyperprior : {"auto", None}, default="auto"
        ``"auto"`` shrinks the weights toward each other. None maximises the plain evidence.
    standardize : bool, default=True
        Centre the signals and the scores on their training means, and scale each channel by one
        factor, so that units do not matter.
    robust : {"auto", True, False}, default="auto"
        Count a channel far outside its training range, or of mere rounding errors, as missing.
        ``"auto"`` does so unless ``optimize``, ``hyperprior`` or ``standardize`` is switched off.
    calibrate : {"auto", True, False}, default="auto"
        Fit the terms' shares and the width of the intervals to leave-one-out predictions, which
        need no refit. ``"auto"`` is as for ``robust``.
    tol : float, default=1e-6
        A tenth of the evidence's slope at which the search stops.
    max_iter : int, default=10000
        The most factorisations that one fit may take; about ten are usual.

    Attributes
    ----------
    n_features_in_ : int
        The number of values in a sample.
    n_iter_ : int
        The number of factorisations of the slowest Gaussian process.
    log_marginal_likelihood_value_ : float
        The log evidence, summed over the terms' Gaussian processes.
    log_marginal_likelihood_gradient_ : ndarray
        Its gradient in the logarithms of the weights, the RBF weight if any, and the bias.

    Examples
    --------
    >>> from sklearn_fnirs import OptodeMultiKernelGPR
    >>> from sklearn_fnirs.datasets import make_nback
    >>> X = make_nback(random_state=0).X  # simulated
    >>> score = 20 + 10 * X[:, 11, 150:].mean(axis=1)
    >>> model = OptodeMultiKernelGPR(kernel="auto").fit(X[2:], score[2:])
    >>> mean, std = model.predict(X[:2], return_std=True)
    """

    _gaussian = True

    __metadata_request__predict: ClassVar = {"return_std": True}  # so that pipelines pass it on

    def __init__(
        self,
        *,
        epoch_shape: EpochShape | None = None,
        channel_groups: Sequence[Any] | None = None,
        kernel: str = "linear",
        weights: ArrayLike = 1.0,
        bias: float = 1.0,
        noise: float = 1.0,
        optimize: bool = True,
        hyperprior: str | None = "auto",
        standardize: bool = True,
        robust: bool | str = "auto",
        calibrate: bool | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 10000,
    ) -> None:
        self.epoch_shape = epoch_shape
        self.channel_groups = channel_groups
        self.kernel = kernel
        self.weights = weights
        self.bias = bias
        self.noise = noise
        self.optimize = optimize
        self.hyperprior = hyperprior
        self.standardize = standardize
        self.robust = robust
        self.calibrate = calibrate
        self.tol = tol
        self.max_iter = max_iter

    def _for_target(self, scores: NDArray[Any]) -> tuple[Floats, Settings]:
        """Return the class weights, of which there are none, and the settings."""
        check_number("noise", self.noise, 1e-300)
        return np.empty(0), self._settings(0)._replace(noise=float(self.noise))

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, and learn its hyperparameters from the evidence.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            ``(n_samples, n_channels, n_times)``, or flat and channel-major. NaN is a missing value.
        y : array-like of shape (n_samples,)
            The scores.
        sample_weight : array-like of shape (n_samples,), optional
            A weight ``w`` acts as ``w`` copies of the sample.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject. Subjects with one score weigh the same, however many rows they
            have, and the intervals are checked on whole subjects.

        Returns
        -------
        self
            The fitted regressor.
        """
        flat = validate_epochs(self, X, reset=True, epoch_shape=self.epoch_shape)
        scores = check_scores(y, len(flat))
        self._fit(flat, scores, sample_weight, groups, *self._for_target(scores))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return the predicted scores. A sample without usable data gets the training mean.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            Samples shaped as in ``fit``.
        return_std : bool, default=False
            Also return the standard deviation of a new score around each prediction, noise
            included. A 95% interval reaches 1.96 times as far.

        Returns
        -------
        mean, std : ndarray of shape (n_samples,)
            The second only with ``return_std``.
        """
        mean, variance = self._predict(X, 0).T.copy()
        if not return_std:
            return mean
        # What a sample's missing channels would have explained stays unknown.
        explained = np.maximum(self._models[0].committee.prior_variance - variance, 0)
        return mean, np.sqrt(variance + self.missing_weight(X) * explained)

    @property
    def noise_(self) -> float:
        """The variance of a score around the first term's latent function."""
        return float(self._each_pair()[0][1].processes[0].solution.noise)

    @property
    def coef_(self) -> Floats:
        """With the linear kernel, the coefficients in the input's units, ``(n_features_in_,)``."""
        return self._linear_parts()[0][0]

    @property
    def intercept_(self) -> float:
        """The constant in ``prediction = X @ coef_ + intercept_``."""
        return float(self._linear_parts()[1][0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = self._passes_over_means()
        return tags
