"""What the classifiers and the regressor share: everything but the kind of target."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._core.covariance.shared import UNSHARED
from sklearn_fnirs._core.covariance.term import Mapped
from sklearn_fnirs._core.model import fit
from sklearn_fnirs._core.model.committee import combine
from sklearn_fnirs._core.model.samples import Samples, count_samples, find_twins
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import calls_the_core, one_blas_thread, read_only
from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    Indices,
    check_number,
    check_option,
    check_weights,
    encode_subjects,
    validate_epochs,
)
from sklearn_fnirs.gaussian_process import _attribution
from sklearn_fnirs.gaussian_process._kernel import RESIDUE, Kernel, lay_out, without_residue
from sklearn_fnirs.gaussian_process.terms import FAMILIES, term_names
from sklearn_fnirs.gaussian_process.terms.bands import from_bands
from sklearn_fnirs.gaussian_process.terms.family import Family

_CHUNK_VALUES = 2**22  # prediction holds about this many intermediate numbers at a time


class BaseGP(BaseEstimator):
    """A committee of Gaussian processes, one for each term of the kernel."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _gaussian: ClassVar[bool] = False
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
    tol: float
    max_iter: int

    def _families(self, shape: EpochShape | None, n_columns: int) -> dict[str, Family]:
        """Return the kernel's terms. Flat input without a shape is a single channel."""
        names = term_names(
            self.kernel, shape or ((1, n_columns) if self.kernel == "auto" else None)
        )
        return {name: FAMILIES[name] for name in names}

    def _block_weights(self, shape: EpochShape | None) -> tuple[Indices, Floats]:
        """Return which weight each block has, and the weights' fixed values."""
        raise NotImplementedError

    def _settings(self, n_classes: int, balanced: bool = False) -> Settings:
        check_option("optimize", self.optimize, (True, False))
        check_option("hyperprior", self.hyperprior, ("auto", None))
        check_option("standardize", self.standardize, (True, False))
        check_option("robust", self.robust, ("auto", True, False))
        check_option("calibrate", self.calibrate, ("auto", True, False))
        check_number("bias", self.bias, 0)
        check_number("tol", self.tol, 1e-12, 1)
        check_number("max_iter", self.max_iter, 1, integer=True)
        default_model = self.optimize and self.hyperprior is not None and self.standardize
        return Settings(
            optimize=bool(self.optimize),
            shrink=self.hyperprior is not None,
            standardize=bool(self.standardize),
            robust=bool(default_model if self.robust == "auto" else self.robust),
            calibrate=bool(default_model if self.calibrate == "auto" else self.calibrate),
            bias=float(self.bias),
            noise=1.0,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            n_classes=n_classes,
            balanced=balanced,
            diagnose=True,
        )

    def _lay_out(
        self, flat: Floats, shape: EpochShape | None, robust: bool
    ) -> tuple[Kernel, Floats]:
        """Return the kernel for these samples, and their columns."""
        families, weights = self._families(shape, flat.shape[1]), self._block_weights(shape)
        return lay_out(families, flat, shape or (1, flat.shape[1]), RESIDUE * robust, *weights)

    @calls_the_core
    def _fit(
        self,
        flat: Floats,
        y: Floats,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        class_weight: Floats,
        settings: Settings,
    ) -> Floats:
        """Fit the models, unless a class has no weight. Return the classes' shares."""
        weights, subjects = check_weights(sample_weight, len(y)), encode_subjects(groups, len(y))
        with one_blas_thread(min(flat.shape)):
            kernel, X = self._lay_out(flat, self.epoch_shape_, settings.robust)
            samples, rows = (
                Samples(y, weights, subjects, find_twins(read_only(flat))),
                np.arange(len(y)),
            )
            counts, shares = count_samples(X, samples, rows, class_weight, settings)
            if not shares.min() > 0:
                return shares
            kernel.check_size(_largest_fit(y[counts > 0], settings.n_classes))
            models, diagnostics = fit.fit(
                kernel.covariance, X, UNSHARED, samples, rows, counts, settings, settings.tol
            )
        size = len(kernel.covariance.members)
        by_pair = [diagnostics[i : i + size] for i in range(0, len(diagnostics), size)]
        self._kernel, self._models = kernel, [_without_unused_samples(each) for each in models]
        self._importance = [
            _attribution.member_importance(model, own, self._gaussian)
            for model, own in zip(models, by_pair, strict=True)
        ]
        self.n_iter_ = max(each.n_iter for each in diagnostics)
        self.log_marginal_likelihood_value_ = sum(each.log_evidence for each in diagnostics)
        gradients = [np.concatenate([each.gradient for each in own]) for own in by_pair]
        self.log_marginal_likelihood_gradient_ = stack_pairs(gradients)
        if not all(each.converged for each in diagnostics):
            warnings.warn(
                f"{type(self).__name__} did not converge in {self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=5,
            )
        return shares

    def _chunks(self, X: Any) -> Iterator[Floats]:
        """Yield the columns of new samples, a few at a time."""
        check_is_fitted(self, "n_iter_")
        flat = validate_epochs(self, X, reset=False)
        size = sum(3 * len(process.solution.alpha) for process in self._models[0].processes)
        step = 1 + _CHUNK_VALUES // (size + flat.shape[1])
        for start in range(0, len(flat), step):
            yield self._kernel.columns(flat[start : start + step])

    def _one_thread(self) -> Any:
        check_is_fitted(self, "n_iter_")
        return one_blas_thread(len(self._models[0].processes[0].solution.root))

    @calls_the_core
    def _predict(self, X: Any, n_classes: int) -> Floats:
        with self._one_thread():
            covariance, models = self._kernel.covariance, self._models
            parts = [
                fit.predict(covariance, models, each, UNSHARED, np.arange(len(each)), n_classes)
                for each in self._chunks(X)
            ]
        return np.concatenate(parts)

    def _latent(self, X: Any) -> Floats:
        """Return the means and the spreads, ``(2, n_samples, n_pairs_of_classes)``."""

        def moments(model: fit.Model, columns: Floats) -> tuple[Floats, Floats]:
            rows, covariance = np.arange(len(columns)), self._kernel.covariance
            means, spreads, _ = fit.predict_members(covariance, model, columns, UNSHARED, rows)
            return combine(model.committee, means, spreads, self._gaussian)

        with self._one_thread():
            parts = [[moments(model, each) for model in self._models] for each in self._chunks(X)]
        return np.concatenate(parts, axis=2).transpose(1, 2, 0)

    def outlying_channels(self, X: Any) -> NDArray[np.bool_]:
        """Say which channels lie so far outside their training range that they count as missing.

        Returns an array of shape ``(n_samples, n_channels)``.
        """
        parts = [
            np.any([_attribution.outlying(*each, columns) for each in self._each_pair()], axis=0)
            for columns in self._chunks(X)
        ]
        return np.concatenate(parts) | np.zeros(self._kernel.shape[0], bool)

    def missing_weight(self, X: Any) -> Floats:
        """Return the share of ``channel_weights_`` that each sample lacks, or has out of range."""
        outlying, kernel = self.outlying_channels(X), self._kernel
        epochs = validate_epochs(self, X, reset=False).reshape(len(outlying), *kernel.shape)
        lacking = outlying | np.isnan(without_residue(epochs, kernel.residue)).all(axis=2)
        return (
            lacking * _attribution.shares_of(self.channel_weights_ * np.ones(kernel.shape[0]))
        ).sum(1)

    def explain(self, X: Any) -> dict[str, Floats]:
        """Return how far each term and channel moves each sample from the average one.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            Samples shaped as in ``fit``.

        Returns
        -------
        dict
            For each term, an array of shape ``(n_samples, n_channels)`` in the units of the latent
            function, or of the score. Positive values favour ``classes_[1]``.
        """
        check_is_fitted(self, "n_iter_")
        if len(self._models) > 1:
            raise ValueError("explain needs a model of two classes, or of a score.")
        parts = [
            _attribution.contributions(self._kernel, self._models[0], columns, self._gaussian)
            for columns in self._chunks(X)
        ]
        return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}

    def _each_pair(self) -> list[tuple[Kernel, fit.Model, Floats]]:
        check_is_fitted(self, "n_iter_")
        return [(self._kernel, *each) for each in zip(self._models, self._importance, strict=True)]

    @property
    def term_weights_(self) -> dict[str, float]:
        """Each term's share in the predictions; the shares sum to 1."""
        shares = np.mean([_attribution.term_shares(*each) for each in self._each_pair()], axis=0)
        return dict(zip(self._kernel.families, shares.tolist(), strict=True))

    @property
    def channel_weights_(self) -> Floats:
        """Each channel's share in the linear terms; the shares sum to 1."""
        return np.mean([_attribution.channel_shares(*each) for each in self._each_pair()], axis=0)

    def _linear_parts(self) -> tuple[Floats, Floats]:
        check_is_fitted(self, "n_iter_")
        if list(self._kernel.families) != ["linear"]:
            raise AttributeError('coef_ and intercept_ exist only with kernel="linear".')
        place, coef, intercept = next(self._kernel.places()), [], []
        for model in self._models:
            scaling, committee = model.processes[0].terms[0].scaling, model.committee
            coef.append(committee.gain * _attribution.coefficients(model, place) * scaling.factor)
            level = _attribution.intercept(model, place) - committee.centre[0]
            level = committee.intercept[0] + committee.gain[0] * level
            intercept.append(level - scaling.centred * (coef[-1] @ scaling.mean))
        options = place.family.options
        return from_bands(np.array(coef), **options) if options else np.array(coef), np.array(
            intercept
        )

    def _first_weights(self) -> Floats:
        """Return the first member's weights, with a row per pair if there are several classes."""
        return stack_pairs(
            [model.processes[0].solution.weights for _, model, _ in self._each_pair()]
        )

    @property
    def weights_(self) -> Floats:
        """The weights of the first term, as they apply after any standardisation."""
        return self._first_weights()[..., next(self._kernel.places()).weights]

    @property
    def rbf_weight_(self) -> Floats:
        """The weight of the RBF term, or 0 without one."""
        return self._first_weights()[..., -2] * ("rbf" in self._kernel.families)

    @property
    def bias_(self) -> Floats:
        """The prior variance of the intercept."""
        return np.take(self._first_weights(), -1, axis=-1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _passes_over_means(self) -> bool:
        """Say whether no term sees a difference in the mean, such as the common checks plant."""
        names = self.kernel.split("+") if isinstance(self.kernel, str) else []
        return all(name in FAMILIES and not FAMILIES[name].linear_view for name in names)


def _largest_fit(y: Floats, n_classes: int) -> int:
    """Return the most samples that one pair of classes has."""
    return len(y) if n_classes <= 2 else int(np.sort(np.bincount(y.astype(int)))[-2:].sum())


def _without_unused_samples(model: fit.Model) -> fit.Model:
    """Drop the training samples of a member that predicts from its coefficients alone."""
    for process in model.processes:
        if len(process.solution.weight_of_feature):
            none = Mapped._make(each[:0].copy() for each in process.terms[0].training)
            process.terms[0] = process.terms[0]._replace(training=none)
    return model


def stack_pairs(values: Any) -> Floats:
    """Stack one array per pair of classes; two classes need no such axis."""
    return values[0] if len(values) == 1 else np.array(values)


def fixed_weights(name: str, value: Any, n_weights: int) -> Floats:
    """Return so many weights from a number or a sequence."""
    if isinstance(value, float):
        check_number(name, value, 0)
        return np.full(n_weights, value)
    values = np.atleast_1d(value)
    if values.shape not in ((1,), (n_weights,)):
        raise ValueError(f"{name} must be one number or {n_weights} of them, got {values.shape}.")
    for each in values.tolist():
        check_number(name, each, 0)
    return np.full(n_weights, values, dtype=np.float64)
