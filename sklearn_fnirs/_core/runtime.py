"""How the core is compiled and called."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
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
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
_CHECKSUM = zlib.crc32(b"".join(source for source in _SOURCES if b"@compiled" in source))


def compiled(function: Function, **options: Any) -> Function:
    """Compile ``function`` on first use and keep the result on disk."""
    if not JIT:
        return function
    # Numba notices edits to a function's own file only, not to those it calls. It names the
    # cache after the function, so a checksum in the name ties it to the whole core.
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def compiled_in_place(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting.

    On small problems the counting is a noticeable part of a fit.
    """
    return compiled(function, _nrt=False)


def compiled_inline(function: Function) -> Function:
    """Compile a function as part of its callers.

    Numba optimises a function again with all that it calls, so each level above the solver would
    add seconds to the first run.
    """
    return compiled(function, inline="always")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, so that writable and read-only input share one compilation."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_LARGE_MATRIX = 500
_lock = threading.Lock()
_limit = ExitStack()
_n_inside = 0


@contextmanager
def one_blas_thread(matrix_size: int = 0) -> Iterator[None]:
    """Hold BLAS to one thread, unless the matrices are large enough to gain from more.

    The limit is process-wide, so the first thread in sets it and the last one out lifts it.
    """
    global _n_inside
    if matrix_size >= _LARGE_MATRIX:
        yield
        return
    with _lock:
        if _n_inside == 0:
            _limit.enter_context(_blas().limit(limits=1))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if _n_inside == 0:
                _limit.close()
