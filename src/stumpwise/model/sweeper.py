"""Scores small trees with byte-wide vector operations.

Values first become byte codes, by their rank among the model's thresholds. Each row then carries a
byte that names its place in the tree, and each split is one *move* over all rows at once:

         0           all rows start at place 0
       /   \\         move: rows at 0 whose code is in the left range go to 1
      1     0        the right child keeps its parent's place
     / \\
    2   1            move: rows at 1 whose code is in the left range go to 2
"""

from typing import Any

import numpy as np

from stumpwise.kernels.buffers import (
    Bytes,
    Bytes2D,
    Flags,
    Floats,
    Floats2D,
    Indices,
    Indices2D,
    Ints2D,
    aligned,
)
from stumpwise.kernels.lookup import SHORT_TABLE, add_entries, find_codes, plant_search_tree
from stumpwise.kernels.simd import BLOCK, move_bytes
from stumpwise.kernels.structs import Struct, kernel

MOST_LEAVES = 256
_EDGES_PER_LINE = 254  # Code 0 is for missing values, and 255 for those above every edge.


class Sweeper(Struct):
    """A column with more thresholds than a byte can rank has several lines of codes."""

    n_lines: int
    source_line: Indices  # The line of the tile that each line of codes comes from.
    search_trees: Floats2D
    n_levels: Indices
    moves: Indices2D  # Line, lowest code, highest code, from, to.
    first_move: Indices  # Per tree, and then the end.
    first_leaf: Indices
    leaf_nodes: Indices
    leaf_values: Floats
    is_usable: bool

    def __init__(self, scorer: Any) -> None:
        splits = np.flatnonzero(scorer.child)
        on_numbers = splits[~np.isnan(scorer.threshold[splits])]
        on_categories = splits[np.isnan(scorer.threshold[splits])]
        order = on_numbers[np.lexsort([scorer.threshold[on_numbers], scorer.line[on_numbers]])]
        columns, thresholds = scorer.line[order], scorer.threshold[order]
        is_new_column = np.diff(columns, prepend=-1) > 0
        distinct = np.cumsum(is_new_column | (thresholds != np.roll(thresholds, 1)))
        ranks = distinct - np.maximum.accumulate(distinct * is_new_column)
        keys = np.full(len(scorer.child), -1)
        keys[order] = columns.astype(np.int64) << 32 | ranks // _EDGES_PER_LINE
        keys[on_categories] = scorer.line[on_categories].astype(np.int64) << 32
        lines, last_codes = np.zeros((2, len(keys)), np.int32)
        line_keys, lines[splits] = np.unique(keys[splits], return_inverse=True)
        last_codes[order] = ranks % _EDGES_PER_LINE + 1
        self.n_lines, self.source_line = len(line_keys), (line_keys >> 32).astype(np.int32)
        edges = np.full((self.n_lines, _EDGES_PER_LINE), np.inf)
        edges[lines[order], last_codes[order] - 1] = thresholds
        edges[np.unique(lines[on_categories])] = np.arange(_EDGES_PER_LINE)
        self.search_trees = aligned((self.n_lines, 256))
        self.n_levels = (edges < np.inf).sum(axis=1, dtype=np.int32)
        self.plant(edges)

        self.moves = np.empty((len(on_numbers) + 128 * len(on_categories), 5), np.int32)
        self.first_move, self.first_leaf = np.zeros((2, len(scorer.roots) + 1), np.int32)
        self.leaf_nodes = np.empty(len(keys) - len(splits), np.int32)
        given = (
            scorer.roots,
            scorer.child,
            lines,
            last_codes,
            scorer.missing_left,
            scorer.left_codes,
        )
        self.plan(*given)
        self.leaf_values = np.append(scorer.value[self.leaf_nodes, 0], np.zeros(SHORT_TABLE))
        self.is_usable = np.diff(self.first_leaf).max() <= MOST_LEAVES

    @kernel
    def plant(self, edges: Floats2D) -> None:
        """Until now, `n_levels` has held each line's number of edges."""
        for line in range(self.n_lines):
            own = edges[line][: self.n_levels[line]]
            self.n_levels[line] = plant_search_tree(own, self.search_trees[line])

    @kernel
    def plan(
        self,
        roots: Indices,
        child: Indices,
        lines: Indices,
        last_codes: Indices,
        missing_left: Flags,
        left_codes: Ints2D,
    ) -> None:
        moves, n_moves = self.moves, 0
        for tree in range(len(roots)):
            at_place, n_places, place = self.leaf_nodes[self.first_leaf[tree] :], 1, 0
            at_place[0] = roots[tree]
            while place < n_places:
                node = at_place[place]
                if child[node] == 0:
                    place += 1
                    continue
                at_place[n_places], at_place[place] = node + child[node], node + child[node] + 1
                low = 1 - missing_left[node]
                while low < 256:
                    high = last_codes[node]
                    if high == 0:  # Categories: a move for each run of codes that go left.
                        high = low if low == 0 else low - 1
                        while (
                            high < 255
                            and (left_codes[node, (high + 1) >> 6] >> ((high + 1) & 63)) & 1
                        ):
                            high += 1
                    if high >= low:
                        move = moves[n_moves]
                        move[0], move[1], move[2], move[3], move[4] = (
                            lines[node],
                            low,
                            high,
                            place,
                            n_places,
                        )
                        n_moves += 1
                    low = 256 if last_codes[node] else high + 2
                n_places += 1
            self.first_move[tree + 1] = n_moves
            self.first_leaf[tree + 1] = self.first_leaf[tree] + n_places

    @kernel
    def encode(self, tile: Floats2D, n: int, codes: Bytes2D) -> None:
        for line in range(self.n_lines):
            values, found = tile[self.source_line[line]], codes[line]
            for at in range(0, n, BLOCK):
                find_codes(found, at, values, at, self.search_trees[line], 0, self.n_levels[line])

    @kernel
    def sweep(self, tree: int, codes: Bytes2D, n: int, places: Bytes) -> None:
        for i in range(len(places)):
            places[i] = 0
        for index in range(self.first_move[tree], self.first_move[tree + 1]):
            move = self.moves[index]
            line, low, high, old, new = codes[move[0]], move[1], move[2], move[3], move[4]
            for at in range(0, n, BLOCK):
                move_bytes(places, at, line, at, low, high, old, new)

    @kernel
    def find_leaves(self, tree: int, codes: Bytes2D, leaves: Indices) -> None:
        places, nodes = codes[self.n_lines], self.leaf_nodes[self.first_leaf[tree] :]
        self.sweep(tree, codes, len(leaves), places)
        for i in range(len(leaves)):
            leaves[i] = nodes[places[i]]

    @kernel
    def add_values(self, tree: int, codes: Bytes2D, sums: Floats) -> None:
        places, values = codes[self.n_lines], self.leaf_values[self.first_leaf[tree] :]
        self.sweep(tree, codes, len(sums), places)
        is_short = self.first_leaf[tree + 1] - self.first_leaf[tree] <= SHORT_TABLE
        for at in range(0, len(sums) if is_short else 0, BLOCK):
            add_entries(sums, at, values, 0, places, at)
        for i in range(0 if is_short else len(sums)):
            sums[i] += values[places[i]]
