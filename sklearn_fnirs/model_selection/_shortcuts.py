"""The ways in which studies fool themselves (Demirci et al., 2008), done on purpose."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags

from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.model_selection._cohort import Cohort, as_epochs
from sklearn_fnirs.model_selection._estimators import parts
from sklearn_fnirs.model_selection._routes import GenericRoute


class Variant(NamedTuple):
    """One way to cross-validate."""

    estimator: Any
    cohort: Cohort
    detail: str
    window: tuple[int, int] | None = None  # the time points to keep


def selection_outside(estimator: Any, cohort: Cohort) -> Variant:
    """Fit the pipeline's supervised transformers on all samples. Without any, add an ANOVA."""
    estimator, names = clone(estimator), []
    for pipeline in [part for part in parts(estimator).values() if hasattr(part, "steps")]:
        supervised = [i for i, (_, step) in enumerate(pipeline.steps[:-1]) if _uses_labels(step)]
        if not supervised:
            continue
        route = GenericRoute(pipeline, cohort, per_channel=False)
        fitted = route.fit(0, np.flatnonzero(cohort.usable()), cohort.codes)
        for index in supervised:
            name, step = fitted.steps[index]
            pipeline.steps[index] = name, FrozenEstimator(step)
            names.append(type(step).__name__)
            _stop_tuning(estimator, name)
        return Variant(estimator, cohort, f"{', '.join(names)} fitted on all samples")

    selector = AnovaTimeSelector().fit(cohort.X, cohort.codes)
    kept = np.reshape(selector.get_support(), cohort.X.shape[1:])
    # Zeroing keeps the shape that the estimator expects, and NaN times zero stays missing.
    return Variant(
        estimator,
        replace(cohort, X=cohort.X * kept),
        "the pipeline selects nothing; an ANOVA (p < 0.05) on all samples was added",
    )


def _stop_tuning(estimator: Any, step: str) -> None:
    """Take a frozen step's parameters out of any search around it."""
    for search, name in product(parts(estimator).values(), ("param_grid", "param_distributions")):
        if (grids := getattr(search, name, None)) is not None:
            kept = [
                {path: values for path, values in grid.items() if step not in path.split("__")}
                for grid in ([grids] if isinstance(grids, Mapping) else grids)
            ]
            search.set_params(**{name: kept})


def _uses_labels(step: Any) -> bool:
    return hasattr(step, "transform") and any(
        isinstance(part, SelectorMixin) or get_tags(part).target_tags.required
        for part in parts(step).values()
    )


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
