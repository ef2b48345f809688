"""Ending worker threads after Ctrl-C, which Python delivers to the main thread alone."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class StopSignal:
    """Tells the threads of one study to stop. Processes are killed instead, and get a blank one."""

    def __init__(self) -> None:
        self.is_set, self._n_running, self._change = False, 0, threading.Condition()

    def __reduce__(self) -> tuple[Any, ...]:
        return StopSignal, ()

    @contextmanager
    def obeyed(self) -> Iterator[None]:
        """Make ``raise_if_stopped`` follow this signal in the calling thread."""
        with self._change:
            self._n_running += 1
        token = _signal.set(self)
        try:
            yield
        finally:
            _signal.reset(token)
            with self._change:
                self._n_running -= 1
                self._change.notify_all()

    def stop(self, timeout: float) -> None:
        """Set the signal and wait: a thread in compiled code can abort Python as it exits."""
        self.is_set = True
        with self._change:
            self._change.wait_for(lambda: self._n_running == 0, timeout)


_signal: ContextVar[StopSignal | None] = ContextVar("signal", default=None)


def raise_if_stopped() -> None:
    """End this thread's work if its study has stopped. Long loops call this between fits."""
    if (signal := _signal.get()) is not None and signal.is_set:
        raise CancelledError
