"""Predictions in plain words."""

from collections.abc import Iterator

import pandas as pd

from sklearn_fnirs.report._render.summary import paragraphs
from sklearn_fnirs.report._render.tables import NO_RESULT
from sklearn_fnirs.report._render.wording import (
    DISCLAIMER,
    Results,
    exact_percent,
    join,
    percent,
    pvalue,
)
from sklearn_fnirs.report._workflow.flags import ADVICE
from sklearn_fnirs.report._workflow.options import ALPHA


def describe_prediction(table: pd.DataFrame, results: Results) -> str:
    """Return the table and what it means."""
    return paragraphs(_parts(table, results))


def _parts(table: pd.DataFrame, results: Results) -> Iterator[str]:
    if results["simulated_model"]:
        yield "This model was trained on SIMULATED data."
    positive, classes = results["positive_class"], results["classes"]
    shown = table.drop(columns=f"probability[{classes[0]}]") if positive else table.copy()
    for name in shown.filter(like="probability[").columns:
        shown[name] = shown[name].map(percent, na_action="ignore").fillna("")
    if results["prevalence"]:
        column = f"probability[{positive}]"
        stated = exact_percent(results["prevalence"])
        shown = shown.rename(columns={column: f"probability of {positive} at {stated} prevalence"})
    yield (shown if any(table["flags"]) else shown.drop(columns="flags")).to_string(index=False)
    yield from _contradictions(table, results)
    yield _meaning(results)
    if (table["result"] == NO_RESULT).any():
        yield "“No result” means that no channel was usable. It is not a negative result."
    for flag, advice in ADVICE.items():
        if count := table["flags"].str.contains(flag, regex=False).sum():
            yield f"Caution: {flag} ({count} of {len(table)}). {advice}"
    if shares := results["estimated_prevalence"]:
        named = [
            f"{name} {_with_interval(shares[name])}"
            for name in ([positive] if positive else shares)
        ]
        yield f"Estimated prevalence in this cohort, with its 95% interval: {join(named)}."
    if measures := results["measures"]:
        names = [n for n in measures if n.startswith(("balanced", "sensitivity", "specificity"))]
        rates = [f"{name.replace('_', ' ')} {_with_interval(measures[name])}" for name in names]
        if (auc := measures["auc"]["estimate"]) is not None:
            rates.append(f"AUC {auc:.2f}")
        yield f"Against {results['n_scored']} labels, with 95% intervals: {join(rates)}."
    if unknown := results["unknown_labels"]:
        yield f"Not scored, since the model has no such class: {join(unknown)}."
    yield from results["notes"]
    yield DISCLAIMER


def _contradictions(table: pd.DataFrame, results: Results) -> Iterator[str]:
    """Say where a result, which ignores the prevalence, is more likely wrong than right."""
    if results["positive_class"] is None:
        return
    for name, mistake in zip(results["classes"], ("a missed case", "a false alarm"), strict=True):
        own = table.loc[table["result"] == name, f"probability[{name}]"]
        if count := (own < 0.5).sum():
            which = "The result" if len(own) == 1 else f"In {count} of {len(own)} rows, the result"
            yield (
                f"{which} “{name}” is more likely {mistake} than right. A result says only on "
                "which side of the cut a recording falls, not how likely the class is."
            )


def _meaning(results: Results) -> str:
    known, positive = results["model_performance"], results["positive_class"]
    text = "Probabilities hold where the classes are equally common. "
    if results["prevalence"]:
        text = (
            f"Probabilities hold where {exact_percent(results['prevalence'])} of those tested "
            f"belong to the {positive} class. The result does not depend on that. "
        )
    rates = [f"a balanced accuracy of {percent(known['balanced_accuracy'])}"]
    if positive:
        rates = [f"a {name} of {percent(known[name])}" for name in ("sensitivity", "specificity")]
    text += f"In cross-validation, results had {join(rates)}."
    if known["pvalue"] is None:
        return f"{text} The model was not tested against chance."
    if known["pvalue"] > ALPHA:
        return f"{text} Caution: the model was not above chance (p = {pvalue(known['pvalue'])})."
    return text


def _with_interval(measure: dict[str, float | None]) -> str:
    estimate, lower, upper = (percent(measure[key]) for key in ("estimate", "lower", "upper"))
    return estimate if measure["lower"] is None else f"{estimate} ({lower} to {upper})"
