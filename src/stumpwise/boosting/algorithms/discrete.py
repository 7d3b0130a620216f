"""Discrete AdaBoost (Freund and Schapire 1997): each learner votes -1 or +1."""

from typing import ClassVar

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.boosting.algorithms.m1 import JUST_ENOUGH
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes


class Discrete(Algorithm):
    name: ClassVar[str] = "discrete"
    stump_criterion: ClassVar[str] = "error"
    votes = tree_per_class = ends_when_perfect = True

    @kernel
    def step(self, error: float) -> float:
        return self.learning_rate / 2 * log((1 - error) / error)

    @kernel
    def perfect_step(self, deficit: float) -> float:
        return max(1.0, deficit * JUST_ENOUGH) / 2

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        self.set_signed_leaf(nodes, leaf, alpha * (2 * nodes.vote[leaf] - 1))
