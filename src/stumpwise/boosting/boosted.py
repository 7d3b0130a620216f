"""The result of boosting: the weak learners, and what happened in each round."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, Self

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.loop import CONVERTED, HISTORY, RUNNING
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.median import weighted_medians


class Members(Protocol):
    """An `Ensemble`, which reads a `Matrix`, or `OutsideMembers`, which read the user's rows."""

    def __len__(self) -> int: ...
    def rounds(self, first: int, stop: int) -> Self: ...
    def followed_by(self, others: Sequence[Self]) -> Self: ...
    def scores(self, inputs: Any, n_threads: int, /) -> Floats2D: ...
    def round_scores(self, inputs: Any, n_threads: int, /) -> Iterator[Floats2D]: ...
    def leaf_values(self, inputs: Any, n_threads: int, /) -> Floats2D: ...
    def importances(self, n_features: int, votes: Floats) -> Floats: ...


@dataclasses.dataclass(frozen=True, eq=False)
class Boosted:
    algorithm: Algorithm
    members: Members
    history: Floats2D  # A line of `HISTORY` per round.
    prior: Floats  # The scores of a model without rounds.
    seed: int
    state: int = RUNNING  # Why the loop ended, if it did.
    validation: Floats | None = None  # With early stopping, each round's held-out score.

    def __len__(self) -> int:
        return len(self.history)

    def column(self, name: str) -> Floats:
        return self.history[:, HISTORY.index(name)]

    @property
    def total_vote(self) -> float:
        return float(self.column("alpha").sum()) or 1.0

    def named_history(self) -> dict[str, Floats]:
        algorithm, error = self.algorithm, self.column("error")
        named = {name: self.column(name).copy() for name in HISTORY if name != "reach"}
        named["edge"] = 0.5 - error
        if self.state == CONVERTED:  # scikit-learn kept no more.
            return {name: named[name] for name in ("error", "alpha", "edge")}
        if isinstance(algorithm, R2):
            del named["training_error"]
        if algorithm.has_product_bound:
            named["product_bound"] = named["loss"].copy()
        if algorithm.has_product_bound and algorithm.votes and algorithm.n_classes == 2:
            named["edge_bound"] = np.exp(-2 * np.cumsum(named["edge"] ** 2))
        if self.validation is not None:
            named["validation_score"] = self.validation.copy()
        return named

    def importances(self, n_features: int) -> Floats:
        """Each round's gains are shared among its features; rounds count by their votes.

        Where all rounds have the same vote, they count by the loss that they removed instead.
        """
        worth, loss = self.column("alpha"), self.column("loss")
        if self.algorithm.tree_per_class and not self.algorithm.votes:
            removed = (loss / self.column("normalizer") - loss).clip(0)
            worth = removed / removed.max() if removed.any() else worth
        return self.members.importances(n_features, worth)

    def first_rounds(self, n: int) -> "Boosted":
        if n >= len(self):
            return self
        members, history = self.members.rounds(0, n), self.history[:n]
        return dataclasses.replace(self, members=members, history=history, state=RUNNING)

    def scores(self, inputs: Any, n_threads: int) -> Floats2D:
        scores = self.members.scores(inputs, n_threads)
        return scores if len(self) else scores + self.prior[:, None]

    def staged_scores(self, inputs: Any, n_threads: int) -> Iterator[Floats2D]:
        scores: Any = 0.0
        for added in self.members.round_scores(inputs, n_threads):
            yield (scores := scores + added)

    def margins(self, inputs: Any, labels: Any, n_threads: int) -> Floats:
        leads = self.algorithm.leads(self.scores(inputs, n_threads), labels)
        return np.clip(leads / (self.column("reach").sum() or np.inf), -1, 1)

    def medians(self, inputs: Any, n_threads: int) -> Floats:
        """A regressor's predictions."""
        values = self.members.leaf_values(inputs, n_threads)
        return weighted_medians(values, self.column("alpha"), n_threads)

    def staged_medians(self, inputs: Any, n_threads: int) -> Iterator[Floats]:
        values, votes = self.members.leaf_values(inputs, n_threads), self.column("alpha")
        for n in np.arange(1, len(self) + 1):
            yield weighted_medians(values[:n], votes[:n], n_threads)
