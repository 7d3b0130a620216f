"""Finds the best splits of a batch of nodes, sharing nodes and columns among the threads."""

import numpy as np

from stumpwise.data.sparse_table import SparseTable
from stumpwise.data.table import Table
from stumpwise.kernels.buffers import Flags, Indices, Ints3D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import mix
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.team import Team
from stumpwise.trees.criteria import CRITERIA
from stumpwise.trees.local.histograms import Histograms
from stumpwise.trees.local.refiner import Refiner, SortedSlots
from stumpwise.trees.local.screen import Screen
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.search import Search, offer
from stumpwise.trees.settings import TreeSettings

_LEAST_LANE = 2500  # In cells. Less work than this is not worth handing to another thread.
_SPLIT_WORDS = 8  # A split is two words, alone on its cache line.


class Finder(Struct):
    """A task covers one *lane*, a range of columns, of one root or one pair of siblings."""

    nodes: Nodes
    table: Table
    team: Team
    histograms: Histograms
    searches: list[Search]
    refines: bool
    refiners: list[Refiner]
    is_sparse: bool
    screens: list[Screen]
    max_features: int
    allowed: Flags  # Per node of the batch and column; one shared row if all are allowed.
    is_built: Flags  # Per node of the batch.
    best: Ints3D  # Per node of the batch and lane.
    lane_starts: Indices
    n_lanes: int
    first: int
    stop: int
    family: int  # The nodes in a task: 1 for roots, 2 for siblings.

    def __init__(self, histograms: Histograms, settings: TreeSettings, is_sampled: bool) -> None:
        partition, team = histograms.partition, histograms.team
        self.nodes, self.table = nodes, table = partition.nodes, partition.table
        self.team, self.histograms = team, histograms
        self.searches = [
            Search(table.bins, CRITERIA[settings.criterion](nodes, settings.min_rows))
            for _ in range(team.size)
        ]
        n_columns = histograms.n_columns
        self.refines = table.exact and np.isnan(table.bins.values).sum() > n_columns
        if self.refines:
            slots = SortedSlots(table, not is_sampled, team.size)
            self.refiners = [Refiner(s, partition, slots, i) for i, s in enumerate(self.searches)]
        self.max_features = min(settings.max_features or n_columns, n_columns)
        n_nodes = max(nodes.n_trees, 2 * histograms.batch_size)
        if isinstance(table, SparseTable):
            self.is_sparse, self.screens = (
                True,
                [Screen(table, each, partition) for each in self.searches],
            )
        self.allowed = np.ones(n_columns * (n_nodes if self.max_features < n_columns else 1), bool)
        self.is_built = np.zeros(n_nodes, bool)
        self.best = np.zeros((n_nodes, min(n_columns, 4 * team.size), _SPLIT_WORDS), np.int64)
        self.lane_starts = np.zeros(self.best.shape[1] + 1, np.int32)

    @inline
    def allowed_for(self, node: int) -> Flags:
        n_columns = self.histograms.n_columns
        return self.allowed[(node - self.first) * n_columns * (self.max_features < n_columns) :]

    @kernel
    def prepare(self, first: int, stop: int) -> float:
        """Take a batch in hand, and give its nodes histograms; return the work that is left."""
        self.first, self.stop, self.family = first, stop, 1 + (self.nodes.parent[first] >= 0)
        work = 0.0
        for node in range(first, stop, self.family):
            work += self.prepare_family(node)
        return work

    @kernel
    def conclude(self, work: float) -> None:
        """Find the splits of the batch in hand."""
        nodes, histograms, first, stop = self.nodes, self.histograms, self.first, self.stop
        if work > 0:
            if self.max_features < histograms.n_columns:
                for node in range(first, stop):
                    self.draw_columns(node)
            self.search(work)
            if self.max_features < histograms.n_columns and self.widen():
                self.search(work)
        for node in range(first, stop if self.family == 2 else first):
            histograms.release(nodes.parent[node])
        for node in range(first, stop):
            # Small nodes' children are built sooner than a cold histogram is read back.
            cells = nodes.n_rows[node] * self.table.cells_per_row
            is_short = histograms.n_free < 2 * histograms.batch_size
            is_last = nodes.depth[node] + 1 == histograms.partition.max_depth
            if nodes.feature[node] < 0 or is_last or is_short or cells < 2 * histograms.n_slots:
                histograms.release(node)

    @kernel
    def subtracted(self, left: int) -> int:
        """The sibling whose histogram is its parent's less the other's, or -1."""
        nodes = self.nodes
        larger = left + (nodes.n_rows[left + 1] > nodes.n_rows[left])
        has_parent = self.family == 2 and self.histograms.place[nodes.parent[left]] >= 0
        return larger if has_parent and nodes.is_open[larger] and self.histograms.subtracts else -1

    @inline
    def prepare_family(self, left: int) -> float:
        """Large histograms are built now, by all threads; small ones when they are searched."""
        nodes, histograms, work = self.nodes, self.histograms, 0.0
        if self.family == 1:
            self.is_built[left - self.first] = True
            return nodes.is_open[left] * histograms.n_slots * nodes.totals.shape[1]  # type: ignore[no-any-return]
        subtracted = self.subtracted(left)
        for node in range(left, left + 2):
            histograms.place[node] = -1
            is_built = not (nodes.is_open[node] or subtracted >= 0)
            if not is_built:
                histograms.reserve(node)
                cells = nodes.n_rows[node] * self.table.cells_per_row * (node != subtracted)
                is_built = histograms.parts_for(cells) > 3
                if is_built:
                    histograms.build(node, node + 1)
                work += cells * (not is_built) + histograms.n_slots * 2
            self.is_built[node - self.first] = is_built
        return work

    @kernel
    def draw_columns(self, node: int) -> None:
        allowed, wanted = self.allowed_for(node), self.max_features
        n_columns = self.histograms.n_columns
        for column in range(n_columns):
            allowed[column] = mix(self.nodes.key[node], -2 - column) % (n_columns - column) < wanted
            wanted -= allowed[column]

    @kernel
    def widen(self) -> bool:
        """Give the other columns to nodes whose own had no split; return whether there are any."""
        nodes, any_left = self.nodes, False
        for node in range(self.first, self.stop):
            self.is_built[node - self.first] = True
            nodes.is_open[node] &= nodes.feature[node] < 0
            any_left |= nodes.is_open[node]
            allowed = self.allowed_for(node)
            for column in range(self.histograms.n_columns):
                allowed[column] = not allowed[column]
        return any_left

    @kernel
    def search(self, work: float) -> None:
        n_families = (self.stop - self.first) // self.family
        wanted = (self.team.size + n_families - 1) // n_families
        self.set_lanes(min(wanted, int(work / _LEAST_LANE)))
        self.team.run(self.rate_lane, n_families * self.n_lanes)
        if self.refines:
            self.agree_on_best()
            self.set_lanes(int(work / _LEAST_LANE) * 4 if self.team.size > 1 else 1)
            self.team.run(self.refine_lane, self.n_lanes)
        self.agree_on_best()
        if self.refines or n_families > 2:
            self.team.run(self.settle, self.stop - self.first)
        else:
            for index in range(self.stop - self.first):
                self.settle(index, 0)

    @kernel
    def set_lanes(self, wanted: int) -> None:
        """Cut the columns into lanes of about equally many slots."""
        offsets, n_columns = self.table.bins.offsets, self.histograms.n_columns
        n_lanes = self.n_lanes = max(1, min(wanted, self.best.shape[1]))
        column = 0
        for lane in range(1, n_lanes):
            while offsets[column] * n_lanes < offsets[n_columns] * lane:
                column += 1
            self.lane_starts[lane] = column
        self.lane_starts[n_lanes] = n_columns

    @kernel
    def agree_on_best(self) -> None:
        """Give every lane the best split that any found."""
        for index in range(self.stop - self.first):
            best = self.best[index]
            for lane in range(1, self.n_lanes):
                offer(best[0], best[lane, 0], best[lane, 1])
            for lane in range(1, len(best) if self.refines else 0):
                best[lane, 0], best[lane, 1] = best[0, 0], best[0, 1]

    @kernel
    def rate_lane(self, index: int, thread: int) -> None:
        nodes, histograms, search = self.nodes, self.histograms, self.searches[thread]
        left, lane = self.first + index // self.n_lanes * self.family, index % self.n_lanes
        first, stop = self.lane_starts[lane], self.lane_starts[lane + 1]
        first_slot, stop_slot = self.table.bins.offsets[first], self.table.bins.offsets[stop]
        subtracted = self.subtracted(left) if self.family == 2 else -1
        for node in range(left, left + self.family):
            if not self.is_built[node - self.first] and node != subtracted:
                histograms.clear(node, first_slot, stop_slot)
                entry, end = histograms.partition.start[node], histograms.partition.stop[node]
                histograms.adders[thread].add(
                    nodes.tree[node], entry, end, histograms.of(node), first, stop
                )
        if subtracted >= 0 and not self.is_built[subtracted - self.first]:
            histograms.subtract(subtracted, 2 * left + 1 - subtracted, first_slot, stop_slot)
        for node in range(left, left + self.family):
            best = self.best[node - self.first][lane]
            best[0] = best[1] = 0
            if nodes.is_open[node]:
                histogram = histograms.of(node)
                bounds = histogram[len(histogram) - 1][: histograms.n_slots * self.refines]
                search.scanner.focus(node)
                rate = self.screens[thread].rate_columns if self.is_sparse else search.rate_columns
                rate(histogram, first, stop, self.allowed_for(node), best, bounds)

    @kernel
    def refine_lane(self, lane: int, thread: int) -> None:
        # One thread takes a column for all nodes, since roots share its sorted slots.
        first, stop = self.lane_starts[lane], self.lane_starts[lane + 1]
        for node in range(self.first, self.stop):
            if self.nodes.is_open[node]:
                self.searches[thread].scanner.focus(node)
                best, histogram = self.best[node - self.first][lane], self.histograms.of(node)
                self.refiners[thread].refine(
                    node, histogram, first, stop, self.allowed_for(node), best
                )

    @kernel
    def settle(self, index: int, thread: int) -> None:
        node, best, search = self.first + index, self.best[index][0], self.searches[thread]
        if best[0] > 0:
            histogram = self.histograms.of(node)
            search.scanner.focus(node)
            search.record(node, histogram, best, self.table.exact)
            if self.refines and not self.table.bins.categorical[self.nodes.feature[node]]:
                self.refiners[thread].place_threshold(node, histogram, best)
            search.route_unseen(node, histogram)
