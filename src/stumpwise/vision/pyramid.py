"""The sizes at which an image is searched, and the windows at each: exactly OpenCV's."""

import math
from collections.abc import Sequence

import numpy as np

from stumpwise.kernels.buffers import Ints2D, Singles
from stumpwise.vision.stages import Window

Size = tuple[int, int]

# The columns of a table of bands. A band is a stretch of rows of one level.
LEVEL, WIDTH, HEIGHT, STEP, N_ACROSS, TOP, N_DOWN = range(7)
BAND_ROWS = 96  # Of windows.
_STRIPE = 32


def window_sizes(window: Window, factors: Singles) -> Ints2D:
    """The window's size in the image, at each factor."""
    return np.rint(factors[:, None] * np.array([window.width, window.height], np.float32)).astype(
        np.int64
    )


def all_factors(window: Window, image: Size, ratio: float, first: float = 1.0) -> Singles:
    """By how much each level is smaller than the image."""
    factors = []
    while round(window.width * first) <= image[0] and round(window.height * first) <= image[1]:
        factors.append(first)
        first = min(first * ratio, 1e9)
    return np.array(factors, np.float32)


def within(window: Window, factors: Singles, least: Size, most: Size) -> Singles:
    """The factors that give windows between two sizes; failing that, the nearest to the least."""
    sizes = window_sizes(window, factors)
    fits = ((sizes >= least) & (sizes <= most)).all(axis=1)
    if fits.any() or not len(factors):
        return factors[fits]
    return factors[[((sizes - least) ** 2).sum(axis=1).argmin()]]


def bands(window: Window, image: Size, factors: Singles) -> Ints2D:
    sizes = np.rint(np.array(image, np.float32) / factors[:, None]).astype(int).tolist()
    found: list[Sequence[int]] = []
    for level, (width, height) in enumerate(sizes):
        step = 2 if factors[level] < 2 else 1
        across, down = width - window.width + 1, height - window.height + 1
        # OpenCV shares rows among stripes that may fall short of the last one.
        n_stripes = max(math.ceil((sizes[0][0] - window.width + 1) / _STRIPE), 1)
        reached = n_stripes * max(math.ceil(down // step / n_stripes), 1)
        n_across, n_down = math.ceil(across / step), min(math.ceil(down / step), reached)
        n_bands = math.ceil(n_down / BAND_ROWS) if n_across > 0 else 0
        for band in range(n_bands):
            first, stop = n_down * band // n_bands, n_down * (band + 1) // n_bands
            found.append((level, width, height, step, n_across, first * step, stop - first))
    return np.array(found, np.int64).reshape(-1, 7)
