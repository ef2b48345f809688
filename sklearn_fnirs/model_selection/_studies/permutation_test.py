"""Is the classifier above chance?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.validation import Floats, Indices, check_number, encode_names
from sklearn_fnirs.metrics import DiagnosticReport, diagnostic_report
from sklearn_fnirs.metrics._measures import NO_RESULT
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import permutation_pvalue
from sklearn_fnirs.model_selection._engine.estimators import seeded
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.routes import response_method
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._engine.scoring import PooledScorer
from sklearn_fnirs.model_selection._engine.study import CrossValidation, run_study


@dataclass(frozen=True, repr=False, eq=False)
class PermutationResult:
    """What :func:`permutation_test` returns.

    Attributes
    ----------
    score : float
        The score of the pooled out-of-fold predictions.
    null_scores : ndarray of shape (n_permutations,)
        The same for each permutation.
    pvalue : float
        (permutations that reach the score + 1) / (permutations + 1); NaN without any.
    proba : ndarray of shape (n_samples,)
        The out-of-fold probability of ``proba_label``. NaN for a sample with no result, and for
        a classifier without ``predict_proba``.
    class_proba : ndarray of shape (n_samples, n_classes)
        The same for every class.
    y_pred : ndarray of objects, of shape (n_samples,)
        The out-of-fold label, or None for no result.
    y_true : ndarray of shape (n_samples,)
        The true label.
    classes : ndarray of shape (n_classes,)
        The sorted classes.
    pos_label : object
        The positive class as given, or None.
    proba_label : object
        ``pos_label``, or else ``classes[1]``.
    subjects : ndarray of shape (n_samples,)
        A number for each sample's subject.
    strata : ndarray of shape (n_samples,) or None
        Each sample's site.
    scoring : str
        The name of the score.
    scheme : str
        What was permuted: ``"samples"``, ``"whole subjects"`` or ``"within subjects"``, followed
        by ``", within strata"`` if there were any.
    n_labellings : float
        The number of distinct labellings that the scheme allows.
    n_folds : int
        The number of folds.
    notes : tuple of str
        What, if anything, keeps the test from reaching its level. Also given as warnings.
    random_state : int
        The seed that repeats this result.
    """

    score: float
    null_scores: Floats
    pvalue: float
    proba: Floats
    class_proba: Floats
    y_pred: NDArray[Any]
    y_true: NDArray[Any]
    classes: NDArray[Any]
    pos_label: Any
    proba_label: Any
    subjects: Indices
    strata: NDArray[Any] | None
    scoring: str
    scheme: str
    n_labellings: float
    n_folds: int
    notes: tuple[str, ...]
    random_state: int

    @property
    def has_result(self) -> NDArray[np.bool_]:
        """Which samples were tested and had data."""
        return pd.notna(self.y_pred)

    @property
    def chance(self) -> float:
        """The empirical chance level: the mean score under permutation."""
        return float(pd.Series(self.null_scores).mean())

    def to_frame(self) -> pd.DataFrame:
        """Return the test as one row."""
        names = ("scoring", "score", "chance", "pvalue", "scheme")
        row = {name: getattr(self, name) for name in names}
        counts = {"n_permutations": len(self.null_scores), "n_no_result": (~self.has_result).sum()}
        return pd.DataFrame([row | counts])

    def report(self, *, pos_label: Any = None, **options: Any) -> DiagnosticReport:
        """Return all diagnostic measures of the out-of-fold predictions, with intervals.

        Parameters
        ----------
        pos_label : label, optional
            The positive class; by default that of the test.
        **options
            ``prevalence`` or ``confidence`` of :func:`~sklearn_fnirs.metrics.diagnostic_report`.
        """
        pos_label = self.pos_label if pos_label is None else pos_label
        return self._report(np.arange(len(self.y_true)), pos_label=pos_label, **options)

    def per_site(self, sites: ArrayLike | None = None) -> pd.DataFrame:
        """Return a row per site: its size, balanced accuracy with interval, AUC and class rates.

        Parameters
        ----------
        sites : array-like of shape (n_samples,), optional
            Each sample's site, or any other subgroup; by default the test's ``strata``.
        """
        sites = self.strata if sites is None else sites
        if sites is None:
            raise ValueError("Pass each sample's site here, or as strata= to the test.")
        names, codes = encode_names("sites", sites, len(self.y_true))
        table = []
        for code in range(len(names)):
            rows = np.flatnonzero(codes == code)
            row: dict[str, Any] = {"n_subjects": len(np.unique(self.subjects[rows]))}
            row["n_no_result"] = (~self.has_result[rows]).sum()
            if self.has_result[rows].any():
                # None of these measures depends on which class is the positive one.
                either = self.proba_label if len(self.classes) == 2 else None
                report = self._report(rows, pos_label=either)
                row["balanced_accuracy"] = report.balanced_accuracy
                row["lower"], row["upper"] = report.intervals["balanced_accuracy"]
                row["auc"] = report.auc
                for label, counts in report.confusion_matrix.iterrows():
                    row[f"n[{label}]"] = total = counts.sum()
                    row[f"correct[{label}]"] = counts.loc[label] / total if total else np.nan
            table.append(row)
        return pd.DataFrame(table, index=pd.Index(names, name="site"))

    def _report(self, rows: Indices, **options: Any) -> DiagnosticReport:
        return diagnostic_report(
            self.y_true[rows],
            self.y_pred[rows],
            proba=None if np.isnan(self.class_proba).all() else self.class_proba[rows],
            groups=self.subjects[rows],
            labels=self.classes,
            **options,
        )

    def __repr__(self) -> str:
        lines = [f"{self.scoring} = {self.score:.3f} over {self.n_folds} folds"]
        if self.pos_label is not None:
            lines[0] += f", positive class {self.pos_label!r}"
        if len(self.null_scores):
            lines.append(
                f"chance = {self.chance:.3f}, p = {self.pvalue:.3g} "
                f"({len(self.null_scores)} permutations: {self.scheme})"
            )
        if len(called := set(self.y_pred[self.has_result])) == 1:
            lines.append(
                f"Every sample was called {called.pop()!r}. If one class is rare, try "
                'class_weight="balanced", or scoring="roc_auc", which needs no threshold.'
            )
        if missing := (~self.has_result).sum():
            lines.append(f"No result for {missing} of {len(self.y_true)} samples")
        return "\n".join([*lines, *self.notes])


def permutation_test(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = None,
    scoring: Any = "balanced_accuracy",
    pos_label: Any = None,
    n_permutations: int = 1000,
    alpha: float = 0.05,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    checkpoint: CheckpointPath = None,
    progress: ProgressOption = "auto",
) -> PermutationResult:
    """Cross-validate a classifier and test its score against permuted labels.

    Whole subjects are permuted when the label belongs to the subject, and otherwise each
    subject's labels among that subject's samples. Folds, selection and hyperparameters are all
    learned again for each labelling.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier or pipeline. One that refuses 3-D input gets it flattened. A
        ``random_state`` left at None inside it follows the study's.
    X : array-like of shape (n_samples, n_channels, n_times) or (n_samples, n_features)
        The samples, or MNE ``Epochs``. One that is all NaN has no result and is not scored.
        A pipeline that starts with ``GroupICA`` takes a list of images or their paths.
    y : array-like of shape (n_samples,)
        The labels, of two or more classes.
    groups : array-like of shape (n_samples,), optional
        Each sample's subject. Needed whenever a subject has several samples. It also reaches
        every step whose ``fit`` takes ``groups``.
    strata : array-like of shape (n_samples,), optional
        Each sample's site. Labels are permuted only within a site, so a classifier that merely
        recognises sites does not pass.
    cv : splitter, int, list of splits or "leave-one-site-out", optional
        By default :class:`LeavePairOut`. A number gives stratified folds that keep subjects
        whole, at most one for each subject of the smallest class. ``"leave-one-site-out"`` holds
        out each of the ``strata``.
    scoring : str or callable, default="balanced_accuracy"
        A scikit-learn scorer or its name, or ``"sensitivity"``, ``"specificity"``, ``"ppv"``,
        ``"npv"`` or ``"opv"``. It is applied once, to the pooled predictions of all folds. An
        undefined PPV or NPV takes its no-information value.
    pos_label : label, optional
        The positive class, for ``proba`` and for scores that depend on it.
    n_permutations : int, default=1000
        0 cross-validates without a test.
    alpha : float, default=0.05
        The level that the test should be able to reach. It warns if it cannot.
    params : dict, optional
        Metadata such as ``sample_weight`` or ``confounds``, sliced for each fold and passed to
        the steps that take it, in fitting and in prediction. Scores are not weighted.
    n_jobs : int, optional
        The number of joblib workers; -1 is all cores. It never changes the result.
    random_state : int, RandomState or Generator, optional
        The seed of the permutations.
    checkpoint : path, optional
        A file that keeps finished permutations. The same call resumes from it.
    progress : "auto", bool or callable, default="auto"
        Show a bar with the time left; ``"auto"`` does in a terminal or notebook. A function is
        called with the finished and the total number of permutations instead.

    Returns
    -------
    PermutationResult
    """
    check_number("alpha", alpha, 1e-9, 1)
    cohort = read_cohort(X, y, groups, strata, params)
    reported = cohort.reported_class(pos_label)
    seed = resolve_seed(random_state, checkpoint)
    model = seeded(estimator, seed)
    method = response_method(model)
    scorer = PooledScorer(scoring, cohort.classes, pos_label, method)
    folds = FoldMaker(cv, cohort, seed)
    score, (scores, calls), null, design, notes = run_study(
        "permutation_test",
        CrossValidation(model, cohort, folds, scorer),
        estimator,
        n_permutations=n_permutations,
        level=alpha,
        goal="a significant result",
        seed=seed,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        progress=progress,
    )
    class_proba = scores[:, 0] if method == "predict_proba" else np.full_like(scores[:, 0], np.nan)
    y_pred = cohort.classes.astype(object)[calls[:, 0]]
    y_pred[calls[:, 0] == NO_RESULT] = None
    return PermutationResult(
        score=float(score[0]),
        null_scores=null[:, 0],
        pvalue=float(permutation_pvalue(score, null)[0]),
        proba=class_proba[:, reported],
        class_proba=class_proba,
        y_pred=y_pred,
        y_true=cohort.classes[cohort.codes],
        classes=cohort.classes,
        pos_label=pos_label,
        proba_label=cohort.classes.tolist()[reported],
        subjects=cohort.subjects,
        strata=cohort.strata,
        scoring=scorer.name,
        scheme=design.scheme,
        n_labellings=design.n_labellings,
        n_folds=len(folds.observed),
        notes=notes,
        random_state=seed,
    )
