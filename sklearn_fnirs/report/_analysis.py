"""The studies of an evaluation, run one after the other."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from sklearn_fnirs import __version__
from sklearn_fnirs._validation import Floats
from sklearn_fnirs.inspection import TemporalMaps, _fitted_steps, temporal_maps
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
        return _fitted_steps(self.fitted)[-1].channel_weights_


@dataclass
class Runner:
    """Runs each study on the same samples, folds and permutations."""

    samples: Samples
    plan: Plan
    folder: ResultFolder | None
    n_jobs: int | None
    progress: Progress

    def __post_init__(self) -> None:
        self.confounds = self.samples.confounds(self.plan.options.confounds)

    def fit(self, estimator: Any, X: Floats) -> Any:
        """Return the estimator, fitted to all samples."""
        with config_context(enable_metadata_routing=True):
            return estimator.fit(X, self.samples.y, self.samples.subjects, **self.confounds)

    def run(
        self, title: str, study: Callable[..., Any], estimator: Any, X: Floats, **keywords: Any
    ) -> Any:
        """Return the result of a study, resumed from its checkpoint if there is one."""
        samples, plan = self.samples, self.plan
        keywords |= {"groups": samples.subjects, "strata": samples.sites, "params": self.confounds}
        keywords |= {"pos_label": plan.design.focus, "random_state": plan.options.seed}
        if study is not prevalence_study:
            keywords["cv"] = plan.cv
        if self.folder and keywords.get("n_permutations") != 0:
            # Named after all that it depends on, so that changed settings simply start afresh.
            inputs = [__version__, study, estimator, X, samples.y, keywords]
            keywords["checkpoint"] = self.folder.checkpoint(fingerprint(inputs))
        self.progress(title, 0, 0)
        show = partial(self.progress, title)
        return study(estimator, X, samples.y, n_jobs=self.n_jobs, progress=show, **keywords)

    def cross_validate(self, title: str, estimator: Any) -> PermutationResult:
        """Return held-out predictions, without a test."""
        return self.run(title, permutation_test, estimator, self.samples.X, n_permutations=0)


def analyse(study: Study, runner: Runner, simulated: bool) -> Analysis:
    """Run everything that the plan asks for. Warnings are kept for the report."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        analysis = _analyse(study, runner, simulated)
    messages = (str(each.message) for each in caught if issubclass(each.category, UserWarning))
    analysis.warnings = [
        message.replace("n_permutations=", "--permutations ") for message in dict.fromkeys(messages)
    ]
    return analysis


def _analyse(study: Study, runner: Runner, simulated: bool) -> Analysis:
    plan, X = runner.plan, runner.samples.X
    options, design = plan.options, plan.design
    tested = {"n_permutations": plan.permutations}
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
        found["band_weights"] = _fitted_steps(banded)[-1].band_weights_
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
    found["test"] = runner.run("All channels", permutation_test, plan.classifier(), X, **tested)
    if len(design.conditions) > 1:
        parts = zip(design.conditions, np.split(X, len(design.conditions), axis=2), strict=True)
        found["conditions"] = {
            name: runner.run(
                f"Condition {name}", permutation_test, plan.classifier(), own, **tested
            )
            for name, own in parts
            if not np.isnan(own).all()
        }
    if design.positive is not None:
        found["prevalence"] = runner.run(
            "Prevalence table", prevalence_study, plan.classifier(), X, **tested
        )
    if options.audit:
        found["audit"] = runner.run("Bias audit", bias_audit, plan.classifier(), X)
    found["accuracy_map"] = runner.run(
        "Channel map",
        channel_accuracy_map,
        plan.channel_classifier(),
        X,
        ch_names=study.ch_names,
        alpha=ALPHA,
        correction=plan.correction,
        n_permutations=plan.map_permutations,
    )
    return Analysis(study, runner.samples, plan, simulated, **found)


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
