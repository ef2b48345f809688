"""What joblib's Dask backend needs in order to survive, or report, lost workers."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_cluster(task: Any, backend: Any) -> Iterator[Any]:
    """Put a task with its data on the cluster, from where each worker fetches it once."""
    # Scattered data would die with the worker that holds it; the result of a call is made again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shipped = backend.client.submit(_study_data, task, pure=False)
    submit = backend.submit

    def submit_and_report(batch: Any, callback: Callable[[Any], object]) -> Any:
        # When Dask gives up on a batch that kills every worker, joblib would wait for ever.
        future = submit(batch, callback=callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    backend.submit = submit_and_report
    try:
        yield shipped
    finally:
        backend.submit = submit


def _study_data(task: Any) -> Any:
    return task
