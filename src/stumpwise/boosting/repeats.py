"""Tells copies of a row from rows that are equal by nature, as in a survey of a few questions.

Copies must be held out together, or a model is scored on what it has seen. Natural repeats must
not: new rows will repeat old ones too, and holding out whole patterns scores only the rare case.
"""

import enum
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stumpwise.data.holdout import Splitter
from stumpwise.data.matrix import hashed
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Ints

if TYPE_CHECKING:
    from stumpwise.boosting.problem import Problem

_ROWS_PER_PATTERN = 4  # With fewer, many new rows will be new patterns.
_MANY_ROWS_PER_PATTERN, _FEW_PATTERNS = 20, 64
_SHARED_PATTERNS, _TARGETS_PER_PATTERN = 1 / 3, 1.2
_FULL_GRID, _SINGLES = 0.9, 0.05
_TRUTH_TABLE = 16  # Among more patterns than this, real observations disagree somewhere.
_ESTIMATES_ERROR = 1.03  # Of the number of keys in a large class.


class Repeats(enum.Enum):
    COPIES = enum.auto()  # If there are any. Repeated measurements of one thing count as such.
    NATURAL = enum.auto()
    TALLIED = enum.auto()  # Natural, but as one weighted row for each pattern and class.


def kind_of_repeats(problem: "Problem") -> Repeats:
    if not _are_frequent(problem):
        return Repeats.COPIES
    patterns, census, grid = problem.by_key, problem.census(), _Grid.of(problem)
    is_tally = _is_tally(problem, grid)
    n_seen = census.n_observations if is_tally else census.n_rows
    if n_seen < _ROWS_PER_PATTERN * patterns.n_distinct:
        return Repeats.COPIES
    is_natural = grid.is_full or n_seen >= _MANY_ROWS_PER_PATTERN * grid.size
    if not is_natural and grid.is_coarse and _disagree(problem):
        # Chance leaves some of many patterns with a single row; copying does not.
        counts = problem.spread_weights if is_tally else None
        is_natural = (
            patterns.n_distinct <= _FEW_PATTERNS or patterns.single_keys(counts) >= _SINGLES
        )
    return (Repeats.TALLIED if is_tally else Repeats.NATURAL) if is_natural else Repeats.COPIES


def is_census(problem: "Problem") -> bool:
    """Whether a few patterns were seen so often that remembering them is right."""
    if not _are_frequent(problem):
        return False
    grid = _Grid.of(problem)
    return problem.by_key.n_distinct <= _FEW_PATTERNS and (grid.is_full or grid.is_coarse)


def _are_frequent(problem: "Problem") -> bool:
    if problem.has_groups_or_times:
        return False
    return problem.census().n_observations >= _ROWS_PER_PATTERN * problem.by_key.n_distinct


class _Grid(NamedTuple):
    """The ways in which the columns' values can be combined."""

    size: float
    is_full: bool  # Whether nearly all of them occur.
    is_coarse: bool  # Whether patterns come from combining values, not from any column's own.

    @classmethod
    def of(cls, problem: "Problem") -> "_Grid":
        bins, n_patterns = problem.table.bins, problem.by_key.n_distinct
        n_values = np.maximum(np.diff(bins.offsets) - 1, 1)
        n_pure = np.add.reduceat(~np.isnan(bins.values), bins.offsets[:-1], dtype=int)
        if (2 * n_pure < n_values - 1).any():  # It has more values than its bins show.
            return cls(math.inf, False, False)
        size = math.exp(min(np.log(n_values).sum(), 100))
        return cls(size, n_patterns >= _FULL_GRID * size, 2 * n_values.max(initial=1) <= n_patterns)


def _is_tally(problem: "Problem", grid: _Grid) -> bool:
    """Whether the weights count observations, as those of a survey or of classes do not."""
    patterns, census = problem.by_key, problem.census()
    if not problem.n_classes or census.n_observations == census.n_rows:
        return False
    if census.n_rows > _ESTIMATES_ERROR * patterns.n_labelled:
        return False
    is_truth_table = patterns.n_distinct <= _TRUTH_TABLE and grid.is_full and grid.is_coarse
    if not (is_truth_table or _disagree(problem)):
        return False
    return Splitter(kept(_weights_with_targets, problem.parts)).n_distinct > problem.n_classes


def _disagree(problem: "Problem") -> bool:
    """Whether equal rows often differ in their targets, as copies do not."""
    if problem.n_classes:
        return problem.by_key.shared_keys > _SHARED_PATTERNS
    n_pairs = Splitter(kept(keys_with_targets, problem.parts)).n_distinct
    return n_pairs > _TARGETS_PER_PATTERN * problem.by_key.n_distinct


def own_keys(problem: "Problem") -> Ints:
    """A key for each row that no other shares, and that is the same on any shard."""
    numbers = problem.row_numbers
    return hashed(np.arange(len(problem.targets)) if numbers is None else numbers)


def _weights_with_targets(problem: "Problem") -> Ints:
    return hashed(problem.weights, problem.targets)


def keys_parting(crowds: Ints, problem: "Problem") -> Ints:
    return np.where(np.isin(keys := problem.keys(), crowds), own_keys(problem), keys)


def keys_with_targets(problem: "Problem") -> Ints:
    return hashed(problem.keys(), problem.targets)
