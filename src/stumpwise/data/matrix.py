"""The raw values of a table, as kernels read them. Missing values are NaN."""

from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Floats, Floats2D, Indices, Ints, Singles
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import mix
from stumpwise.kernels.simd import float_to_bits, prefetch
from stumpwise.kernels.sorting import sort_key
from stumpwise.kernels.structs import Struct, kernel, kernel_per_class
from stumpwise.kernels.threads import for_ranges

_NAN_BITS = 0x7FF8000000000000


class Matrix(Struct):
    """Rows x columns of floats, wherever and however they are stored."""

    n_rows: int
    n_columns: int
    known_hashes = cast(Ints | None, None)

    @kernel
    def value(self, row: int, column: int) -> float:
        raise NotImplementedError

    @kernel
    def load_keys(self, rows: Indices, column: int, keys: Ints) -> None:
        """Set `keys[i]` to the sort key of the value in `rows[i]`."""
        for i in range(len(rows)):
            keys[i] = sort_key(self.value(rows[i], column))

    @kernel
    def load_tile(self, rows: Indices, columns: Indices, tile: Floats2D) -> None:
        """Set `tile[j, i]` to the value at `rows[i]`, `columns[j]`. Columns ascend."""
        raise NotImplementedError

    @kernel
    def add_hashes(self, start: int, stop: int, salts: Ints, sums: Ints) -> None:
        """Add the `hash_cell` of each of some rows' cells to that row's sum."""
        raise NotImplementedError

    @kernel
    def hash_range(self, start: int, stop: int, salts: Ints, hashes: Ints) -> None:
        self.add_hashes(start, stop, salts, hashes)
        for row in range(start, stop):
            hashes[row] = mix(hashes[row], 0)

    def tile(self, rows: NDArray[Any], columns: NDArray[Any]) -> Floats2D:
        """A line of values for each column."""
        tile = np.empty((len(columns), len(rows)))
        self.load_tile(rows.astype(np.int32, copy=False), columns.astype(np.int32), tile)
        return tile

    def take(self, rows: NDArray[Any]) -> "Matrix":
        """A copy of the given rows."""
        raise NotImplementedError

    def count_nonzero(self) -> int:
        columns, step = np.arange(self.n_columns), 8 + 2**18 // self.n_columns
        blocks = np.split(np.arange(self.n_rows), range(step, self.n_rows, step))
        return sum(int(np.count_nonzero(self.tile(rows, columns))) for rows in blocks)

    def row_hashes(self, n_threads: int) -> Ints:
        """A hash of each row's values, whatever their type and storage."""
        if self.known_hashes is None:
            self.known_hashes = self._hashed(n_threads)
        return self.known_hashes

    def _hashed(self, n_threads: int) -> Ints:
        salts = np.random.RandomState(0).randint(2**63, size=self.n_columns, dtype=np.int64) | 1
        hashes = np.zeros(self.n_rows, np.int64)
        for_ranges(
            lambda start, stop, _: self.hash_range(start, stop, salts, hashes),
            self.n_rows,
            self.cells_per_row,
            n_threads,
        )
        return hashes

    @property
    def cells_per_row(self) -> float:
        return self.n_columns


@inline
def hash_cell(value: float, salt: int) -> np.uint64:
    """A row's hash is mixed from the sum of these. Zero adds nothing, so sparse rows agree."""
    bits = np.uint64(float_to_bits(value + 0.0) if value == value else _NAN_BITS)
    return (bits ^ (bits >> np.uint64(32))) * np.uint64(salt)


class DenseMatrix(Matrix):
    """A view of a 2-d array in any order."""

    cells: Floats
    row_step: int
    column_step: int

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.n_rows, self.n_columns = array.shape
        self.row_step, self.column_step = steps = [s // array.itemsize for s in array.strides]
        if array.flags.forc:
            self.cells = array.ravel("K")
        else:
            span = 1 + (array.shape[0] - 1) * steps[0] + (array.shape[1] - 1) * steps[1]
            self.cells = as_strided(array, (span,), (array.itemsize,))

    def take(self, rows: NDArray[Any]) -> Matrix:
        return type(self)(self.array[rows])

    @kernel_per_class
    def value(self, row: int, column: int) -> float:
        return self.cells[row * self.row_step + column * self.column_step]  # type: ignore[no-any-return]

    @kernel_per_class
    def load_keys(self, rows: Indices, column: int, keys: Ints) -> None:
        cells, row_step = self.cells[column * self.column_step :], self.row_step
        for i in range(len(rows)):
            prefetch(cells, rows[min(i + 48, len(rows) - 1)] * row_step)
            keys[i] = sort_key(cells[rows[i] * row_step])

    @kernel_per_class
    def load_tile(self, rows: Indices, columns: Indices, tile: Floats2D) -> None:
        cells, row_step, column_step = self.cells, self.row_step, self.column_step
        # Eight rows at a time fill whole cache lines of the tile, in either order of the array.
        whole = len(rows) & ~7
        for i in range(0, whole, 8):
            a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            e, f, g, h = rows[i + 4], rows[i + 5], rows[i + 6], rows[i + 7]
            for j in range(len(columns)):
                at, line = columns[j] * column_step, tile[j]
                line[i], line[i + 1] = cells[a * row_step + at], cells[b * row_step + at]
                line[i + 2], line[i + 3] = cells[c * row_step + at], cells[d * row_step + at]
                line[i + 4], line[i + 5] = cells[e * row_step + at], cells[f * row_step + at]
                line[i + 6], line[i + 7] = cells[g * row_step + at], cells[h * row_step + at]
        for i in range(whole, len(rows)):
            for j in range(len(columns)):
                tile[j, i] = cells[rows[i] * row_step + columns[j] * column_step]

    @kernel_per_class
    def add_hashes(self, start: int, stop: int, salts: Ints, sums: Ints) -> None:
        cells, row_step, column_step = self.cells, self.row_step, self.column_step
        for row in range(start, stop):
            total = np.uint64(0)
            for column in range(len(salts)):
                total += hash_cell(cells[row * row_step + column * column_step], salts[column])
            sums[row] += np.int64(total)


class Float32Matrix(DenseMatrix):
    cells: Singles  # type: ignore[assignment]


def dense_matrix(array: NDArray[Any]) -> Matrix:
    """Wrap a 2-d array of real numbers, copying it only if kernels cannot read it in place."""
    dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    if array.dtype != dtype or not array.flags.aligned or min(array.strides) < 0:
        array = array.astype(dtype)
    return Float32Matrix(array) if dtype is np.float32 else DenseMatrix(array)


def hashed(*columns: NDArray[Any]) -> Ints:
    """A hash of each row of these columns."""
    return dense_matrix(np.column_stack(columns).astype(float)).row_hashes(1)
