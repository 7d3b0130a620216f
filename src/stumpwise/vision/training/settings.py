"""The options that decide which cascade is trained."""

import dataclasses
from typing import Any

from stumpwise.boosting.algorithms import ALGORITHMS
from stumpwise.estimators import checks
from stumpwise.vision.stages import HAAR, LBP
from stumpwise.vision.training.pool import HAAR_SETS

CASCADE_ALGORITHMS = ("gentle", "real", "discrete", "logit")


@dataclasses.dataclass(frozen=True)
class Settings:
    """See `train_cascade`."""

    features: str
    haar_set: str
    algorithm: str
    n_positives: int
    n_negatives: int
    hit_rate: float
    false_alarm: float
    max_depth: int
    max_trees: int
    mirror: bool
    held_out: float
    random_state: int

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        if not (checks.is_number(given["held_out"]) and 0 <= given["held_out"] <= 0.5):
            checks.refuse("held_out", given["held_out"], "a share from 0 to 0.5")
        if checks.positive("false_alarm", given["false_alarm"], 1) == 1:
            checks.refuse("false_alarm", 1, "below 1")
        return cls(
            checks.one_of("features", given["features"], ["haar", "lbp"]),
            checks.one_of("haar_set", given["haar_set"], HAAR_SETS),
            ALGORITHMS[checks.one_of("algorithm", given["algorithm"], CASCADE_ALGORITHMS)].name,
            checks.whole("n_positives", given["n_positives"], 1, 10**7),
            checks.whole("n_negatives", given["n_negatives"], 1, 10**7),
            checks.positive("hit_rate", given["hit_rate"], 1),
            float(given["false_alarm"]),
            checks.whole("max_depth", given["max_depth"], 1, 6),
            checks.whole("max_trees", given["max_trees"], 1, 10_000),
            checks.one_of("mirror", given["mirror"], [False, True]),
            float(given["held_out"]),
            checks.whole("random_state", given["random_state"], 0, 2**32 - 1),
        )

    @property
    def kind(self) -> str:
        return LBP if self.features == "lbp" else HAAR

    @property
    def has_tilted(self) -> bool:
        return self.kind == HAAR and self.haar_set == "ALL"
