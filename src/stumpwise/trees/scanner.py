"""Rates every cut of a histogram, and bounds what a cut inside each slot could reach."""

import numpy as np

from stumpwise.kernels.buffers import Floats, Floats2D, Indices, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import bits_to_float, float_to_bits
from stumpwise.kernels.structs import Struct, kernel, kernel_per_class
from stumpwise.trees.nodes import Nodes

SCAN_SLOTS = 512  # The most slots in one scan; its scratch then stays in the fastest cache.
UNBOUNDED = 2**63 - 1
TINY = 1e-300  # Keeps 0 / 0 out of bounds at empty corners.
_GRID = 96.0
_ROUNDING = 2e-15


@inline
def rating(gain: float) -> int:
    """A gain as a positive integer, in steps of 2**-46, so that rounding cannot break a tie.

    Gains are shares of the node's weight. A rating of 0 marks a cut that is not allowed.
    """
    return float_to_bits(gain + _GRID)  # type: ignore[no-any-return]


@inline
def bound_rating(gain: float) -> int:
    return rating(gain + _ROUNDING)


@inline
def rated_gain(rated: int) -> float:
    return max(bits_to_float(rated) - _GRID, 0.0)


class Scanner(Struct):
    """One thread's scratch for rating cuts. Each criterion is a subclass: see `criteria`.

    Cut `i` sends slots up to and including `i` to the left.
    """

    nodes: Nodes
    min_rows: int
    ratings: Ints
    bounds: Ints
    left: Ints2D  # Running sums of up to three channels.
    sums: Floats2D  # Per cut, sums over many classes; the rows are named in `rate_many`.

    # The node in focus:
    node: int
    totals: Ints
    scale: Floats  # Turns each channel's integers into shares of the node.
    classes: Indices  # The weight channels that the node has rows in.
    n_classes: int
    gain_unit: float  # Turns a gain back from a share into a real amount.
    row_share: float  # The share of one typical row.
    impurity: float

    def __init__(self, nodes: Nodes, min_rows: int) -> None:
        self.nodes, self.min_rows = nodes, min_rows
        integers = np.zeros((5, SCAN_SLOTS), np.int64)
        self.ratings, self.bounds, self.left = integers[0], integers[1], integers[2:]
        self.sums = np.zeros((5, SCAN_SLOTS + 8))
        self.totals = np.zeros(nodes.totals.shape[1], np.int64)
        self.scale = np.zeros(nodes.totals.shape[1])
        self.classes = np.zeros(nodes.n_weights, np.int32)

    @inline
    def fold(self, folded: float, share: float) -> float:
        """Take one more class into what `side_impurity` needs to know of a side."""
        return folded

    @inline
    def side_impurity(self, folded: float, share: float) -> float:
        """A side's impurity times its share. Concave, and never falls as rows are added."""
        return 0.0

    @inline
    def two_class_gain(self, left_0: float, left_1: float, right_0: float, right_1: float) -> float:
        left = self.side_impurity(self.fold(self.fold(0.0, left_0), left_1), left_0 + left_1)
        right = self.side_impurity(self.fold(self.fold(0.0, right_0), right_1), right_0 + right_1)
        return self.impurity - (left + right)

    @kernel
    def chance_gain(self, freedom: float) -> float:
        """About what a split with so many free choices would gain on rows of pure noise."""
        return freedom * self.row_share * self.impurity

    @kernel
    def most_gain(self, share: float) -> float:
        """A bound on the gain of any split with at most this share on one side."""
        return np.inf

    @kernel_per_class
    def focus(self, node: int) -> None:
        """Prepare to rate the cuts of `node`."""
        nodes, totals, self.node = self.nodes, self.totals, node
        scale, weight, n_classes = nodes.scale[nodes.tree[node]], 0.0, 0
        for channel in range(len(totals)):
            totals[channel] = nodes.totals[node, channel]
        for channel in range(nodes.n_weights):
            weight += totals[channel] * scale[channel]
            self.classes[n_classes] = channel
            n_classes += totals[channel] > 0 or nodes.n_weights == 2
        folded = 0.0
        for channel in self.classes[:n_classes]:
            self.scale[channel] = scale[channel] / weight
            folded = self.fold(folded, totals[channel] * self.scale[channel])
        self.n_classes, self.impurity = n_classes, self.side_impurity(folded, 1.0)
        self.gain_unit = weight
        if nodes.curvature_channel >= 0:
            curvature = totals[nodes.curvature_channel]
            self.scale[nodes.curvature_channel] = 1 / curvature
            self.gain_unit *= weight / (curvature * scale[nodes.curvature_channel])
        self.row_share = nodes.row_weight[nodes.tree[node]] / self.gain_unit

    @kernel
    def scan(self, histogram: Ints2D, offsets: Indices, first_left: bool, bound: bool) -> int:
        """Fill `ratings`, and `bounds` if asked, for neighbouring columns; return the best cut.

        `offsets` are the columns' first slots, and then the end. Each first slot, which holds the
        missing values, goes left or right as a whole. Cuts are counted from `offsets[0]`.
        """
        n = offsets[len(offsets) - 1] - offsets[0]
        if self.n_classes == 2:
            self.rate_two(histogram, offsets, first_left, bound)
        else:
            self.rate_many(histogram, offsets, first_left, bound)
        if self.nodes.count_channel >= 0:
            self.forbid_small_sides(histogram, offsets, first_left)
        ratings, best, cut = self.ratings, 0, n
        for i in range(n):
            best = max(best, ratings[i])
        for i in range(n):
            cut = min(cut, i if ratings[i] == best else n)
        return cut  # type: ignore[no-any-return]

    @kernel
    def accumulate(self, amounts: Ints, offsets: Indices, first_left: bool, left: Ints) -> None:
        """Write the running sum of `amounts` within each column to `left`."""
        start = offsets[0]
        for column in range(len(offsets) - 1):
            first = offsets[column]
            total = left[first - start] = amounts[first] if first_left else 0
            for slot in range(first + 1, offsets[column + 1]):
                total += amounts[slot]
                left[slot - start] = total

    @kernel_per_class
    def rate_two(self, histogram: Ints2D, offsets: Indices, first_left: bool, bound: bool) -> None:
        n = offsets[len(offsets) - 1] - offsets[0]
        ratings, bounds, left_0, left_1 = self.ratings, self.bounds, self.left[0], self.left[1]
        class_0, class_1 = self.classes[0], self.classes[1]
        self.accumulate(histogram[class_0], offsets, first_left, left_0)
        self.accumulate(histogram[class_1], offsets, first_left, left_1)
        total_0, total_1 = self.totals[class_0], self.totals[class_1]
        scale_0, scale_1 = self.scale[class_0], self.scale[class_1]
        for i in range(n):
            a, b = left_0[i], left_1[i]
            c, d = total_0 - a, total_1 - b
            gain = self.two_class_gain(a * scale_0, b * scale_1, c * scale_0, d * scale_1)
            ratings[i] = rating(gain) if (a | b > 0) & (c | d > 0) else 0
        # The gain is convex, and a cut inside slot i has its left sums in the box between cuts
        # i - 1 and i. Those two corners are rated already; these are the other two.
        for i in range(n - 1 if bound else 0):
            a_low, a_high, b_low, b_high = left_0[i], left_0[i + 1], left_1[i], left_1[i + 1]
            one = self.two_class_gain(
                a_high * scale_0,
                b_low * scale_1,
                (total_0 - a_high) * scale_0,
                (total_1 - b_low) * scale_1,
            )
            other = self.two_class_gain(
                a_low * scale_0,
                b_high * scale_1,
                (total_0 - a_low) * scale_0,
                (total_1 - b_high) * scale_1,
            )
            bounds[i + 1] = max(bound_rating(one), bound_rating(other))

    @kernel_per_class
    def rate_many(self, histogram: Ints2D, offsets: Indices, first_left: bool, bound: bool) -> None:
        n = offsets[len(offsets) - 1] - offsets[0]
        left, sums = self.left[0], self.sums
        left_share, right_share, on_left, on_right = sums[0], sums[1], sums[2], sums[3]
        for i in range(n):
            left_share[i] = right_share[i] = on_left[i] = on_right[i] = 0.0
        for channel in self.classes[: self.n_classes]:
            self.accumulate(histogram[channel], offsets, first_left, left)
            total, scale = self.totals[channel], self.scale[channel]
            for i in range(n):
                a, b = left[i] * scale, (total - left[i]) * scale
                left_share[i] += a
                right_share[i] += b
                on_left[i], on_right[i] = self.fold(on_left[i], a), self.fold(on_right[i], b)
        ratings, bounds, impurity = self.ratings, self.bounds, self.impurity
        for i in range(n):
            a = on_left[i] = self.side_impurity(on_left[i], left_share[i])
            b = on_right[i] = self.side_impurity(on_right[i], right_share[i])
            is_split = (left_share[i] > 0) & (right_share[i] > 0)
            ratings[i] = rating(impurity - (a + b)) if is_split else 0
        if bound:
            # No cut inside a slot does better than dropping the slot's rows altogether.
            for i in range(n - 1):
                bounds[i + 1] = bound_rating(impurity - (on_left[i] + on_right[i + 1]))
            self.tighten_bounds(histogram, offsets[0], n)

    @kernel
    def tighten_bounds(self, histogram: Ints2D, start: int, n: int) -> None:
        """Lower the bounds of `rate_many`, where the criterion knows how."""

    @kernel
    def forbid_small_sides(self, histogram: Ints2D, offsets: Indices, first_left: bool) -> None:
        channel, left = self.nodes.count_channel, self.left[0]
        self.accumulate(histogram[channel], offsets, first_left, left)
        least, most = self.min_rows, self.totals[channel] - self.min_rows
        before = 0
        for i in range(offsets[len(offsets) - 1] - offsets[0]):
            if not least <= left[i] <= most:
                self.ratings[i] = 0
            if left[i] < least or before > most:
                self.bounds[i] = 0
            elif before < least or left[i] > most:
                self.bounds[i] = UNBOUNDED  # Bounds assume that both ends of a slot were rated.
            before = left[i]
