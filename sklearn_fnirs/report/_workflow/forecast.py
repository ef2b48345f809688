"""How long a run will take."""

import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from numba.core import event

FEWEST_TO_TIME = 20  # permutations; with fewer, the trial would be a large part of the wait
_TRIAL = 2  # permutations
_PATIENCE = 2  # seconds, after which the forecast is made from what is known
_WORTH_SAYING = 30  # seconds

Notify = Callable[[str], None]


class Wait(NamedTuple):
    """A study that is still to run."""

    study: Callable[..., object]
    n_permutations: int


def forecast(waits: Iterable[Wait], n_cores: int, notify: Notify) -> None:
    """Time a few permutations of each study, and say how long all will take if that is long."""
    deadline, rate, core_seconds = time.perf_counter() + _PATIENCE, None, 0.0
    for study, n_permutations in waits:
        if rate is None or time.perf_counter() < deadline:
            rate = time_one_permutation(study)
        core_seconds += rate * n_permutations
    if (seconds := core_seconds / n_cores) >= _WORTH_SAYING:
        notify(
            f"The permutations will take up to about {_duration(seconds)} on {n_cores} "
            f"core{'s' * (n_cores > 1)}. For a first look, stop this run and add --permutations 0."
        )


def fit_and_forecast(fit: Callable[[], Any], n_fits: float, notify: Notify) -> Any:
    """Return a fit. If it is so slow that even a trial is a long wait, say what all will take."""
    start, compiling = time.perf_counter(), list[float]()
    with event.install_timer("numba:compiler_lock", compiling.append):
        fitted = fit()
    if (seconds := time.perf_counter() - start - sum(compiling)) > _PATIENCE:
        notify(
            f"One fit of this large study takes {seconds:.0f} seconds, so the run may take up to "
            f"{_duration(seconds * n_fits)}."
        )
    return fitted


class _FirstRun(event.Listener):
    def __init__(self, notify: Notify) -> None:
        self.say, self.said = notify, False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            self.say(
                "Compiling for this computer. That adds up to two minutes, and happens only the "
                "first time that each kind of analysis runs."
            )

    def on_end(self, event: event.Event) -> None:
        pass


def announce_compiling(notify: Notify) -> AbstractContextManager[None]:
    """Return a context that says so, once, if any code is not yet in Numba's cache."""
    return event.install_listener("numba:compile", _FirstRun(notify))


def time_one_permutation(study: Callable[..., object]) -> float:
    """Return the seconds per permutation, without the time to compile and to set up."""
    ticks: list[tuple[float, float]] = []

    def tick(done: int, total: int) -> None:
        ticks.append((time.perf_counter(), _TRIAL * done / total))

    with warnings.catch_warnings(action="ignore"):  # that so few cannot be significant
        study(n_permutations=_TRIAL, n_jobs=1, progress=tick)
    (start, first), (end, last) = ticks[0], ticks[-1]
    return (end - start) / max(last - first, 1)


class ReadingForecast:
    """Passes on the progress of reading, and says once how long the rest will take."""

    def __init__(self, show: Callable[[int, int], None], notify: Notify) -> None:
        self.show, self.notify, self.start, self.said = show, notify, time.perf_counter(), False

    def __call__(self, done: int, total: int) -> None:
        self.show(done, total)
        if not self.said and done and (spent := time.perf_counter() - self.start) > 3 * _PATIENCE:
            self.said = True
            if (left := spent * (total - done) / done) > _PATIENCE:
                self.notify(f"Reading will take about {_duration(left)} more.")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(5, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
