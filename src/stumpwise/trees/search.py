"""Finds a node's best split from its histogram, whoever built that."""

import numpy as np

from stumpwise.data.bins import Bins, midpoint
from stumpwise.kernels.buffers import Flags, Indices, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.categories import CategorySearch
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.scanner import SCAN_SLOTS, Scanner, rated_gain

WHOLE_SLOT = 2**31 - 1
MAX_COLUMNS = 2**23


@inline
def place_of(column: int, missing_left: bool, code: int, detail: int) -> int:
    """A split as one integer; among equally good splits the least wins.

    A numeric split sends codes below `code` left, and of that slot's rows the `detail` lowest.
    A categorical one sends left the first `code` categories, in the order given by class `detail`.
    """
    return (column << 40) | (int(missing_left) << 39) | (code << 31) | detail


@inline
def parts_of(place: int) -> tuple[int, bool, int, int]:
    return place >> 40, (place >> 39) & 1 == 1, (place >> 31) & 255, place & WHOLE_SLOT


@inline
def offer(best: Ints, rated: int, place: int) -> None:
    """Keep the better of the split in `best`, a pair of rating and place, and this one."""
    if rated > best[0] or (rated == best[0] and place < best[1]):
        best[0], best[1] = rated, place


class Search(Struct):
    """One thread's search for splits between slots."""

    nodes: Nodes
    bins: Bins
    scanner: Scanner
    categories: CategorySearch

    def __init__(self, bins: Bins, scanner: Scanner) -> None:
        self.nodes, self.bins, self.scanner = scanner.nodes, bins, scanner
        if bins.categorical.any():
            self.categories = CategorySearch(scanner)

    @inline
    def is_filled(self, histogram: Ints2D, slot: int) -> bool:
        """Whether the node in focus has rows in a slot."""
        amount = 0
        for channel in self.scanner.classes[: self.scanner.n_classes]:
            amount |= histogram[channel, slot]
        return amount > 0

    @kernel
    def rate_columns(
        self, histogram: Ints2D, first: int, stop: int, allowed: Flags, best: Ints, bounds: Ints
    ) -> None:
        """Offer the columns' splits to `best`, and fill their `bounds` unless that is empty."""
        offsets, categorical = self.bins.offsets, self.bins.categorical
        while first < stop:
            end = first + 1
            if allowed[first] and categorical[first]:
                categories = self.categories
                rated = categories.rate(histogram, offsets[first], offsets[end])
                offer(best, rated, place_of(first, False, categories.n_left, categories.channel))
            elif allowed[first]:
                while end < stop and offsets[end + 1] - offsets[first] <= SCAN_SLOTS:
                    if categorical[end] or not allowed[end]:
                        break
                    end += 1
                self.rate_numeric(histogram, first, offsets[first : end + 1], best, bounds)
            first = end

    @kernel
    def rate_numeric(
        self, histogram: Ints2D, first: int, offsets: Indices, best: Ints, bounds: Ints
    ) -> None:
        scanner, start, has_missing = self.scanner, offsets[0], False
        for slot in offsets[: len(offsets) - 1]:
            has_missing |= self.is_filled(histogram, slot)
        for missing_left in range(1 + has_missing):
            cut = scanner.scan(histogram, offsets, missing_left == 1, len(bounds) > 0)
            column = 0
            while offsets[column + 1] <= start + cut:
                column += 1
            code = start + cut - offsets[column]
            place = place_of(first + column, missing_left == 1, code, WHOLE_SLOT)
            offer(best, scanner.ratings[cut], place)
            kept, found = bounds[start : offsets[len(offsets) - 1]], scanner.bounds
            for i in range(len(kept)):
                kept[i] = max(found[i], kept[i] * missing_left)

    @kernel
    def record(self, node: int, histogram: Ints2D, best: Ints, exact: bool) -> None:
        """Write the split to the node in focus. Of a slot that is cut, no rows are counted yet."""
        nodes, scanner = self.nodes, self.scanner
        column, missing_left, code, detail = parts_of(best[1])
        start, stop = self.bins.offsets[column], self.bins.offsets[column + 1]
        nodes.feature[node], nodes.missing_left[node] = column, missing_left
        nodes.gain[node] = rated_gain(best[0]) * scanner.gain_unit
        left_totals = nodes.left_totals[node]
        for channel in range(len(left_totals)):
            left_totals[channel] = 0
        if self.bins.categorical[column]:
            self.categories.record(node, histogram, start, stop, code, detail)
            return
        for channel in range(len(left_totals)):
            if scanner.totals[channel] > 0:
                amounts, total = histogram[channel], 0
                for slot in range(start + 1 - missing_left, start + code + (detail == WHOLE_SLOT)):
                    total += amounts[slot]
                left_totals[channel] = total
        following = self.next_filled(histogram, start + code, stop)
        if following == stop:
            nodes.threshold[node] = np.inf
        elif exact:  # The `Refiner` mends this where either slot holds several values.
            nodes.threshold[node] = midpoint(
                self.bins.values[start + code], self.bins.values[following]
            )
        else:  # Every edge up to the next filled slot splits the rows alike: take the middle one.
            nodes.threshold[node] = self.bins.edges[(start + code + following - 1) >> 1]

    @kernel
    def next_filled(self, histogram: Ints2D, slot: int, stop: int) -> int:
        slot += 1
        while slot < stop and not self.is_filled(histogram, slot):
            slot += 1
        return slot

    @kernel
    def route_unseen(self, node: int, histogram: Ints2D) -> None:
        """Missing values, if the node saw none, and absent categories follow the heavier side."""
        nodes, scanner = self.nodes, self.scanner
        column = nodes.feature[node]
        start, stop = self.bins.offsets[column], self.bins.offsets[column + 1]
        share = 0.0
        for channel in scanner.classes[: scanner.n_classes]:
            share += nodes.left_totals[node, channel] * scanner.scale[channel]
        if nodes.curvature_channel >= 0:
            curvature = nodes.curvature_channel
            share = nodes.left_totals[node, curvature] * scanner.scale[curvature]
        if not self.is_filled(histogram, start):
            nodes.missing_left[node] = share > 0.5 + 1e-12
        if self.bins.categorical[column] and nodes.missing_left[node]:
            for code in range(stop - start):
                if not self.is_filled(histogram, start + code):
                    nodes.left_codes[node, code >> 6] |= 1 << (code & 63)
