"""What the two classifiers share: everything but how columns are grouped under weights."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._core import binary
from sklearn_fnirs._core.classes import (
    class_totals,
    couple,
    pair_problem,
    weigh_classes,
    without_empty,
)
from sklearn_fnirs._core.model import Settings, latent, log_odds
from sklearn_fnirs._core.runtime import one_blas_thread, read_only
from sklearn_fnirs._utils.limits import require_memory
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    Indices,
    check_number,
    check_option,
    check_weights,
    encode_labels,
    validate_epochs,
)

_CHUNK_VALUES = 2**22  # prediction holds about this many intermediate numbers at a time


class BaseGPC(ClassifierMixin, BaseEstimator):
    """A probit Gaussian process classifier with a weighted sum of linear kernels."""

    epoch_shape: EpochShape | None
    epoch_shape_: EpochShape | None
    n_features_in_: int
    kernel: str
    bias: float
    optimize: bool
    hyperprior: str | None
    standardize: bool
    robust: bool | str
    calibrate: bool | str
    class_weight: Mapping[Any, float] | str | None
    tol: float
    max_iter: int

    def _layout(self, shape: EpochShape | None, n_columns: int) -> tuple[Indices, Indices, Floats]:
        """Return the edges of the blocks, each block's term, and each term's fixed weight."""
        raise NotImplementedError

    def _features(self, flat: Floats, shape: EpochShape | None) -> Floats:
        """Return the columns that the core sees. Each row depends on its own sample alone."""
        return flat

    def _to_input_space(self, coef: Floats) -> Floats:
        """Apply the transpose of ``_features``."""
        return coef

    def _settings(self, shape: EpochShape | None, n_columns: int) -> Settings:
        check_option("kernel", self.kernel, ("linear", "linear+rbf"))
        check_option("optimize", self.optimize, (True, False))
        check_option("hyperprior", self.hyperprior, ("auto", None))
        check_option("standardize", self.standardize, (True, False))
        check_option("robust", self.robust, ("auto", True, False))
        check_option("calibrate", self.calibrate, ("auto", True, False))
        check_number("bias", self.bias, 0)
        check_number("tol", self.tol, 1e-12, 1)
        check_number("max_iter", self.max_iter, 1, integer=True)
        edges, term_of_block, weights = self._layout(shape, n_columns)
        rbf, shrink = self.kernel == "linear+rbf", self.hyperprior is not None
        default_model = self.optimize and shrink and self.standardize
        return Settings(
            edges=edges,
            term_of_block=term_of_block,
            weights=np.concatenate([weights, [1.0] * rbf + [float(self.bias)]]),
            rbf=rbf,
            optimize=bool(self.optimize),
            shrink=shrink,
            standardize=bool(self.standardize),
            robust=bool(default_model if self.robust == "auto" else self.robust),
            calibrate=bool(default_model if self.calibrate == "auto" else self.calibrate),
            tol=float(self.tol),
            max_iter=int(self.max_iter),
        )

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

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model, and learn its hyperparameters from the evidence.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            ``(n_samples, n_channels, n_times)``, or flat and channel-major. NaN is a missing value.
        y : array-like of shape (n_samples,)
            The labels, of two or more classes.
        sample_weight : array-like of shape (n_samples,), optional
            A weight ``w`` acts as ``w`` copies of the sample.

        Returns
        -------
        self
            The fitted classifier.
        """
        flat = validate_epochs(self, X, reset=True, epoch_shape=self.epoch_shape)
        classes, codes = encode_labels(y, len(flat))
        settings = self._settings(self.epoch_shape_, flat.shape[1])
        features, rows = read_only(self._features(flat, self.epoch_shape_)), np.arange(len(flat))
        weights, columns = check_weights(sample_weight, len(flat)), np.ones(features.shape[1], bool)
        weights = without_empty(features, rows, columns, codes, weights, len(classes))
        counts = weigh_classes(codes, weights, *self._class_weights(classes))
        prior = class_totals(codes, counts, len(classes))
        if not prior.min() > 0:
            raise ValueError(
                f"All samples of class {classes.tolist()[np.argmin(prior)]!r} have zero weight. "
                "Give every class some weight, or leave its samples out."
            )
        fits = []
        for first, second in combinations(range(len(classes)), 2):
            pair = pair_problem(rows, codes, counts, first, second)
            check_size(len(pair[0]), features.shape[1], settings)
            with one_blas_thread(min(features.shape)):
                fits.append(binary.fit_and_diagnose(features, *pair, settings))

        self.classes_, self.class_prior_, self._core_settings = classes, prior, settings
        self._models, diagnostics = (list(part) for part in zip(*fits, strict=True))
        self.n_iter_ = max(int(each.n_iter) for each in diagnostics)
        self.log_marginal_likelihood_value_ = sum(each.log_evidence for each in diagnostics)
        self.log_marginal_likelihood_gradient_ = _by_pair([each.gradient for each in diagnostics])
        if not all(each.converged for each in diagnostics):
            warnings.warn(
                f"{type(self).__name__} did not converge in {self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _latent(self, X: Any) -> list[tuple[Floats, Floats, NDArray[np.bool_]]]:
        """Return the mean, the variance and the usable rows, for each pair of classes."""
        check_is_fitted(self, "classes_")
        flat = validate_epochs(self, X, reset=False)
        features, settings = read_only(self._features(flat, self.epoch_shape_)), self._core_settings
        results = []
        for model in self._models:
            step = 1 + _CHUNK_VALUES // (len(model.weights) * len(model.alpha) + len(model.coef))
            with one_blas_thread(min(len(flat), len(model.root))):
                chunks = [
                    latent(model, features, np.arange(i, min(i + step, len(flat))), settings)
                    for i in range(0, len(flat), step)
                ]
            mean, variance, usable = (np.concatenate(part) for part in zip(*chunks, strict=True))
            results.append((mean, variance, usable))
        return results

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
        means, variances, _ = zip(*self._latent(X), strict=True)
        return _by_pair(means).T, _by_pair(variances).T

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of each class's probability, in the order of ``classes_``."""
        pairs = zip(self._latent(X), self._models, strict=True)
        odds = [log_odds(*moments, model.prior_log_odds) for moments, model in pairs]
        return couple(np.array(odds), len(self.classes_))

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

    def _linear_parts(self) -> tuple[Floats, Floats]:
        check_is_fitted(self, "classes_")
        if self._core_settings.rbf:
            raise AttributeError('coef_ and intercept_ exist only with kernel="linear".')
        coef = np.zeros((len(self._models), self._core_settings.edges[-1]))
        intercept = np.empty(len(self._models))
        for pair, model in enumerate(self._models):
            columns, edges, mean, centred, factor, *_ = model.scaling
            centre, level, gain, _ = model.correction
            coef[pair, columns] = gain * model.coef[:-1] * np.repeat(factor, np.diff(edges))
            intercept[pair] = level + gain * (model.coef[-1] - centre)
            intercept[pair] -= centred * (coef[pair, columns] @ mean)
        return self._to_input_space(coef), intercept

    @property
    def coef_(self) -> Floats:
        """Coefficients in the input's units, ``(n_pairs_of_classes, n_features_in_)``."""
        return self._linear_parts()[0]

    @property
    def intercept_(self) -> Floats:
        """The constant in ``latent mean = X @ coef_.T + intercept_``."""
        return self._linear_parts()[1]

    def _fitted_weights(self) -> Floats:
        """Return the weights of all terms, with a row per pair if there are several."""
        check_is_fitted(self, "classes_")
        return _by_pair([model.weights for model in self._models])

    @property
    def weights_(self) -> Floats:
        """The weights of the linear kernels, as they apply after any standardisation."""
        return self._fitted_weights()[..., : -1 - self._core_settings.rbf]

    @property
    def rbf_weight_(self) -> Floats:
        """The weight of the RBF term, or 0 without one."""
        return self._fitted_weights()[..., -2] * self._core_settings.rbf

    @property
    def bias_(self) -> Floats:
        """The prior variance of the intercept."""
        return np.take(self._fitted_weights(), -1, axis=-1)

    def _block_shares(self) -> Floats:
        """Return each block's share of the linear kernel's variance, averaged over the pairs."""
        check_is_fitted(self, "classes_")
        terms = self._core_settings.term_of_block
        variance = np.array([each.weights[terms] * each.scaling.variance for each in self._models])
        variance[variance.sum(axis=1) == 0] = 1
        return (variance / variance.sum(axis=1, keepdims=True)).mean(axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


def _by_pair(values: Any) -> Floats:
    """Stack one array per pair of classes; two classes need no such axis."""
    return values[0] if len(values) == 1 else np.array(values)


def fixed_weights(name: str, value: Any, n_terms: int) -> Floats:
    """Return one weight per term from a number or a sequence."""
    values = np.atleast_1d(value)
    if values.shape not in ((1,), (n_terms,)):
        raise ValueError(f"{name} must be one number or {n_terms} of them, got {values.shape}.")
    for each in values.tolist():
        check_number(name, each, 0)
    return np.full(n_terms, values, dtype=np.float64)


def check_size(n_samples: int, n_features: int, settings: Settings) -> None:
    """Refuse a fit that needs more memory than is free."""
    n_terms = len(settings.weights)
    if binary.prefers_features(n_samples, n_features, settings):
        n_values = n_samples * (3 * n_features + 5 * n_terms + 60) + 3 * n_features**2
    else:
        n_values = n_samples * n_features + (n_terms + 2) * n_samples**2
    require_memory(
        8.0 * (n_values + 3 * n_terms**2),
        f"Fitting {n_samples} samples x {n_features} features with {n_terms - 1} kernel(s)",
        "Average the trials of each subject, downsample in time, or join channels with "
        'channel_groups. With kernel="linear" and fewer features than samples, memory is linear '
        "in the samples.",
    )
