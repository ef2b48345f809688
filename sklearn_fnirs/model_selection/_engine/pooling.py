"""Making the predictions of different folds comparable.

A class that is common among a fold's test samples is rare among its training samples, and
predictions carry that training prior, or the training mean of a score.
"""

from typing import Any, NamedTuple

import numpy as np

from sklearn_fnirs._core.runtime import Flags
from sklearn_fnirs._utils.pipelines import flat_steps
from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import NO_RESULT, divide
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._split import MIXED, Folds, subject_labels

# Classifiers whose probabilities follow the class frequencies in training. Many others, such as
# AdaBoost, do not, and cutting those at a rare class's frequency would call everyone a patient.
_FOLLOW_FREQUENCIES = {
    *("TemporalGPC", "OptodeMultiKernelGPC", "GaussianProcessClassifier", "GaussianNB"),
    *("LogisticRegression", "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"),
    *("ForestClassifier", "GradientBoostingClassifier", "HistGradientBoostingClassifier"),
    *("KNeighborsClassifier", "XGBClassifier", "LGBMClassifier", "CombinedClassifier"),
}
# These count a subject once, however many rows it has.
_COUNT_SUBJECTS = {"BaseGP", "CombinedClassifier", "CombinedRegressor"}
_WRAPPERS = {"PriorShiftCalibrator", "BaseSearchCV"}
_SET_A_PRIOR = (
    *("class_weight", "priors", "target_prior", "train_prior"),
    *("sampling_strategy", "scale_pos_weight", "is_unbalance"),
)
_ROUNDING = 1e-9


class Pooled(NamedTuple):
    """Held-out predictions, with a row for each test and a column for each model."""

    scores: Floats  # (n_rows, n_models, n_classes), or the predicted score in a last axis of 1
    calls: Indices  # (n_rows, n_models): the predicted class (0 for a score), or NO_RESULT
    levelled: Floats  # the probabilities at equal priors, or the score less the training mean


def follows_frequencies(estimator: Any) -> bool:
    """Whether a classifier's prior is left to the mix of classes that it is trained on."""
    *head, last = flat_steps(estimator)
    if any(hasattr(step, "fit_resample") for step in head):
        return False
    settings = last.get_params(deep=False)
    searched = str([settings.get("param_grid"), settings.get("param_distributions")])
    if any(np.any(settings.get(name)) or name in searched for name in _SET_A_PRIOR):
        return False
    if _is_one_of(last, _WRAPPERS):
        return follows_frequencies(last.estimator)
    return _is_one_of(last, _FOLLOW_FREQUENCIES)


def training_weights(estimator: Any, cohort: Cohort, usable: Flags) -> Floats:
    """Return how much each sample counts in each model's training prior or mean."""
    last = flat_steps(estimator)[-1]
    if _is_one_of(last, _WRAPPERS):
        return training_weights(last.estimator, cohort, usable)
    given = (each for name, each in cohort.params.items() if name.endswith("sample_weight"))
    weights, subjects = usable * np.reshape(next(given, 1.0), (-1, 1)), cohort.subjects
    if _is_one_of(last, _COUNT_SUBJECTS):
        n_rows = np.zeros(weights.shape)
        np.add.at(n_rows, subjects, weights > 0)
        whole = subject_labels(cohort.codes, subjects)[subjects] != MIXED
        weights = weights / np.where(whole[:, None], np.maximum(n_rows[subjects], 1), 1)
    return weights


def _is_one_of(estimator: Any, names: set[str]) -> bool:
    # By name, since importing all of these would take longer than many a study.
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def training_means(values: Floats, folds: Folds, weights: Floats) -> Floats:
    """Return, by test row and model, the mean of ``values`` over the fold's training rows."""
    trained = np.zeros((len(folds), len(values)))
    for row, (train, _) in zip(trained, folds, strict=True):
        row[train] = 1
    weighted = weights[:, :, None] * values[:, None]  # (sample, model, value)
    sums = (trained @ weighted.reshape(len(values), -1)).reshape(len(folds), *weighted.shape[1:])
    means = divide(sums, (trained @ weights)[..., None])
    return means.repeat([len(test) for _, test in folds], axis=0)


def at_equal_priors(proba: Floats, prior: Floats) -> Floats:
    """Return the probabilities that Bayes' rule gives with equal priors in place of ``prior``."""
    odds = divide(proba, prior, 0)
    levelled, even = divide(odds, odds.sum(axis=-1, keepdims=True)), 1 / proba.shape[-1]
    # A model that has learned nothing returns its prior. Rounding must not rank such samples.
    return np.where(np.abs(levelled - even) < _ROUNDING, even, levelled)


def likeliest(scores: Floats, answered: Flags) -> Indices:
    """Return the class with the highest score, or ``NO_RESULT``."""
    return np.where(answered, scores.argmax(axis=-1), NO_RESULT)


def by_sample(rows: Indices, pooled: Pooled, n_samples: int) -> Pooled:
    """Return each sample's mean prediction over the folds that tested it."""

    def total(values: Floats) -> Floats:
        sums = np.zeros((n_samples, *values.shape[1:]))
        np.add.at(sums, rows, np.nan_to_num(values))
        return sums

    answered = pooled.calls != NO_RESULT
    votes = total(1.0 * (pooled.calls[..., None] == np.arange(pooled.scores.shape[2])))
    counts = votes.sum(axis=2, keepdims=True)
    scores, levelled = divide(total(pooled.scores), counts), divide(total(pooled.levelled), counts)
    # The mean is called by the rule that gave the single calls. A threshold of its own votes.
    for single, mean in ((pooled.scores, scores), (pooled.levelled, levelled)):
        agrees = (likeliest(single, answered) == pooled.calls).all(axis=0)
        votes = np.where(agrees[:, None], mean, votes)
    return Pooled(scores, likeliest(votes, counts[..., 0] > 0), levelled)


def from_sites(cohort: Cohort, *, balanced: bool) -> Pooled:
    """Return the predictions of a model that knows each sample's stratum and nothing else."""
    usable, values = cohort.usable(), cohort.target_columns(cohort.codes)
    members = (cohort.sites == np.arange(cohort.sites.max() + 1)[:, None]) * usable.T * 1.0
    scores = divide(members @ values, members.sum(axis=1, keepdims=True))[cohort.sites, None]
    overall = values[usable[:, 0]].mean(axis=0)
    levelled = scores - overall if cohort.numeric else at_equal_priors(scores, overall)
    return Pooled(scores, likeliest(levelled if balanced else scores, usable), levelled)
