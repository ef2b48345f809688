"""Batches on a Dask cluster, through Dask's own interface.

joblib's backend would scatter the data, which then die with the worker that holds them, and it
waits for ever on a batch that kills every worker. So it only tells us which cluster is meant.
"""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any


def run_on_cluster(
    backend: Any, function: Callable[..., Any], task: Any, batches: Iterator[Any], n_workers: int
) -> Generator[Any, None, None]:
    """Yield ``function(task, batch)`` as each finishes. Each worker fetches the task once."""
    from distributed import as_completed, get_worker, worker_client

    client, options = backend.client, {"pure": False, **backend.submit_kwargs}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shipped = client.submit(_study_data, task, **options)  # made again if its worker is lost
    futures = (client.submit(function, shipped, batch, **options) for batch in batches)
    pending = as_completed(islice(futures, 2 * n_workers), loop=client.loop)
    with ExitStack() as stack:
        stack.callback(pending.clear)  # Dask drops the batches that nobody waits for
        with suppress(ValueError):  # a study inside a Dask task frees its thread while it waits
            get_worker()
            stack.enter_context(worker_client())
        for future in pending:
            yield future.result()
            pending.update(islice(futures, 1))


def _study_data(task: Any) -> Any:
    return task
