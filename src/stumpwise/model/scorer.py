"""Sends rows down the trees, a tile of a few hundred at a time."""

from typing import Any

import numpy as np

from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import (
    Bytes2D,
    Flags,
    Floats,
    Floats2D,
    Indices,
    Indices2D,
    Ints2D,
    aligned,
)
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import BLOCK, above, add_either, at_most
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges
from stumpwise.model.sweeper import MOST_LEAVES, Sweeper

_TILE_CELLS, _MOST_TILE_BLOCKS = 2**15, 8
_LEAST_SWEPT_ROWS, _SWEPT_ROWS_TO_REPAY_PLANNING = 24, 20_000
_NO_CODES = np.empty((0, 0), np.uint8)


class Scorer(Struct):
    """A *tile* has a line of values for each column that the trees use, then one for each score.

    Stumps on numbers become *terms*, each one compare and one add along a line; stumps that share
    a split share a term. Other trees are swept (see `Sweeper`) or, if they are large or the rows
    are few, walked. Either way the sums are taken in the same order, and so agree to the bit.
    """

    columns: Indices
    n_scores: int
    term_line: Indices
    term_target: Indices
    term_missing_left: Flags
    term_values: Floats2D  # Threshold, left, right.
    roots: Indices
    other_trees: Indices  # Those that are not terms.
    has_fixed_targets: bool  # Whether all of a tree's leaves add to one score.
    has_categories: bool
    child: Indices
    line: Indices
    threshold: Floats
    missing_left: Flags
    left_codes: Ints2D
    target: Indices
    value: Floats2D
    sweeper: Sweeper

    def __init__(self, trees: Any) -> None:
        """`trees` is an `Ensemble`."""
        self.n_scores, self.roots, self.child = trees.n_scores, trees.roots, trees.child
        self.threshold, self.missing_left = trees.threshold, trees.missing_left
        self.left_codes, self.target, self.value = trees.left_codes, trees.target, trees.value
        self.has_fixed_targets = trees.n_trees == trees.n_scores and trees.value.shape[1] == 1
        self.columns = np.unique(trees.feature[trees.child > 0])
        self.line = np.searchsorted(self.columns, trees.feature).astype(np.int32)
        roots, self.has_categories = self.roots, bool(np.isnan(self.threshold).any())
        left = roots + self.child[roots]
        is_term = (left > roots) & ~np.isnan(self.threshold[roots])
        is_term[is_term] = self.child[left[is_term]] + self.child[left[is_term] + 1] == 0
        self.other_trees = np.flatnonzero(~is_term).astype(np.int32)
        self._merge_terms(roots[is_term], left[is_term])
        self._sweepers: list[Sweeper] = []  # Keeps alive any that threads made at the same time.
        self._may_sweep = trees.round_sizes.max(initial=0) < 2 * MOST_LEAVES * trees.n_trees
        self._tile_blocks = int(
            np.clip(_TILE_CELLS // BLOCK // (len(self.columns) + 1), 1, _MOST_TILE_BLOCKS)
        )

    def _merge_terms(self, roots: Indices, left: Indices) -> None:
        width = self.value.shape[1]
        leaves = np.concatenate([left, left + 1])
        stumps = np.tile(roots, 2).repeat(width)
        targets = (self.target[leaves, None] + np.arange(width)).ravel().astype(np.int32)
        keys = np.array(
            [targets, self.missing_left[stumps], self.threshold[stumps], self.line[stumps]]
        )
        order = np.lexsort(keys)
        is_new = np.ones(len(order), bool)
        is_new[1:] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)
        firsts = order[is_new]
        self.term_line, self.term_target = self.line[stumps[firsts]], targets[firsts]
        self.term_missing_left = self.missing_left[stumps[firsts]]
        cells = 3 * (np.cumsum(is_new) - 1) + 1 + (order >= len(order) // 2)
        sums = np.bincount(cells, self.value[leaves].ravel()[order], 3 * len(firsts))
        self.term_values = np.asarray(sums, np.float64).reshape(-1, 3)
        self.term_values[:, 0] = self.threshold[stumps[firsts]]

    def scores(self, matrix: Matrix, n_threads: int) -> Floats2D:
        scores = np.empty((self.n_scores, matrix.n_rows))
        self._run(self.score_rows, matrix, scores, len(self.other_trees), n_threads)
        return scores

    def leaves(self, matrix: Matrix, n_threads: int) -> Indices2D:
        leaves = np.empty((len(self.roots), matrix.n_rows), np.int32)
        self._run(self.find_leaves, matrix, leaves, len(self.roots), n_threads)
        return leaves

    def _run(self, run: Any, matrix: Matrix, out: Any, n_trees: int, n_threads: int) -> None:
        if not (n_rows := matrix.n_rows):  # A shard may hold none of the held-out rows.
            return
        sweeps = self._may_sweep and n_rows >= _LEAST_SWEPT_ROWS and n_trees > 0
        if sweeps and not self._sweepers and n_rows * n_trees >= _SWEPT_ROWS_TO_REPAY_PLANNING:
            planned = Sweeper(self)
            self.sweeper = planned
            self._sweepers.append(planned)
        sweeps = sweeps and bool(self._sweepers) and self.sweeper.is_usable
        length = min(self._tile_blocks, -(-n_rows // BLOCK)) * BLOCK

        def run_tiles(start: int, stop: int, _: int) -> None:
            # The padding keeps a column of the tile from crowding into one set of the cache.
            tile = aligned((len(self.columns) + self.n_scores, length + 8))
            codes = aligned((self.sweeper.n_lines + 1, length), np.uint8) if sweeps else _NO_CODES
            scratch = np.empty((2, length), np.int32)
            run(matrix, start * length, min(stop * length, n_rows), tile, codes, scratch, out)

        work = len(self.columns) + len(self.term_line) / 8 + n_trees * (2 if sweeps else 20)
        for_ranges(run_tiles, -(-n_rows // length), length * work, n_threads)

    @kernel
    def load(
        self, matrix: Matrix, first: int, rows: Indices, tile: Floats2D, codes: Bytes2D
    ) -> None:
        for i in range(len(rows)):
            rows[i] = first + i
        matrix.load_tile(rows, self.columns, tile)
        if len(codes):
            self.sweeper.encode(tile, len(rows), codes)

    @inline
    def next_node(self, node: int, value: float) -> int:
        """A leaf leads to itself."""
        threshold, ahead = self.threshold[node], self.child[node]
        side = np.int64(value > threshold) + (
            np.int64(value != value) > np.int64(self.missing_left[node])
        )
        if self.has_categories and threshold != threshold and value == value:
            code = (int(value) + 1) & 255
            side = ~(self.left_codes[node, code >> 6] >> (code & 63)) & 1
        return node + ((ahead + side) & (-ahead >> 31))  # type: ignore[no-any-return]

    @kernel
    def descend(
        self, tree: int, tile: Floats2D, codes: Bytes2D, moving: Indices, leaves: Indices
    ) -> None:
        """Write the leaf of each of the tile's rows. `moving` is scratch."""
        if len(codes):
            self.sweeper.find_leaves(tree, codes, leaves)
            return
        for i in range(len(leaves)):
            leaves[i], moving[i] = self.roots[tree], i
        # All rows take a step before any takes the next, so that their waits for memory overlap.
        n_moving, n_steps = len(leaves), 1 + 3 * (len(leaves) >= BLOCK)
        while n_moving:
            for _ in range(n_steps):  # Dropping finished rows costs about as much as a step.
                for index in range(n_moving):
                    row = moving[index]
                    leaves[row] = self.next_node(leaves[row], tile[self.line[leaves[row]], row])
            before, n_moving = n_moving, 0
            for index in range(before):
                row = moving[n_moving] = moving[index]
                n_moving += self.child[leaves[row]] > 0

    @kernel
    def add_terms(self, tile: Floats2D, n: int) -> None:
        for term in range(len(self.term_values)):
            values, sums = (
                tile[self.term_line[term]],
                tile[len(self.columns) + self.term_target[term]],
            )
            threshold, left = self.term_values[term, 0], self.term_values[term, 1]
            right = self.term_values[term, 2]
            for at in range(0, n if self.term_missing_left[term] else 0, BLOCK):
                add_either(sums, at, above(values, at, threshold), right, left)
            for at in range(0, 0 if self.term_missing_left[term] else n, BLOCK):
                add_either(sums, at, at_most(values, at, threshold), left, right)

    @kernel
    def score_rows(
        self,
        matrix: Matrix,
        start: int,
        stop: int,
        tile: Floats2D,
        codes: Bytes2D,
        scratch: Indices2D,
        scores: Floats2D,
    ) -> None:
        n_lines = len(self.columns)
        for first in range(start, stop, scratch.shape[1]):
            leaves = scratch[0][: min(scratch.shape[1], stop - first)]
            self.load(matrix, first, leaves, tile, codes)
            for score in range(self.n_scores):
                for i in range(scratch.shape[1]):
                    tile[n_lines + score, i] = 0.0
            self.add_terms(tile, len(leaves))
            for tree in self.other_trees:
                if len(codes) and self.has_fixed_targets:
                    sums = tile[n_lines + tree % self.n_scores][: len(leaves)]
                    self.sweeper.add_values(tree, codes, sums)
                    continue
                self.descend(tree, tile, codes, scratch[1], leaves)
                for i in range(len(leaves)):
                    values, target = self.value[leaves[i]], n_lines + self.target[leaves[i]]
                    tile[target, i] += values[0]
                    for j in range(1, len(values)):
                        tile[target + j, i] += values[j]
            for score in range(self.n_scores):
                for i in range(len(leaves)):
                    scores[score, first + i] = tile[n_lines + score, i]

    @kernel
    def find_leaves(
        self,
        matrix: Matrix,
        start: int,
        stop: int,
        tile: Floats2D,
        codes: Bytes2D,
        scratch: Indices2D,
        leaves: Indices2D,
    ) -> None:
        for first in range(start, stop, scratch.shape[1]):
            end = min(first + scratch.shape[1], stop)
            self.load(matrix, first, scratch[0][: end - first], tile, codes)
            for tree in range(len(self.roots)):
                self.descend(tree, tile, codes, scratch[1], leaves[tree][first:end])
