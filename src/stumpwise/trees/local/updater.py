"""Applies a round's leaves to the rows' scores and weights.

All rows of one class in one leaf are multiplied by the same factor. The commonest factor of each
channel is folded into that channel's scale, so its rows need no visit. The other rows add their
change in weight to the root's histogram, which is thus ready for the next round.
"""

import numpy as np

from stumpwise.kernels.buffers import Flags, Floats2D, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import BLOCK, add_either, count_bits, lowest_bit, without_lowest_bit
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.local.histograms import Histograms
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.local.state import FULL_TOTAL, RowState
from stumpwise.trees.nodes import Nodes

_LEAST_TOTAL, _MOST_TOTAL = 2.0**53, 2.0**62
_LEAST_MASS, _LEAST_RATIO = 1e-100, 1e-300


class Updater(Struct):
    nodes: Nodes
    state: RowState
    partition: Partition
    histograms: Histograms
    reweights: bool  # False where a `RowLoss` or the caller sets the weights.
    carries: bool  # Whether the roots' histograms are kept up to date.
    totals: Ints2D  # Per tree and channel, over all rows.
    counts: Ints2D  # The rows in each leaf and weight channel.
    fold: Floats2D  # Per tree and weight channel.
    afresh: Flags  # The same, flat: whether the channel is rescaled and summed anew.
    applies_leaves: bool  # False in a pass that only rescales.
    rivals: Floats2D  # Per weight channel: two factors, and the rows that each has so far.
    tallies: Ints2D  # Per thread, in column 0.

    def __init__(self, histograms: Histograms, reweights: bool, carries: bool) -> None:
        self.histograms, self.partition = histograms, histograms.partition
        self.nodes, self.state = nodes, _ = histograms.nodes, histograms.partition.state
        self.reweights, self.carries = reweights, carries
        self.totals = np.zeros((nodes.n_trees + 1, nodes.totals.shape[1]), np.int64)
        self.counts = np.empty(nodes.factor.shape, np.int64)
        self.fold = np.ones((nodes.n_trees, nodes.n_weights))
        self.afresh = np.zeros(self.fold.size, bool)
        self.rivals = np.zeros((nodes.n_weights, 4))
        self.tallies = np.zeros((histograms.team.size, 16), np.int64)

    @kernel
    def update(self) -> int:
        """Apply the leaves; return the sample weight of the rows that are now misclassified."""
        visits = 0.0
        if self.reweights:
            self.count_rows()
            for tree in range(self.nodes.n_trees):
                visits += self.plan(tree) / self.nodes.n_trees
        self.applies_leaves = True
        self.run(visits)
        self.applies_leaves = False
        while self.reweights and self.normalize():
            self.run(visits)
        return self.tally()

    @kernel
    def tally(self) -> int:
        histograms = self.histograms
        if len(self.state.scores) > 1:  # A single score was tallied as it was updated.
            histograms.n_parts = histograms.parts_for(self.state.scores.size / 2)
            histograms.team.run(self.tally_part, histograms.n_parts)
        return self.collect_tallies()

    @kernel
    def count_rows(self) -> None:
        nodes, partition, layout = self.nodes, self.partition, self.state.layout
        for leaf in range(nodes.first, nodes.count):
            counts, entry, stop = self.counts[leaf], partition.start[leaf], partition.stop[leaf]
            for channel in range(len(counts)):
                counts[channel] = 0
            while entry < stop and not nodes.child[leaf]:
                group = layout.block_group[partition.blocks[entry]]
                end = partition.first_entry_from(entry, stop, layout.group_ends[group])
                n_rows, masks = 0, partition.masks[entry:end]
                for i in range(len(masks)):
                    n_rows += count_bits(masks[i])
                counts[self.state.channel(nodes.tree[leaf], group)] += n_rows
                entry = end

    @kernel
    def collect_tallies(self) -> int:
        total = 0
        for thread in range(len(self.tallies)):
            total += self.tallies[thread, 0]
            self.tallies[thread, 0] = 0
        return total

    @kernel
    def plan(self, tree: int) -> float:
        """Choose each channel's fold; return about how many rows must be visited."""
        nodes, rivals, fold, totals = self.nodes, self.rivals, self.fold[tree], self.totals[tree]
        for channel in range(nodes.n_weights):
            rivals[channel, 0] = rivals[channel, 1] = 1.0
            rivals[channel, 2] = rivals[channel, 3] = fold[channel] = totals[channel] = 0
        for leaf in range(nodes.first, nodes.count):
            if nodes.child[leaf] or nodes.tree[leaf] != tree:
                continue
            for channel in range(nodes.n_weights):
                totals[channel] += nodes.full_totals[leaf, channel]
                fold[channel] += nodes.full_totals[leaf, channel] * nodes.factor[leaf, channel]
                rival, factor = rivals[channel], nodes.factor[leaf, channel]
                n_rows = self.counts[leaf, channel]
                if factor == rival[0] or factor == rival[1]:
                    rival[2 + (factor != rival[0])] += n_rows
                elif n_rows > min(rival[2], rival[3]):
                    weaker = int(rival[3] < rival[2])
                    rival[weaker], rival[2 + weaker] = factor, n_rows
        visits = float(nodes.n_rows[nodes.first + tree])
        for channel in range(nodes.n_weights):
            rival, new_total = rivals[channel], fold[channel]
            stronger = int(rival[3] > rival[2])
            fits = new_total == 0 or _LEAST_TOTAL < new_total / rival[stronger] < _MOST_TOTAL
            fold[channel] = rival[stronger] if fits else new_total / FULL_TOTAL
            self.afresh[tree * nodes.n_weights + channel] = not fits
            visits -= rival[2 + stronger] * fits
        return visits

    @kernel
    def run(self, visits: float) -> None:
        """One pass over the rows, of which about so many must be visited."""
        nodes, histograms, added = self.nodes, self.histograms, self.totals[self.nodes.n_trees]
        for tree in range(nodes.n_trees if self.reweights else 0):
            histograms.collect_sums(tree, added)  # Drop what building histograms left there.
            for channel in range(nodes.n_weights):
                nodes.scale[tree, channel] *= self.fold[tree, channel]
                if self.afresh[tree * nodes.n_weights + channel]:
                    self.totals[tree, channel] = 0
                    amounts = histograms.shelf[tree][channel]
                    for slot in range(len(amounts)):
                        amounts[slot] = 0
        cells = visits * (self.partition.table.cells_per_row + 4) + self.state.scores.shape[1] / 2
        histograms.share_out(
            self.update_part, nodes.first, nodes.first + nodes.n_trees, histograms.parts_for(cells)
        )
        for tree in range(nodes.n_trees if self.reweights else 0):
            histograms.collect_sums(tree, added)
            for channel in range(nodes.n_weights):
                self.totals[tree, channel] += added[channel]

    @kernel
    def normalize(self) -> bool:
        """Make the real weights sum to 1. Return whether a channel needs another pass.

        One does if its total had been mostly rows rounded up to one unit, and so fell short.
        """
        nodes, mass, is_short = self.nodes, 0.0, False
        for tree in range(nodes.n_trees):
            for channel in range(nodes.n_weights):
                mass += self.totals[tree, channel] * nodes.scale[tree, channel]
        for tree in range(nodes.n_trees):
            for channel in range(nodes.n_weights):
                total = self.totals[tree, channel]
                least = _LEAST_MASS / max(total, 1)
                nodes.scale[tree, channel] = max(nodes.scale[tree, channel] / mass, least)
                afresh = self.afresh[tree * nodes.n_weights + channel] = 0 < total < 2.0**48
                self.fold[tree, channel] = total / FULL_TOTAL if afresh else 1.0
                is_short |= afresh
        return is_short

    @kernel
    def update_part(self, index: int, thread: int) -> None:
        n_parts, n_blocks = self.histograms.n_parts, len(self.state.active)
        root, part = self.histograms.job_node + index // n_parts, index % n_parts
        first, stop = n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts
        self.update_blocks(root, first, stop, thread)
        if self.applies_leaves and len(self.state.scores) == 1:  # While they are in the cache.
            self.tallies[thread, 0] += self.state.cover_of_wrong(first, stop)

    @kernel
    def update_blocks(self, root: int, first: int, stop: int, thread: int) -> None:
        nodes, partition = self.nodes, self.partition
        for leaf in range(nodes.first, nodes.count):
            if nodes.child[leaf] == 0 and nodes.tree[leaf] == nodes.tree[root]:
                entry, end = partition.entries_in(leaf, first, stop)
                if self.applies_leaves:
                    self.add_to_scores(leaf, entry, end)
                if self.reweights:
                    self.reweight(root, leaf, entry, end, thread)

    @kernel
    def add_to_scores(self, leaf: int, first: int, stop: int) -> None:
        nodes, blocks, masks = self.nodes, self.partition.blocks, self.partition.masks
        for i in range(nodes.value.shape[1]):
            scores, value = self.state.scores[nodes.target[leaf] + i], nodes.value[leaf, i]
            is_dense = nodes.n_rows[leaf] > 3 * (
                self.partition.stop[leaf] - self.partition.start[leaf]
            )
            for entry in range(first, stop):
                at, mask = blocks[entry] * BLOCK, masks[entry]
                if is_dense:
                    add_either(scores, at, mask, value, 0.0)
                while mask and not is_dense:
                    scores[at + lowest_bit(mask)] += value
                    mask = without_lowest_bit(mask)

    @inline
    def ratio(self, tree: int, leaf: int, channel: int) -> float:
        """The factor on the stored weights of a leaf's rows; 0 if they need no visit."""
        factor = self.nodes.factor[leaf, channel] if self.applies_leaves else 1.0
        ratio: float = factor / self.fold[tree, channel]
        is_due = ratio != 1.0 or self.afresh[tree * self.nodes.n_weights + channel]
        return max(ratio, _LEAST_RATIO) * is_due

    @kernel
    def reweight(self, root: int, leaf: int, entry: int, end: int, thread: int) -> None:
        layout, tree, adder = (
            self.state.layout,
            self.nodes.tree[root],
            self.histograms.adders[thread],
        )
        while entry < end:
            group = layout.block_group[self.partition.blocks[entry]]
            channel = self.state.channel(tree, group)
            adder.ratios[0] = self.ratio(tree, leaf, channel)
            if adder.ratios[0] == 0:
                entry = self.partition.first_entry_from(entry, end, layout.group_ends[group])
            else:
                entry = adder.take_chunk(entry, end)
                self.reweight_chunk(root, channel, 0, thread)

    @inline
    def reweight_chunk(self, root: int, channel: int, step: int, thread: int) -> None:
        histograms, tree = self.histograms, self.nodes.tree[root]
        afresh = self.afresh[tree * self.nodes.n_weights + channel]
        histogram, n_columns = (
            histograms.destination(root, thread),
            histograms.n_columns * self.carries,
        )
        histograms.adders[thread].reweight(tree, channel, step, afresh, histogram, n_columns)

    @kernel
    def tally_part(self, part: int, thread: int) -> None:
        n_parts, n_blocks = self.histograms.n_parts, len(self.state.active)
        first, stop = n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts
        self.tallies[thread, 0] += self.state.cover_of_wrong(first, stop)
