"""Exact path-dependent Shapley values of a model's scores.

A feature that is left out sends a row down both sides of its splits, in the shares of the initial
row weights.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Floats, Floats2D, Indices, aligned
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges
from stumpwise.model.ensemble import Ensemble
from stumpwise.model.scorer import Scorer


def shapley_values(
    trees: Ensemble, matrix: Matrix, n_threads: int
) -> tuple[Indices, NDArray[np.float64]]:
    """The features that the trees use, and their values with shape (features, scores, rows)."""
    used, depth = trees.scorer.columns, trees.depth()
    if depth == 0:
        return used, np.zeros((0, trees.n_scores, matrix.n_rows))
    if depth == 1:
        values = _as_separate_scores(trees).scores(matrix, n_threads)
    else:
        values = np.empty((len(used) * trees.n_scores, matrix.n_rows))
        for_ranges(
            lambda start, stop, _: _Explainer(trees, depth).explain(
                matrix, start * BLOCK, min(stop * BLOCK, matrix.n_rows), values
            ),
            -(-matrix.n_rows // BLOCK),
            BLOCK * len(trees.child) * depth,
            n_threads,
        )
    return used, values.reshape(len(used), trees.n_scores, matrix.n_rows)


def _as_separate_scores(stumps: Ensemble) -> Ensemble:
    """A stump's Shapley value is its output less its mean, and all of it goes to its one feature.

    So the values are the scores of the same stumps, centred, with separate scores for each feature.
    """
    roots = np.flatnonzero(stumps.child)
    left = roots + stumps.child[roots]
    value, target = np.zeros((len(stumps.child), stumps.n_scores)), np.zeros_like(stumps.target)
    gap = stumps.leaf_scores(left) - stumps.leaf_scores(left + 1)
    value[left], value[left + 1] = (
        gap * stumps.cover[left + 1, None],
        -gap * stumps.cover[left, None],
    )
    target[left] = target[left + 1] = stumps.scorer.line[roots] * stumps.n_scores
    n_scores = len(stumps.scorer.columns) * stumps.n_scores
    return dataclasses.replace(stumps, n_scores=n_scores, value=value, target=target)


class _Explainer(Struct):
    """Takes a block of rows down every path at once.

    For a leaf, let z be the share of the weight that meets its conditions on one feature, and o
    whether the row does. That feature's value is then the leaf's, times (o - z), times the integral
    over t from 0 to 1 of the product of z (1 - t) + o t over the other features. The integrand is a
    polynomial, so Gauss-Legendre quadrature is exact.
    """

    scorer: Scorer
    cover: Floats
    points: Floats
    point_weights: Floats
    n_outputs: int  # The scores that one tree can add to.
    tile: Floats2D
    rows: Indices
    found: Floats2D
    last_depth: Indices  # Per line: the depth below its latest split on this path, or 0.
    # Per depth on the path in hand:
    z: Floats
    o: Floats2D
    products: Floats2D  # And per point.
    sums: Floats2D  # And per output and point: the sum over the leaves below of value x product.

    def __init__(self, trees: Ensemble, depth: int) -> None:
        self.scorer, self.cover, n_lines = trees.scorer, trees.cover, len(trees.scorer.columns)
        points, weights = np.polynomial.legendre.leggauss((min(depth, n_lines) + 1) // 2)
        self.points, self.point_weights = (points + 1) / 2, weights / 2
        self.n_outputs = trees.n_scores // trees.n_trees
        self.tile, self.rows = np.zeros((n_lines, BLOCK)), np.zeros(BLOCK, np.int32)
        self.found = aligned((n_lines * trees.n_scores, BLOCK))
        self.last_depth, self.z = np.zeros(n_lines, np.int32), np.ones(depth + 1)
        self.o = aligned((depth + 1, BLOCK))
        self.products = aligned(((depth + 1) * len(points), BLOCK))
        self.sums = aligned((len(self.products) * self.n_outputs, BLOCK))
        self.o[0] = self.products[: len(points)] = 1

    @kernel
    def explain(self, matrix: Matrix, start: int, stop: int, values: Floats2D) -> None:
        scorer, found = self.scorer, self.found
        for first in range(start, stop, BLOCK):
            rows = self.rows[: min(BLOCK, stop - first)]
            for i in range(len(rows)):
                rows[i] = first + i
            matrix.load_tile(rows, scorer.columns, self.tile)
            for line in range(len(found)):
                for i in range(BLOCK):
                    found[line, i] = 0.0
            for tree in range(len(scorer.roots)):
                self.visit(scorer.roots[tree], 0, tree * self.n_outputs % scorer.n_scores)
            for line in range(len(found)):
                for i in range(len(rows)):
                    values[line, first + i] = found[line, i]

    @kernel
    def visit(self, node: int, depth: int, first_score: int) -> None:
        scorer, n_points, n_outputs = self.scorer, len(self.points), self.n_outputs
        for output in range(n_outputs):
            at = first_score + output - scorer.target[node]
            value = scorer.value[node, at] if 0 <= at < scorer.value.shape[1] else 0.0
            for point in range(depth * n_points, (depth + 1) * n_points):
                sums, products = self.sums[point * n_outputs + output], self.products[point]
                for i in range(len(sums)):
                    sums[i] = value * products[i]
        if scorer.child[node] == 0:
            return
        line, below = scorer.line[node], depth + 1
        before, self.last_depth[line] = self.last_depth[line], below
        values, old, new = self.tile[line], self.o[before], self.o[below]
        for child in range(node + scorer.child[node], node + scorer.child[node] + 2):
            self.z[below] = self.z[before] * self.cover[child] / self.cover[node]
            for i in range(BLOCK):
                new[i] = old[i] * (scorer.next_node(node, values[i]) == child)
            for point in range(n_points):
                t, products = self.points[point], self.products[depth * n_points + point]
                new_rest, old_rest = self.z[below] * (1 - t), self.z[before] * (1 - t)
                following = self.products[below * n_points + point]
                for i in range(len(products)):
                    following[i] = products[i] * (new_rest + new[i] * t) / (old_rest + old[i] * t)
            self.visit(child, below, first_score)
            self.credit(line * scorer.n_scores + first_score, depth, before)
        self.last_depth[line] = before

    @kernel
    def credit(self, first_line: int, depth: int, before: int) -> None:
        """Credit the split's feature, taking back what its previous split will credit it with."""
        n_points, n_outputs = len(self.points), self.n_outputs
        old, new, old_z, new_z = (
            self.o[before],
            self.o[depth + 1],
            self.z[before],
            self.z[depth + 1],
        )
        for point in range(n_points):
            t, weight = self.points[point], self.point_weights[point]
            met, unmet = weight * (1 - new_z) / (new_z * (1 - t) + t), -weight / (1 - t)
            was_met = weight * (1 - old_z) / (old_z * (1 - t) + t)
            for output in range(n_outputs):
                at = (depth * n_points + point) * n_outputs + output
                sums, of_child = self.sums[at], self.sums[at + n_points * n_outputs]
                found = self.found[first_line + output]
                for i in range(len(sums)):
                    found[i] += of_child[i] * old[i] * (unmet + new[i] * (met - unmet) - was_met)
                    sums[i] += of_child[i]
