"""Reads the user's positives, whatever their form, and chooses a window that fits them."""

import dataclasses
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from stumpwise.kernels.buffers import Bytes2D, Floats
from stumpwise.vision.images import grey
from stumpwise.vision.marks import Marks, Photo, box_files, read_marks, read_pictures
from stumpwise.vision.pyramid import Size
from stumpwise.vision.training.vec import read_vec

LEAST_SIDE, MOST_SIDE = 4, 256
_USUAL_AREA, _MOST_KEPT_AREA = 24 * 24, 32 * 32
# An example is kept at up to this many times the window's size. The detector shrinks photos without
# smoothing them, so it is shown what that does.
_DETAIL = 4


class Example(NamedTuple):
    pixels: Bytes2D  # The object, with its surroundings if they are known.
    centre: tuple[float, float]
    size: tuple[float, float]
    source: int  # Its photo, or its own number.


@dataclasses.dataclass
class Examples:
    items: list[Example]
    sizes: list[Any]  # Width and height, as they were given.
    marks: Marks | None = None

    def window_size(self) -> Size:
        """The median shape, shrunk if it is large."""
        sizes = np.array(self.sizes, float)
        area, ratio = np.median(sizes.prod(axis=1)), np.median(sizes[:, 0] / sizes[:, 1])
        area = area if area <= _MOST_KEPT_AREA else _USUAL_AREA
        sides = np.sqrt([area * ratio, area / ratio]).round().clip(2 * LEAST_SIDE, MOST_SIDE)
        return int(sides[0]), int(sides[1])


def read_examples(source: Any, window: Size | None, label: int | None) -> Examples:
    most_area = _DETAIL**2 * (math.prod(window) if window else _USUAL_AREA)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.casefold() == ".vec":
        source = read_vec(path, window)
    elif isinstance(source, Mapping) or (
        path and (not path.is_dir() or any(box_files(path).values()))
    ):
        return _from_photos(read_marks(source, label), most_area)
    examples = Examples([], [])
    for index, picture in enumerate(read_pictures(source)):
        pixels = grey(picture)
        examples.sizes.append(size := np.array(pixels.shape[::-1], float))
        examples.items.append(_shrunk(pixels, size / 2, size, index, most_area))
    if not examples.items:
        raise ValueError("There are no positives.")
    return examples


def _from_photos(marks: Marks, most_area: float) -> Examples:
    examples = Examples([], [], marks)
    for index, photo in enumerate(marks.photos):
        if len(photo.marks):
            _add_objects(examples, photo, index, most_area)
    if not examples.items:
        raise ValueError("No object is marked in the photos.")
    return examples


def _add_objects(examples: Examples, photo: Photo, index: int, most_area: float) -> None:
    pixels = grey(photo.image)
    for box in photo.boxes(pixels):
        centre, size = box[:2] + box[2:] / 2, box[2:]
        left, top = (centre - size).clip(0).astype(int)
        right, bottom = np.ceil(centre + size).astype(int) + 1
        around = pixels[top:bottom, left:right].copy()
        examples.sizes.append(size)
        examples.items.append(_shrunk(around, centre - (left, top), size, index, most_area))


def _shrunk(
    pixels: Bytes2D, centre: Floats, size: Floats, source: int, most_area: float
) -> Example:
    if (area := size[0] * size[1]) > most_area:
        before = np.array(pixels.shape[::-1])
        after = np.ceil(before * math.sqrt(most_area / area)).astype(int)
        pixels = np.asarray(Image.fromarray(pixels).resize(tuple(after), Image.Resampling.BOX))
        centre, size = centre * after / before, size * after / before
    return Example(pixels, tuple(centre), tuple(size), source)
