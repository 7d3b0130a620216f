"""On sparse tables, rates only the columns whose non-zeros weigh enough to give the best split."""

import numpy as np

from stumpwise.data.sparse_table import SparseTable
from stumpwise.kernels.buffers import Flags, Floats2D, Indices, Ints, Ints2D
from stumpwise.kernels.simd import BLOCK, above, at_most, lowest_bit, without_lowest_bit
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.scanner import SCAN_SLOTS, rated_gain
from stumpwise.trees.search import Search

_FIRST_FLOOR = 1 / 16
_HEADROOM, _MOST_EXCESS = 1.4, 3.0
_ROUNDING = 1e-10


class Screen(Struct):
    """One thread's scratch. Works on the scanner's node.

    A column's *share* is at least the node's weight in its non-zeros. For roots the shares are kept
    from round to round: each row is *credited* with somewhat more than its weight, and is visited
    again only once its weight has outgrown that or fallen far below it.
    """

    table: SparseTable
    search: Search
    partition: Partition
    shares: Floats2D  # Per tree, and then for any other node.
    credits: Floats2D
    # The columns of a batch, with their slots side by side so that one scan covers them:
    columns: Indices
    n_columns: int
    offsets: Indices
    sources: Indices  # Where each of those slots is in the histogram.
    zeros: Indices  # Which of them is each column's zero slot.
    gathered: Ints2D
    running: Ints  # The sum of a channel's slots before each.
    promise: Ints  # The most that a split of each could rate.

    def __init__(self, table: SparseTable, search: Search, partition: Partition) -> None:
        self.table, self.search, self.partition = table, search, partition
        self.shares = np.full((partition.nodes.n_trees + 1, len(table.features) + BLOCK), _ROUNDING)
        self.shares[:, : len(table.features)] += table.may_cut_zeros
        self.credits = np.zeros(partition.state.weights.shape)
        self.columns, self.offsets, self.sources, self.zeros = np.zeros((4, SCAN_SLOTS), np.int32)
        self.gathered = np.zeros((partition.nodes.totals.shape[1], SCAN_SLOTS + 8), np.int64)
        self.promise, self.running = np.zeros((2, SCAN_SLOTS + 1), np.int64)

    @kernel
    def rate_columns(
        self, histogram: Ints2D, first: int, stop: int, allowed: Flags, best: Ints, bounds: Ints
    ) -> None:
        """As `Search.rate_columns`, from the heaviest columns down. The rest get bounds of 0."""
        scanner, offsets = self.search.scanner, self.table.bins.offsets
        shares = self.shares[self.weigh(first, stop)]
        for slot in range(offsets[first], offsets[stop] if len(bounds) else 0):
            bounds[slot] = 0
        ceiling, floor = np.inf, _FIRST_FLOOR
        while floor < ceiling:
            for at in range(first, stop, BLOCK):
                mask = above(shares, at, floor) & at_most(shares, at, ceiling)
                while mask and at + lowest_bit(mask) < stop:
                    column, mask = at + lowest_bit(mask), without_lowest_bit(mask)
                    end = self.offsets[self.n_columns] + offsets[column + 1] - offsets[column]
                    if end > SCAN_SLOTS:
                        self.rate_batch(histogram, allowed, best, bounds)
                        end = offsets[column + 1] - offsets[column]
                    self.columns[self.n_columns], self.offsets[self.n_columns + 1] = column, end
                    self.n_columns += allowed[column]
            self.rate_batch(histogram, allowed, best, bounds)
            ceiling, gain = floor, rated_gain(best[0]) - _ROUNDING
            while floor > 1e-6 and floor > ceiling / 16 and scanner.most_gain(floor) >= gain:
                floor *= 0.9
            if floor <= 1e-6:
                floor = 0.0

    @kernel
    def rate_batch(self, histogram: Ints2D, allowed: Flags, best: Ints, bounds: Ints) -> None:
        """Scan the batch as a whole, and hand the search those columns that could win."""
        table, scanner, n = self.table, self.search.scanner, self.n_columns
        offsets, promise, has_missing = self.offsets[: n + 1], self.promise, False
        self.n_columns = 0
        for i in range(n):
            shift = table.bins.offsets[self.columns[i]] - offsets[i]
            self.zeros[i] = table.zero_slots[self.columns[i]] - shift
            for slot in range(offsets[i], offsets[i + 1]):
                self.sources[slot] = slot + shift
        for channel in range(len(scanner.totals) if n else 0):
            if scanner.totals[channel] > 0 or scanner.nodes.n_weights == 2:
                has_missing |= self.gather(histogram[channel], channel, n)
        for i in range(n):
            promise[i] = 0
        for missing_left in range(1 + has_missing if n else 0):
            scanner.scan(self.gathered, offsets, missing_left == 1, len(bounds) > 0)
            for i in range(n):
                values = table.bins.values[table.bins.offsets[self.columns[i]] :]
                for slot in range(offsets[i], offsets[i + 1]):
                    is_cut = (
                        len(bounds) > 0
                        and slot > offsets[i]
                        and np.isnan(values[slot - offsets[i]])
                    )
                    promise[i] = max(
                        promise[i], scanner.ratings[slot], scanner.bounds[slot] * is_cut
                    )
        for i in range(n):
            column = self.columns[i]
            if promise[i] >= max(best[0], 1) or table.bins.categorical[column]:
                start, stop = table.bins.offsets[column], table.bins.offsets[column + 1]
                for channel in range(len(scanner.totals)):
                    amounts = histogram[channel]
                    rest = scanner.totals[channel]
                    for slot in range(start, stop):
                        rest -= amounts[slot]
                    amounts[table.zero_slots[column]] += rest
                self.search.rate_columns(histogram, column, column + 1, allowed, best, bounds)

    @kernel
    def gather(self, amounts: Ints, channel: int, n: int) -> bool:
        """Copy a channel of the batch and fill its zero slots; return whether it has gaps."""
        # One flat loop: with one for each column, its mispredicted end would stall the reads.
        gathered, running, sources = self.gathered[channel], self.running, self.sources
        offsets, zeros, total, missing = self.offsets, self.zeros, 0, 0
        for slot in range(offsets[n]):
            gathered[slot] = amount = amounts[sources[slot]]
            running[slot + 1] = total = total + amount
        whole = self.search.scanner.totals[channel]
        for i in range(n):
            gathered[zeros[i]] += whole - (running[offsets[i + 1]] - running[offsets[i]])
            missing |= gathered[offsets[i]]
        return missing != 0

    @kernel
    def weigh(self, first: int, stop: int) -> int:
        """Bring a line of `shares` up to date for the node, and return which."""
        scanner, partition, table = self.search.scanner, self.partition, self.table
        node, nodes, state = scanner.node, scanner.nodes, partition.state
        tree, cells = nodes.tree[node], nodes.n_rows[node] * table.cells_per_row
        is_worthwhile = cells < 2 * len(table.bins.values) * scanner.n_classes
        is_worthwhile &= scanner.most_gain(0.0) < np.inf
        is_kept = is_worthwhile and nodes.parent[node] < 0
        line = tree if is_kept else nodes.n_trees
        shares, credits, columns = self.shares[line], self.credits[tree], table.row_columns
        for column in range(first, first if is_kept else stop):
            shares[column] = table.may_cut_zeros[column] | (not is_worthwhile)
        for entry in range(partition.start[node], partition.stop[node] if is_worthwhile else 0):
            block, mask = partition.blocks[entry], partition.masks[entry]
            scale = scanner.scale[state.channel(tree, state.layout.block_group[block])]
            while mask:
                position, mask = block * BLOCK + lowest_bit(mask), without_lowest_bit(mask)
                change = share = state.units(state.weights[tree, position], position) * scale
                if is_kept:
                    if share <= credits[position] <= _MOST_EXCESS * share + 0.02 / len(credits):
                        continue
                    change, credits[position] = (
                        _HEADROOM * share - credits[position],
                        _HEADROOM * share,
                    )
                row = state.layout.source[position]
                for index in range(table.row_starts[row], table.row_starts[row + 1]):
                    shares[columns[index]] += change
        return line
