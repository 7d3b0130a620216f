"""Chooses the rows on which scores are turned into honest probabilities."""

import math

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.heldout import Outputs, Sample
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.temperature import fit_link
from stumpwise.data.holdout import Split
from stumpwise.kernels.buffers import Floats2D
from stumpwise.model.ensemble import Ensemble
from stumpwise.model.link import Link

# Each split flatters the training loss by about the same amount. The training rows can be trusted
# while there are no more splits than this, per unit of their summed log loss.
_SPLITS_PER_LOSS = 0.15
ENOUGH_ROWS = 1500
_FEW_PATTERNS, _REPEATS_PER_PATTERN = 64, 4


def link_from_training_rows(
    problem: Problem, boosted: Boosted, scores: Floats2D, with_offsets: bool
) -> Link | None:
    """The link fitted to the rows that the model trained on; None if it may have memorised them."""
    if not isinstance(boosted.members, Ensemble):
        return None
    is_census = _repeats_few_patterns(problem)
    n_rows = problem.n_observations if is_census else problem.splitter.n_distinct
    least_loss = 0 if is_census else boosted.members.n_splits / (_SPLITS_PER_LOSS * n_rows)
    if least_loss > math.log(problem.n_classes):
        return None
    link, loss = fit_link(
        boosted.algorithm.link(),
        scores,
        problem.targets,
        problem.sample_weight,
        n_rows,
        with_offsets,
    )
    return link if loss >= least_loss else None


def _repeats_few_patterns(problem: Problem) -> bool:
    """Whether new rows will repeat those seen, so that remembering them is right."""
    splitter = problem.splitter
    if problem.groups is not None or problem.times is not None:
        return False
    if problem.n_observations < _REPEATS_PER_PATTERN * splitter.n_distinct:
        return False
    if splitter.n_distinct <= _FEW_PATTERNS:
        return True
    # Rows that were merely copied agree on their labels; independent draws often do not.
    n_labelled = len(np.unique(splitter.keys + problem.targets))
    return n_labelled > 1.2 * splitter.n_distinct


def pilot_splits(
    problem: Problem, n_rare: int, n_rows: int = ENOUGH_ROWS, n_small_folds: int = 3
) -> list[Split]:
    """As few fifths as hold out so many rows, and so many outside the commonest class."""
    splitter = problem.splitter
    share = n_rows / splitter.n_distinct
    if problem.n_classes:
        counts = np.bincount(problem.targets, problem.weights)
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
        splits = [each for each in splits if len(np.unique(problem.targets[each[0]])) >= least]
    boosters = runner.side_by_side(problem, recipe, splits)
    runner.advance(boosters, len(boosted))
    parts = [
        _scaled(b, Sample.of(problem, held), boosted)
        for b, (_, held) in zip(boosters, splits, strict=True)
    ]
    return Outputs.pooled(parts) if parts else None


def _scaled(pilot: Booster, sample: Sample, boosted: Boosted) -> Outputs:
    result = pilot.result()
    scores = result.scores(sample.inputs, pilot.problem.n_threads)
    return Outputs(scores * (boosted.total_vote / result.total_vote), [sample])


def link_from_held_out(problem: Problem, link: Link, held: Outputs, with_offsets: bool) -> Link:
    share = held.weights.sum() / problem.weights.sum()
    is_own = held.samples[0].rows is not None
    n_rows = problem.splitter.n_distinct * min(share, 1) if is_own else len(held.targets)
    return fit_link(link, held.values, held.targets, held.weights, n_rows, with_offsets)[0]
