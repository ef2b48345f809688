"""Is one model better than another?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from sklearn_fnirs._utils.validation import Floats, check_option
from sklearn_fnirs.metrics._cross_validation import MOST_INFLATION
from sklearn_fnirs.metrics._jackknife import jackknife_limits, jackknife_pvalue, leave_out_weights
from sklearn_fnirs.model_selection._baselines import Summary
from sklearn_fnirs.model_selection._engine.checkpoint import resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import Cohort, read_cohort
from sklearn_fnirs.model_selection._engine.estimators import predicts_scores
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.metadata import RoutedEstimator
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._studies.held_out import (
    HeldOut,
    cross_validation,
    predict_all,
)

_CONFIDENCE = 0.95


@dataclass(frozen=True, repr=False, eq=False)
class ModelComparison:
    """What :func:`compare_models` returns.

    The measures are ``auc``, ``balanced_accuracy`` and ``log_loss`` for classes, and ``mae``,
    ``rmse``, ``r2`` and ``correlation`` for a score. Intervals are at 95%.

    Attributes
    ----------
    reference : str
        The name of the first model.
    predictions : dict of str to ndarray
        Each sample's held-out score, or its probability of ``pos_label``. NaN where there is none.
    n_subjects : int
        The number of subjects for whom the reference has a result.
    random_state : int
        The seed that repeats this result.
    """

    reference: str
    predictions: dict[str, Floats]
    n_subjects: int
    random_state: int
    _held_out: dict[str, HeldOut]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per ``model`` and ``measure``, with its ``estimate``, ``lower`` and ``upper``."""
        return pd.concat(
            {name: each.table() for name, each in self._held_out.items()}, names=["model"]
        )

    def difference(self, first: str, second: str) -> pd.DataFrame:
        """Return the measures of one model less those of another, on the samples that both predict.

        There is a row per measure, with ``estimate``, ``lower``, ``upper`` and a two-sided
        ``pvalue``, which is not corrected for the number of models or measures.
        """
        for name in first, second:
            check_option("Each model's name", name, self._held_out)
        one, other = self._held_out[first], self._held_out[second]
        # Without a sample in common, every weight is 0 and every measure undefined.
        shared = one.scored & other.scored
        rows = shared if shared.any() else np.ones_like(shared)
        weights = leave_out_weights(one.subjects[rows]) * shared[rows]
        less, table = other.measures(rows, weights), {}
        for measure, values in one.measures(rows, weights).items():
            gap = values - less[measure]
            limits = jackknife_limits(gap, MOST_INFLATION, _CONFIDENCE)
            if not gap.any() and not np.array_equal(one.scores[rows], other.scores[rows]):
                limits = self._limits_of_a_tie(first, second, measure)
            table[measure] = gap[0], *limits, jackknife_pvalue(gap, MOST_INFLATION)
        columns = ["estimate", "lower", "upper", "pvalue"]
        return pd.DataFrame.from_dict(table, "index", columns=columns).rename_axis("measure")

    def _limits_of_a_tie(self, first: str, second: str, measure: str) -> tuple[float, float]:
        """Combine the models' own intervals, as Newcombe does, where no subject tells them apart.

        Two models that both call everyone right may still differ on other subjects.
        """
        own = self.scores.loc[[(first, measure), (second, measure)]]
        estimates, lower, upper = own.to_numpy().T
        below, above = estimates - lower, upper - estimates
        return -np.hypot(below[0], above[1]), np.hypot(above[0], below[1])

    @property
    def differences(self) -> pd.DataFrame:
        """The :meth:`difference` of the reference less each other model, by model and measure."""
        others = list(self._held_out)[1:]
        tables = {name: self.difference(self.reference, name) for name in others}
        return pd.concat(tables, names=["model"])

    def to_frame(self) -> pd.DataFrame:
        """Return the scores and the differences in one table."""
        names = {"estimate": "difference", "lower": "difference_lower", "upper": "difference_upper"}
        return self.scores.join(self.differences.rename(columns=names)).reindex(self.scores.index)

    def __repr__(self) -> str:
        table = self.to_frame().to_string(float_format="{:.3f}".format, na_rep="")
        return (
            f"Comparison on {self.n_subjects} subjects, with 95% intervals\n"
            f"Each difference is {self.reference!r} less the model of its row\n{table}"
        )


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = 10,
    n_repeats: int | None = None,
    pos_label: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: ProgressOption = "auto",
) -> ModelComparison:
    """Cross-validate several models on the same folds, and test their paired differences.

    A difference's standard error comes from leaving each subject out of the pooled predictions.
    Its variance is then doubled, because the folds share their training data.

    Parameters
    ----------
    models : dict of str to estimator
        Two or more classifiers, or regressors, by name. The first is the reference.
    X : array-like, or dict of str to array-like
        The samples, as in :func:`permutation_test`. A dict gives each model its own view of the
        same samples, such as one condition or one chromophore.
    y : array-like of shape (n_samples,)
        The labels or scores.
    groups, strata, n_repeats, pos_label, n_jobs, random_state, progress
        As in :func:`permutation_test`, which makes the same folds from the same arguments.
    cv : int, splitter, list of splits or "leave-one-site-out", default=10
        As in :func:`permutation_test`.
    params : dict, optional
        Metadata such as ``confounds``. Each model gets those that it takes.

    Returns
    -------
    ModelComparison

    Examples
    --------
    >>> from sklearn_fnirs import OptodeMultiKernelGPC
    >>> from sklearn_fnirs.datasets import make_nback
    >>> from sklearn_fnirs.model_selection import simple_baselines
    >>> cohort = make_nback(random_state=0)  # simulated
    >>> models = {"GP": OptodeMultiKernelGPC(), **simple_baselines()}
    >>> compare_models(models, cohort.X, cohort.y).differences.columns.tolist()
    ['estimate', 'lower', 'upper', 'pvalue']
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise ValueError('models must name two or more estimators: {"GP": first, "SVC": second}.')
    if len(numeric := set(map(predicts_scores, models.values()))) > 1:
        raise ValueError("The models must be all classifiers or all regressors.")
    views = X if isinstance(X, Mapping) else dict.fromkeys(models, X)
    if set(views) != set(models):
        raise ValueError(f"X names {list(views)}, but the models are {list(models)}.")
    seed = resolve_seed(random_state, None)
    cohorts = [
        read_cohort(views[name], y, groups, strata, params, numeric=any(numeric)) for name in models
    ]
    folds, reported = (
        FoldMaker(cv, cohorts[0], seed, n_repeats),
        cohorts[0].reported_class(pos_label),
    )
    analyses = [
        cross_validation(*_prepared(*each), folds, seed)
        for each in zip(models.values(), cohorts, strict=True)
    ]
    if unused := set(cohorts[0].params).difference(*(each.cohort.params for each in analyses)):
        raise ValueError(f"No model takes {sorted(unused)}. Remove it from params.")
    found = predict_all(
        analyses, list(models.values()), title="Comparing models", n_jobs=n_jobs, progress=progress
    )
    held_out, predictions = dict(zip(models, found, strict=True)), {}
    for name, each in held_out.items():
        column = each.scores[:, 0 if each.numeric else reported]
        predictions[name] = np.where(each.numeric or each.has_proba, column, np.nan)
    return ModelComparison(
        reference=next(iter(models)),
        predictions=predictions,
        n_subjects=len(np.unique(found[0].subjects[found[0].scored])),
        random_state=seed,
        _held_out=held_out,
    )


def _prepared(model: Any, cohort: Cohort) -> tuple[Any, Cohort]:
    """Keep only the metadata that the model takes, and summarise the samples once for all folds."""
    if isinstance(model, Pipeline) and isinstance(model[0], Summary):
        model, cohort = model[1:], replace(cohort, X=model[0].transform(cohort.X), columns=None)
    params = {name: value for name, value in cohort.params.items() if _takes(model, name, value)}
    return model, replace(cohort, params=params)


def _takes(model: Any, name: str, value: Any) -> bool:
    try:
        RoutedEstimator(model, {name: value})
    except ValueError:
        return False
    return True
