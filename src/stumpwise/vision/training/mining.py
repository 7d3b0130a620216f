"""Finds the windows of the backgrounds that a cascade still accepts."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Ints2D
from stumpwise.kernels.threads import for_ranges
from stumpwise.vision import pyramid
from stumpwise.vision.integrals import Resizer
from stumpwise.vision.pyramid import HEIGHT, N_ACROSS, N_DOWN, WIDTH
from stumpwise.vision.scan import Scan, boxes_of
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.backgrounds import Backgrounds
from stumpwise.vision.training.samples import Patches

_RATIO = 1.1
# Each pass over the backgrounds has levels between those of the passes before.
_FIRST_FACTORS = _RATIO ** (np.array([0, 4, 2, 6, 1, 5, 3, 7]) / 8)
_WINDOWS_PER_NEGATIVE, _LEAST_WINDOWS = 500_000, 2e8  # When to give up.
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
        self._levels: dict[tuple[Any, int], Any] = {}
        first_pass = [self._bands(index, 0)[1] for index in range(len(backgrounds))]
        self.n_bands = sum(map(len, first_pass))
        if not self.n_bands:
            raise ValueError(f"No background is as large as the {window.width} x {window.height} window.")

    def _bands(self, image: int, pass_: int) -> tuple[Any, Ints2D]:
        if (key := (self.backgrounds.sizes[image], pass_)) not in self._levels:
            factors = pyramid.all_factors(self.window, key[0], _RATIO, _FIRST_FACTORS[pass_])
            self._levels[key] = factors, pyramid.bands(self.window, key[0], factors)
        return self._levels[key]  # type: ignore[no-any-return]

    def _for_each(self, work: Callable[[int, int], Any], images: Sequence[int]) -> list[Any]:
        """`work(image, n_threads)` for each, with the threads shared among the images."""
        results, each = [None] * len(images), max(1, self.n_threads // max(len(images), 1))

        def run(first: int, stop: int, _: int) -> None:
            results[first:stop] = [work(image, each) for image in images[first:stop]]

        for_ranges(run, len(images), 1e9, self.n_threads)
        return results

    def mine(self, stages: Sequence[Stage], n_wanted: int, seed: Sequence[int]) -> Mined:
        """Scan an equal and growing share of every picture, until there are enough hits."""
        scan, found = Scan(self.window, stages), []
        most_windows = max(_WINDOWS_PER_NEGATIVE * n_wanted, _LEAST_WINDOWS)
        n_hits = n_windows = 0
        done, until = 0.0, min(max(_LEAST_BANDS, len(self.backgrounds)) / self.n_bands, 1.0)
        while until > done:
            results = self._for_each(
                lambda image, n_threads, span=(done, until): self._scan(  # type: ignore[misc]
                    scan, image, span, n_wanted, seed, n_threads
                ),
                range(len(self.backgrounds)),
            )
            for hits, n, n_scanned in results:
                found.append(hits)
                n_hits, n_windows = n_hits + n, n_windows + n_scanned
            n_kept = sum(map(len, found))
            growth = min(1.1 * _SPARE * n_wanted / max(n_kept, 1), 8, most_windows / max(n_windows, 1))
            if n_kept >= _SPARE * n_wanted or growth < 1.05:
                break
            done, until = until, min(until * growth, len(_FIRST_FACTORS))
        chosen = _spread(np.concatenate(found), n_wanted, np.random.default_rng(seed))
        return Mined(self._cut(chosen), n_hits, n_windows)

    def _scan(
        self, scan: Scan, image: int, span: tuple[float, float], n_wanted: int, seed: Any, n_threads: int
    ) -> tuple[Ints2D, int, int]:
        """Scan the bands whose turn falls in a span of passes. Return some hits, and the counts.

        A hit is its image, its level's width and height, and its x and y there.
        """
        kept, n_hits, n_windows, pixels = [np.empty((0, 5), np.int64)], 0, 0, None
        per_band = 2 + 8 * n_wanted // min(self.n_bands, _LEAST_BANDS)
        for pass_ in range(int(span[0]), math.ceil(span[1])):
            (factors, bands), random = self._bands(image, pass_), np.random.default_rng([*seed, image, pass_])
            turns = pass_ + (random.permutation(len(bands)) + random.random()) / max(len(bands), 1)
            bands = bands[(span[0] <= turns) & (turns < span[1])]
            n_windows += int((bands[:, N_ACROSS] * bands[:, N_DOWN]).sum())
            for first in range(0, len(bands), step := _BANDS_AT_ONCE):
                pixels = self.backgrounds.pixels(image) if pixels is None else pixels
                found = scan(pixels, bands[first : first + step], n_threads)
                if not (n := len(found.scores)):
                    continue
                of, corners = found.locate(random.choice(n, min(n, 16 * per_band), replace=False))
                is_clear = self.backgrounds.are_clear(image, boxes_of(self.window, factors, of, corners))
                n_hits += round(n * is_clear.mean())
                hits = np.column_stack([np.full(len(of), image), of[:, [WIDTH, HEIGHT]], corners])
                kept.append(hits[is_clear][: per_band * len(found.bands)])
        return np.concatenate(kept), n_hits, n_windows

    def _cut(self, hits: Ints2D) -> Patches:
        patches = np.empty((len(hits), self.window.height, self.window.width), np.uint8)

        def cut(image: int, _: int) -> None:
            pixels = self.backgrounds.pixels(image)
            resizer = Resizer(max(pixels.shape[1], self.window.width))
            for index in np.flatnonzero(hits[:, 0] == image):
                resizer.aim(pixels, *hits[index, 1:4], self.window.width)
                resizer.cut(pixels, hits[index, 4], patches[index])

        self._for_each(cut, np.unique(hits[:, 0]).tolist())
        return patches


def _spread(hits: Ints2D, n: int, random: np.random.Generator) -> Ints2D:
    """Up to n hits, taken from each picture in turn."""
    hits = hits[np.lexsort([random.random(len(hits)), hits[:, 0]])]
    ranks = np.arange(len(hits)) - np.searchsorted(hits[:, 0], hits[:, 0])
    return hits[np.argsort(ranks + random.random(len(hits)), kind="stable")[:n]]
