"""OpenCV's .vec files of positive samples."""

import math
import struct
from pathlib import Path

import numpy as np

from stumpwise.vision.pyramid import Size
from stumpwise.vision.training.samples import Patches

MAX_BYTES = 2**31
_HEADER = struct.Struct("<ii4x")


def read_vec(path: Path, size: Size | None) -> Patches:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 2**30} GB for a .vec file.")
    return parse_vec(path.read_bytes(), size, str(path))


def parse_vec(data: bytes, size: Size | None, name: str) -> Patches:
    """The file holds only the samples' area, so they are square unless `size` says otherwise."""
    count, area = _HEADER.unpack_from(data) if len(data) >= _HEADER.size else (0, 0)
    if min(count, area) <= 0 or len(data) != _HEADER.size + count * (1 + 2 * area):
        raise ValueError(
            f"{name} is a damaged or unfinished .vec file: it has {len(data):,} bytes, and its "
            f"header promises {count:,} samples of {area:,} pixels."
        )
    width, height = size or (math.isqrt(area),) * 2
    if width * height != area:
        raise ValueError(
            f"The samples in {name} have {area:,} pixels, so they are not {width} x {height}. Give "
            "their size as the 'window' parameter."
        )
    pixels = np.ndarray((count, area), "<i2", data, _HEADER.size + 1, (1 + 2 * area, 2))
    if pixels.min() < 0 or pixels.max() > 255:
        raise ValueError(f"{name} is a damaged .vec file: it has pixels outside 0 to 255.")
    return pixels.astype(np.uint8).reshape(count, height, width)
