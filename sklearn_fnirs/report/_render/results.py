"""The content of results.json."""

import platform
from dataclasses import asdict
from importlib.metadata import distributions
from typing import Any

from sklearn_fnirs import __version__
from sklearn_fnirs.report._render.cautions import cautions, warnings
from sklearn_fnirs.report._render.formats import to_json_values
from sklearn_fnirs.report._render.measures import Tables
from sklearn_fnirs.report._workflow.analysis import Analysis

FORMAT_VERSION = 1
_LIBRARIES = ("scikit-learn", "numpy", "scipy", "numba", "mne")
_ONLY_AS_FILES = ("measures", "subjects", "samples", "quality", "blocks", "features", "connections")


def make_results(analysis: Analysis, tables: Tables) -> dict[str, Any]:
    """Return the results as plain values. Whatever is undefined or was not tested is None."""
    study, plan, test, design = analysis.study, analysis.plan, analysis.test, analysis.design
    estimates, missing = analysis.performance.report.estimates, analysis.missingness
    covariates, nuisances, gain = analysis.covariates, analysis.nuisances, analysis.added_value
    measures = tables["measures"].set_index("measure")[["estimate", "lower", "upper"]]
    results = {
        "format": "sklearn-fnirs results",
        "format_version": FORMAT_VERSION,
        "simulated": analysis.simulated,
        "kind": study.kind,
        "score": design.score,
        "balanced_accuracy": None if design.score else test.score,
        **{name: estimates.get(name) for name in ("auc", "r2", "correlation", "mae")},
        "pvalue": test.pvalue,
        "above_chance": analysis.above_chance,
        "chance": analysis.chance,
        "n_subjects": analysis.n_subjects,
        "n_samples": len(analysis.samples.X),
        "no_result": analysis.no_result,
        "classes": design.classes,
        "positive_class": design.positive,
        "subjects_per_class": analysis.subjects_per_class,
        "prevalence": plan.options.prevalence,
        "threshold": analysis.threshold,
        "measures": measures.to_dict("index"),
        "measures_prevalence": 0.5 if len(design.classes) == 2 else None,
        "term_weights": analysis.term_weights,
        "added_value": gain
        and {name: getattr(gain, name) for name in ("predictors", "pvalue", "n_permutations")},
        "design": {
            "kind": "between subjects" if design.between else "within subjects",
            "conditions": design.conditions,
            "rows_averaged": analysis.rows_averaged,
            "rows_left_out": analysis.rows_left_out,
            "validation": plan.validation,
            "why_these_folds": plan.why_these_folds,
            "n_folds": test.n_folds,
            "n_repeats": plan.repeats,
            "n_permutations": analysis.n_permutations,
            "permutation_scheme": test.scheme,
            "mean_permuted_score": test.chance,
            "site_chance": None if analysis.samples.sites is None else test.site_chance,
        },
        "map": {
            "n_permutations": analysis.locations.n_permutations,
            "correction": plan.correction,
            "significant": analysis.locations.significant,
        },
        "predictive_covariates": covariates.predictive if covariates else [],
        "predictive_signal_quality": nuisances.predictive if nuisances else [],
        "missingness": missing and asdict(missing) | {"differs": missing.differs},
        "protocol_differences": analysis.protocol_differences,
        "quality": {key: value for key, value in study.quality.items() if key != "subjects"},
        "warnings": list(warnings(analysis)),
        "cautions": cautions(analysis),
        "tables": {name: table for name, table in tables.items() if name not in _ONLY_AS_FILES},
        "options": asdict(plan.options),
        "recipe": study.recipe,
        "versions": versions(),
    }
    return to_json_values(results)


def versions() -> dict[str, str]:
    """Return the versions of the software that the numbers depend on."""
    installed = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
    return {"sklearn-fnirs": __version__, "Python": platform.python_version(), **installed}
