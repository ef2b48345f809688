"""Connectivity as a step of its own, so that confounds can be removed from it."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.validation import EpochShape, Floats, validate_epochs
from sklearn_fnirs.gaussian_process._kernel import RESIDUE, without_residue
from sklearn_fnirs.gaussian_process.terms import term_names
from sklearn_fnirs.gaussian_process.terms.connectivity import log_correlations


class ConnectivityMatrices(TransformerMixin, BaseEstimator):
    """Turn each sample's time courses into a matrix of channels by channels.

    This step followed by ``kernel="connections"`` is ``kernel="connectivity"``. Between the two, a
    ``ConfoundRemover`` removes the effect of age or site from the connections themselves.

    An entry is one of the matrix logarithm of the shrunk correlations. The diagonal is 0, and a
    missing channel's row and column are NaN. Each sample is treated alone, so nothing is learned.

    Attributes
    ----------
    epoch_shape_ : (n_channels, n_times)
        The shape of a sample.
    """

    epoch_shape_: EpochShape | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the shape of ``X``, which is ``(n_samples, n_channels, n_times)``."""
        flat = validate_epochs(self, X, reset=True)
        term_names("connectivity", self.epoch_shape_ or (1, flat.shape[1]))
        return self

    def transform(self, X: Any) -> Floats:
        """Return an array of shape ``(n_samples, n_channels, n_channels)``."""
        check_is_fitted(self, "epoch_shape_")
        epochs = validate_epochs(self, X, reset=False).reshape(-1, *self.epoch_shape_ or ())
        return log_correlations(without_residue(epochs, RESIDUE))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False
        return tags
