"""The methods paragraphs."""

from collections.abc import Iterator

from sklearn_fnirs.report._render.nouns import cohort, combination, nouns, units, validation
from sklearn_fnirs.report._render.results import versions
from sklearn_fnirs.report._render.terms import term_words
from sklearn_fnirs.report._render.wording import exact_percent, join
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.locations import MAP_WINDOWS
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.performance import Classification, Performance

CORRECTIONS = {
    "fdr": "the false discovery rate",
    "max": "the family-wise error rate, by the best result of each permutation",
}


def paragraphs(analysis: Analysis) -> list[str]:
    """Return the paragraphs on the data, the model, the statistics and the further analyses."""
    parts = _data, _model, _statistics, _further
    return [" ".join(filter(None, part(analysis))) for part in parts]


def _data(analysis: Analysis) -> Iterator[str]:
    study, words = analysis.study, nouns(analysis)
    simulated = "simulated " if analysis.simulated else ""
    yield (
        f"The analysis used {len(study.ch_names):,} {simulated}{words.channel}s from "
        f"{cohort(analysis)}."
    )
    yield from study.recipe["description"]
    if n_rows := analysis.rows_left_out:
        yield f"{n_rows} {words.row}s of other classes, or of unshared conditions, were not used."
    yield combination(analysis)


def _model(analysis: Analysis) -> Iterator[str]:
    options, score = analysis.plan.options, analysis.design.score
    if options.confounds:
        each = {"features": "feature", "continuous": "connection"}.get(
            analysis.study.kind, "time point"
        )
        yield f"The effect of {join(options.confounds)} was regressed out of every {each}."
    if options.paper:
        yield "Time points were selected by ANOVA (p < 0.05)."
    terms = [f"{name} ({term_words(name).meaning})" for name in analysis.term_weights]
    committee = len(analysis.term_weights.keys() - {"rbf"}) > 1
    likelihood = "Gaussian likelihood" if score else "probit likelihood, expectation propagation"
    model = f"Gaussian process {'regressor' if score else 'classifier'}"
    model = f"committee of {model}s" if committee else model
    yield (
        f"The model, chosen in advance, was a {model} ({likelihood}; see Hahn et al., 2013), "
        + ("with one for each view of the data:" if committee else "on this view of the data:")
        + f" {join(terms)}. Kernel weights maximised the evidence"
        + ("." if options.paper else " under a log-normal hyperprior, with no grid search.")
    )
    if not options.paper:
        fitted = ["the members' weights"] * committee + ["the model's confidence"] * (not score)
        if fitted:
            yield f"Leave-one-subject-out predictions in each training set decided {join(fitted)}."
        yield f"A {nouns(analysis).channel} far outside its training range counted as missing."
    if not score:
        if options.class_weight:
            yield "The classes had equal weight in training."
        yield "Probabilities were shifted to equally common classes; the likeliest was the result."
    if options.predictors:
        yield (
            f"The saved model combines that model's output with {join(options.predictors)} by "
            f"{'linear' if score else 'logistic'} regression, fitted on inner folds."
        )
    for name in ("sensitivity", "specificity"):
        if aim := getattr(options, name):
            yield f"A threshold for a {name} of {aim:g} was chosen on inner folds."
    yield "The saved model (model.npz) was fitted to all subjects."


def _statistics(analysis: Analysis) -> Iterator[str]:
    plan, unit = analysis.plan, units(analysis)
    yield f"Performance was estimated by {validation(analysis)}, on the pooled predictions."
    if plan.repeats > 1:
        yield "Each sample's predictions were averaged over the repeats."
    kept = (
        "Subjects were kept whole" if unit == "subjects" else f"The {unit}' subjects were unknown"
    )
    yield (
        f"{kept}, and everything was learned inside each fold. The 95% intervals resample "
        f"{unit} ({'' if plan.design.score else 'a Bayesian bootstrap for rates and losses, else '}"
        "a jackknife), with the variance raised by up to a factor of two because the folds share "
        "training data. Except for rates and the calibration intercept, the favourable limit was "
        "extended by half a standard error, because pooled folds understate the final model."
    )
    yield from measures(analysis.performance)
    if analysis.learning_curve is not None:
        yield "The learning curve repeated the cross-validation with fewer training subjects."
    if analysis.n_permutations:
        scheme = f"between {unit}" if analysis.design.between else "within each subject"
        scheme += "" if analysis.samples.sites is None else ", within each site"
        measure, of = ("R²", "scores") if analysis.design.score else ("Balanced accuracy", "labels")
        yield (
            f"{measure} was tested at the one-sided {ALPHA:g} level against "
            f"{analysis.n_permutations:,} permutations of the {of} ({scheme}), each with the "
            "whole cross-validation repeated."
        )
        if plan.options.permutations is None:
            yield "A test stopped early once it could not succeed (Besag and Clifford, 1991)."


def measures(performance: Performance) -> Iterator[str]:
    """Yield how calibration and clinical utility were measured."""
    if not isinstance(performance, Classification) or performance.calibration is None:
        return
    yield (
        "The calibration slope and intercept came from logistic regression of the class on the "
        "predicted log odds, with the classes weighted equally."
    )
    if performance.decision_curve is not None:
        yield (
            "Predictive values and the net benefit of the decision curve were computed for a "
            f"prevalence of {exact_percent(performance.stated_prevalence)}."
        )


def _further(analysis: Analysis) -> Iterator[str]:
    baselines, locations = analysis.comparisons["baselines"].models[1:], analysis.locations
    yield (
        f"The baselines ({join([f'“{model.name}”' for model in baselines])}) and any other models "
        "were compared with the chosen model on the same folds, by a t-test on the jackknife "
        "variance of each paired difference, doubled because the folds share training data."
    )
    if analysis.added_value and analysis.added_value.n_permutations:
        yield (
            f"A conditional permutation test ({analysis.added_value.n_permutations:,} "
            "permutations), which keeps the link between the outcome and the clinical variables, "
            "asked whether held-out fNIRS predictions explain what those variables leave open."
        )
    yield {
        "features": "Each feature was ranked by its rank correlation with the outcome.",
        "continuous": "Each connection (the correlation of two channels over time) was described "
        "by its rank correlation with the outcome, and each channel by the root mean square of "
        "these over its connections.",
        "responses": "For the map, each channel had its own linear model"
        + ("." if analysis.design.score else ", after ANOVA selection of time points."),
    }[analysis.study.kind]
    finer = len(analysis.study.times) > MAP_WINDOWS and not analysis.plan.options.paper
    if analysis.accuracy_map and finer:
        yield f"These models saw each time course as the means of {MAP_WINDOWS} windows."
    if locations.n_permutations:
        most = "up to " * (
            analysis.plan.options.permutations is None and bool(analysis.accuracy_map)
        )
        yield (
            f"Their tests used {most}{locations.n_permutations:,} permutations, controlling "
            f"{CORRECTIONS[analysis.plan.correction]}."
        )
        if locations.regions is not None:
            yield "The same permutations tested each region's median against that of the rest."
    if analysis.accuracy_map and analysis.plan.kernel != "linear":
        yield "Weights and maps are those of the same model with the linear kernel alone."
    software = ", ".join(f"{name} {version}" for name, version in versions().items())
    yield f"The seed was {analysis.plan.options.seed}. Software: {software}."
