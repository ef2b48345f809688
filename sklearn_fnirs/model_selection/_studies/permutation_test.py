"""Is the model above chance?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_fnirs._core.runtime import one_blas_thread
from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.metrics._measures import NO_RESULT, divide
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import Cohort, read_cohort
from sklearn_fnirs.model_selection._engine.estimators import predicts_scores, seeded
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.routes import GenericRoute, response_method
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._engine.scoring import pooled_scorer
from sklearn_fnirs.model_selection._engine.stopping import Stopping
from sklearn_fnirs.model_selection._engine.study import CrossValidation, run_study
from sklearn_fnirs.model_selection._split import Folds
from sklearn_fnirs.model_selection._studies.permutation_results import (
    PermutationResult,
    RegressionResult,
)


def permutation_test(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = None,
    n_repeats: int | None = None,
    scoring: Any = "auto",
    pos_label: Any = None,
    n_permutations: int | str = 1000,
    max_permutations: int = 1000,
    alpha: float = 0.05,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    checkpoint: CheckpointPath = None,
    progress: ProgressOption = "auto",
) -> Any:
    """Cross-validate a classifier or a regressor and test its score against permuted labels.

    Whole subjects are permuted when the label belongs to the subject, and otherwise each
    subject's labels among that subject's samples. Folds, selection and hyperparameters are all
    learned again for each labelling.

    Parameters
    ----------
    estimator : classifier or regressor
        Any scikit-learn estimator or pipeline. One that refuses 3-D input gets it flattened. A
        ``random_state`` left at None inside it follows the study's.
    X : array-like of shape (n_samples, n_channels, n_times) or (n_samples, n_features)
        The samples, or MNE ``Epochs``. One that is all NaN has no result and is not scored.
        A pipeline that starts with ``GroupICA`` takes a list of images or their paths.
    y : array-like of shape (n_samples,)
        The labels, of two or more classes, or the scores for a regressor.
    groups : array-like of shape (n_samples,), optional
        Each sample's subject. Needed whenever a subject has several samples. It also reaches
        every step whose ``fit`` takes ``groups``.
    strata : array-like of shape (n_samples,), optional
        Each sample's site. Labels are permuted only within a site, so a classifier that merely
        recognises sites does not pass.
    cv : splitter, int, list of splits or "leave-one-site-out", optional
        By default :class:`LeavePairOut`. A number gives stratified folds that keep subjects
        whole, at most one for each subject of the smallest class. ``"leave-one-site-out"`` holds
        out each of the ``strata``. A regressor gets ten folds that each span the scores.
    n_repeats : int, optional
        Deal the subjects into the pairs or folds at random, this many times, and score each
        sample's mean prediction. Every permutation does the same, so the time grows in proportion.
        By default the subjects are dealt once, in order.
    scoring : str or callable, default="auto"
        A scikit-learn scorer or its name, or ``"sensitivity"``, ``"specificity"``, ``"ppv"``,
        ``"npv"``, ``"opv"`` or, for a regressor, ``"correlation"``. ``"auto"`` is balanced accuracy
        or R². It is applied once, to the pooled predictions of all folds. An undefined PPV or NPV
        takes its no-information value.
    pos_label : label, optional
        The positive class, for ``proba`` and for scores that depend on it.
    n_permutations : int or "auto", default=1000
        A number is run exactly, and 0 cross-validates without a test. ``"auto"`` runs at least 99,
        and stops once 20 permuted scores have reached the true one.
    max_permutations : int, default=1000
        The most that ``"auto"`` runs.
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
    PermutationResult or RegressionResult
    """
    check_number("alpha", alpha, 1e-9, 1)
    stopping = Stopping.of(n_permutations, max_permutations)
    cohort = read_cohort(X, y, groups, strata, params, numeric=predicts_scores(estimator))
    seed = resolve_seed(random_state, checkpoint)
    model = seeded(estimator, seed, numeric=cohort.numeric)
    scorer = pooled_scorer(scoring, model, cohort, pos_label)
    reported = cohort.reported_class(pos_label)
    folds = FoldMaker(cv, cohort, seed, n_repeats)
    analysis = CrossValidation(model, cohort, folds, scorer)
    score, pooled, null, design, notes = run_study(
        "permutation_test",
        analysis,
        estimator,
        n_permutations=stopping,
        level=alpha,
        goal="a significant result",
        seed=seed,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        progress=progress,
    )
    test: dict[str, Any] = {
        "score": float(score[0]),
        "null_scores": null[:, 0],
        "pvalue": float(stopping.pvalue(score, null)[0]),
        "site_chance": analysis.site_chance(),
        "y_true": cohort.y,
        "subjects": cohort.subjects,
        "strata": cohort.strata,
        "scoring": scorer.name,
        "scheme": design.scheme,
        "n_labellings": design.n_labellings,
        "smallest_pvalue": design.smallest_pvalue,
        "n_folds": len(folds.observed) // folds.n_repeats,
        "n_repeats": folds.n_repeats,
        "notes": notes,
        "random_state": seed,
    }
    scores, calls, levelled = (each[:, 0] for each in pooled)
    if cohort.numeric:
        std, train_mean = _held_out_std(model, cohort, folds.observed), (scores - levelled)[:, 0]
        return RegressionResult(y_pred=scores[:, 0], std=std, train_mean=train_mean, **test)
    if response_method(model) != "predict_proba":
        scores = levelled = np.full_like(scores, np.nan)
    return PermutationResult(
        y_pred=np.where(calls == NO_RESULT, np.array(None), cohort.classes.astype(object)[calls]),
        proba=scores[:, reported],
        class_proba=scores,
        balanced_proba=levelled,
        classes=cohort.classes,
        pos_label=pos_label,
        proba_label=cohort.classes.tolist()[reported],
        **test,
    )


def _held_out_std(model: Any, cohort: Cohort, folds: Folds) -> Floats:
    """Return each sample's predictive spread, averaged over the folds that tested it."""
    with one_blas_thread():
        std = GenericRoute(model, cohort, per_channel=False).predict_std(folds)
    rows, n = np.concatenate([test for _, test in folds]), len(cohort.X)
    return divide(np.bincount(rows, std, minlength=n), np.bincount(rows, minlength=n))
