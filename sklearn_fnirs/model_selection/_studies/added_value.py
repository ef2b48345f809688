"""Do the recordings add anything to what the clinic already knows?"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_fnirs._core.runtime import one_blas_thread
from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.model_selection._clinical import Encoding, read_clinical, regress, response
from sklearn_fnirs.model_selection._combined import (
    CombinedClassifier,
    CombinedRegressor,
    log_odds,
    subject_weights,
)
from sklearn_fnirs.model_selection._engine.checkpoint import resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.cost import refuse_absurd_job
from sklearn_fnirs.model_selection._engine.design import PermutationDesign
from sklearn_fnirs.model_selection._engine.estimators import predicts_scores
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._engine.stopping import Stopping
from sklearn_fnirs.model_selection._engine.study import CrossValidation
from sklearn_fnirs.model_selection._studies.comparison import ModelComparison, compare_models
from sklearn_fnirs.model_selection._studies.held_out import cross_validation

_SWEEPS = 50  # of swaps, from one labelling to the next
# Enough to keep the null model finite. More would weaken the link that the null has to keep.
_PENALTY = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class AddedValue:
    """What :func:`added_value` returns.

    Attributes
    ----------
    comparison : ModelComparison
        Of ``"both"``, which is the reference, ``"clinical"`` and ``"fNIRS"``.
    pvalue : float
        Against the hypothesis that the recordings tell nothing about the outcome once the clinical
        variables are known. NaN without permutations.
    n_permutations : int
        The number of permutations that were run.
    predictors : list of str
        The names of the clinical variables.
    """

    comparison: ModelComparison
    pvalue: float
    n_permutations: int
    predictors: list[str]

    def __repr__(self) -> str:
        test = f"p = {self.pvalue:.3g}, from {self.n_permutations} permutations"
        verdict = test if self.n_permutations else "not tested"
        return f"What fNIRS adds to {', '.join(self.predictors)}: {verdict}\n{self.comparison!r}"


def added_value(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    clinical: Any,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = 10,
    n_repeats: int | None = None,
    pos_label: Any = None,
    n_permutations: int | str = "auto",
    max_permutations: int = 1000,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: ProgressOption = "auto",
) -> AddedValue:
    """Compare clinical variables alone, fNIRS alone and both, and test what fNIRS adds.

    The test permutes the outcomes so that they keep their link to the clinical variables: subjects
    who are clinically alike trade outcomes readily, and others seldom. For each permutation the
    estimator is cross-validated anew, and the statistic is how well its predictions follow what a
    regression on the clinical variables leaves unexplained.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``, or regressor
        The model of the recordings.
    X : array-like
        The samples, as in :func:`permutation_test`.
    y : array-like of shape (n_samples,)
        Labels of two classes, or scores.
    clinical : DataFrame or dict of columns
        A row per sample. Columns of text or of the category type are categories.
        Cells may be empty.
    groups, strata, pos_label, max_permutations, params, n_jobs, random_state, progress
        As in :func:`permutation_test`.
    cv : int, splitter, list of splits or "leave-one-site-out", default=10
        As in :func:`permutation_test`.
    n_repeats : int, optional
        Repeats the comparison's cross-validation. The test uses the first dealing of the folds.
    n_permutations : int or "auto", default="auto"
        As in :func:`permutation_test`.

    Returns
    -------
    AddedValue
    """
    stopping = Stopping.of(n_permutations, max_permutations)
    cohort = read_cohort(X, y, groups, strata, params, numeric=predicts_scores(estimator))
    table, seed = read_clinical(clinical, len(cohort.X)), resolve_seed(random_state, None)
    folds = FoldMaker(cv, cohort, seed, n_repeats and 1)
    analysis = cross_validation(estimator, cohort, folds, seed)
    advice = "Ask for fewer permutations or folds"
    refuse_absurd_job(
        estimator,
        analysis,
        stopping.least + 1,
        n_jobs=n_jobs,
        advice=advice,
        n_stored=stopping.most,
    )
    combined = CombinedRegressor if cohort.numeric else CombinedClassifier
    comparison = compare_models(
        {"both": combined(estimator), "clinical": combined(None), "fNIRS": estimator},
        X,
        y,
        groups=groups,
        strata=strata,
        cv=cv if isinstance(cv, str | int | None) else folds.cv,
        n_repeats=n_repeats,
        pos_label=pos_label,
        params={**cohort.params, "clinical": table},
        n_jobs=n_jobs,
        random_state=seed,
        progress=False,
    )
    with one_blas_thread():
        test = _ConditionalTest(analysis, table, seed)
        observed = test.statistic(cohort.codes)
    null = run_tasks(
        test,
        stopping.most,
        observed,
        title="Added value",
        prefer_threads=analysis.compiled,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=None,
        lengths=partial(stopping.lengths, observed) if stopping.least < stopping.most else None,
    )
    return AddedValue(comparison, float(stopping.pvalue(observed, null)[0]), len(null), list(table))


class _ConditionalTest:
    """A conditional permutation test: labellings are as likely as the clinical variables say."""

    def __init__(self, analysis: CrossValidation, table: pd.DataFrame, seed: int) -> None:
        cohort = analysis.cohort
        self.analysis, self.design, self.seed = analysis, PermutationDesign(cohort), seed
        self.logistic, self.weights = not cohort.numeric, subject_weights(cohort)
        self.values = cohort.classes / cohort.y.std() if cohort.numeric else np.arange(2.0)
        if cohort.numeric:
            self.values -= self.values[cohort.codes].mean()
        sites = np.eye(cohort.sites.max() + 1)[cohort.sites]
        self.columns = np.column_stack([sites, Encoding.of(table).standardised(table)[0]])

        # The log likelihood of either regression is the sum of natural parameter times outcome.
        target = self.values[cohort.codes]
        natural = self._explain(target, self.weights, logistic=self.logistic)
        if cohort.numeric:
            n_free = max(self.weights.sum() - np.linalg.matrix_rank(self.columns), 1)
            natural /= max(self.weights @ (target - natural) ** 2 / n_free, np.finfo(float).eps)
        units = self.design.unit_of
        self.natural = np.bincount(units, natural) / np.bincount(units)
        # All chains start from one that has left the true labels. That makes the true labels
        # exchangeable with their ends, however short they are (Besag and Clifford, 1989).
        self.hub = self._swapped(self.design.labels, np.random.default_rng([seed, 0, 3]))

    def __call__(self, index: int) -> Floats:
        labels = self._swapped(self.hub, np.random.default_rng([self.seed, index + 1]))
        return self.statistic(labels[self.design.unit_of])

    def statistic(self, codes: Indices) -> Floats:
        """Return the score statistic for adding the held-out predictions to the regression."""
        levelled = self.analysis.predict(codes).levelled[:, 0]
        signal = log_odds(levelled) if self.logistic else levelled[:, 0]
        weights, target = self.weights * ~np.isnan(signal), self.values[codes]
        linear = self._explain(target, weights, logistic=self.logistic)
        fitted, variance = response(linear, logistic=self.logistic)
        signal = np.nan_to_num(signal)
        signal = divide(signal - signal.mean(), signal.std(), 0)
        signal -= self._explain(signal, weights * variance, logistic=False)
        spread = np.sqrt(weights * variance @ signal**2)
        return np.atleast_1d(divide(weights * (target - fitted) @ signal, spread, 0))

    def _explain(self, target: Floats, weights: Floats, *, logistic: bool) -> Floats:
        penalty = np.full(self.columns.shape[1], _PENALTY)
        return self.columns @ regress(self.columns, target, weights, penalty, logistic=logistic)

    def _swapped(self, labels: Indices, rng: np.random.Generator) -> Indices:
        """Pair the units of each block at random, and swap each pair's labels by their odds."""
        labels, blocks = labels.copy(), self.design.blocks
        ordered = np.sort(blocks)
        even = (np.arange(len(blocks)) - ordered.searchsorted(ordered)) % 2 == 0
        starts = np.flatnonzero(even[:-1] & (ordered[:-1] == ordered[1:]))
        for _ in range(_SWEEPS):
            order = np.lexsort((rng.random(len(blocks)), blocks))
            a, b = order[starts], order[starts + 1]
            gain = (self.natural[a] - self.natural[b]) * (
                self.values[labels[b]] - self.values[labels[a]]
            )
            swap = rng.logistic(size=len(starts)) < gain
            labels[a[swap]], labels[b[swap]] = labels[b[swap]], labels[a[swap]]
        return labels
