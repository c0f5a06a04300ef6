"""A Numba type that holds all channels of a feature in vector registers.

The loops over channels are too short for the compiler to vectorise well by itself.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba.core import cgutils, types

CHANNELS = 32

_extending: Any = numba.extending  # It has no type stubs.
_utilities: Any = cgutils


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype} x {CHANNELS})")


@_extending.register_model(Lanes)
class _Model(_extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), CHANNELS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    given = zip(arguments[1:3], signature.args[1:3], strict=True)
    indices = [*(context.cast(builder, *index, types.intp) for index in given), context.get_constant(types.intp, 0)]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = _utilities.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(first, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), CHANNELS), None))


def _call(builder: Any, name: str, lanes: Lanes, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = _utilities.get_or_insert_function(builder.module, kind, f"{name}.v{CHANNELS}f{lanes.dtype.bitwidth}")
    return builder.call(function, arguments, fastmath=("reassoc",))


@_extending.intrinsic
def load(_: Any, array: Any, i: Any, j: Any) -> Any:
    """array[i, j, :], of a contiguous array."""
    return Lanes(array.dtype)(array, i, j), lambda c, builder, *call: builder.load(_address(c, builder, *call), align=4)


@_extending.intrinsic
def add_to(_: Any, array: Any, i: Any, j: Any, lanes: Any) -> Any:
    """array[i, j, :] += lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=4), arguments[3], flags=("contract",)), address, align=4)

    return types.void(array, i, j, lanes), emit


@_extending.intrinsic
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda c, builder, s, given: _call(builder, "llvm.sqrt", lanes, given[0].type, *given)


@_extending.intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant(lanes.dtype, 0)
        return _call(builder, "llvm.vector.reduce.fadd", lanes, zero.type, zero, *arguments)

    return lanes.dtype(lanes), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """For lanes with lanes, or with a number."""

    @_extending.type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: next((kind for kind in (left, right) if isinstance(kind, Lanes)), None)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(arguments, signature.args, strict=True)
        operands = [_spread(context, builder, *operand, signature.return_type) for operand in given]
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        _extending.lower_builtin(operation, *kinds)(emit)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
