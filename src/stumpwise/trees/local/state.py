"""What one fit knows about each row: its weights and its scores."""

from typing import Any

import numpy as np

from stumpwise.data.census import Census
from stumpwise.data.table import Layout, unpack_masks
from stumpwise.kernels.buffers import Floats, Floats2D, Ints, aligned
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import (
    BLOCK,
    at_most,
    count_bits,
    exceeds,
    lowest_bit,
    without_lowest_bit,
)
from stumpwise.kernels.structs import Struct, kernel

FULL_TOTAL = 2.0**58  # What a channel's integer weights are scaled to sum to.


@inline
def whole_units(amount: float) -> int:
    return int(amount) + 1


class RowState(Struct):
    """Arrays are indexed by position (see `Layout`).

    A row's weight is kept as a float, so that it can shrink below one unit and come back. Sums
    take it as an integer of at least one unit, times the row's copies.
    """

    layout: Layout
    n_trees: int
    active: Ints  # Masks of the rows that this fit trains on.
    drawn: Ints  # Masks of the rows that this round sees.
    weights: Floats2D  # Per tree. Under a `RowLoss`, the size of the gradient.
    curvature: Floats2D
    scores: Floats2D
    is_weighted: bool
    initial: Ints  # If weighted, each row's sample weight in integer units.
    initial_total: int
    has_copies: bool
    copies: Ints
    counts_are_copies: bool  # Whether a least leaf size counts each copy of a row.

    def __init__(
        self,
        layout: Layout,
        active: Ints,
        sample_weight: Floats | None,
        census: Census,
        n_trees: int,
        n_scores: int,
    ) -> None:
        """The `census` is of the active rows of all shards, by these weights."""
        self.layout, self.n_trees, self.census = layout, n_trees, census
        self.active = self.drawn = active
        self.is_active: Any = unpack_masks(active)
        self.n_active, self.n_copies = census.n_rows, census.n_observations
        self.initial_total = int(np.bitwise_count(active.view(np.uint64)).sum())
        self.weights = np.zeros((n_trees, len(layout.source)))
        self.scores = aligned((n_scores, len(layout.source)), allocate=np.zeros)
        self.fractions: Floats | None = None  # Sample weights that are not copies, of mean 1.
        if sample_weight is not None:
            self.is_weighted = True
            weight = sample_weight[layout.source] * self.is_active
            if census.are_copies:
                self.has_copies = True
                self.initial = self.copies = weight.astype(np.int64)
            else:
                weight /= census.total
                self.fractions = weight * self.n_active
                self.initial = np.ceil(weight * FULL_TOTAL).astype(np.int64)
            self.initial_total = int(self.initial.sum())

    def by_channel(self, by_group: Floats2D) -> Floats2D:
        """Sums for each tree and group, as sums for each tree and weight channel."""
        if self.n_trees == 1:
            return by_group
        is_own = np.eye(self.n_trees, dtype=bool)
        return np.column_stack([(by_group * ~is_own).sum(axis=1), by_group[is_own]])

    @inline
    def channel(self, tree: int, group: int) -> int:
        """A group's weight channel. With a tree per class, each sees its class against the rest."""
        return group if self.n_trees == 1 else int(group == tree)

    @inline
    def units(self, amount: float, position: int) -> int:
        whole = whole_units(amount)
        return whole * self.copies[position] if self.has_copies else whole

    @inline
    def cover(self, block: int, mask: int) -> int:
        """The sample weight of the rows in a mask."""
        if not self.is_weighted:
            return count_bits(mask)  # type: ignore[no-any-return]
        total = 0
        while mask:
            total += self.initial[block * BLOCK + lowest_bit(mask)]
            mask = without_lowest_bit(mask)
        return total

    @kernel
    def cover_of_wrong(self, first: int, stop: int) -> int:
        """The sample weight of the misclassified rows in a range of blocks."""
        scores, total = self.scores, 0
        for block in range(first, stop):
            group, at, wrong = self.layout.block_group[block], block * BLOCK, 0
            if len(scores) == 1:
                wrong = at_most(scores[0], at, 0.0) ^ (group - 1)
            else:  # A tie goes to the first class.
                for other in range(group):
                    wrong |= ~exceeds(scores[group], at, scores[other], at)
                for other in range(group + 1, len(scores)):
                    wrong |= exceeds(scores[other], at, scores[group], at)
            total += self.cover(block, wrong & self.active[block])
        return total

    @kernel
    def worst_deficit(self) -> float:
        scores, worst = self.scores, -np.inf
        for position in range(scores.shape[1]):
            block = position // BLOCK
            group = self.layout.block_group[block]
            if (self.active[block] >> (position % BLOCK)) & 1:
                if len(scores) == 1:
                    worst = max(worst, (2 - 4 * group) * scores[0, position])
                for other in range(len(scores) if len(scores) > 1 else 0):
                    if other != group:
                        worst = max(worst, scores[other, position] - scores[group, position])
        return worst


class RowLoss(Struct):
    """A loss whose gradients must be worked out from the scores, row by row."""

    unit: float  # The real amount of one integer unit of gradient or curvature.
    loss_unit: float

    @kernel
    def derive(self, first: int, stop: int, thread: int) -> int:
        """Write the blocks' gradient sizes and curvatures; return their loss in `loss_unit`."""
        raise NotImplementedError
