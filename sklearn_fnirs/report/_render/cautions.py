"""What a reader must know before trusting the answer."""

from collections.abc import Iterator
from math import ceil

from sklearn_fnirs.model_selection import CovariateResult
from sklearn_fnirs.report._render.nouns import nouns, target, units
from sklearn_fnirs.report._render.wording import join, number, percent, pvalue, upper_first
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.quality import AMPLITUDE

_FEWEST_PERMUTATIONS = ceil(1 / ALPHA) - 1


def cautions(analysis: Analysis) -> list[str]:
    """Return all cautions."""
    return [*_shortcuts(analysis), *_data(analysis), *warnings(analysis)]


def warnings(analysis: Analysis) -> Iterator[str]:
    """Yield what limits the analysis itself."""
    if analysis.tasks_differ:
        yield "No condition occurs in every class, so the classifier may be recognising the task."
    if 0 < analysis.n_permutations < _FEWEST_PERMUTATIONS:
        yield (
            f"{analysis.n_permutations} permutations are too few for a significant result. Use "
            f"--permutations {_FEWEST_PERMUTATIONS} or more."
        )
    if analysis.n_permutations and (smallest := analysis.test.smallest_pvalue) > ALPHA:
        advice = "It takes more subjects."
        if analysis.samples.sites is not None:
            advice = "It takes more subjects, or sites that hold several classes."
        if not analysis.design.between:
            advice = (
                "Some subjects have several labels, so labels were shuffled within subjects. If "
                "each has one diagnosis, check the labels and the IDs."
            )
        yield (
            "The labels can be shuffled in too few ways for a significant result: p cannot go "
            f"below {smallest:.2g}. {advice}"
        )
    yield from analysis.warnings


def _shortcuts(analysis: Analysis) -> Iterator[str]:
    """Yield the ways in which the model could be right without reading the brain."""
    options, covariates, nuisances = analysis.plan.options, analysis.covariates, analysis.nuisances
    if covariates and (names := [n for n in covariates.predictive if n not in options.predictors]):
        open_ones = [
            name for name in names if name not in (*options.confounds, analysis.samples.site)
        ]
        if covariates.table.iloc[:, 0].loc[names].max() > 0.99:
            advice = "No analysis of these data can separate the two."
        elif open_ones:
            name = open_ones[0] if len(open_ones) == 1 else "COLUMN"
            advice = (
                f"Test what the {nouns(analysis).data}s add with --predictor {name} or, if it is a "
                f"nuisance and no sign of the illness, remove it with --confound {name}."
            )
        else:
            advice = "The analysis allows for it, but the result may still profit from it."
        yield (
            f"{upper_first(target(analysis))} can be predicted from {join(names)} alone, without "
            f"any fNIRS ({_how_well(analysis, covariates, names)}). The model may be recognising "
            f"that. {advice}"
        )
    if nuisances and (names := list(nuisances.predictive)):
        source = "how well a subject was recorded rather than the brain's activity."
        if names == [AMPLITUDE]:
            source = "a larger signal everywhere, which the brain can cause, but so can the scalp, "
            source += "the skull or the hair."
        yield (
            f"{upper_first(target(analysis))} can be predicted from the recordings' {join(names)} "
            f"alone ({_how_well(analysis, nuisances, names)}). The model may be recognising "
            f"{source}"
        )
    if (missing := analysis.missingness) and missing.differs:
        shares = [f"{percent(share)} in {name}" for name, share in missing.share.items()]
        where = f", above all in {join(missing.channels)}" if missing.channels else ""
        yield (
            f"Missing data differ between the classes ({join(shares)}{where}). The classifier may "
            "be recognising the quality of the data rather than the brain's activity."
        )
    for fact, means in analysis.protocol_differences.items():
        values = [f"{mean:.3g} in {name}" for name, mean in means.items()]
        yield (
            f"The {fact} differs between the classes (on average {join(values)}). The classifier "
            "may be recognising how a subject was recorded rather than the brain's activity."
        )


def _how_well(analysis: Analysis, result: CovariateResult, names: list[str]) -> str:
    """Return the score of the best of these or, if they pass only together, of all."""
    own = result.table.loc[names]
    passing = own[own["pvalue_corrected"] <= ALPHA]
    best = result.table.iloc[0] if passing.empty else passing.iloc[passing.iloc[:, 0].argmax()]
    score = best.iloc[0]
    measure = (
        f"R² {number(score)}" if analysis.design.score else f"balanced accuracy {percent(score)}"
    )
    measure = f"{measure} from {best.name}" if len(passing) > 1 else measure
    return f"{measure}, corrected p = {pvalue(best['pvalue_corrected'])}"


def _data(analysis: Analysis) -> Iterator[str]:
    words = nouns(analysis)
    if units(analysis) != "subjects":
        yield (
            f"The file names no subjects, so every {words.row} counted as a different person. If "
            "anyone gave more than one, the result is inflated and the p-value is not valid. Name "
            "the subjects, in a column “subject” or the array “groups”, and run again."
        )
    yield from analysis.study.quality.get("cautions", ())
    if names := analysis.no_result:
        negative = "" if analysis.design.score else "is not a negative result, and it "
        yield (
            f"No result for {join(names)}: no usable {words.channel}. This {negative}enters no "
            "measure."
        )
    if analysis.plan.options.paper:
        yield (
            "The paper's recipe gives overconfident probabilities. Its accuracy holds, but the "
            "prior shift does not: leave out --paper for a model that you will use."
        )
