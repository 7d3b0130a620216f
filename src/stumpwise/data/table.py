"""A training table as bytes, with its rows grouped by class."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import Bins
from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Bytes, Floats2D, Indices, Ints
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import Struct, kernel


class Layout(Struct):
    """The order in which training keeps the rows: by group (class), each group in whole blocks.

    A row's place in this order is its *position*. Positions that only pad a block repeat a row.
    """

    source: Indices  # The matrix row at each position.
    block_group: Indices
    group_ends: Ints  # For each group, the block after its last.
    filled: Ints  # For each block, the mask of positions that are not padding.

    def __init__(self, groups: NDArray[Any], n_groups: int) -> None:
        order = np.argsort(groups.astype(np.min_scalar_type(n_groups), copy=False), kind="stable")
        sizes = np.diff(np.searchsorted(groups, np.arange(n_groups + 1), sorter=order))
        n_blocks = -(-sizes // BLOCK)
        self.block_group = np.repeat(np.arange(n_groups, dtype=np.int32), n_blocks)
        self.group_ends = np.cumsum(n_blocks)
        padded_sizes = np.column_stack([sizes, n_blocks * BLOCK - sizes]).ravel()
        self.is_row = np.repeat(np.tile([True, False], n_groups), padded_sizes)
        self.source = np.zeros(len(self.is_row), np.int32)
        self.source[self.is_row] = order
        self.filled = pack_masks(self.is_row)

    def masks(self, chosen: NDArray[np.bool_]) -> Ints:
        """For each block, the mask of the chosen matrix rows."""
        return pack_masks(chosen[self.source]) & self.filled

    @functools.cached_property
    def positions(self) -> Indices:
        """Of each matrix row."""
        filled = np.flatnonzero(self.is_row).astype(np.int32)
        positions = np.empty_like(filled)
        positions[self.source[filled]] = filled
        return positions

    def in_row_order(self, by_position: Floats2D) -> Floats2D:
        by_row = np.empty((len(by_position), len(self.positions)))
        for start in range(0, by_row.shape[1], step := 2**16):  # NumPy widens the indices first.
            by_row[:, start : start + step] = by_position.take(
                self.positions[start : start + step], 1
            )
        return by_row


def pack_masks(flags: NDArray[np.bool_]) -> Ints:
    """A flag for each position, as a mask for each block."""
    return np.packbits(flags, bitorder="little").view("<i8")


def unpack_masks(masks: Ints) -> NDArray[np.bool_]:
    return np.unpackbits(masks.view(np.uint8), bitorder="little").view(bool)


class Table(Struct):
    """The codes of every row. Many fits may read one table at once."""

    matrix: Matrix
    layout: Layout
    bins: Bins
    exact: bool  # Whether splits may fall inside a bin.
    adds_pairs: bool
    cells_per_row: float
    features: Indices  # The model's feature for each column of `matrix`.

    @kernel
    def add_rows(
        self, positions: Indices, amounts: Ints, histogram: Ints, first: int, stop: int
    ) -> None:
        """Add each row's amount to its slot in the columns from `first` up to `stop`."""
        raise NotImplementedError

    @kernel
    def add_pairs(
        self, positions: Indices, amounts: Ints, others: Ints, pairs: Ints, first: int, stop: int
    ) -> None:
        """As `add_rows`, for two amounts at once. `pairs` has two neighbours for each slot."""
        raise NotImplementedError

    @kernel
    def locate_column(self, column: int, thread: int, codes: Bytes) -> int:
        """Make a column's codes readable, and return where in `codes` they start.

        `codes` is what `column_buffer` gave this fit.
        """
        raise NotImplementedError

    def most_rows_to_sort(self) -> Any:
        """For each column, the most rows that can lie in slots of more than one value."""
        return self.matrix.n_rows

    def column_buffer(self, n_threads: int) -> Bytes:
        raise NotImplementedError
