"""Finds the windows of the backgrounds that a cascade still accepts."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Ints2D, Singles
from stumpwise.kernels.threads import for_ranges
from stumpwise.vision import pyramid
from stumpwise.vision.integrals import Resizer
from stumpwise.vision.pyramid import HEIGHT, N_ACROSS, N_DOWN, WIDTH, Size
from stumpwise.vision.scan import Scan, boxes_of
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.backgrounds import Backgrounds
from stumpwise.vision.training.samples import Patches

_RATIO = 1.1
_GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples fill the gaps between those before most evenly.
_MOST_PASSES, _WINDOWS_PER_NEGATIVE, _LEAST_WINDOWS = 8, 300_000, 2e8  # When to give up.
_LAYOUTS_KEPT = 4096
_LEAST_BANDS = 512
_BANDS_AT_ONCE = 8  # So that a weak cascade's hits need little memory.
_SPARE = 1.25  # Finding more than are wanted lets them be spread over the pictures.


@dataclasses.dataclass(frozen=True)
class Mined:
    patches: Patches
    n_hits: int
    n_windows: int

    @property
    def rate(self) -> float:
        return self.n_hits / self.n_windows

    @property
    def rate_bound(self) -> float:
        """What the rate is very probably below, even if there were no hits."""
        return (self.n_hits + 3 * math.sqrt(self.n_hits) + 3) / self.n_windows


class Miner:
    def __init__(self, window: Window, backgrounds: Backgrounds, n_threads: int) -> None:
        self.window, self.backgrounds, self.n_threads = window, backgrounds, n_threads
        self.levels = functools.lru_cache(_LAYOUTS_KEPT)(functools.partial(_levels, window))
        self.n_bands = sum(len(self.levels(size, 0.0)[1]) for size in backgrounds.sizes)
        if not self.n_bands:
            raise ValueError(
                f"No background is as large as the {window.width} x {window.height} window."
            )

    def mine(self, stages: Sequence[Stage], n_wanted: int, seed: Sequence[int]) -> Mined:
        """Scan an equal and growing share of every picture, until there are enough hits."""
        search, random = _Search(self, stages, n_wanted, seed), np.random.default_rng(seed)
        most_windows = max(_WINDOWS_PER_NEGATIVE * n_wanted, _LEAST_WINDOWS)
        found, n_hits, n_windows = [], 0, 0
        done, until = 0.0, min(max(_LEAST_BANDS, len(self.backgrounds)) / self.n_bands, 1.0)
        while until > done:
            scan = functools.partial(search.scan, done, until)
            for hits, n, n_scanned in self._for_each(scan, range(len(self.backgrounds))):
                found.append(hits)
                n_hits, n_windows = n_hits + n, n_windows + n_scanned
            lacking = _SPARE * n_wanted / max(sum(map(len, found)), 1)
            growth = min(1.1 * lacking, 8, most_windows / max(n_windows, 1))
            done, until = until, min(until * growth, _MOST_PASSES) if growth > 1.1 else until
        return Mined(self._cut(_spread(np.concatenate(found), n_wanted, random)), n_hits, n_windows)

    def _for_each(self, work: Callable[[int, int], Any], images: Sequence[int]) -> list[Any]:
        """`work(image, n_threads)` for each, with the threads shared among the images."""
        results, each = [None] * len(images), max(1, self.n_threads // max(len(images), 1))

        def run(first: int, stop: int, _: int) -> None:
            results[first:stop] = [work(image, each) for image in images[first:stop]]

        for_ranges(run, len(images), 1e9, self.n_threads)
        return results

    def _cut(self, hits: Ints2D) -> Patches:
        patches = np.empty((len(hits), self.window.height, self.window.width), np.uint8)

        def cut(image: int, _: int) -> None:
            pixels = self.backgrounds.pixels(image)
            resizer = Resizer(max(pixels.shape[1], self.window.width))
            for index in np.flatnonzero(hits[:, 0] == image):
                _, level_width, level_height, x, y = hits[index]
                resizer.aim(pixels, level_width, level_height, x, self.window.width)
                resizer.cut(pixels, y, patches[index])

        self._for_each(cut, np.unique(hits[:, 0]).tolist())
        return patches


def _levels(window: Window, size: Size, phase: float) -> tuple[Singles, Ints2D]:
    """A picture's factors and bands, from a share of the way between the detector's first two."""
    factors = pyramid.all_factors(window, size, _RATIO, _RATIO**phase)
    factors = factors if len(factors) else pyramid.all_factors(window, size, _RATIO)
    return factors, pyramid.bands(window, size, factors)


class _Search:
    """Each pass over the pictures is at sizes of its own, so its windows are new to the cascade."""

    def __init__(
        self, miner: Miner, stages: Sequence[Stage], n_wanted: int, seed: Sequence[int]
    ) -> None:
        self.miner, self.seed, self.sliding = miner, seed, Scan(miner.window, stages)
        self.kept_per_band = 2 + 8 * n_wanted // min(miner.n_bands, _LEAST_BANDS)
        self.first_phase = len(stages) * math.sqrt(2)

    def scan(
        self, start: float, stop: float, image: int, n_threads: int
    ) -> tuple[Ints2D, int, int]:
        """Scan the bands whose turn falls between two numbers of passes.

        Return some hits, and the counts of hits and of windows. A hit is its picture, its level's
        width and height, and its x and y there.
        """
        miner, backgrounds, pixels = self.miner, self.miner.backgrounds, None
        kept, n_hits, n_windows = [np.empty((0, 5), np.int64)], 0, 0
        for pass_ in range(int(start), math.ceil(stop)):
            phase = (self.first_phase + pass_ * _GOLDEN) % 1
            factors, bands = miner.levels(backgrounds.sizes[image], phase)
            random = np.random.default_rng([*self.seed, image, pass_])
            turns = pass_ + (random.permutation(len(bands)) + random.random()) / max(len(bands), 1)
            bands = bands[(start <= turns) & (turns < stop)]
            n_windows += int((bands[:, N_ACROSS] * bands[:, N_DOWN]).sum())
            for first in range(0, len(bands), _BANDS_AT_ONCE):
                pixels = backgrounds.pixels(image) if pixels is None else pixels
                found = self.sliding(pixels, bands[first : first + _BANDS_AT_ONCE], n_threads)
                if n := len(found.scores):
                    most = self.kept_per_band * len(found.bands)
                    of, corners = found.locate(random.choice(n, min(n, 2 * most), replace=False))
                    is_clear = backgrounds.are_clear(
                        image, boxes_of(miner.window, factors, of, corners)
                    )
                    n_hits += round(n * is_clear.mean())
                    hits = np.column_stack(
                        [np.full(len(of), image), of[:, [WIDTH, HEIGHT]], corners]
                    )
                    kept.append(hits[is_clear][:most])
        return np.concatenate(kept), n_hits, n_windows


def _spread(hits: Ints2D, n: int, random: np.random.Generator) -> Ints2D:
    """Up to n hits, taken from each picture in turn."""
    hits = hits[np.lexsort([random.random(len(hits)), hits[:, 0]])]
    ranks = np.arange(len(hits)) - np.searchsorted(hits[:, 0], hits[:, 0])
    return hits[np.argsort(ranks + random.random(len(hits)), kind="stable")[:n]]
