"""The route that runs our own components in compiled code, from fold to fold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtri
from sklearn.base import clone

from sklearn_fnirs._core import binary, folds
from sklearn_fnirs._core.confounds import Confounds
from sklearn_fnirs._core.model import Settings
from sklearn_fnirs._core.runtime import one_blas_thread, read_only
from sklearn_fnirs._core.shared_grams import UNSHARED, Shared, narrow_features, share
from sklearn_fnirs._utils.images import refuse_images
from sklearn_fnirs._utils.pipelines import flat_steps
from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices, validate_epochs
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.gaussian_process import OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.gaussian_process._base import check_size
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.interrupt import raise_if_stopped
from sklearn_fnirs.model_selection._split import Folds
from sklearn_fnirs.preprocessing import (
    BaselineCorrector,
    ConfoundRemover,
    EpochCropper,
    MeanCorrector,
)
from sklearn_fnirs.prior_shift import PriorShiftCalibrator

_MOST_SHARED_VALUES = 2**25  # 256 MiB of Gram matrices
# These treat each time course alone, so they can run once, ahead of all folds.
_PER_COURSE = (BaselineCorrector, EpochCropper, MeanCorrector)


@dataclass(frozen=True, eq=False)
class FastRoute:
    """Gives the probabilities that fitting a clone in every fold would give."""

    X: list[Floats]  # these three for each model
    shared: list[Shared]
    edges: list[Indices]
    weights: Floats
    subjects: Indices
    recipe: folds.Recipe
    settings: Settings
    releases_gil = True

    def predict_folds(self, codes: Indices, splits: Folds, models: Indices | None = None) -> Floats:
        """Return ``(n_test_rows, n_models, n_classes)``; NaN where training lacks a class."""
        parts = [part for split in splits for part in split]
        rows = np.concatenate(parts, dtype=np.intp)
        cuts = np.cumsum([0, *map(len, parts)], dtype=np.intp)
        # Copies, because a worker may hold read-only arrays, which would be compiled for anew.
        samples = folds.Samples(codes.astype(np.intp), self.weights.copy(), self.subjects.copy())
        recipe, settings = (_writable(each) for each in (self.recipe, self.settings))
        n_tested = sum(map(len, parts[1::2]))
        models = np.arange(len(self.X)) if models is None else models
        out = np.empty((len(models), n_tested, len(recipe.class_weight)))
        with one_blas_thread():
            for i, proba in zip(models, out, strict=True):
                raise_if_stopped()
                X, shared = read_only(self.X[i]), Shared(*map(read_only, self.shared[i]))
                own = settings._replace(edges=self.edges[i].copy())
                folds.predict_folds(X, shared, samples, rows, cuts, recipe, own, proba)
        return out.transpose(1, 0, 2)


def _writable(fields: Any) -> Any:
    if isinstance(fields, tuple):
        return type(fields)(*map(_writable, fields))
    return np.array(fields) if isinstance(fields, np.ndarray) else fields


def _pop_per_course(steps: list[Any]) -> list[Any]:
    leading = []
    while steps and type(steps[0]) in _PER_COURSE:
        leading.append(steps.pop(0))
    return leading


def _pop(steps: list[Any], kind: type) -> Any:
    # Exact types only: a subclass may do anything.
    return steps.pop(0) if steps and type(steps[0]) is kind else None


def _preprocess(steps: list[Any], X: Floats, per_channel: bool) -> Floats:
    out = X.reshape(-1, 1, X.shape[2]) if per_channel else X
    for step in steps:
        out = clone(step).set_output(transform="default").fit_transform(out)
    return out.reshape(*X.shape[:2], -1) if per_channel else out


def _shape_seen(step: Any, given: EpochShape | None, n_columns: int) -> EpochShape | None:
    """Return the shape that a step would work with, raising what its ``fit`` would raise."""
    step = clone(step)
    sample = np.zeros((1, *(given or [n_columns])))
    validate_epochs(step, sample, reset=True, epoch_shape=step.epoch_shape)
    return step.epoch_shape_


class _Parts(NamedTuple):
    per_course: list[Any]
    remover: Any
    selector: Any
    classifier: Any
    calibrator: Any
    inner_folds: int


def _recognise(estimator: Any, metadata: set[str]) -> _Parts | None:
    """Take a recipe apart, if the compiled code can run it."""
    steps, calibrator, inner_folds = flat_steps(estimator), None, None
    per_course, remover = _pop_per_course(steps), _pop(steps, ConfoundRemover)
    if [type(step) for step in steps] == [PriorShiftCalibrator]:
        calibrator, steps = steps[0], flat_steps(steps[0].estimator)
        inner_folds = calibrator._inner_cv()
        if remover is None:
            per_course += _pop_per_course(steps)
            # Inner folds would each need their own regression.
            remover = None if inner_folds else _pop(steps, ConfoundRemover)
    selector = _pop(steps, AnovaTimeSelector)
    if (
        [type(step) for step in steps] not in ([TemporalGPC], [OptodeMultiKernelGPC])
        or not isinstance(inner_folds, int | None)
        or metadata - {"sample_weight"} != ({"confounds"} if remover else set())
        or ((selector or remover) and getattr(steps[0], "frequency_bands", None) is not None)
    ):
        return None
    return _Parts(per_course, remover, selector, steps[0], calibrator, inner_folds or 0)


def _confounds(remover: ConfoundRemover | None, cohort: Cohort) -> Confounds:
    if remover is None:
        return Confounds(np.empty((0, 0)), np.empty(0, np.intp))
    remover, stand_in = clone(remover), np.zeros((len(cohort.X), 1))
    return remover._learn_encoding(remover._split(stand_in, cohort.params["confounds"])[1])


def fast_route(estimator: Any, cohort: Cohort, *, per_channel: bool) -> FastRoute | None:
    """Return the route for a classifier of ours, after the selector or in the calibrator."""
    if (parts := _recognise(estimator, set(cohort.params))) is None:
        return None
    per_course, remover, selector, classifier, calibrator, inner_folds = parts
    refuse_images(cohort.X)
    classes, X = cohort.classes, _preprocess(per_course, cohort.X, per_channel)
    given = None if X.ndim == 2 else (1 if per_channel else X.shape[1], X.shape[2])
    X = X.transpose(1, 0, 2) if per_channel else X.reshape(1, len(X), -1)
    n_samples, n_columns = X.shape[1:]
    critical_f = np.empty((0, 0))
    if selector:
        selector._check_parameters()
        drops_columns = _shape_seen(selector, given, n_columns) is None
        # Zeroing a column equals dropping it, unless the columns' positions matter.
        if drops_columns and (classifier.kernel != "linear" or classifier.epoch_shape is not None):
            return None
        between, within = np.ogrid[: len(classes), :n_samples]
        critical_f = fdtri(between, within, 1 - selector.alpha)
    shape = _shape_seen(classifier, given, n_columns)
    settings = classifier._settings(shape, n_columns)
    features = [np.ascontiguousarray(classifier._features(each, shape)) for each in X]
    n_features = features[0].shape[1]
    check_size(n_samples, n_features, settings)

    train_prior, target_prior = calibrator._stated_priors(classes) if calibrator else (None, None)
    class_weight, balanced = classifier._class_weights(classes)
    recipe = folds.Recipe(
        _confounds(remover, cohort),
        class_weight,
        balanced,
        critical_f,
        int(selector.min_features) if selector else 0,
        inner_folds,
        np.empty(0) if train_prior is None else train_prior,
        np.empty(0) if target_prior is None else target_prior,
    )
    shareable = (
        settings.standardize
        and not (selector or (remover and settings.rbf))
        and not binary.prefers_features(n_samples, n_features, settings)
    )
    budget = _MOST_SHARED_VALUES / len(X)
    shared = [share(each, settings, budget) if shareable else UNSHARED for each in features]
    edges = [settings.edges] * len(X)
    if remover:
        # It treats all columns alike, so it may as well work on fewer with the same kernels.
        for i, each in enumerate(shared):
            if 0 < len(each.grams) * n_samples < n_features:
                features[i], edges[i] = narrow_features(each, len(settings.term_of_block))
        shared = [UNSHARED] * len(X)
    weights = cohort.params.get("sample_weight", np.ones(n_samples))
    return FastRoute(features, shared, edges, weights, cohort.subjects, recipe, settings)
