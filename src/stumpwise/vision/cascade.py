"""A trained detector."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stumpwise.data.files import atomic_output
from stumpwise.estimators import checks
from stumpwise.kernels.buffers import Bytes2D
from stumpwise.kernels.threads import thread_count
from stumpwise.vision import grouping, pyramid
from stumpwise.vision.grouping import Detections
from stumpwise.vision.images import MAX_SIDE, ImageLike, grey
from stumpwise.vision.pyramid import Size
from stumpwise.vision.scan import Scan, boxes_of
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.xml_reading import read_cascade
from stumpwise.vision.xml_writing import cascade_xml

LEAST_SCALE_FACTOR = 1.001


class Cascade:
    """A Viola-Jones detector. Get one from `Cascade.load` or `train_cascade`.

    `len(cascade)` is its number of stages.
    """

    report: Any = None
    """The `TrainingReport`, if this cascade has just been trained."""

    def __init__(
        self, window: Window, stages: Sequence[Stage], recipe: Mapping[str, str] | None = None
    ) -> None:
        self.window, self.stages, self.recipe = window, tuple(stages), dict(recipe or {})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Cascade":
        """Open a Haar or LBP cascade in either of OpenCV's XML formats."""
        return cls(*read_cascade(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write XML that OpenCV's `CascadeClassifier` loads."""
        with atomic_output(path) as stream:
            stream.write(cascade_xml(self.window, self.stages, self.recipe))

    def __len__(self) -> int:
        return len(self.stages)

    def __repr__(self) -> str:
        window, n_trees = self.window, sum(len(stage.roots) for stage in self.stages)
        size = f"{window.width} x {window.height}"
        return f"<Cascade: {window.kind}, {size}, {len(self)} stages, {n_trees} trees>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scan"}

    @functools.cached_property
    def _scan(self) -> Scan:
        return Scan(self.window, self.stages)

    def detect(
        self,
        image: ImageLike,
        scale_factor: float = 1.1,
        min_neighbors: int = 3,
        min_size: int | Size | None = None,
        max_size: int | Size | None = None,
        channel_order: str = "BGR",
        *,
        n_jobs: int | None = None,
    ) -> Detections:
        """Find objects. The boxes are those of OpenCV's `detectMultiScale`.

        Args:
            image: A path, a Pillow image, or an array of bytes, grey or colour.
            scale_factor: The ratio from one size of window to the next.
            min_neighbors: A box needs more windows than this behind it. 0 gives every window.
            min_size: The least (width, height) to look for, or one number for both.
            max_size: The greatest.
            channel_order: Of a colour array: "BGR" as from OpenCV, or "RGB".
            n_jobs: Threads; None is all usable cores.
        """
        min_neighbors = checks.whole("min_neighbors", min_neighbors, 0)
        pixels = grey(image, channel_order)
        found = self.windows(pixels, scale_factor, min_size, max_size, n_jobs)
        if min_neighbors:
            found = grouping.confirmed(grouping.clusters(found), min_neighbors)
        found = found.take(np.lexsort([*found.boxes.T, -found.scores, -found.neighbors]))
        sizes = found.boxes[:, 2:]
        np.minimum(sizes, pixels.shape[::-1] - found.boxes[:, :2], out=sizes)
        return found

    def windows(
        self,
        pixels: Bytes2D,
        scale_factor: float,
        min_size: int | Size | None,
        max_size: int | Size | None,
        n_jobs: int | None,
    ) -> Detections:
        """Every window that passes, before grouping or clipping."""
        if not (checks.is_number(scale_factor) and scale_factor >= LEAST_SCALE_FACTOR):
            checks.refuse("scale_factor", scale_factor, f"at least {LEAST_SCALE_FACTOR}")
        least, most = read_size("min_size", min_size), read_size("max_size", max_size)
        most = most if all(most) else (MAX_SIDE, MAX_SIDE)
        if least[0] > most[0] or least[1] > most[1]:
            raise ValueError(f"min_size, {least}, is larger than max_size, {most}.")
        size = pixels.shape[1], pixels.shape[0]
        factors = pyramid.all_factors(self.window, size, float(scale_factor))
        factors = pyramid.within(self.window, factors, least, most)
        bands = pyramid.bands(self.window, size, factors)
        found = self._scan(pixels, bands, thread_count(checks.jobs(n_jobs)))
        boxes = boxes_of(self.window, factors, *found.locate(np.arange(len(found.scores))))
        return Detections(boxes, np.ones(len(boxes), np.int64), found.scores)


def read_size(name: str, size: Any) -> Size:
    """A width and a height; (0, 0) for None."""
    sides = (0, 0) if size is None else (size, size) if checks.is_whole(size) else size
    if np.shape(sides) != (2,) or not all(checks.is_whole(s) and 0 <= s <= 2**20 for s in sides):
        checks.refuse(name, size, "a whole number of pixels, or a (width, height) of them")
    return int(sides[0]), int(sides[1])
