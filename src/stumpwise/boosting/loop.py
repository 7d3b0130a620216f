"""The one boosting loop."""

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.kernels.buffers import Floats2D
from stumpwise.kernels.structs import Struct, interpreted, is_compiled, kernel

HISTORY = ("error", "alpha", "normalizer", "loss", "training_error", "reach")
RUNNING, PERFECT, NO_BETTER_THAN_CHANCE, STOPPED_EARLY, CONVERTED = range(5)

_ROUNDING = 1e-12
_DRAWS_PER_ROUND = 50
_MOST_LOSS = 1e300


class Learner(Struct):
    """The weak learner, together with the weighted rows that it learns from.

    Subclasses may override the kernels in plain Python; the loop then runs in Python too.
    """

    chance: float  # A round with this much error is dropped.
    is_random: bool  # Whether another draw might do better.
    room: int  # For how many more rounds there is room, before they must be collected.
    # After `apply`:
    normalizer: float
    loss: float
    training_error: float
    reach: float  # The most that the round can add to one class's lead over another.

    @kernel
    def fit(self, draw: int) -> float:
        """Fit a weak hypothesis to the current weights; return its weighted error."""
        raise NotImplementedError

    @kernel
    def discard(self) -> None:
        """Forget the hypothesis in hand."""

    @kernel
    def apply(self, alpha: float) -> None:
        """Keep the hypothesis in hand: add it to the scores, and reweight the rows."""
        raise NotImplementedError

    @kernel
    def worst_deficit(self) -> float:
        """The most by which any row's own class trails another."""
        return 0.0

    def is_perfect(self) -> bool:
        """Whether the rounds so far leave nothing to learn from these rows."""
        return self.worst_deficit() < 0

    @kernel
    def record_normalizer(self, normalizer: float) -> None:
        self.normalizer = normalizer
        self.loss = min(self.loss * normalizer, _MOST_LOSS)


class Loop(Struct):
    algorithm: Algorithm
    learner: Learner
    ends_when_perfect: bool
    round: int
    state: int

    def __init__(self, algorithm: Algorithm, learner: Learner, first_round: int) -> None:
        self.algorithm, self.learner, self.round = algorithm, learner, first_round
        self.ends_when_perfect = algorithm.ends_when_perfect

    def advance(self, n_rounds: int) -> Floats2D:
        """Run up to so many rounds; return a line of `HISTORY` for each that was kept."""
        history = np.empty((min(n_rounds, 2**16), len(HISTORY)))
        boost = self.boost if is_compiled(self.learner) else interpreted(self.boost)
        return history[: boost(history)]

    @kernel
    def boost(self, history: Floats2D) -> int:
        algorithm, learner, done = self.algorithm, self.learner, 0
        while done < len(history) and learner.room > 0 and self.state == RUNNING:
            error = 1.0
            for attempt in range(_DRAWS_PER_ROUND if learner.is_random else 1):
                error = learner.fit(self.round * _DRAWS_PER_ROUND + attempt)
                if error < learner.chance - _ROUNDING:
                    break
                learner.discard()
            else:
                self.state = NO_BETTER_THAN_CHANCE
                break

            if error > 0:
                alpha = algorithm.step(error)
            else:
                alpha = algorithm.perfect_step(learner.worst_deficit())
            learner.apply(alpha)
            if error == 0 and learner.training_error == 0 and self.ends_when_perfect:
                self.state = PERFECT

            line = history[done]
            line[0], line[1], line[2] = error, alpha, learner.normalizer
            line[3], line[4], line[5] = learner.loss, learner.training_error, learner.reach
            done += 1
            self.round += 1
        return done
