"""The numbers of an evaluation, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.metrics import DiagnosticReport, diagnostic_report
from sklearn_fnirs.model_selection import PermutationResult
from sklearn_fnirs.model_selection._engine.design import max_statistic_pvalue
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.quality import quality_tables
from sklearn_fnirs.report._workflow.samples import Design

TABLES = (
    *("measures", "confusion", "decisions", "subjects", "samples", "channels", "conditions"),
    *("prevalence", "sites", "covariates", "bands", "bias_audit", "quality", "blocks"),
)
NO_RESULT = "no result"
BEFORE, AFTER, TUNED = "before the prior shift", "after the prior shift", "operating point"
FOUR_RATES = ("sensitivity", "specificity", "ppv", "npv")


def make_tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """Return the tables that apply, by the name of their file."""
    test, design = analysis.test, analysis.plan.design
    report = test.report(prevalence=0.5) if len(design.classes) == 2 else _all_classes(test)
    samples = _samples(analysis)
    confusion = report.confusion_matrix.loc[design.classes, design.classes].add_prefix("called ")
    confusion[NO_RESULT] = report.n_no_result
    channels = analysis.accuracy_map.to_frame().assign(weight=analysis.channel_weights)
    if names := analysis.study.device_names:
        channels.insert(0, "device_channel", names)
    tables = {
        "measures": measures_table(report, design),
        "confusion": confusion.rename_axis(index="label", columns=None).reset_index(),
        "subjects": _subjects(samples, design),
        "channels": channels.reset_index(),
        **quality_tables(analysis.study, analysis.samples),
    }
    if len(samples) > len(tables["subjects"]):
        tables["samples"] = samples
    if design.positive is not None:
        tables["decisions"] = _decisions(analysis)
    if analysis.conditions:
        tables["conditions"] = _conditions(analysis.conditions)
    if analysis.samples.sites is not None:
        tables["sites"] = test.per_site().reset_index()
    if analysis.band_weights is not None:
        bands = pd.DataFrame(list(analysis.plan.options.bands), columns=["low_hz", "high_hz"])
        tables["bands"] = bands.assign(weight=analysis.band_weights)
    optional: dict[str, Any] = {"prevalence": analysis.prevalence, "bias_audit": analysis.audit}
    optional["covariates"] = analysis.covariates
    tables |= {name: each.to_frame().reset_index() for name, each in optional.items() if each}
    return {name: tables[name] for name in TABLES if name in tables}


def _all_classes(test: PermutationResult) -> DiagnosticReport:
    """Return the report of every class; the test's own would set one against the rest."""
    return diagnostic_report(
        test.y_true, test.y_pred, proba=test.class_proba, groups=test.subjects, labels=test.classes
    )


def measures_table(report: DiagnosticReport, design: Design) -> pd.DataFrame:
    """Return the measures. Without a known positive class, rates are named after their class."""
    table = report.to_frame()
    if design.positive is None and len(design.classes) == 2:
        other, focus = (f"sensitivity[{name}]" for name in design.classes)
        table = table.rename({"specificity": other, "sensitivity": focus})
        table = table.loc[[other, focus, "balanced_accuracy", "auc", "log_loss", "brier"]]
    return table.reset_index()


def _samples(analysis: Analysis) -> pd.DataFrame:
    test, samples = analysis.test, analysis.samples
    table = pd.DataFrame({"subject": samples.subjects, "label": samples.y})
    if samples.sites is not None:
        table["site"] = samples.sites
    table["result"] = np.where(test.has_result, test.y_pred, NO_RESULT)
    for name in analysis.plan.design.classes:
        table[f"probability[{name}]"] = test.class_proba[:, test.classes.tolist().index(name)]
    if analysis.shifted:
        table["probability_at_prevalence"] = analysis.shifted.proba
    return table


def _subjects(samples: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Return a row per subject and class, with the mean probabilities of its samples."""
    keys, columns = ["subject", "label"], [f"probability[{name}]" for name in design.classes]
    how = {name: "first" for name in samples if name == "site"}
    how |= {name: "mean" for name in samples if name.startswith("probability")}
    grouped = samples.groupby(keys, sort=False)
    table = grouped.agg(how)
    scored = table[columns[0]].notna()
    # In sorted order, so that a tie falls as it does in the classifier.
    likeliest = table[sorted(columns)].fillna(0).to_numpy().argmax(axis=1)
    table.insert(0, "result", np.where(scored, np.sort(design.classes)[likeliest], NO_RESULT))
    table.insert(1, "correct", (table["result"] == table.index.get_level_values(1)).astype(object))
    table.loc[~scored, "correct"] = None
    return table.assign(n_samples=grouped[columns[0]].count()).reset_index()


def _decisions(analysis: Analysis) -> pd.DataFrame:
    """Return the four rates of each way to cut the probability, at the stated prevalence."""
    rules = {BEFORE: analysis.test, AFTER: analysis.shifted, TUNED: analysis.operating_point}
    rows = []
    for rule, result in rules.items():
        if result is not None:
            report = result.report(prevalence=analysis.plan.options.prevalence or 0.5)
            row = {"rule": rule, "prevalence": report.prevalence}
            for name in FOUR_RATES:
                row[name] = report[name]
                row[f"{name}_lower"], row[f"{name}_upper"] = report.intervals[name]
            rows.append(row)
    return pd.DataFrame(rows)


def _conditions(tests: dict[str, PermutationResult]) -> pd.DataFrame:
    """Return each condition's test. They share their permutations, so the maximum corrects them."""
    rows = []
    for name, test in tests.items():
        report = _all_classes(test) if len(test.classes) > 2 else test.report()
        lower, upper = report.intervals["balanced_accuracy"]
        rows.append((name, test.score, lower, upper, report.auc, test.pvalue))
    columns = ["condition", "balanced_accuracy", "lower", "upper", "auc", "pvalue"]
    table = pd.DataFrame(rows, columns=columns)
    null = np.column_stack([test.null_scores for test in tests.values()])
    scores = table["balanced_accuracy"].to_numpy()
    return table.assign(pvalue_corrected=max_statistic_pvalue(scores, null))
