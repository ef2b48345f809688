"""Would more subjects make a better model?"""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import Indices
from sklearn_fnirs.model_selection._engine.checkpoint import resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import Cohort, read_cohort
from sklearn_fnirs.model_selection._engine.estimators import predicts_scores
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._split import subject_labels
from sklearn_fnirs.model_selection._studies.held_out import cross_validation, predict_all

_SHARES = (0.25, 0.5, 0.75, 1.0)
_FEWEST = 3  # subjects of each class, so that inner folds and variances still work


def subject_learning_curve(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = 10,
    n_repeats: int | None = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: ProgressOption = "auto",
) -> pd.DataFrame:
    """Cross-validate with a quarter, half, three quarters and all of each fold's training subjects.

    The subjects are drawn at random and whole, with the classes in their own proportions. Every
    size is tested on the same subjects.

    Parameters
    ----------
    estimator, X, y, groups, strata, n_repeats, params, n_jobs, random_state, progress
        As in :func:`permutation_test`.
    cv : int, splitter, list of splits or "leave-one-site-out", default=10
        As in :func:`permutation_test`.

    Returns
    -------
    DataFrame
        A row per ``n_subjects`` in training, with the ``estimate`` and its 95% interval from
        ``lower`` to ``upper``. ``attrs["measure"]`` is ``"auc"``, or ``"r2"`` for a regressor.
    """
    cohort = read_cohort(X, y, groups, strata, params, numeric=predicts_scores(estimator))
    seed = resolve_seed(random_state, None)
    whole = cross_validation(estimator, cohort, FoldMaker(cv, cohort, seed, n_repeats), seed)
    folds = whole.folds.observed
    # Averaging a sample's repeats would pool their training sets, and so flatter the small sizes.
    # The repeats therefore keep the same subjects, as far as their folds allow.
    turns = np.random.default_rng([seed, 0, 2]).permutation(cohort.subjects.max() + 1)
    analyses = {}
    for share in _SHARES:
        smaller = [(_thinned(cohort, train, share, turns), test) for train, test in folds]
        size = round(np.mean([len(np.unique(cohort.subjects[train])) for train, _ in smaller]))
        analyses[size] = analysis = copy(whole)
        analysis.folds = copy(whole.folds)
        analysis.folds.observed = smaller
    found = predict_all(
        list(analyses.values()),
        [estimator] * len(analyses),
        title="Learning curve",
        n_jobs=n_jobs,
        progress=progress,
    )
    measure = "r2" if cohort.numeric else "auc"
    rows = [each.table().loc[measure] for each in found]
    curve = pd.DataFrame(rows, pd.Index(analyses, name="n_subjects"))
    curve.attrs["measure"] = measure
    return curve


def _thinned(cohort: Cohort, train: Indices, share: float, turns: Indices) -> Indices:
    """Return the training rows of the subjects whose turn comes first in their class."""
    kinds = subject_labels(cohort.codes * (not cohort.numeric), cohort.subjects)
    subjects = turns[np.isin(turns, cohort.subjects[train])]
    classes = [subjects[kinds[subjects] == kind] for kind in np.unique(kinds)]
    kept = [members[: max(round(share * len(members)), _FEWEST)] for members in classes]
    return train[np.isin(cohort.subjects[train], np.concatenate(kept))]
