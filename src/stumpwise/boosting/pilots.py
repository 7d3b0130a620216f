"""Models like a fitted one, but of fewer rows, which show what it would make of new ones."""

from collections.abc import Iterator
from typing import NamedTuple

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Runner
from stumpwise.boosting.heldout import Outputs, Sample
from stumpwise.boosting.loop import NO_BETTER_THAN_CHANCE
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.holdout import Split, weights_in
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Floats, Floats2D


class _Pilot(NamedTuple):
    model: Boosted
    factor: float  # Brings its scores to the fitted model's total vote.
    split: Split


class Pilots:
    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        boosted: Boosted,
        splits: list[Split],
        runner: Runner,
    ) -> None:
        if recipe.outside is not None:  # Many estimators refuse to fit a single class.
            least = problem.n_classes if boosted.algorithm.n_trees > 1 else 2
            splits = [s for s in splits if problem.census(s[0]).n_classes_present >= least]
        boosters = runner.side_by_side(problem, recipe, splits)
        runner.advance(boosters, len(boosted))
        self.problem, self._pilots = problem, []
        for booster, split in zip(boosters, splits, strict=True):
            pilot = booster.result()
            # Once nothing is left to learn, more rounds add votes but do not raise the scores.
            has_converged = NO_BETTER_THAN_CHANCE in (pilot.state, boosted.state)
            is_comparable = has_converged and not boosted.algorithm.votes
            factor = 1.0 if is_comparable else boosted.total_vote / pilot.total_vote
            self._pilots.append(_Pilot(pilot, factor, split))

    def held_out(self) -> Outputs | None:
        parts = [
            kept(Sample.scored, Sample.of(self.problem, held), model, factor)
            for model, factor, (_, held) in self._pilots
        ]
        return kept(Outputs.pooled, *parts) if parts else None

    def on_own_rows(self) -> Iterator[tuple[Floats2D, Floats]]:
        """Each one's scores of all rows, and the weight that each row had in its training."""
        problem, every_row = self.problem, Sample.of(self.problem)
        for model, factor, (trained, _) in self._pilots:
            weights = weights_in(trained, problem.weights) * (trained > 0)
            yield every_row.scored(model, factor).values, weights
