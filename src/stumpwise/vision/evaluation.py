"""How many true objects a cascade finds, against how many false ones."""

import dataclasses
from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Floats, Floats2D, Ints
from stumpwise.vision import grouping
from stumpwise.vision.cascade import Cascade
from stumpwise.vision.grouping import Detections
from stumpwise.vision.images import grey
from stumpwise.vision.marks import Marks, read_marks
from stumpwise.vision.pyramid import Size

_MOST_OFFSET, _MOST_RATIO = 0.3, 2.0
_NEIGHBORS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100, 150, 200, 300)


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """A cascade's results for each value of `min_neighbors`.

    Attributes:
        n_images: The photos searched.
        n_objects: The true boxes in them.
        min_neighbors: The values tried, ascending.
        found: The objects found with each.
        false_positives: The other boxes.
    """

    n_images: int
    n_objects: int
    min_neighbors: Ints
    found: Ints
    false_positives: Ints

    @property
    def recall(self) -> Floats:
        return self.found / max(self.n_objects, 1)


def count_found(detections: Detections, truths: Floats2D) -> int:
    """Each detection, the surest first, takes the nearest true box that it matches."""
    boxes = detections.boxes[np.argsort(-detections.neighbors, kind="stable"), None]
    offsets = boxes[..., :2] + boxes[..., 2:] / 2 - (truths[:, :2] + truths[:, 2:] / 2)
    distances = np.linalg.norm(offsets / truths[:, 2:], axis=2)
    is_like = (np.abs(np.log(boxes[..., 2:] / truths[:, 2:])) <= np.log(_MOST_RATIO)).all(axis=2)
    matches, is_free = (distances <= _MOST_OFFSET) & is_like, np.ones(len(truths), bool)
    for index in np.flatnonzero(matches.any(axis=1)):
        if (is_open := matches[index] & is_free).any():
            is_free[np.where(is_open, distances[index], np.inf).argmin()] = False
    return int((~is_free).sum())


def evaluate(
    cascade: Cascade,
    boxes: Any,
    scale_factor: float = 1.1,
    min_size: int | Size | None = None,
    max_size: int | Size | None = None,
    *,
    label: int | None = None,
    n_jobs: int | None = None,
) -> Evaluation:
    """Score a cascade on marked photos.

    A box finds an object if its centre is within 0.3 of the object's size from the object's, and
    its size is within a factor of 2. A second box on the same object is false.

    Args:
        boxes: A folder of photos with YOLO files, an OpenCV info file, or a dict from each photo's
            path to its boxes as x, y, width and height.
        label: The YOLO class, if there are several.
    """
    photos = (boxes if isinstance(boxes, Marks) else read_marks(boxes, label)).photos
    n_objects, counts = 0, np.zeros((len(_NEIGHBORS), 2), np.int64)
    for photo in photos:
        truths = photo.boxes(pixels := grey(photo.image))
        n_objects += len(truths)
        found = grouping.clusters(cascade.windows(pixels, scale_factor, min_size, max_size, n_jobs))
        for index, least in enumerate(_NEIGHBORS):
            kept = grouping.confirmed(found, least)
            counts[index] += count_found(kept, truths), len(kept)
    false = counts[:, 1] - counts[:, 0]
    n_shown = max(5, np.count_nonzero(false) + 1)  # Beyond, there is only recall to lose.
    curve = (each[:n_shown] for each in (np.array(_NEIGHBORS), counts[:, 0], false))
    return Evaluation(len(photos), n_objects, *curve)
