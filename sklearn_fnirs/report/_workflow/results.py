"""The content of results.json. The report's words are made from it, so the two cannot disagree."""

import platform
from dataclasses import asdict
from importlib.metadata import distributions
from typing import Any

import pandas as pd

from sklearn_fnirs import __version__
from sklearn_fnirs.report._render.formats import to_json_values
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.quality import compare_missingness, compare_protocols

FORMAT_VERSION = 1
_LIBRARIES = ("scikit-learn", "numpy", "scipy", "numba", "mne")


def make_results(analysis: Analysis, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """Return the results as plain values. Whatever is undefined or was not tested is None."""
    study, samples, plan, test = analysis.study, analysis.samples, analysis.plan, analysis.test
    design, measures = plan.design, tables["measures"].set_index("measure")
    missingness = compare_missingness(samples, design.classes, study.ch_names)
    subjects = dict.fromkeys(samples.subjects.tolist())
    scored = set(samples.subjects[test.has_result])
    channels = tables["channels"]
    results = {
        "format": "sklearn-fnirs results",
        "format_version": FORMAT_VERSION,
        "simulated": analysis.simulated,
        "balanced_accuracy": test.score,
        "auc": measures.loc["auc", "estimate"],
        "pvalue": test.pvalue,
        "above_chance": test.pvalue <= ALPHA if plan.permutations else None,
        "chance": 1 / len(design.classes),
        "n_subjects": len(subjects),
        "n_samples": len(samples.X),
        "no_result": [name for name in subjects if name not in scored],
        "classes": design.classes,
        "positive_class": design.positive,
        "subjects_per_class": {
            name: len(set(samples.subjects[samples.y == name])) for name in design.classes
        },
        "prevalence": plan.options.prevalence,
        "threshold": analysis.threshold,
        "measures": measures.to_dict("index"),
        "design": {
            "kind": "between subjects" if design.between else "within subjects",
            "conditions": design.conditions,
            "rows_averaged": max(map(len, samples.rows)) > max(1, len(design.conditions)),
            "rows_left_out": len(study.X) - sum(map(len, samples.rows)),
            "validation": plan.validation,
            "why_these_folds": plan.why_these_folds,
            "n_folds": test.n_folds,
            "n_permutations": plan.permutations,
            "permutation_scheme": test.scheme,
            "mean_permuted_score": test.chance,
        },
        "map": {
            "n_permutations": plan.map_permutations,
            "correction": plan.correction,
            "significant": channels.loc[channels["significant"], "channel"].tolist(),
        },
        "predictive_covariates": analysis.covariates.predictive if analysis.covariates else [],
        "missingness": asdict(missingness) | {"differs": missingness.differs},
        "protocol_differences": compare_protocols(study, samples),
        "quality": {key: value for key, value in study.quality.items() if key != "subjects"},
        "warnings": analysis.warnings,
        "tables": {
            name: table
            for name, table in tables.items()
            if name not in ("measures", "subjects", "samples", "quality", "blocks")
        },
        "options": asdict(plan.options),
        "recipe": study.recipe,
        "versions": _versions(),
    }
    return to_json_values(results)


def _versions() -> dict[str, str]:
    installed = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
    return {"sklearn-fnirs": __version__, "Python": platform.python_version(), **installed}
