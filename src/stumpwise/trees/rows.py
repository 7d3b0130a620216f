"""The seam between growing trees and holding rows."""

from stumpwise.kernels.structs import Struct, kernel
from stumpwise.trees.nodes import Nodes


class Rows(Struct):
    """Whoever holds the training rows, their weights and their scores.

    The grower and the boosting loop never see a row. They ask these questions, and read the
    answers from `nodes`. Every sum over rows is an integer, so no answer depends on how the rows
    are ordered or shared out.
    """

    nodes: Nodes
    batch_size: int  # How many splits the holder likes to be given at once.
    is_sampled: bool  # Whether each round sees only some rows.
    training_error: float
    loss: float  # Only for losses that are not the product of the rounds' normalisers.

    @kernel
    def start_trees(self, draw: int) -> None:
        """Put the rows of this draw in the roots: fill their `totals`, `n_rows` and `cover`."""
        raise NotImplementedError

    @kernel
    def find_splits(self, first: int, stop: int) -> None:
        """Give each open node in the range its best split, if it has any."""
        raise NotImplementedError

    @kernel
    def apply_splits(self, first: int, stop: int) -> None:
        """Move rows into the new nodes in the range: fill their `n_rows` and `cover`."""
        raise NotImplementedError

    @kernel
    def finish_trees(self) -> None:
        """Send the rows that were not drawn down the trees too: fill `full_totals`."""
        raise NotImplementedError

    @kernel
    def apply_leaves(self) -> None:
        """Add the leaves' values to the scores; update the weights and `training_error`."""
        raise NotImplementedError

    @kernel
    def worst_deficit(self) -> float:
        """The most by which any row's own class trails another in the scores."""
        raise NotImplementedError
