"""The ways in which studies fool themselves (Demirci et al., 2008), done on purpose."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ParameterGrid

from sklearn_fnirs._utils.pipelines import parts, uses_labels
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.model_selection._engine.cohort import Cohort, as_epochs
from sklearn_fnirs.model_selection._engine.routes import GenericRoute


class Variant(NamedTuple):
    """One way to cross-validate."""

    estimator: Any
    cohort: Cohort
    detail: str
    window: tuple[int, int] | None = None  # the time points to keep


def selection_outside(estimator: Any, cohort: Cohort) -> Variant:
    """Fit the pipeline's supervised transformers on all samples. Without any, add an ANOVA."""
    estimator = clone(estimator)
    pipelines = {path: part for path, part in parts(estimator).items() if hasattr(part, "steps")}
    for path, pipeline in pipelines.items():
        supervised = [name for name, step in pipeline.steps[:-1] if uses_labels(step)]
        if not supervised:
            continue
        route = GenericRoute(_with_earlier_steps(pipelines, path), cohort, per_channel=False)
        fitted = route.fit(0, np.flatnonzero(cohort.usable()), cohort.codes)
        for name in supervised:
            pipeline.set_params(**{name: FrozenEstimator(fitted[name])})
            _stop_tuning(estimator, name)
        names = ", ".join(type(fitted[name]).__name__ for name in supervised)
        return Variant(estimator, cohort, f"{names} fitted on all samples")

    selector = AnovaTimeSelector().fit(cohort.X, cohort.codes)
    kept = np.reshape(selector.get_support(), cohort.X.shape[1:])
    # Zeroing keeps the shape that the estimator expects, and NaN times zero stays missing.
    return Variant(
        estimator,
        replace(cohort, X=cohort.X * kept),
        "no step of the pipeline selects; an ANOVA (p < 0.05) on all samples was added",
    )


def _with_earlier_steps(pipelines: dict[str, Any], path: str) -> Any:
    """Return the pipeline at ``path``, led by the outer pipelines' steps that come before it."""
    steps, kind = [], type(pipelines[path])
    for outer_path, outer in pipelines.items():
        if path.startswith(outer_path) and path != outer_path:
            position = list(outer.named_steps).index(path.removeprefix(outer_path).split("__")[0])
            steps += [step for _, step in outer.steps[:position]]
            kind = kind if issubclass(kind, type(outer)) else type(outer)  # one may allow samplers
    return kind([(f"earlier {i}", step) for i, step in enumerate(steps)] + pipelines[path].steps)


def _stop_tuning(estimator: Any, step: str) -> None:
    """Take a frozen step's parameters out of any search around it."""
    for search, name in product(parts(estimator).values(), ("param_grid", "param_distributions")):
        if (grids := getattr(search, name, None)) is not None:
            kept = [
                {path: values for path, values in grid.items() if step not in path.split("__")}
                for grid in ([grids] if isinstance(grids, Mapping) else grids)
            ]
            search.set_params(**{name: kept})


def candidates(estimator: Any, cohort: Cohort, param_grid: Any) -> list[Variant]:
    """Return the settings of a grid, or else analysis windows, to choose from on the test folds."""
    if param_grid is None and hasattr(estimator, "param_grid"):
        estimator, param_grid = estimator.estimator, estimator.param_grid
    if param_grid is not None:
        grid = ParameterGrid(param_grid)
        if not 0 < len(grid) <= 10_000:
            raise ValueError(f"param_grid has {len(grid):,} settings; give 1 to 10,000.")
        return [
            Variant(clone(estimator).set_params(**clone(setting, safe=False)), cohort, str(setting))
            for setting in grid
        ]
    n_points = as_epochs(cohort.X, None, estimator).shape[-1]
    windows = {
        (start, stop): f"points {start} to {stop - 1}"
        for n_parts in range(2, min(4, n_points) + 1)
        for start, stop in pairwise(n_points * part // n_parts for part in range(n_parts + 1))
    }
    return [Variant(estimator, cohort, detail, window) for window, detail in windows.items()]


def windowed(variant: Variant) -> Cohort:
    """Return the variant's cohort, zeroed outside its window."""
    if variant.window is None:
        return variant.cohort
    X = as_epochs(variant.cohort.X, None, variant.estimator)
    kept = np.isin(np.arange(X.shape[-1]), np.arange(*variant.window))
    return replace(variant.cohort, X=(X * kept).reshape(variant.cohort.X.shape))


def rows_as_subjects(estimator: Any, cohort: Cohort) -> Variant:
    """Forget who the rows belong to."""
    anonymous = replace(cohort, groups=None, subjects=np.arange(len(cohort.X)))
    return Variant(estimator, anonymous, "rows shuffled into folds, ignoring subjects")
