"""What all permutation studies share: one analysis, repeated for each labelling."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklearn_fnirs._core.runtime import Flags, one_blas_thread
from sklearn_fnirs._utils.validation import Floats, Indices, check_number
from sklearn_fnirs.metrics._measures import NO_RESULT
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, open_checkpoint
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.cost import refuse_absurd_job
from sklearn_fnirs.model_selection._engine.design import DesignWarning, PermutationDesign
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.pooling import (
    Pooled,
    at_equal_priors,
    by_sample,
    follows_frequencies,
    from_sites,
    likeliest,
    training_means,
    training_weights,
)
from sklearn_fnirs.model_selection._engine.routes import choose_route, held_out
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._engine.scoring import PooledScorer, RegressionScorer
from sklearn_fnirs.model_selection._engine.stopping import Stopping
from sklearn_fnirs.model_selection._split import Folds


class Analysis(Protocol):
    """Turns a labelling into a statistic, learning everything anew."""

    cohort: Cohort
    compiled: bool  # it then runs in threads
    n_fits: int  # per labelling
    fit_shape: tuple[int, int]  # the samples and features of one fit
    n_values: int  # in the statistic
    settings: dict[str, Any]  # what a checkpoint must agree on, besides data and estimator

    def observe(self) -> tuple[Floats, Any]:
        """Return the statistic for the true labels, and the details behind it."""

    def statistic(self, codes: Indices) -> Floats:
        """Return the statistic for a labelling."""


class CrossValidation:
    """The analysis that scores pooled held-out predictions, once for each model."""

    def __init__(
        self,
        estimator: Any,
        cohort: Cohort,
        folds: FoldMaker,
        scorer: PooledScorer | RegressionScorer,
        *,
        per_channel: bool = False,
    ) -> None:
        self.cohort, self.folds, self.scorer = cohort, folds, scorer
        self.route = choose_route(estimator, cohort, per_channel=per_channel)
        self.usable, self.compiled = cohort.usable(per_channel), self.route.releases_gil
        self.n_values = self.usable.shape[1]
        self.n_fits = len(folds.observed) * self.n_values
        self.fit_shape = len(folds.observed[0][0]), cohort.X.size // self.usable.size
        self.settings = {
            "cv": [folds.cv, folds.observed],
            "scoring": [scorer.name, scorer.positive],
        }
        self.follows_frequencies = not cohort.numeric and follows_frequencies(estimator)
        self.weights = training_weights(estimator, cohort, self.usable)

    def observe(self) -> tuple[Floats, Pooled]:
        """Return the scores and each sample's prediction, averaged if it has several."""
        codes = self.cohort.codes
        rows, pooled = self._pool(codes, self.folds.observed, None)
        scores = self.scorer(self.cohort.target(codes)[rows], pooled)
        return scores, by_sample(rows, pooled, len(codes))

    def statistic(self, codes: Indices, models: Indices | None = None) -> Floats:
        """Return the scores for a labelling; NaN for all but ``models``, if those are given."""
        rows, pooled = self._pool(codes, self.folds(codes), models)
        return self.scorer(self.cohort.target(codes)[rows], pooled)

    def predict(self, codes: Indices) -> Pooled:
        """Return each sample's prediction for a labelling."""
        return by_sample(*self._pool(codes, self.folds(codes), None), len(codes))

    def site_chance(self) -> float:
        """Return the score of a model that knows each sample's stratum and nothing else."""
        pooled = from_sites(self.cohort, balanced=self.scorer.balanced)
        with warnings.catch_warnings(action="ignore"):  # that it never calls some class
            return float(self.scorer(self.cohort.target(self.cohort.codes), pooled)[0])

    def _pool(self, codes: Indices, folds: Folds, models: Indices | None) -> tuple[Indices, Pooled]:
        cohort = self.cohort
        target = cohort.target(codes)
        rows, (scores, calls) = held_out(self.route, target, folds, self.usable, models)
        levelled = scores
        if cohort.numeric or self.follows_frequencies:
            means = training_means(cohort.target_columns(codes), folds, self.weights)
            levelled = scores - means if cohort.numeric else at_equal_priors(scores, means)
            if self.scorer.balanced:
                calls = likeliest(levelled, calls != NO_RESULT)
        pooled = Pooled(scores, calls, levelled)
        if self.folds.n_repeats > 1:
            return np.arange(len(codes)), by_sample(rows, pooled, len(codes))
        return rows, pooled


class Outcome(NamedTuple):
    """The statistic for the true labels and for each permutation."""

    observed: Floats
    details: Any
    null: Floats  # NaN where a channel's test had stopped
    design: PermutationDesign
    notes: tuple[str, ...]


class _Permuted:
    def __init__(self, analysis: Any, seed: int, apart: Mapping[int, Analysis]) -> None:
        self.analysis, self.design, self.seed = analysis, PermutationDesign(analysis.cohort), seed
        self.apart = {position: _Permuted(each, seed, {}) for position, each in apart.items()}

    def __call__(self, index: int, wanted: Flags | None = None) -> Floats:
        codes = self.design.draw(self.seed, index)
        if wanted is None and not self.apart:
            return self.analysis.statistic(codes)
        positions = range(self.analysis.n_values) if wanted is None else np.flatnonzero(wanted)
        shared = np.array([each for each in positions if each not in self.apart], dtype=np.intp)
        values = self.analysis.statistic(codes, shared)
        for position in self.apart.keys() & set(positions):
            values[position] = self.apart[position](index)[0]
        return values


def _lengths(stopping: Stopping, observed: Floats, separately: bool, null: Floats) -> Indices:
    lengths = stopping.lengths(observed, null)
    return lengths if separately else np.full_like(lengths, lengths.max())


def study_settings(study: str, cohort: Cohort, estimator: Any) -> Mapping[str, Any]:
    """Return what every checkpoint must agree on. Subjects' names are no part of it."""
    return {
        "study": study,
        "X": cohort.X,
        "y": [cohort.classes, cohort.codes],
        "groups": cohort.subjects,
        "strata": cohort.sites,
        "params": cohort.params,
        "estimator": estimator,
    }


def run_study(
    study: str,
    analysis: Analysis,
    estimator: Any,
    *,
    n_permutations: int | Stopping,
    level: float,
    goal: str,
    seed: int,
    n_jobs: int | None,
    checkpoint: CheckpointPath,
    progress: ProgressOption,
    apart: Mapping[int, Analysis] | None = None,
) -> Outcome:
    """Run an analysis on the true and on permuted labels. Warn if no p can reach ``level``.

    The channels of a map stop separately, and the values of any other statistic together.
    ``apart`` holds, by position, the values of the statistic that need permutations of their own.
    """
    if not isinstance(n_permutations, Stopping):
        check_number("n_permutations", n_permutations, 0, integer=True)
        n_permutations = Stopping.of(n_permutations)
    least, most = stopping = n_permutations
    advice = "Ask for fewer permutations or folds"
    refuse_absurd_job(estimator, analysis, least + 1, n_jobs=n_jobs, advice=advice, n_stored=most)
    permuted = _Permuted(analysis, seed, apart or {})
    notes = permuted.design.shortcomings(most, level, goal)
    for note in notes:
        warnings.warn(note, DesignWarning, stacklevel=3)
    settings = {
        **study_settings(study, analysis.cohort, estimator),
        **analysis.settings,
        "n_permutations": most,
    }
    with open_checkpoint(checkpoint, seed, settings) as store, one_blas_thread():
        observed, details = analysis.observe()
        separately = isinstance(analysis, CrossValidation)
        null = run_tasks(
            permuted,
            most,
            observed,
            title=study.replace("_", " ").capitalize(),
            prefer_threads=analysis.compiled,
            n_jobs=n_jobs,
            progress=progress,
            checkpoint=store,
            evidence=details.scores if isinstance(details, Pooled) else None,
            lengths=partial(_lengths, stopping, observed, separately) if least < most else None,
        )
    return Outcome(observed, details, null, permuted.design, tuple(notes))
