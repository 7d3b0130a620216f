"""Rows that a model did not train on, and what the model makes of them."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.boosted import Boosted, Members
from stumpwise.boosting.problem import Problem
from stumpwise.data.census import Census, Count, count
from stumpwise.data.holdout import Part, weights_in
from stumpwise.data.spread import answers, kept
from stumpwise.kernels.buffers import Floats
from stumpwise.model.median import weighted_medians


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their targets."""

    inputs: Any
    targets: NDArray[Any]
    weights: Floats
    rows: NDArray[Any] | None = None  # Their positions, if they are some of the problem's.
    n_threads: int = 1

    @classmethod
    def of(cls, problem: Problem, chosen: Part | None = None) -> "Sample":
        """Spread over the shards, if the problem is."""
        return kept(cls._of, problem.parts, chosen)  # type: ignore[no-any-return]

    @classmethod
    def _of(cls, problem: Problem, chosen: Part | None) -> "Sample":
        rows = np.arange(problem.n_rows) if chosen is None else np.flatnonzero(chosen)
        targets, weights = problem.targets[rows], weights_in(chosen, problem.weights)[rows]
        return cls(problem.inputs(chosen), targets, weights, rows, problem.n_threads)

    def scored(self, boosted: Boosted, factor: float = 1.0) -> "Outputs":
        return Outputs(boosted.scores(self.inputs, self.n_threads) * factor, [self])


@dataclasses.dataclass(frozen=True, eq=False)
class Outputs:
    """A classifier's scores, or a regressor's predictions, beside the truth."""

    values: NDArray[np.float64]  # The last axis is rows.
    samples: Sequence[Sample]

    @classmethod
    def of(cls, values: Any, targets: NDArray[Any], weights: Floats | None = None) -> "Outputs":
        weights = np.broadcast_to(1.0, len(targets)) if weights is None else weights
        return cls(values, [Sample(None, targets, weights)])

    def _joined(self, name: str) -> NDArray[Any]:
        arrays = [getattr(sample, name) for sample in self.samples]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    @functools.cached_property
    def targets(self) -> NDArray[Any]:
        return self._joined("targets")

    @functools.cached_property
    def weights(self) -> Floats:
        return self._joined("weights")

    @property
    def rows(self) -> NDArray[Any]:
        """Their positions in the problem; or, if they are from elsewhere, their own."""
        is_elsewhere = self.samples[0].rows is None
        return np.arange(len(self.targets)) if is_elsewhere else self._joined("rows")

    @classmethod
    def pooled(cls, *parts: "Outputs") -> "Outputs":
        samples = [sample for part in parts for sample in part.samples]
        return cls(np.concatenate([part.values for part in parts], axis=-1), samples)


def census_of(rows: Sample | Outputs, n_classes: int) -> Census:
    """Of a classifier's rows, which may be spread over shards."""
    return Census.of(answers(_count, rows, n_classes))


def _count(rows: Sample | Outputs, n_classes: int) -> Count:
    return count(rows.targets, rows.weights, n_classes)


class Tracker:
    """Follows a growing model on one sample, scoring each round only once."""

    def __init__(self, sample: Sample, is_regression: bool) -> None:
        self.sample, self.is_regression, self.n_threads = sample, is_regression, sample.n_threads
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

    def outputs(self) -> Outputs:
        if not self.is_regression:
            return Outputs(self._scores, [self.sample])
        medians = weighted_medians(self._predictions, self.votes, self.n_threads)
        return Outputs(medians, [self.sample])
