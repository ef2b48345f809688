"""Calls of the study functions, with an evaluation's samples, folds and checkpoints."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs import __version__
from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.model_selection import permutation_test
from sklearn_fnirs.model_selection._engine.checkpoint import OutdatedCheckpoint
from sklearn_fnirs.model_selection._engine.fingerprint import fingerprint
from sklearn_fnirs.model_selection._engine.metadata import RoutedEstimator
from sklearn_fnirs.report._workflow.folder import ResultFolder
from sklearn_fnirs.report._workflow.options import Progress
from sklearn_fnirs.report._workflow.plan import Plan
from sklearn_fnirs.report._workflow.samples import Samples

# The fields of the studies' results that have a row for each sample.
_PER_SAMPLE = (
    *("proba", "class_proba", "balanced_proba", "y_pred", "y_true"),
    *("std", "train_mean", "subjects", "strata"),
)


@dataclass(frozen=True)
class Job:
    """One call of a study function. The runner adds ``y`` and what all studies share."""

    title: str
    study: Callable[..., Any]
    inputs: tuple[Any, ...]
    keywords: Mapping[str, Any] = field(default_factory=dict)


class Runner:
    """Runs each study on the same samples, folds and permutations.

    Its ``samples`` stand in an order that depends on their values alone, and its subjects are
    numbered in that order, so that neither IDs nor the order of a table can change a result.
    """

    def __init__(
        self,
        samples: Samples,
        plan: Plan,
        folder: ResultFolder | None,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self.plan, self.folder, self.n_jobs, self.progress = plan, folder, n_jobs, progress
        self.order = order = _order_by_values(samples)
        self.samples = replace(
            samples,
            X=samples.X[order],
            y=samples.y[order],
            subjects=pd.factorize(samples.subjects[order])[0],
            covariates=samples.covariates.iloc[order].reset_index(drop=True),
            rows=[samples.rows[index] for index in order],
        )
        self.confounds = self.samples.confounds(plan.options.confounds)
        self.clinical = self.samples.clinical(plan.options.predictors)

    def fit(self, estimator: Any, X: Floats, **metadata: Any) -> Any:
        """Return a copy of the estimator, fitted to all samples."""
        metadata |= {"groups": self.samples.subjects, **self.confounds}
        return RoutedEstimator(estimator, metadata).fit(X, self.samples.y, metadata)

    def bind(self, job: Job) -> partial[Any]:
        """Return the job's call, with those of the shared keywords that its study takes."""
        samples, plan = self.samples, self.plan
        shared = {
            "groups": samples.subjects,
            "strata": samples.sites,
            "params": self.confounds,
            "pos_label": plan.design.focus if plan.design.classes else None,
            "numeric": bool(plan.design.score),
            "random_state": plan.options.seed,
            "cv": plan.cv,
            "n_repeats": plan.repeats,
        }
        taken = shared.keys() & inspect.signature(job.study).parameters
        keywords = {name: shared[name] for name in sorted(taken)} | dict(job.keywords)
        return partial(job.study, *job.inputs, samples.y, **keywords)

    def run(self, job: Job) -> Any:
        """Return the result of a study, resumed from its checkpoint if there is one."""
        self.progress(job.title, 0, 0)
        call = self.bind(job)
        start = partial(call, n_jobs=self.n_jobs, progress=partial(self.progress, job.title))
        resumable = "checkpoint" in inspect.signature(job.study).parameters
        if not (self.folder and resumable) or job.keywords.get("n_permutations") == 0:
            return self._in_given_order(start())
        # Named after all that it depends on, so that changed settings simply start afresh.
        path = self.folder.checkpoint(
            fingerprint([__version__, job.study, *call.args, call.keywords])
        )
        try:
            return self._in_given_order(start(checkpoint=path))
        except OutdatedCheckpoint:
            path.replace(path.with_suffix(".outdated"))
            return self._in_given_order(start(checkpoint=path))

    def cross_validate(self, title: str, estimator: Any, **metadata: Any) -> Any:
        """Return held-out predictions, without a test."""
        keywords = {"n_permutations": 0, "params": self.confounds | metadata}
        return self.run(Job(title, permutation_test, (estimator, self.samples.X), keywords))

    def _in_given_order(self, result: Any) -> Any:
        own, back = getattr(result, "__dict__", {}), np.argsort(self.order)
        changes = {name: own[name][back] for name in _PER_SAMPLE if own.get(name) is not None}
        return replace(result, **changes) if changes else result


def _order_by_values(samples: Samples) -> Indices:
    """Sort by a projection of the signals, which a unit or a rounding error leaves in order."""
    by_channel, by_time = (np.cos(np.arange(n) ** 1.5) for n in samples.X.shape[1:])
    own = pd.Series([by_channel @ np.nan_to_num(sample) @ by_time for sample in samples.X])
    subject = own.groupby(samples.subjects).transform("sum")
    keys = pd.concat([subject, own, pd.Series(samples.y), samples.covariates], axis=1)
    keys.columns = range(keys.shape[1])
    return keys.sort_values(list(keys.columns)).index.to_numpy()
