"""The regressor's weak learner: fitted to a weighted bootstrap, and judged on every row."""

import functools
from typing import Any

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.learners.fitting import FittedEstimators, seeded_clone
from stumpwise.boosting.learners.holding import built
from stumpwise.boosting.learners.row_weights import RowWeights
from stumpwise.boosting.loop import Learner
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.census import Census
from stumpwise.data.columns import take_rows
from stumpwise.data.holdout import rows_in
from stumpwise.data.spread import answers, kept
from stumpwise.data.table import pack_masks
from stumpwise.kernels.buffers import Flags, Floats, Indices
from stumpwise.kernels.team import Team
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.builder import Holder, TreeBuilder
from stumpwise.trees.local.state import FULL_TOTAL, RowState
from stumpwise.trees.settings import Channels

_ROUNDING = 1e-13  # A residual this small, beside the targets' spread, is rounding.


class ResamplingLearner(Learner):
    """Draws the same random numbers as scikit-learn's `AdaBoostRegressor`, in the same order.

    A table that was read in pieces gets a Poisson count for each row instead, which a shard can
    draw alone.
    """

    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        active: Flags | None,
        team: Team,
        start: Boosted | None,
    ) -> None:
        census = problem.census(active)
        self.rows = kept(RowWeights, problem.parts, active, recipe.loss, census.total)
        extents = np.array(answers(RowWeights.extent, self.rows))
        low, high = extents[:, 0].min(), extents[:, 1].max()
        self.negligible, self.is_poisson = _ROUNDING * (high - low), problem.was_in_pieces
        self.n_draws = max(1, round(census.n_rows * float(recipe.subsample)))
        self.random = np.random.RandomState(recipe.seed)
        self.regressor: Any
        if recipe.outside is None:
            reach = max(abs(low - problem.centre), abs(high - problem.centre))
            make = functools.partial(_BootstrapTree, recipe, census, reach)
            self.regressor, self.parts = built(make, problem, active, team)
        else:
            inputs = problem.inputs(active)
            self.regressor = _BootstrapEstimator(recipe.outside, inputs, self.rows.targets)
        self.room, self.chance, self.total_vote, self.is_spent = 1, np.inf, 0.0, False
        if start:
            self._replay(start, kept(Problem.inputs, problem.parts, active))

    def _replay(self, start: Boosted, inputs: Any) -> None:
        for index, alpha in enumerate(start.column("alpha")):
            self.regressor.prepare(self.random)
            self.random.random_sample(0 if self.is_poisson else self.n_draws)
            self._judge(kept(_predictions, start.members.rounds(index, index + 1), inputs))
            self._advance(alpha)
            self.is_spent |= self.error == 0

    def fit(self, draw: int) -> float:
        if self.is_spent:
            return 1.0
        regressor = self.regressor
        regressor.prepare(self.random)
        if not self.is_poisson:
            drawn = self.rows.resample(self.random.random_sample(self.n_draws))
            return self._judge(regressor.fit_predict(drawn))
        key = regressor.draw << 20
        while not sum(
            answers(_BootstrapTree.draw_counts, self.parts, self.rows, key, self.n_draws)
        ):
            key += 1
        regressor.grow()
        return self._judge(kept(_BootstrapTree.predictions, self.parts))

    def _judge(self, predictions: Floats) -> float:
        worst = max(answers(RowWeights.take, self.rows, predictions))
        self.error = sum(
            answers(RowWeights.judge, self.rows, 1 / worst if worst > self.negligible else 0)
        )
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
        total = sum(answers(RowWeights.reweight, self.rows, alpha))
        kept(RowWeights.normalize, self.rows, total)
        return total

    def worst_deficit(self) -> float:
        return self.total_vote

    def is_perfect(self) -> bool:
        return self.error == 0

    def collect(self) -> Any:
        self.room = 1
        return self.regressor.collect()


def _predictions(members: Any, inputs: Any) -> Floats:
    return members.leaf_values(inputs, 1)[0]  # type: ignore[no-any-return]


class _BootstrapTree:
    """A least-squares tree. A row that is drawn twice counts as two copies."""

    def __init__(
        self,
        recipe: Recipe,
        census: Census,
        reach: float,
        problem: Problem,
        active: Flags | None,
        team: Team,
        holder: Holder,
    ) -> None:
        """`reach` is the furthest that any target lies from the centre."""
        layout, chosen = problem.table.layout, rows_in(active)
        masks = layout.filled if active is None else layout.masks(active)
        self.state = state = RowState(layout, masks, problem.sample_weight, census, 1, 1)
        state.has_copies = state.counts_are_copies = True
        state.copies = np.zeros(len(layout.source), np.int64)
        self.builder = TreeBuilder(
            problem.table,
            state,
            recipe.tree,
            Channels(2, has_curvature=True, has_count=recipe.tree.min_rows > 1),
            team,
            leaf_width=1,
            is_sampled=True,
            seed=recipe.seed,
            holder=holder,
        )
        self.centre, self.active, self.positions = problem.centre, active, layout.positions[chosen]
        self.numbers = (
            np.empty(0, np.int64) if problem.row_numbers is None else problem.row_numbers[chosen]
        )
        share = census.n_rows / FULL_TOTAL / 8
        self.unit = (reach or 1.0) * share
        sizes = np.abs(problem.targets[chosen] - self.centre)
        state.weights[0, self.positions] = np.divide(sizes, self.unit, out=sizes)
        state.curvature[0] = units = np.floor(FULL_TOTAL / census.n_rows)
        # Gains are kept relative to the targets' spread, whose square might overflow.
        self.builder.nodes.scale[0, :3] = share, share, 1 / (units + 1)

    def prepare(self, random: np.random.RandomState) -> None:
        self.draw = random.randint(2**31 - 1)

    def draw_counts(self, rows: RowWeights, key: int, n_draws: int) -> int:
        rows.losses = np.empty(0)  # Their memory is needed for the next ones.
        total = rows.draw_counts(key, n_draws, self.numbers, self.positions, self.state.copies)
        self._start()
        return total

    def fit_predict(self, drawn: Indices) -> Floats:
        self.state.copies = np.bincount(self.positions[drawn], minlength=len(self.state.copies))
        self._start()
        self.grow()
        return self.predictions()

    def _start(self) -> None:
        self.state.drawn[:], self.state.scores[:] = pack_masks(self.state.copies > 0), 0

    def grow(self) -> None:
        nodes = self.builder.nodes
        self.builder.grower.grow(self.draw)
        new = slice(nodes.first, nodes.count)
        nodes.seen[new] = nodes.totals[new, :3] * [self.unit, self.unit, nodes.scale[0, 2]]
        below, above, count = nodes.seen[new].T
        nodes.value[new, 0] = self.centre + (above - below) / count
        self.builder.rows.apply_leaves()

    def predictions(self) -> Floats:
        predictions = self.state.layout.in_row_order(self.state.scores)[0]
        return predictions if self.active is None else predictions[self.active]  # type: ignore[no-any-return]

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
