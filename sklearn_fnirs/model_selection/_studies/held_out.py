"""The held-out predictions of several cross-validations, and their measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics import diagnostic_report, regression_report
from sklearn_fnirs.metrics._measures import NO_RESULT, divide, weighted_measures
from sklearn_fnirs.metrics._scores import score_measures
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.estimators import seeded
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.routes import response_method
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._engine.scoring import pooled_scorer
from sklearn_fnirs.model_selection._engine.study import CrossValidation


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One model's prediction for each sample. The fields are those of ``Pooled``."""

    truth: NDArray[Any]  # the codes of the classes, or the scores
    subjects: Indices
    scores: Floats  # decision values are squashed to look like probabilities
    calls: Indices
    levelled: Floats
    has_proba: bool

    @property
    def scored(self) -> NDArray[np.bool_]:
        """Which samples have a result."""
        return self.calls != NO_RESULT

    @property
    def numeric(self) -> bool:
        """Whether a score was predicted."""
        return self.scores.shape[1] == 1

    def measures(self, rows: NDArray[np.bool_], weights: Floats) -> dict[str, Floats]:
        """Return the measures of these rows, for each row of ``weights``."""
        truth, scores, calls = self.truth[rows], self.scores[rows], self.calls[rows]
        if self.numeric:
            return score_measures(truth[:, None], scores, scores - self.levelled[rows], weights.T)
        prior = np.bincount(truth, minlength=scores.shape[1]) / len(truth)
        ranked = weighted_measures(truth, calls, self.levelled[rows], weights, prior)
        own = weighted_measures(truth, calls, scores if self.has_proba else None, weights, prior)
        return {
            "auc": ranked["auc"],
            "balanced_accuracy": ranked["balanced_accuracy"],
            "log_loss": own["log_loss"],
        }

    def table(self) -> pd.DataFrame:
        """Return the measures with the intervals that a report gives them."""
        if self.numeric:
            predicted, means = self.scores[:, 0], (self.scores - self.levelled)[:, 0]
            scores = regression_report(
                self.truth, predicted, train_mean=means, groups=self.subjects
            )
            return scores.to_frame().drop("coverage")
        report = partial(diagnostic_report, self.truth, self.calls.clip(0), groups=self.subjects)
        table = report(proba=self.levelled).to_frame().loc[["auc", "balanced_accuracy", "log_loss"]]
        if not self.has_proba:
            table.loc["log_loss"] = np.nan
        elif not np.array_equal(self.scores, self.levelled, equal_nan=True):
            table.loc["log_loss"] = report(proba=self.scores).to_frame().loc["log_loss"]
        return table


def cross_validation(
    estimator: Any, cohort: Cohort, folds: FoldMaker, seed: int
) -> CrossValidation:
    """Return the analysis that ``permutation_test`` runs by default."""
    model = seeded(estimator, seed, numeric=cohort.numeric)
    return CrossValidation(model, cohort, folds, pooled_scorer("auto", model, cohort, None))


def predict_all(
    analyses: Sequence[CrossValidation],
    estimators: Sequence[Any],
    *,
    title: str,
    n_jobs: int | None,
    progress: ProgressOption,
) -> list[HeldOut]:
    """Run cross-validations of the same samples side by side."""
    cohort = analyses[0].cohort
    width = 1 if cohort.numeric else len(cohort.classes)
    outputs = run_tasks(
        partial(_predict, analyses),
        len(analyses),
        np.empty((len(cohort.X), 2 * width + 1)),
        title=title,
        prefer_threads=True,  # a few quick tasks would not repay starting processes
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=None,
    )
    found = []
    for output, estimator in zip(outputs, estimators, strict=True):
        scores, levelled, calls = output[:, :width], output[:, width:-1], output[:, -1]
        if (method := response_method(estimator)) == "decision_function":
            scores = levelled = softmax(divide(scores, np.nanmax(abs(scores)), 0 * scores), axis=1)
        truth, has_proba = cohort.target(cohort.codes), method == "predict_proba"
        found.append(
            HeldOut(truth, cohort.subjects, scores, calls.astype(np.intp), levelled, has_proba)
        )
    return found


def _predict(analyses: Sequence[CrossValidation], index: int) -> Floats:
    scores, calls, levelled = (each[:, 0] for each in analyses[index].observe()[1])
    return np.column_stack([scores, levelled, calls])
