"""What an evaluation found. Everything that is shown or written reads this, and fits nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.inspection import TemporalMaps
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import (
    AccuracyMap,
    AddedValue,
    BiasAudit,
    CovariateResult,
    PermutationResult,
    PrevalenceResult,
    RegressionResult,
)
from sklearn_fnirs.report._workflow.comparisons import Comparison
from sklearn_fnirs.report._workflow.locations import Locations
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.performance import Classification, Performance
from sklearn_fnirs.report._workflow.plan import Plan
from sklearn_fnirs.report._workflow.quality import Missingness
from sklearn_fnirs.report._workflow.samples import Design, Samples

Test = PermutationResult | RegressionResult
BEFORE, AFTER = "before the prior shift", "after the prior shift"
COMBINED, TUNED = "with the clinical variables", "operating point"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """The result objects behind a report. What was not asked for, or does not apply, is None."""

    study: Study
    samples: Samples
    plan: Plan
    simulated: bool
    # The model that was chosen in advance, of the signals alone.
    test: Test
    performance: Performance
    term_weights: dict[str, float]
    learning_curve: pd.DataFrame | None
    prevalence: PrevalenceResult | None
    audit: BiasAudit | None
    locations: Locations
    # The model that is saved: that one, or its combination with clinical variables.
    fitted: Any
    threshold: float | None
    combined: Performance | None
    tuned: Classification | None
    # Other models.
    comparisons: dict[str, Comparison]
    conditions: dict[str, Test]
    added_value: AddedValue | None
    # Reasons for caution.
    covariates: CovariateResult | None
    nuisances: CovariateResult | None
    missingness: Missingness | None
    protocol_differences: dict[str, dict[str, float]]
    warnings: list[str]

    @property
    def design(self) -> Design:
        """How the study's rows became samples."""
        return self.plan.design

    @property
    def n_permutations(self) -> int:
        """How many the main test ran."""
        return len(self.test.null_scores)

    @property
    def above_chance(self) -> bool | None:
        """The verdict of the permutation test, if there was one."""
        return self.test.pvalue <= ALPHA if self.n_permutations else None

    @property
    def guessing(self) -> float:
        """The balanced accuracy, or the R², of knowing nothing."""
        return 1 / len(self.design.classes) if self.design.classes else 0.0

    @property
    def chance(self) -> float:
        """The score to beat. With sites, it is what labels shuffled within them score."""
        if self.samples.sites is None:
            return self.guessing
        return self.test.chance if self.n_permutations else self.test.site_chance

    @property
    def saved_performance(self) -> Performance:
        """The held-out results of the saved model, at its own cut."""
        return self.tuned or self.combined or self.performance

    @cached_property
    def cuts(self) -> dict[str, Classification]:
        """Each way to make a probability a result, if there is a positive class."""
        if not isinstance(own := self.performance, Classification) or own.design.positive is None:
            return {}
        after = own.cut_after_shift() if own.prevalence else None
        cuts = {BEFORE: own, AFTER: after, COMBINED: self.combined, TUNED: self.tuned}
        return {rule: each for rule, each in cuts.items() if isinstance(each, Classification)}

    @property
    def no_result(self) -> list[str]:
        """The subjects without any prediction."""
        scored = set(self.samples.subjects[self.performance.has_result])
        return [
            name for name in dict.fromkeys(self.samples.subjects.tolist()) if name not in scored
        ]

    @property
    def n_subjects(self) -> int:
        """The number of subjects, with those that have no result."""
        return len(set(self.samples.subjects))

    @property
    def subjects_per_class(self) -> dict[str, int]:
        """The number of subjects who have a sample of each class."""
        y, subjects = self.samples.y, self.samples.subjects
        return {name: len(set(subjects[y == name])) for name in self.design.classes}

    @property
    def rows_averaged(self) -> bool:
        """Whether any sample combines several rows of one condition."""
        return max(map(len, self.samples.rows)) > max(1, len(self.design.conditions))

    @property
    def rows_left_out(self) -> int:
        """The rows of other classes, or of conditions that a class lacks."""
        return len(self.study.X) - sum(map(len, self.samples.rows))

    @property
    def tasks_differ(self) -> bool:
        """Whether no condition occurs in every class, although there are several."""
        tasks = {*self.study.condition[np.concatenate(self.samples.rows)]} - {*self.design.classes}
        unshared = self.design.between and not self.design.conditions
        return unshared and len(tasks) > 1 and self.study.kind == "responses"

    @property
    def accuracy_map(self) -> AccuracyMap | None:
        """The cross-validation of each channel alone, for responses to a task."""
        result = self.locations.result
        return result if isinstance(result, AccuracyMap) else None

    @property
    def maps(self) -> TemporalMaps | None:
        """The w-map and the g-map of the linear model, for two classes of responses."""
        return self.locations.maps
