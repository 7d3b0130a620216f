"""A frame's columns, read where they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.matrix import Matrix, dense_matrix
from stumpwise.kernels.buffers import Floats2D, Indices, Ints
from stumpwise.kernels.structs import kernel

_ROWS_WORTH_NOT_COPYING = 20_000
_TILE_ROWS = 1024


class ColumnMatrix(Matrix):
    columns: list[Matrix]
    only: Indices  # The one column of each of those.

    def __init__(self, columns: list[Matrix]) -> None:
        self.columns, self.only = columns, np.zeros(1, np.int32)
        self.n_rows, self.n_columns = columns[0].n_rows, len(columns)

    def take(self, rows: NDArray[Any]) -> Matrix:
        return ColumnMatrix([column.take(rows) for column in self.columns])

    @kernel
    def value(self, row: int, column: int) -> float:
        return self.columns[column].value(row, 0)

    @kernel
    def load_keys(self, rows: Indices, column: int, keys: Ints) -> None:
        self.columns[column].load_keys(rows, 0, keys)

    @kernel
    def load_tile(self, rows: Indices, columns: Indices, tile: Floats2D) -> None:
        for j in range(len(columns)):
            self.columns[columns[j]].load_tile(rows, self.only, tile[j : j + 1])

    @kernel
    def add_hashes(self, start: int, stop: int, salts: Ints, sums: Ints) -> None:
        for first in range(start, stop, _TILE_ROWS):
            for j in range(len(salts)):
                self.columns[j].add_hashes(
                    first, min(first + _TILE_ROWS, stop), salts[j : j + 1], sums
                )


def matrix_of_columns(lines: list[NDArray[Any]]) -> Matrix:
    if len(lines[0]) >= _ROWS_WORTH_NOT_COPYING:
        return ColumnMatrix([dense_matrix(line[:, None]) for line in lines])
    is_single = all(np.can_cast(line.dtype, np.float32) for line in lines)
    return dense_matrix(np.array(lines, np.float32 if is_single else np.float64).T)
