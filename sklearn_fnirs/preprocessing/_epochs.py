"""Transformers that treat each time course alone, and so learn nothing from other samples."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.frames import FrameAwareTransformer
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    check_channels,
    check_number,
    unwrap_epochs,
    validate_epochs,
)
from sklearn_fnirs.preprocessing._time import (
    Window,
    check_baseline,
    check_window,
    observed_mean,
    subtract_baseline,
    within,
)


class EpochTransformer(OneToOneFeatureMixin, FrameAwareTransformer):
    """Takes 3-D or flat epochs with NaN, and returns them in the form that they came in."""

    epoch_shape_: EpochShape | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def _epochs(self, X: Any) -> tuple[Floats, bool]:
        """Return ``X`` as (n_samples, n_channels, n_times), and whether to return it flat."""
        check_is_fitted(self)
        check_channels(self, X, reset=False)
        X = unwrap_epochs(X)
        flat = validate_epochs(self, X, reset=False)
        shape = X.shape[1:] if len(X.shape) == 3 else self.epoch_shape_ or (1, -1)
        return flat.reshape(len(flat), *shape), len(X.shape) == 2 or self._returns_frames()

    @staticmethod
    def _output(epochs: Floats, flat: bool) -> Floats:
        return epochs.reshape(len(epochs), -1) if flat else epochs


def _fit_times(step: Any, X: Any) -> Floats:
    check_number("sfreq", step.sfreq, 1e-6)
    check_number("tmin", step.tmin, -np.inf)
    n_columns = validate_epochs(step, X, reset=True, epoch_shape=step.epoch_shape).shape[1]
    n_times = step.epoch_shape_[1] if step.epoch_shape_ else n_columns
    return step.tmin + np.arange(n_times) / step.sfreq


class MeanCorrector(EpochTransformer):
    """Subtract from each time course its own mean.

    Only the shape of the response remains. This helps where offsets are noise, and hurts where
    the level carries the signal.

    Parameters
    ----------
    epoch_shape : (int, int), optional
        ``(n_channels, n_times)`` of flat input, which is otherwise one channel.
    """

    def __init__(self, *, epoch_shape: EpochShape | None = None) -> None:
        self.epoch_shape = epoch_shape

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the shape of ``X``."""
        validate_epochs(self, X, reset=True, epoch_shape=self.epoch_shape)
        return self

    def transform(self, X: Any) -> Floats:
        """Return ``X`` with the mean of every time course at zero."""
        epochs, flat = self._epochs(X)
        return self._output(epochs - observed_mean(epochs), flat)


class BaselineCorrector(EpochTransformer):
    """Subtract from each time course the mean of one window, or a line through two.

    Parameters
    ----------
    windows : (float, float) or two of them, default=(0, 1)
        Start and end in seconds; the end is not included. A time course without an observed value
        in a window becomes NaN.
    sfreq : float, default=1.0
        Sampling rate in Hz. With the defaults of ``sfreq`` and ``tmin``, windows count points.
    tmin : float, default=0.0
        Time of the first point, in seconds.
    epoch_shape : (int, int), optional
        ``(n_channels, n_times)`` of flat input, which is otherwise one channel.

    Attributes
    ----------
    times_ : ndarray of shape (n_times,)
        The time of each point.
    windows_ : tuple of (float, float)
        The windows, in order.
    """

    def __init__(
        self,
        windows: Any = (0, 1),
        *,
        sfreq: float = 1.0,
        tmin: float = 0.0,
        epoch_shape: EpochShape | None = None,
    ) -> None:
        self.windows = windows
        self.sfreq = sfreq
        self.tmin = tmin
        self.epoch_shape = epoch_shape

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check that the windows lie within the epochs."""
        self.windows_ = check_baseline("windows", self.windows)
        self.times_ = _fit_times(self, X)
        for window in self.windows_:
            within(self.times_, window)
        return self

    def transform(self, X: Any) -> Floats:
        """Return ``X`` less its baseline."""
        epochs, flat = self._epochs(X)
        return self._output(subtract_baseline(epochs, self.times_, self.windows_), flat)


class EpochCropper(EpochTransformer):
    """Keep one time window of every channel.

    Parameters
    ----------
    window : (float, float), default=(0, 30)
        Start and end in seconds; the end is not included.
    sfreq : float, default=1.0
        Sampling rate in Hz. With the defaults of ``sfreq`` and ``tmin``, the window counts points.
    tmin : float, default=0.0
        Time of the first point, in seconds.
    epoch_shape : (int, int), optional
        ``(n_channels, n_times)`` of flat input, which is otherwise one channel.

    Attributes
    ----------
    support_ : ndarray of bool of shape (n_times,)
        The time points that are kept.
    """

    def __init__(
        self,
        window: Window = (0, 30),
        *,
        sfreq: float = 1.0,
        tmin: float = 0.0,
        epoch_shape: EpochShape | None = None,
    ) -> None:
        self.window = window
        self.sfreq = sfreq
        self.tmin = tmin
        self.epoch_shape = epoch_shape

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the time points inside the window."""
        self.support_ = within(_fit_times(self, X), check_window("window", self.window))
        return self

    def transform(self, X: Any) -> Floats:
        """Return the window of ``X``."""
        epochs, flat = self._epochs(X)
        return self._output(epochs[..., self.support_], flat)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that are kept."""
        names = super().get_feature_names_out(input_features)
        return names.reshape(-1, len(self.support_))[:, self.support_].ravel()
