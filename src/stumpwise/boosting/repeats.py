"""Tells copies of a row from rows that are equal by nature, as in a survey of a few questions.

Copies must be held out together, or a model is scored on what it has seen. Natural repeats must
not: new rows will repeat old ones too, and holding out whole patterns scores only the rare case.
"""

import enum
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.holdout import Splitter
from stumpwise.data.matrix import dense_matrix
from stumpwise.data.spread import kept
from stumpwise.kernels.buffers import Ints

if TYPE_CHECKING:
    from stumpwise.boosting.problem import Problem

ROWS_PER_PATTERN = 4  # With fewer, many new rows will be new patterns.
_SHARED_PATTERNS, _TARGETS_PER_PATTERN = 1 / 3, 1.2


class Repeats(enum.Enum):
    COPIES = enum.auto()  # If there are any.
    NATURAL = enum.auto()
    TALLIED = enum.auto()  # Natural, but as the weights of rows, which cannot be parted.


def kind_of_repeats(problem: "Problem") -> Repeats:
    if not are_frequent(problem):
        return Repeats.COPIES
    patterns, census = problem.by_key, problem.census()
    # Copies agree on their targets; independent observations often do not.
    if problem.n_classes:
        n_cases, disagree = patterns.n_labelled, patterns.shared_keys > _SHARED_PATTERNS
    else:
        n_pairs = Splitter(kept(_keys_with_targets, problem.parts)).n_distinct
        n_cases, disagree = 0, n_pairs > _TARGETS_PER_PATTERN * patterns.n_distinct
    if census.n_rows < census.n_observations and census.n_rows < max(
        ROWS_PER_PATTERN * patterns.n_distinct, 2 * n_cases
    ):
        return Repeats.TALLIED if disagree else Repeats.COPIES
    return Repeats.NATURAL if disagree or _are_bound_to_repeat(problem) else Repeats.COPIES


def are_frequent(problem: "Problem") -> bool:
    if problem.groups is not None or problem.times is not None:
        return False
    return problem.census().n_observations >= ROWS_PER_PATTERN * problem.by_key.n_distinct


def _are_bound_to_repeat(problem: "Problem") -> bool:
    """Whether the columns' values can be combined in fewer ways than there are rows."""
    n_values = np.maximum(np.diff(problem.table.bins.offsets) - 1, 1)
    log_ways = np.log(n_values).sum()
    # A column with more values than bins has more ways than its bins show.
    is_all_seen = math.log(problem.by_key.n_distinct) <= np.log(n_values + 1).sum()
    return bool(is_all_seen and log_ways <= math.log(problem.n_rows))


def own_keys(problem: "Problem") -> Ints:
    """A key for each row that no other shares, and that is the same on any shard."""
    numbers = problem.row_numbers
    return _hashed(np.arange(len(problem.targets)) if numbers is None else numbers)


def _keys_with_targets(problem: "Problem") -> Ints:
    return _hashed(problem.keys(), problem.targets)


def _hashed(*columns: NDArray[Any]) -> Ints:
    return dense_matrix(np.column_stack(columns).astype(float)).row_hashes(1)
