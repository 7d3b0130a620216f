"""Races recipes on held-out rows, giving more rounds only to those that could still win."""

import dataclasses
import time
from collections.abc import Sequence

import numpy as np

from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.heldout import Outputs, Sample, Tracker
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.stopping import Score
from stumpwise.data.holdout import Split

_FIRST_CHECK = 6.25  # Checks follow at each factor of sqrt(2): 6, 9, 12, 18, 25, 35, 50...
_FIELD_BY_ROUNDS = ((200, 2), (100, 3), (50, 4), (25, 6))  # From so many rounds on, so many run.
_LEAST_GAIN = 0.01  # Of the score's distance from perfect, for twice the rounds to be worthwhile.


@dataclasses.dataclass(eq=False)
class Entrant:
    recipe: Recipe
    score: Score
    scores: dict[int, float] = dataclasses.field(default_factory=dict)  # By rounds.
    best_rounds: int = 0
    outputs: Outputs | None = None  # At the best round, pooled over the splits.
    outcome: str = "running"
    boosters: list[Booster] = dataclasses.field(default_factory=list)
    trackers: list[Tracker] = dataclasses.field(default_factory=list)

    @property
    def best_score(self) -> float:
        return self.scores.get(self.best_rounds, -np.inf)

    @property
    def recent_gain(self) -> float:
        """What the last doubling of the rounds gained."""
        scores = list(self.scores.values())
        return max(scores) - max(scores[:-2], default=-np.inf)

    @property
    def hope(self) -> float:
        """Gains shrink from one doubling to the next, so the last one about bounds the rest."""
        return self.best_score + 1.5 * self.recent_gain

    @property
    def seconds_per_round(self) -> float:
        return sum(each.seconds / max(len(each), 1) for each in self.boosters)

    def retire(self, outcome: str) -> None:
        self.outcome, self.boosters, self.trackers = outcome, [], []


@dataclasses.dataclass
class Race:
    problem: Problem
    splits: Sequence[Split]
    runner: Runner
    most_rounds: int
    allowed_rounds: Sequence[int] | None = None  # If the user has said which may be chosen.
    deadline: float | None = None  # By `time.perf_counter`, for the winner's own fit too.

    def run(self, entrants: Sequence[Entrant]) -> Entrant:
        """Return the winner."""
        self._start(entrants)
        running, done = list(entrants), 0
        for until in self._checks():
            running = self._affordable(running, done, until) if done else running
            self.runner.advance([b for each in running for b in each.boosters], until)
            for each in running:
                self._judge(each, until)
            running, done = self._survivors(running, entrants, until), until
            if not running:
                break
        for each in running:
            each.retire("ran all rounds")
        winner = max(
            entrants, key=lambda each: (self._is_allowed(each.best_rounds), each.best_score)
        )
        winner.outcome = "chosen"
        return winner

    def _is_allowed(self, n_rounds: int) -> bool:
        return self.allowed_rounds is None or n_rounds in self.allowed_rounds

    def _checks(self) -> list[int]:
        regular = (round(_FIRST_CHECK * 2 ** (step / 2)) for step in range(60))
        wanted = {*(self.allowed_rounds or ()), self.most_rounds}
        return sorted({n for n in regular if n < self.most_rounds} | wanted)

    def _start(self, entrants: Sequence[Entrant]) -> None:
        problem = self.problem
        samples = [Sample.of(problem, held) for _, held in self.splits]
        for each in entrants:
            each.boosters = self.runner.side_by_side(problem, each.recipe, self.splits)
            each.trackers = [Tracker(s, not problem.n_classes) for s in samples]

    def _judge(self, entrant: Entrant, n_rounds: int) -> None:
        parts = []
        for booster, tracker in zip(entrant.boosters, entrant.trackers, strict=True):
            for members, votes in booster.new_rounds(keep=False):
                tracker.add(members, votes)
            parts.append(
                tracker.outputs() if len(booster) else booster.prior_outputs(tracker.sample)
            )
        outputs = Outputs.pooled(*parts)
        # Rounded, so that among equals the first wins, whatever the order of the rows.
        score = entrant.scores[n_rounds] = float(f"{entrant.score(outputs):.7g}")
        is_allowed, was_allowed = self._is_allowed(n_rounds), self._is_allowed(entrant.best_rounds)
        if (is_allowed, score) > (was_allowed, entrant.best_score) or not was_allowed:
            entrant.best_rounds, entrant.outputs = n_rounds, outputs

    def _survivors(
        self, running: list[Entrant], entrants: Sequence[Entrant], n_rounds: int
    ) -> list[Entrant]:
        field = next((size for least, size in _FIELD_BY_ROUNDS if n_rounds >= least), None)
        if field is None:
            return running
        ranked = sorted(running, key=lambda each: -each.hope)
        leader = max(entrants, key=lambda each: each.best_score)
        for place, each in enumerate(ranked):
            must_finish = not any(self._is_allowed(other.best_rounds) for other in entrants)
            gap = 1 - each.best_score if each.best_score > 0 else -each.best_score
            is_stale = each.recent_gain <= _LEAST_GAIN * abs(gap) * max(1, n_rounds / 200)
            if must_finish:
                if place >= field:
                    each.retire("fell behind")
            elif each is not leader and (place >= field or each.hope < leader.best_score):
                each.retire("fell behind")
            elif is_stale and (n_rounds >= 100 or 2 * each.best_rounds < n_rounds):
                each.retire("stopped improving")
        return [each for each in ranked if each.boosters]

    def _affordable(self, running: list[Entrant], done: int, until: int) -> list[Entrant]:
        """Retire the least hopeful until the next step, and then the final fit, are within time."""
        running = sorted(running, key=lambda each: -each.hope)
        while self.deadline is not None and running:
            rates = [each.seconds_per_round for each in running]
            at_once = min(len(self.splits), self.runner.n_threads)
            final = 1.3 * until * max(rates) / len(self.splits)
            share = max(1, len(running) - 1)  # A crowd must leave time for its best to go further.
            needed = share * (until - done) * sum(rates) / at_once + final
            if time.perf_counter() + needed <= self.deadline:
                break
            running.pop().retire("ran out of time")
        return running
