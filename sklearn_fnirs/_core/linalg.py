"""The BLAS and LAPACK routines that Numba does not expose, for row-major matrices."""

import ctypes
import math
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from sklearn_fnirs._core.runtime import JIT, Floats, Integer, compiled, compiled_in_place


def _bind(library: str, name: str, n_arguments: int) -> Any:
    """Bind one of SciPy's routines by symbol: a raw pointer would keep callers off the cache."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    if not JIT:
        return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
    llvmlite.binding.add_symbol(f"sklearn_fnirs_{name}", address)
    signature = numba.types.void(*[numba.types.voidptr] * n_arguments)
    return numba.types.ExternalFunction(f"sklearn_fnirs_{name}", signature)


_dgemm = _bind("blas", "dgemm", 13)
_dsyrk = _bind("blas", "dsyrk", 10)
_dlauum = _bind("lapack", "dlauum", 5)
_dpotrf = _bind("lapack", "dpotrf", 5)
_dtrtri = _bind("lapack", "dtrtri", 6)

# Fortran takes everything by reference, and its upper triangle is our lower one.
_UPPER, _PLAIN, _TRANSPOSED = (np.array([ord(letter)], np.uint8) for letter in "UNT")
_ZERO, _ONE = np.zeros(1), np.ones(1)
# Each call into OpenBLAS takes a lock that all threads share. Tiny matrices are not worth it.
_TINY = 8
_SMALL = 300  # below this size LAPACK's triangular inverse is slower than the loop here


@intrinsic
def _on_stack(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = context.cast(builder, arguments[0], value, numba.int32)
        return builder.bitcast(cgutils.alloca_once_value(builder, integer), cgutils.voidptr_t)

    return numba.types.voidptr(value), build


_reference: Any = _on_stack if JIT else lambda value: ctypes.byref(ctypes.c_int32(value))


@compiled
def dot(a: Floats, b: Floats) -> float:
    """Return the inner product; on short vectors a loop beats the call into BLAS."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def add_scaled(out: Floats, factor: float, values: Floats) -> None:
    """Add ``factor * values`` to the start of ``out``."""
    for i in range(len(values)):
        out[i] += factor * values[i]


@compiled
def combine(factors: Floats, rows: Floats) -> Floats:
    """Return ``factors @ rows``."""
    out = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        add_scaled(out, factors[i], rows[i])
    return out


@compiled
def padded(n_entries: int, width: int) -> int:
    """Round a row of a triangle up to whole vectors; a loop's odd end costs more than the zeros."""
    return min((n_entries + 7) // 8 * 8, width)


@compiled_in_place
def clear(array: Floats) -> None:
    """Set a contiguous array to zero."""
    for i in range(array.size):
        array.flat[i] = 0.0


@compiled_in_place
def sum_of_squares(array: Floats) -> float:
    """Return the sum of a contiguous array's squares."""
    total = 0.0
    for i in range(array.size):
        total += array.flat[i] ** 2
    return total


@compiled_in_place
def _copy(source: Floats, out: Floats) -> None:
    for i in range(source.size):
        out.flat[i] = source.flat[i]


@compiled
def _mirror(matrix: Floats) -> None:
    """Copy the lower triangle onto the upper one."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@compiled_in_place
def add_gram(out: Floats, a: Floats, start: Integer, stop: int) -> None:
    """Add the Gram matrix of ``a[:, start:stop]`` to the lower triangle of ``out``."""
    if len(a) <= _TINY:
        for i in range(len(a)):
            for j in range(i + 1):
                out[i, j] += dot(a[i, start:stop], a[j, start:stop])
        return
    n = _reference(len(a))
    _dsyrk(
        _UPPER.ctypes, _TRANSPOSED.ctypes, n, _reference(stop - start), _ONE.ctypes,
        a[0, start:].ctypes, _reference(a.shape[1]), _ONE.ctypes, out.ctypes, n,
    )  # fmt: skip


@compiled_in_place
def add_products(out: Floats, a: Floats, b: Floats, start: Integer, stop: int) -> None:
    """Add ``a[:, start:stop] @ b[:, start:stop].T`` to ``out``."""
    if len(a) <= 2:  # BLAS would spend longer repacking b than multiplying
        for j in range(len(b)):
            for i in range(len(a)):
                out[i, j] += dot(a[i, start:stop], b[j, start:stop])
        return
    n, width = _reference(len(b)), _reference(a.shape[1])
    _dgemm(
        _TRANSPOSED.ctypes, _PLAIN.ctypes, n, _reference(len(a)), _reference(stop - start),
        _ONE.ctypes, b[0, start:].ctypes, width, a[0, start:].ctypes, width,
        _ONE.ctypes, out.ctypes, n,
    )  # fmt: skip


@compiled_in_place
def multiply(out: Floats, a: Floats, b: Floats) -> None:
    """Set ``out`` to ``a @ b``."""
    if len(a) <= _TINY:
        clear(out)
        for i in range(len(a)):
            for k in range(len(b)):
                add_scaled(out[i], a[i, k], b[k])
        return
    width, inner = _reference(b.shape[1]), _reference(len(b))
    _dgemm(
        _PLAIN.ctypes, _PLAIN.ctypes, width, _reference(len(a)), inner, _ONE.ctypes,
        b.ctypes, width, a.ctypes, inner, _ZERO.ctypes, out.ctypes, width,
    )  # fmt: skip


@compiled_in_place
def set_products(out: Floats, a: Floats, b: Floats) -> None:
    """Set ``out`` to ``a @ b.T``."""
    clear(out)
    add_products(out, a, b, np.intp(0), a.shape[1])


@compiled_in_place
def _factorise(matrix: Floats) -> None:
    if len(matrix) <= _TINY:
        for i in range(len(matrix)):
            for j in range(i + 1):
                rest = matrix[i, j] - dot(matrix[i, :j], matrix[j, :j])
                matrix[i, j] = rest / matrix[j, j] if j < i else math.sqrt(max(rest, 0.0))
            if not matrix[i, i] > 0:
                break
    else:
        n = _reference(len(matrix))
        _dpotrf(_UPPER.ctypes, n, matrix.ctypes, n, _reference(0))
    lowest = np.inf  # a failure leaves a pivot that is not positive
    for i in range(len(matrix)):
        lowest = min(lowest, matrix[i, i])
    if not lowest > 0 or not np.isfinite(matrix[-1, -1]):
        raise ValueError(
            "The kernel is too large for double precision. Use standardize=True, "
            "or rescale X or the weights."
        )


@compiled_in_place
def solve(matrix: Floats, vector: Floats) -> None:
    """Overwrite ``vector`` with ``inv(matrix) @ vector``; the positive definite matrix is lost."""
    _factorise(matrix)
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(matrix[i, :i], vector)) / matrix[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= matrix[i, i]
        add_scaled(vector, -vector[i], matrix[i, :i])


@compiled_in_place
def _invert_small_factor(factor: Floats, out: Floats) -> None:
    n = len(factor)
    clear(out)
    for i in range(n):
        out[i, i] = 1.0
        # Four rows at a time, padded to whole vectors: the padding meets only zeros.
        for block in range(i // 4):
            k = 4 * block
            a, b, c, d = factor[i, k], factor[i, k + 1], factor[i, k + 2], factor[i, k + 3]
            for j in range(padded(k + 4, n)):
                out[i, j] -= (
                    a * out[k, j] + b * out[k + 1, j] + c * out[k + 2, j] + d * out[k + 3, j]
                )
        for k in range(i // 4 * 4, i):
            a = factor[i, k]
            for j in range(k + 1):
                out[i, j] -= a * out[k, j]
        a = 1 / factor[i, i]
        for j in range(i + 1):
            out[i, j] *= a


@compiled_in_place
def invert(matrix: Floats, inverse_factor: Floats) -> None:
    """Invert a positive definite matrix in place, given its lower triangle and zeros above.

    ``inverse_factor`` gets the inverse of its lower Cholesky factor.
    """
    _factorise(matrix)
    n, info = _reference(len(matrix)), _reference(0)
    if len(matrix) < _SMALL:
        _invert_small_factor(matrix, inverse_factor)
    else:
        _copy(matrix, inverse_factor)
        _dtrtri(_UPPER.ctypes, _PLAIN.ctypes, n, inverse_factor.ctypes, n, info)
    if len(matrix) <= _TINY:
        clear(matrix)
        for k in range(len(matrix)):
            for i in range(k + 1):
                add_scaled(matrix[i], inverse_factor[k, i], inverse_factor[k, : i + 1])
    else:
        _copy(inverse_factor, matrix)
        _dlauum(_UPPER.ctypes, n, matrix.ctypes, n, info)
    _mirror(matrix)
