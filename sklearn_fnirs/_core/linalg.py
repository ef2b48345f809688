"""Linear algebra on row-major matrices: by BLAS and LAPACK, or in lanes where they are small."""

import ctypes
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.extending import get_cython_function_address, intrinsic

from sklearn_fnirs._core.lanes import WIDTH, Lanes, lesser, load, store, zeros
from sklearn_fnirs._core.runtime import JIT, Floats, Integer, compiled, compiled_in_place, inlined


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
_SMALL = 350  # below this size LAPACK inverts more slowly than the loops here
ROWS = 4  # of a tile, which is as many lanes as the registers hold
Tile = tuple[Lanes, Lanes, Lanes, Lanes]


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


@inlined
def exp_of_minus(x: Any) -> Any:
    """Return exp(-x) for x >= 0, to within 1e-11. Unlike ``math.exp``, it takes lanes too."""
    t = lesser(x, _FARTHEST) * (-1 / 64)
    out = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(6):
        out = out * out
    return out


@inlined
def tile_rows(i: Integer, n: Integer) -> tuple[Any, Any, Any, Any]:
    """Return a tile's rows. Past the matrix's end they repeat its last."""
    a, b, c = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
    return np.uintp(i), np.uintp(a), np.uintp(b), np.uintp(c)  # unsigned ones need no wrapping


@inlined
def tile(
    a: Floats, b: Floats, i: Integer, j: Integer, start: Integer, stop: Integer, least: bool
) -> Tile:
    """Return the tile of ``a[start:stop].T @ b[start:stop]`` at row ``i`` and column ``j``.

    With ``least``, the lesser of two entries takes the place of their product.
    """
    e, f, g, h = tile_rows(i, a.shape[1])
    p = q = r = s = zeros()
    for k in range(np.uintp(start), np.uintp(stop)):
        left, right = a[k], load(b[k], j)
        if least:
            p, q = p + lesser(left[e], right), q + lesser(left[f], right)
            r, s = r + lesser(left[g], right), s + lesser(left[h], right)
        else:
            p, q = p + left[e] * right, q + left[f] * right
            r, s = r + left[g] * right, s + left[h] * right
    return p, q, r, s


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
def solve(system: Floats, size: Integer) -> None:
    """Solve small linear equations in place, by elimination with partial pivoting.

    The first ``size`` rows hold the matrix and, to its right, the sides that become the solutions.
    """
    for k in range(size):
        pivot = k
        for i in range(k + 1, size):
            if abs(system[i, k]) > abs(system[pivot, k]):
                pivot = i
        first, factor = k // WIDTH * WIDTH, 1 / system[pivot, k]  # further left, all is zero
        own, best = system[k], system[pivot]
        for j in range(first, len(own), WIDTH):
            values = load(best, j)
            store(best, j, load(own, j))
            store(own, j, factor * values)
        for i in range(k + 1, size):
            row, factor = system[i], system[i, k]
            for j in range(first, len(own), WIDTH):
                store(row, j, load(row, j) - factor * load(own, j))
    for i in range(size - 2, -1, -1):
        row = system[i]
        for j in range(size, len(row), WIDTH):
            values = load(row, j)
            for k in range(np.uintp(i + 1), np.uintp(size)):
                values = values - row[k] * load(system[k], j)
            store(row, j, values)


@inlined
def add_tile(out: Floats, i: int, j: int, sign: float, values: Tile) -> None:
    """Add ``sign * values`` to ``out``, from row ``i`` and column ``j`` on."""
    (e, f, g, h), (p, q, r, s) = tile_rows(i, len(out)), values
    store(out[e], j, load(out[e], j) + sign * p)
    if f > e:
        store(out[f], j, load(out[f], j) + sign * q)
    if g > f:
        store(out[g], j, load(out[g], j) + sign * r)
    if h > g:
        store(out[h], j, load(out[h], j) + sign * s)


@inlined
def _finish_row(
    out: Floats, upper: Floats, first: int, i: int, factor: float, start: Integer, stop: int
) -> None:
    """Eliminate the tile's earlier rows from row ``i``, and scale it."""
    row = np.uintp(i)
    for j in range(start, stop, WIDTH):
        values = load(out[row], j)
        for k in range(np.uintp(first), row):
            values = values - upper[k, row] * load(out[k], j)
        store(out[row], j, factor * values)


@compiled_in_place
def _invert_small(matrix: Floats, inverse_factor: Floats) -> None:
    """Eliminate ``[matrix | I]`` to ``[Lᵀ | L⁻¹]`` a tile at a time, and multiply out."""
    n, zero = len(matrix), np.intp(0)
    _mirror(matrix)
    clear(inverse_factor)
    for first in range(0, n, ROWS):
        left = first // WIDTH * WIDTH
        for j in range(left, n, WIDTH):
            add_tile(matrix, first, j, -1.0, tile(matrix, matrix, first, j, zero, first, False))
        for j in range(0, first, WIDTH):
            values = tile(matrix, inverse_factor, first, j, j, first, False)
            add_tile(inverse_factor, first, j, -1.0, values)
        for i in range(first, min(first + ROWS, n)):
            pivot, inverse_factor[i, i] = matrix[i, i], 1.0
            for k in range(first, i):
                pivot -= matrix[k, i] ** 2
            factor = 1 / np.sqrt(pivot)
            _finish_row(matrix, matrix, first, i, factor, left, n)
            _finish_row(inverse_factor, matrix, first, i, factor, zero, i + 1)
    clear(matrix)
    for first in range(0, n, ROWS):
        for j in range(0, first + 1, WIDTH):
            values = tile(inverse_factor, inverse_factor, first, j, first, n, False)
            add_tile(matrix, first, j, 1.0, values)


@compiled_in_place
def invert(matrix: Floats, inverse_factor: Floats) -> None:
    """Invert a positive definite matrix in place, given its lower triangle and zeros above.

    ``inverse_factor`` gets the inverse of its lower Cholesky factor.
    """
    if len(matrix) < _SMALL:
        _invert_small(matrix, inverse_factor)
    else:
        n, info = _reference(len(matrix)), _reference(0)
        _dpotrf(_UPPER.ctypes, n, matrix.ctypes, n, info)
        _dtrtri(_UPPER.ctypes, _PLAIN.ctypes, n, matrix.ctypes, n, info)
        copy(matrix, inverse_factor)
        _dlauum(_UPPER.ctypes, n, matrix.ctypes, n, info)
    for i in range(len(matrix)):
        if not 0 < inverse_factor[i, i] < np.inf:  # a pivot was not positive
            raise ValueError(
                "The kernel is too large for double precision. Use standardize=True, "
                "or rescale X or the weights."
            )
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
    for first in range(0, len(matrix), WIDTH):  # so that each visit to a row fills a cache line
        some = range(np.uintp(first), np.uintp(min(first + WIDTH, len(matrix))))
        for j in range(len(out)):
            for i in some:
                out[j, i] = matrix[i, j]
    return out
