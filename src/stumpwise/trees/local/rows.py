"""The holder of rows for a table in memory: it shares each request among its threads."""

import numpy as np

from stumpwise.data.table import Table
from stumpwise.kernels.buffers import Floats2D, Ints
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import mix
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import kernel
from stumpwise.kernels.team import Team
from stumpwise.trees.categories import FREE_CATEGORIES
from stumpwise.trees.local.finder import Finder
from stumpwise.trees.local.histograms import Histograms
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.local.row_order import RowOrderUpdater, suits_row_order
from stumpwise.trees.local.state import FULL_TOTAL, RowLoss, RowState
from stumpwise.trees.local.updater import Updater
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.rows import Rows
from stumpwise.trees.settings import TreeSettings

_ENTRIES_WORTH_SHARING = 1500


class LocalRows(Rows):
    """Give it its first weights by `set_weights` or `set_loss`, or write them directly."""

    state: RowState
    team: Team
    partition: Partition
    histograms: Histograms
    finder: Finder
    updater: Updater
    has_loss: bool
    row_loss: RowLoss
    roots_are_current: bool
    needs_row_weight: bool
    draw_limits: Ints  # Per group: rows whose hash is below this are drawn. Empty for no drawing.
    row_numbers: Ints  # Per position, if rows are drawn: its row's number in the whole table.
    seed: int
    loss_units: int
    job_first: int

    def __init__(
        self, table: Table, state: RowState, nodes: Nodes, settings: TreeSettings, team: Team
    ) -> None:
        self.nodes, self.state, self.team = nodes, state, team
        self.is_sampled = nodes.full_totals is not nodes.totals
        if self.is_sampled:
            state.drawn = state.active.copy()
        if nodes.curvature_channel >= 0:
            state.curvature = np.zeros_like(state.weights)
        self.partition = Partition(nodes, table, state, settings.max_depth, team.size)
        self.histograms = Histograms(self.partition, team, settings)
        self.batch_size = self.histograms.batch_size
        self.finder = Finder(self.histograms, settings, self.is_sampled)
        reweights = nodes.curvature_channel < 0
        updater = RowOrderUpdater if suits_row_order(state, settings) else Updater
        self.updater = updater(self.histograms, reweights, reweights and not self.is_sampled)
        n_codes = np.diff(table.bins.offsets)[table.bins.categorical]
        self.needs_row_weight = bool((n_codes > FREE_CATEGORIES).any())

    def set_weights(self, relative: Floats2D | None = None, totals: Floats2D | None = None) -> None:
        """Start from the sample weights, times `relative` per tree and position if given.

        Then `totals` are the sums of all shards' `group_totals` of that.
        """
        state, nodes, census = self.state, self.nodes, self.state.census
        weights, groups = state.weights, state.layout.block_group
        weights[:] = state.is_active if state.fractions is None else state.fractions
        if relative is not None:
            weights *= relative
        if totals is None:
            totals = np.tile(census.totals * (state.n_copies / census.total), (nodes.n_trees, 1))
        scales = np.maximum(state.by_channel(totals), 1e-100 * totals.sum()) / FULL_TOTAL
        nodes.scale[:, : nodes.n_weights] = scales / totals.sum()
        for tree, scale in enumerate(scales):
            channels = groups if nodes.n_trees == 1 else (groups == tree).astype(np.int32)
            weights[tree].reshape(-1, BLOCK)[:] /= scale[channels, None]
        np.maximum(weights, 1e-200, out=weights, where=state.is_active)

    def group_totals(self, relative: Floats2D) -> Floats2D:
        """For each tree and group, the sum of the sample weights times `relative`."""
        state, layout = self.state, self.state.layout
        sizes = state.is_active if state.fractions is None else state.fractions
        weighted = relative * (state.copies if state.has_copies else sizes)
        blocks = weighted.reshape(len(relative), -1, BLOCK).sum(axis=2)
        return np.array(
            [np.bincount(layout.block_group, b, len(layout.group_ends)) for b in blocks]
        )

    def set_loss(self, row_loss: RowLoss) -> None:
        self.has_loss, self.row_loss = True, row_loss
        self.nodes.scale[:] = row_loss.unit
        self.derive()

    def set_sampling(self, shares: Floats2D, seed: int, row_numbers: Ints | None) -> None:
        """Draw each group's rows with the given chance in every round, by their numbers."""
        self.draw_limits, self.seed = (np.minimum(shares, 1.0) * 2**62).astype(np.int64), seed
        source = self.state.layout.source
        self.row_numbers = source.astype(np.int64) if row_numbers is None else row_numbers[source]

    @kernel
    def start_trees(self, draw: int) -> None:
        nodes, histograms, totals = self.nodes, self.histograms, self.updater.totals
        if len(self.draw_limits) > 0:
            self.job_first = mix(self.seed, -1 - draw)
            histograms.n_parts = histograms.parts_for(3 * self.state.weights.shape[1])
            self.team.run(self.draw_part, histograms.n_parts)
        for tree in range(nodes.n_trees):
            self.partition.fill_root(nodes.first + tree, self.state.drawn)
            histograms.place[nodes.first + tree] = tree
        if not self.roots_are_current:
            for tree in range(nodes.n_trees):
                histograms.collect_sums(tree, totals[tree])
            histograms.build(nodes.first, nodes.count)
            for tree in range(nodes.n_trees):
                histograms.collect_sums(tree, totals[tree])
            self.roots_are_current = self.updater.carries
        for tree in range(nodes.n_trees):
            for channel in range(totals.shape[1]):
                nodes.totals[nodes.first + tree, channel] = totals[tree, channel]
        if self.needs_row_weight:
            self.team.run(self.find_row_weight, nodes.n_trees)

    @kernel
    def draw_part(self, part: int, thread: int) -> None:
        state, n_parts, key = self.state, self.histograms.n_parts, self.job_first
        n_blocks = len(state.active)
        for block in range(n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts):
            limit, mask = self.draw_limits[state.layout.block_group[block]], 0
            rows = self.row_numbers[block * BLOCK :]
            for i in range(BLOCK):
                mask |= int(mix(key, rows[i]) >> 1 < limit) << i
            state.drawn[block] = mask & state.active[block]

    @kernel
    def find_row_weight(self, tree: int, thread: int) -> None:
        self.set_row_weight(tree, self.sum_squares(tree))

    @inline
    def root_weight(self, tree: int) -> float:
        nodes, weight = self.nodes, 0.0
        for channel in range(nodes.n_weights):
            weight += nodes.totals[nodes.first + tree, channel] * nodes.scale[tree, channel]
        return weight

    @kernel
    def sum_squares(self, tree: int) -> int:
        """Of the drawn rows' shares of the root's weight, in units of 2**-58."""
        state, scale, weight, squares = (
            self.state,
            self.nodes.scale[tree],
            self.root_weight(tree),
            0,
        )
        for block in range(len(state.drawn)):
            share = scale[state.channel(tree, state.layout.block_group[block])] * 2.0**29 / weight
            weights, mask = state.weights[tree][block * BLOCK :], state.drawn[block]
            for i in range(BLOCK):
                square = state.units((weights[i] * share) ** 2, block * BLOCK + i)
                squares += square * ((mask >> i) & 1)
        return squares

    @kernel
    def set_row_weight(self, tree: int, squares: int) -> None:
        """The sum of squared weights over the sum of weights, or of curvatures."""
        nodes, weight = self.nodes, self.root_weight(tree)
        channel, totals = nodes.curvature_channel, nodes.totals[nodes.first + tree]
        whole = totals[channel] * nodes.scale[tree, channel] if channel >= 0 else weight
        nodes.row_weight[tree] = squares * 2.0**-58 * weight * weight / whole

    @kernel
    def find_splits(self, first: int, stop: int) -> None:
        self.finder.conclude(self.finder.prepare(first, stop))

    @kernel
    def apply_splits(self, first: int, stop: int) -> None:
        partition, n_entries = self.partition, 0
        for node in range(first, stop, 2):
            parent = self.nodes.parent[node]
            n_entries += partition.stop[parent] - partition.start[parent]
        self.job_first = first
        if n_entries > _ENTRIES_WORTH_SHARING:
            self.team.run(self.divide, (stop - first) // 2)
        else:
            for pair in range((stop - first) // 2):
                self.divide(pair, 0)

    @kernel
    def divide(self, pair: int, thread: int) -> None:
        self.partition.divide(self.nodes.parent[self.job_first + 2 * pair], thread)

    @kernel
    def finish_trees(self) -> None:
        nodes = self.nodes
        for node in range(nodes.first, nodes.count):
            self.histograms.release(node)
        if self.is_sampled:
            self.team.run(self.route_all_rows, nodes.n_trees)

    @kernel
    def route_all_rows(self, tree: int, thread: int) -> None:
        nodes, partition, adder = self.nodes, self.partition, self.histograms.adders[thread]
        partition.fill_root(nodes.first + tree, self.state.active)
        for node in range(nodes.first, nodes.count):
            if nodes.tree[node] == tree and nodes.child[node]:
                partition.divide(node, thread)
            elif nodes.tree[node] == tree:
                sums, unused = adder.sums[tree], self.histograms.shelf[0]
                for channel in range(len(sums)):
                    sums[channel] = 0
                adder.add(tree, partition.start[node], partition.stop[node], unused, 0, 0)
                for channel in range(len(sums)):
                    nodes.full_totals[node, channel] = sums[channel]

    @kernel
    def apply_leaves(self) -> None:
        self.training_error = self.updater.update() / self.state.initial_total
        if self.has_loss:
            self.derive()

    @kernel
    def derive(self) -> None:
        self.histograms.n_parts = self.histograms.parts_for(10 * self.state.weights.size)
        self.team.run(self.derive_part, self.histograms.n_parts)
        self.loss_units = self.updater.collect_tallies()
        self.loss = self.loss_units * self.row_loss.loss_unit

    @kernel
    def derive_part(self, part: int, thread: int) -> None:
        n_parts, n_blocks = self.histograms.n_parts, len(self.state.active)
        first, stop = n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts
        self.updater.tallies[thread, 0] += self.row_loss.derive(first, stop, thread)

    @kernel
    def worst_deficit(self) -> float:
        return self.state.worst_deficit()
