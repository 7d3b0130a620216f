"""AdaBoost.R2 (Drucker 1997): M1's step, with a row's share of the worst residual as its error."""

from typing import ClassVar

from stumpwise.boosting.algorithms.m1 import M1
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel


class R2(M1):
    name: ClassVar[str] = "R2"
    stump_criterion = tree_criterion = "squared_error"
    has_curvature = True

    @kernel
    def step(self, error: float) -> float:
        # Only a first learner is kept with so much error. It is then the whole model.
        return self.learning_rate * log((1 - error) / error) if error < 0.5 else 1.0
