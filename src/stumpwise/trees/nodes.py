"""The trees of recent rounds, while they are being grown."""

import numpy as np

from stumpwise.kernels.buffers import Flags, Floats, Floats2D, Indices, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.structs import Struct
from stumpwise.trees.settings import Channels


class Nodes(Struct):
    """One entry per node in each array. A round grows `n_trees` trees.

    This round's nodes are `first` up to `count`, the roots first. Siblings are neighbours.
    """

    n_trees: int
    n_weights: int  # See `Channels`.
    curvature_channel: int
    count_channel: int
    first: int
    count: int

    # For each tree of this round:
    scale: Floats2D  # The real amount that one integer unit of a channel stands for.
    row_weight: Floats  # The weight of a typical row, by which to judge what chance could gain.

    # The shape of the trees, written by the grower:
    tree: Indices
    parent: Indices
    child: Indices  # The left child, or 0 in a leaf.
    depth: Indices
    key: Ints  # A hash of the seed, the round and the path from the root.
    is_open: Flags  # Whether the grower wants the node's best split.

    # Written by the holder of the rows:
    n_rows: Ints
    cover: Ints  # The initial weight of the node's rows, in the holder's own unit.
    totals: Ints2D  # Each channel's sum over the rows that the round drew.
    full_totals: Ints2D  # A leaf's sums over all its rows; `totals` itself without subsampling.
    feature: Indices  # The column of the best split, or -1.
    threshold: Floats
    missing_left: Flags
    left_codes: Ints2D  # For a categorical split, the 256-bit set of codes that go left.
    left_totals: Ints2D
    gain: Floats

    # Written by the boosting algorithm:
    seen: Floats2D  # `totals` in real amounts.
    vote: Indices  # The weight channel that the node favours.
    target: Indices  # A leaf adds `value` to the scores from this one on.
    value: Floats2D
    factor: Floats2D  # What a leaf multiplies its rows' weights by, per weight channel.

    def __init__(
        self, capacity: int, n_trees: int, channels: Channels, width: int, subsampled: bool
    ) -> None:
        self.n_trees, self.n_weights = n_trees, channels.n_weights
        self.curvature_channel, self.count_channel = channels.curvature, channels.count
        self.scale = np.ones((n_trees, channels.n))
        self.row_weight = np.zeros(n_trees)
        indices = np.zeros((7, capacity), np.int32)
        self.tree, self.parent, self.child, self.depth = indices[:4]
        self.feature, self.vote, self.target = indices[4:]
        self.key, self.n_rows, self.cover = np.zeros((3, capacity), np.int64)
        self.is_open, self.missing_left = np.zeros((2, capacity), bool)
        self.threshold, self.gain = np.zeros((2, capacity))
        self.totals, self.left_totals = np.zeros((2, capacity, channels.n), np.int64)
        self.full_totals = np.zeros_like(self.totals) if subsampled else self.totals
        self.left_codes = np.zeros((capacity, 4), np.int64)
        self.seen = np.zeros((capacity, channels.n_weights + channels.has_curvature))
        self.value = np.zeros((capacity, width))
        self.factor = np.zeros((capacity, channels.n_weights))

    @inline
    def mass(self, node: int, channel: int) -> float:
        """The real weight of all a leaf's rows in one channel."""
        return self.full_totals[node, channel] * self.scale[self.tree[node], channel]  # type: ignore[no-any-return]
