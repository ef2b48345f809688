"""The report on a saved model's performance in a new, labelled cohort."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd

from sklearn_fnirs.report._render import prediction_text
from sklearn_fnirs.report._render.answer import meaning_of_a_result
from sklearn_fnirs.report._render.figures import performance_figures
from sklearn_fnirs.report._render.html import SECTIONS, render_page
from sklearn_fnirs.report._render.wording import amount, join, number, percent, span
from sklearn_fnirs.report._workflow.cohort import describe_cohort
from sklearn_fnirs.report._workflow.flags import Flag
from sklearn_fnirs.report._workflow.prediction import Prediction

_SECTIONS = ("performance", "prevalence", "cohort", "subjects", "methods", "checklist")
_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "balanced_accuracy": ("Balanced accuracy", percent),
    "sensitivity": ("Sensitivity", percent),
    "specificity": ("Specificity", percent),
    "auc": ("AUC", number),
    "r2": ("R²", number),
    "mae": ("Mean absolute error", amount),
    "correlation": ("Correlation", number),
    "coverage": ("Inside their interval", percent),
}


def validation_files(prediction: Prediction, name: str) -> dict[str, bytes]:
    """Return the page, under this name, and its figures."""
    assert prediction.validation
    figures, scored = performance_figures(prediction.validation), prediction.scored
    samples = prediction.samples
    cohort = replace(
        samples,
        X=samples.X[scored],
        y=samples.y[scored],
        subjects=samples.subjects[scored],
        covariates=samples.covariates[scored],
    )
    sections = {name: SECTIONS[name] for name in _SECTIONS}
    if "decision_curve" not in figures:
        del sections["prevalence"]
    page = render_page(
        "validation.html",
        sections,
        external=True,
        prediction=prediction,
        design=prediction.model.design,
        headline=_headline(prediction),
        tiles=list(_tiles(prediction)),
        answer=list(_answer(prediction)),
        flow=_flow(prediction),
        characteristics=describe_cohort(cohort, prediction.model.design),
        figures=figures,
        text=prediction_text,
        meaning_of_a_result=meaning_of_a_result,
    )
    files = {name: page.encode()}
    for stem, figure in figures.items():
        files |= figure.files(stem, "validation-figures")
    return files


def _main_measure(prediction: Prediction) -> tuple[str, pd.Series]:
    assert prediction.measures is not None
    name = "r2" if prediction.model.design.score else "balanced_accuracy"
    return name, prediction.measures.loc[name]


def _headline(prediction: Prediction) -> str:
    """Return the answer. The model was fixed beforehand, so the interval decides it."""
    assert prediction.validation
    design, measure = prediction.model.design, _main_measure(prediction)[1]
    cohort = f"{len(set(prediction.validation.subjects))} new subjects"
    if pd.isna(measure["lower"]):
        return f"These {cohort} are too few, or too much alike, to validate the model."
    if design.score:
        task, chance = f"predicts {design.score} better than their mean does", 0.0
    else:
        task, chance = f"tells {join(design.classes)} apart", 1 / len(design.classes)
        task += " better than chance"
    if measure["lower"] > chance:
        return f"In {cohort}, the model {task}."
    return f"These {cohort} do not show that the model {task}."


def _tiles(prediction: Prediction) -> Iterator[tuple[str, str, str]]:
    assert prediction.measures is not None
    known = prediction.model.performance
    for name, (title, show) in _MEASURES.items():
        if name in prediction.measures.index:
            estimate, *limits = prediction.measures.loc[name, ["estimate", "lower", "upper"]]
            before = f"{show(known[name])} in its own study" if name in known else ""
            yield title, show(estimate), "; ".join(filter(None, [span(limits, show), before]))


def _answer(prediction: Prediction) -> Iterator[str]:
    yield prediction_text.validation(prediction)
    name, measure = _main_measure(prediction)
    before = prediction.model.performance[name]
    if pd.isna(measure["lower"]):
        return
    text = f"In its own study, cross-validation gave {_MEASURES[name][1](before)}"
    text += " for R²." if name == "r2" else " for balanced accuracy."
    if before > measure["upper"]:
        yield (
            f"{text} That is above this cohort's interval, so the model does worse here. Look for "
            "differences in who was recruited and in how they were recorded."
        )
    elif before < measure["lower"]:
        yield f"{text} That is below this cohort's interval, so the model does better here."
    else:
        yield f"{text} That lies within this cohort's interval."


def _flow(prediction: Prediction) -> str:
    table, scored = prediction.table, prediction.scored
    seen = pd.Series([Flag.SAME_SIGNALS in own for own in prediction.flags])
    reasons = {
        "seen in training": seen.sum(),
        f"without a usable {prediction.model.part}": (~prediction.usable).sum(),
        "without a label that the model knows": (prediction.usable & ~seen & ~scored).sum(),
    }
    unit = "subjects" if table["subject"].is_unique else "samples"
    text = (
        f"Of {len(table)} {unit} that were read, {scored.sum()} were scored and are described here."
    )
    left_out = [f"{count} {reason}" for reason, count in reasons.items() if count]
    return f"{text} Left out were {join(left_out)}." if left_out else text
