"""What training found out, and how it is told."""

import dataclasses
from typing import NamedTuple

from stumpwise.vision.evaluation import Evaluation

_MOST_GROWTH = 1.25  # Of the time from one stage to the next.


class StageReport(NamedTuple):
    """One stage's training.

    Attributes:
        number: The stage's place in the cascade, from 1.
        n_trees: Its weak learners.
        hit_rate: The share of the positives that reached it and passed.
        false_alarm: The same share of negatives that it did not learn from.
        recall: The share of the held-out positives that pass it and all before; None without any.
        total_false_alarm: The same share of the backgrounds' windows.
        seconds: The time that it took.
    """

    number: int
    n_trees: int
    hit_rate: float
    false_alarm: float
    recall: float | None
    total_false_alarm: float
    seconds: float


@dataclasses.dataclass
class TrainingReport:
    """How a cascade's training went.

    Attributes:
        stop_reason: Why it ended, in words.
        stages: The stages that this run trained.
        n_flat: The positives that are too flat for the detector ever to accept.
        n_held_out: The positives that it never learnt from.
        recall: The share of those that the cascade accepts, each cut out exactly; None without any.
        false_alarm: The share of the backgrounds' windows that it accepts.
        evaluation: If marked photos were held out, the results of searching them.
    """

    stop_reason: str = ""
    stages: list[StageReport] = dataclasses.field(default_factory=list)
    n_flat: int = 0
    n_held_out: int = 0
    recall: float | None = None
    false_alarm: float = 1.0
    evaluation: Evaluation | None = None

    def latest_line(self, last_number: int) -> str:
        stage = self.stages[-1]
        before = self.stages[-min(len(self.stages), 4)]
        growth = (stage.seconds / before.seconds) ** (1 / max(stage.number - before.number, 1))
        growth, n_left = min(max(growth, 1), _MOST_GROWTH), last_number - stage.number
        left = stage.seconds * sum(growth ** min(ahead + 1, 8) for ahead in range(n_left))
        return (
            f"Stage {stage.number}/{last_number}: {stage.n_trees} tree{'s' * (stage.n_trees > 1)}, "
            f"hit rate {stage.hit_rate:.3f}, false alarms {stage.false_alarm:.2f}"
            f" ({stage.total_false_alarm:.1e} in all)"
            + ("" if stage.recall is None else f", held-out recall {stage.recall:.3f}")
            + (f"; up to {_duration(left)} left" if n_left else "")
        )

    def __str__(self) -> str:
        lines = [self.stop_reason, f"False alarms: {self.false_alarm:.1e} of background windows."]
        if scores := self.evaluation:
            at = scores.min_neighbors.tolist().index(3)
            lines.append(
                f"In {scores.n_images} held-out photos it finds {scores.found[at]} of "
                f"{scores.n_objects} objects (recall {scores.recall[at]:.2f}), with "
                f"{scores.false_positives[at]} false positives."
            )
        elif self.recall is not None:
            lines.append(f"Recall on {self.n_held_out:,} held-out positives: {self.recall:.3f}.")
        else:
            lines.append("No positive was held out, so the recall is not known.")
        return "\n".join(lines)


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
