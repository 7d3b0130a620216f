"""Binning a dense matrix, and adding its rows to histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import Bins, Cutter, sample_rows
from stumpwise.data.cuts import Cuts
from stumpwise.data.matrix import Matrix
from stumpwise.data.table import Layout, Table
from stumpwise.kernels.buffers import (
    Bytes,
    Bytes2D,
    Flags,
    Floats,
    Floats2D,
    Indices,
    Ints,
    aligned,
)
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.lookup import find_codes, plant_search_tree
from stumpwise.kernels.simd import BLOCK, add_pair, bit_length, prefetch
from stumpwise.kernels.structs import kernel
from stumpwise.kernels.threads import for_ranges

_TILE_ROWS, _TILE_COLUMNS = 2 * BLOCK, 32
_AHEAD = 40  # Rows to prefetch; 16 was a fifth slower where a node has few of the rows.


@inline
def _prefetch_codes(row: Bytes, first: int, stop: int) -> None:
    """Both ends, which often lie in two cache lines. That took a seventh off 21 columns."""
    prefetch(row, first)
    prefetch(row, stop - 1)


class DenseTable(Table):
    """Holds the codes twice: by row for histograms, and by column for selecting rows."""

    by_row: Bytes2D
    by_column: Bytes2D

    def __init__(self, layout: Layout, n_columns: int, allocate: Any = np.empty) -> None:
        """Give it a `matrix`, and then `encode` that."""
        self.layout, self.adds_pairs, self.cells_per_row = layout, True, n_columns
        self.features = np.arange(n_columns, dtype=np.int32)
        self.by_row = aligned((len(layout.source), n_columns), np.uint8, allocate)
        self.by_column = aligned(self.by_row.shape[::-1], np.uint8, allocate)

    def encode(self, bins: Bins, columns: Indices, n_threads: int) -> Flags:
        """Write the columns' codes. Return which columns held values that their bins lacked."""
        self.bins = bins
        surprised = np.zeros(self.matrix.n_columns, bool)
        tiles = aligned((n_threads, _TILE_COLUMNS, _TILE_ROWS + 8))
        trees = aligned((n_threads, _TILE_COLUMNS, 256 + 8))
        for_ranges(
            lambda start, stop, thread: self.encode_blocks(
                start, stop, columns, tiles[thread], trees[thread], surprised
            ),
            len(self.layout.filled),
            2 * BLOCK * len(columns),
            n_threads,
        )
        return surprised

    @kernel
    def encode_blocks(
        self,
        start: int,
        stop: int,
        columns: Indices,
        tile: Floats2D,
        trees: Floats2D,
        surprised: Flags,
    ) -> None:
        bins, by_row = self.bins, self.by_row
        for first in range(0, len(columns), _TILE_COLUMNS):
            chosen = columns[first : first + _TILE_COLUMNS]
            for j in range(len(chosen)):  # Place 0 of a tree is spare: whether any value is known.
                low, high = bins.offsets[chosen[j]] + 1, bins.offsets[chosen[j] + 1]
                plant_search_tree(bins.edges[low : high - 1], trees[j])
                trees[j, 0] = 0.0
                for slot in range(low, high):
                    trees[j, 0] += not np.isnan(bins.values[slot])
            for position in range(start * BLOCK, stop * BLOCK, _TILE_ROWS):
                rows = self.layout.source[position : min(position + _TILE_ROWS, stop * BLOCK)]
                self.matrix.load_tile(rows, chosen, tile)
                for j in range(len(chosen)):
                    column, line = chosen[j], tile[j]
                    values = bins.values[bins.offsets[column] : bins.offsets[column + 1]]
                    codes, n_levels = self.by_column[column][position:], bit_length(len(values) - 2)
                    for at in range(0, len(rows), BLOCK):
                        find_codes(codes, at, line, at, trees[j], 0, n_levels)
                    for i in range(len(rows)):
                        by_row[position + i, column] = codes[i]
                    for i in range(len(rows) if trees[j, 0] else 0):
                        if abs(values[codes[i]] - line[i]) > 0:
                            values[codes[i]] = np.nan
                            surprised[column] = True

    @kernel
    def add_rows(
        self, positions: Indices, amounts: Ints, histogram: Ints, first: int, stop: int
    ) -> None:
        by_row, offsets, count = self.by_row, self.bins.offsets, len(positions)
        for i in range(0, count - 3, 4):
            for ahead in range(i + _AHEAD if i else 4, i + _AHEAD + 4):
                _prefetch_codes(by_row[positions[min(ahead, count - 1)]], first, stop)
            a, b = by_row[positions[i]], by_row[positions[i + 1]]
            c, d = by_row[positions[i + 2]], by_row[positions[i + 3]]
            add_a, add_b, add_c, add_d = amounts[i], amounts[i + 1], amounts[i + 2], amounts[i + 3]
            for column in range(first, stop):
                offset = offsets[column]
                histogram[offset + a[column]] += add_a
                histogram[offset + b[column]] += add_b
                histogram[offset + c[column]] += add_c
                histogram[offset + d[column]] += add_d
        for i in range(count & ~3, count):
            a, add_a = by_row[positions[i]], amounts[i]
            for column in range(first, stop):
                histogram[offsets[column] + a[column]] += add_a

    @kernel
    def add_pairs(
        self, positions: Indices, amounts: Ints, others: Ints, pairs: Ints, first: int, stop: int
    ) -> None:
        by_row, offsets, last = self.by_row, self.bins.offsets, len(positions) - 1
        for i in range(0, len(positions), 2):
            _prefetch_codes(by_row[positions[min(i + _AHEAD, last)]], first, stop)
            _prefetch_codes(by_row[positions[min(i + _AHEAD + 1, last)]], first, stop)
            j = min(i + 1, last)
            a, add_a, other_a = by_row[positions[i]], amounts[i], others[i]
            b, add_b, other_b = by_row[positions[j]], amounts[j] * (j - i), others[j] * (j - i)
            for column in range(first, stop):
                offset = offsets[column]
                add_pair(pairs, 2 * (offset + a[column]), add_a, other_a)
                add_pair(pairs, 2 * (offset + b[column]), add_b, other_b)

    @kernel
    def locate_column(self, column: int, thread: int, codes: Bytes) -> int:
        return column * len(self.by_row)

    def column_buffer(self, n_threads: int) -> Bytes:
        return self.by_column.ravel()


def dense_table(
    matrix: Matrix,
    layout: Layout,
    n_categories: NDArray[Any],
    weights: Floats | None,
    cutter: Cutter,
    n_threads: int,
) -> DenseTable:
    """`n_categories` is -1 for numeric columns."""
    table, cuts = DenseTable(layout, matrix.n_columns), Cuts(n_categories, cutter, matrix.n_rows)
    table.matrix, table.exact = matrix, cutter.narrow_tails
    weights = None if table.exact else weights
    cuts.find(matrix, weights, cuts.numeric, sample_rows(matrix, cutter, n_threads), n_threads)
    surprised = table.encode(cuts.bins(), table.features, n_threads)
    if not table.exact and len(missed := table.features[surprised & cuts.has_bin_per_value()]):
        cuts.find(matrix, weights, missed, np.arange(matrix.n_rows, dtype=np.int32), n_threads)
        table.encode(cuts.bins(), missed, n_threads)
    return table
