"""What a cascade is made of: stages of small trees, whose nodes each look at one feature."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

HAAR, LBP = "HAAR", "LBP"
SUMS, SQUARES, TILTED = range(3)  # The integral images.

NODE = np.dtype(
    [
        # Haar: up to three of x, y, w, h. LBP: the first is the top-left cell of a 3 x 3 grid.
        ("rects", np.int32, (3, 4)),
        ("weights", np.float32, 3),
        ("tilted", np.bool_),
        ("threshold", np.float32),  # Haar: a lesser value goes left.
        ("subset", np.int32, 8),  # LBP: the set of 256 codes that go left.
        ("children", np.int32, 2),  # How far ahead each child is; 0 where the side is a leaf.
        ("leaves", np.float32, 2),
    ],
    align=True,
)

Address = Callable[[Any, Any, Any], Any]
"""Where, from a window's own start, a table keeps (integral image, x, y)."""


class Stage(NamedTuple):
    """A window passes if its leaves sum to the threshold. Each tree's root comes first."""

    nodes: NDArray[Any]
    threshold: float

    @property
    def roots(self) -> NDArray[np.intp]:
        return np.flatnonzero(sources(self.nodes) < 0)


def sources(nodes: NDArray[Any]) -> NDArray[np.int32]:
    """For each node, twice its parent plus its side; -1 for a root."""
    parents, sides = np.nonzero(nodes["children"])
    found = np.full(len(nodes), -1, np.int32)
    found[parents + nodes["children"][parents, sides]] = 2 * parents + sides
    return found


@dataclasses.dataclass(frozen=True)
class Window:
    """The size of what a cascade looks at, and how it looks."""

    width: int
    height: int
    kind: str
    has_tilted: bool = False

    @property
    def n_integrals(self) -> int:
        return 1 if self.kind == LBP else 2 + self.has_tilted

    @property
    def inset_area(self) -> int:
        return (self.width - 2) * (self.height - 2)

    def corners(self, nodes: NDArray[Any], address: Address) -> NDArray[np.int32]:
        """Where each node's feature reads: a 4 x 4 grid, or four corners of each rectangle."""
        x, y, w, h = np.moveaxis(nodes["rects"], 2, 0)[..., None]
        if self.kind == LBP:
            down, across = np.divmod(np.arange(16), 4)
            found = address(SUMS, x[:, 0] + across * w[:, 0], y[:, 0] + down * h[:, 0])
            return np.ascontiguousarray(found, np.int32)
        is_low, is_right = np.divmod(np.arange(4, dtype=np.int32), 2)
        across, down = w * is_right, h * is_low
        tilted = nodes["tilted"][:, None, None]
        found = address(tilted * TILTED, x + across - tilted * down, y + down + tilted * across)
        return np.ascontiguousarray(found, np.int32).reshape(len(nodes), 12)

    def inset_corners(self, address: Address) -> NDArray[np.int32]:
        """Of the sums and then the squares, one pixel inside the window: these give contrast."""
        x, y = np.array([1, self.width - 1] * 2), np.repeat([1, self.height - 1], 2)
        return np.concatenate([address(SUMS, x, y), address(SQUARES, x, y)]).astype(np.int32)
