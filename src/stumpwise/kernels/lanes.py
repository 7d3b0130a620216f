"""Sixteen numbers as one value, for kernels that the compiler cannot vectorise by itself.

    low = take(values, at) < limit              # `limit` stands for 16 of itself
    put(values, at, where(low, spread(limit), take(values, at)))

Arithmetic keeps the element type of the left side, and integers wrap. A comparison gives *flags*,
which `bits` packs into an integer: bit i for lane i.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from stumpwise.kernels import simd

LANES = 16
Lanes = Any
_I32 = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_FLAGS = LanesType(types.boolean)


def _as_lanes(context: Any, builder: Any, value: Any, actual: Any, wanted: LanesType) -> Any:
    if actual == wanted:
        return value
    return simd.repeat(builder, context.cast(builder, value, actual, wanted.dtype), LANES)


def _define(operation: Any, on_integers: str, on_floats: str, comparison: str = "") -> None:
    @type_callable(operation)
    def resolve(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, LanesType) and (right == left or isinstance(right, types.Number)):
                return _FLAGS if comparison else left
            return None

        return result

    @lower_builtin(operation, LanesType, LanesType)
    @lower_builtin(operation, LanesType, types.Number)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        emit = getattr(builder, on_floats if isinstance(lanes.dtype, types.Float) else on_integers)
        values = args[0], _as_lanes(context, builder, args[1], other, lanes)
        return emit(comparison, *values) if comparison else emit(*values)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_", "")
_define(operator.rshift, "lshr", "")
_define(operator.lt, "icmp_signed", "fcmp_ordered", "<")
_define(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_define(operator.ge, "icmp_signed", "fcmp_ordered", ">=")


def _function(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel-callable function of `emit(context, builder, types, values)`."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            result = emit(context, builder, tuple(signature.args[0]), values)
            return context.get_dummy_value() if result is None else result

        def resolve(typing_context: Any, *args: Any) -> Any:
            return returns(*args)(types.StarArgTuple.from_types(args)), generate

        resolve.__name__ = emit.__name__
        return intrinsic(resolve)

    return decorate


@_function(lambda array, at: LanesType(array.dtype))
def take(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """`take(array, at)` is `array[at : at + 16]`."""
    return simd.load(builder, simd.pointer_to(context, builder, kinds, values, LANES), LANES)


@_function(lambda array, at, lanes: types.none if lanes.dtype == array.dtype else None)
def put(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    """`put(array, at, lanes)`."""
    simd.store(builder, values[2], simd.pointer_to(context, builder, kinds, values, LANES))


@_function(LanesType)
def spread(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """A number in every lane."""
    return simd.repeat(builder, values[0], LANES)


@_function(lambda flags, one, other: one if one == other else None)
def where(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.select(*values)


@_function(lambda flags: types.int64)
def bits(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))


@_function(lambda bits: _FLAGS)
def flags(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    packed = builder.trunc(values[0], ir.IntType(LANES))
    return builder.bitcast(packed, context.get_value_type(_FLAGS))


@_function(lambda lanes, dtype: LanesType(dtype.instance_type))
def convert(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """`convert(lanes, np.float32)`: between 32-bit integers and floats of either width."""
    old, new = kinds[0].dtype, kinds[1].instance_type
    if isinstance(old, types.Integer):
        emit = builder.sitofp if old.signed else builder.uitofp
    elif isinstance(new, types.Integer):
        emit = builder.fptosi
    else:
        emit = builder.fpext if new.bitwidth > old.bitwidth else builder.fptrunc
    return emit(values[0], context.get_value_type(LanesType(new)))


@_function(lambda lanes: LanesType(types.uint32))
def unsigned(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return values[0]


@_function(lambda lanes: lanes)
def root(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f{kinds[0].dtype.bitwidth}"
    return simd.call(builder, name, values[0].type, values[0])


@_function(lambda lanes: lanes)
def running_sums(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Each integer plus all before it."""
    sums = values[0]
    for shift in (1, 2, 4, 8):
        order = [lane - shift if lane >= shift else LANES for lane in range(LANES)]
        moved = builder.shuffle_vector(sums, sums.type(None), ir.VectorType(_I32, LANES)(order))
        sums = builder.add(sums, moved)
    return sums


@_function(lambda lanes: lanes)
def spread_last(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return simd.repeat(builder, builder.extract_element(values[0], _I32(LANES - 1)), LANES)
