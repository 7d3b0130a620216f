"""The training data, prepared once for every fit that reads it."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import MAX_BINS, Cutter
from stumpwise.data.columns import take_rows
from stumpwise.data.dense_table import DenseTable
from stumpwise.data.holdout import Splitter
from stumpwise.data.matrix import Matrix
from stumpwise.data.sparse_matrix import SparseMatrix
from stumpwise.data.sparse_table import SparseTable
from stumpwise.data.table import Layout, Table
from stumpwise.kernels.buffers import Flags, Floats, Ints
from stumpwise.trees.local.state import counts_copies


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

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @functools.cached_property
    def weights(self) -> Floats:
        return np.ones(self.n_rows) if self.sample_weight is None else self.sample_weight

    @functools.cached_property
    def n_observations(self) -> int:
        """How many rows the data stand for. Whole-number weights count as repeated rows."""
        weight = self.sample_weight
        return int(weight.sum()) if weight is not None and counts_copies(weight) else self.n_rows

    @functools.cached_property
    def centre(self) -> float:
        """A regression's middle target. Rows are grouped by which side of it they are on."""
        return float(np.partition(self.targets, self.n_rows // 2)[self.n_rows // 2])

    @functools.cached_property
    def table(self) -> Table:
        groups = self.targets if self.n_classes else self.targets > self.centre
        layout = Layout(groups, self.n_classes or 2)
        if self.max_bins is None:
            # More bins cost time in every node; fewer leave more rows to look through.
            n_bins = int(np.clip(4 * np.sqrt(self.n_rows), 16, MAX_BINS - 15))
            cutter = Cutter(n_bins, min(2 * n_bins, MAX_BINS), narrow_tails=True)
        else:
            cutter = Cutter(self.max_bins, self.max_bins, narrow_tails=False)
        given = (layout, self.n_categories, self.sample_weight, cutter, self.n_threads)
        if isinstance(self.matrix, SparseMatrix):
            return SparseTable(self.matrix, *given, may_drop_copies=not self.draws_columns)
        return DenseTable(self.matrix, *given)

    @functools.cached_property
    def splitter(self) -> Splitter:
        keys = self.matrix.row_hashes(self.n_threads) if self.groups is None else self.groups
        labels = self.targets if self.n_classes else None
        return Splitter(keys, labels, self.sample_weight, self.times)

    def inputs(self, chosen: Flags | None = None) -> Any:
        """The chosen rows, in the form that this problem's weak learners read."""
        if self.raw is None:
            return self.matrix if chosen is None else self.matrix.take(np.flatnonzero(chosen))
        return self.raw if chosen is None else take_rows(self.raw, np.flatnonzero(chosen))
