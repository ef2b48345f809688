"""Recognising a pipeline of our own components, and preparing it for the compiled route."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtri
from sklearn.base import clone, is_regressor

from sklearn_fnirs._core.confounds import Confounds
from sklearn_fnirs._core.covariance.shared import UNSHARED, narrow_features, share
from sklearn_fnirs._core.covariance.term import BY_BLOCK, LINEAR
from sklearn_fnirs._core.crossval import Recipe, pack
from sklearn_fnirs._core.model.process import prefers_features
from sklearn_fnirs._core.model.samples import find_twins
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import read_only
from sklearn_fnirs._utils.images import refuse_images
from sklearn_fnirs._utils.pipelines import flat_steps
from sklearn_fnirs._utils.validation import EpochShape, Floats, validate_epochs
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.gaussian_process import (
    ConnectivityMatrices,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    TemporalGPC,
)
from sklearn_fnirs.gaussian_process._kernel import Kernel, without_residue
from sklearn_fnirs.gaussian_process.terms.family import as_it_is
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.compiled_folds import FastRoute, Prepared
from sklearn_fnirs.preprocessing import (
    BaselineCorrector,
    ConfoundRemover,
    EpochCropper,
    MeanCorrector,
)
from sklearn_fnirs.prior_shift import PriorShiftCalibrator

_MOST_SHARED_VALUES = 2**25  # 256 MiB of Gram matrices
_STUDY_TOL = 4e-4  # at which EP stops in a study, unless a call is close
# These treat each sample alone, so they can run once, ahead of all folds.
_PER_SAMPLE = (BaselineCorrector, EpochCropper, MeanCorrector, ConnectivityMatrices)
_MODELS = (TemporalGPC, OptodeMultiKernelGPC, OptodeMultiKernelGPR)


def _pop_per_sample(steps: list[Any]) -> list[Any]:
    leading = []
    while steps and type(steps[0]) in _PER_SAMPLE:
        leading.append(steps.pop(0))
    return leading


def _pop(steps: list[Any], kind: type) -> Any:
    # Exact types only: a subclass may do anything.
    return steps.pop(0) if steps and type(steps[0]) is kind else None


def _preprocess(steps: list[Any], X: Floats, per_channel: bool) -> Floats:
    out = X.reshape(-1, 1, X.shape[2]) if per_channel else X
    for step in steps:
        step = clone(step)
        if hasattr(step, "set_output"):
            step.set_output(transform="default")
        out = step.fit_transform(out)
    return out.reshape(*X.shape[:2], -1) if per_channel else out


def _shape_seen(step: Any, given: EpochShape | None, n_columns: int) -> EpochShape | None:
    """Return the shape that a step would work with, raising what its ``fit`` would raise."""
    step = clone(step)
    sample = np.zeros((1, *(given or [n_columns])))
    validate_epochs(step, sample, reset=True, epoch_shape=step.epoch_shape)
    return step.epoch_shape_


class _Parts(NamedTuple):
    per_sample: list[Any]
    remover: Any
    selector: Any
    model: Any
    calibrator: Any
    inner_folds: int


def _recognise(estimator: Any, metadata: set[str]) -> _Parts | None:
    """Take a recipe apart, if the compiled code can run it."""
    steps, calibrator, inner_folds = flat_steps(estimator), None, None
    per_sample, remover = _pop_per_sample(steps), _pop(steps, ConfoundRemover)
    if [type(step) for step in steps] == [PriorShiftCalibrator]:
        calibrator, steps = steps[0], flat_steps(steps[0].estimator)
        inner_folds = calibrator._inner_cv()
        if remover is None:
            per_sample += _pop_per_sample(steps)
            remover = _pop(steps, ConfoundRemover)
        elif inner_folds:  # they would all have to use the outer fold's regression
            return None
    selector = _pop(steps, AnovaTimeSelector)
    if (
        [type(step) in _MODELS for step in steps] != [True]
        or not isinstance(inner_folds, int | None)
        or metadata - {"sample_weight"} != ({"confounds"} if remover else set())
        or (is_regressor(steps[0]) and (selector or calibrator))
    ):
        return None
    return _Parts(per_sample, remover, selector, steps[0], calibrator, inner_folds or 0)


def _confounds(remover: ConfoundRemover | None, cohort: Cohort) -> Confounds:
    if remover is None:
        return Confounds(np.empty((0, 0)), np.empty(0, np.intp))
    remover, stand_in = clone(remover), np.zeros((len(cohort.X), 1))
    return remover._learn_encoding(remover._split(stand_in, cohort.params["confounds"])[1])


def _views_can_come_first(kernel: Kernel, flat: Floats, selecting: bool) -> bool:
    """Say whether the selector, or else the remover, does to the views what it does to ``flat``."""
    epochs, families = flat.reshape(len(flat), *kernel.shape), list(kernel.families.values())
    if without_residue(epochs, kernel.residue) is not epochs:
        return False
    if all(family.view is as_it_is for family in families):
        return not selecting or len(families) == 1
    missing = np.isnan(epochs)
    has_gaps = (missing.any(axis=2) != missing.all(axis=2)).any() or (
        missing.any() and any(family.whole_sample for family in families)
    )
    return not (selecting or has_gaps) and all(family.linear_view for family in families)


def _prepare(
    kernel: Kernel, flat: Floats, X: Floats, parts: _Parts, settings: Settings, budget: float
) -> Prepared:
    """Let the folds share what they can of the first term, which is the widest."""
    terms, shared, twins = kernel.covariance.members[0], UNSHARED, find_twins(flat)
    first, alone = terms[0], len(kernel.families) == 1
    if (
        (first.kind, first.normalisation) == (LINEAR, BY_BLOCK)
        and settings.standardize
        and not (parts.selector or (parts.remover and not alone))
        and not prefers_features(terms, len(X), int(first.edges[-1]))
    ):
        shared = share(X, first.edges, budget)
    if not parts.remover:
        first = first._replace(from_grams=shared is not UNSHARED)
    elif 0 < len(shared.grams) * len(X) < X.shape[1]:
        # It treats all columns alike, so it may as well work on fewer with the same kernels.
        narrow, edges = narrow_features(shared)
        X, first = read_only(narrow), first._replace(edges=edges)
    members = [[first, *terms[1:]], *kernel.covariance.members[1:]]
    covariance = pack(kernel.covariance._replace(members=members))
    return Prepared(X, shared if first.from_grams else UNSHARED, covariance, twins)


def fast_route(estimator: Any, cohort: Cohort, *, per_channel: bool) -> FastRoute | None:
    """Return the route for a model of ours, after the selector or in the calibrator."""
    if (parts := _recognise(estimator, set(cohort.params))) is None:
        return None
    per_sample, remover, selector, model, calibrator, inner_folds = parts
    refuse_images(cohort.X)
    classes, X = cohort.classes, _preprocess(per_sample, cohort.X, per_channel)
    given = None if X.ndim == 2 else (1 if per_channel else X.shape[1], X.shape[2])
    X = X.transpose(1, 0, 2) if per_channel else X.reshape(1, len(X), -1)
    n_samples, n_columns = X.shape[1:]
    critical_f = np.empty((0, 0))
    if selector:
        selector._check_parameters()
        drops_columns = _shape_seen(selector, given, n_columns) is None
        # Zeroing a column equals dropping it, unless the columns' positions matter.
        if drops_columns and (model.kernel != "linear" or model.epoch_shape is not None):
            return None
        between, within = np.ogrid[: len(classes), :n_samples]
        critical_f = fdtri(between, within, 1 - selector.alpha)
    shape, (class_weight, settings) = (
        _shape_seen(model, given, n_columns),
        model._for_target(classes),
    )
    prepared = []
    for flat in map(read_only, X):
        kernel, columns = model._lay_out(flat, shape, settings.robust)
        if (selector or remover) and not _views_can_come_first(kernel, flat, bool(selector)):
            return None
        kernel.check_size(n_samples)
        prepared.append(
            _prepare(kernel, flat, columns, parts, settings, _MOST_SHARED_VALUES / len(X))
        )

    priors = calibrator._stated_priors(classes) if calibrator else (None, None)
    train_prior, target_prior = (np.empty(0) if each is None else each for each in priors)
    # The plain evidence is too flat for an early stop to land in the same place.
    quick_tol = max(settings.tol, _STUDY_TOL * (settings.shrink or not settings.optimize))
    min_features, confounds = (
        int(selector.min_features) if selector else 0,
        _confounds(remover, cohort),
    )
    recipe = Recipe(
        confounds, critical_f, min_features, class_weight, train_prior, target_prior, quick_tol
    )
    weights = cohort.params.get("sample_weight", np.ones(n_samples))
    settings = settings._replace(diagnose=False)
    return FastRoute(prepared, weights, cohort.subjects, recipe, settings, inner_folds)
