"""How much would the usual mistakes have inflated this study?"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedKFold

from sklearn_fnirs._core.runtime import one_blas_thread
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.metrics._measures import NO_RESULT, divide
from sklearn_fnirs.model_selection._engine.checkpoint import (
    CheckpointPath,
    open_checkpoint,
    resolve_seed,
)
from sklearn_fnirs.model_selection._engine.cohort import Cohort, read_cohort
from sklearn_fnirs.model_selection._engine.cost import refuse_absurd_job
from sklearn_fnirs.model_selection._engine.estimators import seeded
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.pooling import Pooled
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._engine.scoring import pooled_scorer
from sklearn_fnirs.model_selection._engine.study import CrossValidation, study_settings
from sklearn_fnirs.model_selection._studies import shortcuts
from sklearn_fnirs.model_selection._studies.covariates import CovariateResult, covariate_test

_ANALYSES = {
    "honest": "honest",
    "selection_outside": "selection outside the folds",
    "tuned_on_test": "parameters chosen on the test folds",
    "subjects_split": "subjects split between training and test",
}


@dataclass(frozen=True, repr=False, eq=False)
class BiasAudit:
    """What :func:`bias_audit` returns. Only ``honest`` is an estimate of performance.

    Attributes
    ----------
    honest : float
        The score with everything learned inside the folds and subjects kept whole.
    selection_outside : float
        The score with features selected on all samples.
    tuned_on_test : float
        The best score among several settings, the honest one included.
    subjects_split : float
        The score with a subject's rows in training and test. NaN without repeated measures.
    details : dict of str to str
        What exactly was done for each of these four.
    per_class : DataFrame
        For each class, in the honest analysis: ``n_subjects``, ``n_samples``, ``n_no_result``,
        its ``share`` of the samples with a result, and the fraction of those called ``correct``.
    accuracy, majority_accuracy : float
        The honest plain accuracy, and that of always calling the largest class.
    site_counts : DataFrame or None
        The subjects of each class at each site.
    site_test : CovariateResult or None
        How well the site alone predicts the label.
    scoring : str
        The name of the score.
    random_state : int
        The seed that repeats this result.
    """

    honest: float
    selection_outside: float
    tuned_on_test: float
    subjects_split: float
    details: dict[str, str]
    per_class: pd.DataFrame
    accuracy: float
    majority_accuracy: float
    site_counts: pd.DataFrame | None
    site_test: CovariateResult | None
    scoring: str
    random_state: int

    def to_frame(self) -> pd.DataFrame:
        """Return a row per analysis: its ``score``, its ``inflation`` and the ``detail``."""
        scores = np.array([getattr(self, name) for name in _ANALYSES])
        details = [self.details[name] for name in _ANALYSES]
        return pd.DataFrame(
            {"score": scores, "inflation": scores - self.honest, "detail": details},
            index=pd.Index(_ANALYSES.values(), name="analysis"),
        )

    def __repr__(self) -> str:
        lines = [f"Bias audit of {self.scoring}. Only the first row is an estimate to report."]
        for table in (self.to_frame(), self.per_class):
            lines.append(table.rename_axis(None).to_string(float_format="{:.3f}".format))
        lines.append(
            f"Plain accuracy is {self.accuracy:.3f}; always calling the largest class gives "
            f"{self.majority_accuracy:.3f}."
        )
        if self.site_test is not None:
            verdict = ": site and class are confounded" if self.site_test.predictive else ""
            lines.append(
                f"The site alone gives a balanced accuracy of {self.site_test.score:.3f} "
                f"(p = {self.site_test.pvalue:.3g}){verdict}."
            )
        return "\n".join(lines)


def bias_audit(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = None,
    n_repeats: int | None = None,
    scoring: Any = "balanced_accuracy",
    pos_label: Any = None,
    param_grid: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    checkpoint: CheckpointPath = None,
    progress: ProgressOption = "auto",
) -> BiasAudit:
    """Show the honest score beside those that three common mistakes give on the same data.

    The mistakes are from Demirci et al. (2008): selecting features on all samples, choosing
    parameters by the test score, and splitting a subject's rows between training and test. The
    audit also gives the rate for each class, the imbalance, and the confounding with site.

    Parameters
    ----------
    estimator : classifier
        The whole pipeline. If it has no step that selects by the labels, the audit adds an ANOVA
        for the first mistake.
    X, y, groups, cv, n_repeats, scoring, pos_label
        As in :func:`permutation_test`.
    strata : array-like of shape (n_samples,), optional
        Each sample's site.
    param_grid : dict or list of dict, optional
        The settings to choose from for the second mistake. By default those of a ``GridSearchCV``,
        and for any other estimator the analysis window: each half, third and quarter of the time
        points (or columns).
    params, n_jobs, random_state, checkpoint, progress
        As in :func:`permutation_test`.

    Returns
    -------
    BiasAudit
    """
    cohort = read_cohort(X, y, groups, strata, params)
    cohort.require_numbers("bias_audit")
    seed = resolve_seed(random_state, checkpoint)
    model = seeded(estimator, seed)
    scorer = pooled_scorer(scoring, model, cohort, pos_label)
    folds = FoldMaker(cv, cohort, seed, n_repeats)
    candidates = shortcuts.candidates(model, cohort, param_grid)
    analysis = CrossValidation(model, cohort, folds, scorer)
    advice = "Ask for a smaller param_grid or fewer folds"
    refuse_absurd_job(model, analysis, len(candidates) + 3, n_jobs=n_jobs, advice=advice)
    settings = {**study_settings("bias_audit", cohort, estimator), **analysis.settings}
    settings["param_grid"] = param_grid
    restored_filters = warnings.catch_warnings()  # threads that silence warnings can lose them
    with open_checkpoint(checkpoint, seed, settings) as store, one_blas_thread(), restored_filters:
        honest, predictions = analysis.observe()
        jobs = [(shortcuts.selection_outside(model, cohort), folds)]
        jobs += [(candidate, folds) for candidate in candidates]
        if repeated := cohort.subjects.max() + 1 < len(cohort.X):
            # As many folds as the honest analysis, so that only the mistake differs.
            n_folds = np.clip(
                len(folds.observed) // folds.n_repeats, 2, np.bincount(cohort.codes).min()
            )
            shuffled = StratifiedKFold(int(n_folds), shuffle=True, random_state=seed)
            anonymous = shortcuts.rows_as_subjects(model, cohort)
            jobs.append((anonymous, FoldMaker(shuffled, anonymous.cohort, seed)))
        scores = run_tasks(
            partial(_score_mistake, jobs, scorer),
            len(jobs),
            honest,
            title="Bias audit",
            prefer_threads=analysis.compiled,
            n_jobs=n_jobs,
            progress=progress,
            checkpoint=store,
            evidence=predictions.scores,
        )[:, 0]
    tuned = np.concatenate([honest, scores[1 : 1 + len(candidates)]])
    best = int(np.nan_to_num(tuned, nan=-np.inf).argmax())
    choices = ["the estimator as given", *(candidate.detail for candidate in candidates)]
    per_class = _per_class(cohort, predictions)
    site_counts, site_test = _site_confounding(cohort, seed)
    return BiasAudit(
        honest=float(honest[0]),
        selection_outside=float(scores[0]),
        tuned_on_test=float(tuned[best]),
        subjects_split=float(scores[-1]) if repeated else np.nan,
        details={
            "honest": "everything learned inside the folds",
            "selection_outside": jobs[0][0].detail,
            "tuned_on_test": f"best of {len(choices)}: {choices[best]}",
            "subjects_split": jobs[-1][0].detail if repeated else "no subject has several rows",
        },
        per_class=per_class,
        accuracy=float((per_class["share"] * per_class["correct"]).sum()),
        majority_accuracy=float(per_class["share"].max()),
        site_counts=site_counts,
        site_test=site_test,
        scoring=scorer.name,
        random_state=seed,
    )


def _score_mistake(
    jobs: list[tuple[shortcuts.Variant, FoldMaker]], scorer: Any, index: int
) -> Floats:
    variant, folds = jobs[index]
    cohort = shortcuts.windowed(variant)
    with warnings.catch_warnings(action="ignore"):  # about the columns that we zeroed
        return CrossValidation(variant.estimator, cohort, folds, scorer).observe()[0]


def _per_class(cohort: Cohort, predictions: Pooled) -> pd.DataFrame:
    calls, labels = predictions.calls[:, 0], np.arange(len(cohort.classes))
    members = cohort.codes == labels[:, None]
    n_scored = (members & (calls != NO_RESULT)).sum(axis=1)
    columns = {
        "n_subjects": cohort.subjects_per_class(),
        "n_samples": members.sum(axis=1),
        "n_no_result": members.sum(axis=1) - n_scored,
        "share": divide(n_scored, n_scored.sum()),
        "correct": divide((members & (calls == cohort.codes)).sum(axis=1), n_scored),
    }
    return pd.DataFrame(columns, index=pd.Index(cohort.classes, name="class"))


def _site_confounding(
    cohort: Cohort, seed: int
) -> tuple[pd.DataFrame | None, CovariateResult | None]:
    if cohort.strata is None:
        return None, None
    y = cohort.y
    table = pd.DataFrame({"site": cohort.strata, "class": y, "subject": cohort.subjects})
    counts = table.groupby(["site", "class"])["subject"].nunique().unstack(fill_value=0)
    with warnings.catch_warnings(action="ignore"):  # they stay in the result's notes
        sites = table[["site"]].astype("category")
        test = covariate_test(sites, y, groups=cohort.groups, random_state=seed, progress=False)
    return counts, test
