"""Binning a sparse matrix, in time and memory that follow its non-zeros."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stumpwise.data.bins import MAX_BINS, Bins, Cutter, sample_rows
from stumpwise.data.sparse_matrix import SparseMatrix
from stumpwise.data.table import Layout, Table
from stumpwise.kernels.buffers import Bytes, Flags, Floats, Indices, Ints
from stumpwise.kernels.sorting import Sorter, first_at_least, sort_key
from stumpwise.kernels.structs import Struct, kernel


def _first_of_each(keys: Ints) -> Ints:
    """As `np.unique` with `return_index`, whose stable sort takes over twice as long."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=~keys[order[:1]]))
    return np.sort(np.minimum.reduceat(order, starts))


class SparseTable(Table):
    """Holds only the non-zeros. A column's *zero slot* is what the others leave of the total."""

    zero_slots: Indices
    may_cut_zeros: Flags  # Whether an exact split could fall inside the zero slot.
    row_starts: Ints
    row_slots: Indices
    row_columns: Indices
    column_starts: Ints
    column_positions: Indices
    column_codes: Bytes

    def __init__(
        self,
        matrix: SparseMatrix,
        layout: Layout,
        n_categories: NDArray[Any],
        weights: Floats | None,
        cutter: Cutter,
        n_threads: int,
        may_drop_copies: bool,
    ) -> None:
        """A column that repeats an earlier one loses every tie to it, so it may be dropped."""
        self.layout, self.exact = layout, cutter.narrow_tails
        by_column = SparseMatrix(matrix.by_row.T)
        self.features = np.arange(matrix.n_columns, dtype=np.int32)
        if may_drop_copies:
            keys = by_column.row_hashes(n_threads) ^ n_categories
            self.features = self.features[_first_of_each(keys)]
            by_column = SparseMatrix(by_column.by_row[self.features])
        weights = np.ones(matrix.n_rows) if weights is None or self.exact else weights
        sampled = np.zeros(matrix.n_rows)
        rows = slice(None) if self.exact else sample_rows(matrix, cutter, n_threads)
        sampled[rows] = weights[rows]
        cuts = _SparseCuts(by_column, n_categories[self.features], cutter)
        self.bins = cuts.bins(sampled, weights)
        entries = (np.arange(len(by_column.values)), by_column.columns, by_column.by_row.indptr)
        by_row = sparse.csc_array(entries, by_column.by_row.shape[::-1]).tocsr()
        order, by_row.data = by_row.data, by_column.values.take(by_row.data)
        self.matrix = reduced = SparseMatrix(by_row)
        self.cells_per_row, self.row_columns = reduced.cells_per_row, reduced.columns
        self.row_starts, self.column_starts = reduced.starts, by_column.starts
        position_of_row = layout.positions
        self.column_positions = position_of_row[by_column.columns]
        self.zero_slots = np.empty(len(self.features), np.int32)
        slots = np.empty(len(by_column.values), np.int32)
        self.column_codes = np.empty(len(slots), np.uint8)
        self.encode(by_column, slots)
        self.may_cut_zeros = self.exact & np.isnan(self.bins.values[self.zero_slots])
        self.row_slots = slots.take(order)

    @kernel
    def encode(self, by_column: SparseMatrix, slots: Indices) -> None:
        bins = self.bins
        for column in range(by_column.n_rows):
            self.zero_slots[column] = bins.offsets[column] + bins.code(column, 0.0)
            for entry in range(by_column.starts[column], by_column.starts[column + 1]):
                value = by_column.values[entry]
                self.column_codes[entry] = bins.code(column, value) if value == value else 0
                slots[entry] = bins.offsets[column] + self.column_codes[entry]

    @kernel
    def add_rows(
        self, positions: Indices, amounts: Ints, histogram: Ints, first: int, stop: int
    ) -> None:
        slots, offsets = self.row_slots, self.bins.offsets
        for i in range(len(positions)):
            row, amount = self.layout.source[positions[i]], amounts[i]
            low, high = self.row_starts[row], self.row_starts[row + 1]
            if stop - first < len(self.zero_slots):
                low = first_at_least(slots, low, high, offsets[first])
                high = first_at_least(slots, low, high, offsets[stop])
            for entry in range(low, high):
                histogram[slots[entry]] += amount

    @kernel
    def locate_column(self, column: int, thread: int, codes: Bytes) -> int:
        start = thread * len(self.layout.source)
        line = codes[start : start + len(self.layout.source)]
        zero_code = self.zero_slots[column] - self.bins.offsets[column]
        for position in range(len(line)):
            line[position] = zero_code
        for entry in range(self.column_starts[column], self.column_starts[column + 1]):
            line[self.column_positions[entry]] = self.column_codes[entry]
        return start

    def most_rows_to_sort(self) -> Any:
        return np.where(self.may_cut_zeros, self.matrix.n_rows, np.diff(self.column_starts))

    def column_buffer(self, n_threads: int) -> Bytes:
        return np.empty(n_threads * len(self.layout.source), np.uint8)


class _SparseCuts(Struct):
    """Cuts each column as its dense twin would be cut; all its zeros stand as one heavy value."""

    by_column: SparseMatrix
    n_categories: Ints
    cutter: Cutter
    sorter: Sorter
    sample: Floats
    sample_weights: Floats

    def __init__(self, by_column: SparseMatrix, n_categories: NDArray[Any], cutter: Cutter) -> None:
        self.by_column, self.cutter = by_column, cutter
        self.n_categories = n_categories.astype(np.int64)
        self.sorter = Sorter(by_column.n_columns + 1)
        self.sample, self.sample_weights = np.empty((2, by_column.n_columns + 1))

    def bins(self, sampled: Floats, weights: Floats) -> Bins:
        most = np.maximum(np.diff(self.by_column.starts) + 1, self.n_categories).clip(1, MAX_BINS)
        edges, values = np.empty((2, most.sum() + len(most) + MAX_BINS))
        n_codes = np.empty(len(most), np.int32)
        n = self.cut_all(sampled, weights, edges, values, n_codes)
        return Bins(n_codes, edges[:n], values[:n].copy(), self.n_categories >= 0)

    @kernel
    def cut_all(
        self, sampled: Floats, weights: Floats, edges: Floats, values: Floats, n_codes: Indices
    ) -> int:
        """`sampled` is `weights`, or 0 for the rows that edges are not taken from."""
        at = n_sampled = 0
        sampled_total = total = 0.0
        for row in range(len(weights)):
            sampled_total, total = sampled_total + sampled[row], total + weights[row]
            n_sampled += sampled[row] > 0
        for column in range(len(n_codes)):
            own_edges, own_values = edges[at : at + MAX_BINS + 1], values[at : at + MAX_BINS + 1]
            n = max(self.n_categories[column], 1) + 1
            if self.n_categories[column] >= 0:
                for code in range(n):
                    own_edges[code] = own_values[code] = code - 1 if code else np.nan
                own_edges[n - 1] = np.inf
            else:
                n = self.cut(column, sampled, sampled_total, n_sampled, own_edges, own_values)
                is_few = n_sampled < len(weights)
                for code in range(1, n if n > 2 else 1):
                    is_few &= not np.isnan(own_values[code])
                if is_few:  # Each value gets a bin, even those too rare for the sample.
                    n = self.cut(column, weights, total, len(weights), own_edges, own_values)
            n_codes[column] = n
            at += n
        return at

    @kernel
    def cut(
        self, column: int, weights: Floats, total: float, n_rows: int, edges: Floats, values: Floats
    ) -> int:
        by_column, sorter, n = self.by_column, self.sorter, 0
        start = by_column.starts[column]
        for entry in range(start, by_column.starts[column + 1]):
            weight, value = weights[by_column.columns[entry]], by_column.values[entry]
            total, n_rows = total - weight, n_rows - (weight > 0)
            sorter.keys[n], sorter.items[n] = sort_key(value), entry - start
            n += weight > 0 and value == value
        sorter.keys[n], sorter.items[n] = 0, -1
        n += n_rows > 0
        sorter.sort(n)
        for i in range(n):
            entry, is_zero = start + sorter.items[i], sorter.items[i] < 0
            self.sample[i] = 0.0 if is_zero else by_column.values[entry]
            self.sample_weights[i] = (
                max(total, 1e-300) if is_zero else weights[by_column.columns[entry]]
            )
        return self.cutter.cut(self.sample[:n], self.sample_weights, edges, values)
