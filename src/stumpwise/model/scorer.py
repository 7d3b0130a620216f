"""Sends rows down the trees, a block of 64 at a time."""

from typing import Any

import numpy as np

from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Floats, Floats2D, Indices, Indices2D, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import (
    BLOCK,
    add_either,
    at_most,
    fill_where,
    lowest_bit,
    without_lowest_bit,
)
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges

_QUEUE = 4 * BLOCK  # A block's rows wait in at most 64 nodes at once.


class Scorer(Struct):
    """Reads a *tile*: one line of 64 values for each column that the trees use.

    Stumps on numbers become *terms*, each one compare and one add over a line. Stumps that share
    a split share a term.
    """

    columns: Indices
    n_scores: int
    term_line: Indices
    term_target: Indices
    term_missing: Ints  # All ones where missing values go left.
    term_values: Floats2D  # Threshold, left, right.
    roots: Indices
    other_roots: Indices  # Of the trees that are not terms.
    child: Indices
    line: Indices
    threshold: Floats
    missing: Ints
    left_codes: Ints2D
    target: Indices
    value: Floats2D

    def __init__(self, trees: Any) -> None:
        """`trees` is an `Ensemble`."""
        self.n_scores, self.roots, self.child = trees.n_scores, trees.roots, trees.child
        self.threshold, self.left_codes = trees.threshold, trees.left_codes
        self.target, self.value = trees.target, trees.value
        self.columns = np.unique(trees.feature[trees.child > 0])
        self.line = np.searchsorted(self.columns, trees.feature).astype(np.int32)
        self.missing = -trees.missing_left.astype(np.int64)
        roots = self.roots
        left = roots + self.child[roots]
        is_term = (left > roots) & ~np.isnan(self.threshold[roots])
        is_term[is_term] = self.child[left[is_term]] + self.child[left[is_term] + 1] == 0
        self.other_roots = roots[~is_term]
        self._merge_terms(roots[is_term], left[is_term])
        self.work_per_row = len(self.columns) + len(self.term_line) / 8 + 2 * len(self.other_roots)

    def _merge_terms(self, roots: Indices, left: Indices) -> None:
        width = self.value.shape[1]
        leaves = np.concatenate([left, left + 1])
        stumps = np.tile(roots, 2).repeat(width)
        targets = (self.target[leaves, None] + np.arange(width, dtype=np.int32)).ravel()
        keys = np.array([targets, self.missing[stumps], self.threshold[stumps], self.line[stumps]])
        order = np.lexsort(keys)
        is_new = np.ones(len(order), bool)
        is_new[1:] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)
        firsts = order[is_new]
        self.term_line, self.term_target = self.line[stumps[firsts]], targets[firsts]
        self.term_missing = self.missing[stumps[firsts]]
        cells = 3 * (np.cumsum(is_new) - 1) + 1 + (order >= len(order) // 2)
        sums = np.bincount(cells, self.value[leaves].ravel()[order], 3 * len(firsts))
        self.term_values = sums.astype(np.float64, copy=False).reshape(-1, 3)
        self.term_values[:, 0] = self.threshold[stumps[firsts]]

    def scores(self, matrix: Matrix, n_threads: int) -> Floats2D:
        scores = np.empty((self.n_scores, matrix.n_rows))
        self._run(self.score_rows, matrix, scores, self.work_per_row, n_threads)
        return scores

    def leaves(self, matrix: Matrix, n_threads: int) -> Indices2D:
        leaves = np.empty((len(self.roots), matrix.n_rows), np.int32)
        self._run(self.find_leaves, matrix, leaves, 2 * len(self.roots), n_threads)
        return leaves

    def _run(self, run: Any, matrix: Matrix, out: Any, work: float, n_threads: int) -> None:
        def run_blocks(start: int, stop: int, _: int) -> None:
            tile = np.empty((len(self.columns) + self.n_scores, BLOCK))
            masks = np.empty(_QUEUE + len(self.columns), np.int64)
            indices = np.zeros(_QUEUE + 2 * BLOCK, np.int32)
            run(matrix, start * BLOCK, min(stop * BLOCK, matrix.n_rows), tile, masks, indices, out)

        for_ranges(run_blocks, -(-matrix.n_rows // BLOCK), BLOCK * work, n_threads)

    @inline
    def load(
        self, matrix: Matrix, first: int, n: int, tile: Floats2D, masks: Ints, indices: Indices
    ) -> None:
        """Fill the tile, and after the queue in `masks`, each line's missing values."""
        rows = indices[_QUEUE + BLOCK :]
        for i in range(n):
            rows[i] = first + i
        matrix.load_tile(rows[:n], self.columns, tile)
        for line in range(len(self.columns)):
            masks[_QUEUE + line] = ~at_most(tile[line], 0, np.inf)

    @kernel
    def descend(self, root: int, n: int, tile: Floats2D, masks: Ints, indices: Indices) -> None:
        """Write the leaves of the tile's first `n` rows after the queue in `indices`."""
        head, tail = 0, 1
        indices[0], masks[0] = root, -1 if n == BLOCK else (1 << n) - 1
        while head < tail:
            node, mask = indices[head % _QUEUE], masks[head % _QUEUE]
            head += 1
            if self.child[node] == 0:
                fill_where(indices, _QUEUE, mask, node)
                continue
            values, missing = tile[self.line[node]], masks[_QUEUE + self.line[node]]
            left = at_most(values, 0, self.threshold[node]) | (missing & self.missing[node])
            unsure = mask & ~missing if np.isnan(self.threshold[node]) else 0
            while unsure:
                code = (int(values[lowest_bit(unsure)]) + 1) & 255
                left |= ((self.left_codes[node, code >> 6] >> (code & 63)) & 1) << lowest_bit(
                    unsure
                )
                unsure = without_lowest_bit(unsure)
            indices[tail % _QUEUE], masks[tail % _QUEUE] = node + self.child[node], mask & left
            tail += mask & left != 0
            indices[tail % _QUEUE], masks[tail % _QUEUE] = node + self.child[node] + 1, mask & ~left
            tail += mask & ~left != 0

    @kernel
    def score_rows(
        self,
        matrix: Matrix,
        start: int,
        stop: int,
        tile: Floats2D,
        masks: Ints,
        indices: Indices,
        scores: Floats2D,
    ) -> None:
        n_lines, leaves, terms = len(self.columns), indices[_QUEUE:], self.term_values
        for first in range(start, stop, BLOCK):
            n = min(BLOCK, stop - first)
            self.load(matrix, first, n, tile, masks, indices)
            for score in range(self.n_scores):
                for i in range(BLOCK):
                    tile[n_lines + score, i] = 0.0
            for term in range(len(terms)):
                line, sums = self.term_line[term], tile[n_lines + self.term_target[term]]
                missing = masks[_QUEUE + line] & self.term_missing[term]
                if missing:
                    left = at_most(tile[line], 0, terms[term, 0]) | missing
                    add_either(sums, 0, left, terms[term, 1], terms[term, 2])
                else:  # The mask then never leaves the vector registers.
                    left = at_most(tile[line], 0, terms[term, 0])
                    add_either(sums, 0, left, terms[term, 1], terms[term, 2])
            for root in self.other_roots:
                self.descend(root, n, tile, masks, indices)
                for i in range(n if self.n_scores == 1 else 0):
                    tile[n_lines, i] += self.value[leaves[i], 0]
                for i in range(n if self.n_scores > 1 else 0):
                    values, target = self.value[leaves[i]], n_lines + self.target[leaves[i]]
                    for j in range(len(values)):
                        tile[target + j, i] += values[j]
            for score in range(self.n_scores):
                for i in range(n):
                    scores[score, first + i] = tile[n_lines + score, i]

    @kernel
    def find_leaves(
        self,
        matrix: Matrix,
        start: int,
        stop: int,
        tile: Floats2D,
        masks: Ints,
        indices: Indices,
        leaves: Indices2D,
    ) -> None:
        for first in range(start, stop, BLOCK):
            n = min(BLOCK, stop - first)
            self.load(matrix, first, n, tile, masks, indices)
            for tree in range(len(self.roots)):
                self.descend(self.roots[tree], n, tile, masks, indices)
                for i in range(n):
                    leaves[tree, first + i] = indices[_QUEUE + i]
