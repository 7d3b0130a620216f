"""AdaBoost.R2's weight and loss for each of one shard's rows."""

import numpy as np

from stumpwise.boosting.problem import Problem
from stumpwise.data.holdout import rows_in
from stumpwise.kernels.buffers import Flags, Floats, Indices, Ints
from stumpwise.kernels.numerics import exp, mix
from stumpwise.kernels.structs import Struct, kernel

LOSSES = ("linear", "square", "exponential")
_LEAST_WEIGHT = 2.0**-52
_MOST_RANDOM_COUNT = 100  # A row that is due more copies than this gets just its due.


class RowWeights(Struct):
    targets: Floats
    weights: Floats
    losses: Floats
    loss_kind: int

    def __init__(self, problem: Problem, active: Flags | None, loss: str, total: float) -> None:
        """`total` is the sample weight of all shards' active rows."""
        chosen = rows_in(active)
        self.targets = np.ascontiguousarray(problem.targets[chosen])
        self.weights, self.loss_kind = problem.weights[chosen] / total, LOSSES.index(loss)

    def extent(self) -> tuple[float, float]:
        return self.targets.min(initial=np.inf), self.targets.max(initial=-np.inf)

    def take(self, predictions: Floats) -> float:
        """Turn the predictions into sizes of residuals; return the greatest."""
        self.losses = np.abs(
            np.subtract(predictions, self.targets, out=predictions), out=predictions
        )
        return float(self.losses.max(initial=0))

    @kernel
    def judge(self, scale: float) -> float:
        """Set each row's loss, from 0 to 1; return their weighted sum."""
        losses, total = self.losses, 0.0
        for row in range(len(losses)):
            losses[row] *= scale
        for row in range(len(losses) if self.loss_kind == 1 else 0):
            losses[row] *= losses[row]
        for row in range(len(losses) if self.loss_kind == 2 else 0):
            losses[row] = 1 - exp(-losses[row])
        for row in range(len(losses)):
            total += self.weights[row] * losses[row]
        return total

    @kernel
    def reweight(self, alpha: float) -> float:
        """Scale the weights by exp(-alpha (1 - loss)); return their sum."""
        weights, losses, total = self.weights, self.losses, 0.0
        for row in range(len(weights)):
            weights[row] *= exp(alpha * (losses[row] - 1))
        for row in range(len(weights)):
            total += weights[row]
        return total

    @kernel
    def normalize(self, total: float) -> None:
        weights = self.weights
        for row in range(len(weights)):
            weights[row] = max(weights[row] / total, _LEAST_WEIGHT)

    def resample(self, uniforms: Floats) -> Indices:
        """For each number in [0, 1), the row whose stretch of the running weight holds it."""
        drawn, n = np.empty(len(uniforms), np.int32), len(self.weights)
        self.find_rows(uniforms, np.empty(n), np.empty(n + 1, np.int32), drawn)
        return drawn

    @kernel
    def find_rows(self, uniforms: Floats, ends: Floats, guide: Indices, drawn: Indices) -> None:
        n, total = len(ends), 0.0
        for row in range(n):
            total += self.weights[row]
            ends[row], guide[row] = total, 0
        # The guide says where in `ends` to start looking, for each of n equal slices of [0, 1).
        for row in range(n):
            ends[row] /= total
            guide[min(int(ends[row] * n) + 1, n)] = row + 1
        for slice_ in range(1, n):
            guide[slice_] = max(guide[slice_], guide[slice_ - 1])
        for i in range(len(uniforms)):
            row = guide[min(int(uniforms[i] * n), n - 1)]
            row += ends[row] <= uniforms[i]
            row += ends[row] <= uniforms[i]
            while ends[row] <= uniforms[i]:
                row += 1
            drawn[i] = row

    @kernel
    def draw_counts(
        self, key: int, n_draws: int, numbers: Ints, positions: Indices, copies: Ints
    ) -> int:
        """Give each row a Poisson count, from a hash of its number; return their sum."""
        total = 0
        for row in range(len(self.weights)):
            due, count = self.weights[row] * n_draws, 0
            chance = exp(-due)
            left = mix(key, numbers[row] if len(numbers) else row) * 2.0**-63 - chance
            for _ in range(3):  # Without a branch, as far as most counts go.
                count += left > 0
                chance *= due / max(count, 1)
                left -= chance
            while left > 0 and count < 3 * _MOST_RANDOM_COUNT and due <= _MOST_RANDOM_COUNT:
                count += 1
                chance *= due / count
                left -= chance
            copies[positions[row]] = count = count if due <= _MOST_RANDOM_COUNT else int(due + 0.5)
            total += count
        return total
