"""Calls of the study functions, with an evaluation's samples, folds and checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn import config_context

from sklearn_fnirs import __version__
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.model_selection import (
    PermutationResult,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.model_selection._engine.fingerprint import fingerprint
from sklearn_fnirs.report._workflow.folder import ResultFolder
from sklearn_fnirs.report._workflow.forecast import (
    FEWEST_TO_TIME,
    describe_wait,
    time_one_permutation,
)
from sklearn_fnirs.report._workflow.plan import Plan
from sklearn_fnirs.report._workflow.samples import Samples

Progress = Callable[[str, int, int], None]


class Job(NamedTuple):
    """One call of a study function."""

    title: str
    study: Callable[..., Any]
    estimator: Any
    X: Floats
    keywords: dict[str, Any]


@dataclass
class Runner:
    """Runs each study on the same samples, folds and permutations."""

    samples: Samples
    plan: Plan
    folder: ResultFolder | None
    n_jobs: int | None
    progress: Progress
    notify: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        self.confounds = self.samples.confounds(self.plan.options.confounds)

    def fit(self, estimator: Any, X: Floats) -> Any:
        """Return the estimator, fitted to all samples."""
        with config_context(enable_metadata_routing=True):
            return estimator.fit(X, self.samples.y, self.samples.subjects, **self.confounds)

    def _keywords(self, job: Job) -> dict[str, Any]:
        samples, plan = self.samples, self.plan
        shared = {"groups": samples.subjects, "strata": samples.sites, "params": self.confounds}
        seeded = {"pos_label": plan.design.focus, "random_state": plan.options.seed}
        folds = {} if job.study is prevalence_study else {"cv": plan.cv}
        return job.keywords | shared | seeded | folds

    def run(self, job: Job) -> Any:
        """Return the result of a study, resumed from its checkpoint if there is one."""
        keywords, inputs = self._keywords(job), (job.estimator, job.X, self.samples.y)
        if self.folder and keywords.get("n_permutations") != 0:
            # Named after all that it depends on, so that changed settings simply start afresh.
            digest = fingerprint([__version__, job.study, *inputs, keywords])
            keywords["checkpoint"] = self.folder.checkpoint(digest)
        self.progress(job.title, 0, 0)
        show = partial(self.progress, job.title)
        return job.study(*inputs, n_jobs=self.n_jobs, progress=show, **keywords)

    def forecast(self, jobs: list[Job]) -> None:
        """Time a few permutations of each study, and say how long all will take if that is long."""
        if not self.notify or self.plan.permutations < FEWEST_TO_TIME:
            return
        self.progress("Timing", 0, 0)
        seconds = 0.0
        for job in jobs:
            keywords = self._keywords(job) | {"n_jobs": 1}
            trial = partial(job.study, job.estimator, job.X, self.samples.y, **keywords)
            seconds += job.keywords["n_permutations"] * time_one_permutation(trial)
        if sentence := describe_wait(seconds, effective_n_jobs(self.n_jobs)):
            self.notify(sentence)

    def cross_validate(self, title: str, estimator: Any) -> PermutationResult:
        """Return held-out predictions, without a test."""
        return self.run(
            Job(title, permutation_test, estimator, self.samples.X, {"n_permutations": 0})
        )
