"""The pictures in which every window is a negative, unless it lies on a marked object."""

import zlib
from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Bytes2D, Flags, Floats2D, Ints2D
from stumpwise.kernels.threads import for_ranges
from stumpwise.vision.images import grey
from stumpwise.vision.marks import Photo

_MOST_OVERLAP = 0.2  # Of intersection over union, with any marked box.


class Backgrounds:
    """Keeps pictures in memory while there is room, and reads the others again when needed."""

    def __init__(self, photos: list[Photo], room: float, n_threads: int) -> None:
        self.photos, self._room = photos, room
        self._kept: dict[int, Bytes2D] = {}
        self.sizes: list[Any] = [None] * len(photos)
        self._boxes: list[Any] = [None] * len(photos)
        self._checksums = np.zeros(len(photos), np.uint32)
        for_ranges(self._read, len(photos), 1e9, n_threads)

    def _read(self, first: int, stop: int, _: int) -> None:
        for index in range(first, stop):
            pixels = grey(self.photos[index].image)
            self.sizes[index], boxes = pixels.shape[::-1], self.photos[index].boxes(pixels)
            self._boxes[index] = boxes
            self._checksums[index] = zlib.crc32(pixels.data, zlib.crc32(boxes.tobytes()))
            if pixels.size <= self._room:
                self._room -= pixels.size
                self._kept[index] = pixels

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def checksum(self) -> int:
        return zlib.crc32(self._checksums.tobytes())

    def pixels(self, index: int) -> Bytes2D:
        return self._kept[index] if index in self._kept else grey(self.photos[index].image)

    def are_clear(self, index: int, windows: Ints2D) -> Flags:
        """Which windows are no marked object. A small part of one is not that object."""
        is_clear, areas = np.ones(len(windows), bool), windows[:, 2] * windows[:, 3]
        boxes: Floats2D = self._boxes[index]
        for box in boxes:
            ends = np.minimum(windows[:, :2] + windows[:, 2:], box[:2] + box[2:])
            sides = (ends - np.maximum(windows[:, :2], box[:2])).clip(0)
            shared = sides[:, 0] * sides[:, 1]
            is_clear &= shared <= _MOST_OVERLAP * (areas + box[2] * box[3] - shared)
        return is_clear
