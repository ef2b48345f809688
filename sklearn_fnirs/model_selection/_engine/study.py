"""What all permutation studies share: one analysis, repeated for each labelling."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklearn_fnirs._core.runtime import one_blas_thread
from sklearn_fnirs._utils.validation import Floats, Indices, check_number
from sklearn_fnirs.metrics._measures import NO_RESULT, divide
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, open_checkpoint
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.cost import refuse_absurd_job
from sklearn_fnirs.model_selection._engine.design import PermutationDesign
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.routes import Predictions, choose_route, held_out
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._engine.scoring import PooledScorer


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
        scorer: PooledScorer,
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

    def observe(self) -> tuple[Floats, Predictions]:
        """Return the scores and each sample's prediction: the mean and the vote, if repeated."""
        codes = self.cohort.codes
        rows, predictions = held_out(self.route, codes, self.folds.observed, self.usable)
        votes = np.zeros((*self.usable.shape, len(self.cohort.classes)))
        sums = np.zeros_like(votes)
        np.add.at(votes, rows, predictions.calls[..., None] == np.arange(votes.shape[2]))
        np.add.at(sums, rows, np.nan_to_num(predictions.scores))
        calls = np.where(votes.any(axis=2), votes.argmax(axis=2), NO_RESULT)
        means = divide(sums, votes.sum(axis=2, keepdims=True))
        return self.scorer(codes[rows], predictions), Predictions(means, calls)

    def statistic(self, codes: Indices) -> Floats:
        """Return the scores for a labelling."""
        rows, predictions = held_out(self.route, codes, self.folds(codes), self.usable)
        return self.scorer(codes[rows], predictions)


class Outcome(NamedTuple):
    """The statistic for the true labels and for each permutation."""

    observed: Floats
    details: Any
    null: Floats
    design: PermutationDesign
    notes: tuple[str, ...]


class _Permuted:
    def __init__(self, analysis: Analysis, seed: int, apart: Mapping[int, Analysis]) -> None:
        self.analysis, self.design, self.seed = analysis, PermutationDesign(analysis.cohort), seed
        self.apart = {position: _Permuted(each, seed, {}) for position, each in apart.items()}

    def __call__(self, index: int) -> Floats:
        values = self.analysis.statistic(self.design.draw(self.seed, index))
        for position, permuted in self.apart.items():
            values[position] = permuted(index)[0]
        return values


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
    n_permutations: int,
    level: float,
    goal: str,
    seed: int,
    n_jobs: int | None,
    checkpoint: CheckpointPath,
    progress: ProgressOption,
    apart: Mapping[int, Analysis] | None = None,
) -> Outcome:
    """Run an analysis on the true and on permuted labels. Warn if no p can reach ``level``.

    ``apart`` holds, by position, the values of the statistic that need permutations of their own.
    """
    check_number("n_permutations", n_permutations, 0, integer=True)
    advice = "Ask for fewer permutations or folds"
    refuse_absurd_job(estimator, analysis, int(n_permutations) + 1, n_jobs=n_jobs, advice=advice)
    permuted = _Permuted(analysis, seed, apart or {})
    notes = permuted.design.shortcomings(n_permutations, level, goal)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    settings = {
        **study_settings(study, analysis.cohort, estimator),
        **analysis.settings,
        "n_permutations": n_permutations,
    }
    with open_checkpoint(checkpoint, seed, settings) as store, one_blas_thread():
        observed, details = analysis.observe()
        null = run_tasks(
            permuted,
            n_permutations,
            observed,
            title=study.replace("_", " ").capitalize(),
            prefer_threads=analysis.compiled,
            n_jobs=n_jobs,
            progress=progress,
            checkpoint=store,
        )
    return Outcome(observed, details, null, permuted.design, tuple(notes))
