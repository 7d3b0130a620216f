"""LogitBoost (Friedman, Hastie and Tibshirani 2000): bounded Newton steps on the log loss."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import exp, log
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import kernel
from stumpwise.model.link import Link
from stumpwise.trees.local.state import FULL_TOTAL, RowLoss, RowState
from stumpwise.trees.nodes import Nodes

MOST_RESPONSE = 4.0  # The paper's bound on the working response, here applied to each leaf.
# A row that is surely wrong has almost no curvature, and alone would win every split.
LEAST_CURVATURE_PER_GRADIENT = 0.01


class Logit(Algorithm):
    name: ClassVar[str] = "logit"
    stump_criterion = tree_criterion = "squared_error"
    tree_per_class = has_curvature = takes_regressors = True

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        gradient, curvature = nodes.seen[leaf, 1] - nodes.seen[leaf, 0], nodes.seen[leaf, 2]
        newton = gradient / curvature if curvature > 0 else 0.0
        bounded = min(max(newton, -MOST_RESPONSE), MOST_RESPONSE)
        self.set_signed_leaf(nodes, leaf, alpha * (1 - 1 / self.n_classes) * bounded)

    def row_loss(self, state: RowState) -> RowLoss:
        return _LogisticLoss(state) if self.n_classes == 2 else _SoftmaxLoss(state)

    def link(self) -> Link:
        return Link(np.zeros(self.n_classes))

    def log_weights(self, scores: Floats2D, labels: NDArray[Any]) -> Floats2D:
        shares = self.link().probabilities(scores)[-self.n_trees :]
        return np.log(np.maximum(shares * (1 - shares), 1e-300))


class _LogLoss(RowLoss):
    state: RowState
    sizes: Floats  # Each position's share of the sample weight, in units; per copy, if it has any.

    def __init__(self, state: RowState) -> None:
        self.state, self.unit, self.loss_unit = state, 1 / FULL_TOTAL, 2.0**6 / FULL_TOTAL
        shares = state.is_active if state.fractions is None else state.fractions
        self.sizes = shares * (FULL_TOTAL / state.n_copies)

    @inline
    def set_row(self, tree: int, position: int, miss: float) -> None:
        """`miss` is the distance from the probability to the label."""
        gradient = self.state.weights[tree, position] = miss * self.sizes[position]
        self.state.curvature[tree, position] = gradient * max(
            1 - miss, LEAST_CURVATURE_PER_GRADIENT
        )

    @inline
    def loss_units(self, position: int, loss: float) -> int:
        return self.state.units(min(loss, 700.0) * self.sizes[position] * 2.0**-6, position)


class _LogisticLoss(_LogLoss):
    @kernel
    def derive(self, first: int, stop: int, thread: int) -> int:
        scores, total = self.state.scores[0], 0
        for block in range(first, stop):
            sign = 4.0 * self.state.layout.block_group[block] - 2.0
            for position in range(block * BLOCK, (block + 1) * BLOCK):
                odds_against = exp(-sign * scores[position])
                self.set_row(0, position, odds_against / (1 + odds_against))
                total += self.loss_units(position, log(1 + odds_against))
        return total


class _SoftmaxLoss(_LogLoss):
    @kernel
    def derive(self, first: int, stop: int, thread: int) -> int:
        scores, odds, total = self.state.scores, self.state.weights, 0
        for block in range(first, stop):
            label, start = self.state.layout.block_group[block], block * BLOCK
            # Until their own turn, the label's lines hold each row's top score and sum of odds.
            sums, tops = odds[label], self.state.curvature[label]
            for at in range(start, start + BLOCK):
                sums[at], tops[at] = 0.0, scores[label, at]
            for k in range(len(scores)):
                for at in range(start, start + BLOCK):
                    tops[at] = max(tops[at], scores[k, at])
            for k in range(len(scores)):
                for at in range(start, start + BLOCK * (k != label)):
                    odds[k, at] = exp(scores[k, at] - tops[at])
                    sums[at] += odds[k, at]
            for at in range(start, start + BLOCK):
                lead = scores[label, at] - tops[at]
                tops[at] = 1 / (sums[at] + exp(lead))
                total += self.loss_units(at, -lead - log(tops[at]))
            for k in range(len(scores)):
                for at in range(start, start + BLOCK * (k != label)):
                    self.set_row(k, at, odds[k, at] * tops[at])
            for at in range(start, start + BLOCK):
                self.set_row(label, at, sums[at] * tops[at])
        return total
