"""Merges the many windows that fire on one object, by OpenCV's rules."""

import dataclasses
import functools

import numpy as np

from stumpwise.kernels.buffers import Flags, Floats, Ints, Ints2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.sorting import first_at_least
from stumpwise.kernels.structs import Struct, kernel

_SLACK = 0.2
_FIELD = 2**20  # Above any coordinate.


@dataclasses.dataclass(frozen=True, eq=False)
class Detections:
    """What a cascade found, the surest first.

    Attributes:
        boxes: x, y, width and height of each object, with shape (n, 4).
        neighbors: How many windows were merged into each box.
        scores: The best last-stage sum among those windows.
    """

    boxes: Ints2D
    neighbors: Ints
    scores: Floats

    def __len__(self) -> int:
        return len(self.boxes)

    def take(self, chosen: Ints | Flags) -> "Detections":
        return Detections(self.boxes[chosen], self.neighbors[chosen], self.scores[chosen])


@inline
def _key(size: int, y: int, x: int) -> int:
    return (size * _FIELD + y) * _FIELD + x


@inline
def _leader(leaders: Ints, box: int) -> int:
    while leaders[box] != box:
        leaders[box] = leaders[leaders[box]]
        box = leaders[box]
    return box


class _Kernels(Struct):
    @kernel
    def link(self, boxes: Ints2D, keys: Ints, leaders: Ints) -> None:
        """Give similar boxes one leader. They ascend by `_key`, so far ones are leapt over."""
        for one in range(len(boxes)):
            x, y, w, h = boxes[one, 0], boxes[one, 1], boxes[one, 2], boxes[one, 3]
            reach, other = int(_SLACK * (w + h) * 0.5), one + 1
            while other < len(boxes):
                dx, dy = boxes[other, 0] - x, boxes[other, 1] - y
                dw, dh = boxes[other, 2] - w, boxes[other, 3] - h
                if max(dw, dh) > 2 * reach:
                    break
                if abs(dx) <= reach and abs(dy) <= reach:
                    if abs(dx + dw) <= reach and abs(dy + dh) <= reach:
                        leaders[_leader(leaders, other)] = _leader(leaders, one)
                    other += 1
                    continue
                line = y + max(dy + (dx > reach), -reach) if dy <= reach else _FIELD
                wanted = _key(w + h + dw + dh, line, x - reach)
                other = first_at_least(keys, other + 1, len(keys), wanted)  # type: ignore[arg-type]
        for one in range(len(boxes)):
            leaders[one] = _leader(leaders, one)

    @kernel
    def find_nested(self, boxes: Ints2D, sizes: Ints, is_nested: Flags) -> None:
        """Mark the boxes that lie inside a surer one."""
        for outer in range(len(boxes)):
            x, y, w, h = boxes[outer, 0], boxes[outer, 1], boxes[outer, 2], boxes[outer, 3]
            dx, dy = np.rint(w * _SLACK), np.rint(h * _SLACK)
            for inner in range(len(boxes)):
                box = boxes[inner]
                is_nested[inner] |= (
                    (inner != outer)
                    & (box[0] >= x - dx)
                    & (box[1] >= y - dy)
                    & (box[0] + box[2] <= x + w + dx)
                    & (box[1] + box[3] <= y + h + dy)
                    & ((sizes[outer] > max(3, sizes[inner])) | (sizes[inner] < 3))
                )


_kernels = functools.cache(_Kernels)


def clusters(raw: Detections) -> Detections:
    """The mean box of each set of windows that are linked by being similar."""
    x, y, w, h = raw.boxes.T
    keys = ((w + h) * _FIELD + y) * _FIELD + x
    order, leaders = np.argsort(keys), np.arange(len(raw))
    raw = raw.take(order)
    _kernels().link(raw.boxes, keys[order], leaders)
    _, labels, sizes = np.unique(leaders, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(labels, each) for each in raw.boxes.T])
    boxes = np.rint(sums.astype(np.float32) * (1 / sizes.astype(np.float32))[:, None])
    scores = np.full(len(sizes), -np.inf)
    np.maximum.at(scores, labels, raw.scores)
    return Detections(boxes.astype(np.int64), sizes, scores)


def confirmed(found: Detections, min_neighbors: int) -> Detections:
    """The clusters of more than so many windows, less those inside a surer one."""
    found = found.take(found.neighbors > min_neighbors)
    is_nested = np.zeros(len(found), bool)
    _kernels().find_nested(found.boxes, found.neighbors, is_nested)
    return found.take(~is_nested)
