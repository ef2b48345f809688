"""The methods paragraph."""

from collections.abc import Iterator

from sklearn_fnirs.report._render.wording import Results, cohort, combination, join, units
from sklearn_fnirs.report._workflow.options import ALPHA

CORRECTIONS = {
    "fdr": "the false discovery rate",
    "max": "the family-wise error rate, by the best channel of each permutation",
}


def methods(results: Results) -> list[str]:
    """Return the paragraphs on the data, the classifier and the statistics."""
    return [" ".join(filter(None, part(results))) for part in (_data, _classifier, _statistics)]


def _data(results: Results) -> Iterator[str]:
    recipe = results["recipe"]
    kind = "simulated data" if results["simulated"] else "data"
    yield f"The analysis used {kind} in {len(recipe['ch_names'])} channels from {cohort(results)}."
    yield from recipe["description"]
    if n_rows := results["design"]["rows_left_out"]:
        yield f"{n_rows} epochs of other classes, or of conditions that a class lacks, were unused."
    yield combination(results)


def _classifier(results: Results) -> Iterator[str]:
    options = results["options"]
    if options["confounds"]:
        yield f"The effect of {join(options['confounds'])} was regressed out of every time point."
    if options["paper"]:
        yield "Time points were selected by ANOVA (p < 0.05)."
    kernel = " and a radial basis function term" if options["kernel"] != "linear" else ""
    shrinkage = "alone" if options["paper"] else "under a prior that shrinks them together"
    yield (
        "A Gaussian process classifier (probit likelihood, expectation propagation) had one linear "
        f"kernel per channel{kernel}, after Hahn et al. (2013). The weights were set by the "
        f"evidence {shrinkage}."
    )
    if not options["paper"]:
        yield "Its confidence was corrected by leave-one-out predictions within each training set."
    if options["class_weight"]:
        yield "The classes had equal weight in training."
    yield "Probabilities were shifted to equally common classes, and the likeliest was the result."
    for name in ("sensitivity", "specificity"):
        if options[name]:
            yield f"A threshold for a {name} of {options[name]:g} was chosen on inner folds."


def _statistics(results: Results) -> Iterator[str]:
    design, channels = results["design"], results["map"]
    unit = units(results)
    kept = "Subjects were kept whole" if unit == "subjects" else "The epochs' subjects were unknown"
    yield (
        f"Performance was estimated by {design['validation']} ({design['why_these_folds']}), on "
        f"the pooled predictions of {design['n_folds']} folds. {kept}, and "
        f"everything was learned inside each fold. Intervals come from resampling {unit} and are "
        "widened for overlapping training sets."
    )
    if design["n_permutations"]:
        scheme = design["permutation_scheme"].replace("strata", "sites").replace("subjects", unit)
        yield (
            f"Balanced accuracy was tested at the {ALPHA:g} level against "
            f"{design['n_permutations']:,} permutations of the labels ({scheme}), each with the "
            "whole analysis repeated."
        )
    yield "For the map, each channel had its own classifier, after ANOVA selection of time points."
    if channels["n_permutations"]:
        yield (
            f"The map was tested with {channels['n_permutations']:,} permutations, controlling "
            f"{CORRECTIONS[channels['correction']]}."
        )
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    yield f"The seed was {results['options']['seed']}. Software: {versions}."
