"""Decides which nodes to split, and in what order."""

import numpy as np

from stumpwise.kernels.buffers import Indices
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import mix
from stumpwise.kernels.structs import Struct, in_python, kernel
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.rows import Rows
from stumpwise.trees.settings import TreeSettings

_NO_LIMIT = 2**62


class Grower(Struct):
    """Grows all of a round's trees together."""

    rows: Rows
    nodes: Nodes
    seed: int
    max_depth: int
    max_leaves: int
    best_first: bool
    n_leaves: Indices
    waiting: Indices  # A heap of the nodes that have a split.
    n_waiting: int

    def __init__(self, rows: Rows, settings: TreeSettings, seed: int) -> None:
        self.rows, self.nodes, self.seed = rows, rows.nodes, seed
        self.max_depth = min(settings.max_depth or _NO_LIMIT, _NO_LIMIT)
        self.max_leaves = min(settings.max_leaves or _NO_LIMIT, _NO_LIMIT)
        self.best_first = settings.max_leaves is not None
        self.n_leaves = np.empty(rows.nodes.n_trees, np.int32)
        self.waiting = np.empty(len(rows.nodes.child), np.int32)

    @kernel
    def grow(self, draw: int) -> None:
        """Append new trees to `nodes`. `draw` numbers the random choices."""
        nodes = self.nodes
        first = nodes.first = nodes.count
        self.plant(draw)
        self.rows.start_trees(draw)
        while first < nodes.count:
            self.open(first)
            self.rows.find_splits(first, nodes.count)
            self.queue(first)
            first = nodes.count
            self.split_next(1 if self.best_first else self.rows.batch_size)
            self.rows.apply_splits(first, nodes.count)
        self.rows.finish_trees()

    @kernel
    def plant(self, draw: int) -> None:
        for tree in range(self.nodes.n_trees):
            self.add_node(tree, -1, 0, mix(mix(self.seed, draw), tree))
            self.n_leaves[tree] = 1

    @kernel
    def add_node(self, tree: int, parent: int, depth: int, key: int) -> None:
        nodes = self.nodes
        node = nodes.count
        nodes.tree[node], nodes.parent[node], nodes.depth[node] = tree, parent, depth
        nodes.key[node], nodes.child[node], nodes.feature[node] = key, 0, -1
        nodes.count += 1

    @kernel
    def open(self, first: int) -> None:
        """Say which of the nodes from `first` on may be split."""
        nodes = self.nodes
        for node in range(first, nodes.count):
            n_classes = 0
            for channel in range(nodes.n_weights):
                n_classes += nodes.totals[node, channel] > 0
            nodes.is_open[node] = (
                (n_classes > 1 or nodes.curvature_channel >= 0)
                and nodes.n_rows[node] > 1
                and nodes.depth[node] < self.max_depth
                and self.n_leaves[nodes.tree[node]] < self.max_leaves
            )

    @kernel
    def queue(self, first: int) -> None:
        nodes = self.nodes
        for node in range(first, nodes.count):
            if nodes.feature[node] >= 0:
                place = self.n_waiting
                self.n_waiting += 1
                while place > 0 and self.goes_before(node, self.waiting[(place - 1) >> 1]):
                    self.waiting[place] = self.waiting[(place - 1) >> 1]
                    place = (place - 1) >> 1
                self.waiting[place] = node

    @kernel
    def split_next(self, most: int) -> None:
        stop = self.nodes.count + 2 * most
        while self.n_waiting > 0 and self.nodes.count < stop:
            self.split(self.pop())

    @inline
    def split(self, node: int) -> None:
        nodes = self.nodes
        tree, left = nodes.tree[node], nodes.count
        if self.n_leaves[tree] == self.max_leaves:
            return
        self.n_leaves[tree] += 1
        nodes.child[node] = left
        for side in range(2):
            self.add_node(tree, node, nodes.depth[node] + 1, mix(nodes.key[node], side))
        for channel in range(nodes.totals.shape[1]):
            on_left = nodes.left_totals[node, channel]
            nodes.totals[left, channel] = on_left
            nodes.totals[left + 1, channel] = nodes.totals[node, channel] - on_left

    @inline
    def goes_before(self, node: int, other: int) -> bool:
        if not self.best_first:
            return node > other  # Depth first, so that few nodes wait with their histograms.
        gain, other_gain = self.nodes.gain[node], self.nodes.gain[other]
        return gain > other_gain or (gain == other_gain and node < other)

    @kernel
    def pop(self) -> int:
        waiting = self.waiting
        self.n_waiting -= 1
        top, last, place = waiting[0], waiting[self.n_waiting], 0
        while 2 * place + 1 < self.n_waiting:
            below = 2 * place + 1
            if below + 1 < self.n_waiting and self.goes_before(waiting[below + 1], waiting[below]):
                below += 1
            if not self.goes_before(waiting[below], last):
                break
            waiting[place], place = waiting[below], below
        waiting[place] = last
        return top  # type: ignore[no-any-return]


class PythonGrower(Grower):
    """For a holder of rows that answers in plain Python."""

    grow = in_python(Grower.grow)
