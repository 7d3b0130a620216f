"""The split criteria. Amounts are shares of the node, so they sum to 1."""

import numpy as np

from stumpwise.kernels.buffers import Indices, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel
from stumpwise.trees.scanner import TINY, Scanner, bound_rating, rating


class Gini(Scanner):
    """With two classes this is also least squares on labels of -1 and +1."""

    @inline
    def fold(self, folded: float, share: float) -> float:
        return folded + share * share

    @inline
    def side_impurity(self, folded: float, share: float) -> float:
        return share - folded / (share + TINY)

    @inline
    def two_class_gain(self, left_0: float, left_1: float, right_0: float, right_1: float) -> float:
        cross = left_0 * right_1 - left_1 * right_0
        return 2 * cross * cross / ((left_0 + left_1) * (right_0 + right_1) + TINY)

    @kernel
    def most_gain(self, share: float) -> float:
        rarest = 1.0  # The best such side holds only the rarest class.
        for channel in self.classes[: self.n_classes]:
            rarest = min(rarest, self.totals[channel] * self.scale[channel])
        return share * (2 - 2 * rarest - self.impurity) / (1 - share)

    @kernel
    def tighten_bounds(self, histogram: Ints2D, start: int, n: int) -> None:
        # With p the node's class shares and D = left - p sum(left), the gain is |D|^2 over the
        # product of the sides' shares. Inside a slot that holds b, D is no further from the mean
        # of its two ends than (|b| + |p| sum(b)) / 2.
        sums, bounds, impurity = self.sums, self.bounds, self.impurity
        left, right, on_left, on_right, squares = sums[0], sums[1], sums[2], sums[3], sums[4]
        for i in range(n):
            squares[i] = 0.0
            gain = max(impurity - (on_left[i] + on_right[i]), 0.0) + 1e-15
            on_left[i] = np.sqrt(gain * left[i] * right[i])
        for channel in self.classes[: self.n_classes]:
            amounts, scale = histogram[channel][start:], self.scale[channel]
            for i in range(n):
                squares[i] += (amounts[i] * scale) ** 2
        length_of_p = np.sqrt(max(1 - impurity, 0.0))
        for i in range(n - 1):
            inside, length = left[i + 1] - left[i], np.sqrt(squares[i + 1])
            reach = (on_left[i] + on_left[i + 1] + length + length_of_p * inside) / 2
            sides = min(left[i] * right[i], left[i + 1] * right[i + 1])
            bounds[i + 1] = min(bounds[i + 1], bound_rating(reach * reach / (sides + TINY)))


class Entropy(Scanner):
    @inline
    def fold(self, folded: float, share: float) -> float:
        return folded + share * log(share)

    @inline
    def side_impurity(self, folded: float, share: float) -> float:
        return share * log(share) - folded

    @kernel
    def chance_gain(self, freedom: float) -> float:
        return freedom * self.row_share / 2

    @kernel
    def most_gain(self, share: float) -> float:
        return -share * log(share) - (1 - share) * log(1 - share)


class Error(Scanner):
    """Weighted misclassification, each side voting for its heaviest class."""

    @inline
    def fold(self, folded: float, share: float) -> float:
        return max(folded, share)

    @inline
    def side_impurity(self, folded: float, share: float) -> float:
        return share - folded

    @kernel
    def chance_gain(self, freedom: float) -> float:
        return np.sqrt(freedom * self.row_share) / 2  # type: ignore[no-any-return]

    @kernel
    def most_gain(self, share: float) -> float:
        return share


class OpposedError(Error):
    """The textbook stump: two classes, and sides that vote for different ones."""

    @inline
    def two_class_gain(self, left_0: float, left_1: float, right_0: float, right_1: float) -> float:
        return abs((left_1 - left_0) - (right_1 - right_0)) / 2

    @kernel
    def most_gain(self, share: float) -> float:
        return share + (0.5 - self.impurity)


class Normalizer(Scanner):
    """Schapire and Singer's Z, the sum over the sides of 2 sqrt(W+ W-). Two classes only."""

    @inline
    def two_class_gain(self, left_0: float, left_1: float, right_0: float, right_1: float) -> float:
        whole = np.sqrt((left_0 + right_0) * (left_1 + right_1))
        return 2 * (whole - (np.sqrt(left_0 * left_1) + np.sqrt(right_0 * right_1)))  # type: ignore[no-any-return]

    @kernel
    def chance_gain(self, freedom: float) -> float:
        product = self.totals[0] * self.scale[0] * self.totals[1] * self.scale[1]
        return freedom * self.row_share * np.sqrt(product)  # type: ignore[no-any-return]

    @kernel
    def most_gain(self, share: float) -> float:
        first, second = self.totals[0] * self.scale[0], self.totals[1] * self.scale[1]
        rest = max(first * second - share * max(first, second), 0.0)
        return 2 * (np.sqrt(first * second) - np.sqrt(rest))  # type: ignore[no-any-return]


class LeastSquares(Scanner):
    """The Newton gain, G^2 / H summed over the sides; G is channel 1 less channel 0."""

    @kernel
    def chance_gain(self, freedom: float) -> float:
        return freedom * self.row_share

    @kernel
    def rate_two(self, histogram: Ints2D, offsets: Indices, first_left: bool, bound: bool) -> None:
        n = offsets[len(offsets) - 1] - offsets[0]
        for channel in range(3):
            self.accumulate(histogram[channel], offsets, first_left, self.left[channel])
        down, up, curve = self.left[0], self.left[1], self.left[2]
        ratings, bounds = self.ratings, self.bounds
        all_down, all_up, all_curve = self.totals[0], self.totals[1], self.totals[2]
        scale, curve_scale = self.scale[0], self.scale[2]  # Both signs share one unit.
        excess, sides = self.sums[0], self.sums[1]
        for i in range(n):
            left, right = up[i] - down[i], (all_up - up[i]) - (all_down - down[i])
            left_curve, right_curve = curve[i] * curve_scale, (all_curve - curve[i]) * curve_scale
            excess[i] = (left * right_curve - right * left_curve) * scale
            sides[i] = left_curve * right_curve
            ratings[i] = rating(excess[i] * excess[i] / sides[i]) if sides[i] > 0 else 0
        # The excess is G_left - mean H_left. Inside a slot it can rise by no more than the slot's
        # positive terms, nor fall by more than its negative ones.
        mean = (all_up - all_down) * scale
        for i in range(n - 1 if bound else 0):
            drift = mean * (curve[i + 1] - curve[i]) * curve_scale
            high = excess[i] + (up[i + 1] - up[i]) * scale + max(-drift, 0.0)
            low = excess[i] - (down[i + 1] - down[i]) * scale - max(drift, 0.0)
            reach = max(high * high, low * low)
            bounds[i + 1] = bound_rating(reach / (min(sides[i], sides[i + 1]) + TINY))


CRITERIA: dict[str, type[Scanner]] = {
    "gini": Gini,
    "entropy": Entropy,
    "error": Error,
    "opposed_error": OpposedError,
    "normalizer": Normalizer,
    "squared_error": LeastSquares,
}
