"""A model of stumps as what it is: one step function for each feature."""

import dataclasses
import itertools

import numpy as np

from stumpwise.data.schema import Schema
from stumpwise.inspection.naming import Names
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.ensemble import Ensemble


@dataclasses.dataclass(frozen=True)
class Steps:
    """`points` has a line for each interval or category, and then one for missing values."""

    feature: int
    thresholds: Floats | None  # None for categories.
    points: Floats2D


def step_functions(stumps: Ensemble, schema: Schema) -> tuple[Floats, list[Steps]]:
    """Starting scores, and the steps that add up to the rest. Each has a training mean of 0."""
    roots, found = np.flatnonzero(stumps.child), []
    for feature in np.unique(stumps.feature[roots]).tolist():
        own = roots[stumps.feature[roots] == feature]
        left = own + stumps.child[own]
        gaps = stumps.leaf_scores(left) - stumps.leaf_scores(left + 1)  # What going left adds.
        if feature in schema.levels:
            thresholds = None
            lefts = stumps.levels_left(own, len(schema.levels[feature])).T @ gaps
        else:
            thresholds = np.unique(stumps.threshold[own])
            thresholds = thresholds[thresholds < np.inf]
            lefts = np.zeros((len(thresholds) + 1, stumps.n_scores))
            np.add.at(lefts, thresholds.searchsorted(stumps.threshold[own]), gaps)
            lefts = lefts[::-1].cumsum(axis=0)[::-1]
        points = np.vstack([lefts, stumps.missing_left[own] @ gaps]) - stumps.cover[left] @ gaps
        found.append(Steps(feature, thresholds, points))
    return stumps.expected_scores(), found


def step_names(steps: Steps, names: Names) -> list[str]:
    """What each line of `points` is for."""
    if steps.thresholds is None:
        values = names.schema.levels[steps.feature]
    else:
        edges = itertools.pairwise([-np.inf, *steps.thresholds, np.inf])
        values = [names.interval(steps.feature, low, high) for low, high in edges]
    return [*values, names.value(steps.feature, np.nan)]
