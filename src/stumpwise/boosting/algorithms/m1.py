"""AdaBoost.M1 (Freund and Schapire 1997): each learner votes for a class."""

from typing import ClassVar

from stumpwise.boosting.algorithms.base import Algorithm, weight_factor
from stumpwise.kernels.buffers import Floats2D
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes

JUST_ENOUGH = 1 + 1e-6


class M1(Algorithm):
    name: ClassVar[str] = "M1"
    stump_criterion: ClassVar[str] = "error"
    votes = ends_when_perfect = True

    def __init__(self, n_classes: int, learning_rate: float, n_rows: int = 1) -> None:
        super().__init__(n_classes, learning_rate, n_rows)
        self.chance = 0.5

    @kernel
    def step(self, error: float) -> float:
        return self.learning_rate * log((1 - error) / error)

    @kernel
    def perfect_step(self, deficit: float) -> float:
        return max(1.0, deficit * JUST_ENOUGH)

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        vote = nodes.vote[leaf]
        if self.n_classes == 2:
            self.set_signed_leaf(nodes, leaf, alpha * (vote - 0.5))
            return
        nodes.target[leaf], nodes.value[leaf, 0] = vote, alpha
        wrong = weight_factor(-alpha / 2)
        for channel in range(self.n_classes):
            nodes.factor[leaf, channel] = wrong
        nodes.factor[leaf, vote] = weight_factor(alpha / 2)

    def decision(self, scores: Floats2D, total: float) -> Floats2D:
        if self.n_classes == 2:
            return scores * (4 / total)
        return (scores - (total - scores) / max(self.n_classes - 1, 1)) / total
