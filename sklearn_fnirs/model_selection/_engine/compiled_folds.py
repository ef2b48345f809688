"""The route that runs our own components in compiled code, from fold to fold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._core import crossval
from sklearn_fnirs._core.calibration import deal_folds, fit_sharpness, shift_prior
from sklearn_fnirs._core.covariance.shared import Shared
from sklearn_fnirs._core.model.samples import Samples
from sklearn_fnirs._core.model.settings import Settings
from sklearn_fnirs._core.runtime import one_blas_thread, read_only
from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.model_selection._engine.interrupt import raise_if_stopped
from sklearn_fnirs.model_selection._split import Folds

_WORK_PER_CALL = 1e9  # roughly in multiplications: Ctrl-C is noticed only between calls
_SWEEPS = 20  # over a model's Gram matrices, in a fit
_MOST_SHARPNESS = 10  # by which a temperature can magnify an error


class Prepared(NamedTuple):
    """What all folds of one model have in common."""

    X: Floats
    shared: Shared
    covariance: crossval.PackedCovariance
    twins: Indices


class _Batch(NamedTuple):
    """Folds as ``crossval.predict_folds`` takes them."""

    rows: Indices
    cuts: Indices
    tested: Indices  # where each fold's test rows start among all, and where the last ones end

    @classmethod
    def of(cls, folds: Folds) -> "_Batch":
        parts = [part for fold in folds for part in fold]
        sizes = [len(part) for part in parts]
        rows = np.concatenate(parts, dtype=np.intp)
        return cls(rows, np.cumsum([0, *sizes]), np.cumsum([0, *sizes[1::2]]))


@dataclass(frozen=True, eq=False)
class FastRoute:
    """Gives the predictions that fitting a clone in every fold would give."""

    prepared: list[Prepared]  # for each model
    weights: Floats
    subjects: Indices
    recipe: crossval.Recipe
    settings: Settings
    inner_folds: int  # of the calibrator; 0 for none
    releases_gil = True

    def predict_folds(
        self, target: NDArray[Any], folds: Folds, models: Indices | None = None
    ) -> Floats:
        """Return ``(n_test_rows, n_models, n_classes or 1)``; NaN where training lacks a class."""
        chosen = self.prepared if models is None else [self.prepared[i] for i in models]
        with one_blas_thread():
            if self.inner_folds:
                return np.exp(self._recalibrated(chosen, target, folds)).transpose(1, 0, 2)
            out = self._run(chosen, target, _Batch.of(folds), self.recipe)[0].transpose(1, 0, 2)
        return np.exp(out) if self.settings.n_classes else out[..., :1]

    def _run(
        self, chosen: list[Prepared], target: NDArray[Any], batch: _Batch, recipe: crossval.Recipe
    ) -> tuple[Floats, Floats]:
        """Return each model's predictions, and its training prior in each fold."""
        rows, cuts, tested = batch
        n_classes, n_folds, n = self.settings.n_classes, len(tested) - 1, len(target)
        out = np.full((len(chosen), tested[-1], n_classes or 2), np.nan)
        priors = np.full((len(chosen), n_folds, n_classes or 1), np.nan)
        # Copies, because a worker may hold read-only arrays, which would be compiled for anew.
        known, recipe = (
            (target.astype(float), self.weights.copy(), self.subjects.copy()),
            _own(recipe),
        )
        for (X, shared, covariance, twins), own, prior in zip(chosen, out, priors, strict=True):
            shared, samples = Shared(*map(read_only, shared)), Samples(*known, twins.copy())
            inputs = read_only(X), shared, _own(covariance), samples, rows
            work = n * n * (X.shape[1] + _SWEEPS * (n + covariance.weights.size))
            step = 1 + int(_WORK_PER_CALL / (work * max(n_classes - 1, 1)))
            for start in range(0, n_folds, step):
                raise_if_stopped()
                some = cuts[2 * start : 2 * (start + step) + 1]
                crossval.predict_folds(
                    *inputs, some, recipe, self.settings, own[tested[start] :], prior[start:]
                )
        return out, priors

    def _recalibrated(self, chosen: list[Prepared], codes: Indices, folds: Folds) -> Floats:
        """Return log probabilities with a temperature from inner folds, which are more folds."""
        inner, n_classes, recipe = [], self.settings.n_classes, self.recipe
        for train, _ in folds:
            dealt = deal_folds(codes[train], self.subjects[train], n_classes, self.inner_folds)
            inner += [(train[dealt != k], train[dealt == k]) for k in range(self.inner_folds)]
        outer, batch = _Batch.of(folds), _Batch.of(inner)
        plain = recipe._replace(target_prior=np.empty(0), quick_tol=self.settings.tol)
        out, priors = self._run(chosen, codes, outer, plain)
        quick_tol = max(recipe.quick_tol / _MOST_SHARPNESS, self.settings.tol)
        held_out = self._run(chosen, codes, batch, plain._replace(quick_tol=quick_tol))[0]
        tested, edges = (
            np.concatenate([test for _, test in inner]),
            batch.tested[:: self.inner_folds],
        )
        for m, f in np.argwhere(~np.isnan(priors[..., 0])):
            own, prior = slice(*outer.tested[f : f + 2]), priors[m, f]
            done = edges[f] + np.flatnonzero(~np.isnan(held_out[m, edges[f] : edges[f + 1], 0]))
            rows = tested[done]
            sharpness = fit_sharpness(held_out[m, done], codes[rows], self.weights[rows], prior)
            wanted = np.array(recipe.target_prior) if len(recipe.target_prior) else prior
            out[m, own] = shift_prior(out[m, own], prior, sharpness, wanted)
        return out


def _own(fields: Any) -> Any:
    if isinstance(fields, tuple):
        return type(fields)(*map(_own, fields))
    return np.array(fields) if isinstance(fields, np.ndarray) else fields
