"""The BLAS and LAPACK routines that Numba does not expose, for row-major matrices."""

import ctypes
import math
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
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
_dsyevd = _bind("lapack", "dsyevd", 11)
_dtrtri = _bind("lapack", "dtrtri", 6)

# Fortran takes everything by reference, and its upper triangle is our lower one.
_UPPER, _PLAIN, _TRANSPOSED, _VECTORS = (np.array([ord(letter)], np.uint8) for letter in "UNTV")
_ZERO, _ONE = np.zeros(1), np.ones(1)
# Each call into OpenBLAS takes a lock that all threads share. Tiny matrices are not worth it.
_TINY = 8
_FARTHEST = 40.0  # exp(-40) is zero to rounding
_SMALL = 300  # below this size LAPACK's triangular inverse is slower than the loop here


@intrinsic
def _on_stack(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = context.cast(builder, arguments[0], value, numba.int32)
        with builder.goto_entry_block():
            slot = builder.alloca(ir.IntType(32))
        builder.store(integer, slot)
        return builder.bitcast(slot, context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(value), build


_reference: Any = _on_stack if JIT else lambda value: ctypes.byref(ctypes.c_int32(value))


@compiled_in_place
def dot(a: Floats, b: Floats) -> float:
    """Return the inner product; on short vectors a loop beats the call into BLAS."""
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@compiled_in_place
def add_scaled(out: Floats, factor: float, values: Floats) -> None:
    """Add ``factor * values`` to the start of ``out``."""
    for i in range(len(values)):
        out[i] += factor * values[i]


@compiled_in_place
def total(values: Floats) -> float:
    """Return a vector's sum."""
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@compiled_in_place
def scale(array: Floats, factor: float) -> None:
    """Multiply a contiguous array by a number."""
    for i in range(array.size):
        array.flat[i] *= factor


@compiled_in_place
def exp_of_minus(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-11. Unlike ``math.exp``, it vectorises."""
    step, series = -min(x, _FARTHEST) / 64, 1.0
    for k in range(6, 0, -1):
        series = 1 + series * step * (1 / k)
    return series**64


@compiled_in_place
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
    result = 0.0
    for i in range(array.size):
        result += array.flat[i] ** 2
    return result


@compiled_in_place
def copy(source: Floats, out: Floats) -> None:
    """Copy a contiguous array to the start of another."""
    for i in range(source.size):
        out.flat[i] = source.flat[i]


@compiled_in_place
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
def solve(system: Floats, size: Integer) -> None:
    """Solve small linear equations in place, by elimination with partial pivoting.

    The first ``size`` rows hold the matrix and, to its right, the sides that become the solutions.
    """
    for k in range(size):
        pivot = k
        for i in range(k + 1, size):
            if abs(system[i, k]) > abs(system[pivot, k]):
                pivot = i
        factor = 1 / system[pivot, k]
        for j in range(np.uintp(k), np.uintp(system.shape[1])):
            value = system[pivot, j]
            system[pivot, j] = system[k, j]
            system[k, j] = factor * value
        for i in range(k + 1, size):
            add_scaled(system[i, k + 1 :], -system[i, k], system[k, k + 1 :])
    for k in range(size - 1, 0, -1):
        if system.shape[1] == size + 1:  # the usual case, with too short a row for the loop below
            for i in range(k):
                system[i, size] -= system[i, k] * system[k, size]
        else:
            for i in range(k):
                add_scaled(system[i, size:], -system[i, k], system[k, size:])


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
        copy(matrix, inverse_factor)
        _dtrtri(_UPPER.ctypes, _PLAIN.ctypes, n, inverse_factor.ctypes, n, info)
    if len(matrix) <= _TINY:
        clear(matrix)
        for k in range(len(matrix)):
            for i in range(k + 1):
                add_scaled(matrix[i], inverse_factor[k, i], inverse_factor[k, : i + 1])
    else:
        copy(inverse_factor, matrix)
        _dlauum(_UPPER.ctypes, n, matrix.ctypes, n, info)
    _mirror(matrix)


@compiled
def eigen_decompose(matrix: Floats) -> Floats:
    """Return a symmetric matrix's eigenvalues, given its lower triangle.

    Its rows become the eigenvectors.
    """
    n = len(matrix)
    values, work, indices = np.empty(n), np.empty(1 + 6 * n + 2 * n * n), np.empty(3 + 5 * n)
    _dsyevd(
        _VECTORS.ctypes, _UPPER.ctypes, _reference(n), matrix.ctypes, _reference(n), values.ctypes,
        work.ctypes, _reference(len(work)), indices.ctypes, _reference(len(indices)), _reference(0),
    )  # fmt: skip
    return values


@compiled
def transposed(matrix: Floats) -> Floats:
    """Return a contiguous copy of the transpose."""
    out = np.empty((matrix.shape[1], len(matrix)))
    for i in range(len(matrix)):
        for j in range(len(out)):
            out[j, i] = matrix[i, j]
    return out
