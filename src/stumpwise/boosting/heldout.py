"""Rows that a model did not train on, and what the model makes of them."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.boosted import Members
from stumpwise.boosting.problem import Problem
from stumpwise.kernels.buffers import Flags, Floats
from stumpwise.model.median import weighted_medians


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their targets."""

    inputs: Any
    targets: NDArray[Any]
    weights: Floats
    rows: NDArray[Any] | None = None  # Their positions, if they are some of the problem's.

    @classmethod
    def of(cls, problem: Problem, chosen: Flags) -> "Sample":
        rows = np.flatnonzero(chosen)
        return cls(problem.inputs(chosen), problem.targets[rows], problem.weights[rows], rows)


@dataclasses.dataclass(frozen=True, eq=False)
class Outputs:
    """A classifier's scores, or a regressor's predictions, beside the truth."""

    values: NDArray[np.float64]  # The last axis is rows.
    samples: Sequence[Sample]

    @functools.cached_property
    def targets(self) -> NDArray[Any]:
        return np.concatenate([sample.targets for sample in self.samples])

    @functools.cached_property
    def weights(self) -> Floats:
        return np.concatenate([sample.weights for sample in self.samples])

    @classmethod
    def pooled(cls, parts: Sequence["Outputs"]) -> "Outputs":
        samples = [sample for part in parts for sample in part.samples]
        return cls(np.concatenate([part.values for part in parts], axis=-1), samples)


class Tracker:
    """Follows a growing model on one sample, scoring each round only once."""

    def __init__(self, sample: Sample, is_regression: bool, n_threads: int) -> None:
        self.sample, self.is_regression, self.n_threads = sample, is_regression, n_threads
        self._scores: Any = 0.0
        self._predictions = np.empty((0, len(sample.targets)))
        self.votes = np.empty(0)

    def add(self, members: Members, votes: Floats) -> None:
        self.votes = np.concatenate([self.votes, votes])
        if self.is_regression:
            added = members.leaf_values(self.sample.inputs, self.n_threads)
            self._predictions = np.concatenate([self._predictions, added])
        else:
            self._scores = self._scores + members.scores(self.sample.inputs, self.n_threads)

    def add_each(self, members: Members, votes: Floats) -> Iterator[Outputs]:
        for index in range(len(votes)):
            self.add(members.rounds(index, index + 1), votes[index : index + 1])
            yield self.outputs()

    def outputs(self) -> Outputs:
        if not self.is_regression:
            return Outputs(self._scores, [self.sample])
        medians = weighted_medians(self._predictions, self.votes, self.n_threads)
        return Outputs(medians, [self.sample])
