"""A threshold for a target sensitivity or specificity."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.pipelines import requesting
from sklearn_fnirs._utils.recoding import users_labels
from sklearn_fnirs._utils.validation import Floats, check_number, positive_index
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.metadata import METHODS, RoutedEstimator
from sklearn_fnirs.model_selection._engine.routes import choose_route, held_out, response_method

_MAX_THRESHOLDS = 1000


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class OperatingPointClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Call positives at the threshold that reaches a target sensitivity or specificity.

    At a low prevalence a cut at 0.5 finds almost no patients. This classifier cross-validates
    within its training data, and lets scikit-learn's ``TunedThresholdClassifierCV`` search the
    pooled held-out scores for the threshold that meets the target and does best on the other
    rate. Each fold's scores are first moved to the scale of the final model. The target holds on
    average over cohorts; for one cohort, cross-validate this classifier.

    Parameters
    ----------
    estimator : classifier
        With ``predict_proba`` or ``decision_function``. Its probabilities pass unchanged.
    sensitivity, specificity : float, optional
        The target, as a fraction. Give exactly one. With n samples of the class, a target above
        n / (n + 1) cannot be assured, and the threshold then gets all n right.
    pos_label : label, optional
        The patients' class, needed unless the labels are 0/1, -1/1 or booleans.
    cv : int or splitter, default=5
        The inner folds. A number gives stratified folds that keep subjects whole, at most one for
        each subject of the smaller class.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on all the training data.
    threshold_ : float
        A sample is positive from this probability of ``pos_label`` (or decision value) on.
    classes_ : ndarray of shape (2,)
        The sorted classes.
    n_features_in_ : int
        That of ``estimator_``.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        pos_label: Any = None,
        cv: Any = 5,
    ) -> None:
        self.estimator = estimator
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.pos_label = pos_label
        self.cv = cv

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, **params: Any) -> Self:
        """Fit the estimator and choose the threshold.

        Parameters
        ----------
        X : array-like
            The samples, as the estimator takes them.
        y : array-like of shape (n_samples,)
            Labels of two classes.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject, for the inner folds and for any step that takes it.
        **params
            Metadata such as ``sample_weight`` or ``confounds``, for the estimator.
        """
        targets = {"specificity": self.specificity, "sensitivity": self.sensitivity}
        given = [(name, target) for name, target in targets.items() if target is not None]
        if len(given) != 1:
            raise ValueError("Give either sensitivity or specificity, such as sensitivity=0.9.")
        check_number(*given[0], 0, 1)
        cohort = read_cohort(X, y, groups, None, params)
        if len(cohort.classes) != 2:
            raise ValueError(
                "Only binary classification is supported. Compare one class with the rest."
            )
        if not np.bincount(cohort.codes, cohort.params.get("sample_weight")).all():
            raise ValueError("sample_weight is zero for a whole class, and a threshold needs both.")
        positive = positive_index(users_labels(cohort.classes, self.pos_label), self.pos_label)
        if (method := response_method(self.estimator)) is None:
            raise ValueError(
                "A threshold needs a classifier with probabilities or decision values."
            )

        metadata = {"groups": cohort.groups, **cohort.params}
        routed = RoutedEstimator(self.estimator, metadata)
        self.estimator_ = routed.fit(X, cohort.classes[cohort.codes], metadata)
        folds = FoldMaker(self.cv, cohort, seed=0).observed
        route = choose_route(self.estimator, cohort, per_channel=False)
        on_everyone = [(train, np.arange(len(cohort.X))) for train, _ in folds]
        predictions = held_out(route, cohort.codes, on_everyone, cohort.usable())[1]
        by_fold = predictions.scores[:, 0, positive].reshape(len(folds), -1)
        final = _score_of(positive, routed.call(self.estimator_, method, X, metadata))
        scores = np.concatenate(
            [
                _on_final_scale(own[test], own[train], final[train], method == "predict_proba")
                for own, (train, test) in zip(by_fold, folds, strict=True)
            ]
        )
        truth = np.concatenate([cohort.codes[test] == positive for _, test in folds])
        scored = ~np.isnan(scores)
        self.threshold_ = _search_threshold(
            scores[scored],
            truth[scored].astype(int),
            label=int(self.sensitivity is not None),
            target=given[0][1],
        )
        self.classes_, self._positive = cohort.classes, positive
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """Return ``pos_label`` where its score reaches ``threshold_``, and else the other class."""
        method = response_method(self.estimator)
        scores = self._call(str(method), X, params)
        reached = _score_of(self._positive, scores) >= self.threshold_
        return self.classes_[np.where(reached, self._positive, 1 - self._positive)]

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Return the estimator's probabilities, which the threshold does not change."""
        return self._call("predict_proba", X, params)

    @_inner_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """Return the estimator's decision values, which the threshold does not change."""
        return self._call("decision_function", X, params)

    def _call(self, method: str, X: Any, params: dict[str, Any]) -> Floats:
        check_is_fitted(self)
        if not params:
            return getattr(self.estimator_, method)(X)
        return RoutedEstimator(self.estimator, params).call(self.estimator_, method, X, params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing: ``groups`` for the inner folds, and what the estimator requests."""
        mapping = MethodMapping()
        for method in METHODS:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=requesting(self.estimator, ["groups"]), method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = inner.allow_nan
        tags.input_tags.three_d_array = inner.three_d_array
        return tags


def _score_of(positive: int, scores: Floats) -> Floats:
    return scores[:, positive] if scores.ndim == 2 else scores * (1 if positive else -1)


def _on_final_scale(tested: Floats, trained: Floats, final: Floats, are_proba: bool) -> Floats:
    """Move a fold's held-out scores to the scale of the model that will be thresholded.

    With a weak effect, the confidence that a model learns (its kernel weights, penalty or
    temperature) varies many times over between folds. The fold's training samples, which both
    models have seen, show by how much: their scores get the same mean and spread.
    """
    both = np.array([trained, final])[:, ~np.isnan(trained)]
    if not both.size or np.isin(*both).mean() > 0.5:
        return tested  # votes, as of neighbours or trees, share a scale, and their ties must stay
    if np.ptp(both[1]) == 0:
        return np.where(np.isnan(tested), np.nan, both[1, 0])
    both = logit(both) if are_proba else both
    if not np.isfinite(both).all():
        return tested
    (centre, new_centre), (spread, new_spread) = both.mean(axis=1), both.std(axis=1)
    stretch = new_spread / spread if np.ptp(both[0]) else 0.0
    moved = new_centre + stretch * ((logit(tested) if are_proba else tested) - centre)
    return expit(moved) if are_proba else moved


class _HeldOutScores(ClassifierMixin, BaseEstimator):
    """Hands scores that are already there to the threshold search."""

    def fit(self, X: Floats, y: ArrayLike) -> Self:
        self.classes_ = np.arange(2)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 0]


def _search_threshold(scores: Floats, truth: NDArray[Any], label: int, target: float) -> float:
    # Searching ranks finds the threshold however narrow or skewed the scores are.
    values, ranks = np.unique(scores, return_inverse=True)
    candidates = np.linspace(0, len(values), min(len(values) + 1, _MAX_THRESHOLDS)).round()
    X = ranks[:, None].astype(float)
    search = TunedThresholdClassifierCV(
        _HeldOutScores().fit(X, truth),
        scoring=make_scorer(_merit, label=label, target=target),
        thresholds=candidates,
        cv="prefit",
        refit=False,
    )
    rank = int(search.fit(X, truth).best_threshold_)
    return float(np.append(values, np.nextafter(values[-1], np.inf))[rank])


def _merit(y_true: NDArray[Any], y_pred: NDArray[Any], label: int, target: float) -> float:
    """Return the other class's rate if the target for ``label`` is met, and else -1."""
    right, own = y_true == y_pred, y_true == label
    # A cut at the k-th of n scores gets k / (n + 1) of new samples right on average, not k / n.
    met = right[own].sum() >= min(target * (own.sum() + 1) - 1e-9, own.sum())
    return float(right[~own].mean() + right[own].mean() * 1e-9) if met else -1.0
