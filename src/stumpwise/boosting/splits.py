"""Chooses among a problem's splits, and mends those that leave a class nothing to train on."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from stumpwise.boosting.problem import Problem
from stumpwise.data.holdout import Part, Split
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Flags


def pilot_splits(problem: Problem, n_rare: int, n_rows: int, n_small_folds: int) -> list[Split]:
    """As few fifths as hold out so many rows, and so many outside the commonest class."""
    splitter = problem.splitter
    share = n_rows / splitter.n_distinct
    if problem.n_classes:
        counts = problem.census().totals
        share = max(share, n_rare / max(splitter.n_distinct * (1 - counts.max() / counts.sum()), 1))
    if share > 0.6:
        return scorable(problem, splitter.folds(n_small_folds))
    if share <= 0.2 and problem.times is not None:
        return scorable(problem, filter(None, [splitter.held_out(0.2)]))
    return scorable(problem, splitter.folds(5)[-math.ceil(5 * share) :])


def with_two_classes(problem: Problem, splits: list[Split]) -> list[Split]:
    """One class cannot calibrate. If need be, these are folds that ignore times and groups."""
    if np.count_nonzero(sum(problem.census(held).sizes for _, held in splits)) > 1:
        return splits
    if problem.has_groups_or_times:
        problem = dataclasses.replace(problem, groups=None, times=None)
    return problem.splitter.folds(3)


def scorable(problem: Problem, splits: Iterable[Split]) -> list[Split]:
    """Without the rows of a class that was not trained on, as a late or a local one may not be.

    They say nothing of a model that has seen their class, and would wreck its calibration.
    """
    found = []
    for trained, held in splits:
        if (is_learnt := problem.census(trained).sizes > 0).all():
            found.append((trained, held))
        elif is_learnt.sum() > 1 and problem.census(held).sizes[is_learnt].any():
            found.append((trained, kept(_of_classes, problem.parts, held, is_learnt)))
    return found


def with_every_class(problem: Problem, split: Split | None) -> Split | None:
    """A class that was held out whole is trained on instead. None if no row is left to score."""
    if split is None or (is_learnt := problem.census(split[0]).sizes > 0).all():
        return split
    trained, held = split
    moved, held = (kept(_of_classes, problem.parts, held, each) for each in (~is_learnt, is_learnt))
    return (kept(np.add, trained, moved), held) if problem.census(held).n_rows else None


def _of_classes(problem: Problem, part: Part, is_wanted: Flags) -> Part:
    return part * is_wanted[problem.targets]  # type: ignore[no-any-return]
