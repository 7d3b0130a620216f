"""Shrinks an image and sums it, a row at a time."""

from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Bytes, Bytes2D, Indices, aligned
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.lanes import LANES, put, running_sums, spread, spread_last, take
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.vision.stages import SQUARES, SUMS, TILTED


@inline
def _source_of(index: int, scale: float, n_sources: int) -> tuple[int, int]:
    """The first of the two pixels that blend into one, and the second's share of 256."""
    place = min(max(scale * (index + 0.5) - 0.5, 0.0), n_sources - 1.0)
    return int(place), int(np.rint((place - int(place)) * 256))


class Resizer(Struct):
    """Bilinear, in the integers of OpenCV's INTER_LINEAR_EXACT. One thread's scratch."""

    row: Indices  # The result.
    width: int
    y_scale: float
    first_source: int
    sources: Indices  # Counted from `first_source`.
    shares: Indices
    blended: Indices

    def __init__(self, most_width: int) -> None:
        """`most_width` bounds both the image's width and the result's."""
        self.row, self.sources, self.shares, self.blended = np.zeros(
            (4, most_width + 2 * LANES), np.int32
        )

    @kernel
    def aim(self, image: Bytes2D, level_width: int, level_height: int, x: int, width: int) -> None:
        """Prepare to give `width` columns, from `x` on, of the image at another size."""
        x_scale = 1 / (level_width / image.shape[1])
        self.width, self.y_scale = width, 1 / (level_height / image.shape[0])
        first = self.first_source = _source_of(x, x_scale, image.shape[1])[0]
        sources, shares = self.sources, self.shares
        for i in range(width):
            source, share = _source_of(x + i, x_scale, image.shape[1])
            sources[i], shares[i] = source - first, share

    @kernel
    def resize_row(self, image: Bytes2D, y: int) -> None:
        top, share = _source_of(y, self.y_scale, image.shape[0])
        row, sources, blended, first = self.row, self.sources, self.blended, self.first_source
        stop = min(first + sources[self.width - 1] + 2, image.shape[1])
        above, below = image[top][first:stop], image[min(top + 1, len(image) - 1)][first:]
        weight, other = np.uint16(256 - share), np.uint16(share)
        for i in range(len(above)):
            blended[i] = np.uint16(above[i] * weight + below[i] * other)
        for i in range(0, len(above), LANES):  # Neighbours share a word, so one load finds both.
            put(blended, i, take(blended, i) + take(blended, i + 1) * 65536)
        for i in range(self.width):
            row[i] = blended[sources[i]]
        for i in range(0, self.width, LANES):
            left, right = take(row, i) & 65535, take(row, i) >> 16
            put(row, i, (left * 256 + (right - left) * take(self.shares, i) + 32768) >> 16)

    @kernel
    def cut(self, image: Bytes2D, y: int, patch: Bytes2D) -> None:
        """Fill `patch` with the rows from `y` on."""
        for line in range(len(patch)):
            self.resize_row(image, y + line)
            pixels: Bytes = patch[line]
            for i in range(len(pixels)):
                pixels[i] = self.row[i]


def line_length(width: int) -> int:
    """Room for a row of one integral image. An odd number of cache lines spreads rows over sets."""
    return ((width + 1) // LANES + 3 | 1) * LANES


class Integrals(Struct):
    """The integral images of a band of rows. One thread's.

    A row of `table` has a line for each image. Windows `step` pixels apart must be neighbours in
    memory, so with a step of 2 a line holds its even columns and then its odd ones.

    Sums wrap round, and the tilted ones leave out what lies beyond the band's sides. Neither
    changes the sum of a rectangle, which is a difference between corners.
    """

    table: Indices
    n_integrals: int
    line: int
    step: int
    running: Indices  # From place 0, which stays 0: the sums along the row in hand.
    rising: Indices  # The sums of `running` along each diagonal, for the tilted image.
    falling: Indices
    tilted: Indices

    def __init__(self, n_integrals: int, line: int, n_rows: int) -> None:
        self.n_integrals, self.line = n_integrals, line
        self.table = aligned(((n_rows + 2) * n_integrals * line,), np.int32)
        self.table[: n_integrals * line] = 0
        self.running, self.tilted = np.zeros((2, line + LANES), np.int32)
        self.rising, self.falling = np.zeros((2, line + n_rows + LANES), np.int32)

    @staticmethod
    def address(n_integrals: int, line: int, step: int, integral: Any, x: Any, y: Any) -> Any:
        return (y * n_integrals + integral) * line + x % step * (line // 2) + x // step

    @kernel
    def add_row(self, y: int, pixels: Indices, width: int) -> None:
        """Take in row `y` of the band, which gives row `y + 1` of the table."""
        running = self.running
        for integral in range(min(self.n_integrals, SQUARES + 1)):
            before = spread(np.int32(0))
            for x in range(0, width, LANES):
                values = take(pixels, x)
                sums = running_sums(values if integral == SUMS else values * values)
                put(running, x + 1, sums + before)
                before = before + spread_last(sums)
            self.write_line(y + 1, integral, y, running, width)
            if integral == SUMS and self.n_integrals > TILTED:
                self.add_tilted(y, width)

    @kernel
    def write_line(self, y: int, integral: int, earlier: int, added: Indices, width: int) -> None:
        """Make a line that of an earlier row plus `added`. Row 0 is zeros."""
        above = self.table[(earlier * self.n_integrals + integral) * self.line :]
        below = self.table[(y * self.n_integrals + integral) * self.line :]
        if self.step == 1:
            for x in range(0, width + 1, LANES):
                put(below, x, take(above, x) + take(added, x))
            return
        half = self.line // 2
        for x in range(width // 2 + 1):
            below[x] = above[x] + added[2 * x]
            below[half + x] = above[half + x] + added[2 * x + 1]

    @kernel
    def add_tilted(self, y: int, width: int) -> None:
        """The triangle above a pixel: all that is left of one of its sides, less the other."""
        running, tilted, size = self.running, self.tilted, len(self.rising)
        for diagonal in range(0 if y else size):
            self.rising[diagonal] = self.falling[diagonal] = 0
        rising, falling = self.rising[y:], self.falling[size - self.line - y :]
        for x in range(width):
            falling[x + 1] += running[x]
        for x in range(width + 1):
            rising[x] += running[x]
            tilted[x] = rising[x] - falling[x]
        self.write_line(y + 1, TILTED, 0, tilted, width)
