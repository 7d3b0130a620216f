"""Everything that says how to boost, apart from the data and the number of rounds."""

import dataclasses
from typing import Any, Literal

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.kernels.buffers import Floats
from stumpwise.trees.settings import TreeSettings


@dataclasses.dataclass(frozen=True, eq=False)
class Recipe:
    algorithm: type[Algorithm]
    learning_rate: float
    tree: TreeSettings
    seed: int = 0
    subsample: float | Literal["balanced"] = 1.0
    class_weight: Floats | None = None
    loss: str = "linear"  # The regressor's.
    outside: Any = None  # A scikit-learn estimator to boost in place of the built-in tree.
