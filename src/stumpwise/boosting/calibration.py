"""Chooses the rows on which scores are turned into honest probabilities."""

import math

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.heldout import Outputs, Sample, census_of
from stumpwise.boosting.loop import NO_BETTER_THAN_CHANCE
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.repeats import is_census
from stumpwise.boosting.temperature import fit_link
from stumpwise.data.holdout import Split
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


def pilot_splits(
    problem: Problem, n_rare: int, n_rows: int = ENOUGH_ROWS, n_small_folds: int = 3
) -> list[Split]:
    """As few fifths as hold out so many rows, and so many outside the commonest class."""
    splitter = problem.splitter
    share = n_rows / splitter.n_distinct
    if problem.n_classes:
        counts = problem.census().totals
        share = max(share, n_rare / max(splitter.n_distinct * (1 - counts.max() / counts.sum()), 1))
    if share > 0.6:
        return splitter.folds(n_small_folds)
    if share <= 0.2 and problem.times is not None:
        return [split for split in [splitter.held_out(0.2)] if split]
    return splitter.folds(5)[-math.ceil(5 * share) :]


def pilot_outputs(
    problem: Problem, recipe: Recipe, boosted: Boosted, splits: list[Split], runner: Runner
) -> Outputs | None:
    """Held-out scores of pilot models like `boosted`, scaled to its total vote."""
    if recipe.outside is not None:  # Many estimators refuse to fit a single class.
        least = problem.n_classes if boosted.algorithm.n_trees > 1 else 2
        splits = [s for s in splits if np.count_nonzero(problem.census(s[0]).sizes) >= least]
    boosters = runner.side_by_side(problem, recipe, splits)
    runner.advance(boosters, len(boosted))
    parts = []
    for booster, (_, held) in zip(boosters, splits, strict=True):
        pilot = booster.result()
        # Once nothing is left to learn, more rounds add votes but do not raise the scores.
        has_converged = NO_BETTER_THAN_CHANCE in (pilot.state, boosted.state)
        is_comparable = has_converged and not boosted.algorithm.votes
        factor = 1.0 if is_comparable else boosted.total_vote / pilot.total_vote
        parts.append(kept(Sample.scored, Sample.of(problem, held), pilot, factor))
    return kept(Outputs.pooled, *parts) if parts else None


def link_from_held_out(
    problem: Problem, link: Link, held: Outputs, with_offsets: bool, is_users: bool
) -> Link:
    """`is_users` says that the rows are the user's validation rows, not some of the problem's."""
    census = census_of(held, problem.n_classes)
    share = min(census.total / problem.census().total, 1)
    n_rows = census.n_rows if is_users else problem.splitter.n_distinct * share
    return fit_link(link, held, n_rows, with_offsets)[0]
