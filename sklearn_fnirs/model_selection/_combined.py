"""One prediction from the recordings and the clinical variables together."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.pipelines import requesting
from sklearn_fnirs._utils.validation import Floats, unwrap_epochs
from sklearn_fnirs.model_selection._clinical import Encoding, read_clinical, regress
from sklearn_fnirs.model_selection._engine.cohort import Cohort, read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.metadata import RoutedEstimator
from sklearn_fnirs.model_selection._studies.held_out import cross_validation
from sklearn_fnirs.prior_shift._priors import frequencies

# The signal's weight is 1 if it is independent of the clinical variables, and 0 if it repeats them.
_WEIGHT_PRIOR_MEAN, _WEIGHT_PRIOR_SD = 0.5, 0.5
_SUREST = 1e-6  # a probability of 0 or 1 has no log odds


def log_odds(proba: Floats) -> Floats:
    """Return the log odds of the second of two classes."""
    return logit(proba[..., 1].clip(_SUREST, 1 - _SUREST))


def subject_weights(cohort: Cohort) -> Floats:
    """Return weights under which each subject counts once, however many rows it has."""
    return 1 / np.bincount(cohort.subjects)[cohort.subjects]


class _Combined(MetaEstimatorMixin, BaseEstimator):
    __metadata_request__fit: ClassVar = {"clinical": True, "groups": True}
    __metadata_request__predict: ClassVar = {"clinical": True}
    _method: ClassVar[str]

    def __init__(self, estimator: Any, *, cv: Any = 5) -> None:
        self.estimator = estimator
        self.cv = cv

    def _fit(self, cohort: Cohort, X: Any, clinical: Any) -> Floats:
        """Fit both parts, and return the fitted log odds or scores of the training samples."""
        table = read_clinical(clinical, len(cohort.X))
        encoding, target = Encoding.of(table), cohort.target(cohort.codes).astype(float)
        columns, scales = encoding.standardised(table)
        self.estimator_, signal = None, np.zeros(len(target))
        if self.estimator is not None:
            metadata = {"groups": cohort.groups, **cohort.params}
            signal = self._held_out_signal(cohort)
            self.estimator_ = RoutedEstimator(self.estimator, metadata).fit(X, cohort.y, metadata)

        # A score is standardised, so that the same penalties suit any unit.
        centre, unit = (target.mean(), target.std()) if cohort.numeric else (0.0, 1.0)
        design = np.column_stack([(signal - centre) / unit, np.ones(len(target)), columns])
        penalty = np.concatenate([[_WEIGHT_PRIOR_SD**-2, 0], np.ones(len(scales))])
        weights = subject_weights(cohort) * cohort.params.get("sample_weight", 1)
        target, logistic = (target - centre) / unit, not cohort.numeric
        offset = _WEIGHT_PRIOR_MEAN * design[:, 0]
        coef = regress(design, target, weights, penalty, logistic=logistic, offset=offset)
        coef[0] += _WEIGHT_PRIOR_MEAN
        if coef[0] < 0 or self.estimator is None:  # held-out noise runs against the labels
            coef[:] = 0, *regress(design[:, 1:], target, weights, penalty[1:], logistic=logistic)

        self.signal_weight_ = float(coef[0])
        self.intercept_ = float(centre * (1 - coef[0]) + unit * coef[1])
        effects = iter((unit * coef[2:] / scales).tolist())
        self.slopes_ = {name: [mean, next(effects)] for name, mean in encoding.centres.items()}
        self.levels_ = {
            name: {level: next(effects) for level in levels}
            for name, levels in encoding.levels.items()
        }
        return centre + unit * design @ coef

    def _held_out_signal(self, cohort: Cohort) -> Floats:
        analysis = cross_validation(self.estimator, cohort, FoldMaker(self.cv, cohort, 0), 0)
        levelled = analysis.observe()[1].levelled[:, 0]
        if cohort.numeric:
            return np.nan_to_num(levelled[:, 0]) + cohort.y.mean()
        prior = 0.0 if analysis.follows_frequencies else log_odds(self.class_prior_)
        return np.nan_to_num(log_odds(levelled) - prior)

    def _linear(self, X: Any, clinical: Any, params: dict[str, Any]) -> Floats:
        check_is_fitted(self)
        table = read_clinical(clinical, len(unwrap_epochs(X)))
        centres = {name: centre for name, (centre, _) in self.slopes_.items()}
        effects = [slope for _, slope in self.slopes_.values()]
        effects += [effect for levels in self.levels_.values() for effect in levels.values()]
        linear = self.intercept_ + Encoding(centres, self.levels_).columns(table) @ effects
        if self.estimator_ is None:
            return linear
        signal = RoutedEstimator(self.estimator_, params).call(
            self.estimator_, self._method, X, params
        )
        if self._method == "predict_proba":
            signal = log_odds(signal) - log_odds(self.class_prior_)
        return linear + self.signal_weight_ * signal

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing: ``clinical`` and ``groups``, and what the estimator requests."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.estimator is None:
            return router
        mapping = MethodMapping().add(caller="fit", callee="fit")
        for caller in {"predict", self._method}:
            mapping.add(caller=caller, callee=self._method)
        return router.add(estimator=requesting(self.estimator, ["groups"]), method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


class CombinedClassifier(ClassifierMixin, _Combined):
    """Predict one of two classes from the recordings and from clinical variables.

    A logistic regression weighs the clinical variables and the estimator's log odds, which it takes
    from inner folds so that they are no surer than for a new subject.

    Parameters
    ----------
    estimator : classifier or None
        The model of the recordings, with ``predict_proba``. None uses the clinical variables alone.
    cv : int or splitter, default=5
        The inner folds. A number gives stratified folds that keep subjects whole.

    Attributes
    ----------
    estimator_ : classifier or None
        Fitted on all the training data.
    classes_ : ndarray of shape (2,)
        The sorted classes. The terms below add up to the log odds of the second.
    class_prior_ : ndarray of shape (2,)
        The classes' shares in training, for which the probabilities hold.
    intercept_ : float
        The constant term.
    signal_weight_ : float
        Multiplies the estimator's log odds less those of ``class_prior_``. It is never negative.
    slopes_ : dict of str to [float, float]
        Each number's centre, and its slope from there. A missing value adds nothing.
    levels_ : dict of str to dict
        What each level of a category adds. A missing or new level adds nothing.
    """

    __metadata_request__predict_proba: ClassVar = {"clinical": True}
    _method = "predict_proba"

    def fit(
        self, X: Any, y: ArrayLike, clinical: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the estimator and the regression.

        Parameters
        ----------
        X : array-like
            The samples, as the estimator takes them.
        y : array-like of shape (n_samples,)
            Labels of two classes.
        clinical : DataFrame or dict of columns
            A row per sample. Columns of text or of the category type are categories.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject.
        **params
            Metadata such as ``confounds``, for the estimator.
        """
        cohort = read_cohort(X, y, groups, None, params)
        if len(cohort.classes) != 2:
            raise ValueError("Clinical predictors need two classes or a score. Choose two classes.")
        if not (self.estimator is None or hasattr(self.estimator, "predict_proba")):
            raise TypeError("estimator must have predict_proba. Wrap it in CalibratedClassifierCV.")
        weights = subject_weights(cohort) * cohort.params.get("sample_weight", 1)
        self.classes_, self.class_prior_ = cohort.classes, frequencies(cohort.codes, weights)
        self._fit(cohort, X, clinical)
        return self

    def predict_proba(self, X: Any, clinical: Any = None, **params: Any) -> Floats:
        """Return each class's probability, in the order of ``classes_``."""
        return expit(np.outer(self._linear(X, clinical, params), [-1, 1]))

    def predict(self, X: Any, clinical: Any = None, **params: Any) -> NDArray[Any]:
        """Return each sample's more probable class."""
        likelier = self.predict_proba(X, clinical, **params).argmax(axis=1)
        return self.classes_[likelier]


class CombinedRegressor(RegressorMixin, _Combined):
    """Predict a score from the recordings and from clinical variables.

    This is :class:`CombinedClassifier` with a linear regression in place of the logistic one.

    Parameters
    ----------
    estimator : regressor or None
        The model of the recordings. None uses the clinical variables alone.
    cv : int or splitter, default=5
        The inner folds. A number gives folds that keep subjects whole.

    Attributes
    ----------
    estimator_, intercept_, slopes_, levels_
        As in :class:`CombinedClassifier`. The terms add up to the score.
    signal_weight_ : float
        Multiplies the estimator's predicted score.
    residual_std_ : float
        The standard deviation of a new subject's score around its prediction.
    """

    __metadata_request__predict: ClassVar = {"clinical": True, "return_std": UNUSED}
    _method = "predict"

    def fit(
        self, X: Any, y: ArrayLike, clinical: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the estimator and the regression, as :meth:`CombinedClassifier.fit` does."""
        cohort = read_cohort(X, y, groups, None, params, numeric=True)
        errors, weights = cohort.y - self._fit(cohort, X, clinical), subject_weights(cohort)
        # Fitted coefficients make the training errors smaller, and a new subject's larger.
        n, n_coef = (
            weights.sum(),
            2 + len(self.slopes_) + sum(len(v) - 1 for v in self.levels_.values()),
        )
        self.residual_std_ = float(
            np.sqrt(weights @ errors**2 / max(n - n_coef, 1) * (1 + n_coef / n))
        )
        return self

    def predict(
        self, X: Any, clinical: Any = None, return_std: bool = False, **params: Any
    ) -> Floats | tuple[Floats, Floats]:
        """Return each sample's score and, with ``return_std``, its standard deviation."""
        scores = self._linear(X, clinical, params)
        return (scores, np.full(len(scores), self.residual_std_)) if return_std else scores
