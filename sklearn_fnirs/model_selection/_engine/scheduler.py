"""The one scheduler: numbered tasks on any joblib backend, with progress and checkpoints."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from multiprocessing.dummy import DummyProcess
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from sklearn_fnirs._core.runtime import one_blas_thread
from sklearn_fnirs._utils.validation import Floats, Indices, check_option
from sklearn_fnirs.model_selection._engine.checkpoint import Checkpoint
from sklearn_fnirs.model_selection._engine.dask import on_cluster

Task = Callable[[int], Floats]
ProgressOption = bool | str | Callable[[int, int], object]

SECONDS_PER_BATCH = 0.2  # long enough to hide dispatch, short enough for Ctrl-C
SECONDS_TO_STOP = 2.0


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
) -> Floats:
    """Return ``task(0)`` to ``task(n_tasks - 1)``, each of the shape of ``observed``.

    A task depends on its number alone, so order, batching and resuming cannot change a result.
    """
    values, done = np.empty((n_tasks, *observed.shape)), np.zeros(n_tasks, dtype=bool)
    if checkpoint:
        checkpoint.restore(observed, values, done)
    n_done = int(done.sum())
    if n_done == n_tasks:
        return values
    backend = get_active_backend()[0]
    with (
        _progress_bar(progress, title, n_done, n_tasks) as show,
        on_cluster(task, backend) if hasattr(backend, "client") else nullcontext(task) as shipped,
        closing(_run_batches(shipped, np.flatnonzero(~done), n_jobs, prefer_threads)) as batches,
    ):
        try:
            for indices, results in batches:
                values[indices] = results
                done[indices] = True
                n_done += len(indices)
                if checkpoint:
                    checkpoint.save(values, done)
                show(n_done, n_tasks)
        finally:
            if checkpoint:
                checkpoint.save(values, done, now=True)
    return values


def _run_batches(task: Task, todo: Indices, n_jobs: int | None, prefer_threads: bool) -> Any:
    n_workers = effective_n_jobs(n_jobs)
    batch_size = 1

    def calls() -> Iterator[Any]:
        start = 0
        while start < len(todo):
            # Batches shrink towards the end, so that all workers finish together.
            size = max(1, min(batch_size, (len(todo) - start) // (2 * n_workers)))
            yield delayed(_run_batch)(task, todo[start : start + size])
            start += size

    earlier_threads = set(threading.enumerate())
    outputs = Parallel(
        n_workers,
        # The "multiprocessing" backend hands nothing back before the end.
        backend=None if get_active_backend()[0].supports_return_generator else "loky",
        prefer="threads" if prefer_threads else None,
        batch_size=1,
        return_as="generator_unordered",
    )(calls())
    own_threads = set(threading.enumerate()) - earlier_threads
    try:
        for indices, results, seconds in outputs:
            batch_size = int(SECONDS_PER_BATCH * len(indices) / max(seconds, 1e-6))
            yield indices, results
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib counts the cancelled tasks aloud
            outputs.close()
        # A pool's thread that is still in compiled code when Python exits can abort the process.
        deadline = time.monotonic() + SECONDS_TO_STOP
        for thread in own_threads:
            if isinstance(thread, DummyProcess):
                thread.join(max(0, deadline - time.monotonic()))


def _run_batch(task: Any, indices: Indices) -> tuple[Indices, Floats, float]:
    if not callable(task):  # with one worker, joblib runs here and Dask's future stays a future
        task = task.result()
    start = time.perf_counter()
    with one_blas_thread():  # which also makes sums round alike for any n_jobs
        results = np.array([task(index) for index in indices.tolist()])
    return indices, results, time.perf_counter() - start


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
        yield lambda completed, _: bar.update(row, completed=completed)
