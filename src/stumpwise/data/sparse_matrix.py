"""A SciPy sparse matrix, as kernels read it. An absent value is 0, not missing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stumpwise.data.matrix import Matrix, hash_cell
from stumpwise.kernels.buffers import Floats, Floats2D, Indices, Ints
from stumpwise.kernels.sorting import first_at_least
from stumpwise.kernels.structs import kernel


class SparseMatrix(Matrix):
    starts: Ints
    columns: Indices
    values: Floats

    def __init__(self, matrix: Any) -> None:
        by_row = sparse.csr_array(matrix, dtype=np.float64)
        by_row.check_format(full_check=True)  # SciPy lets indices out of range through.
        if not by_row.has_canonical_format:
            by_row = by_row.copy()
            by_row.sum_duplicates()
        self.by_row = by_row
        self.n_rows, self.n_columns = by_row.shape
        self.starts = np.ascontiguousarray(by_row.indptr, np.int64)
        self.columns = np.ascontiguousarray(by_row.indices, np.int32)
        self.values = np.ascontiguousarray(by_row.data)

    def take(self, rows: NDArray[Any]) -> Matrix:
        return SparseMatrix(self.by_row[rows])

    def count_nonzero(self) -> int:
        return int(np.count_nonzero(self.values))

    @property
    def cells_per_row(self) -> float:
        return len(self.values) / max(self.n_rows, 1) + 1

    @kernel
    def value(self, row: int, column: int) -> float:
        stop = self.starts[row + 1]
        entry = first_at_least(self.columns, self.starts[row], stop, column)
        return self.values[entry] if entry < stop and self.columns[entry] == column else 0.0

    @kernel
    def load_tile(self, rows: Indices, columns: Indices, tile: Floats2D) -> None:
        for line in range(len(columns)):
            for i in range(len(rows)):
                tile[line, i] = 0.0
        for i in range(len(rows)):
            line = 0
            for entry in range(self.starts[rows[i]], self.starts[rows[i] + 1]):
                line = first_at_least(columns, line, len(columns), self.columns[entry])
                if line < len(columns) and columns[line] == self.columns[entry]:
                    tile[line, i] = self.values[entry]

    @kernel
    def add_hashes(self, start: int, stop: int, salts: Ints, sums: Ints) -> None:
        for row in range(start, stop):
            total = np.uint64(0)
            for entry in range(self.starts[row], self.starts[row + 1]):
                total += hash_cell(self.values[entry], salts[self.columns[entry]])
            sums[row] += np.int64(total)
