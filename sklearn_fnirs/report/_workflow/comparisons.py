"""The chosen model beside others, on the same folds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import ModelComparison, compare_models, simple_baselines
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.runner import Job, Runner
from sklearn_fnirs.report._workflow.samples import arrange

CHOSEN = "Gaussian process"
_CHROMOPHORES = {"hbo": "HbO", "hbr": "HbR"}


@dataclass(frozen=True)
class NamedModel:
    """One model's figure of merit, and by how much the reference exceeds it."""

    name: str
    estimate: float
    lower: float
    upper: float
    difference: float = np.nan
    difference_lower: float = np.nan
    difference_upper: float = np.nan
    pvalue: float = np.nan

    @property
    def is_worse(self) -> bool:
        """Whether the reference was shown to do better."""
        return self.pvalue <= ALPHA and self.difference > 0

    @property
    def is_better(self) -> bool:
        """Whether it was shown to do better than the reference."""
        return self.pvalue <= ALPHA and self.difference < 0


@dataclass(frozen=True, eq=False)
class Comparison:
    """Named models on the same folds, by AUC or by R²."""

    result: ModelComparison
    measure: str

    @property
    def models(self) -> list[NamedModel]:
        """The reference, and then the others."""
        scores, differences = (
            table.xs(self.measure, level="measure")
            for table in (self.result.scores, self.result.differences)
        )
        rows = pd.concat([scores, differences], axis=1)
        return [NamedModel(str(name), *row) for name, *row in rows.itertuples()]


def by_condition(conditions: list[str], X: Floats) -> dict[str, Floats]:
    """Return each condition's part of the samples, if there are several."""
    parts = np.split(X, len(conditions), axis=2) if len(conditions) > 1 else []
    named = zip(conditions, parts, strict=False)
    return {name: own for name, own in named if not np.isnan(own).all()}


def compare(
    study: Study, runner: Runner, read_hbr: Callable[[], Study | None]
) -> dict[str, Comparison]:
    """Return the comparisons that apply, of ``baselines``, ``conditions`` and ``chromophores``."""
    plan, X = runner.plan, runner.samples.X
    design, model = plan.design, plan.model()
    blocks = study.recipe["preprocessing"]["preset"] == "block"
    kinds = {
        "responses": "block" if blocks else "response",
        "continuous": "table" if plan.options.confounds else "rest",  # of cleaned connections
        "features": "table",
    }
    baselines = simple_baselines(
        kinds[study.kind], regression=bool(design.score), n_conditions=len(design.conditions) or 1
    )
    rivals = {name: plan.without_confounds(each) for name, each in baselines.items()}
    inputs: dict[str, tuple[Any, Any]] = {"baselines": ({CHOSEN: model} | rivals, X)}
    conditions = {f"{name} alone": own for name, own in by_condition(design.conditions, X).items()}
    if conditions:
        conditions = {"All conditions": X} | conditions
        inputs["conditions"] = dict.fromkeys(conditions, model), conditions
    if signals := _chromophores(study, runner, read_hbr):
        inputs["chromophores"] = dict.fromkeys(signals, model), signals
    return {
        name: Comparison(
            runner.run(Job(f"Comparing {name}", compare_models, own)),
            "r2" if design.score else "auc",
        )
        for name, own in inputs.items()
    }


def _chromophores(
    study: Study, runner: Runner, read_hbr: Callable[[], Study | None]
) -> dict[str, Floats]:
    """Return the samples in HbO and in HbR, if the study or its files have both."""
    X, parts = runner.samples.X, {}
    for key, title in _CHROMOPHORES.items():
        pattern = re.compile(rf"(?<![a-z]){key}(?![a-z])", re.IGNORECASE)
        if own := [index for index, name in enumerate(study.ch_names) if pattern.search(name)]:
            parts[title] = X if len(own) == X.shape[1] else X[:, own]
    if list(parts) == ["HbO"] and (other := read_hbr()):
        rows = np.flatnonzero(pd.Series(other.y).isin(runner.samples.y))
        parts["HbR"] = arrange(other, runner.plan.design, rows).X[runner.order]
    return parts if len(parts) == 2 else {}
