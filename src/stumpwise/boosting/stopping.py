"""Early stopping: boost until the score on held-out rows has stopped improving."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.heldout import Outputs, Sample, Tracker
from stumpwise.boosting.loop import STOPPED_EARLY
from stumpwise.data.spread import kept

Score = Callable[[Outputs], float]
"""Greater is better."""


@dataclasses.dataclass(frozen=True)
class Stopping:
    sample: Sample
    # The first measure names the best round; a gain in any is reason to go on.
    measures: Callable[[Outputs], Sequence[float]]
    patience: int
    tolerance: float


def boost_until_stale(booster: Booster, runner: Runner, until: int, stopping: Stopping) -> Boosted:
    """Return the model as it was at its best round."""
    tracker = kept(Tracker, stopping.sample, not booster.problem.n_classes)
    scores: list[float] = []
    best, last_gain, to_beat = 0, 0, dict[int, float]()
    while True:
        runner.advance([booster], min(until, max(last_gain + stopping.patience, len(booster))))
        for members, votes in booster.new_rounds():
            for index in range(len(votes)):
                kept(Tracker.add, tracker, members.rounds(index, index + 1), votes[index, None])
                outputs = kept(Tracker.outputs, tracker)
                # Rounded, so that they are the same for any order of the rows.
                found = [float(f"{each:.9g}") for each in stopping.measures(outputs)]
                scores.append(found[0])
                if not best or scores[-1] > scores[best - 1]:
                    best = len(scores)
                for which, value in enumerate(found):
                    if value > to_beat.get(which, -np.inf) + stopping.tolerance:
                        last_gain, to_beat[which] = len(scores), value
        if booster.has_ended or len(booster) >= min(until, last_gain + stopping.patience):
            break
    boosted = booster.result()
    state = boosted.state if best == len(boosted) else STOPPED_EARLY
    validation = np.array(scores[:best])
    return dataclasses.replace(boosted.first_rounds(best), validation=validation, state=state)
