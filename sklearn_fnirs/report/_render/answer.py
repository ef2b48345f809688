"""The answer in plain words, for the opening of the report and for the terminal."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sklearn_fnirs.model_selection._engine.design import reaches
from sklearn_fnirs.report._render.nouns import channel_names, nouns, units
from sklearn_fnirs.report._render.wording import (
    amount,
    exact_percent,
    join,
    number,
    percent,
    pvalue,
    span,
)
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.comparisons import Comparison
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.performance import Classification, Regression

MEASURE_NAMES = {"auc": "AUC", "r2": "R²"}


class Tile(NamedTuple):
    """One figure of the opening."""

    title: str
    value: str
    note: str


def headline(analysis: Analysis) -> str:
    """Return the answer. Only the permutation test decides it."""
    classes, data = analysis.design.classes, f"{nouns(analysis).data}s"
    if analysis.design.score:
        task = f"predict {analysis.design.score}"
    elif len(classes) == 2:
        task = f"tell {classes[1]} from {classes[0]}"
    else:
        task = f"tell {join(classes)} apart"
    if analysis.above_chance is None:
        return f"Whether the {data} {task} was not tested."
    if analysis.above_chance:
        return f"The {data} {task} better than chance."
    return f"This study does not show that the {data} {task}."


def tiles(analysis: Analysis) -> list[Tile]:
    """Return the four figures that a reader sees first."""
    own, report = analysis.performance, analysis.performance.report
    verdict = {True: "Yes", False: "Not shown", None: "Not tested"}[analysis.above_chance]
    note = f"p = {pvalue(analysis.test.pvalue)}" if analysis.n_permutations else "no permutations"
    tested = Tile("Above chance?", verdict, note)

    def with_interval(title: str, name: str, show: Callable[[float], str] = number) -> Tile:
        return Tile(title, show(report[name]), span(report.intervals[name], show))

    if isinstance(own, Regression):
        error = with_interval("Mean absolute error", "mae", amount)
        return [
            with_interval("R²", "r2"),
            tested,
            error,
            with_interval("Correlation", "correlation"),
        ]
    chance = "guessing gives" if analysis.samples.sites is None else "chance, given the sites, is"
    first = Tile(
        "Balanced accuracy", percent(analysis.test.score), f"{chance} {percent(analysis.chance)}"
    )
    if own.design.positive is None:
        return [first, tested, with_interval("AUC", "auc")]
    rates = own.at_prevalence
    where = [span(rates.intervals["ppv"]), f"at a prevalence of {exact_percent(rates.prevalence)}"]
    return [
        first,
        tested,
        Tile(
            "Sensitivity", percent(rates.sensitivity), f"specificity {percent(rates.specificity)}"
        ),
        Tile("A positive is right", percent(rates.ppv), ", ".join(filter(None, where))),
    ]


def answer(analysis: Analysis) -> Iterator[str]:
    """Yield the paragraphs that explain the answer."""
    yield " ".join(_against_chance(analysis))
    if isinstance(analysis.performance, Classification):
        yield meaning_of_a_result(analysis.performance)
    if analysis.added_value:
        yield added_value(analysis)
    if tuned := analysis.tuned:
        rates = tuned.at_prevalence
        yield (
            "The saved model cuts at the operating point instead, which had a sensitivity of "
            f"{percent(rates.sensitivity)}, a specificity of {percent(rates.specificity)} and, at "
            f"that prevalence, a PPV of {percent(rates.ppv)} (95% interval "
            f"{span(rates.intervals['ppv']) or 'undefined'})."
        )
    if analysis.above_chance is not False:
        yield against_baselines(analysis.comparisons["baselines"])


def _against_chance(analysis: Analysis) -> Iterator[str]:
    report, test, score = analysis.performance.report, analysis.test, analysis.design.score
    show, limits = (
        (number, report.intervals["r2"])
        if score
        else (percent, report.intervals["balanced_accuracy"])
    )
    reached = f"{show(test.score)} (95% interval {span(limits, show)})"
    yield f"Tested on {units(analysis)} it had not seen, the"
    if score:
        yield (
            f"model missed {score} by {amount(report['mae'])} on average. R², the share of its "
            f"variance that the model explains, was {reached}, where always predicting the mean "
            "gives 0."
        )
    else:
        yield (
            f"classifier reached a balanced accuracy of {reached}, where guessing gives "
            f"{percent(analysis.guessing)}."
        )
    sites = analysis.samples.sites is not None
    if sites:
        yield f"Knowing only the site would give {show(test.site_chance)}."
    if not (tested := analysis.n_permutations):
        yield "No permutations were run, and only they can say whether that is above chance."
        return
    shuffled = "scores" if score else "labels"
    within = f" within each site, which averaged {show(test.chance)}" if sites else ""
    yield (
        f"Of {tested:,} runs with the {shuffled} shuffled{within}, "
        f"{reaches(np.asarray(test.score), test.null_scores).sum() or 'none'} did as well "
        f"(p = {pvalue(test.pvalue)}), so the result is "
        f"{'above chance' if analysis.above_chance else 'compatible with chance'}."
    )
    if analysis.above_chance and score and test.score <= 0:
        yield "There is a link, but the predictions are as yet no closer than the mean would be."
    elif analysis.above_chance and limits[0] <= analysis.chance:
        yield (
            "The interval still reaches the chance level, because it is two-sided and the test is "
            "one-sided and exact: there is an effect, but it may be small."
        )
    elif not analysis.above_chance and limits[0] > analysis.guessing:
        reason = "takes no account of the sites" if sites else "is only an approximation"
        yield f"The interval lies above guessing, but it {reason}: go by the test."


def meaning_of_a_result(performance: Classification) -> str:
    """Return how many of each class were recognised, and how often a result is right."""
    classes, report = performance.design.classes, performance.at_prevalence
    if performance.design.positive is None:
        names = (
            ["specificity", "sensitivity"]
            if len(classes) == 2
            else [f"sensitivity[{n}]" for n in classes]
        )
        rates = [
            f"{percent(report[key])} of the {name} class"
            for key, name in zip(names, classes, strict=True)
        ]
        text = f"It recognised {join(rates)}."
        if performance.design.between:  # a subject's own conditions have no prevalence
            text += (
                " Predictive values need a positive class: name it with --classes NEGATIVE "
                "POSITIVE."
            )
        return text
    negative, positive = classes
    outcomes = [
        f"a {side} result is right {percent(report[name])} of the time ({name.upper()}; 95% "
        f"interval {limits})"
        if (limits := span(report.intervals[name]))
        else f"no result is {side}"
        for side, name in (("positive", "ppv"), ("negative", "npv"))
    ]
    rarer = " Where the class is rarer, a positive result means less: see --prevalence."
    return (
        f"A positive result means “{positive}”. The classifier recognised "
        f"{percent(report.sensitivity)} of the {positive} class (sensitivity) and "
        f"{percent(report.specificity)} of the {negative} class (specificity). "
        f"Where {exact_percent(report.prevalence)} of those tested belong to the {positive} class, "
        f"{join(outcomes)}.{'' if performance.prevalence else rarer}"
    )


def added_value(analysis: Analysis) -> str:
    """Return what the signals add to the clinical variables."""
    assert analysis.added_value
    comparison, p = analysis.comparisons["predictors"], analysis.added_value.pvalue
    figures = {model.name: number(model.estimate) for model in comparison.models}
    data, names = f"{nouns(analysis).data}s", join(analysis.plan.options.predictors)
    if not analysis.added_value.n_permutations:
        verdict = f"Whether the {data} add to {names} was not tested."
    elif p <= ALPHA:
        verdict = f"The {data} add to what {names} can tell (p = {pvalue(p)})."
    else:
        verdict = f"The {data} were not shown to add anything to {names} (p = {pvalue(p)})."
    return (
        f"{verdict} {MEASURE_NAMES[comparison.measure]} was {figures['clinical']} from the "
        f"clinical variables alone, {figures['fNIRS']} from the {data} alone and {figures['both']} "
        f"from both. The saved model uses both; the figures above are for the {data} alone."
    )


def against_baselines(comparison: Comparison) -> str:
    """Return whether simple models do as well as the chosen one."""
    chosen, *others = comparison.models
    rivals = [model for model in others if not model.is_worse]
    best = max(rivals or others, key=lambda model: model.estimate)
    figures = (
        f"{MEASURE_NAMES[comparison.measure]} {number(best.estimate)}, against "
        f"{number(chosen.estimate)} for this model"
    )
    if not rivals:
        return f"The model beat the simple ones, of which “{best.name}” came closest ({figures})."
    verdict = "did better" if best.is_better else "did as well, as far as this study can tell"
    return f"A simple model, “{best.name}”, {verdict} ({figures})."


def where(analysis: Analysis, most: int = 12) -> str:
    """Return which channels or features pass their test."""
    locations, channel = analysis.locations, nouns(analysis).channel
    ranking = locations.ranking
    (best,) = channel_names(analysis, ranking.index[:1].tolist())
    text = f"The {channel} that tells most on its own is {best}."
    if analysis.study.kind == "continuous":
        text = f"The channel whose connections tell most is {best}."
    if not locations.n_permutations:
        return f"{text} The single {channel}s were not tested against chance."
    passing = channel_names(analysis, ranking.index[ranking["significant"]].tolist())
    text += (
        f" Above chance after correction for the number of {channel}s: "
        f"{join(passing, most) or 'none'}."
    )
    if (connections := locations.connections) is not None:
        own = connections[connections["pvalue_corrected"] <= ALPHA].to_numpy()
        pairs = join([f"{first} – {second}" for first, second, *_ in own], 3)
        text += f" Single connections above chance after correction: {pairs or 'none'}."
    return text
