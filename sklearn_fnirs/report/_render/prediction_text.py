"""Predictions in plain words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

import pandas as pd

from sklearn_fnirs.report._render.measures import NO_RESULT
from sklearn_fnirs.report._render.terms import term_words
from sklearn_fnirs.report._render.wording import (
    DISCLAIMER,
    amount,
    exact_percent,
    join,
    number,
    paragraphs,
    percent,
    pvalue,
)
from sklearn_fnirs.report._workflow.flags import Flag, Flags
from sklearn_fnirs.report._workflow.options import ALPHA

if TYPE_CHECKING:
    from sklearn_fnirs.report._workflow.prediction import Prediction

SIMULATED_MODEL = "This model was trained on SIMULATED data."
DRIVERS = (
    "What drove a result is given as shares of all the evidence, for and against. It describes "
    "the model, and shows no cause."
)
_MOST_TO_EXPLAIN = 3  # samples, in the terminal
_MOST_DRIVERS = 4  # of each kind
_ADVICE = {
    Flag.SAME_SIGNALS: "The model was fitted to these very recordings, so its result proves "
    "nothing. They are left out of any score.",
    Flag.SAME_ID: "The signals are new. If it is the same person, the result is optimistic.",
    Flag.AMPLITUDE: "Check the unit, the export settings and the recording before you use this.",
    Flag.TASK: "The model is for rest, and a task changes connectivity. Unless the marks are "
    "strays, the result means nothing: pass the recording of rest.",
    Flag.OUTLYING: "Such a {part} lies far outside anything in training, as after a movement "
    "or with a loose optode. The model treated it as missing.",
    Flag.LACKS_WEIGHT: "Much of what the model relies on is missing or outlying, so it is less "
    "able here than its report says.",
    Flag.MOSTLY_MISSING: "The result rests on little data.",
    Flag.CONFOUND: "The value is empty, or a category that training did not have. Its effect could "
    "not be removed, and may have changed the result.",
    Flag.PREDICTOR: "The value is empty, or a category that training did not have. The model "
    "assumed an average one.",
}


def describe_prediction(prediction: Prediction) -> str:
    """Return the table and what it means."""
    return paragraphs(_parts(prediction))


def describe_flags(flags: Flags, part: str) -> str:
    """Return one sample's flags as its cell of the table."""
    return "; ".join(
        flag.value.format(part=part) + (f": {join(names, most=6)}" if names else "")
        for flag, names in flags.items()
    )


def _parts(prediction: Prediction) -> Iterator[str]:
    if prediction.model.simulated:
        yield SIMULATED_MODEL
    table = readable_table(prediction)
    lines = table.drop(columns="flags", errors="ignore").to_string(index=False).splitlines()
    flags = ["flags", *table["flags"]] if "flags" in table else []
    yield "\n".join(
        f"{line}  {own}".rstrip() for line, own in zip_longest(lines, flags, fillvalue="")
    )
    yield from _contradictions(prediction)
    yield meaning(prediction)
    if not prediction.usable.all():
        part = prediction.model.part
        yield f"“No result” means that no {part} was usable. It is not a negative result."
    if len(prediction.table) <= _MOST_TO_EXPLAIN:
        for row, text in describe_drivers(prediction).items():
            yield f"What drove the result ({prediction.samples.subjects[row - 1]}). {text}"
    yield from (f"Caution: {caution}" for caution in cautions(prediction))
    if (shares := prediction.estimated_prevalence) is not None:
        positive = prediction.model.design.positive
        names = [positive] if positive else shares.index
        named = [f"{name} {_with_interval(shares.loc[name])}" for name in names]
        yield f"Estimated prevalence in this cohort, with its 95% interval: {join(named)}."
    if prediction.validation:
        yield validation(prediction)
    if unknown := prediction.unknown_labels:
        yield f"Not scored, since the model has no such class: {join(unknown)}."
    yield from prediction.notes
    yield DISCLAIMER


def readable_table(prediction: Prediction) -> pd.DataFrame:
    """Return the table as text, without the columns that say nothing."""
    design, shown = prediction.model.design, prediction.table.copy()
    flags = shown.pop("flags")
    if design.score:
        numbers = shown.select_dtypes("float").map(amount, na_action="ignore").astype(object)
        shown = shown.drop(columns=["predicted", "lower", "upper"])
        if "observed" in shown:
            shown["observed"] = numbers["observed"]
        shown[f"predicted {design.score}"] = numbers["predicted"].where(pd.notna, NO_RESULT)
        shown["95% interval"] = numbers["lower"].dropna() + " to " + numbers["upper"].dropna()
    for name in design.classes:
        title = f"probability of {name}"
        column = shown.pop(f"probability[{name}]").map(percent, na_action="ignore")
        if prediction.prevalence:
            title += f" at {exact_percent(prediction.prevalence)} prevalence"
        if design.positive in (None, name):
            shown[title] = column
    return (shown.assign(flags=flags) if any(flags) else shown).astype(object).where(pd.notna, "")


def describe_drivers(prediction: Prediction) -> dict[int, str]:
    """Return what drove each result, by its row of the table."""
    design, sentences = prediction.model.design, defaultdict(list)
    lower, higher = design.classes[:2] or (f"a lower {design.score}", f"a higher {design.score}")
    on_device = prediction.device_names
    for (row, kind), parts in prediction.drivers.groupby(["row", "kind"], sort=False):
        if kind == "signal" and len(parts) == 1:  # the model knows no other
            continue
        sides = defaultdict(list)
        for name, share in parts[["name", "share"]].to_numpy()[:_MOST_DRIVERS]:
            aside = [on_device[name]] if kind == "channel" and name in on_device else []
            name = term_words(name).name if kind == "signal" else name
            name = f"{name} ({', '.join([*aside, percent(abs(share))])})"
            sides[higher if share > 0 else lower].append(name)
        clauses = [f"{join(names)} pointed to {side}" for side, names in sides.items()]
        title = "kind of signal" if kind == "signal" else kind
        sentences[row].append(f"By {title}, {'; '.join(clauses)}.")
    return {row: " ".join(own) for row, own in sentences.items()}


def cautions(prediction: Prediction) -> Iterator[str]:
    """Yield what each flag that was raised means."""
    for flag in Flag:
        if count := sum(flag in own for own in prediction.flags):
            text = f"{flag.value} ({count} of {len(prediction.flags)}). {_ADVICE[flag]}"
            yield text.format(part=prediction.model.part)


def _contradictions(prediction: Prediction) -> Iterator[str]:
    """Say where a result, which ignores the prevalence, is more likely wrong than right."""
    design, table = prediction.model.design, prediction.table
    if design.positive is None:
        return
    for name, mistake in zip(design.classes, ("a missed case", "a false alarm"), strict=True):
        own = table.loc[table["result"] == name, f"probability[{name}]"]
        if count := (own < 0.5).sum():
            which = "The result" if len(own) == 1 else f"In {count} of {len(own)} rows, the result"
            yield (
                f"{which} “{name}” is more likely {mistake} than right. A result says only on "
                "which side of the cut a recording falls, not how likely the class is."
            )


def meaning(prediction: Prediction) -> str:
    """Return what the numbers in the table mean, and how well the model did in its own study."""
    known, design = prediction.model.performance, prediction.model.design
    if design.score:
        text = (
            f"An interval should hold the subject's own {design.score} 19 times in 20. In "
            f"cross-validation, predictions were off by {amount(known['mae'])} on average "
            f"(R² {number(known['r2'])})."
        )
    else:
        text = "Probabilities hold where the classes are equally common. "
        if prediction.prevalence:
            text = (
                f"Probabilities hold where {exact_percent(prediction.prevalence)} of those tested "
                f"belong to the {design.positive} class. The result does not depend on that. "
            )
        names = ("sensitivity", "specificity") if design.positive else ("balanced_accuracy",)
        rates = [f"a {name.replace('_', ' ')} of {percent(known[name])}" for name in names]
        text += f"In cross-validation, results had {join(rates)}."
    # The test against chance is of the signals alone, even if the model also has other variables.
    tested = "model"
    if predictors := prediction.model.predictors:
        text, tested = f"{text} The model also uses {join(predictors)}.", "fNIRS part alone"
    if pd.isna(p := known["pvalue"]):
        return f"{text} The {tested} was not tested against chance."
    if p > ALPHA:
        return f"{text} Caution: the {tested} was not above chance (p = {pvalue(p)})."
    return text


def validation(prediction: Prediction) -> str:
    """Return how well the labelled samples were predicted."""
    assert prediction.validation and prediction.measures is not None
    count, measures = len(prediction.validation.y), prediction.measures
    if prediction.model.design.score:
        error = _with_interval(measures.loc["mae"], amount)
        parts = [f"mean absolute error {error}"]
        for name, title in (("r2", "R²"), ("correlation", "correlation")):
            if pd.notna(measures.loc[name, "estimate"]):
                parts.append(f"{title} {_with_interval(measures.loc[name], number)}")
        return f"Against {count} observed scores, with 95% intervals: {join(parts)}."
    rates = measures.filter(regex="^(balanced|sensitivity|specificity)", axis=0)
    of_classes = {
        f"sensitivity[{name}]": f"sensitivity for {name}"
        for name in prediction.model.design.classes
    }
    rates = rates.rename({"balanced_accuracy": "balanced accuracy"} | of_classes)
    parts = [f"{name} {_with_interval(row)}" for name, row in rates.iterrows()]
    if pd.notna(measures.loc["auc", "estimate"]):
        parts.append(f"AUC {_with_interval(measures.loc['auc'], number)}")
    return f"Against {count} labels, with 95% intervals: {join(parts)}."


def _with_interval(measure: pd.Series, show: Callable[[float], str] = percent) -> str:
    estimate, lower, upper = (show(measure[key]) for key in ("estimate", "lower", "upper"))
    return estimate if pd.isna(measure["lower"]) else f"{estimate} ({lower} to {upper})"
