"""The built-in tree as a classifier's weak learner."""

import functools
from typing import Any

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.learners.holding import built
from stumpwise.boosting.learners.leaves import LeafLearner
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.sampling import channel_shares, draw_shares, initial_weights
from stumpwise.data.census import Census
from stumpwise.data.holdout import Part
from stumpwise.data.spread import answers, kept
from stumpwise.kernels.buffers import Floats2D
from stumpwise.kernels.simd import BLOCK
from stumpwise.kernels.structs import in_python, kernel
from stumpwise.kernels.team import Team
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.builder import Holder, TreeBuilder
from stumpwise.trees.grower import Grower
from stumpwise.trees.local.rows import LocalRows
from stumpwise.trees.local.state import RowState
from stumpwise.trees.rows import Rows
from stumpwise.trees.settings import Channels


class TreeLearner(LeafLearner):
    grower: Grower
    rows: Rows
    nodes_per_round: int
    opposes_votes: bool
    has_row_loss: bool

    def __init__(
        self,
        recipe: Recipe,
        algorithm: Algorithm,
        census: Census,
        problem: Problem,
        active: Part | None,
        team: Team,
        holder: Holder = LocalRows,
    ) -> None:
        """The `census` is of the active rows of all shards."""
        self.layout = layout = problem.table.layout
        masks = layout.filled if active is None else layout.masks(active.astype(bool, copy=False))
        weights = initial_weights(problem, recipe, active)
        weighted = census.weighted(recipe.class_weight)
        state = RowState(layout, masks, weights, weighted, algorithm.n_trees, algorithm.n_scores)
        shares = draw_shares(census, recipe)
        self.builder = builder = TreeBuilder(
            problem.table,
            state,
            recipe.tree,
            Channels(algorithm.n_weights, algorithm.has_curvature, recipe.tree.min_rows > 1),
            team,
            leaf_width=algorithm.leaf_width,
            is_sampled=shares is not None,
            seed=recipe.seed,
            holder=holder,
        )
        self.algorithm, self.nodes = algorithm, builder.nodes
        self.grower, self.rows = builder.grower, builder.rows
        self.nodes_per_round, self.room = builder.nodes_per_round, 1
        self.seen_shares = channel_shares(census, algorithm, shares)
        self.opposes_votes = recipe.tree.criterion == "opposed_error"
        self.is_random = shares is not None or recipe.tree.max_features is not None
        self.chance = np.inf if shares is not None and not algorithm.votes else algorithm.chance
        if shares is not None:
            builder.rows.set_sampling(shares, recipe.seed, problem.row_numbers)
        if row_loss := algorithm.row_loss(state):
            builder.rows.set_loss(row_loss)
            self.has_row_loss, self.loss = True, builder.rows.loss
        else:
            builder.rows.set_weights()

    def take_scores(self, problem: Problem, start: Boosted) -> tuple[float, Floats2D]:
        """Take on earlier rounds. Return the greatest log weight, and the totals relative to it."""
        self.builder.state.scores[:] = start.scores(problem.matrix, problem.n_threads)[
            :, self.layout.source
        ]
        logs = self._log_weights()
        return logs.max(), self.builder.rows.group_totals(np.exp(logs - logs.max()))

    def reweigh(self, greatest: float, totals: Floats2D) -> None:
        """Make the weights follow the scores, given all shards' answers to `take_scores`."""
        if self.has_row_loss:
            self.builder.rows.derive()
            self.loss = self.builder.rows.loss
        else:
            self.builder.rows.set_weights(np.exp(self._log_weights() - greatest), totals)

    def _log_weights(self) -> Floats2D:
        labels = self.layout.block_group.repeat(BLOCK)
        logs = self.algorithm.log_weights(self.builder.state.scores, labels)
        return np.where(self.builder.state.is_active, logs, -1e300)

    @kernel
    def fit(self, draw: int) -> float:
        self.grower.grow(draw)
        return self.judge()

    @kernel
    def judge(self) -> float:
        """Let the new leaves vote; return their weighted error."""
        nodes = self.nodes
        for node in range(nodes.first, nodes.count):
            seen, scale = nodes.seen[node], nodes.scale[nodes.tree[node]]
            for channel in range(0 if nodes.child[node] else len(seen)):
                seen[channel] = nodes.totals[node, channel] * scale[channel]
        self.cast_votes()
        for root in range(nodes.first, nodes.first + nodes.n_trees * self.opposes_votes):
            left = nodes.child[root]
            if left:
                on_left, on_right = nodes.seen[left], nodes.seen[left + 1]
                nodes.vote[left] = on_left[1] + on_right[0] > on_left[0] + on_right[1] + 1e-14
                nodes.vote[left + 1] = 1 - nodes.vote[left]
        return self.weighted_error()

    @kernel
    def discard(self) -> None:
        self.nodes.count = self.nodes.first

    @kernel
    def apply(self, alpha: float) -> None:
        normalizer = self.set_leaves(alpha)
        self.rows.apply_leaves()
        self.record_normalizer(self.rows.loss / self.loss if self.has_row_loss else normalizer)
        self.training_error = self.rows.training_error
        self.room = (len(self.nodes.child) - self.nodes.count) // self.nodes_per_round

    @kernel
    def worst_deficit(self) -> float:
        return self.rows.worst_deficit()

    def collect(self) -> Ensemble:
        self.room = 1
        return self.builder.collect()

    def last_scores(self) -> Floats2D:
        """The rows' scores. They take the weights' memory, so no round may follow."""
        state = self.builder.state
        state.weights = state.curvature = np.empty((0, 0))
        return self.layout.in_row_order(state.scores)


class PythonTreeLearner(TreeLearner):
    """For a holder of rows that answers in plain Python."""

    fit, apply = in_python(TreeLearner.fit), in_python(TreeLearner.apply)
    worst_deficit = in_python(TreeLearner.worst_deficit)


def _for_holder(*arguments: Any) -> TreeLearner:
    return (TreeLearner if arguments[-1] is LocalRows else PythonTreeLearner)(*arguments)


def tree_learner(
    problem: Problem,
    recipe: Recipe,
    algorithm: Algorithm,
    active: Part | None,
    team: Team,
    start: Boosted | None,
) -> tuple[TreeLearner, Any]:
    """The learner, and those that have the rows: see `built`."""
    make = functools.partial(_for_holder, recipe, algorithm, problem.census(active))
    learner, parts = built(make, problem, active, team)
    if start:
        levels = answers(TreeLearner.take_scores, parts, problem.parts, start)
        greatest = max(level for level, _ in levels)
        totals: Any = sum(each * np.exp(level - greatest) for level, each in levels)
        kept(TreeLearner.reweigh, parts, greatest, totals)
        if problem.shards:
            learner.reweigh(greatest, totals)
    return learner, parts
