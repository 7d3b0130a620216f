"""The bins of a dense table's columns, while they are being found."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import MAX_BINS, Bins, Cutter
from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Flags, Floats, Floats2D, Indices
from stumpwise.kernels.threads import for_ranges


class Cuts:
    def __init__(self, n_categories: NDArray[Any], cutter: Cutter, n_rows: int) -> None:
        """`n_categories` is -1 for numeric columns."""
        self.cutter, self.categorical = cutter, n_categories >= 0
        self.numeric = np.flatnonzero(~self.categorical).astype(np.int32)
        most = max(min(cutter.most_distinct, n_rows), n_categories.max()) + 1
        self.edges, self.values = np.empty((2, len(n_categories), min(most, MAX_BINS) + 1))
        self.n_codes = np.maximum(n_categories, 1).astype(np.int32) + 1
        levels = np.concatenate([[np.nan], np.arange(self.edges.shape[1] - 1)])
        self.edges[self.categorical] = self.values[self.categorical] = levels
        self.edges[np.arange(len(n_categories)), self.n_codes - 1] = np.inf

    def find(
        self,
        matrix: Matrix,
        weights: Floats | None,
        columns: Indices,
        rows: Indices,
        n_threads: int,
    ) -> None:
        """Cut some columns by some rows."""

        def cut(start: int, stop: int, _: int) -> None:
            sample = matrix.tile(rows, columns[start:stop])
            in_order = (
                np.ones_like(sample) if weights is None else weights[rows][np.argsort(sample)]
            )
            sample.sort()
            self.cut(columns[start:stop], sample, in_order)

        for_ranges(cut, len(columns), 10 * len(rows), n_threads)

    def cut(self, columns: Any, ascending: Floats2D, weights: Floats2D) -> None:
        """Cut each column by a line of values. Both arrays are overwritten."""
        edges, values, n_codes = self.edges[columns], self.values[columns], self.n_codes[columns]
        self.cutter.cut_columns(ascending, weights, edges, values, n_codes)
        self.edges[columns], self.values[columns], self.n_codes[columns] = edges, values, n_codes

    def _used(self) -> NDArray[np.bool_]:
        return np.arange(self.edges.shape[1]) < self.n_codes[:, None]  # type: ignore[no-any-return]

    def has_bin_per_value(self) -> Flags:
        """Such a column is to be cut by all its rows, since a sample may lack its rare values."""
        unknown = np.isnan(self.values) & self._used()
        return (unknown.sum(axis=1) == 1) & ~self.categorical  # type: ignore[no-any-return]

    def bins(self) -> Bins:
        used = self._used()
        return Bins(self.n_codes, self.edges[used], self.values[used], self.categorical)
