"""The calibrator."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._core.calibration import fit_sharpness, shift_prior
from sklearn_fnirs._utils.pipelines import requesting
from sklearn_fnirs._utils.recoding import users_labels
from sklearn_fnirs._utils.validation import (
    Floats,
    Indices,
    check_channels,
    check_number,
    check_weights,
    encode_labels,
    encode_subjects,
    positive_index,
    unwrap_epochs,
)
from sklearn_fnirs.prior_shift._estimation import estimate, prior_draws
from sklearn_fnirs.prior_shift._inner_folds import fit_params, inner_splits, out_of_fold
from sklearn_fnirs.prior_shift._priors import (
    exact_prior,
    frequencies,
    learns_features_from_labels,
    measure_prior,
    read_prior,
)

_AUTO_FOLDS = 5
_PREDICTING = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score")


class PriorShiftCalibrator(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Move any classifier's probabilities to the prevalence at which it will be used.

    Each probability is divided by the training prior, multiplied by the target prior and
    normalised. That needs true probabilities and their prior. This package's classifiers,
    logistic regression and models that state their prior give both. For any other classifier, the
    prior and a temperature are measured on inner out-of-fold predictions. An estimator that selects
    features on the labels always gets the temperature.

    Parameters
    ----------
    estimator : classifier
        Anything with ``predict_proba``, pipelines included.
    target_prior : float, array-like, dict or None, default=None
        The positive class's prevalence, priors in the order of ``classes_``, or
        ``{label: prior}``. None keeps the training prior or, where a temperature was measured
        with it, the class frequencies of the training data. A change takes effect without a refit.
    train_prior : float, array-like, dict or None, default=None
        The prior in the estimator's probabilities, in the same forms. None finds it, whatever
        samplers or weights have done to it. A ``FrozenEstimator`` needs it given.
    pos_label : label, optional
        The class that a single number refers to. Needed unless the labels are 0/1, -1/1 or boolean.
    cv : "auto", int, splitter, list of splits or None, default="auto"
        The inner folds for the temperature; None fits no temperature. ``"auto"`` takes five folds
        if the prior must be measured, or if some transformer in ``estimator`` is a selector or
        needs the labels, and otherwise None.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted to all samples.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    train_prior_ : ndarray of shape (n_classes,)
        The prior in the estimator's probabilities: what it says of a sample that tells nothing.
    temperature_ : float
        Divides the estimator's log likelihood ratios, from 0.1 to 100; 1 without recalibration.

    Examples
    --------
    >>> from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
    >>> from sklearn_fnirs.datasets import make_nback
    >>> cohort = make_nback(random_state=0)  # simulated
    >>> model = PriorShiftCalibrator(OptodeMultiKernelGPC(), target_prior=0.05, pos_label="patient")
    >>> model.fit(cohort.X, cohort.y).target_prior_
    array([0.95, 0.05])
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    # What a fit finds only in some cases.
    _labels: NDArray[Any] | None = None  # the user's, where a wrapper has recoded them
    _frequencies: Floats | None = None  # in training, where prior and temperature were measured
    _resolution = 0.0  # added to probabilities that are counts of votes

    def __init__(
        self,
        estimator: Any,
        *,
        target_prior: Any = None,
        train_prior: Any = None,
        pos_label: Any = None,
        cv: Any = "auto",
    ) -> None:
        self.estimator = estimator
        self.target_prior = target_prior
        self.train_prior = train_prior
        self.pos_label = pos_label
        self.cv = cv

    def _inner_cv(self) -> Any:
        """Return None, a number of folds or a splitter."""
        if isinstance(self.cv, str) and self.cv == "auto":
            return _AUTO_FOLDS if learns_features_from_labels(self.estimator) else None
        if isinstance(self.cv, Integral):
            check_number("cv", self.cv, 2, integer=True)
            return int(self.cv)
        return None if self.cv is None else check_cv(self.cv)

    def _stated_priors(self, classes: NDArray[Any]) -> tuple[Floats | None, Floats | None]:
        """Return the training and the target prior, where they are given."""
        return self._read_priors(users_labels(classes, self.pos_label))

    def _read_priors(self, classes: NDArray[Any]) -> tuple[Floats | None, Floats | None]:
        if self.pos_label is not None:
            positive_index(classes, self.pos_label)
        train, target = (
            None if value is None else read_prior(name, value, classes, self.pos_label)
            for name, value in [
                ("train_prior", self.train_prior),
                ("target_prior", self.target_prior),
            ]
        )
        return train, target

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Fit the estimator, find its training prior and, if called for, its temperature.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            Whatever the estimator takes.
        y : array-like of shape (n_samples,)
            The labels.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject. The inner folds keep subjects whole, and every step whose
            ``fit`` takes ``groups`` gets them.
        sample_weight : array-like of shape (n_samples,), optional
            Passed to the estimator; without metadata routing, to the last step of a pipeline.
        **params : dict
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
            The fitted calibrator.
        """
        check_channels(self, X, reset=True)
        cv, (X,) = self._inner_cv(), indexable(unwrap_epochs(X))
        n_samples = X.shape[0]
        classes, codes = encode_labels(y, n_samples)
        self._stated_priors(classes)  # a mistake shows before the work, not after
        labels = classes[codes]
        subjects = _subjects(groups, n_samples)
        groups, sample_weight = (v if v is None else np.asarray(v) for v in (groups, sample_weight))
        params = fit_params(self, {"groups": groups, "sample_weight": sample_weight, **params})
        if sample_weight is None:
            named = (value for key, value in params.items() if key.endswith("__sample_weight"))
            sample_weight = next(named, None)
        weights = check_weights(sample_weight, n_samples)

        template = self._requesting_groups()
        fitted = clone(template).fit(X, labels, **params)
        if not hasattr(fitted, "predict_proba"):  # a stack shows the method only once it is fitted
            raise TypeError(
                f"estimator must have predict_proba, and {self.estimator!r} has none. "
                "Wrap it in CalibratedClassifierCV."
            )
        prior = self._stated_priors(np.asarray(fitted.classes_))[0]
        if prior is None:
            prior = exact_prior(fitted, labels, weights)
        shares = frequencies(codes, weights)
        if not ((shares if prior is None else prior) > 0).all():
            raise ValueError("A class has no weight in training, so its prior cannot be shifted.")
        sharpness, self._frequencies, self._resolution = 1.0, None, 0.0
        if cv is not None or prior is None:
            splits = inner_splits(cv or _AUTO_FOLDS, X, codes, weights, subjects, groups)
            rows, proba = out_of_fold(template, X, labels, params, splits)
            if prior is None:
                prior, sharpness = self._measure(proba, codes[rows], weights[rows], shares)
            else:
                sharpness = fit_sharpness(_log(proba), codes[rows], weights[rows], prior)
        self.estimator_, self.classes_ = fitted, np.asarray(fitted.classes_)
        self.train_prior_, self.temperature_, self._n_train = prior, 1 / sharpness, n_samples
        self._labels = users_labels(self.classes_, self.pos_label)
        return self

    def _measure(
        self, proba: Floats, codes: Indices, weights: Floats, shares: Floats
    ) -> tuple[Floats, float]:
        """Return the prior and the sharpness that held-out probabilities show."""
        if not np.bincount(codes, weights, len(shares)).all():
            raise ValueError(
                "The prior in this estimator's probabilities has to be measured, which needs at "
                "least two subjects of every class. Add subjects, or pass train_prior."
            )
        if temper := self.cv is not None:
            self._frequencies = shares
            if not proba.all():  # no vote among a hundred trees is not certainty, but half a vote
                self._resolution = float(proba[proba > 0].min() / 2)
        return measure_prior(_log(proba + self._resolution), codes, weights, temper=temper)

    def _requesting_groups(self) -> Any:
        routed = get_config()["enable_metadata_routing"]
        return requesting(self.estimator, ["groups"]) if routed else self.estimator

    @property
    def _unshifted_prior(self) -> Floats:
        check_is_fitted(self, "estimator_")
        return self.train_prior_ if self._frequencies is None else self._frequencies

    @property
    def target_prior_(self) -> Floats:
        """The prior that predictions are shifted to, in the order of ``classes_``."""
        unshifted = self._unshifted_prior
        target = self._read_priors(self.classes_ if self._labels is None else self._labels)[1]
        return unshifted if target is None else target

    def _log_proba_at(self, prior: Floats, X: Any, params: dict[str, Any]) -> Floats:
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "predict_proba", **params)["estimator"]["predict_proba"]
        check_channels(self, X, reset=False)
        proba = np.asarray(self.estimator_.predict_proba(unwrap_epochs(X), **params))
        log_proba = _log(proba + self._resolution)
        return shift_prior(
            log_proba, np.array(self.train_prior_), 1 / self.temperature_, np.array(prior)
        )

    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """Return the logarithm of each class's probability at the target prior."""
        return self._log_proba_at(self.target_prior_, X, params)

    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Return each class's probability at the target prior, in the order of ``classes_``."""
        return np.exp(self.predict_log_proba(X, **params))

    def decision_function(self, X: Any, **params: Any) -> Floats:
        """Return the log odds of ``classes_[1]``; with more classes, the log probabilities."""
        log_proba = np.maximum(self.predict_log_proba(X, **params), np.log(np.finfo(float).tiny))
        return log_proba[:, 1] - log_proba[:, 0] if len(self.classes_) == 2 else log_proba

    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """Return each sample's most probable class at the target prior."""
        likeliest = self.predict_log_proba(X, **params).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None, **params: Any) -> float:
        """Return the accuracy of ``predict``."""
        return float(accuracy_score(y, self.predict(X, **params), sample_weight=sample_weight))

    def estimate_prior(self, X: Any, **params: Any) -> Floats:
        """Estimate the class priors of an unlabelled cohort, by maximum likelihood.

        One extra subject, shared out by the training prior, keeps every estimate above zero.
        Each class must look in the cohort as it did in training. ``target_prior`` plays no part.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            The cohort, one sample per subject.
        **params : dict
            Passed to the estimator's ``predict_proba``.

        Returns
        -------
        ndarray of shape (n_classes,)
            The priors, in the order of ``classes_``. See :meth:`prior_interval` for their error.
        """
        prior = self._unshifted_prior
        return estimate(np.exp(self._log_proba_at(prior, X, params)), prior)

    def prior_interval(
        self, X: Any, *, confidence: float = 0.95, random_state: Any = 0, **params: Any
    ) -> Floats:
        """Return intervals around :meth:`estimate_prior`.

        They allow for the size of the cohort and for the size of the training set.

        Parameters
        ----------
        X : array-like, DataFrame or mne.Epochs
            The cohort, one sample per subject.
        confidence : float, default=0.95
            The share of cohorts whose interval should hold the true prior.
        random_state : int, RandomState or None, default=0
            Seeds the resampling.
        **params : dict
            Passed to the estimator's ``predict_proba``.

        Returns
        -------
        ndarray of shape (n_classes, 2)
            The lower and upper end for each class.
        """
        prior = self._unshifted_prior
        check_number("confidence", confidence, 0.5, 0.99)
        proba = np.exp(self._log_proba_at(prior, X, params))
        draws = prior_draws(proba, prior, self._n_train, check_random_state(random_state))
        return np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0).T

    @property
    def n_features_in_(self) -> int:
        """The number of values in a sample, as the estimator saw it."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns, if the estimator was fitted to a DataFrame."""
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata reaches the estimator."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        for method in _PREDICTING:
            mapping.add(caller=method, callee="predict_proba")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._requesting_groups(), method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        steps = [step for _, step in getattr(self.estimator, "steps", [("", self.estimator)])]
        inner = [get_tags(step) for step in steps if hasattr(step, "__sklearn_tags__")]
        if inner:
            tags.input_tags = replace(
                inner[0].input_tags,
                allow_nan=all(each.input_tags.allow_nan for each in inner),
                sparse=all(each.input_tags.sparse for each in inner),
            )
            tags.classifier_tags.multi_class = getattr(
                inner[-1].classifier_tags, "multi_class", True
            )
        return tags


def _subjects(groups: Any, n_samples: int) -> Indices:
    if groups is not None and len(groups) != n_samples:
        raise ValueError(
            f"groups has {len(groups)} entries for {n_samples} samples. If a sampler comes before "
            "the calibrator, move it inside: it does not resample the groups."
        )
    return encode_subjects(groups, n_samples)


def _log(proba: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.ascontiguousarray(proba, dtype=np.float64))
