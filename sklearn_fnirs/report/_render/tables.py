"""The numbers of an evaluation, as tables."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.model_selection import RegressionResult
from sklearn_fnirs.model_selection._engine.design import max_statistic_pvalue
from sklearn_fnirs.report._render.measures import NO_RESULT, Tables, performance_tables
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.cohort import describe_cohort, describe_flow
from sklearn_fnirs.report._workflow.performance import (
    Classification,
    Performance,
    Regression,
    performance_of,
    score_table,
)
from sklearn_fnirs.report._workflow.quality import share_missing
from sklearn_fnirs.report._workflow.samples import Design

FOUR_RATES = ("sensitivity", "specificity", "ppv", "npv")
TABLES = (
    *("measures", "confusion", "calibration", "decision_curve", "decisions", "prevalence"),
    *("subjects", "samples", "cohort", "flow", "sites", "quality", "blocks"),
    *("comparisons", "conditions", "learning_curve", "sample_size", "bias_audit"),
    *("channels", "features", "connections", "regions", "terms", "bands"),
    *("covariates", "signal_quality"),
)
_MARGINS = (0.15, 0.1, 0.05)
_MOST_CONNECTIONS = 10_000


def make_tables(analysis: Analysis) -> Tables:
    """Return the tables that apply, by the name of their file."""
    study, samples, performance = analysis.study, analysis.samples, analysis.performance
    frames: dict[str, Any] = {"prevalence": analysis.prevalence, "bias_audit": analysis.audit}
    frames |= {"covariates": analysis.covariates, "signal_quality": analysis.nuisances}
    curve = analysis.learning_curve
    tables = {
        **performance_tables(performance),
        **_subject_tables(analysis),
        **_location_tables(analysis),
        **_quality_tables(analysis),
        **{name: each.to_frame().reset_index() for name, each in frames.items() if each},
        "decisions": _decisions(analysis.cuts),
        "comparisons": _comparisons(analysis),
        "conditions": _conditions(analysis),
        "sites": _sites(analysis),
        "terms": pd.DataFrame(analysis.term_weights.items(), columns=["term", "weight"]),
        "cohort": describe_cohort(samples, analysis.design),
        "flow": describe_flow(study, samples, performance.has_result),
        "learning_curve": None if curve is None else curve.reset_index(),
        "sample_size": _sample_size(performance),
    }
    return {name: own for name in TABLES if (own := tables.get(name)) is not None and len(own)}


def _subject_tables(analysis: Analysis) -> Tables:
    samples, own, combined = analysis.samples, analysis.performance, analysis.combined
    table = pd.DataFrame({"subject": samples.subjects})
    table["observed" if analysis.design.score else "label"] = samples.y
    if samples.sites is not None:
        table["site"] = samples.sites
    if isinstance(own, Regression):
        table = table.join(score_table(own.predicted, own.std))
        if isinstance(combined, Regression):
            table["predicted_with_clinical"] = combined.predicted
        return {"subjects": table}
    table["result"] = np.where(own.has_result, own.calls, NO_RESULT)
    table[[f"probability[{name}]" for name in own.design.classes]] = own.proba
    if own.prevalence:
        table["probability_at_prevalence"] = own.shifted
    if isinstance(combined, Classification):
        table["probability_with_clinical"] = combined.proba[:, 1]
    subjects = _subjects(table, own.design)
    return {"subjects": subjects} | ({"samples": table} if len(table) > len(subjects) else {})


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


def _location_tables(analysis: Analysis) -> Tables:
    study, locations, tables = analysis.study, analysis.locations, {}
    if study.kind == "features":
        tables["features"] = locations.ranking.rename_axis("feature").reset_index()
    else:
        tables["channels"] = locations.channels.reset_index()
    if locations.connections is not None:
        tables["connections"] = locations.connections.head(_MOST_CONNECTIONS)
    if locations.regions is not None:
        tables["regions"] = locations.regions.rename_axis("region").reset_index()
    if locations.band_weights is not None:
        bands = pd.DataFrame(list(analysis.plan.options.bands), columns=["low_hz", "high_hz"])
        tables["bands"] = bands.assign(weight=locations.band_weights)
    return tables


def _quality_tables(analysis: Analysis) -> Tables:
    """Return a row for each subject, and one for each block that was cut from a recording."""
    study, samples = analysis.study, analysis.samples
    records, missing = study.quality.get("subjects", {}), share_missing(study, samples)
    subjects, blocks = [], []
    for name in dict.fromkeys(samples.subjects.tolist()):
        record = records.get(name, {})
        cut = record.get("blocks", []) if study.kind == "responses" else []
        blocks += [{"subject": name, **block} for block in cut]
        subjects.append(
            {
                "subject": name,
                "sfreq": record.get("sfreq", study.sfreq),
                "share_missing": missing[samples.subjects == name].mean(),
                "bad_channels": ", ".join(record.get("bad_channels", [])),
                "n_blocks": len(cut),
                "n_rejected": sum(block["rejected"] is not None for block in cut),
                **{key: record[key] for key in ("motion", "noise", "seconds") if key in record},
            }
        )
    idle = {"continuous": ["n_blocks", "n_rejected"]}
    idle["features"] = ["sfreq", "bad_channels", *idle["continuous"]]
    quality = pd.DataFrame(subjects).drop(columns=idle.get(study.kind, []))
    return {"quality": quality, "blocks": pd.DataFrame(blocks)}


def _decisions(cuts: dict[str, Classification]) -> pd.DataFrame:
    """Return the four rates of each way to cut the probability, at the stated prevalence."""
    rows = []
    for rule, performance in cuts.items():
        report = performance.at_prevalence
        row = {"rule": rule, "prevalence": report.prevalence}
        for name in FOUR_RATES:
            row[name] = report[name]
            row[f"{name}_lower"], row[f"{name}_upper"] = report.intervals[name]
        rows.append(row)
    return pd.DataFrame(rows)


def _comparisons(analysis: Analysis) -> pd.DataFrame:
    rows = [
        {"comparison": name, "measure": comparison.measure, **asdict(model)}
        for name, comparison in analysis.comparisons.items()
        for model in comparison.models
    ]
    return pd.DataFrame(rows).rename(columns={"name": "model"})


def _conditions(analysis: Analysis) -> pd.DataFrame | None:
    """Return each condition's test. They share their permutations, so the maximum corrects them."""
    if not (conditions := analysis.conditions):
        return None
    first, second = ("r2", "correlation") if analysis.design.score else ("balanced_accuracy", "auc")
    rows = []
    for name, test in conditions.items():
        report = performance_of(test, analysis.design).report
        rows.append((name, test.score, *report.intervals[first], report[second], test.pvalue))
    table = pd.DataFrame(rows, columns=["condition", first, "lower", "upper", second, "pvalue"])
    null = np.column_stack([test.null_scores for test in conditions.values()])
    return table.assign(pvalue_corrected=max_statistic_pvalue(table[first].to_numpy(), null))


def _sites(analysis: Analysis) -> pd.DataFrame | None:
    own, sites = analysis.performance, analysis.samples.sites
    if sites is None:
        return None
    if not isinstance(analysis.test, RegressionResult):
        return analysis.test.per_site().reset_index()
    assert isinstance(own, Regression)
    rows = pd.DataFrame({"subject": own.subjects, "error": np.abs(own.predicted - own.y)})
    how: dict[str, Any] = {"n_subjects": ("subject", "nunique"), "mae": ("error", "mean")}
    return rows.groupby(sites).agg(**how).rename_axis("site").reset_index()


def _sample_size(performance: Performance) -> pd.DataFrame:
    measure = "correlation" if performance.design.score else "balanced_accuracy"
    rows = [(measure, m, performance.report.subjects_needed(measure, m)) for m in _MARGINS]
    table = pd.DataFrame(rows, columns=["measure", "margin", "n_subjects"])
    return table.dropna().astype({"n_subjects": int})
