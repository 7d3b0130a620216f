"""Binning a dense matrix, and adding its rows to histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import MAX_BINS, Bins, Cutter, sample_rows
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
from stumpwise.kernels.lookup import find_codes, plant_search_tree
from stumpwise.kernels.simd import BLOCK, add_pair, bit_length, prefetch
from stumpwise.kernels.structs import kernel
from stumpwise.kernels.threads import for_ranges

_TILE_ROWS, _TILE_COLUMNS = 2 * BLOCK, 32
_AHEAD = 40  # Rows to prefetch; 16 was a fifth slower where a node has few of the rows.


class DenseTable(Table):
    """Holds the codes twice: by row for histograms, and by column for selecting rows."""

    by_row: Bytes2D
    by_column: Bytes2D

    def __init__(
        self,
        matrix: Matrix,
        layout: Layout,
        n_categories: NDArray[Any],
        weights: Floats | None,
        cutter: Cutter,
        n_threads: int,
    ) -> None:
        """`n_categories` is -1 for numeric columns."""
        self.matrix, self.layout = matrix, layout
        self.exact, self.adds_pairs = cutter.narrow_tails, True
        self.cells_per_row = matrix.n_columns
        self.by_row = aligned((len(layout.source), matrix.n_columns), np.uint8)
        self.by_column = aligned(self.by_row.shape[::-1], np.uint8)
        cuts = _Cuts(matrix, n_categories, None if self.exact else weights, cutter, n_threads)
        self.features = columns = np.arange(matrix.n_columns, dtype=np.int32)
        cuts.find(columns[n_categories < 0], sample_rows(matrix, cutter, n_threads))
        surprised = self._encode(cuts.bins(), columns, n_threads)
        # A column of few values gets a bin for each, even for those too rare for the sample.
        missed = columns[surprised & cuts.has_bin_per_value()]
        if len(missed) and not self.exact:
            cuts.find(missed, np.arange(matrix.n_rows, dtype=np.int32))
            self._encode(cuts.bins(), missed, n_threads)

    def _encode(self, bins: Bins, columns: Indices, n_threads: int) -> Flags:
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
                prefetch(by_row[positions[min(ahead, count - 1)]], first)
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
            prefetch(by_row[positions[min(i + _AHEAD, last)]], first)
            prefetch(by_row[positions[min(i + _AHEAD + 1, last)]], first)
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


class _Cuts:
    """The slots of every column, while they are being found."""

    def __init__(
        self,
        matrix: Matrix,
        n_categories: NDArray[Any],
        weights: Floats | None,
        cutter: Cutter,
        n_threads: int,
    ) -> None:
        self.matrix, self.weights, self.cutter, self.n_threads = matrix, weights, cutter, n_threads
        self.categorical = n_categories >= 0
        most = max(min(cutter.most_distinct, matrix.n_rows), n_categories.max()) + 1
        self.edges, self.values = np.empty((2, matrix.n_columns, min(most, MAX_BINS) + 1))
        self.n_codes = np.maximum(n_categories, 1).astype(np.int32) + 1
        levels = np.concatenate([[np.nan], np.arange(self.edges.shape[1] - 1)])
        self.edges[self.categorical] = self.values[self.categorical] = levels
        self.edges[np.arange(matrix.n_columns), self.n_codes - 1] = np.inf

    def find(self, columns: Indices, rows: Indices) -> None:
        def cut(start: int, stop: int, _: int) -> None:
            chosen = columns[start:stop]
            sample = np.empty((len(chosen), len(rows)))
            self.matrix.load_tile(rows, chosen, sample)
            if self.weights is None:
                weights = np.ones_like(sample)
            else:
                weights = self.weights[rows][np.argsort(sample)]
            sample.sort()
            edges, values, n_codes = self.edges[chosen], self.values[chosen], self.n_codes[chosen]
            self.cutter.cut_columns(sample, weights, edges, values, n_codes)
            self.edges[chosen], self.values[chosen], self.n_codes[chosen] = edges, values, n_codes

        for_ranges(cut, len(columns), 10 * len(rows), self.n_threads)

    def _used(self) -> NDArray[np.bool_]:
        return np.arange(self.edges.shape[1]) < self.n_codes[:, None]  # type: ignore[no-any-return]

    def has_bin_per_value(self) -> Any:
        unknown = np.isnan(self.values) & self._used()
        return (unknown.sum(axis=1) == 1) | (self.n_codes == 2)

    def bins(self) -> Bins:
        used = self._used()
        return Bins(self.n_codes, self.edges[used], self.values[used], self.categorical)
