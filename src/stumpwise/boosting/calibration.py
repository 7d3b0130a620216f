"""Chooses the rows on which scores are turned into honest probabilities."""

import dataclasses
import math

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Booster
from stumpwise.boosting.heldout import Outputs, Sample, census_of
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.repeats import is_census
from stumpwise.boosting.sampling import class_emphasis
from stumpwise.boosting.temperature import fit_link
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Floats2D
from stumpwise.model.ensemble import Ensemble
from stumpwise.model.link import Link

# Each split flatters the training loss by about the same amount. The training rows can be trusted
# while there are no more splits than this, per unit of their summed log loss.
_SPLITS_PER_LOSS = 0.15
ENOUGH_ROWS = 1500


def link_from_training_rows(booster: Booster, boosted: Boosted, with_offsets: bool) -> Link | None:
    """The link fitted to the rows that the model trained on; None if it may have memorised them."""
    problem = booster.problem
    if not isinstance(boosted.members, Ensemble):
        return None
    is_trusted = is_census(problem)
    n_rows = problem.census().n_observations if is_trusted else problem.splitter.n_distinct
    least_loss = 0 if is_trusted else boosted.members.n_splits / (_SPLITS_PER_LOSS * n_rows)
    if least_loss > math.log(problem.n_classes):
        return None
    if len(boosted) == len(booster):
        outputs = kept(_beside_truth, problem.parts, booster.last_scores())
    else:
        outputs = kept(Sample.scored, Sample.of(problem), boosted)
    link, loss = fit_link(boosted.algorithm.link(), outputs, n_rows, with_offsets)
    return link if loss >= least_loss else None


def _beside_truth(problem: Problem, scores: Floats2D) -> Outputs:
    return Outputs.of(scores, problem.targets, problem.sample_weight)


def link_from_held_out(
    problem: Problem, recipe: Recipe, link: Link, held: Outputs, with_offsets: bool, is_users: bool
) -> Link:
    """`is_users` says that the rows are the user's validation rows, not some of the problem's."""
    census = census_of(held, problem.n_classes)
    share = min(census.total / problem.census().total, 1)
    # Copies count once. A group does not: a few large ones would leave every label in doubt.
    counts_each = is_users or problem.groups is not None
    n_rows = census.n_rows if counts_each else problem.splitter.n_distinct * share
    is_seen = census.totals > 0
    fitted = fit_link(link, held, n_rows, with_offsets)[0] if is_seen.sum() > 1 else link
    if is_seen.all() or not with_offsets:
        return fitted
    # The fit would rule out a class that has no rows here. Only its emphasis is taken back.
    emphasis = class_emphasis(problem, recipe)
    undone = np.zeros(len(is_seen)) if emphasis is None else -np.log(emphasis)
    level = np.average(fitted.offsets - undone, weights=census.totals * np.exp(-undone))
    offsets = np.where(is_seen, fitted.offsets, undone + level)
    return dataclasses.replace(fitted, offsets=(offsets - offsets.mean()).astype("f").astype(float))
