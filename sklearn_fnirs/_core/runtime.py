"""How the core is compiled and called. Numba's undocumented options are used here alone."""

import signal
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import typeof_impl
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
# Callers write np.intp(0), because Numba would compile once more for a literal 0.
Integer = int | np.intp
Function = TypeVar("Function", bound=Callable[..., Any])

JIT = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
# Sums may be reordered, so that they vectorise, but NaN keeps its meaning: a missing value.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


@cache
def _checksum() -> int:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


class _Compiled:
    """A function that compiled code calls as it is, and that Python calls safe from Ctrl-C."""

    def __init__(self, function: Any, entry_point: bool, **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func, self.targetoptions = function, options  # Numba's inliner reads these two
        self.entry_point, self.called = entry_point, False

    @cached_property
    def for_python(self) -> Any:
        # Numba notices edits to a function's own file only, not to those it calls. It names the
        # cache after the function, so a checksum in the name ties it to the whole core.
        function = FunctionType(self.py_func.__code__, self.py_func.__globals__)
        function.__qualname__ += f"_{_checksum():08x}"
        try:
            return numba.njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # no folder is writable
            return numba.njit(**_OPTIONS)(function)

    @cached_property
    def for_numba(self) -> Any:
        if self.entry_point:
            return self.for_python
        # Unpacking Python's arguments would take longer to compile than most functions do.
        options: Any = _OPTIONS | self.targetoptions | {"no_cpython_wrapper": True}
        return numba.njit(**options)(self.py_func)

    def __call__(self, *arguments: Any) -> Any:
        is_driver = "inline" in self.targetoptions
        if not (self.called or is_driver):  # the long wait of a first run stays open to Ctrl-C
            self.for_python.compile(tuple(map(numba.typeof, arguments)))
            self.called = True
        function = self.py_func if is_driver else self.for_python
        return _interrupts.call(function, arguments, postpone=not is_driver)


@typeof_impl.register(_Compiled)
def _type_of_compiled(value: _Compiled, _: Any) -> Any:
    return numba.typeof(value.for_numba)


class _Interrupts:
    """Numba runs Python code to wrap a result, and crashes if Ctrl-C raises in the middle of it.

    So the main thread's handler waits until the compiled function has returned.
    """

    def __init__(self) -> None:
        self.handler: Any = None
        self.postponed: list[Any] | None = None

    def receive(self, *details: Any) -> None:
        if self.postponed is None:
            self.handler(*details)
        else:
            self.postponed.append(details)

    def call(self, function: Any, arguments: tuple[Any, ...], postpone: bool) -> Any:
        if threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        outermost = self.handler is None
        if outermost and not callable(handler := signal.getsignal(signal.SIGINT)):
            return function(*arguments)
        received: list[Any] = []
        try:
            self.postponed = received  # also while the handlers change places
            if outermost:
                self.handler = handler
                signal.signal(signal.SIGINT, self.receive)
            if not (postpone or received):
                self.postponed = None
            return function(*arguments)
        finally:
            self.postponed, handler = received, self.handler
            if outermost:
                self.handler = None
                signal.signal(signal.SIGINT, handler)
            self.postponed = None
            if received:
                handler(*received[0])


_interrupts = _Interrupts()


def calls_the_core(function: Function) -> Function:
    """Let a function's many calls into the core share one change of Ctrl-C's handler."""

    @wraps(function)
    def guarded(*arguments: Any) -> Any:
        return _interrupts.call(function, arguments, postpone=False)

    return cast(Function, guarded)


def _wrap(function: Function, entry_point: bool, **options: Any) -> Function:
    return cast(Function, _Compiled(function, entry_point, **options)) if JIT else function


def entry_point(function: Function) -> Function:
    """Compile, on first use and for keeps, a function that Python and compiled code call."""
    return _wrap(function, True)


def compiled(function: Function) -> Function:
    """Compile a function that mostly other compiled code calls."""
    return _wrap(function, False)


def compiled_in_place(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting.

    On small problems the counting is a noticeable part of a fit.
    """
    return _wrap(function, False, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a function in place and into each caller, so that its values stay in registers."""
    return _wrap(function, False, _nrt=False, forceinline=True)


def driver(function: Function) -> Function:
    """Mark a function that only calls others: Python runs it as it is, and Numba inlines it.

    Numba optimises a function again with all that it calls, so each compiled level above the
    solver would add seconds to the first run.
    """
    return _wrap(function, False, inline="always")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, so that writable and read-only input share one compilation."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_LARGE_MATRIX = 500  # from this size on, a factorisation gains from threads
_limiting = threading.Lock()


@contextmanager
def one_blas_thread(matrix_size: int = 0) -> Iterator[None]:
    """Hold BLAS to one thread, unless the matrices are large enough to gain from more.

    The limit is process-wide, and only the thread that set it can lift it. So one caller at a
    time sets it, and the others work under that one's.
    """
    has_threads = any(library.num_threads != 1 for library in _blas().lib_controllers)
    if matrix_size >= _LARGE_MATRIX or not has_threads or not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()
