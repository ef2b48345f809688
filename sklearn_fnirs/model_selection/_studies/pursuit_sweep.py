"""Cross-validated rates of projection pursuit against the number of components."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from sklearn_fnirs._utils.images import is_image, refuse_images
from sklearn_fnirs._utils.pipelines import flat_steps
from sklearn_fnirs._utils.validation import (
    Floats,
    Indices,
    encode_labels,
    encode_subjects,
    positive_index,
    unwrap_epochs,
    validate_epochs,
)
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.model_selection._engine.estimators import require_confounds
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption, run_tasks
from sklearn_fnirs.model_selection._studies.pursuit_results import PursuitSweep
from sklearn_fnirs.pursuit import ProjectionPursuitClassifier
from sklearn_fnirs.pursuit._path import (
    check_rate,
    check_sizes,
    fit_path,
    make_folds,
    take_finite,
)
from sklearn_fnirs.pursuit._search import row_coordinates

_MAX_IMAGE_READS = 5000


def pursuit_sweep(
    estimator: BaseEstimator,
    X: Any,
    y: ArrayLike,
    *,
    n_components: Sequence[int] = (4, 6, 10, 14, 20, 30, 40),
    false_alarm_rates: Sequence[float] = (0.1, 0.2, 0.3, 0.4),
    groups: ArrayLike | None = None,
    cv: Any = None,
    pos_label: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = "auto",
) -> PursuitSweep:
    """Cross-validate detection, false-alarm and overall rates against the number of components.

    The decisions are those of a classifier fitted anew for each M and rate, but each fold's mask
    and PCA are computed once.

    Parameters
    ----------
    estimator : ProjectionPursuitClassifier, or a Pipeline that ends in one
        Gives the mask and the inner folds. Earlier steps are fitted in each fold, unless they are
        wrapped in ``FrozenEstimator``.
    X : array or list of runs
        What ``estimator`` takes.
    y : array of shape (n_samples,)
        Two classes.
    n_components : sequence of int
        The values of M.
    false_alarm_rates : sequence of float
        The predicted false-alarm rates.
    groups : array of shape (n_samples,) or None
        Each sample's subject; outer and inner folds keep subjects whole.
    cv : int, splitter, list of splits or None
        The outer folds. None leaves one subject out, and is refused if ICA would then read more
        than 5,000 images.
    pos_label : label or None
        The patients' label, if the classifier does not name it and the labels are not 0/1.
    n_jobs : int or None
        Folds run at once. The result does not depend on it.
    progress : bool, "auto" or callable, default="auto"
        Show a progress bar; "auto" does so in a terminal or a notebook.

    Returns
    -------
    PursuitSweep
    """
    steps, classifier = _split_pipeline(estimator)
    require_confounds(estimator, ())
    sizes, rates = check_sizes(n_components), np.ravel(false_alarm_rates)
    for rate in rates.tolist() or [false_alarm_rates]:
        check_rate("Each of false_alarm_rates", rate)
    X = as_samples(X)
    positive, pos_label = find_positives(estimator, y, len(X), pos_label)
    subjects = encode_subjects(groups, len(X))
    inner_groups = None if groups is None else subjects
    if cv is None:
        _refuse_long_job(steps, X, int(subjects.max()) + 1)
        folds = make_folds(LeaveOneGroupOut(), positive, subjects)
    else:
        folds = make_folds(cv, positive, inner_groups)
    samples = np.concatenate([test for _, test in folds])

    ica_saw = False if any(isinstance(step, GroupICA) for step in steps) else None
    while steps and isinstance(steps[0], FrozenEstimator):
        frozen = steps.pop(0)
        if isinstance(frozen.estimator, GroupICA):
            seen = subjects[frozen.estimator.was_fitted_on(X)]
            ica_saw = bool(ica_saw or np.isin(subjects[samples], seen).any())
        X = frozen.transform(X)
    if not steps:
        refuse_images(X)
        X = validate_epochs(clone(classifier), X, reset=True)
        if classifier.mask is None:
            X = row_coordinates(take_finite(X, np.arange(X.shape[1])))

    lengths = [len(test) for _, test in folds]
    outcomes = run_tasks(
        partial(_run_fold, steps, classifier, X, positive, inner_groups, folds, sizes, rates),
        len(folds),
        np.empty((max(lengths), len(sizes), len(rates) + 2)),
        title="Folds",
        prefer_threads=not steps,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=None,
    )
    table = np.concatenate([rows[:n] for rows, n in zip(outcomes, lengths, strict=True)])
    return PursuitSweep(
        n_components=np.array(sizes),
        false_alarm_rates=rates,
        pos_label=pos_label,
        samples=samples,
        positive=positive[samples],
        alarms=table[..., 2:] > 0,
        n_components_used=table[..., 0].astype(np.intp),
        inner_separation=table[..., 1],
        ica_saw_test_subjects=ica_saw,
    )


def as_samples(X: Any) -> Any:
    """Return ``X`` as an array or a list, which `take_samples` can index."""
    if isinstance(X, list | tuple) and not (X and hasattr(X[0], "ch_names")):
        return X
    return unwrap_epochs(X)


def take_samples(X: Any, rows: Indices) -> Any:
    """Return the given rows of an array, a frame or a list of runs."""
    return [X[row] for row in rows] if isinstance(X, list | tuple) else X.take(rows, axis=0)


def find_positives(
    estimator: BaseEstimator, y: ArrayLike, n_samples: int, pos_label: Any
) -> tuple[NDArray[np.bool_], Any]:
    """Return which samples are positive, and their label."""
    classes, codes = encode_labels(y, n_samples)
    if len(classes) > 2:
        raise ValueError(f"y holds {len(classes)} classes. Compare two at a time.")
    own = _split_pipeline(estimator)[1].pos_label
    if None not in (own, pos_label) and own != pos_label:
        raise ValueError(f"pos_label is {pos_label!r}, but the classifier's is {own!r}.")
    index = positive_index(classes, own if pos_label is None else pos_label)
    return codes == index, classes.tolist()[index]


def _split_pipeline(estimator: Any) -> tuple[list[Any], ProjectionPursuitClassifier]:
    *steps, classifier = flat_steps(estimator)
    if not isinstance(classifier, ProjectionPursuitClassifier):
        raise TypeError(
            "estimator must be a ProjectionPursuitClassifier or a Pipeline that ends in one, got "
            f"{type(classifier).__name__}."
        )
    return steps, classifier


def _refuse_long_job(steps: list[Any], X: Any, n_folds: int) -> None:
    if any(isinstance(step, GroupICA) for step in steps) and is_image(next(iter(X))):
        n_reads = 2 * len(X) * n_folds
        if n_reads > _MAX_IMAGE_READS:
            raise ValueError(
                f"Leaving one subject out would fit ICA {n_folds} times and read {n_reads:,} "
                "images. Pass cv=5, or fit GroupICA once and wrap it in FrozenEstimator. To run it "
                "anyway, pass cv=LeaveOneOut(), or LeaveOneGroupOut() with groups."
            )


def _run_fold(
    steps: list[Any],
    classifier: ProjectionPursuitClassifier,
    X: Any,
    positive: NDArray[np.bool_],
    groups: Indices | None,
    folds: list[tuple[Indices, Indices]],
    sizes: list[int],
    rates: Floats,
    number: int,
) -> Floats:
    """Return, by test sample and M: the M used, the inner index, and the margin at each rate."""
    train, test = folds[number]
    X_train, X_test = take_samples(X, train), take_samples(X, test)
    if steps:
        features, shapes = clone(make_pipeline(*steps)), clone(classifier)
        X_train = features.fit_transform(X_train, positive[train].astype(int))
        X_train = validate_epochs(shapes, X_train, reset=True)
        X_test = validate_epochs(shapes, features.transform(X_test), reset=False)
    path = fit_path(
        X_train,
        positive[train],
        None if groups is None else groups[train],
        mask=classifier.mask,
        cv=classifier.cv,
        sizes=sizes,
    )
    # The scheduler wants one shape from all folds, so the smaller ones leave rows unused.
    table = np.zeros((max(len(rows) for _, rows in folds), len(sizes), len(rates) + 2))
    table[..., 0] = path.directions.sizes
    table[..., 1] = np.nan if classifier.cv is None else path.separations()
    table[: len(test), :, 2:] = path.directions.project(X_test)[..., None] - path.thresholds(rates)
    return table
