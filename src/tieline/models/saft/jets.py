"""Exact derivatives in compiled code: a jet is a number with its Taylor series to second order in two variables.

Its lanes are the coefficients of 1, x, y, x^2, xy and y^2, and also of x^3. They are one LLVM vector, whose arithmetic
is emitted in place: jets made of tuples and overloaded operators would take Numba far longer to compile.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tieline.models.saft.compiled import inlined

Jet: TypeAlias = Any

LANES = 8
_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_ZERO = ir.Constant(_VECTOR, [0.0] * LANES)
_ONE = ir.Constant(_DOUBLE, 1.0)
_FUSED = ("contract",)
_EMPTY = LANES


class _JetType(types.Type):
    pass


_JET = _JetType("Jet")
register_model(_JetType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _pick(builder: Any, jet: Any, *lanes: int) -> Any:
    padded = [*lanes, *[_EMPTY] * (LANES - len(lanes))]
    return builder.shuffle_vector(jet, _ZERO, ir.Constant(ir.VectorType(_INDEX, LANES), padded))


def _pack(builder: Any, *numbers: Any) -> Any:
    jet = _ZERO
    for lane, number in enumerate(numbers):
        jet = builder.insert_element(jet, number, _INDEX(lane))
    return jet


def _spread(builder: Any, number: Any) -> Any:
    return _pick(builder, _pack(builder, number), *[0] * LANES)


def _sum_of_products(builder: Any, total: Any, *pairs: tuple[Any, Any]) -> Any:
    for left, right in pairs:
        total = builder.fadd(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)
    return total


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    no = _EMPTY
    return _sum_of_products(
        builder,
        builder.fmul(_pick(builder, a, *[0] * LANES), b),
        (_pick(builder, a, no, 1, 2, 3, 4, 5, 6), _pick(builder, b, *[0] * LANES)),
        (_pick(builder, a, no, no, no, 1, 1, 2, 1), _pick(builder, b, no, no, no, 1, 2, 2, 3)),
        (_pick(builder, a, no, no, no, no, 2, no, 3), _pick(builder, b, no, no, no, no, 1, no, 1)),
    )


def _compose(builder: Any, jet: Any, *taylor: Any) -> Any:
    """A function of the jet, from that function's first four Taylor coefficients at the jet's value."""
    change = _pick(builder, jet, _EMPTY, 1, 2, 3, 4, 5, 6)
    square = _multiply(builder, change, change)
    cube = builder.fmul(_pick(builder, square, *[_EMPTY] * 6, 3), _pick(builder, jet, *[_EMPTY] * 6, 1))
    factors = (_spread(builder, coefficient) for coefficient in taylor[1:])
    return _sum_of_products(builder, _pack(builder, taylor[0]), *zip(factors, (change, square, cube), strict=True))


def _reciprocal(builder: Any, jet: Any) -> Any:
    inverse = builder.fdiv(_ONE, builder.extract_element(jet, _INDEX(0)))
    square = builder.fmul(inverse, inverse)
    powers = inverse, builder.fneg(square), builder.fmul(square, inverse), builder.fneg(builder.fmul(square, square))
    return _compose(builder, jet, *powers)


def _lowering(name: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        are_jets = [type_ == _JET for type_ in signature.args]
        a, b = (
            argument if type_ == _JET else context.cast(builder, argument, type_, types.float64)
            for argument, type_ in zip(arguments, signature.args, strict=True)
        )
        if name == "truediv":
            b = _reciprocal(builder, b) if are_jets[1] else builder.fdiv(_ONE, b)
        is_sum = name in ("add", "sub")
        if not is_sum and all(are_jets):
            return _multiply(builder, a, b)
        widen = _pack if is_sum else _spread
        a, b = (term if is_jet else widen(builder, term) for term, is_jet in zip((a, b), are_jets, strict=True))
        return getattr(builder, f"f{name}" if is_sum else "fmul")(a, b, flags=_FUSED)

    return lower


def _define(name: str, function: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: lambda a, b: _JET if _JET in (a, b) else None)
    for operands in ((_JetType, _JetType), (_JetType, types.Number), (types.Number, _JetType)):
        lower_builtin(function, *operands)(_lowering(name))


for _name in ("add", "sub", "mul", "truediv"):
    _define(_name, getattr(operator, _name))
    _define(_name, getattr(operator, f"i{_name}"))


def _intrinsic(define: Callable[..., Any]) -> Any:
    return intrinsic(define)


@_intrinsic
def jet(typing: Any, value: Any, x: Any, y: Any) -> Any:
    """value + x dx + y dy."""
    return _JET(*[types.float64] * 3), lambda context, builder, signature, arguments: _pack(builder, *arguments)


@_intrinsic
def lane(typing: Any, of: Any, index: Any) -> Any:
    return types.float64(_JET, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@_intrinsic
def _function_of(typing: Any, of: Any, value: Any, first: Any, second: Any, third: Any) -> Any:
    return _JET(_JET, *[types.float64] * 4), lambda context, builder, signature, args: _compose(builder, *args)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), _VECTOR.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The jet that `save` put in LANES numbers of a contiguous array."""
    return _JET(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@_intrinsic
def save(typing: Any, array: Any, index: Any, saved: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _JET), lower


@inlined
def expm1(of: Jet) -> Jet:
    value = math.expm1(lane(of, 0)) if abs(lane(of, 0)) < 0.01 else math.exp(lane(of, 0)) - 1  # Which is quicker.
    return _function_of(of, value, value + 1, (value + 1) / 2, (value + 1) * (1 / 6))


@inlined
def exp(of: Jet) -> Jet:
    value = math.exp(lane(of, 0))
    return _function_of(of, value, value, value / 2, value * (1 / 6))


@inlined
def log(of: Jet) -> Jet:
    inverse = 1 / lane(of, 0)
    return _function_of(of, math.log(lane(of, 0)), inverse, -0.5 * inverse**2, (1 / 3) * inverse**3)


@inlined
def log1p(of: Jet) -> Jet:
    rounded = 1 + lane(of, 0)
    return log(1 + of) + (lane(of, 0) - (rounded - 1)) / rounded


@inlined
def sqrt(of: Jet) -> Jet:
    root = math.sqrt(lane(of, 0))
    inverse = 1 / lane(of, 0)
    return _function_of(of, root, root * inverse / 2, root * inverse**2 / -8, root * inverse**3 / 16)
