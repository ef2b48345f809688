"""Selection of time points by ANOVA."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import fdtrc
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._core.columns import anova, top_up
from sklearn_fnirs._core.runtime import read_only
from sklearn_fnirs._utils.frames import FrameAwareTransformer
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    check_channels,
    check_number,
    encode_labels,
    unwrap_epochs,
    validate_epochs,
)


class AnovaTimeSelector(SelectorMixin, FrameAwareTransformer):
    """Keep the time points at which the classes differ.

    On plain 2-D input the other columns are dropped. On 3-D input, or with ``epoch_shape``, the
    shape is kept and they are set to zero, so channels stay aligned. Only observed values are
    tested, and NaN is passed on.

    Selection makes the classifier after it overconfident. Wrap the pipeline in a
    :class:`PriorShiftCalibrator`, which corrects that.

    Parameters
    ----------
    alpha : float, default=0.05
        Keep the points whose uncorrected p-value is below this.
    min_features : int, default=1
        If fewer pass, add those with the largest F statistics.
    epoch_shape : (n_channels, n_times), optional
        The shape of a sample, if ``X`` is flat and channel-major.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The F statistics, channel-major. A point that cannot be tested scores 0.
    pvalues_ : ndarray of shape (n_features,)
        Their p-values.
    epoch_shape_ : (n_channels, n_times) or None
        The shape of a sample, or None if columns are dropped.
    n_features_in_ : int
        The number of values in a sample.

    Examples
    --------
    >>> from sklearn_fnirs import AnovaTimeSelector
    >>> from sklearn_fnirs.datasets import make_nback
    >>> cohort = make_nback(random_state=0)  # simulated
    >>> AnovaTimeSelector().fit_transform(cohort.X, cohort.y).shape
    (80, 44, 300)
    """

    epoch_shape_: EpochShape | None

    def __init__(
        self, alpha: float = 0.05, *, min_features: int = 1, epoch_shape: EpochShape | None = None
    ) -> None:
        self.alpha = alpha
        self.min_features = min_features
        self.epoch_shape = epoch_shape

    def _check_parameters(self) -> None:
        check_number("alpha", self.alpha, 0, 1)
        check_number("min_features", self.min_features, 0, integer=True)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Test every time point of ``X`` for a difference between the classes in ``y``."""
        self._check_parameters()
        flat = validate_epochs(self, X, reset=True, epoch_shape=self.epoch_shape)
        classes, codes = encode_labels(y, len(flat))
        self.scores_, dof = anova(read_only(flat), np.arange(len(flat)), codes, len(classes))
        self.pvalues_ = fdtrc(*dof, self.scores_)
        self._support = self.pvalues_ < self.alpha
        top_up(self._support, self.scores_, int(self.min_features))
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "scores_")
        return self._support.copy()

    def transform(self, X: Any) -> Floats:
        """Drop the rejected points, or zero them if the samples have a shape."""
        check_channels(self, X, reset=False)
        support, X = self._get_support_mask(), unwrap_epochs(X)
        flat = validate_epochs(self, X, reset=False)
        if self.epoch_shape_ is None:
            return flat.compress(support, axis=1)
        return (flat * support).reshape(flat.shape if self._returns_frames() else X.shape)

    def inverse_transform(self, X: Any) -> Any:
        """Put zeros where ``transform`` dropped columns."""
        check_is_fitted(self, "scores_")
        return X if self.epoch_shape_ is not None else super().inverse_transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the names of the columns that ``transform`` returns."""
        check_is_fitted(self, "scores_")
        mixin = SelectorMixin if self.epoch_shape_ is None else OneToOneFeatureMixin
        return mixin.get_feature_names_out(self, input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.target_tags.required = True
        return tags
