"""The projection pursuit classifier of Demirci et al."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.images import VoxelGrid, refuse_images
from sklearn_fnirs._utils.validation import Floats, encode_labels, positive_index, validate_epochs
from sklearn_fnirs.pursuit._path import check_rate, check_sizes, fit_path, take_finite
from sklearn_fnirs.pursuit._search import fit_posterior


class ProjectionPursuitClassifier(ClassifierMixin, BaseEstimator):
    """Separate two classes along one direction, at a chosen false-alarm rate.

    The masked features are reduced to M principal components. A first direction maximises the gap
    between the class means over the sum of the classes' standard deviations. The M/2 components
    with the largest coefficients in it are kept, and a second direction is found among them.

    `predict` cuts that direction where a Gaussian fitted to the controls leaves
    ``false_alarm_rate`` above it. `predict_proba` is the posterior at the training frequencies,
    whatever that rate, so `predict` is not always the more probable class.

    Parameters
    ----------
    n_components : int or sequence of int, default=14
        M. Of a sequence, the one that best separates the inner out-of-fold projections is used.
    false_alarm_rate : float, default=0.1
        Share of new controls that `predict` should call positive.
    mask : scikit-learn selector or None, default=None
        Chooses the features, anew in each inner fold. A selector that uses the labels belongs
        here: as an earlier step of a pipeline it has seen the inner folds and biases the threshold.
    cv : int, splitter, list of splits or None, default=5
        Inner folds, whose out-of-fold projections set the threshold and the posterior. None sets
        both on the training projections, as the paper does, which is overconfident.
    pos_label : label or None, default=None
        The patients' label. Unless the labels are 0/1, -1/1 or booleans, None takes
        ``classes_[1]`` and warns.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels.
    pos_label_ : label
        The class taken as positive.
    n_components_ : int
        M as used: at most the rank of the masked data, and the number of samples less two.
    mask_ : selector or None
        The mask, fitted on all training samples.
    support_ : ndarray of shape (n_features,)
        True for the features that it kept.
    mean_ : ndarray of shape (n_features,)
        The training mean, from which projections are measured.
    direction_ : ndarray of shape (n_features,)
        The second direction. It points to the positive class, and is scaled so that the training
        projections have variance 1.
    threshold_ : float
        The projection above which `predict` gives the positive class.
    end_points_ : ndarray of shape (2, n_features)
        The mean, moved along the direction to the outermost training projection on the side of
        each of ``classes_``.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        n_components: int | Sequence[int] = 14,
        false_alarm_rate: float = 0.1,
        mask: Any = None,
        cv: Any = 5,
        pos_label: Any = None,
    ) -> None:
        self.n_components = n_components
        self.false_alarm_rate = false_alarm_rate
        self.mask = mask
        self.cv = cv
        self.pos_label = pos_label

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array of shape (n_samples, n_features) or (n_samples, n_channels, n_times)
            Subjects' maps, or epochs.
        y : array of shape (n_samples,)
            Two classes.
        groups : array of shape (n_samples,) or None
            Each sample's subject. The inner folds keep subjects whole.
        """
        sizes = check_sizes(self.n_components)
        if self.cv is None and len(sizes) > 1:
            raise ValueError("Choosing among several n_components needs inner folds: set cv.")
        check_rate("false_alarm_rate", self.false_alarm_rate)
        refuse_images(X)
        X = validate_epochs(self, X, reset=True)
        self.classes_, codes = encode_labels(y, len(X))
        index = self._positive_index()
        path = fit_path(X, codes == index, groups, mask=self.mask, cv=self.cv, sizes=sizes)
        best, found = path.separations().argmax(), path.directions

        self.pos_label_ = self.classes_.tolist()[index]
        self.n_components_ = found.sizes[best]
        self.mask_ = found.mask
        self.mean_ = X.mean(axis=0)
        self.support_ = np.zeros(X.shape[1], dtype=bool)
        self.support_[found.columns] = True
        self.direction_ = np.zeros(X.shape[1])
        self.direction_[found.columns] = found.vectors[best]
        self.threshold_ = float(path.thresholds([self.false_alarm_rate])[best, 0])
        self._posterior = fit_posterior(path.projections[:, best], path.positive)
        # scikit-learn's scores and log-odds favour classes_[1], whichever class is positive.
        self._sign = 1 if index else -1
        training = found.project(X)[:, best]
        ends = [training.min(), training.max()][:: self._sign]
        step = self.direction_ / (self.direction_ @ self.direction_ or 1)
        self.end_points_ = self.mean_ + np.outer(ends, step)
        return self

    def _positive_index(self) -> int:
        labels = self.classes_.tolist()
        if len(labels) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y holds {len(labels)} classes. "
                "Compare two at a time, or use a Gaussian process classifier."
            )
        if self.pos_label is None and labels not in ([0, 1], [-1, 1]):
            warnings.warn(
                f"Taking {labels[1]!r} as the positive class, so false_alarm_rate applies to "
                f"{labels[0]!r}. Pass pos_label to say which class is the patients.",
                stacklevel=3,
            )
            return 1
        return positive_index(labels, self.pos_label)

    def project(self, X: Any) -> Floats:
        """Return each sample's position along ``direction_``."""
        check_is_fitted(self)
        X, columns = validate_epochs(self, X, reset=False), np.flatnonzero(self.support_)
        if self.mask_ is not None and not get_tags(self.mask_).input_tags.allow_nan:
            assert_all_finite(X, input_name="X")
        kept = take_finite(X, columns)
        return (kept - self.mean_[columns]) @ self.direction_[columns]

    def decision_function(self, X: Any) -> Floats:
        """Return the distance from the threshold, positive on the side of ``classes_[1]``."""
        return (self.project(X) - self.threshold_) * self._sign

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the positive class where the projection exceeds ``threshold_``."""
        alarms = self.project(X) > self.threshold_
        return self.classes_[:: self._sign][alarms.astype(int)]

    def _log_odds(self, X: Any) -> Floats:
        projections = self.project(X)
        slope, intercept = self._posterior
        return np.outer(slope * projections + intercept, [-self._sign, self._sign])

    def predict_proba(self, X: Any) -> Floats:
        """Return the posterior of each of ``classes_``, at their training frequencies."""
        return expit(self._log_odds(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        return log_expit(self._log_odds(X))

    def end_point_images(self, mask_img: Any) -> dict[Any, Any]:
        """Return ``{label: NIfTI image}`` for the two ends of the direction.

        Parameters
        ----------
        mask_img : image or path
            The brain mask whose voxels are the features, such as ``GroupICA.mask_img_``. A
            classifier fitted on several networks gives 4-D images.
        """
        check_is_fitted(self)
        grid = VoxelGrid(mask_img)
        ends = self.end_points_.reshape(2, *(self.epoch_shape_ or [-1]))
        return dict(zip(self.classes_.tolist(), map(grid.image, ends), strict=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.three_d_array = True
        return tags
