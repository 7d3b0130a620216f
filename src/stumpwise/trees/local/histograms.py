"""The histograms of open nodes: where they are kept, and how threads build one together."""

import numpy as np

from stumpwise.kernels.buffers import Flags, Indices, Ints, Ints2D, Ints3D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.structs import Struct, Task, kernel
from stumpwise.kernels.team import Team
from stumpwise.trees.local.adder import Adder
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import TreeSettings

_BATCH_BYTES, _KEPT_BYTES = 2**21, 2**25
_LARGEST_BATCH = 16
_LEAST_PART, _LARGEST_PART = 15_000, 1_000_000  # In cells.


class Histograms(Struct):
    """A shelf of histograms. The first `n_trees` belong to the roots, and outlive a round."""

    nodes: Nodes
    partition: Partition
    team: Team
    adders: list[Adder]
    n_columns: int
    n_slots: int
    batch_size: int
    shelf: Ints3D  # Histogram, channel, slot. For exact splits one more channel holds the bounds.
    place: Indices  # Per node: its histogram on the shelf, or -1.
    free: Indices
    n_free: int
    partial: Ints3D  # Per helper thread: what it has added to a shared histogram; else zeros.
    has_partial: Flags
    job_node: int  # The job in hand covers nodes from this one on,
    n_parts: int  # each in this many parts.
    subtracts: bool  # Whether a parent's histogram may be used for its children's.

    def __init__(self, partition: Partition, team: Team, settings: TreeSettings) -> None:
        self.nodes, self.partition, self.team = partition.nodes, partition, team
        self.adders = [Adder(partition) for _ in range(team.size)]
        table, n_trees = partition.table, partition.nodes.n_trees
        self.n_columns, self.n_slots = table.matrix.n_columns, table.bins.n_slots
        n_channels = partition.nodes.totals.shape[1]
        shape = (n_channels + table.exact, self.n_slots)
        size = 8 * shape[0] * shape[1]
        self.batch_size = max(1, min(_BATCH_BYTES // size // 2, _LARGEST_BATCH))
        most_leaves = settings.most_leaves(partition.state.n_active)
        n_spare = 2 * self.batch_size + min(n_trees * most_leaves, max(4, _KEPT_BYTES // size))
        self.shelf = np.empty((n_trees + (0 if settings.is_stump else n_spare), *shape), np.int64)
        self.free = np.arange(len(self.shelf) - 1, n_trees - 1, -1, dtype=np.int32)
        self.n_free = len(self.free)
        self.place = np.empty(len(self.nodes.child), np.int32)
        self.partial = np.zeros((team.size - 1, n_channels, self.n_slots), np.int64)
        self.has_partial, self.subtracts = np.zeros(team.size, bool), True

    @inline
    def of(self, node: int) -> Ints2D:
        return self.shelf[self.place[node]]  # type: ignore[no-any-return]

    @inline
    def reserve(self, node: int) -> None:
        self.n_free -= 1
        self.place[node] = self.free[self.n_free]

    @inline
    def release(self, node: int) -> None:
        if self.place[node] >= self.nodes.n_trees:
            self.free[self.n_free] = self.place[node]
            self.n_free += 1
            self.place[node] = -1

    @kernel
    def clear(self, node: int, first: int, stop: int) -> None:
        """Zero a range of slots, in the channels that the node or its sibling will read."""
        nodes, histogram = self.nodes, self.of(node)
        parent = nodes.parent[node]
        for channel in range(nodes.totals.shape[1]):
            if parent < 0 or nodes.totals[parent, channel] > 0 or nodes.n_weights == 2:
                amounts = histogram[channel][first:stop]
                for slot in range(len(amounts)):
                    amounts[slot] = 0

    @kernel
    def subtract(self, node: int, sibling: int, first: int, stop: int) -> None:
        """Make a range of the node's slots its parent's less its sibling's."""
        nodes = self.nodes
        for channel in range(nodes.totals.shape[1]):
            if nodes.totals[node, channel] > 0 or nodes.n_weights == 2:
                amounts = self.of(node)[channel][first:stop]
                whole = self.of(nodes.parent[node])[channel][first:]
                part = self.of(sibling)[channel][first:]
                for slot in range(len(amounts)):
                    amounts[slot] = whole[slot] - part[slot]

    @kernel
    def parts_for(self, cells: float) -> int:
        """Into how many parts to share the adding of so many cells to one histogram."""
        merging = _LEAST_PART + self.partial.shape[1] * self.n_slots
        shared = min(cells / merging, 6 * self.team.size) if self.team.size > 1 else 1
        return int(max(1, shared, cells / _LARGEST_PART))

    @kernel
    def share_out(self, task: Task, first: int, stop: int, n_parts: int) -> None:
        """Run `task` on each part of each node in the range. Tasks add to `destination`."""
        self.n_parts = n_parts
        if n_parts == 1 or stop - first >= 4 * self.team.size:
            self.job_node, self.n_parts = first, 1
            self.team.run(task, stop - first)
            return
        for node in range(first, stop):
            self.job_node = node
            self.team.run(task, n_parts)
            for thread in range(1, self.team.size):
                if self.has_partial[thread]:
                    self.team.run(self.merge, self.partial.shape[1])
                    break
            for thread in range(1, self.team.size):
                self.has_partial[thread] = False

    @inline
    def destination(self, node: int, thread: int) -> Ints2D:
        if thread == 0 or self.n_parts == 1:
            return self.of(node)
        self.has_partial[thread] = True
        return self.partial[thread - 1]  # type: ignore[no-any-return]

    @kernel
    def merge(self, channel: int, thread: int) -> None:
        amounts = self.of(self.job_node)[channel]
        for helper in range(1, self.team.size):
            if self.has_partial[helper]:
                partial = self.partial[helper - 1][channel]
                for slot in range(len(amounts)):
                    amounts[slot] += partial[slot]
                    partial[slot] = 0

    @kernel
    def build(self, first: int, stop: int) -> None:
        """Build the histograms of a range of nodes, sharing the rows among the threads."""
        for node in range(first, stop):
            self.clear(node, 0, self.n_slots)
        cells = self.nodes.n_rows[first] * self.partition.table.cells_per_row
        self.share_out(self.build_part, first, stop, self.parts_for(cells))

    @kernel
    def build_part(self, index: int, thread: int) -> None:
        node, part = self.job_node + index // self.n_parts, index % self.n_parts
        start = self.partition.start[node]
        length = self.partition.stop[node] - start
        self.adders[thread].add(
            self.nodes.tree[node],
            start + length * part // self.n_parts,
            start + length * (part + 1) // self.n_parts,
            self.destination(node, thread),
            0,
            self.n_columns,
        )

    @kernel
    def collect_sums(self, tree: int, totals: Ints) -> None:
        """Move what the adders have summed for a tree into `totals`."""
        for channel in range(len(totals)):
            totals[channel] = 0
            for thread in range(self.team.size):
                sums = self.adders[thread].sums
                totals[channel] += sums[tree, channel]
                sums[tree, channel] = 0
