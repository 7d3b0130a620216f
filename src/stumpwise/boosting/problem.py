"""The training data, prepared once for every fit that reads it."""

import dataclasses
import functools
import operator
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.repeats import (
    Repeats,
    keys_parting,
    keys_with_targets,
    kind_of_repeats,
    own_keys,
)
from stumpwise.data.bins import Cutter, binning_weights
from stumpwise.data.census import Census, Count, count
from stumpwise.data.columns import take_rows
from stumpwise.data.crowds import crowded_keys
from stumpwise.data.dense_table import dense_table
from stumpwise.data.holdout import Part, Splitter, rows_in, weights_in
from stumpwise.data.matrix import Matrix
from stumpwise.data.sparse_matrix import SparseMatrix
from stumpwise.data.sparse_table import SparseTable
from stumpwise.data.spread import Spread, answers, kept
from stumpwise.data.table import Layout, Table
from stumpwise.data.tally import TallySplitter
from stumpwise.kernels.buffers import Floats, Ints


@dataclasses.dataclass(eq=False)
class Problem:
    """No row has weight 0, and every class has a row."""

    matrix: Matrix
    n_categories: NDArray[Any]  # Per column; -1 for numbers.
    targets: NDArray[Any]  # Class positions, or the values to regress on.
    classes: NDArray[Any]  # Empty for regression.
    sample_weight: Floats | None
    max_bins: int | None
    n_threads: int
    draws_columns: bool = False  # Whether nodes choose among random columns.
    raw: Any = None  # For outside learners: the rows as the user gave them.
    groups: Ints | None = None  # Hashes; a group is held out whole.
    times: NDArray[Any] | None = None  # The latest rows are the ones held out.
    # For a table that was read in pieces. If they are elsewhere, this problem has no rows itself.
    was_in_pieces: bool = False
    shards: Spread | None = None  # Each a `Problem`.
    row_numbers: Ints | None = None  # A shard's, in the whole table.

    def __post_init__(self) -> None:
        self._census: Census | None = None
        self._table: Table | None = None
        self._lock = threading.Lock()

    @property
    def parts(self) -> Any:
        """Whoever has the rows, for `kept` and `answers`."""
        return self.shards or self

    @property
    def n_rows(self) -> int:
        return self.census().n_rows if self.shards else len(self.targets)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def weights(self) -> Floats:
        ones = np.broadcast_to(1.0, len(self.targets))
        return ones if self.sample_weight is None else self.sample_weight

    @property
    def spread_weights(self) -> Any:
        return kept(operator.attrgetter("weights"), self.parts)

    @property
    def has_groups_or_times(self) -> bool:
        return self.groups is not None or self.times is not None

    def census(self, chosen: Part | None = None) -> Census:
        if chosen is None and self._census:
            return self._census
        census = Census.of(answers(Problem._count, self.parts, chosen))
        self._census = census if chosen is None else self._census
        return census

    def _count(self, chosen: Part | None) -> Count:
        labels = self.targets if self.n_classes else np.zeros(self.n_rows, np.uint8)
        rows, weights = rows_in(chosen), weights_in(chosen, self.sample_weight)
        return count(labels[rows], None if weights is None else weights[rows], self.n_classes or 1)

    @functools.cached_property
    def centre(self) -> float:
        """A regression's middle target. Rows are grouped by which side of it they are on."""
        return float(np.partition(self.targets, self.n_rows // 2)[self.n_rows // 2])

    def layout(self) -> Layout:
        groups = self.targets if self.n_classes else self.targets > self.centre
        return Layout(groups, self.n_classes or 2)

    @property
    def table(self) -> Table:
        with self._lock:  # Not `cached_property`, whose one lock would make all fits queue.
            self._table = self._table or self._binned()
        return self._table

    @table.setter
    def table(self, table: Table) -> None:
        self._table, self.matrix = table, table.matrix

    def _binned(self) -> Table:
        weights = self.sample_weight
        weights = weights if weights is None else binning_weights(weights, self.census().are_copies)
        cutter = Cutter.for_table(self.max_bins, self.n_rows)
        given = (self.layout(), self.n_categories, weights, cutter, self.n_threads)
        if isinstance(self.matrix, SparseMatrix):
            return SparseTable(self.matrix, *given, may_drop_copies=not self.draws_columns)
        return dense_table(self.matrix, *given)

    def keys(self) -> Ints:
        """What tells rows apart when they are held out."""
        return self.matrix.row_hashes(self.n_threads) if self.groups is None else self.groups

    def _splitter_by(self, keys: Callable[["Problem"], Ints]) -> Splitter:
        labels = kept(operator.attrgetter("targets"), self.parts) if self.n_classes else None
        return Splitter(kept(keys, self.parts), labels, self.census().totals, self.times)

    @functools.cached_property
    def by_key(self) -> Splitter:
        return self._splitter_by(Problem.keys)

    @functools.cached_property
    def repeats(self) -> Repeats:
        return kind_of_repeats(self)

    @functools.cached_property
    def splitter(self) -> Splitter | TallySplitter:
        if self.repeats is Repeats.TALLIED:
            keys = kept(keys_with_targets, self.parts)
            return TallySplitter(keys, self.spread_weights, self.census().n_observations)
        if self.repeats is Repeats.NATURAL:
            return self._splitter_by(own_keys)
        if self.has_groups_or_times:
            return self.by_key
        if len(crowds := crowded_keys(self.by_key, self.census().sizes)):
            return self._splitter_by(functools.partial(keys_parting, crowds))
        return self.by_key

    def inputs(self, chosen: Part | None = None) -> Any:
        """The chosen rows, in the form that this problem's weak learners read."""
        if self.raw is None:
            return self.matrix if chosen is None else self.matrix.take(np.flatnonzero(chosen))
        return self.raw if chosen is None else take_rows(self.raw, np.flatnonzero(chosen))
