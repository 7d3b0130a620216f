"""Boosts one stage, until it keeps the positives and rejects enough of the negatives."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.algorithms import ALGORITHMS
from stumpwise.boosting.learners.trees import PythonTreeLearner
from stumpwise.boosting.loop import HISTORY, Loop
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.coded_table import CodedTable
from stumpwise.data.table import Layout
from stumpwise.kernels.buffers import Flags, Floats
from stumpwise.kernels.team import Team
from stumpwise.trees.settings import TreeSettings
from stumpwise.vision.stages import Stage
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.raters import uniform_bins
from stumpwise.vision.training.rows import WindowRows
from stumpwise.vision.training.samples import Samples
from stumpwise.vision.training.scout import SHORTLIST, Scout
from stumpwise.vision.training.settings import Settings

_UNSEEN_NEGATIVES = 1 / 3
_MOST_LESSONS = 8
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
    best = None
    for _ in range(_MOST_LESSONS):
        rows, trees, scores = samples.take(np.union1d(taught, positives)), [], np.zeros(samples.n)
        for nodes in _trees(rows, len(taught), pool, settings, random, n_threads):
            trees.append(nodes)
            scores += samples.sums(nodes)
            threshold = _threshold(scores[n_negatives:], scores[:n_negatives], settings.hit_rate)
            false_alarm = float(np.mean(scores[unseen if len(unseen) else taught] >= threshold))
            if false_alarm < (best.false_alarm if best else 1):
                stage = Stage(np.concatenate(trees), threshold)
                best = BoostedStage(stage, scores[n_negatives:] >= threshold, false_alarm)
            if false_alarm <= settings.false_alarm or len(trees) == settings.max_trees:
                return best
        # The trees have nothing more to learn from these samples, yet miss other positives.
        missed = np.setdiff1d(n_negatives + np.flatnonzero(scores[n_negatives:] <= 0), positives)
        if not (trees and len(missed)):
            break
        positives = np.concatenate([positives, missed[: settings.n_positives // 4 + 1]])
    return best


def _trees(
    samples: Samples,
    n_negatives: int,
    pool: Pool,
    settings: Settings,
    random: np.random.Generator,
    n_threads: int,
) -> Iterator[NDArray[Any]]:
    """Each round's tree, until one is perfect or useless."""
    kind, labels = ALGORITHMS[settings.algorithm], (np.arange(samples.n) >= n_negatives) * 1
    criterion = kind.stump_criterion if settings.max_depth == 1 else kind.tree_criterion
    scout = Scout(pool, samples, n_negatives, criterion, kind.has_curvature, random, n_threads)
    balance = 1 / np.bincount(labels)  # The classes start with equal weight, as in Viola and Jones.
    recipe = Recipe(kind, 1.0, TreeSettings(criterion, settings.max_depth), class_weight=balance)
    n_columns = SHORTLIST * (2**settings.max_depth - 1)
    table = CodedTable(Layout(labels, 2), uniform_bins(samples.window.kind, n_columns))
    problem = Problem(table.matrix, np.empty(0), labels, np.arange(2), None, None, 1)
    problem.table = table
    algorithm, holder = kind(2, 1.0, samples.n), functools.partial(WindowRows, scout)
    learner: Any = PythonTreeLearner(
        recipe, algorithm, problem.census(), problem, None, Team(1), holder
    )
    loop = Loop(algorithm, learner, 0)
    while len(history := loop.advance(1)) and len(
        nodes := learner.rows.as_nodes(learner.collect())
    ):
        yield nodes
        if history[0, HISTORY.index("error")] == 0:
            return


def _threshold(positives: Floats, negatives: Floats, hit_rate: float) -> float:
    """Midway from the weakest positive that must pass to the next negative below it."""
    n_lost = int((1 - hit_rate) * len(positives) + 1e-9)
    weakest = np.partition(positives, n_lost)[n_lost]
    below = negatives[negatives < weakest - 2 * _ROUNDING].max(initial=weakest - 100)
    return float(np.float32((weakest + below) / 2))
