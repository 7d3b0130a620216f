"""Real AdaBoost (Schapire and Singer 1999): each leaf gives half its smoothed log-odds."""

from typing import ClassVar

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes


class Real(Algorithm):
    name: ClassVar[str] = "real"
    stump_criterion = tree_criterion = "normalizer"
    tree_per_class = True

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        negative, positive = nodes.seen[leaf, 0], nodes.seen[leaf, 1]
        odds = (positive + self.smoothing) / (negative + self.smoothing)
        self.set_signed_leaf(nodes, leaf, alpha / 2 * log(odds))
