"""Refusing a study that could not finish, before it starts."""

from math import prod
from typing import Any

from joblib import effective_n_jobs

from sklearn_fnirs._utils.images import holds_images, load_image
from sklearn_fnirs._utils.limits import require_memory
from sklearn_fnirs._utils.pipelines import nested_estimators
from sklearn_fnirs.decomposition import GroupICA

MAX_HOURS = 24
# Seconds, each less than a fast core needs, so that no feasible study is refused.
_PER_COMPILED_FIT, _PER_OTHER_FIT = 1e-4, 1e-3
_PER_CUBED_SIZE = 1e-10  # EP factorises matrices of the samples or, if fewer, the features
_PER_ICA, _PER_ICA_VALUE = 1e-2, 5e-9  # every fold reads all runs, to fit or to transform


def refuse_absurd_job(
    estimator: Any,
    analysis: Any,
    n_repeats: int,
    *,
    n_jobs: int | None,
    advice: str,
    n_stored: int = 0,
) -> None:
    """Refuse what cannot finish within ``MAX_HOURS`` even at top speed, or cannot be held."""
    steps = list(nested_estimators(estimator))
    n_fits, n_workers = n_repeats * analysis.n_fits, effective_n_jobs(n_jobs)
    if any(isinstance(step, GroupICA) for step in steps):
        X = analysis.cohort.X
        n_cells = len(X) * prod(load_image(X[0], "Run 0", 4).shape) if holds_images(X) else X.size
        seconds = max(_PER_ICA, _PER_ICA_VALUE * n_cells)
        advice += ", or test the maps of one fitted GroupICA"
    elif analysis.compiled:
        n_samples, n_features = analysis.fit_shape
        if any(hasattr(step, "transform") for step in steps):
            n_features //= 20  # what a selector keeps of noise
        seconds = max(_PER_COMPILED_FIT, _PER_CUBED_SIZE * min(n_samples, n_features) ** 3)
    else:
        seconds = _PER_OTHER_FIT
    if (hours := n_fits * seconds / n_workers / 3600) > MAX_HOURS:
        raise ValueError(
            f"This study needs {n_fits:,} fits, at least {hours:,.0f} hours on {n_workers} "
            f"core(s); the limit is {MAX_HOURS}. {advice}, or use more cores with n_jobs."
        )
    n_bytes = 3 * 8 * max(n_repeats, n_stored) * analysis.n_values
    require_memory(n_bytes, "This study's null distribution", f"{advice}.")
