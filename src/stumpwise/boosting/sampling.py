"""The weight that each row starts with, and its chance of being seen in a round."""

import numpy as np

from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.kernels.buffers import Flags, Floats


def balancing_weights(problem: Problem) -> Floats:
    """Class weights that give each class the same total, and keep the sum of all."""
    totals = np.bincount(problem.targets, problem.sample_weight)
    return totals.mean() / totals  # type: ignore[no-any-return]


def class_emphasis(problem: Problem, recipe: Recipe) -> Floats | None:
    """How much more than its true share boosting makes of each class; None if it is even."""
    if recipe.subsample != "balanced":
        return recipe.class_weight
    return balancing_weights(problem) if recipe.class_weight is None else recipe.class_weight


def initial_weights(problem: Problem, recipe: Recipe) -> Floats | None:
    emphasis = class_emphasis(problem, recipe)
    return (
        problem.sample_weight if emphasis is None else problem.weights * emphasis[problem.targets]
    )


def draw_shares(problem: Problem, recipe: Recipe, active: Flags | None) -> Floats | None:
    """The share of each class's rows that a round sees; None if it sees all."""
    if recipe.subsample != "balanced":
        return np.full(problem.n_classes or 2, recipe.subsample) if recipe.subsample < 1 else None
    sizes = np.bincount(problem.targets, active).clip(1)
    return sizes.min() / sizes  # type: ignore[no-any-return]
