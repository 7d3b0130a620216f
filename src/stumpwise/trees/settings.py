"""What kind of trees to grow, and from which statistics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TreeSettings:
    """`None` means no limit. With `max_leaves` the tree grows best first."""

    criterion: str
    max_depth: int | None = 1
    max_leaves: int | None = None
    min_rows: int = 1
    max_features: int | None = None

    def most_leaves(self, n_rows: int) -> int:
        by_depth = 2 ** min(self.max_depth or 40, 40)
        return max(1, min(by_depth, self.max_leaves or n_rows, n_rows // self.min_rows))

    @property
    def is_stump(self) -> bool:
        return self.max_depth == 1 or self.max_leaves == 2


@dataclass(frozen=True)
class Channels:
    """The sums that a histogram keeps for each slot.

    First comes the weight of each class. Least-squares trees have two such channels, for the
    negative and the positive gradients, and then the curvature. A count of rows comes last.
    """

    n_weights: int
    has_curvature: bool
    has_count: bool

    @property
    def n(self) -> int:
        return self.n_weights + self.has_curvature + self.has_count

    @property
    def curvature(self) -> int:
        """The channel's position, or -1."""
        return self.n_weights if self.has_curvature else -1

    @property
    def count(self) -> int:
        """The channel's position, or -1."""
        return self.n - 1 if self.has_count else -1
