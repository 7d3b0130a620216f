"""Features of sixteen windows at once. The windows start at `at`, `at + 1`, ... in a table.

Each step is rounded as OpenCV rounds it, so that no window can fall on another side of a threshold.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Indices, Singles
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.lanes import Lanes, bits, convert, root, spread, take, unsigned, where

LEAST_CONTRAST = 10  # A Haar cascade rejects windows whose grey levels deviate by no more.


@inline
def _box(table: Indices, at: int, corners: Indices, first: int) -> Lanes:
    top = take(table, at + corners[first]) - take(table, at + corners[first + 1])
    return top + (take(table, at + corners[first + 3]) - take(table, at + corners[first + 2]))


@inline
def contrast(table: Indices, at: int, inset: Indices, area: float) -> tuple[Lanes, int]:
    """The factor that evens out each window's contrast, and the bits of those that have enough."""
    total = convert(_box(table, at, inset, 0), np.float64)
    variation = convert(unsigned(_box(table, at, inset, 4)), np.float64) * area - total * total
    factor = convert(spread(1.0) / root(variation), np.float32)
    return factor, bits(convert(factor, np.float64) * area < 1 / LEAST_CONTRAST)


@inline
def haar_sum(table: Indices, at: int, corners: Indices, weights: Singles) -> Lanes:
    total = convert(_box(table, at, corners, 0), np.float32) * weights[0]
    total = total + convert(_box(table, at, corners, 4), np.float32) * weights[1]
    if weights[2] != 0:
        total = total + convert(_box(table, at, corners, 8), np.float32) * weights[2]
    return total


@inline
def _strips(table: Indices, at: int, corners: Indices, first: int) -> tuple[Lanes, Lanes, Lanes]:
    """The sums of the grid's three columns, down to one of its lines."""
    a, b = take(table, at + corners[first]), take(table, at + corners[first + 1])
    c, d = take(table, at + corners[first + 2]), take(table, at + corners[first + 3])
    return b - a, c - b, d - c


@inline
def lbp_pattern(table: Indices, at: int, corners: Indices) -> Any:
    """Eight flags, clockwise from the top left: whether that cell is as bright as the centre."""
    a, b = _strips(table, at, corners, 0), _strips(table, at, corners, 4)
    c, d = _strips(table, at, corners, 8), _strips(table, at, corners, 12)
    centre = c[1] - b[1]
    return (
        b[0] - a[0] >= centre,
        b[1] - a[1] >= centre,
        b[2] - a[2] >= centre,
        c[2] - b[2] >= centre,
        d[2] - c[2] >= centre,
        d[1] - c[1] >= centre,
        d[0] - c[0] >= centre,
        c[0] - b[0] >= centre,
    )


@inline
def lbp_code(pattern: Any) -> Lanes:
    """The pattern as a number; its first flag counts 128."""
    code = spread(np.int32(0))
    for flag in range(8):
        code = where(pattern[flag], code + (128 >> flag), code)
    return code


@inline
def _word(pattern: Any, subset: Indices, first: int) -> Lanes:
    low = where(pattern[2], spread(subset[first + 1]), spread(subset[first]))
    high = where(pattern[2], spread(subset[first + 3]), spread(subset[first + 2]))
    return where(pattern[1], high, low)


@inline
def is_among(pattern: Any, subset: Indices) -> Lanes:
    """Whether each pattern's code is in a set of 256 bits."""
    word = where(pattern[0], _word(pattern, subset, 4), _word(pattern, subset, 0))
    for flag in range(3, 8):
        word = where(pattern[flag], word >> (128 >> flag), word)
    return (word & 1) > 0
