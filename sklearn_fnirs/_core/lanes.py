"""Eight numbers that compiled code keeps in registers and computes with at once.

With about a hundred samples, loops are so short that BLAS and the compiler's own vectorisation
spend most of their time on setting up. Lanes add, subtract and multiply as NumPy arrays do, and
without Numba they are such arrays.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sklearn_fnirs._core.runtime import Floats, Function, Integer

WIDTH = 8
Lanes = Floats
_DOUBLE, _INT = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, own: models.PrimitiveModel(manager, own, _VECTOR))


def _repeat(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def _elementwise(function: Any, emit: Callable[..., Any], on_numbers: bool = False) -> None:
    """Teach Numba a function of two operands. Beside lanes, a number stands for eight."""
    number = types.float64
    results: dict[Any, Any] = {(number, number): number} if on_numbers else {}
    results |= dict.fromkeys([(_LANES, _LANES), (_LANES, number), (number, _LANES)], _LANES)

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = signature.return_type == _LANES
        return emit(builder, *(_repeat(builder, each) if wide else each for each in values))

    type_callable(function)(lambda _: lambda a, b: results.get((a, b)))
    for operands in results:
        lower_builtin(function, *operands)(lower)


def _native(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have compiled code emit instructions in place of calling the function."""

    def replace(function: Function) -> Function:
        type_callable(function)(lambda _: wraps(function)(lambda *_: result))
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return replace


def _locate(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, Any, Any]:
    """Return the address of a vector's entry, whether eight fit in from there, and which do."""
    if kinds[0] != types.Array(types.float64, 1, "C", readonly=not kinds[0].mutable):
        raise TypeError(f"Lanes need a contiguous vector of doubles, got {kinds[0]}.")
    vector, start = context.make_array(kinds[0])(context, builder, values[0]), values[1]
    room = builder.sub(builder.extract_value(vector.shape, 0), start)
    positions = ir.VectorType(room.type, WIDTH)(list(range(WIDTH)))
    return (
        builder.bitcast(builder.gep(vector.data, [start]), _VECTOR.as_pointer()),
        builder.icmp_signed(">=", room, room.type(WIDTH)),
        builder.icmp_signed("<", positions, _repeat(builder, room)),
    )


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, whole, mask = _locate(context, builder, signature.args, values)
    out = cgutils.alloca_once(builder, _VECTOR)
    with builder.if_else(whole, likely=True) as (inside, at_the_end):
        with inside:
            builder.store(builder.load(address, align=8), out)
        with at_the_end:
            rest = address, _INT(8), mask, _VECTOR(None)
            builder.store(_call(builder, "masked.load.v8f64.p0", _VECTOR, *rest), out)
    return builder.load(out)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, whole, mask = _locate(context, builder, signature.args, values)
    with builder.if_else(whole, likely=True) as (inside, at_the_end):
        with inside:
            builder.store(values[2], address, align=8)
        with at_the_end:
            rest = values[2], address, _INT(8), mask
            _call(builder, "masked.store.v8f64.p0", ir.VoidType(), *rest)
    return context.get_dummy_value()


def _emit_sum(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    rest = _DOUBLE(-0.0), values[0]
    return _call(builder, "vector.reduce.fadd.v8f64", _DOUBLE, *rest, fastmath=["reassoc"])


@_native(_LANES, _emit_load)
def load(vector: Floats, start: Integer) -> Lanes:
    """Return the entries of a contiguous vector from ``start`` on, with zeros past its end."""
    values = vector[start:][:WIDTH]
    return np.pad(values, (0, WIDTH - len(values)))


@_native(types.none, _emit_store)
def store(vector: Floats, start: Integer, lanes: Lanes) -> None:
    """Write where ``load`` reads, up to the vector's end."""
    vector[start:][:WIDTH] = lanes[: len(vector) - start]


@_native(_LANES, lambda *_: _VECTOR(None))
def zeros() -> Lanes:
    """Return eight zeros."""
    return np.zeros(WIDTH)


@_native(types.float64, _emit_sum)
def summed(lanes: Lanes) -> float:
    """Return the sum of the eight."""
    return float(lanes.sum())


def lesser(a: Lanes | float, b: Lanes | float) -> Any:
    """Return ``a`` where it is below ``b``, and ``b`` elsewhere. Both may be numbers."""
    return np.where(a < b, a, b)[()]


def or_else(a: Lanes, b: Lanes | float) -> Lanes:
    """Return ``a``, with ``b`` where it is NaN."""
    return np.where(np.isnan(a), b, a)


_elementwise(operator.add, ir.IRBuilder.fadd)
_elementwise(operator.sub, ir.IRBuilder.fsub)
_elementwise(operator.mul, ir.IRBuilder.fmul)
_elementwise(lesser, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b), True)
_elementwise(or_else, lambda code, a, b: code.select(code.fcmp_ordered("ord", a, a), a, b))
