"""Bit and vector operations, in portable LLVM types that compile to any processor's own.

Rows are handled in blocks of 64, and a set of rows within a block is a 64-bit mask: bit i stands
for row i. Functions that take `(array, start)` cover `array[start : start + 64]`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64

_I32, _I64, _F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_INT, _FLOAT, ARRAY = types.int64, types.float64, None


def pointer_to(context: Any, builder: Any, kinds: Any, values: Any, length: int = 1) -> Any:
    """The address of `array[index]`, which are the first two `values`, of the types `kinds`.

    With bounds checks on, `length` items must lie within the array from there.
    """
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = context.cast(builder, values[1], kinds[1], _INT)
    if context.enable_boundscheck:
        for each in (index, builder.add(index, _I64(length - 1))):
            cgutils.do_boundscheck(context, builder, each, array.nitems)
    return builder.gep(array.data, [index])


def instruction(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel-callable function of `emit(builder, *values)`.

    `None` in `takes` stands for a 1-d array and the index after it, which reach `emit` as one
    pointer.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(signature.args[0], cgutils.unpack_tuple(builder, args[0]), strict=True)
            values = []
            for wanted in takes:
                actual, value = next(given)
                if wanted is ARRAY:
                    kind, index = next(given)
                    values.append(pointer_to(context, builder, (actual, kind), (value, index)))
                else:
                    values.append(context.cast(builder, value, actual, wanted))
            result = emit(builder, *values)
            return context.get_dummy_value() if returns is types.none else result

        def resolve(typing_context: Any, *args: Any) -> Any:
            return returns(types.StarArgTuple.from_types(args)), generate

        resolve.__name__ = emit.__name__
        return intrinsic(resolve)

    return decorate


def call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _as_vector(builder: Any, pointer: Any, lanes: int) -> Any:
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lanes).as_pointer())


def load(builder: Any, pointer: Any, lanes: int = BLOCK) -> Any:
    return builder.load(_as_vector(builder, pointer, lanes), align=1)


def store(builder: Any, vector: Any, pointer: Any) -> None:
    builder.store(vector, _as_vector(builder, pointer, vector.type.count), align=1)


def repeat(builder: Any, value: Any, lanes: int = BLOCK) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, lanes)(None))


def _between(builder: Any, codes: Any, low: Any, high: Any) -> Any:
    above_low = builder.sub(load(builder, codes), repeat(builder, low))
    return builder.icmp_unsigned("<=", above_low, repeat(builder, builder.sub(high, low)))


def _lanes(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.VectorType(ir.IntType(1), BLOCK))


@instruction(_INT, _INT)
def count_bits(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@instruction(_INT, _INT)
def lowest_bit(builder: Any, mask: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return builder.cttz(mask, ir.IntType(1)(0))


@instruction(_INT, _INT)
def bit_length(builder: Any, value: Any) -> Any:
    return builder.sub(_I64(64), builder.ctlz(value, ir.IntType(1)(0)))


@instruction(_INT, _INT)
def without_lowest_bit(builder: Any, mask: Any) -> Any:
    return builder.and_(mask, builder.sub(mask, _I64(1)))


@instruction(_INT, _INT, _INT, _INT)
def shifted_gap(builder: Any, high: Any, low: Any, shift: Any) -> Any:
    """`(high - low) >> shift`, right even where the difference needs all 64 bits."""
    return builder.lshr(builder.sub(high, low), shift)


@instruction(_INT, _FLOAT)
def float_to_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, _I64)


@instruction(_FLOAT, _INT)
def bits_to_float(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, _F64)


@instruction(types.none, ARRAY)
def prefetch(builder: Any, pointer: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@instruction(_INT, ARRAY, types.uint8, types.uint8)
def bytes_between(builder: Any, codes: Any, low: Any, high: Any) -> Any:
    """The mask of `low <= codes <= high`."""
    return builder.bitcast(_between(builder, codes, low, high), _I64)


@instruction(_INT, ARRAY, _FLOAT)
def at_most(builder: Any, values: Any, limit: Any) -> Any:
    """The mask of `values <= limit`, which NaN never is."""
    below = builder.fcmp_ordered("<=", load(builder, values), repeat(builder, limit))
    return builder.bitcast(below, _I64)


@instruction(_INT, ARRAY, _FLOAT)
def above(builder: Any, values: Any, limit: Any) -> Any:
    """The mask of `values > limit`, which NaN never is."""
    over = builder.fcmp_ordered(">", load(builder, values), repeat(builder, limit))
    return builder.bitcast(over, _I64)


@instruction(_INT, ARRAY, ARRAY)
def exceeds(builder: Any, values: Any, others: Any) -> Any:
    """The mask of `values > others`."""
    above = builder.fcmp_ordered(">", load(builder, values), load(builder, others))
    return builder.bitcast(above, _I64)


@instruction(types.none, ARRAY, _INT, _FLOAT, _FLOAT)
def add_either(builder: Any, values: Any, mask: Any, inside: Any, outside: Any) -> None:
    """Add `inside` to the values in the mask and `outside` to the others."""
    added = builder.select(_lanes(builder, mask), repeat(builder, inside), repeat(builder, outside))
    store(builder, builder.fadd(load(builder, values), added), values)


@instruction(types.none, ARRAY, _INT, types.uint8)
def set_bytes(builder: Any, values: Any, mask: Any, new: Any) -> None:
    """Set the values in the mask."""
    store(
        builder,
        builder.select(_lanes(builder, mask), repeat(builder, new), load(builder, values)),
        values,
    )


@instruction(types.none, ARRAY, ARRAY, types.uint8, types.uint8, types.uint8, types.uint8)
def move_bytes(
    builder: Any, places: Any, codes: Any, low: Any, high: Any, old: Any, new: Any
) -> None:
    """Where `places == old` and `low <= codes <= high`, set `places` to `new`."""
    before = load(builder, places)
    is_there = builder.icmp_unsigned("==", before, repeat(builder, old))
    moves = builder.and_(is_there, _between(builder, codes, low, high))
    store(builder, builder.select(moves, repeat(builder, new), before), places)


@instruction(types.none, ARRAY, _INT, _INT)
def add_pair(builder: Any, values: Any, first: Any, second: Any) -> None:
    """Add to two neighbouring integers, with one load and one store."""
    pair = builder.insert_element(repeat(builder, first, 2), second, _I32(1))
    store(builder, builder.add(load(builder, values, 2), pair), values)
