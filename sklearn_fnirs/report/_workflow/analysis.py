"""The studies of an evaluation, run one after the other."""

import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.pipelines import flat_steps
from sklearn_fnirs._utils.validation import Floats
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
from sklearn_fnirs.prior_shift import PriorShiftCalibrator
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.plan import Plan
from sklearn_fnirs.report._workflow.runner import Job, Runner
from sklearn_fnirs.report._workflow.samples import MOST_CATEGORIES, Samples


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
        tuned = OperatingPointClassifier(
            plan.classifier(), pos_label=design.positive, cv=plan.inner_folds, **targets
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
