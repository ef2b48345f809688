"""What the permutation test returns, for a classifier and for a regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.validation import Floats, Indices, encode_names
from sklearn_fnirs.metrics import (
    DiagnosticReport,
    RegressionReport,
    diagnostic_report,
    regression_report,
)
from sklearn_fnirs.metrics._scores import score_measures


@dataclass(frozen=True, repr=False, eq=False)
class _Test:
    score: float
    null_scores: Floats
    pvalue: float
    site_chance: float
    y_pred: NDArray[Any]
    y_true: NDArray[Any]
    subjects: Indices
    strata: NDArray[Any] | None
    scoring: str
    scheme: str
    n_labellings: float
    smallest_pvalue: float
    n_folds: int
    n_repeats: int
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

    def _remarks(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        lines = [f"{self.scoring} = {self.score:.3f} over {self.n_folds} folds"]
        if self.n_repeats > 1:
            lines[0] += f", dealt {self.n_repeats} times"
        if len(self.null_scores):
            lines.append(
                f"chance = {self.chance:.3f}, p = {self.pvalue:.3g} "
                f"({len(self.null_scores)} permutations: {self.scheme})"
            )
        if self.strata is not None:
            lines.append(f"Knowing only each sample's stratum gives {self.site_chance:.3f}")
        if missing := (~self.has_result).sum():
            lines.append(f"No result for {missing} of {len(self.y_true)} samples")
        return "\n".join([*lines, *self._remarks(), *self.notes])


@dataclass(frozen=True, repr=False, eq=False)
class PermutationResult(_Test):
    """What :func:`permutation_test` returns for a classifier.

    Attributes
    ----------
    score : float
        The score of the pooled out-of-fold predictions.
    null_scores : ndarray of shape (n_permutations,)
        The same for each permutation that was run.
    pvalue : float
        (permutations that reach the score + 1) / (permutations + 1); NaN without any.
        For a test that stopped early, it is those that reach the score / permutations.
    site_chance : float
        The score of knowing each sample's stratum and nothing else. For balanced accuracy it is
        0.5 without strata, and 0.75 if three in four of each class come from its own site.
    proba : ndarray of shape (n_samples,)
        The out-of-fold probability of ``proba_label``. NaN for a sample with no result, and for
        a classifier without ``predict_proba``.
    class_proba : ndarray of shape (n_samples, n_classes)
        The same for every class.
    balanced_proba : ndarray of shape (n_samples, n_classes)
        ``class_proba`` shifted from each fold's training frequencies to equal priors, which is
        what the AUC ranks. It equals ``class_proba`` for a classifier with a prior of its own.
    y_pred : ndarray of objects, of shape (n_samples,)
        The out-of-fold label, or None for no result. Under balanced accuracy or AUC, the cut is
        at the training frequencies, unless the classifier has a prior or a threshold of its own.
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
    smallest_pvalue : float
        The least p-value that so many labellings allow.
    n_folds, n_repeats : int
        The number of folds, and how many times the subjects were dealt into them.
    notes : tuple of str
        What, if anything, keeps the test from reaching its level. Also given as warnings.
    random_state : int
        The seed that repeats this result.
    """

    proba: Floats
    class_proba: Floats
    balanced_proba: Floats
    classes: NDArray[Any]
    pos_label: Any
    proba_label: Any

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
        def report_of(proba: Floats) -> DiagnosticReport:
            return diagnostic_report(
                self.y_true[rows],
                self.y_pred[rows],
                proba=None if np.isnan(proba).all() else proba[rows],
                groups=self.subjects[rows],
                labels=self.classes,
                **options,
            )

        report = report_of(self.class_proba)
        if not np.allclose(self.balanced_proba, self.class_proba, atol=1e-12, equal_nan=True):
            ranked = report_of(self.balanced_proba)
            report.estimates["auc"], report.intervals["auc"] = (
                ranked["auc"],
                ranked.intervals["auc"],
            )
        return report

    def _remarks(self) -> list[str]:
        lines = [] if self.pos_label is None else [f"The positive class is {self.pos_label!r}"]
        if len(called := set(self.y_pred[self.has_result])) == 1:
            lines.append(
                f"Every sample was called {called.pop()!r}. If one class is rare, try "
                'scoring="balanced_accuracy" with class_weight="balanced", or scoring="roc_auc".'
            )
        return lines


@dataclass(frozen=True, repr=False, eq=False)
class RegressionResult(_Test):
    """What :func:`permutation_test` returns for a regressor.

    Attributes
    ----------
    y_pred : ndarray of shape (n_samples,)
        The out-of-fold prediction, or NaN for no result.
    y_true : ndarray of shape (n_samples,)
        The true score.
    std : ndarray of shape (n_samples,)
        The predictive standard deviation; NaN unless ``predict`` takes ``return_std``.
    train_mean : ndarray of shape (n_samples,)
        The mean score of the samples that each prediction was trained on.
    score, null_scores, pvalue, site_chance, subjects, strata, scoring, scheme
        As in :class:`PermutationResult`.
    n_labellings, smallest_pvalue, n_folds, n_repeats, notes, random_state
        As in :class:`PermutationResult`.
    """

    std: Floats
    train_mean: Floats

    def _measure(self, name: str) -> float:
        weights = self.has_result.astype(float)
        return float(score_measures(self.y_true, self.y_pred, self.train_mean, weights)[name])

    @property
    def r2(self) -> float:
        """The share by which the squared error is less than that of predicting ``train_mean``."""
        return self._measure("r2")

    @property
    def correlation(self) -> float:
        """Pearson's correlation of the true scores and the predictions, net of ``train_mean``."""
        return self._measure("correlation")

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return self._measure("mae")

    def report(self, *, confidence: float | None = 0.95) -> RegressionReport:
        """Return the error, R² and correlation of the out-of-fold predictions, with intervals.

        Parameters
        ----------
        confidence : float or None, default=0.95
            The level of the intervals. None skips them.
        """
        return regression_report(
            self.y_true,
            self.y_pred,
            std=None if np.isnan(self.std).all() else self.std,
            train_mean=self.train_mean,
            groups=self.subjects,
            confidence=confidence,
        )

    def _remarks(self) -> list[str]:
        return [f"R² = {self.r2:.3f}, correlation = {self.correlation:.3f}, MAE = {self.mae:.3g}"]
