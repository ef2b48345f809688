"""What the two classifiers share."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._utils.validation import (
    Floats,
    check_number,
    check_option,
    encode_labels,
    validate_epochs,
)
from sklearn_fnirs.gaussian_process._base import BaseGP, stack_pairs


class BaseGPC(ClassifierMixin, BaseGP):
    """Gaussian processes with the probit likelihood, for each pair of classes."""

    class_weight: Mapping[Any, float] | str | None

    def _class_weights(self, classes: NDArray[Any]) -> tuple[Floats, bool]:
        """Return each class's fixed weight, and whether to balance the classes instead."""
        if not isinstance(self.class_weight, Mapping):
            check_option("class_weight (or a dict)", self.class_weight, (None, "balanced"))
            return np.ones(len(classes)), self.class_weight == "balanced"
        labels = classes.tolist()
        for label, weight in self.class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, 0)
            if label not in labels and not set(labels) <= set(self.class_weight):
                raise ValueError(f"class_weight names {label!r}, but the classes are {labels}.")
        return np.array([float(self.class_weight.get(label, 1)) for label in labels]), False

    def _for_target(self, classes: NDArray[Any]) -> tuple[Floats, Settings]:
        """Return the class weights and the settings for these classes."""
        class_weight, balanced = self._class_weights(classes)
        return class_weight, self._settings(len(classes), balanced)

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
            The labels, of two or more classes.
        sample_weight : array-like of shape (n_samples,), optional
            A weight ``w`` acts as ``w`` copies of the sample.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject. Subjects with one label weigh the same, however many rows they
            have, and the model's confidence is checked on whole subjects.

        Returns
        -------
        self
            The fitted classifier.
        """
        flat = validate_epochs(self, X, reset=True, epoch_shape=self.epoch_shape)
        classes, codes = encode_labels(y, len(flat))
        prior = self._fit(
            flat, codes.astype(float), sample_weight, groups, *self._for_target(classes)
        )
        if not prior.min() > 0:
            raise ValueError(
                f"All samples of class {classes.tolist()[np.argmin(prior)]!r} have zero weight. "
                "Give every class some weight, or leave its samples out."
            )
        self.classes_, self.class_prior_ = classes, prior
        return self

    def latent_mean_and_variance(self, X: Any) -> tuple[Floats, Floats]:
        """Return the posterior of the latent function.

        With two classes, ``P(classes_[1]) = Phi(mean / sqrt(1 + variance))``.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            Samples shaped as in ``fit``.

        Returns
        -------
        mean, variance : ndarray of shape (n_samples,)
            With more than two classes, one column per pair of classes. The variance includes what
            ``robust`` and ``calibrate`` add.
        """
        means, spreads = self._latent(X)
        return stack_pairs(means.T).T, stack_pairs(spreads.T - 1).T

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of each class's probability, in the order of ``classes_``."""
        check_is_fitted(self, "classes_")
        return self._predict(X, len(self.classes_))

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability. A sample without usable data gets ``class_prior_``."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> Floats:
        """Return the log odds of ``classes_[1]``; with more classes, the log probabilities."""
        log_proba = self.predict_log_proba(X)
        return log_proba[:, 1] - log_proba[:, 0] if len(self.classes_) == 2 else log_proba

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each sample's most probable class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def coef_(self) -> Floats:
        """Coefficients in the input's units, ``(n_pairs_of_classes, n_features_in_)``."""
        return self._linear_parts()[0]

    @property
    def intercept_(self) -> Floats:
        """The constant in ``latent mean = X @ coef_.T + intercept_``."""
        return self._linear_parts()[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._passes_over_means()
        return tags
