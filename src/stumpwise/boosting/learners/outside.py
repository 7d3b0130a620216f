"""Any scikit-learn estimator as a classifier's weak learner.

Each row is a leaf of its own, which "saw" what the estimator predicts for it. The algorithms then
treat it as they treat the built-in tree's leaves.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.algorithms.logit import LEAST_CURVATURE_PER_GRADIENT, MOST_RESPONSE
from stumpwise.boosting.learners.fitting import (
    FittedEstimators,
    fit_weighted,
    seeded_clone,
    stream,
    weight_keyword,
)
from stumpwise.boosting.learners.leaves import LeafLearner
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.sampling import channel_shares, draw_shares, initial_weights
from stumpwise.data.columns import take_rows
from stumpwise.data.holdout import Part, rows_in
from stumpwise.kernels.buffers import Floats2D
from stumpwise.trees.local.state import FULL_TOTAL
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import Channels


class _RowLeaves(LeafLearner):
    def __init__(self, algorithm: Algorithm, n_rows: int, classes: NDArray[Any]) -> None:
        self.algorithm, self.n_rows, self.classes = algorithm, n_rows, classes
        channels = Channels(algorithm.n_weights, algorithm.has_curvature, has_count=False)
        size = algorithm.n_trees * n_rows
        self.nodes = Nodes(size, algorithm.n_trees, channels, algorithm.leaf_width, False)
        self.nodes.count = size
        self.nodes.tree[:] = np.arange(algorithm.n_trees).repeat(n_rows)

    def look(self, estimators: Sequence[Any], X: Any) -> None:
        """Fill the leaves from one round's estimators."""
        algorithm, nodes = self.algorithm, self.nodes
        classes = self.classes if algorithm.n_trees == 1 else np.arange(2)
        nodes.seen[:] = 0
        for estimator, seen in zip(estimators, np.split(nodes.seen, len(estimators)), strict=True):
            if is_regressor(estimator):
                signed = np.ravel(estimator.predict(X))
                if algorithm.has_curvature:
                    seen[:] = np.column_stack([-signed, signed, np.ones(len(seen))]).clip(0)
                else:
                    seen[:] = np.column_stack([1 - signed, 1 + signed]).clip(0, 2)
            elif algorithm.votes:
                seen[np.arange(len(seen)), classes.searchsorted(np.ravel(estimator.predict(X)))] = 1
            else:
                seen[:, classes.searchsorted(estimator.classes_)] = estimator.predict_proba(X)
        if not np.isfinite(nodes.seen).all():
            raise ValueError(f"The weak learner, {estimators[0]!r}, predicted NaN or infinity.")
        self.cast_votes()

    def added_scores(self) -> Floats2D:
        """What the leaves add to the scores, once `set_leaves` has run."""
        nodes, added = self.nodes, np.zeros((self.algorithm.n_scores, self.n_rows))
        targets = nodes.target[:, None] + np.arange(nodes.value.shape[1])
        added[targets, (np.arange(nodes.count) % self.n_rows)[:, None]] = nodes.value
        return added


@dataclasses.dataclass(frozen=True)
class OutsideMembers(FittedEstimators):
    algorithm: Algorithm
    classes: NDArray[Any]

    def round_scores(self, X: Any, n_threads: int) -> Iterator[Floats2D]:
        leaves = _RowLeaves(self.algorithm, _n_rows(X), self.classes)
        for estimators, alpha in self.by_round:
            leaves.look(estimators, X)
            leaves.set_leaves(alpha)
            yield leaves.added_scores()

    def scores(self, X: Any, n_threads: int) -> Floats2D:
        return sum(self.round_scores(X, n_threads), np.zeros((self.algorithm.n_scores, _n_rows(X))))


def _n_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


class OutsideLearner(_RowLeaves):
    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        algorithm: Algorithm,
        active: Part | None,
        scores: Floats2D | None,
    ) -> None:
        chosen = rows_in(active)
        self.X, self.labels = problem.inputs(active), problem.targets[chosen]
        super().__init__(algorithm, len(self.labels), problem.classes)
        self.recipe, self.shares = recipe, draw_shares(census := problem.census(active), recipe)
        self.seen_shares = channel_shares(census, algorithm, self.shares)
        initial = initial_weights(problem, recipe, active)
        self.initial = np.ones(self.n_rows) if initial is None else initial[chosen]
        self.scores = np.zeros((algorithm.n_scores, self.n_rows))
        if scores is not None:
            self.scores += scores[:, chosen]
        signs = algorithm.signs(self.labels)
        self.channels = self.labels[None] if algorithm.n_trees == 1 else (signs > 0).astype(int)
        self.is_random = self.shares is not None or weight_keyword(recipe.outside) is None
        self.chance, self.room = algorithm.chance if algorithm.votes else np.inf, 1
        self.loss = self._log_loss() if algorithm.has_curvature else 0.0
        self.nodes.scale[:] = 1 / FULL_TOTAL
        self.kept: list[Any] = []

    def _log_loss(self) -> float:
        shares = self.algorithm.link().probabilities(self.scores)
        own = shares[self.labels, np.arange(self.n_rows)]
        return float(np.average(-np.log(own), weights=self.initial))

    def _weights_and_targets(self) -> tuple[Floats2D, Floats2D, Any]:
        """For each tree: the weights that judge it, and the weights and targets that fit it."""
        algorithm, signs = self.algorithm, self.algorithm.signs(self.labels)
        if algorithm.has_curvature:
            shares = algorithm.link().probabilities(self.scores)[-algorithm.n_trees :]
            miss = np.abs((signs > 0) - shares).clip(1e-300)
            hit = np.maximum(1 - miss, LEAST_CURVATURE_PER_GRADIENT)
            responses = (signs / hit).clip(-MOST_RESPONSE, MOST_RESPONSE)
            return miss * self.initial, miss * hit * self.initial, responses
        logs = algorithm.log_weights(self.scores, self.labels) + np.log(self.initial)
        weights = np.exp(logs - logs.max()).clip(1e-300)
        if is_regressor(self.recipe.outside):
            return weights, weights, signs
        return weights, weights, self.channels if len(weights) > 1 else self.classes[self.channels]

    def fit(self, draw: int) -> float:
        random = stream(self.recipe.seed, draw)
        masses, weights, targets = self._weights_and_targets()
        X, rows = self.X, np.arange(self.n_rows)
        if self.shares is not None:
            luck = random.random_sample(self.n_rows)
            drawn = luck < self.shares[self.labels]
            by_luck = np.argsort(luck)
            drawn[by_luck[np.unique(self.labels[by_luck], return_index=True)[1]]] = True
            rows = np.flatnonzero(drawn)  # With a row of each class, whatever the luck.
            X = take_rows(X, rows)
        self.in_hand = [
            fit_weighted(seeded_clone(self.recipe.outside, random), X, y[rows], w[rows], random)
            for y, w in zip(targets, weights, strict=True)
        ]
        self.look(self.in_hand, self.X)
        units = np.ceil(masses * (FULL_TOTAL / masses.sum())).ravel()
        self.nodes.totals[np.arange(len(units)), self.channels.ravel()] = units
        return self.weighted_error()

    def apply(self, alpha: float) -> None:
        normalizer = self.set_leaves(alpha)
        self.scores += self.added_scores()
        if self.algorithm.has_curvature:
            normalizer = self._log_loss() / self.loss if self.loss else 1.0
        self.record_normalizer(normalizer)
        predicted = self.scores.argmax(axis=0) if len(self.scores) > 1 else self.scores[0] > 0
        self.training_error = np.average(predicted != self.labels, weights=self.initial)
        self.kept.append((self.in_hand, alpha))

    def worst_deficit(self) -> float:
        return -float(self.algorithm.leads(self.scores, self.labels).min())

    def collect(self) -> OutsideMembers:
        kept, self.kept = self.kept, []
        return OutsideMembers(kept, self.algorithm, self.classes)
