"""Gentle AdaBoost (Friedman, Hastie and Tibshirani 2000): each leaf gives its mean label."""

from typing import ClassVar

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes


class Gentle(Algorithm):
    """Splits by Gini, which on labels of -1 and +1 is weighted least squares."""

    name: ClassVar[str] = "gentle"
    tree_per_class = takes_regressors = True

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        negative, positive = nodes.seen[leaf, 0], nodes.seen[leaf, 1]
        mean = (positive - negative) / (positive + negative) if positive != negative else 0.0
        self.set_signed_leaf(nodes, leaf, alpha * mean)
