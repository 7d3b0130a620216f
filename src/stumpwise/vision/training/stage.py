"""Boosts one stage, until it keeps the positives and rejects enough of the negatives."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from stumpwise.boosting.algorithms import ALGORITHMS
from stumpwise.boosting.learners.trees import PythonTreeLearner
from stumpwise.boosting.loop import Loop
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.coded_table import CodedTable
from stumpwise.data.table import Layout
from stumpwise.kernels.buffers import Flags, Floats
from stumpwise.kernels.team import Team
from stumpwise.trees.settings import TreeSettings
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.rows import WindowRows
from stumpwise.vision.training.samples import Patches, Samples
from stumpwise.vision.training.scout import SHORTLIST, Scout, uniform_bins
from stumpwise.vision.training.settings import Settings

_UNSEEN_NEGATIVES = 1 / 3
_ROUNDING = 1e-4  # Scores closer than this may be on either side of a stage's threshold.


class BoostedStage(NamedTuple):
    stage: Stage
    passes: Flags  # Which of the positives do.
    false_alarm: float


def negatives_wanted(settings: Settings) -> int:
    return math.ceil(settings.n_negatives / (1 - _UNSEEN_NEGATIVES))


def boost_stage(
    samples: Samples,
    n_negatives: int,
    pool: Pool,
    settings: Settings,
    random: np.random.Generator,
    n_threads: int,
) -> BoostedStage | None:
    """The negatives come first among the samples. None if no stage can reject any.

    Trees learn from only some of the samples, and would flatter themselves on those. So all the
    positives set the threshold, and the negatives that were not learnt give the false-alarm rate.
    """
    negatives = random.permutation(n_negatives)
    unseen, taught = np.split(negatives, [int(_UNSEEN_NEGATIVES * n_negatives)])
    positives = n_negatives + random.permutation(samples.n - n_negatives)[: settings.n_positives]
    kind = ALGORITHMS[settings.algorithm]
    criterion = kind.stump_criterion if settings.max_depth == 1 else kind.tree_criterion
    rows = samples.take(np.sort(np.concatenate([taught, positives])))
    scout = Scout(pool, rows, len(taught), criterion, kind.has_curvature, random, n_threads)
    balance = 1 / np.array([len(taught), len(positives)])  # As in Viola and Jones.
    recipe = Recipe(kind, 1.0, TreeSettings(criterion, settings.max_depth), class_weight=balance)
    learner: Any = _learner(scout, recipe)
    loop, trees, scores, best = Loop(learner.algorithm, learner, 0), [], np.zeros(samples.n), None
    while len(trees) < settings.max_trees and len(loop.advance(1)):
        if not len(nodes := learner.rows.as_nodes(learner.collect())):
            break
        trees.append(nodes)
        scores += samples.sums(nodes)
        threshold = _threshold(scores[n_negatives:], scores[:n_negatives], settings.hit_rate)
        false_alarm = float(np.mean(scores[unseen if len(unseen) else taught] >= threshold))
        if false_alarm < (best.false_alarm if best else 1):
            stage = Stage(np.concatenate(trees), threshold)
            best = BoostedStage(stage, scores[n_negatives:] >= threshold, false_alarm)
        if false_alarm <= settings.false_alarm:
            break
    return best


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
