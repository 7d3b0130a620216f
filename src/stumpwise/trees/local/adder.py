"""Adds rows to histograms, a cache-sized chunk at a time."""

import numpy as np

from stumpwise.data.table import Table
from stumpwise.kernels.buffers import Floats, Indices, Ints, Ints2D, aligned
from stumpwise.kernels.simd import BLOCK, count_bits, lowest_bit, without_lowest_bit
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.local.state import RowState, whole_units

CHUNK = 1024
_CELLS_PER_PAIRED_SLOT = 16  # With fewer, parting the pairs again costs more than they save.
_LEAST_WEIGHT = 1e-200  # Far below one unit, and safely above the slow subnormal floats.


class Adder(Struct):
    """One thread's scratch. Methods take a range of one node's entries and a range of columns."""

    partition: Partition
    table: Table
    state: RowState
    positions: Indices
    n_positions: int
    amounts: Ints
    ratios: Floats  # For `reweight`.
    curvatures: Ints
    pairs: Ints  # Per slot, weight and curvature side by side; zeros between calls.
    sums: Ints2D  # Per tree and channel, all that was added since the owner last cleared this.

    def __init__(self, partition: Partition) -> None:
        self.partition, self.table, self.state = partition, partition.table, partition.state
        self.positions = np.empty(CHUNK + 2 * BLOCK, np.int32)
        self.amounts = np.empty(CHUNK + 2 * BLOCK, np.int64)
        self.ratios = np.empty(CHUNK + 1)
        nodes, table = partition.nodes, partition.table
        if nodes.curvature_channel >= 0 and table.adds_pairs:
            self.curvatures = np.empty_like(self.amounts)
            self.pairs = aligned((2 * table.bins.n_slots,), np.int64, np.zeros)
        self.sums = np.zeros((nodes.n_trees + 8, nodes.totals.shape[1]), np.int64)

    @kernel
    def take_chunk(self, entry: int, end: int) -> int:
        """List the positions of some entries of one group; return the next entry."""
        blocks, masks, positions = self.partition.blocks, self.partition.masks, self.positions
        layout, n = self.table.layout, 0
        group_end = layout.group_ends[layout.block_group[blocks[entry]]]
        while entry < end and n < CHUNK and blocks[entry] < group_end:
            base, mask, at = blocks[entry] * BLOCK, masks[entry], n
            n += count_bits(mask)
            # Eight at a time, whether or not there are so many: the loop's end is then predictable.
            while at < n:
                for i in range(8):
                    positions[at + i] = base + lowest_bit(mask)
                    mask = without_lowest_bit(mask)
                at += 8
            entry += 1
        self.n_positions = n
        return entry

    @kernel
    def add_amounts(
        self, tree: int, channel: int, histogram: Ints2D, first: int, stop: int
    ) -> None:
        positions, amounts, total = self.positions[: self.n_positions], self.amounts, 0
        for i in range(len(positions)):
            total += amounts[i]
        self.sums[tree, channel] += total
        if first < stop:
            self.table.add_rows(positions, amounts, histogram[channel], first, stop)

    @kernel
    def add(
        self, tree: int, entry: int, end: int, histogram: Ints2D, first: int, stop: int
    ) -> None:
        """Add the rows to every channel."""
        state, nodes, offsets = self.state, self.partition.nodes, self.table.bins.offsets
        positions, amounts, groups = self.positions, self.amounts, state.layout.block_group
        n_rows = 0
        for mask in self.partition.masks[entry : end if len(self.pairs) else entry]:
            n_rows += count_bits(mask)
        is_paired = n_rows * (stop - first) > _CELLS_PER_PAIRED_SLOT * (
            offsets[stop] - offsets[first]
        )
        while entry < end:
            channel = state.channel(tree, groups[self.partition.blocks[entry]])
            entry = self.take_chunk(entry, end)
            self.take_amounts(state.weights[tree], amounts)
            if is_paired:
                self.add_paired(tree, channel, first, stop)
                if (
                    entry == end
                    or state.channel(tree, groups[self.partition.blocks[entry]]) != channel
                ):
                    self.part_pairs(channel, histogram, offsets[first], offsets[stop])
            else:
                self.add_amounts(tree, channel, histogram, first, stop)
                if nodes.curvature_channel >= 0:
                    self.take_amounts(state.curvature[tree], amounts)
                    self.add_amounts(tree, nodes.curvature_channel, histogram, first, stop)
            if nodes.count_channel >= 0:
                for i in range(self.n_positions):
                    amounts[i] = state.copies[positions[i]] if state.counts_are_copies else 1
                self.add_amounts(tree, nodes.count_channel, histogram, first, stop)

    @kernel
    def add_paired(self, tree: int, channel: int, first: int, stop: int) -> None:
        positions, amounts, curvatures = (
            self.positions[: self.n_positions],
            self.amounts,
            self.curvatures,
        )
        self.take_amounts(self.state.curvature[tree], curvatures)
        weight = curvature = 0
        for i in range(len(positions)):
            weight, curvature = weight + amounts[i], curvature + curvatures[i]
        self.sums[tree, channel] += weight
        self.sums[tree, self.partition.nodes.curvature_channel] += curvature
        self.table.add_pairs(positions, amounts, curvatures, self.pairs, first, stop)

    @kernel
    def part_pairs(self, channel: int, histogram: Ints2D, first: int, stop: int) -> None:
        """Move a range of slots from `pairs` into the histogram."""
        weights, pairs = histogram[channel][first:stop], self.pairs[2 * first : 2 * stop]
        curvatures = histogram[self.partition.nodes.curvature_channel][first:]
        for slot in range(len(weights)):
            weights[slot] += pairs[2 * slot]
            curvatures[slot] += pairs[2 * slot + 1]
        for index in range(len(pairs)):
            pairs[index] = 0

    @kernel
    def take_amounts(self, by_position: Floats, amounts: Ints) -> None:
        """`RowState.units` for the chunk, in two passes so that the first has no branch."""
        state, positions = self.state, self.positions[: self.n_positions]
        for i in range(len(positions)):
            amounts[i] = whole_units(by_position[positions[i]])
        for i in range(len(positions) if state.has_copies else 0):
            amounts[i] *= state.copies[positions[i]]

    @kernel
    def reweight(
        self, tree: int, channel: int, step: int, afresh: bool, histogram: Ints2D, stop: int
    ) -> None:
        """Multiply the chunk's weights, and add their change, or their whole, to the histogram.

        Each row has its own of `ratios` if `step` is 1, and all have the first if it is 0.
        """
        state, positions, amounts = self.state, self.positions, self.amounts
        weights, ratios = state.weights[tree], self.ratios
        for i in range(self.n_positions):
            position, ratio = positions[i], ratios[i * step]
            old = weights[position]
            new = weights[position] = max(old * ratio, _LEAST_WEIGHT)
            amounts[i] = state.units(new, position) - (0 if afresh else state.units(old, position))
        self.add_amounts(tree, channel, histogram, 0, stop)
