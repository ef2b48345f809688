"""The studies of an evaluation, run one after the other."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib import effective_n_jobs

from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import (
    OperatingPointClassifier,
    added_value,
    bias_audit,
    permutation_test,
    prevalence_study,
    subject_learning_curve,
)
from sklearn_fnirs.model_selection._engine.design import DesignWarning
from sklearn_fnirs.report._workflow import quality
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.comparisons import Comparison, by_condition, compare
from sklearn_fnirs.report._workflow.forecast import (
    FEWEST_TO_TIME,
    Notify,
    Wait,
    fit_and_forecast,
    forecast,
)
from sklearn_fnirs.report._workflow.locations import locate, map_job, weigh_bands
from sklearn_fnirs.report._workflow.performance import Classification, Performance, performance_of
from sklearn_fnirs.report._workflow.plan import SIDE_PERMUTATIONS
from sklearn_fnirs.report._workflow.runner import Job, Runner
from sklearn_fnirs.report._workflow.samples import Samples

_FEWEST_FOR_A_CURVE = 10  # subjects of each class
_TYPICAL_FOR_A_MAP = 300  # permutations per channel, when the null ones stop early
_WITHOUT_PERMUTING = 5  # cross-validations or so: the answer, the comparisons, the learning curve


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """Yield a list that holds, at the end, the warnings for the report."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        # The report says these in the command's own terms.
        warnings.simplefilter("ignore", DesignWarning)
        yield messages
    messages += dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning))


def analyse(
    study: Study,
    samples: Samples,
    runner: Runner,
    *,
    simulated: bool,
    read_hbr: Callable[[], Study | None],
    notify: Notify | None,
) -> Analysis:
    """Run everything that the plan asks for."""
    plan, X = runner.plan, runner.samples.X
    options, design, model = plan.options, plan.design, plan.model()
    side = {"n_permutations": plan.permutations(SIDE_PERMUTATIONS)}
    stopping = {"n_permutations": plan.permutations("auto")}
    most = {"max_permutations": plan.most_permutations}
    main = Job("Main test", permutation_test, (model, X), stopping | most)
    conditions = {
        name: Job(f"Condition {name}", permutation_test, (model, own), side)
        for name, own in by_condition(design.conditions, X).items()
    }
    chance_rows = {"n_permutations": plan.permutations(0 if plan.costly else SIDE_PERMUTATIONS)}
    prevalence = Job("Prevalence table", prevalence_study, (model, X), chance_rows)
    jobs = [main, *conditions.values()] + [prevalence] * (design.positive is not None)
    n_cores = effective_n_jobs(runner.n_jobs)

    # The quick steps come first, so that a mistake in an option shows before the long wait.
    runner.progress("Fitting", 0, 0)
    n_fits = (sum(map(_count, jobs)) + _WITHOUT_PERMUTING) * plan.n_folds * plan.repeats
    fit = partial(runner.fit, model, X)
    fitted = fit_and_forecast(fit, n_fits / n_cores, notify) if notify else fit()
    band_weights = weigh_bands(study, runner)
    mapping = map_job(study, runner)
    if notify and _count(main) >= FEWEST_TO_TIME:
        runner.progress("Timing", 0, 0)
        if study.kind == "responses":  # other maps fit nothing, and are quick
            jobs.insert(1, mapping)
        forecast([Wait(runner.bind(j), _count(j)) for j in jobs if _count(j)], n_cores, notify)

    test = runner.run(main)
    saved, threshold, combined, tuned = _saved_model(runner, fitted)
    comparisons, gain = compare(study, runner, read_hbr), None
    if runner.clinical:
        keywords = runner.clinical | stopping | {"max_permutations": 2 * SIDE_PERMUTATIONS}
        gain = runner.run(Job("Added value", added_value, (model, X), keywords))
        comparisons["predictors"] = Comparison(gain.comparison, comparisons["baselines"].measure)
    curve = Job("Learning curve", subject_learning_curve, (model, X))
    large_enough = samples.fewest_subjects >= _FEWEST_FOR_A_CURVE * (2 if design.score else 1)
    audit = Job("Bias audit", bias_audit, (model, X))
    return Analysis(
        study=study,
        samples=samples,
        plan=plan,
        simulated=simulated,
        test=test,
        performance=performance_of(test, plan.design, plan.options.prevalence),
        term_weights=fitted_steps(fitted)[-1].term_weights_,
        fitted=saved,
        threshold=threshold,
        combined=combined,
        tuned=tuned if isinstance(tuned, Classification) else None,
        added_value=gain,
        comparisons=comparisons,
        conditions={name: runner.run(job) for name, job in conditions.items()},
        learning_curve=runner.run(curve) if large_enough else None,
        prevalence=runner.run(prevalence) if design.positive is not None else None,
        locations=locate(study, runner, mapping, fitted, band_weights),
        audit=runner.run(audit) if options.audit else None,
        covariates=quality.screen_covariates(runner),
        nuisances=quality.screen_nuisances(study, runner),
        missingness=None
        if design.score
        else quality.compare_missingness(study, samples, design.classes),
        protocol_differences={} if design.score else quality.compare_protocols(study, samples),
        warnings=[],
    )


def _count(job: Job) -> int:
    """Return the permutations that a job may run."""
    count = job.keywords["n_permutations"]
    return job.keywords.get("max_permutations", _TYPICAL_FOR_A_MAP) if count == "auto" else count


def _saved_model(
    runner: Runner, fitted: Any
) -> tuple[Any, float | None, Performance | None, Performance | None]:
    """Return the model and its threshold, and how its clinical variables and its threshold did."""
    plan, X, clinical = runner.plan, runner.samples.X, runner.clinical
    model, threshold, combined, tuned = plan.model(), None, None, None
    if clinical:
        model = plan.combined_model()
        fitted = runner.fit(model, X, **clinical)
        result = runner.cross_validate("With the clinical variables", model, **clinical)
        combined = performance_of(result, plan.design, plan.options.prevalence)
    targets = {"sensitivity": plan.options.sensitivity, "specificity": plan.options.specificity}
    if any(targets.values()):
        model = OperatingPointClassifier(
            model, pos_label=plan.design.positive, cv=plan.inner_folds, **targets
        )
        threshold = runner.fit(model, X, **clinical).threshold_
        result = runner.cross_validate("Operating point", model, **clinical)
        tuned = performance_of(result, plan.design, plan.options.prevalence)
    return fitted, threshold, combined, tuned
