"""The studies of an evaluation, run one after the other."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn import config_context

from sklearn_fnirs import __version__
from sklearn_fnirs._pipelines import flat_steps
from sklearn_fnirs._validation import Floats
from sklearn_fnirs.inspection import TemporalMaps, temporal_maps
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import (
    AccuracyMap,
    BiasAudit,
    CovariateResult,
    OperatingPointClassifier,
    PermutationResult,
    PrevalenceResult,
    bias_audit,
    channel_accuracy_map,
    covariate_test,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.model_selection._fingerprint import fingerprint
from sklearn_fnirs.prior_shift import PriorShiftCalibrator
from sklearn_fnirs.report._folder import ResultFolder
from sklearn_fnirs.report._forecast import FEWEST_TO_TIME, describe_wait, time_one_permutation
from sklearn_fnirs.report._options import ALPHA
from sklearn_fnirs.report._plan import Plan
from sklearn_fnirs.report._samples import MOST_CATEGORIES, Samples

Progress = Callable[[str, int, int], None]


@dataclass(eq=False, repr=False)
class Analysis:
    """The result objects behind a report. What was not asked for, or does not apply, is None."""

    study: Study
    samples: Samples
    plan: Plan
    simulated: bool
    fitted: PriorShiftCalibrator
    test: PermutationResult
    accuracy_map: AccuracyMap
    conditions: dict[str, PermutationResult] = field(default_factory=dict)
    maps: TemporalMaps | None = None
    shifted: PermutationResult | None = None
    operating_point: PermutationResult | None = None
    threshold: float | None = None
    prevalence: PrevalenceResult | None = None
    covariates: CovariateResult | None = None
    band_weights: Floats | None = None
    audit: BiasAudit | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def channel_weights(self) -> Floats:
        """Each channel's share in the model of all subjects."""
        return flat_steps(self.fitted.estimator_)[-1].channel_weights_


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


def analyse(study: Study, runner: Runner, simulated: bool) -> Analysis:
    """Run everything that the plan asks for. Warnings are kept for the report."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        analysis = _analyse(study, runner, simulated)
    messages = (str(each.message) for each in caught if issubclass(each.category, UserWarning))
    analysis.warnings = [
        message.replace("n_permutations=", "--permutations ").replace("strata", "sites")
        for message in dict.fromkeys(messages)
    ]
    return analysis


def _analyse(study: Study, runner: Runner, simulated: bool) -> Analysis:
    plan, X = runner.plan, runner.samples.X
    options, design = plan.options, plan.design
    tasks = set(study.condition[np.concatenate(runner.samples.rows)])
    if design.between and not design.conditions and len(tasks - set(design.classes)) > 1:
        warnings.warn(
            "No condition occurs in every class, so the classifier may be recognising the task.",
            stacklevel=1,
        )
    # The quick steps come first, so that a mistake in an option shows before the long wait.
    runner.progress("Fitting (the first run also compiles)", 0, 0)
    found: dict[str, Any] = {"fitted": runner.fit(plan.classifier(), X)}
    if len(design.classes) == 2 and options.kernel == "linear":
        found["maps"] = temporal_maps(
            found["fitted"], X, pos_label=design.focus, params=runner.confounds
        )
    if options.bands:
        courses = X.reshape(len(X), -1, study.X.shape[2])  # each condition on its own time axis
        banded = runner.fit(plan.band_classifier(study.sfreq), courses)
        found["band_weights"] = flat_steps(banded.estimator_)[-1].band_weights_
    jobs, conditions = _tests(study, plan, X)
    runner.forecast([*jobs.values(), *conditions.values()])
    if options.prevalence:
        found["shifted"] = runner.cross_validate("Prior shift", plan.classifier(options.prevalence))
    if options.sensitivity or options.specificity:
        targets = {"sensitivity": options.sensitivity, "specificity": options.specificity}
        inner = int(np.clip(runner.samples.fewest_subjects // 2, 2, 5))
        tuned = OperatingPointClassifier(
            plan.classifier(), pos_label=design.positive, cv=inner, **targets
        )
        found["operating_point"] = runner.cross_validate("Operating point", tuned)
        found["threshold"] = runner.fit(tuned, X).threshold_
    found["covariates"] = _test_covariates(runner)
    found |= {name: runner.run(job) for name, job in jobs.items()}
    found["conditions"] = {name: runner.run(job) for name, job in conditions.items()}
    if options.audit:
        found["audit"] = runner.run(Job("Bias audit", bias_audit, plan.classifier(), X, {}))
    return Analysis(study, runner.samples, plan, simulated, **found)


def _tests(study: Study, plan: Plan, X: Floats) -> tuple[dict[str, Job], dict[str, Job]]:
    """Return the studies that permute: by their field of ``Analysis``, and by condition."""
    model, names = plan.classifier(), plan.design.conditions
    tested = {"n_permutations": plan.permutations}
    jobs = {"test": Job("All channels", permutation_test, model, X, tested)}
    if plan.design.positive is not None:
        jobs["prevalence"] = Job("Prevalence table", prevalence_study, model, X, tested)
    mapped: dict[str, Any] = {
        "ch_names": study.ch_names,
        "alpha": ALPHA,
        "correction": plan.correction,
    }
    mapped["n_permutations"] = plan.map_permutations
    single = plan.channel_classifier()
    jobs["accuracy_map"] = Job("Channel map", channel_accuracy_map, single, X, mapped)
    parts = zip(names, np.split(X, len(names), axis=2), strict=True) if len(names) > 1 else ()
    return jobs, {
        name: Job(f"Condition {name}", permutation_test, model, own, tested)
        for name, own in parts
        if not np.isnan(own).all()
    }


def _test_covariates(runner: Runner) -> CovariateResult | None:
    """Test the covariates that vary, apart from free text and codes of single subjects."""
    samples, table = runner.samples, runner.samples.covariates
    names = [
        name
        for name, n_values in table.nunique().items()
        if n_values > 1
        and (
            name == "site"
            or n_values <= MOST_CATEGORIES
            or pd.api.types.is_numeric_dtype(table[name])
        )
    ]
    if not names:
        return None
    runner.progress("Covariates", 0, 0)
    try:
        return covariate_test(
            table.astype(dict.fromkeys(samples.coded, "category"))[names],
            samples.y,
            groups=samples.subjects,
            # No strata, and no site left out: the site is among the suspects.
            cv=runner.plan.cv if isinstance(runner.plan.cv, int) else None,
            n_permutations=runner.plan.permutations,
            alpha=ALPHA,
            n_jobs=runner.n_jobs,
            random_state=runner.plan.options.seed,
            progress=partial(runner.progress, "Covariates"),
        )
    except ValueError as error:  # a spreadsheet with a hundred columns must not stop the study
        warnings.warn(f"The covariates were not tested. {error}", stacklevel=1)
        return None
