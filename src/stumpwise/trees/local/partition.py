"""Which rows each node holds.

A node's rows are a list of *entries*, each a block and a mask, in the order of the blocks:

    root    (0, 1111) (1, 1111) (2, 0011)
    left    (0, 0101)           (2, 0011)        one vector compare splits a whole entry,
    right   (0, 1010) (1, 1111)                  and empty entries are dropped

Children take over their parent's stretch of the entry arrays.
"""

import numpy as np

from stumpwise.data.table import Table, unpack_masks
from stumpwise.kernels.buffers import Bytes, Bytes2D, Indices, Indices2D, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import (
    BLOCK,
    bytes_between,
    count_bits,
    lowest_bit,
    prefetch,
    without_lowest_bit,
)
from stumpwise.kernels.sorting import first_at_least
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.local.state import RowState
from stumpwise.trees.nodes import Nodes

_LEVELS_TO_SINGLE_ROWS = 6  # After this many splits a block may need an entry for each row.
_AHEAD = 48  # Entries to prefetch.


class Partition(Struct):
    nodes: Nodes
    table: Table
    state: RowState
    max_depth: int
    codes: Bytes
    blocks: Indices
    masks: Ints
    start: Ints  # Per node: its entries are `start` up to `stop`.
    stop: Ints
    spare_blocks: Indices2D  # Per thread.
    spare_masks: Ints2D
    ranges: Bytes2D  # Per thread: the codes that go left, as pairs of lowest and highest.

    def __init__(
        self, nodes: Nodes, table: Table, state: RowState, max_depth: int | None, n_threads: int
    ) -> None:
        self.nodes, self.table, self.state = nodes, table, state
        self.max_depth = min(max_depth or 2**31, 2**31)
        self.codes = table.column_buffer(n_threads)
        n_blocks = len(state.active)
        n_entries = nodes.n_trees * (n_blocks << min(self.max_depth, _LEVELS_TO_SINGLE_ROWS))
        self.blocks, self.masks = np.empty(n_entries, np.int32), np.empty(n_entries, np.int64)
        self.start, self.stop = np.zeros((2, len(nodes.child)), np.int64)
        self.spare_blocks = np.empty((n_threads, n_blocks + 16), np.int32)
        self.spare_masks = np.empty((n_threads, n_blocks + 16), np.int64)
        self.ranges = np.empty((n_threads, 320), np.uint8)

    def positions(self, node: int) -> Ints:
        """Of the node's rows, ascending."""
        entries = slice(self.start[node], self.stop[node])
        entry, bit = np.nonzero(unpack_masks(self.masks[entries]).reshape(-1, BLOCK))
        return self.blocks[entries][entry] * BLOCK + bit

    @kernel
    def fill_root(self, root: int, chosen: Ints) -> None:
        """Make the root hold the rows in `chosen`, a mask per block."""
        nodes, blocks, masks = self.nodes, self.blocks, self.masks
        entry = self.start[root] = nodes.tree[root] * (len(masks) // nodes.n_trees)
        n_rows = 0
        for block in range(len(chosen)):
            blocks[entry], masks[entry] = block, chosen[block]  # An empty one is overwritten.
            entry += chosen[block] != 0
            n_rows += count_bits(chosen[block])
        self.stop[root], nodes.n_rows[root] = entry, n_rows
        nodes.cover[root] = self.state.initial_total

    @kernel
    def first_entry_from(self, low: int, high: int, block: int) -> int:
        """Among the entries from `low` up to `high`, the first at or after `block`."""
        return first_at_least(self.blocks, low, high, block)

    @inline
    def entries_in(self, node: int, first: int, stop: int) -> tuple[int, int]:
        """The range of a node's entries for a range of blocks."""
        entry = self.first_entry_from(self.start[node], self.stop[node], first)
        return entry, self.first_entry_from(entry, self.stop[node], stop)

    @inline
    def column_codes(self, column: int, thread: int) -> Bytes:
        return self.codes[self.table.locate_column(column, thread, self.codes) :]

    @kernel
    def list_left_codes(self, node: int, ranges: Bytes) -> int:
        """Write the ranges of codes that go left as a whole; return twice their number."""
        nodes, table, n = self.nodes, self.table, 0
        column = nodes.feature[node]
        start = table.bins.offsets[column]
        if table.bins.categorical[column]:
            for code in range(table.bins.offsets[column + 1] - start):
                if (nodes.left_codes[node, code >> 6] >> (code & 63)) & 1:
                    if n == 0 or ranges[n - 1] != code - 1:
                        ranges[n] = code
                        n += 2
                    ranges[n - 1] = code
            return n
        last = table.bins.code(column, nodes.threshold[node])
        if table.exact and not table.bins.values[start + last] <= nodes.threshold[node]:
            last -= 1
        ranges[0], ranges[1] = 1 - nodes.missing_left[node], last
        return 2 if ranges[0] <= last else 0

    @kernel
    def find_left_rows(self, node: int, thread: int, lefts: Ints) -> None:
        """For each of the node's entries, a mask that has those of its rows that go left."""
        nodes, table = self.nodes, self.table
        column, threshold = nodes.feature[node], nodes.threshold[node]
        codes, ranges = self.column_codes(column, thread), self.ranges[thread]
        blocks = self.blocks[self.start[node] : self.stop[node]]
        n_ranges, last = self.list_left_codes(node, ranges), len(blocks) - 1
        for entry in range(len(blocks)):
            prefetch(codes, blocks[min(entry + _AHEAD, last)] * BLOCK)
            left = 0
            for i in range(0, n_ranges, 2):
                left |= bytes_between(codes, blocks[entry] * BLOCK, ranges[i], ranges[i + 1])
            lefts[entry] = left
        if not table.exact or table.bins.categorical[column]:
            return
        cut = table.bins.code(column, threshold)  # The threshold may run through this slot.
        is_mixed = np.isnan(table.bins.values[table.bins.offsets[column] + cut])
        for entry in range(len(blocks) * is_mixed):
            at = blocks[entry] * BLOCK
            unsure = bytes_between(codes, at, cut, cut) & self.masks[self.start[node] + entry]
            while unsure:
                value = table.matrix.value(table.layout.source[at + lowest_bit(unsure)], column)
                lefts[entry] |= int(value <= threshold) << lowest_bit(unsure)
                unsure = without_lowest_bit(unsure)

    @kernel
    def divide(self, node: int, thread: int) -> None:
        """Share a node's rows between its children."""
        nodes, blocks, masks = self.nodes, self.blocks, self.masks
        right_blocks, right_masks = self.spare_blocks[thread], self.spare_masks[thread]
        self.find_left_rows(node, thread, right_masks)  # Each is read before it is overwritten.
        entry = start = self.start[node]
        n_right = n_rows = 0
        for source in range(start, self.stop[node]):
            block, mask, left = blocks[source], masks[source], right_masks[source - start]
            blocks[entry], masks[entry] = block, mask & left
            right_blocks[n_right], right_masks[n_right] = block, mask & ~left
            entry += mask & left != 0
            n_right += mask & ~left != 0
            n_rows += count_bits(mask & left)
        child = nodes.child[node]
        levels = min(self.max_depth - nodes.depth[child], _LEVELS_TO_SINGLE_ROWS)
        right = self.start[node] + min(n_rows, len(self.state.active) << levels)
        to_blocks, to_masks = blocks[right:], masks[right:]
        for i in range(n_right):
            to_blocks[i], to_masks[i] = right_blocks[i], right_masks[i]
        self.start[child], self.stop[child] = self.start[node], entry
        self.start[child + 1], self.stop[child + 1] = right, right + n_right
        nodes.n_rows[child], nodes.n_rows[child + 1] = n_rows, nodes.n_rows[node] - n_rows
        smaller = child + (2 * n_rows > nodes.n_rows[node])
        cover = self.cover(smaller) if self.state.is_weighted else nodes.n_rows[smaller]
        nodes.cover[smaller] = cover
        nodes.cover[2 * child + 1 - smaller] = nodes.cover[node] - cover

    @kernel
    def cover(self, node: int) -> int:
        total = 0
        for entry in range(self.start[node], self.stop[node]):
            total += self.state.cover(self.blocks[entry], self.masks[entry])
        return total
