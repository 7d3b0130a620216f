"""Exact splits: looks inside the few slots whose bound could beat the best cut between slots."""

import numpy as np

from stumpwise.data.bins import midpoint
from stumpwise.data.table import Table
from stumpwise.kernels.buffers import Flags, Indices, Indices2D, Ints, Ints2D, Ints3D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import BLOCK, bytes_between, lowest_bit, prefetch, without_lowest_bit
from stumpwise.kernels.sorting import Sorter
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.local.partition import Partition
from stumpwise.trees.search import WHOLE_SLOT, Search, offer, parts_of, place_of

_POSITION = 2**31 - 1  # A sorted row is its position, plus the sign bit where a new value begins.
_NEW_VALUE = -(2**31)
_RUNS = 32  # Sorted rows are rated in about this many runs, and promising runs again.
_LEVELS = 8  # 32 ** 7 is more rows than there can be.


class SortedSlots(Struct):
    """The sorted rows of the slots that a fit has looked into at its roots, kept for later rounds.

    `rows` also ends with a stretch for each thread, for slots of other nodes.
    """

    rows: Indices
    start: Ints  # Per slot: where its rows are, or -1.
    length: Indices
    column_end: Ints  # Per column: where its next slot will go.
    mixed_columns: Indices  # Those that have slots of more than one value.
    is_kept: bool
    scratch_start: int
    scratch_length: int

    def __init__(self, table: Table, is_kept: bool, n_threads: int) -> None:
        """`is_kept` is false where roots hold other rows in each round."""
        bins, self.is_kept = table.bins, is_kept
        n_mixed = np.add.reduceat(np.isnan(bins.values), bins.offsets[:-1], dtype=np.int64) - 1
        self.mixed_columns = np.flatnonzero(n_mixed).astype(np.int32)
        room = table.most_rows_to_sort() * (n_mixed > 0) * is_kept
        self.column_end = np.cumsum(room) - room
        self.scratch_start, self.scratch_length = room.sum(), table.matrix.n_rows
        self.rows = np.empty(self.scratch_start + n_threads * self.scratch_length, np.int32)
        self.start = np.full(bins.n_slots, -1)
        self.length = np.empty(bins.n_slots, np.int32)


class Refiner(Struct):
    """One thread's scratch. Works on the scanner's node."""

    search: Search
    partition: Partition
    table: Table
    slots: SortedSlots
    sorter: Sorter
    thread: int
    first: int  # The sorted slot in hand is `slots.rows[first:stop]`.
    stop: int
    runs: Ints3D  # Per level, a histogram of runs. Its slot 0 is all that lies before them.
    run_ends: Indices2D
    run_bounds: Ints2D
    run_totals: Ints
    offsets: Indices

    def __init__(
        self, search: Search, partition: Partition, slots: SortedSlots, thread: int
    ) -> None:
        self.search, self.partition, self.table = search, partition, partition.table
        self.slots, self.thread = slots, thread
        self.sorter = Sorter(slots.scratch_length + 1)
        self.runs = np.empty((_LEVELS, partition.nodes.totals.shape[1], 2 * _RUNS + 2), np.int64)
        self.run_ends = np.empty((_LEVELS, 2 * _RUNS + 2), np.int32)
        self.run_bounds = np.empty((_LEVELS, 2 * _RUNS + 2), np.int64)
        self.run_totals = np.zeros(self.runs.shape[1], np.int64)
        self.offsets = np.zeros(2, np.int32)

    @kernel
    def sort_slot(self, node: int, column: int, code: int, may_keep: bool) -> None:
        """Take in hand the node's rows in one slot, in the order of their values."""
        table, slots, partition, sorter = self.table, self.slots, self.partition, self.sorter
        slot = table.bins.offsets[column] + code
        is_root = slots.is_kept and partition.nodes.parent[node] < 0
        if is_root and slots.start[slot] >= 0:
            self.first, self.stop = slots.start[slot], slots.start[slot] + slots.length[slot]
            return
        codes, items, keys = partition.column_codes(column, self.thread), sorter.items, sorter.keys
        n = 0
        for entry in range(partition.start[node], partition.stop[node]):
            at = partition.blocks[entry] * BLOCK
            mask = bytes_between(codes, at, code, code) & partition.masks[entry]
            items[n] = at + lowest_bit(mask)
            n += mask != 0
            mask = without_lowest_bit(mask)
            while mask:
                items[n] = at + lowest_bit(mask)
                n, mask = n + 1, without_lowest_bit(mask)
        rows = sorter.spare_items[:n]
        for i in range(n):
            rows[i] = table.layout.source[items[i]]
        table.matrix.load_keys(rows, column, keys)
        sorter.sort(n)
        first = slots.scratch_start + self.thread * slots.scratch_length
        if is_root and may_keep:
            first = slots.start[slot] = slots.column_end[column]
            slots.length[slot] = n
            slots.column_end[column] += n
        for i in range(n):
            is_new = i == 0 or keys[i] != keys[i - 1]
            slots.rows[first + i] = items[i] | (_NEW_VALUE if is_new else 0)
        self.first, self.stop = first, first + n

    @inline
    def value_at(self, index: int, column: int) -> float:
        row = self.table.layout.source[self.slots.rows[index] & _POSITION]
        return self.table.matrix.value(row, column)

    @kernel
    def add_sorted(self, tree: int, first: int, stop: int, totals: Ints) -> None:
        """Add sorted rows to each channel of `totals`."""
        state, nodes = self.partition.state, self.partition.nodes
        rows, weights, groups = self.slots.rows, state.weights[tree], state.layout.block_group
        if nodes.n_weights == 2:  # Sums in registers: adding to memory is a chain of stalls.
            both = second = 0
            group, ends = tree if nodes.n_trees > 1 else 1, state.layout.group_ends
            low, high = BLOCK * ends[group - 1] if group else 0, BLOCK * ends[group]
            for i in range(first, stop):
                prefetch(weights, rows[min(i + 40, self.stop - 1)] & _POSITION)
                position = rows[i] & _POSITION
                amount = state.units(weights[position], position)
                both += amount
                second += amount * ((low <= position) & (position < high))
            totals[0] += both - second
            totals[1] += second
        else:
            for i in range(first, stop):
                position = rows[i] & _POSITION
                totals[groups[position >> 6]] += state.units(weights[position], position)
        for i in range(first, stop if nodes.curvature_channel >= 0 else first):
            position = rows[i] & _POSITION
            amount = state.units(state.curvature[tree, position], position)
            totals[nodes.curvature_channel] += amount
        for i in range(first, stop if nodes.count_channel >= 0 else first):
            amount = state.copies[rows[i] & _POSITION] if state.counts_are_copies else 1
            totals[nodes.count_channel] += amount

    @kernel
    def refine(
        self, node: int, histogram: Ints2D, first: int, stop: int, allowed: Flags, best: Ints
    ) -> None:
        """Offer `best` the cuts inside the slots of a range of columns."""
        bins, bounds = self.table.bins, histogram[len(histogram) - 1]
        for column in self.slots.mixed_columns:
            if not (first <= column < stop and allowed[column]):
                continue
            start, most = bins.offsets[column], 0
            own, values = bounds[start : bins.offsets[column + 1]], bins.values[start:]
            for code in range(1, len(own)):
                most = max(most, own[code] if np.isnan(values[code]) else 0)
            for code in range(1, len(own) if most >= max(best[0], 1) else 0):
                needed = best[0] + (place_of(column, False, code, 0) >= best[1])  # Ties go earlier.
                if own[code] >= needed and np.isnan(values[code]):
                    self.refine_slot(node, histogram, column, code, best)

    @kernel
    def refine_slot(self, node: int, histogram: Ints2D, column: int, code: int, best: Ints) -> None:
        search, start = self.search, self.table.bins.offsets[column]
        if not search.is_filled(histogram, start + code):
            return
        self.sort_slot(node, column, code, True)
        for missing_left in range(1 + search.is_filled(histogram, start)):
            for channel in range(self.runs.shape[1]):
                amounts, before = histogram[channel], 0
                if search.scanner.totals[channel] > 0:
                    for slot in range(start + 1 - missing_left, start + code):
                        before += amounts[slot]
                self.runs[0, channel, 0] = before
            place = place_of(column, missing_left == 1, code, 0)
            self.rate_runs(self.partition.nodes.tree[node], 0, self.first, self.stop, place, best)

    @kernel
    def rate_runs(
        self, tree: int, level: int, first: int, stop: int, place: int, best: Ints
    ) -> None:
        """Offer the cuts strictly inside a stretch of the slot in hand."""
        rows, scanner, runs = self.slots.rows, self.search.scanner, self.runs[level]
        ends, bounds, totals = self.run_ends[level], self.run_bounds[level], self.run_totals
        length, n, start = (stop - first + _RUNS - 1) // _RUNS, 0, first
        ends[0] = first - self.first
        while start < stop:
            # A run ends where a value does: within `length` rows, or after one long value.
            end = min(start + length, stop)
            while start < end < stop and rows[end] >= 0:
                end -= 1
            is_one_value = end == start
            while end == start or (end < stop and rows[end] >= 0):
                end += 1
            n += 1
            self.add_sorted(tree, start, end, totals)
            for channel in range(len(runs)):
                runs[channel, n], totals[channel] = totals[channel], 0
            ends[n], bounds[n] = end - self.first, not is_one_value and end - start > 1
            start = end
        self.offsets[1] = n + 1
        scanner.scan(runs, self.offsets, True, length > 1)
        for run in range(1, n + 1):
            bounds[run] *= scanner.bounds[run]
            if run < n:
                offer(best, scanner.ratings[run], place + ends[run])
        for run in range(1, n + 1):
            is_earlier = place + ends[run - 1] < best[1]
            if bounds[run] > best[0] or (bounds[run] == best[0] > 0 and is_earlier):
                for channel in range(len(runs)):
                    before = 0
                    for earlier in range(run):
                        before += runs[channel, earlier]
                    self.runs[level + 1, channel, 0] = before
                start, end = self.first + ends[run - 1], self.first + ends[run]
                self.rate_runs(tree, level + 1, start, end, place, best)

    @kernel
    def place_threshold(self, node: int, histogram: Ints2D, best: Ints) -> None:
        """Put a recorded split's threshold midway between the node's values on its two sides."""
        nodes, bins = self.partition.nodes, self.table.bins
        column, _, code, n_left = parts_of(best[1])
        start, stop = bins.offsets[column], bins.offsets[column + 1]
        if n_left != WHOLE_SLOT:
            self.sort_slot(node, column, code, False)
            cut = self.first + n_left
            self.add_sorted(nodes.tree[node], self.first, cut, nodes.left_totals[node])
            low, high = self.value_at(cut - 1, column), self.value_at(cut, column)
        else:
            following = self.search.next_filled(histogram, start + code, stop)
            if following == stop:
                return
            low, high = bins.values[start + code], bins.values[following]
            if np.isnan(low):
                self.sort_slot(node, column, code, False)
                low = self.value_at(self.stop - 1, column)
            if np.isnan(high):
                self.sort_slot(node, column, following - start, False)
                high = self.value_at(self.first, column)
        nodes.threshold[node] = midpoint(low, high)
