"""Where each column's values are cut into at most 255 bins.

A column's bins are its *slots* in a histogram, and a value's *code* is its slot within the column.
Code 0 is for missing values. A categorical column has one code per category after that.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.holdout import least_distinct
from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Flags, Floats, Floats2D, Indices
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.structs import Struct, kernel

MAX_BINS = 255
SAMPLE_ROWS = 20_000  # Edges that become thresholds are taken from this many distinct rows.


@inline
def midpoint(low: float, high: float) -> float:
    """A threshold with `low <= threshold < high`, halfway if floats allow."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


class Bins(Struct):
    """Column `c` owns slots `offsets[c]` up to `offsets[c + 1]`."""

    offsets: Indices
    edges: Floats  # The largest value that a slot takes: NaN for code 0, infinity for the last.
    values: Floats  # The one value that a slot's rows hold, or NaN where they may differ.
    categorical: Flags

    def __init__(
        self, n_codes: NDArray[Any], edges: Floats, values: Floats, categorical: Flags
    ) -> None:
        self.offsets = np.concatenate([[0], np.cumsum(n_codes)]).astype(np.int32)
        self.edges = edges
        self.values = values
        self.categorical = categorical

    def __reduce__(self) -> Any:
        return Bins, (np.diff(self.offsets), self.edges, self.values, self.categorical)

    @property
    def n_slots(self) -> int:
        return len(self.values)

    def have_edges(self, columns: NDArray[Any], thresholds: Floats) -> bool:
        """Whether each threshold is an edge of its column. -1 and NaN stand for other splits."""
        edges = set(
            zip(
                np.arange(len(self.categorical)).repeat(np.diff(self.offsets)),
                self.edges,
                strict=True,
            )
        )
        asked = (columns >= 0) & ~np.isnan(thresholds)
        return edges.issuperset(zip(columns[asked], thresholds[asked], strict=True))

    @inline
    def code(self, column: int, value: float) -> int:
        """The code of a value that is not missing."""
        start = self.offsets[column]
        low, high = start + 1, self.offsets[column + 1] - 1
        while low < high:
            middle = (low + high) >> 1
            if self.edges[middle] >= value:
                high = middle
            else:
                low = middle + 1
        return low - start  # type: ignore[no-any-return]


class Cutter(Struct):
    """Cuts sorted samples of columns into bins of about equal weight."""

    n_bins: int
    most_distinct: int  # A column with no more values than this gets a bin for each.
    narrow_tails: bool

    def __init__(self, n_bins: int, most_distinct: int, narrow_tails: bool) -> None:
        self.n_bins = n_bins
        self.most_distinct = most_distinct
        self.narrow_tails = narrow_tails

    @classmethod
    def for_table(cls, max_bins: int | None, n_rows: int) -> "Cutter":
        if max_bins is not None:
            return cls(max_bins, max_bins, narrow_tails=False)
        # For exact splits more bins cost time in every node; fewer leave more rows to look through.
        n_bins = int(np.clip(4 * np.sqrt(n_rows), 16, MAX_BINS - 15))
        return cls(n_bins, min(2 * n_bins, MAX_BINS), narrow_tails=True)

    @kernel
    def cut_columns(
        self, sample: Floats2D, weights: Floats2D, edges: Floats2D, values: Floats2D, n: Indices
    ) -> None:
        """Cut each line of `sample`, writing `n[line]` slots. Overwrites the first two arrays."""
        for line in range(len(sample)):
            n[line] = self.cut(sample[line], weights[line], edges[line], values[line])

    @kernel
    def cut(self, sample: Floats, weights: Floats, edges: Floats, values: Floats) -> int:
        """Write one column's slots and return their number. `sample` ascends, with NaN last."""
        n_distinct, total, heaviest = 0, 0.0, 0.0
        for i in range(len(sample)):
            if sample[i] != sample[i]:
                break
            total += weights[i]
            if n_distinct > 0 and sample[i] == sample[n_distinct - 1]:
                weights[n_distinct - 1] += weights[i]
            else:
                sample[n_distinct], weights[n_distinct] = sample[i], weights[i]
                n_distinct += 1
            heaviest = max(heaviest, weights[n_distinct - 1])
        # A common value needs one bin, however common: share the others among the rest.
        cap = np.inf
        for _ in range(4 if n_distinct > self.most_distinct else 0):
            if heaviest <= 2 * total / self.n_bins:
                break
            cap, total = 2 * total / self.n_bins, 0.0
            for i in range(n_distinct):
                total += min(weights[i], cap)
        edges[0] = values[0] = values[1] = np.nan
        slot, before, previous = 0, 0.0, -1
        for i in range(n_distinct):
            weight = min(weights[i], cap)
            share = min((before + weight / 2) / total, 1.0)
            before += weight
            if self.narrow_tails:
                share = (np.sqrt(share) - np.sqrt(1 - share) + 1) / 2
            bin_ = min(int(share * self.n_bins), self.n_bins - 1)
            # An exact search must never have to look through the rows of a common value.
            is_beside_common = self.narrow_tails and max(weights[i], weights[max(i - 1, 0)]) > cap
            has_room = slot + self.n_bins - bin_ < self.most_distinct
            if (
                n_distinct <= self.most_distinct
                or bin_ > previous
                or (is_beside_common and has_room)
            ):
                if slot > 0:
                    edges[slot] = midpoint(sample[i - 1], sample[i])
                slot, previous = slot + 1, max(bin_, previous)
                values[slot] = sample[i]
            else:
                values[slot] = np.nan
        slot = max(slot, 1)
        edges[slot] = np.inf
        return slot + 1


def sample_rows(matrix: Matrix, cutter: Cutter, n_threads: int) -> Indices:
    """The rows from which edges are taken."""
    if cutter.narrow_tails:  # Exact splits come out the same wherever the edges are.
        return np.arange(
            0, matrix.n_rows, 1 + matrix.n_rows // (40 * cutter.n_bins), dtype=np.int32
        )
    if matrix.n_rows <= SAMPLE_ROWS:
        return np.arange(matrix.n_rows, dtype=np.int32)
    # The rows with the least distinct hashes: neither order nor repetition changes which they are.
    hashes = matrix.row_hashes(n_threads)
    return np.flatnonzero(hashes <= least_distinct(hashes, SAMPLE_ROWS)[-1]).astype(np.int32)


def binning_weights(weights: Floats | None, are_copies: bool) -> Floats | None:
    """Whole numbers, whose sums do not depend on their order. Other weights are at most 1."""
    return weights if weights is None or are_copies else np.ceil(weights * 2**20)
