"""The features that a stage may choose among: every shape, at every size and place."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.vision.stages import LBP, NODE, Window
from stumpwise.vision.training.samples import cell_of

MOST_FEATURES = 2**18  # Enough for all of a 24 x 24 window. A larger one gets a draw of so many.


class _Shape(NamedTuple):
    """A grid of equal cells. The whole weighs -1, and the parts weigh what makes the mean 0."""

    across: int
    down: int
    parts: tuple[tuple[int, int, int, int], ...] = ()  # x, y, w, h in cells.
    tilted: bool = False

    def turned(self) -> "_Shape":
        return _Shape(self.down, self.across, tuple((y, x, h, w) for x, y, w, h in self.parts))


def _both_ways(*shapes: _Shape) -> list[_Shape]:
    return [each for shape in shapes for each in (shape, shape.turned())]


_BARS = _both_ways(_Shape(2, 1, ((1, 0, 1, 1),)), _Shape(3, 1, ((1, 0, 1, 1),)))
_FOUR_BARS = _both_ways(_Shape(4, 1, ((1, 0, 2, 1),)))
_BASIC = [*_BARS, _Shape(2, 2, ((0, 0, 1, 1), (1, 1, 1, 1)))]
_CORE = [*_BASIC, *_FOUR_BARS, _Shape(3, 3, ((1, 1, 1, 1),))]
_TILTED = [shape._replace(tilted=True) for shape in _BARS + _FOUR_BARS]
HAAR_SETS = {"BASIC": _BASIC, "CORE": _CORE, "ALL": _CORE + _TILTED}


class Pool:
    """Features as nodes, with neighbours next to each other."""

    def __init__(self, window: Window, haar_set: str, random: np.random.Generator) -> None:
        self.nodes, self.is_whole = _draw(window, haar_set, random)
        self.corners = window.corners(self.nodes, functools.partial(cell_of, window))
        self.weights = np.ascontiguousarray(self.nodes["weights"])


def _draw(window: Window, haar_set: str, random: np.random.Generator) -> tuple[NDArray[Any], bool]:
    shapes = [_Shape(3, 3)] if window.kind == LBP else HAAR_SETS[haar_set]
    kind, cell_h, cell_w = np.indices((len(shapes), window.height, window.width)).reshape(3, -1)
    cell_w, cell_h = cell_w + 1, cell_h + 1
    across, down, tilted = np.array([(each.across, each.down, each.tilted) for each in shapes])[
        kind
    ].T
    w, h = cell_w * across, cell_h * down
    n_x = (window.width - w - tilted * h + 1).clip(0)
    counts = n_x * (window.height - h - tilted * w + 1).clip(0)
    ends = np.cumsum(counts)
    if ends[-1] <= MOST_FEATURES:
        chosen = np.arange(ends[-1])
    else:
        chosen = np.unique(random.integers(ends[-1], size=MOST_FEATURES))
    size = np.searchsorted(ends, chosen, "right")
    y, x = np.divmod(chosen - (ends - counts)[size], n_x[size])
    x += (tilted * h)[size]  # A tilted rectangle reaches left of its top corner.
    pool = np.zeros(len(chosen), NODE)
    starts = np.searchsorted(kind[size], np.arange(len(shapes) + 1))
    for shape, part in zip(shapes, map(slice, starts[:-1], starts[1:]), strict=True):
        _fill(pool[part], shape, x[part], y[part], cell_w[size[part]], cell_h[size[part]])
    return pool, len(pool) == ends[-1]


def _fill(nodes: NDArray[Any], shape: _Shape, x: Any, y: Any, cell_w: Any, cell_h: Any) -> None:
    whole = (0, 0, shape.across, shape.down) if shape.parts else (0, 0, 1, 1)
    for index, (left, top, w, h) in enumerate([whole, *shape.parts]):
        right, below = left * cell_w, top * cell_h
        corner = x + right - shape.tilted * below, y + below + shape.tilted * right
        nodes["rects"][:, index] = np.column_stack([*corner, w * cell_w, h * cell_h])
    if area := sum(w * h for _, _, w, h in shape.parts):
        nodes["weights"][:, : 1 + len(shape.parts)] = shape.across * shape.down / area
        nodes["weights"][:, 0], nodes["tilted"] = -1, shape.tilted
