"""The results in plain words, for the report and for the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from sklearn_fnirs.report._workflow.options import ALPHA

Results = dict[str, Any]
DISCLAIMER = "This is research software, not a medical device. Do not use it to diagnose anyone."
SIMULATED = "SIMULATED DATA: nobody was recorded, so these figures say nothing about real patients."


def percent(value: float | None) -> str:
    """Return a share in percent, never rounded to none or all unless it is."""
    if value is None or pd.isna(value):
        return "undefined"
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}" if 0 < value < 0.01 or 0.99 < value < 1 else f"{value:.0%}"


def exact_percent(value: float) -> str:
    """Return a share that the user stated, unrounded."""
    return f"{100 * value:.4g}%"


def pvalue(value: float | None) -> str:
    """Return a p-value with digits enough to tell its side of the level."""
    if value is None or pd.isna(value):
        return "not tested"
    if value < 0.001:
        return f"{value:.1g}"
    return f"{value:.4f}" if 0 < abs(value - ALPHA) < 0.001 else f"{value:.3f}"


def join(names: Sequence[str], most: int = 12) -> str:
    """Return names as in a sentence."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def interval(row: dict[str, Any], name: str) -> str:
    """Return the 95% interval of one of a row's rates."""
    return f"95% interval {percent(row[f'{name}_lower'])} to {percent(row[f'{name}_upper'])}"


def units(results: Results) -> str:
    """Return what was held out: subjects, or epochs if the data do not say whose they are."""
    return "subjects" if results["quality"].get("subjects_named", True) else "epochs"


def channel_names(results: Results, names: Sequence[str]) -> list[str]:
    """Return the channels, each with the device's own name for it if that is known."""
    own = {row["channel"]: row.get("device_channel") for row in results["tables"]["channels"]}
    return [f"{name} ({own[name]})" if own[name] else name for name in names]


def headline(results: Results) -> str:
    """Return the answer. Only the permutation test decides it."""
    classes = results["classes"]
    task = f"{classes[1]} from {classes[0]}" if len(classes) == 2 else f"{join(classes)} apart"
    if results["above_chance"] is None:
        return f"Whether the recordings tell {task} was not tested."
    if results["above_chance"]:
        return f"The recordings tell {task} better than chance."
    return f"This study does not show that the recordings tell {task}."


def answer(results: Results) -> Iterator[str]:
    """Yield the paragraphs that explain the answer."""
    measures, design = results["measures"], results["design"]
    accuracy, tested = measures["balanced_accuracy"], design["n_permutations"]
    text = (
        f"Tested on {units(results)} it had not seen, the classifier reached a balanced accuracy "
        f"of {percent(accuracy['estimate'])} (95% interval {percent(accuracy['lower'])} to "
        f"{percent(accuracy['upper'])}), where guessing gives {percent(results['chance'])}. "
    )
    if tested:
        reached = round(results["pvalue"] * (tested + 1)) - 1
        text += (
            f"Of {tested:,} runs with shuffled labels, {reached or 'none'} did as well "
            f"(p = {pvalue(results['pvalue'])}), so the result is "
            f"{'above chance' if results['above_chance'] else 'compatible with chance'}."
        )
    else:
        text += "No permutations were run, and only they can say whether that is above chance."
    yield text
    if results["positive_class"] is not None:
        yield from _meaning_of_a_positive(results)
        return
    rates = [
        f"{percent(measures[f'sensitivity[{name}]']['estimate'])} of {name}"
        for name in results["classes"]
    ]
    yield (
        f"It recognised {join(rates)}. Predictive values need a positive class: name it with "
        "--classes NEGATIVE POSITIVE."
    )


def _meaning_of_a_positive(results: Results) -> Iterator[str]:
    (negative, positive), row = results["classes"], results["tables"]["decisions"][0]
    text = (
        f"A positive result means “{positive}”. The classifier recognised "
        f"{percent(row['sensitivity'])} of the {positive} class (sensitivity) and "
        f"{percent(row['specificity'])} of the {negative} class (specificity). "
        f"Where {exact_percent(row['prevalence'])} of those tested belong to the {positive} class, "
    )
    outcomes = [
        f"no result is {side}"
        if row[name] is None
        else f"a {side} result is right {percent(row[name])} of the time "
        f"({name.upper()}; {interval(row, name)})"
        for side, name in (("positive", "ppv"), ("negative", "npv"))
    ]
    text += f"{join(outcomes)}."
    if results["prevalence"] is None:
        text += " Where the class is rarer, a positive result means less: see --prevalence."
    yield text
    if results["threshold"] is not None:
        row = results["tables"]["decisions"][-1]
        yield (
            "The saved model cuts at the operating point instead, which had a sensitivity of "
            f"{percent(row['sensitivity'])}, a specificity of {percent(row['specificity'])} and a "
            f"PPV of {percent(row['ppv'])} ({interval(row, 'ppv')})."
        )


def cautions(results: Results) -> Iterator[str]:
    """Yield what a reader must know before trusting the answer."""
    tables, missing = results["tables"], results["missingness"]
    if units(results) == "epochs":
        yield (
            "The file names no subjects, so every epoch counted as a different person. If anyone "
            "gave more than one, the accuracy is inflated and the p-value is not valid. Name the "
            "subjects, in the metadata column “subject” or the array “groups”, and run again."
        )
    if names := results["predictive_covariates"]:
        best = max(tables["covariates"], key=lambda row: row["balanced_accuracy"])
        controlled = {*results["options"]["confounds"], *(["site"] if "sites" in tables else [])}
        open_ones = [name for name in names if name not in controlled]
        if best["balanced_accuracy"] > 0.99:
            advice = "No analysis of these data can separate the two."
        elif open_ones:
            advice = f"If it is a nuisance, remove it with --confound {open_ones[0]}."
        else:
            advice = "The analysis allows for it, but the accuracy may still profit from it."
        yield (
            f"The class can be predicted from {join(names)} alone, without any recording (balanced "
            f"accuracy {percent(best['balanced_accuracy'])}, corrected p = "
            f"{pvalue(best['pvalue_corrected'])}). The classifier may be recognising that. {advice}"
        )
    if missing["differs"]:
        shares = [f"{percent(share)} in {name}" for name, share in missing["share"].items()]
        where = f", above all in {join(missing['channels'])}" if missing["channels"] else ""
        yield (
            f"Missing data differ between the classes ({join(shares)}{where}). The classifier may "
            "be recognising the quality of a recording rather than the brain's response."
        )
    for fact, means in results["protocol_differences"].items():
        values = [f"{mean:.3g} in {name}" for name, mean in means.items()]
        yield (
            f"The {fact} differs between the classes (on average {join(values)}). The classifier "
            "may be recognising how a subject was recorded rather than the brain's response."
        )
    if names := results["no_result"]:
        yield (
            f"No result for {join(names)}: no usable channel. This is not a negative result, and "
            "it enters no measure."
        )
    if results["options"]["paper"]:
        yield (
            "The paper's recipe gives overconfident probabilities. Its accuracy holds, but the "
            "prior shift does not: leave out --paper for a model that you will use."
        )
    yield from results["warnings"]


def cohort(results: Results) -> str:
    """Return who was studied, in one line."""
    counts = [
        f"{count} in class {name}" if not name[0].isalpha() else f"{count} {name}"
        for name, count in results["subjects_per_class"].items()
    ]
    who = f"{results['n_subjects']} {units(results)}"
    if results["design"]["kind"] == "between subjects":
        return f"{who} ({', '.join(counts)})"
    return f"{who}, {results['n_samples']} samples; classes compared within subjects"


def combination(results: Results) -> str:
    """Return how a subject's rows became that subject's result."""
    design, parts = results["design"], []
    if design["rows_averaged"]:
        parts.append("Each subject's epochs of one class and condition were averaged beforehand.")
    if len(design["conditions"]) > 1:
        parts.append(
            f"The conditions {join(design['conditions'])} were classified together, as one sample."
        )
    if results["n_samples"] > sum(results["subjects_per_class"].values()):
        parts.append(
            "Each epoch was classified on its own, and the accuracies count epochs. A subject's "
            "result for a class is the mean of those epochs' probabilities."
        )
    return " ".join(parts)
