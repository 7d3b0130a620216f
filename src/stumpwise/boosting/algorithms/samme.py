"""SAMME (Zhu, Zou, Rosset and Hastie 2009): M1 with a learner that need only beat guessing."""

from typing import ClassVar

from stumpwise.boosting.algorithms.m1 import M1
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel


class Samme(M1):
    name: ClassVar[str] = "SAMME"
    stump_criterion: ClassVar[str] = "gini"

    def __init__(self, n_classes: int, learning_rate: float, n_rows: int = 1) -> None:
        super().__init__(n_classes, learning_rate, n_rows)
        self.chance = 1 - 1 / max(n_classes, 2)

    @kernel
    def step(self, error: float) -> float:
        return self.learning_rate * (log((1 - error) / error) + log(self.n_classes - 1.0))
