"""Applies a tree of many leaves in the order of the rows.

Leaf by leaf, each pass over a large table touches a few rows of every cache line. Here each row is
first marked with its leaf, and one pass then does all the rest. That took a seventh off trees of
depth 5 on a million rows.
"""

import numpy as np

from stumpwise.kernels.buffers import Bytes, Floats2D
from stumpwise.kernels.simd import BLOCK, set_bytes
from stumpwise.kernels.structs import kernel
from stumpwise.trees.local.adder import CHUNK
from stumpwise.trees.local.histograms import Histograms
from stumpwise.trees.local.state import RowState
from stumpwise.trees.local.updater import Updater
from stumpwise.trees.settings import TreeSettings

LEAST_ROWS = 10_000
_LEAST_LEAVES, _MOST_LEAVES = 8, 128  # A tree of more has more nodes than a byte can number.


def suits_row_order(state: RowState, settings: TreeSettings) -> bool:
    has_two_classes = len(state.scores) == 1 and len(state.layout.group_ends) == 2
    is_bushy = _LEAST_LEAVES <= settings.most_leaves(state.n_active) <= _MOST_LEAVES
    return has_two_classes and is_bushy and state.weights.size >= LEAST_ROWS


class RowOrderUpdater(Updater):
    """For a single score. A mark is one more than the leaf's place in its tree."""

    marks: Bytes  # Per position; 0 for rows that this fit does not train on.
    values: Floats2D  # Per thread and mark.
    ratios: Floats2D  # The same; 0 for rows that need no visit.

    def __init__(self, histograms: Histograms, reweights: bool, carries: bool) -> None:
        super().__init__(histograms, reweights, carries)
        self.marks = np.zeros(self.state.weights.shape[1], np.uint8)
        self.values, self.ratios = np.zeros((2, histograms.team.size, 256))

    @kernel
    def update_blocks(self, root: int, first: int, stop: int, thread: int) -> None:
        nodes, partition, layout = self.nodes, self.partition, self.state.layout
        blocks, masks, marks = partition.blocks, partition.masks, self.marks
        for leaf in range(root, nodes.count):
            if nodes.child[leaf] == 0:
                mark, (entry, end) = 1 + leaf - root, partition.entries_in(leaf, first, stop)
                self.values[thread, mark] = nodes.value[leaf, 0] * self.applies_leaves
                for each in range(entry, end):
                    set_bytes(marks, blocks[each] * BLOCK, masks[each], mark)
        for channel in range(2):
            for leaf in range(root, nodes.count if self.reweights else root):
                if nodes.child[leaf] == 0:
                    self.ratios[thread, 1 + leaf - root] = self.ratio(0, leaf, channel)
            end = min(stop, layout.group_ends[channel])
            for block in range(first, end, CHUNK // BLOCK):
                self.update_chunk(channel, block, min(block + CHUNK // BLOCK, end), thread)
            first = max(first, end)

    @kernel
    def update_chunk(self, channel: int, first: int, stop: int, thread: int) -> None:
        adder, scores, marks = self.histograms.adders[thread], self.state.scores[0], self.marks
        values, ratios = self.values[thread], self.ratios[thread]
        positions, listed, n = adder.positions, adder.ratios, 0
        for position in range(first * BLOCK, stop * BLOCK):
            mark = marks[position]
            scores[position] += values[mark]
            positions[n], listed[n] = position, ratios[mark]
            n += ratios[mark] > 0
        adder.n_positions = n
        if n:
            self.reweight_chunk(self.nodes.first, channel, 1, thread)
