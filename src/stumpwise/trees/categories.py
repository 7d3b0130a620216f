"""Splits on a set of categories: order them by one class's share, then cut as if numeric."""

import numpy as np

from stumpwise.kernels.buffers import Floats, Indices, Ints2D
from stumpwise.kernels.sorting import Sorter, sort_key
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.scanner import Scanner, rated_gain, rating

# The best subset of many categories fits noise well. Beyond this many, the order is smoothed and
# the gain is charged for each further one, by a little more than chance would earn it.
FREE_CATEGORIES = 12
_CHARGE_PER_CATEGORY = 1.25
_SMOOTHING_ROWS = 10.0
_MOST_ORDERS = 32  # With more classes than this, only the heavier ones give an order.


class CategorySearch(Struct):
    """Works on the scanner's node. The missing value is one more category."""

    scanner: Scanner
    sorter: Sorter
    shares: Floats
    codes: Indices  # The codes that the node has rows in.
    n_codes: int
    ordered: Ints2D
    offsets: Indices
    channel: int  # What `rate` found: the class that gives the order,
    n_left: int  # and how many categories go left.

    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.sorter = scanner, Sorter(256)
        self.shares, self.codes = np.zeros(256), np.zeros(256, np.int32)
        self.ordered = np.zeros((len(scanner.totals), 257), np.int64)
        self.offsets = np.zeros(2, np.int32)

    @kernel
    def rate(self, histogram: Ints2D, start: int, stop: int) -> int:
        """The rating of the best split of the column in these slots."""
        scanner, best = self.scanner, 0
        self.list_codes(histogram, start, stop)
        if self.n_codes < 2:
            return 0
        needs_one_order = scanner.n_classes == 2 or self.n_codes == 2
        for channel in scanner.classes[: 1 if needs_one_order else scanner.n_classes]:
            share = scanner.totals[channel] * scanner.scale[channel]
            if scanner.n_classes > _MOST_ORDERS and share * scanner.n_classes < 0.999:
                continue
            self.order_by(histogram, start, channel)
            cut = scanner.scan(self.ordered, self.offsets, False, False)
            if scanner.ratings[cut] > best:
                best, self.channel, self.n_left = scanner.ratings[cut], channel, cut
        if best == 0 or self.n_codes <= FREE_CATEGORIES:
            return best
        gain = rated_gain(best)
        charge = scanner.chance_gain(_CHARGE_PER_CATEGORY * (self.n_codes - FREE_CATEGORIES))
        return rating(max(gain - charge, gain * 1e-4))

    @kernel
    def list_codes(self, histogram: Ints2D, start: int, stop: int) -> None:
        scanner, curvature = self.scanner, self.scanner.nodes.curvature_channel
        self.n_codes = 0
        for slot in range(start, stop):
            share = 0.0
            for channel in scanner.classes[: scanner.n_classes]:
                share += histogram[channel, slot] * scanner.scale[channel]
            if curvature >= 0:
                share = histogram[curvature, slot] * scanner.scale[curvature]
            if share > 0:
                self.codes[self.n_codes], self.shares[self.n_codes] = slot - start, share
                self.n_codes += 1

    @kernel
    def order_by(self, histogram: Ints2D, start: int, channel: int) -> None:
        """Sort the codes into `sorter.items`, and their sums into `ordered` from slot 1 on."""
        scanner, sorter, n = self.scanner, self.sorter, self.n_codes
        signed = scanner.nodes.curvature_channel >= 0
        scale = scanner.scale[channel]
        mean = (scanner.totals[channel] - (scanner.totals[1] if signed else 0)) * scale
        smoothing = _SMOOTHING_ROWS * scanner.row_share if n > FREE_CATEGORIES else 0.0
        for i in range(n):
            slot = start + self.codes[i]
            amount = (histogram[channel, slot] - (histogram[1, slot] if signed else 0)) * scale
            ratio = (amount + mean * smoothing) / (self.shares[i] + smoothing)
            # Single precision, so that equal ratios keep the order of their codes.
            sorter.keys[i], sorter.items[i] = sort_key(np.float32(ratio)), self.codes[i]  # type: ignore[arg-type]
        sorter.sort(n)
        for each in range(len(scanner.totals)):
            for i in range(n):
                self.ordered[each, i + 1] = histogram[each, start + sorter.items[i]]
        self.offsets[1] = n + 1

    @kernel
    def record(
        self, node: int, histogram: Ints2D, start: int, stop: int, n_left: int, channel: int
    ) -> None:
        nodes = self.scanner.nodes
        self.list_codes(histogram, start, stop)
        self.order_by(histogram, start, channel)
        for word in range(4):
            nodes.left_codes[node, word] = 0
        for i in range(n_left):
            code = self.sorter.items[i]
            nodes.left_codes[node, code >> 6] |= 1 << (code & 63)
            for each in range(len(self.scanner.totals)):
                if self.scanner.totals[each] > 0:
                    nodes.left_totals[node, each] += self.ordered[each, i + 1]
        nodes.missing_left[node] = nodes.left_codes[node, 0] & 1
