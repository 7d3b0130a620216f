"""Boosts one stage, until it keeps the positives and rejects enough of the negatives."""

import functools
from typing import Any, NamedTuple

import numpy as np

from stumpwise.boosting.algorithms import ALGORITHMS
from stumpwise.boosting.learners.trees import PythonTreeLearner
from stumpwise.boosting.loop import Loop
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.coded_table import CodedTable
from stumpwise.data.table import Layout
from stumpwise.kernels.buffers import Floats
from stumpwise.kernels.team import Team
from stumpwise.trees.settings import TreeSettings
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.pool import draw_pool
from stumpwise.vision.training.rows import WindowRows
from stumpwise.vision.training.samples import Patches, Samples
from stumpwise.vision.training.scout import SHORTLIST, Scout, uniform_bins
from stumpwise.vision.training.settings import Settings

_ROUNDING = 1e-4  # Scores closer than this may be on either side of a stage's threshold.


class BoostedStage(NamedTuple):
    stage: Stage
    hit_rate: float
    false_alarm: float


def boost_stage(
    window: Window,
    positives: Patches,
    negatives: Patches,
    settings: Settings,
    random: np.random.Generator,
    n_threads: int,
) -> BoostedStage | None:
    """Learn from some of the positives, but set the threshold by all. None if nothing is learnt."""
    samples = Samples.of(window, np.concatenate([negatives, positives]))
    n_negatives, n_positives = len(negatives), min(len(positives), settings.n_positives)
    chosen = np.sort(random.permutation(len(positives))[:n_positives]) + n_negatives
    pool = draw_pool(window, settings.haar_set, random)
    kind = ALGORITHMS[settings.algorithm]
    criterion = kind.stump_criterion if settings.max_depth == 1 else kind.tree_criterion
    taught = samples.take(np.r_[:n_negatives, chosen])
    scout = Scout(pool, taught, n_negatives, criterion, kind.has_curvature, random, n_threads)
    # The classes start with equal weight, as in Viola and Jones.
    tree, balance = TreeSettings(criterion, settings.max_depth), 1 / np.array([n_negatives, n_positives])
    learner: Any = _learner(scout, Recipe(kind, 1.0, tree, class_weight=balance))
    loop, trees, scores, result = Loop(learner.algorithm, learner, 0), [], np.zeros(samples.n), None
    while len(trees) < settings.max_trees and len(loop.advance(1)):
        if not len(nodes := learner.rows.as_nodes(learner.collect(), pool)):
            break
        trees.append(nodes)
        scores += samples.sums(nodes)
        threshold = _threshold(scores[n_negatives:], scores[:n_negatives], settings.hit_rate)
        rates = (float(np.mean(each >= threshold)) for each in np.split(scores, [n_negatives])[::-1])
        latest = BoostedStage(Stage(np.concatenate(trees), threshold), *rates)
        if latest.false_alarm < (result.false_alarm if result else 1):
            result = latest
        if latest.false_alarm <= settings.false_alarm:
            break
    return result


def _learner(scout: Scout, recipe: Recipe) -> PythonTreeLearner:
    labels = (np.arange(scout.samples.n) >= scout.n_negatives).astype(np.intp)
    n_columns = SHORTLIST * (recipe.tree.most_leaves(2**31) - 1)
    table = CodedTable(Layout(labels, 2), uniform_bins(scout.window.kind, n_columns))
    problem = Problem(table.matrix, np.empty(0), labels, np.arange(2), None, None, 1)
    problem.table = table
    algorithm, holder = recipe.algorithm(2, 1.0, len(labels)), functools.partial(WindowRows, scout)
    return PythonTreeLearner(problem, recipe, algorithm, None, Team(1), None, holder)  # type: ignore[arg-type]


def _threshold(positives: Floats, negatives: Floats, hit_rate: float) -> float:
    """Midway from the weakest positive that must pass to the next negative below it."""
    n_lost = int((1 - hit_rate) * len(positives) + 1e-9)
    weakest = np.partition(positives, n_lost)[n_lost]
    below = negatives[negatives < weakest - 2 * _ROUNDING].max(initial=weakest - 100)
    return float(np.float32((weakest + below) / 2))
