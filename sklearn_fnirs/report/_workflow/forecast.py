"""How long an evaluation will take."""

import time
import warnings
from collections.abc import Callable

FEWEST_TO_TIME = 100  # permutations; with fewer, the trial would be a large part of the wait
_TRIAL = 3
_WORTH_SAYING = 90  # seconds


def time_one_permutation(study: Callable[..., object]) -> float:
    """Return the seconds per permutation, without the time to compile and to set up."""
    ticks: list[tuple[float, float]] = []

    def tick(done: int, total: int) -> None:
        ticks.append((time.perf_counter(), _TRIAL * done / total))

    with warnings.catch_warnings(action="ignore"):  # that so few cannot be significant
        study(n_permutations=_TRIAL, progress=tick)
    (start, first), (end, last) = ticks[0], ticks[-1]
    return (end - start) / max(last - first, 1)


def describe_wait(core_seconds: float, n_cores: int) -> str | None:
    """Return a sentence on the wait, unless it is short."""
    if (seconds := core_seconds / n_cores) < _WORTH_SAYING:
        return None
    wait = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
    return (
        f"The permutations will take about {wait} on {n_cores} core{'s' * (n_cores > 1)}, or less "
        "if this run resumes another. For a first look, stop it and add --permutations 0."
    )
