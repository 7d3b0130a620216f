"""Slides a cascade over an image. Detection and the mining of backgrounds both do this."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stumpwise.kernels.buffers import Bytes2D, Floats, Ints, Ints2D, Singles
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges
from stumpwise.vision.integrals import Integrals, Resizer, line_length
from stumpwise.vision.pyramid import (
    BAND_ROWS,
    HEIGHT,
    LEVEL,
    N_ACROSS,
    N_DOWN,
    STEP,
    TOP,
    WIDTH,
    window_sizes,
)
from stumpwise.vision.sieve import Hits, Sieve, make_sieve
from stumpwise.vision.stages import Stage, Window

_WORK_PER_WINDOW = 100
_LAYOUTS_KEPT = 8


class Found(NamedTuple):
    """Windows that passed every stage, band after band."""

    bands: Ints2D
    ends: Ints  # Of each band's windows.
    places: Ints  # Counted along the rows of their band.
    scores: Floats

    def locate(self, chosen: Ints) -> tuple[Ints2D, Ints2D]:
        """Some windows' bands, and their x and y in their levels."""
        bands = self.bands[np.searchsorted(self.ends, chosen, "right")]
        row, column = np.divmod(self.places[chosen], bands[:, N_ACROSS])
        steps = bands[:, STEP]
        return bands, np.column_stack([column * steps, bands[:, TOP] + row * steps])


def boxes_of(window: Window, factors: Singles, bands: Ints2D, corners: Ints2D) -> Ints2D:
    """Located windows as boxes in the image."""
    factors = factors[bands[:, LEVEL]]
    scaled = np.rint(corners.astype(np.float32) * factors[:, None]).astype(np.int64)
    return np.hstack([scaled, window_sizes(window, factors)])


class _BandScanner(Struct):
    """One thread's."""

    resizer: Resizer
    integrals: Integrals
    hits: Hits
    window_height: int

    def __init__(self, window: Window, width: int, n_nodes: int) -> None:
        self.resizer, self.window_height = Resizer(width), window.height
        n_rows = 2 * BAND_ROWS + window.height
        self.integrals = Integrals(window.n_integrals, line_length(width), n_rows)
        self.hits = Hits(width * BAND_ROWS, n_nodes)

    @kernel
    def scan(self, image: Bytes2D, band: Ints, sieve: Sieve) -> int:
        """Fill `hits`, and return their number."""
        resizer, integrals, hits = self.resizer, self.integrals, self.hits
        resizer.aim(image, band[WIDTH], band[HEIGHT], 0, band[WIDTH])
        integrals.step, hits.count, n_summed = band[STEP], 0, 0
        for row in range(band[N_DOWN]):
            y = row * band[STEP]
            while n_summed < y + self.window_height:  # Just in time, so that they are in the cache.
                resizer.resize_row(image, band[TOP] + n_summed)
                integrals.add_row(n_summed, resizer.row, band[WIDTH])
                n_summed += 1
            start = y * integrals.n_integrals * integrals.line
            sieve.sift(integrals.table, start, band[N_ACROSS], row * band[N_ACROSS], True, hits)
        return hits.count


class Scan:
    """A cascade, ready for images of any size. Threads may share it."""

    def __init__(self, window: Window, stages: Sequence[Stage]) -> None:
        self.window, self.n_nodes = window, sum(len(stage.nodes) for stage in stages)

        @functools.lru_cache(_LAYOUTS_KEPT)
        def sieve(line: int, step: int) -> Sieve:
            address = functools.partial(Integrals.address, window.n_integrals, line, step)
            return make_sieve(window, stages, address)

        self._sieve = sieve

    def __call__(self, image: Bytes2D, bands: Ints2D, n_threads: int) -> Found:
        # Widths are rounded up, so that images of many sizes share a few layouts.
        width = max(image.shape[1], int(bands[:, WIDTH].max(initial=0)))
        width += -width % 2 ** (width.bit_length() - 1 - (width > 1024))
        scanners: dict[int, _BandScanner] = {}
        sieves = {step: self._sieve(line_length(width), step) for step in set(bands[:, STEP])}
        places, scores = (
            [np.empty(0, np.int64)] * (len(bands) + 1),
            [np.empty(0)] * (len(bands) + 1),
        )

        def scan(first: int, stop: int, thread: int) -> None:
            if thread not in scanners:
                scanners[thread] = _BandScanner(self.window, width, self.n_nodes)
            scanner = scanners[thread]
            for index in range(first, stop):
                if n := scanner.scan(image, bands[index], sieves[bands[index, STEP]]):
                    places[index] = scanner.hits.places[:n].copy()
                    scores[index] = scanner.hits.scores[:n].copy()

        work = _WORK_PER_WINDOW * (bands[:, N_ACROSS] * bands[:, N_DOWN]).max(initial=0)
        for_ranges(scan, len(bands), work, n_threads, most_at_once=1)
        ends = np.cumsum([len(each) for each in places])
        return Found(bands, ends, np.concatenate(places), np.concatenate(scores))
