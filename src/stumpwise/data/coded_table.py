"""A table that is given its codes, and never sees the values behind them."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import Bins
from stumpwise.data.dense_table import DenseTable
from stumpwise.data.matrix import Matrix
from stumpwise.data.table import Layout
from stumpwise.kernels.buffers import Bytes2D, Floats, Floats2D, Indices, Ints
from stumpwise.kernels.structs import kernel


class CodedMatrix(Matrix):
    """Each cell is the top of its bin, which every split between bins treats like the value."""

    codes: Bytes2D
    positions: Indices  # Where each row is in `codes`.
    offsets: Indices
    stand_ins: Floats  # Per slot.

    def __init__(self, codes: Bytes2D, positions: Indices, bins: Bins) -> None:
        self.codes, self.positions, self.bins, self.offsets = codes, positions, bins, bins.offsets
        self.n_rows, self.n_columns = len(positions), codes.shape[1]
        is_category = bins.categorical.repeat(np.diff(bins.offsets))
        self.stand_ins = np.where(is_category, bins.values, bins.edges)

    def take(self, rows: NDArray[Any]) -> Matrix:
        return CodedMatrix(self.codes, self.positions[rows], self.bins)

    def row_hashes(self, n_threads: int) -> Ints:
        """Those of the values, if they were kept; else of the codes, which need no keeping."""
        return self._hashed(n_threads) if self.known_hashes is None else self.known_hashes

    @kernel
    def add_hashes(self, start: int, stop: int, salts: Ints, sums: Ints) -> None:
        for row in range(start, stop):
            codes, total = self.codes[self.positions[row]], 0
            for column in range(len(salts)):
                total += codes[column] * salts[column]
            sums[row] += total

    @kernel
    def value(self, row: int, column: int) -> float:
        return self.stand_ins[self.offsets[column] + self.codes[self.positions[row], column]]  # type: ignore[no-any-return]

    @kernel
    def load_tile(self, rows: Indices, columns: Indices, tile: Floats2D) -> None:
        for j in range(len(columns)):
            line, stand_ins = tile[j], self.stand_ins[self.offsets[columns[j]] :]
            for i in range(len(rows)):
                line[i] = stand_ins[self.codes[self.positions[rows[i]], columns[j]]]


def codes_of(matrix: Matrix, bins: Bins, n_threads: int) -> Bytes2D:
    table = DenseTable(Layout(np.zeros(matrix.n_rows, np.uint8), 1), matrix.n_columns)
    table.matrix = matrix
    table.encode(copy.deepcopy(bins), table.features, n_threads)
    return table.by_row[: matrix.n_rows]


class CodedTable(DenseTable):
    """Its codes start as 0."""

    def __init__(self, layout: Layout, bins: Bins) -> None:
        super().__init__(layout, len(bins.categorical), np.zeros)
        self.bins, self.matrix = bins, CodedMatrix(self.by_row, layout.positions, bins)

    def put(self, codes: Bytes2D, first_row: int = 0, first_column: int = 0) -> None:
        """Write a block of rows x columns."""
        positions = self.layout.positions[first_row : first_row + len(codes)]
        self.scatter(np.ascontiguousarray(codes), positions, first_column)

    @kernel
    def scatter(self, codes: Bytes2D, positions: Indices, first_column: int) -> None:
        for start in range(0, len(codes), 512):
            block, places = codes[start : start + 512], positions[start : start + 512]
            for i in range(len(block)):
                line = self.by_row[places[i]][first_column:]
                for j in range(block.shape[1]):
                    line[j] = block[i, j]
            for j in range(block.shape[1]):
                line = self.by_column[first_column + j]
                for i in range(len(block)):
                    line[places[i]] = block[i, j]
