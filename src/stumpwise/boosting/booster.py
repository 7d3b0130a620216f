"""One run of boosting, which can be advanced a few rounds at a time."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stumpwise.boosting.boosted import Boosted, Members
from stumpwise.boosting.heldout import Outputs, Sample
from stumpwise.boosting.learners.outside import OutsideLearner
from stumpwise.boosting.learners.resampling import ResamplingLearner
from stumpwise.boosting.learners.trees import TreeLearner, tree_learner
from stumpwise.boosting.loop import HISTORY, PERFECT, RUNNING, Loop
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.data.holdout import Part, Split
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.team import Team
from stumpwise.kernels.threads import supervise

Tick = Callable[[int], None]
"""Told now and then how many more rounds have been finished."""

_LEAST_CELLS_PER_THREAD = 20_000
_UNSUPERVISED_CELLS = 2e7  # So little work is over before anyone could press Ctrl-C.
_CELLS_PER_BATCH = 4e9  # About a second's work: the most that an interruption can lose.


class Booster:
    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        active: Part | None = None,
        *,
        n_threads: int | None = None,
        start: Boosted | None = None,
    ) -> None:
        """Train on the `active` rows, going on from the rounds of `start`."""
        self.problem, self.recipe, self.active = problem, recipe, active
        self.census, whole = problem.census(active), problem.census()
        n_rows = max(1, round(whole.n_observations * self.census.total / whole.total))
        self.algorithm = recipe.algorithm(problem.n_classes or 2, recipe.learning_rate, n_rows)
        self.is_outside = recipe.outside is not None
        cells = problem.n_rows * problem.matrix.cells_per_row * self.algorithm.n_trees
        levels = recipe.tree.most_leaves(problem.n_rows).bit_length()
        self.cells_per_round = cells * levels + 1000 * recipe.tree.most_leaves(problem.n_rows)
        useful = 1 if self.is_outside else int(self.cells_per_round // _LEAST_CELLS_PER_THREAD)
        self.team = Team(max(1, min(n_threads or problem.n_threads, useful)))
        self.learner, self._parts = self._make_learner(start)
        self.learner.loss = self.learner.loss or (start.column("loss")[-1] if start else 1.0)
        self.loop = Loop(self.algorithm, self.learner, len(start) if start else 0)
        no_rounds = np.empty((0, len(HISTORY)))
        first = (start.history, start.members) if start else (no_rounds, self.learner.collect())
        self._batches: list[tuple[Floats2D, Any]] = [first]
        self._n_handed_out, self.seconds = 0, 0.0
        if start and start.state == PERFECT and self.learner.is_perfect():
            self.loop.state = PERFECT

    def _make_learner(self, start: Boosted | None) -> tuple[Any, Any]:
        """The learner, and those that have the rows."""
        problem, recipe, active = self.problem, self.recipe, self.active
        if not problem.n_classes:
            return ResamplingLearner(problem, recipe, active, self.team, start), None
        if not self.is_outside:
            return tree_learner(problem, recipe, self.algorithm, active, self.team, start)
        scores = start.scores(problem.inputs(), problem.n_threads) if start else None
        return OutsideLearner(problem, recipe, self.algorithm, active, scores), None

    def __len__(self) -> int:
        return self.loop.round

    @property
    def has_ended(self) -> bool:
        return self.loop.state != RUNNING

    def advance(self, until: int) -> None:
        """Boost until there are so many rounds, or boosting ends. See also `Runner`."""
        started, most = time.perf_counter(), 1 + int(_CELLS_PER_BATCH / self.cells_per_round)
        with self.team.assembled():
            while len(self) < until and not self.has_ended:
                history = self.loop.advance(min(until - len(self), most))
                self._batches.append((history, self.learner.collect()))
        self.seconds += time.perf_counter() - started

    def new_rounds(self, keep: bool = True) -> Iterator[tuple[Members, Floats]]:
        """The members and alphas of the rounds since the last call, in batches.

        Unless they are kept, there can be no `result`.
        """
        while self._n_handed_out < len(self._batches):
            index, self._n_handed_out = self._n_handed_out, self._n_handed_out + 1
            history, members = self._batches[index]
            if len(history):
                yield members, history[:, HISTORY.index("alpha")]
            if not keep:
                self._batches[index] = history, None

    def prior_outputs(self, sample: Sample) -> Outputs:
        """What a classifier without rounds makes of some rows."""
        return Outputs(np.tile(self._prior()[:, None], len(sample.targets)), [sample])

    def last_scores(self) -> Floats2D:
        """Of the built-in tree, for every row, and kept with the rows. No round may follow."""
        return kept(TreeLearner.last_scores, self._parts)  # type: ignore[no-any-return]

    def retire(self) -> None:
        """Free the rows' weights and scores. There can be a `result`, but no more rounds."""
        del self.learner, self._parts, self.loop.learner

    def result(self) -> Boosted:
        """The rounds collected so far. Another thread may be adding to them."""
        histories, (first, *others) = zip(*self._batches.copy(), strict=True)
        history, state = np.concatenate(histories), self.loop.state
        prior = np.zeros(self.algorithm.n_scores) if len(history) else self._prior()
        state = state if len(history) == len(self) else RUNNING
        return Boosted(
            self.algorithm, first.followed_by(others), history, prior, self.recipe.seed, state
        )

    def _prior(self) -> Floats:
        if not self.problem.n_classes:
            return np.zeros(1)
        return self.algorithm.prior_scores(self.census.totals / self.census.total)


@dataclasses.dataclass
class Runner:
    """Advances boosters side by side, while this thread shows progress and hears Ctrl-C."""

    n_threads: int
    tick: Tick = lambda _: None

    def side_by_side(
        self, problem: Problem, recipe: Recipe, splits: Sequence[Split]
    ) -> list[Booster]:
        """A booster for each split's training rows; they share the threads between them."""
        n_threads = max(1, self.n_threads // max(len(splits), 1))
        return [Booster(problem, recipe, train, n_threads=n_threads) for train, _ in splits]

    def advance(self, boosters: Sequence[Booster], until: int) -> None:
        reported = sum(map(len, boosters))

        def report() -> None:
            nonlocal reported
            before, reported = reported, sum(map(len, boosters))
            self.tick(reported - before)

        def cancel() -> None:
            for booster in boosters:
                booster.team.cancel()

        work = sum(each.cells_per_round * (until - len(each)) for each in boosters)
        if any(booster.is_outside for booster in boosters):
            for booster in boosters:  # In this thread, which holds scikit-learn's configuration.
                while len(booster) < until and not booster.has_ended:
                    booster.advance(len(booster) + 1)
                    report()
        elif work < _UNSUPERVISED_CELLS and len(boosters) == 1:
            boosters[0].advance(until)
            report()
        elif boosters:
            jobs = [lambda each=each: each.advance(until) for each in boosters]
            at_once = max(1, self.n_threads // max(each.team.size for each in boosters))
            supervise(jobs, at_once, report, cancel)
