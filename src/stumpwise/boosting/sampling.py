"""The weight that each row starts with, and its chance of being seen in a round."""

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.census import Census
from stumpwise.data.holdout import Part, weights_in
from stumpwise.kernels.buffers import Floats, Floats2D


def balancing_weights(problem: Problem) -> Floats:
    """Class weights that give each class the same total, and keep the sum of all."""
    totals = problem.census().totals
    return totals.mean() / totals  # type: ignore[no-any-return]


def class_emphasis(problem: Problem, recipe: Recipe) -> Floats | None:
    """How much more than its true share boosting makes of each class; None if it is even."""
    return balancing_weights(problem) if recipe.subsample == "balanced" else recipe.class_weight


def initial_weights(problem: Problem, recipe: Recipe, active: Part | None) -> Floats | None:
    weights: Floats | None = weights_in(active, problem.sample_weight)
    if recipe.class_weight is None:
        return weights
    by_class: Floats = recipe.class_weight[problem.targets]
    return by_class if weights is None else weights * by_class


def draw_shares(census: Census, recipe: Recipe) -> Floats | None:
    """The share of each class's rows that a round sees; None if it sees all."""
    if recipe.subsample != "balanced":
        return np.full(len(census.sizes), recipe.subsample) if recipe.subsample < 1 else None
    sizes = census.sizes.clip(1)
    return sizes.min() / sizes  # type: ignore[no-any-return]


def channel_shares(census: Census, algorithm: Algorithm, shares: Floats | None) -> Floats2D:
    """For each tree and weight channel, the share of its rows that a round sees.

    A learner is judged on all rows, but with the classes in the proportions that it was shown.
    Judged in their true ones, a learner from a balanced draw would seem worse than chance.
    """
    if shares is None or algorithm.n_classes == 1:
        return np.ones((algorithm.n_trees, algorithm.n_weights))
    if algorithm.n_trees == 1:
        return shares[None].copy()
    sizes = census.sizes.clip(1)
    return np.column_stack([(sizes @ shares - sizes * shares) / (sizes.sum() - sizes), shares])
