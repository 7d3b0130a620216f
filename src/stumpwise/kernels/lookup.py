"""Looking up 64 values at once in small tables of floats.

AVX-512 can index a table of 16 that is held in two registers, several times faster than loading
each entry. Other processors load each entry.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from stumpwise.kernels.buffers import Floats
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import ARRAY, BLOCK, bit_length, call, instruction, load, store

SHORT_TABLE = 16
_LANES, _MOST_LEVELS = 8, 8
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(ir.DoubleType(), _LANES), ir.VectorType(_I64, _LANES)


def _at(builder: Any, pointer: Any, offset: int) -> Any:
    return builder.gep(pointer, [_I64(offset)])


def _entries(builder: Any, table: Any, size: int, indices: Any) -> Any:
    """`table[indices]`. The table can be read up to `size`, a power of 2, and at least up to 16."""
    if "+avx512f" not in cpu_target.target_context.codegen().magic_tuple()[2]:
        found = _FLOATS(ir.Undefined)
        for lane in map(_I32, range(_LANES)):
            entry = builder.load(builder.gep(table, [builder.extract_element(indices, lane)]))
            found = builder.insert_element(found, entry, lane)
        return found
    if size <= SHORT_TABLE:
        low, high = load(builder, table, _LANES), load(builder, _at(builder, table, _LANES), _LANES)
        return call(builder, "llvm.x86.avx512.vpermi2var.pd.512", _FLOATS, low, indices, high)
    half = size // 2
    is_high = builder.icmp_unsigned("!=", builder.and_(indices, _INTS(half)), _INTS(0))
    high = _entries(builder, _at(builder, table, half), half, indices)
    return builder.select(is_high, high, _entries(builder, table, half, indices))


@instruction(types.none, ARRAY, ARRAY, ARRAY)
def add_entries(builder: Any, sums: Any, table: Any, places: Any) -> None:
    """`sums += table[places]`, for bytes below `SHORT_TABLE`."""
    for offset in range(0, BLOCK, _LANES):
        indices = builder.zext(load(builder, _at(builder, places, offset), _LANES), _INTS)
        line = _at(builder, sums, offset)
        found = _entries(builder, table, SHORT_TABLE, indices)
        store(builder, builder.fadd(load(builder, line, _LANES), found), line)


@inline
def plant_search_tree(edges: Floats, tree: Floats) -> int:
    """Lay up to 254 ascending edges out, level by level, in 256 places. Return the levels."""
    n_levels: int = bit_length(len(edges))
    for level in range(n_levels):
        for index in range(1 << level):
            edge = ((2 * index + 1) << (n_levels - 1 - level)) - 1
            tree[(1 << level) + index] = edges[edge] if edge < len(edges) else np.inf
    return n_levels


@instruction(types.none, ARRAY, ARRAY, ARRAY, types.int64)
def find_codes(builder: Any, codes: Any, values: Any, tree: Any, n_levels: Any) -> None:
    """Write each value's code: 0 for NaN, else 1 more than the number of edges below it."""
    offsets = range(0, BLOCK, _LANES)
    lines = [load(builder, _at(builder, values, offset), _LANES) for offset in offsets]
    ranks = [cgutils.alloca_once_value(builder, _INTS(0)) for _ in offsets]
    for level in range(_MOST_LEVELS):
        with builder.if_then(builder.icmp_signed(">", n_levels, _I64(level))):
            for line, rank in zip(lines, ranks, strict=True):
                before = builder.load(rank)
                edges = _entries(builder, _at(builder, tree, 2**level), 2**level, before)
                is_above = builder.zext(builder.fcmp_ordered(">", line, edges), _INTS)
                builder.store(builder.or_(builder.add(before, before), is_above), rank)
    for offset, line, rank in zip(offsets, lines, ranks, strict=True):
        is_present = builder.zext(builder.fcmp_ordered("ord", line, line), _INTS)
        found = builder.trunc(
            builder.add(builder.load(rank), is_present), ir.VectorType(ir.IntType(8), _LANES)
        )
        store(builder, found, _at(builder, codes, offset))
