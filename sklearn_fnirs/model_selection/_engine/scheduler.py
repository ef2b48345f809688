"""The one scheduler: numbered tasks on any joblib backend, with progress and checkpoints."""

import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from sklearn_fnirs._core.runtime import Flags, one_blas_thread
from sklearn_fnirs._utils.validation import Floats, Indices, check_option
from sklearn_fnirs.model_selection._engine.checkpoint import Checkpoint
from sklearn_fnirs.model_selection._engine.dask import run_on_cluster
from sklearn_fnirs.model_selection._engine.interrupt import StopSignal, raise_if_stopped

Task = Callable[..., Floats]
Job = tuple[int, Flags | None]  # a task's number, and which of its values are wanted if not all
ProgressOption = bool | str | Callable[[int, int], object]

SECONDS_PER_BATCH = 0.2  # long enough to hide dispatch, short enough to lose little
SECONDS_TO_STOP = 1.5
# Tasks to repeat before trusting a checkpoint that cannot vouch for itself. One accuracy can stay
# the same although the model has changed, but hardly this many.
TASKS_TO_VERIFY = 20
_BETWEEN_REVIEWS = 1.02  # a review reads all results, so it waits until they have grown


def run_tasks(
    task: Task,
    n_tasks: int,
    observed: Floats,
    *,
    title: str,
    prefer_threads: bool,
    n_jobs: int | None,
    progress: ProgressOption,
    checkpoint: Checkpoint | None,
    evidence: Floats | None = None,
    lengths: Callable[[Floats], Indices] | None = None,
) -> Floats:
    """Return ``task(0)`` to ``task(n_tasks - 1)``, each of the shape of ``observed``.

    A task depends on its number alone, so order, batching and resuming cannot change a result.
    ``evidence`` holds the numbers behind ``observed``, by which a checkpoint knows its model.

    ``lengths`` stops early: from the results so far, it gives the number of tasks that each value
    needs at most. Later ones come back as NaN, and ``task(index, wanted)`` may skip them.
    """
    ledger = _Ledger(n_tasks, observed.shape, lengths)
    run = partial(_run_batches, task, n_jobs=n_jobs, prefer_threads=prefer_threads)
    if checkpoint:
        checkpoint.restore(observed, evidence, ledger.values, ledger.known)
        if not checkpoint.vouched:
            jobs = ledger.finished_jobs(TASKS_TO_VERIFY)
            with closing(run(jobs, len(jobs))) as batches:
                for indices, results in batches:
                    known = ledger.known[indices]
                    checkpoint.compare(ledger.values[indices][known], results[known])
            checkpoint.save(ledger.values, ledger.known, now=True)
    ledger.review()
    if n_left := ledger.n_needed - ledger.n_done:
        with (
            _progress_bar(progress, title, ledger.n_done, ledger.n_needed) as show,
            closing(run(ledger.jobs(), n_left, cautious=bool(lengths))) as batches,
        ):
            try:
                for indices, results in batches:
                    ledger.enter(indices, results)
                    if checkpoint:
                        checkpoint.save(ledger.values, ledger.known)
                    show(ledger.n_done, ledger.n_needed)
            finally:
                if checkpoint:
                    checkpoint.save(ledger.values, ledger.known, now=True)
    return ledger.results()


class _Ledger:
    """Which values are known, and which are still needed."""

    def __init__(
        self, n_tasks: int, shape: tuple[int, ...], lengths: Callable[[Floats], Indices] | None
    ) -> None:
        self.values, self.known = np.zeros((n_tasks, *shape)), np.zeros((n_tasks, *shape), bool)
        self.rule, self.lengths = lengths, np.full(shape, n_tasks)
        self.axes = tuple(range(1, self.values.ndim))
        self.ordered: dict[int, Flags] = {}

    def _needed(self, indices: Any) -> Flags:
        return np.less.outer(indices, self.lengths)

    def review(self) -> None:
        """Apply the rule, and count the tasks that are needed and those of them that are done."""
        begun = np.flatnonzero(self.known.any(axis=self.axes))
        if self.rule and len(begun):
            head = slice(begun[-1] + 1)
            self.lengths = self.rule(np.where(self.known[head], self.values[head], -np.inf))
        self.n_needed = int(self.lengths.max())
        begun = begun[begun < self.n_needed]
        self.n_done = int((self.known[begun] | ~self._needed(begun)).all(axis=self.axes).sum())
        self.next_review = min(self.n_needed, _BETWEEN_REVIEWS * self.n_done)

    def jobs(self) -> Iterator[Job]:
        """Yield the open tasks in order, each with what is needed of it at that moment."""
        for index in range(len(self.values)):
            if not (needed := self._needed(index)).any():
                return
            if (wanted := needed & ~self.known[index]).any():
                self.ordered[index] = wanted
                yield index, None if wanted.all() or not self.rule else wanted

    def finished_jobs(self, count: int) -> list[Job]:
        """Return some of the tasks that are known whole."""
        return [(int(i), None) for i in np.flatnonzero(self.known.all(axis=self.axes))[:count]]

    def enter(self, indices: list[int], results: Floats) -> None:
        """Take in the values that were ordered."""
        wanted = np.array([self.ordered.pop(index) for index in indices])
        self.values[indices] = np.where(wanted, results, self.values[indices])
        self.known[indices] |= wanted
        self.n_done += len(indices)
        if self.n_done >= self.next_review:
            self.review()

    def results(self) -> Floats:
        """Return what is needed, without the surplus, which depends on the workers' timing."""
        self.review()
        values = self.values[: self.n_needed]
        return np.where(self._needed(np.arange(len(values))), values, np.nan)


def _run_batches(
    task: Task,
    jobs: Iterable[Job],
    n_jobs_left: int,
    *,
    n_jobs: int | None,
    prefer_threads: bool,
    cautious: bool = False,
) -> Generator[tuple[list[int], Floats], None, None]:
    n_workers, signal, batch_size = effective_n_jobs(n_jobs), StopSignal(), 1

    def batches() -> Iterator[list[Job]]:
        queue, n_sent = iter(jobs), 0
        while True:
            # Batches shrink towards the end, so that all workers finish together. Where the end
            # can come at any time, they stay a small part of what has been done.
            room = n_sent // 4 if cautious else n_jobs_left - n_sent
            if not (batch := list(islice(queue, max(1, min(batch_size, room // (2 * n_workers)))))):
                return
            n_sent += len(batch)
            yield batch

    with parallel_config() as settings:
        backend = settings["backend"]
    function = partial(_run_batch, signal)
    if hasattr(backend, "client"):
        outputs = run_on_cluster(backend, function, task, batches(), n_workers)
    else:
        outputs = Parallel(
            n_workers,
            # The "multiprocessing" backend hands nothing back before the end.
            backend=None if getattr(backend, "supports_return_generator", True) else "loky",
            prefer="threads" if prefer_threads else None,
            batch_size=1,
            return_as="generator_unordered",
        )(delayed(function)(task, batch) for batch in batches())
    try:
        for indices, results, seconds in outputs:
            batch_size = int(SECONDS_PER_BATCH * len(indices) / max(seconds, 1e-6))
            yield indices, results
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib counts the cancelled tasks aloud
            outputs.close()
        signal.stop(SECONDS_TO_STOP)


def _run_batch(signal: StopSignal, task: Task, jobs: list[Job]) -> tuple[list[int], Floats, float]:
    start, results = time.perf_counter(), []
    with signal.obeyed(), one_blas_thread():  # which also makes sums round alike for any n_jobs
        for index, wanted in jobs:
            raise_if_stopped()
            results.append(task(index) if wanted is None else task(index, wanted))
    return [index for index, _ in jobs], np.array(results), time.perf_counter() - start


@contextmanager
def _progress_bar(
    progress: ProgressOption, title: str, n_done: int, n_tasks: int
) -> Iterator[Callable[[int, int], object]]:
    if callable(progress):
        yield progress
        return
    check_option("progress", progress, ["auto", True, False])
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter if progress == "auto" else progress):
        yield lambda *_: None
        return
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as bar:
        row = bar.add_task(title, total=n_tasks, completed=n_done)
        yield lambda completed, total: bar.update(row, completed=completed, total=total)
