"""Windows cut out of their photos, summed and set side by side, as the features read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Bytes2D, Flags, Floats, Indices, Indices2D, Singles, aligned
from stumpwise.kernels.lanes import LANES, put, take
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.vision.features import contrast
from stumpwise.vision.integrals import Integrals, line_length
from stumpwise.vision.sieve import Hits, make_sieve
from stumpwise.vision.stages import HAAR, Stage, Window

Patches = NDArray[np.uint8]
"""Windows' pixels, with shape (n, height, width)."""


def cell_of(window: Window, integral: Any, x: Any, y: Any) -> Any:
    return (y * window.n_integrals + integral) * (window.width + 1) + x


def n_cells(window: Window) -> int:
    return int(cell_of(window, 0, 0, window.height + 1))


class Samples(Struct):
    """`cells` has a line for each cell of the integral images, and a column for each sample."""

    n: int
    stride: int
    cells: Indices2D
    table: Indices  # `cells`, flat.
    factors: Singles  # For Haar features: what evens out each sample's contrast.

    def __init__(self, window: Window, n: int) -> None:
        self.window, self.n, self.stride = window, n, (n // LANES + 1 | 1) * LANES
        self.cells = aligned((n_cells(window), self.stride), np.int32, np.zeros)
        self.table, self.factors = self.cells.ravel(), np.zeros(self.stride, np.float32)

    @classmethod
    def of(cls, window: Window, patches: Patches) -> "Samples":
        samples, line = cls(window, len(patches)), line_length(window.width)
        integrals = Integrals(window.n_integrals, line, window.height)
        integrals.step = 1
        rows = np.ascontiguousarray(patches).reshape(-1, window.width)
        tile = np.zeros(len(samples.cells) * LANES, np.int32)
        samples.sum_patches(rows, window.height, integrals, np.zeros(line, np.int32), tile)
        if window.kind == HAAR:
            samples.find_factors(window.inset_corners(samples.address), window.inset_area)
        return samples

    def address(self, integral: Any, x: Any, y: Any) -> Any:
        return cell_of(self.window, integral, x, y) * self.stride

    def take(self, chosen: NDArray[Any]) -> "Samples":
        """The last is repeated to the end of the lines, so that padding has no extreme values."""
        taken = Samples(self.window, len(chosen))
        padded = np.pad(chosen, (0, taken.stride - taken.n), "edge")
        np.take(self.cells, padded, axis=1, out=taken.cells, mode="clip")
        taken.factors[:] = self.factors[padded]
        return taken

    def _sifted(self, stages: Sequence[Stage]) -> Hits:
        sieve = make_sieve(self.window, stages, self.address)
        hits = Hits(self.n, len(sieve.nodes))
        sieve.sift(self.table, 0, self.n, 0, False, hits)
        return hits

    def passing(self, stages: Sequence[Stage]) -> Flags:
        """Which samples a cascade accepts. Without stages, which have enough contrast for it."""
        hits, passes = self._sifted(stages), np.zeros(self.n, bool)
        passes[hits.places[: hits.count]] = True
        return passes

    def sums(self, nodes: NDArray[Any]) -> Floats:
        """Each sample's sum over some trees, as the detector finds it. None may lack contrast."""
        return self._sifted([Stage(nodes, -np.inf)]).scores[: self.n]

    @kernel
    def sum_patches(
        self, rows: Bytes2D, height: int, integrals: Integrals, pixels: Indices, tile: Indices
    ) -> None:
        """Samples gather in `tile` until they fill a cache line of each of the table's lines."""
        width = rows.shape[1]
        for sample in range(self.n):
            for y in range(height):
                for x in range(width):
                    pixels[x] = rows[sample * height + y, x]
                integrals.add_row(y, pixels, width)
            for line in range((height + 1) * integrals.n_integrals):
                sums = integrals.table[line * integrals.line :]
                places = tile[line * (width + 1) * LANES + sample % LANES :]
                for x in range(width + 1):
                    places[x * LANES] = sums[x]
            is_full = sample % LANES == LANES - 1 or sample == self.n - 1
            for cell in range(len(self.cells) * is_full):
                put(self.cells[cell], sample - sample % LANES, take(tile, cell * LANES))

    @kernel
    def find_factors(self, inset: Indices, area: float) -> None:
        for at in range(0, self.n, LANES):
            put(self.factors, at, contrast(self.table, at, inset, area)[0])


def passing(window: Window, stages: Sequence[Stage], patches: Patches) -> Flags:
    """As `Samples.passing`, with few of the patches summed at a time."""
    pieces = np.array_split(patches, 1 + len(patches) * n_cells(window) // 2**22)
    return np.concatenate([Samples.of(window, each).passing(stages) for each in pieces])
