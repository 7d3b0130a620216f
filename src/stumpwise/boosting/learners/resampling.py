"""The regressor's weak learner: fitted to a weighted bootstrap, and judged on every row."""

from typing import Any

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.learners.fitting import FittedEstimators, seeded_clone
from stumpwise.boosting.loop import Learner
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.columns import take_rows
from stumpwise.data.table import pack_masks
from stumpwise.kernels.buffers import Flags, Floats, Indices, Ints
from stumpwise.kernels.numerics import exp
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import kernel
from stumpwise.kernels.team import Team
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.builder import TreeBuilder
from stumpwise.trees.local.state import FULL_TOTAL, RowState
from stumpwise.trees.settings import Channels

LOSSES = ("linear", "square", "exponential")
_LEAST_WEIGHT = 2.0**-52
_ROUNDING = 1e-13  # A residual this small, beside the targets' spread, is rounding.


class ResamplingLearner(Learner):
    """Draws the same random numbers as scikit-learn's `AdaBoostRegressor`, in the same order."""

    targets: Floats
    weights: Floats
    losses: Floats
    ends: Floats  # The running sum of the weights.
    guide: Indices
    loss_kind: int
    negligible: float

    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        algorithm: Algorithm,
        active: Flags | None,
        team: Team,
        start: Boosted | None,
    ) -> None:
        rows = np.arange(problem.n_rows) if active is None else np.flatnonzero(active)
        self.targets, self.weights = problem.targets[rows], problem.weights[rows]
        self.weights /= self.weights.sum()
        self.losses, self.ends = np.empty((2, len(rows)))
        self.guide = np.empty(len(rows) + 1, np.int32)
        self.loss_kind = LOSSES.index(recipe.loss)
        self.negligible = _ROUNDING * np.ptp(self.targets)
        self.n_draws = max(1, round(len(rows) * float(recipe.subsample)))
        self.random = np.random.RandomState(recipe.seed)
        self.regressor: Any = (
            _BootstrapTree(problem, recipe, active, rows, team)
            if recipe.outside is None
            else _BootstrapEstimator(recipe.outside, problem.inputs(active), self.targets)
        )
        self.room, self.chance, self.total_vote, self.is_spent = 1, np.inf, 0.0, False
        for index in range(len(start) if start else 0):
            self._replay(start, index, problem.inputs(active))  # type: ignore[arg-type]

    def _replay(self, start: Boosted, index: int, inputs: Any) -> None:
        self.regressor.prepare(self.random)
        self.random.random_sample(self.n_draws)
        predictions = start.members.rounds(index, index + 1).leaf_values(inputs, 1)[0]
        self.error = self.judge(predictions)
        self._advance(start.column("alpha")[index])
        self.is_spent |= self.error == 0

    def fit(self, draw: int) -> float:
        if self.is_spent:
            return 1.0
        self.regressor.prepare(self.random)
        drawn = np.empty(self.n_draws, np.int32)
        self.resample(self.random.random_sample(self.n_draws), drawn)
        self.error = self.judge(self.regressor.fit_predict(drawn))
        return self.error

    def discard(self) -> None:
        if not self.is_spent:
            self.regressor.discard()

    def apply(self, alpha: float) -> None:
        self.record_normalizer(self._advance(alpha))
        self.reach, self.room = alpha, self.regressor.keep(alpha)

    def _advance(self, alpha: float) -> float:
        self.total_vote += alpha
        self.chance, self.is_spent = 0.5, self.error >= 0.5
        return self.reweight(alpha)

    def worst_deficit(self) -> float:
        return self.total_vote

    def collect(self) -> Any:
        self.room = 1
        return self.regressor.collect()

    @kernel
    def resample(self, uniforms: Floats, drawn: Indices) -> None:
        """For each number in [0, 1), the row whose stretch of the running weight holds it."""
        ends, guide, n, total = self.ends, self.guide, len(self.ends), 0.0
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
    def judge(self, predictions: Floats) -> float:
        """Set each row's loss, from 0 to 1; return their weighted mean."""
        losses, worst, mean = self.losses, 0.0, 0.0
        for row in range(len(losses)):
            losses[row] = abs(predictions[row] - self.targets[row])
            worst = max(worst, losses[row])
        scale = 1 / worst if worst > self.negligible else 0.0
        for row in range(len(losses)):
            losses[row] *= scale
        for row in range(len(losses) if self.loss_kind == 1 else 0):
            losses[row] *= losses[row]
        for row in range(len(losses) if self.loss_kind == 2 else 0):
            losses[row] = 1 - exp(-losses[row])
        for row in range(len(losses)):
            mean += self.weights[row] * losses[row]
        return mean

    @kernel
    def reweight(self, alpha: float) -> float:
        """Scale the weights by exp(-alpha (1 - loss)) and then to sum to 1; return that divisor."""
        weights, losses, total = self.weights, self.losses, 0.0
        for row in range(len(weights)):
            weights[row] *= exp(alpha * (losses[row] - 1))
        for row in range(len(weights)):
            total += weights[row]
        for row in range(len(weights)):
            weights[row] = max(weights[row] / total, _LEAST_WEIGHT)
        return total


class _BootstrapTree:
    """A least-squares tree. A row that is drawn twice counts as two copies."""

    def __init__(
        self, problem: Problem, recipe: Recipe, active: Flags | None, rows: Ints, team: Team
    ) -> None:
        layout = problem.table.layout
        masks = layout.filled if active is None else layout.masks(active)
        self.state = state = RowState(layout, masks, problem.sample_weight, 1, 1)
        state.has_copies = state.counts_are_copies = True
        self.builder = TreeBuilder(
            problem.table,
            state,
            recipe.tree,
            Channels(2, has_curvature=True, has_count=recipe.tree.min_rows > 1),
            team,
            leaf_width=1,
            is_sampled=True,
            seed=recipe.seed,
        )
        self.centre = problem.centre
        self.positions = layout.to_rows(np.arange(len(layout.source)))[rows]
        sizes = np.abs(problem.targets - self.centre)
        self.unit = (sizes.max() or 1.0) * (len(rows) / FULL_TOTAL / 8)
        state.weights[0] = sizes[layout.source] / self.unit
        state.curvature[0] = np.floor(FULL_TOTAL / len(rows))
        # Gains are kept relative to the targets' spread, whose square might overflow.
        self.builder.nodes.scale[0, :2] = len(rows) / FULL_TOTAL / 8
        self.builder.nodes.scale[0, 2] = 1 / (state.curvature[0, 0] + 1)

    def prepare(self, random: np.random.RandomState) -> None:
        self.draw = random.randint(2**31 - 1)

    def fit_predict(self, drawn: Indices) -> Floats:
        state, nodes = self.state, self.builder.nodes
        state.copies = np.bincount(self.positions[drawn], minlength=BLOCK * len(state.drawn))
        state.drawn[:] = pack_masks(state.copies > 0)
        self.builder.grower.grow(self.draw)
        new = slice(nodes.first, nodes.count)
        nodes.seen[new] = nodes.totals[new, :3] * [self.unit, self.unit, nodes.scale[0, 2]]
        below, above, count = nodes.seen[new].T
        nodes.value[new, 0] = self.centre + (above - below) / count
        state.scores[:] = 0
        self.builder.rows.apply_leaves()
        return state.scores[0].take(self.positions)  # type: ignore[no-any-return]

    def discard(self) -> None:
        self.builder.nodes.count = self.builder.nodes.first

    def keep(self, alpha: float) -> int:
        nodes = self.builder.nodes
        return (len(nodes.child) - nodes.count) // self.builder.nodes_per_round

    def collect(self) -> Ensemble:
        return self.builder.collect()


class _BootstrapEstimator:
    def __init__(self, estimator: Any, X: Any, targets: Floats) -> None:
        self.estimator, self.X, self.targets = estimator, X, targets
        self.kept: list[Any] = []

    def prepare(self, random: np.random.RandomState) -> None:
        self.in_hand = seeded_clone(self.estimator, random)

    def fit_predict(self, drawn: Indices) -> Floats:
        self.in_hand.fit(take_rows(self.X, drawn), self.targets[drawn])
        predictions = np.ravel(self.in_hand.predict(self.X)).astype(float)
        if not np.isfinite(predictions).all():
            raise ValueError(f"The weak learner, {self.estimator!r}, predicted NaN or infinity.")
        return predictions

    def discard(self) -> None:
        pass

    def keep(self, alpha: float) -> int:
        self.kept.append(([self.in_hand], alpha))
        return 1

    def collect(self) -> FittedEstimators:
        kept, self.kept = self.kept, []
        return FittedEstimators(kept)
