"""LogitBoost (Friedman, Hastie and Tibshirani 2000): bounded Newton steps on the log loss."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.kernels.buffers import Floats, Floats2D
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

    @kernel
    def set_rows(self, tree: int, first: int, stop: int) -> None:
        """Turn each position's distance from probability to label into a gradient and curvature."""
        weights, curvature = (
            self.state.weights[tree][first:stop],
            self.state.curvature[tree][first:],
        )
        sizes = self.sizes[first:]
        for i in range(len(weights)):
            gradient = weights[i] * sizes[i]
            curvature[i] = gradient * max(1 - weights[i], LEAST_CURVATURE_PER_GRADIENT)
            weights[i] = gradient

    @kernel
    def sum_losses(self, first: int, losses: Floats) -> int:
        sizes, total = self.sizes[first:], 0
        for i in range(len(losses)):
            units = self.state.units(min(losses[i], 700.0) * sizes[i] * 2.0**-6, first + i)
            total += units * (sizes[i] > 0)
        return total


class _LogisticLoss(_LogLoss):
    @kernel
    def derive(self, first: int, stop: int, thread: int) -> int:
        state, total = self.state, 0
        for block in range(first, stop):
            sign, at = 4.0 * state.layout.block_group[block] - 2.0, block * BLOCK
            scores, misses = state.scores[0][at : at + BLOCK], state.weights[0][at:]
            losses = state.curvature[0][at : at + BLOCK]
            for i in range(len(scores)):
                misses[i] = exp(-sign * scores[i])
            for i in range(len(scores)):
                losses[i] = log(1 + misses[i])
                misses[i] /= 1 + misses[i]
            total += self.sum_losses(at, losses)
            self.set_rows(0, at, at + BLOCK)
        return total


class _SoftmaxLoss(_LogLoss):
    @kernel
    def derive(self, first: int, stop: int, thread: int) -> int:
        state, total, n_classes = self.state, 0, len(self.state.scores)
        for block in range(first, stop):
            label, at = state.layout.block_group[block], block * BLOCK
            # Until their own turn, the label's lines hold each row's top score and others' odds.
            own, others = state.scores[label][at : at + BLOCK], state.weights[label][at:]
            tops, losses = (
                state.curvature[label][at:],
                state.curvature[(label + 1) % n_classes][at:],
            )
            for i in range(len(own)):
                others[i], tops[i] = 0.0, own[i]
            for k in range(n_classes):
                scores = state.scores[k][at:]
                for i in range(len(own)):
                    tops[i] = max(tops[i], scores[i])
            for k in range(n_classes):
                scores, odds = state.scores[k][at:], state.weights[k][at:]
                for i in range(len(own) * (k != label)):
                    odds[i] = exp(scores[i] - tops[i])
                    others[i] += odds[i]
            for i in range(len(own)):
                lead = own[i] - tops[i]
                whole = others[i] + exp(lead)
                losses[i] = log(whole) - lead
            total += self.sum_losses(at, losses[:BLOCK])
            for i in range(len(own)):
                tops[i] = 1 / (others[i] + exp(own[i] - tops[i]))
            for k in range(n_classes):
                odds = state.weights[k][at:]
                for i in range(len(own)):
                    odds[i] *= tops[i]
            for k in range(n_classes):
                self.set_rows(k, at, at + BLOCK)
        return total
