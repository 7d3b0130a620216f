"""A table as pieces that can be read again and again."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.columns import Source, take_rows
from stumpwise.estimators.targets import as_column, checked_weights
from stumpwise.kernels.buffers import Floats

Summary = TypeVar("Summary")
Assemble = Callable[[list[Any], Sequence[int], int], Any]
"""Joins a shard's pieces, given the number of each one's first row and the threads to use."""


class Piece(NamedTuple):
    """Some rows, none of weight 0."""

    source: Source
    y: NDArray[Any]
    weights: Floats | None
    n_threads: int


def on_piece(
    function: Callable[[Piece], Summary], n_threads: int, X: Any, y: Any, weights: Any
) -> Summary | None:
    """None for a piece without rows."""
    y, weights = as_column(y, X.shape[0], "y"), checked_weights(weights, X.shape[0])
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        X, y, weights = take_rows(X, kept), y[kept], weights[kept]
    return function(Piece(Source(X), y, weights, n_threads)) if len(y) else None


def merged(
    merge: Callable[[list[Summary]], Summary], summaries: Iterable[Summary | None]
) -> Summary | None:
    present = [each for each in summaries if each is not None]
    return merge(present) if present else None


class Pieces:
    """`example` is a few rows of X, which show its columns' names and types."""

    def __init__(self, example: Any, is_weighted: bool) -> None:
        self.example, self.is_weighted = example, is_weighted

    def fold(
        self, function: Callable[[Piece], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary | None:
        """Summarise each piece, and merge the summaries in any grouping."""
        raise NotImplementedError

    def hold(self, function: Callable[[Piece], Any], assemble: Assemble) -> Any:
        """Convert each piece, to something with a length, and join those into one shard or many."""
        raise NotImplementedError


class LocalPieces(Pieces):
    """Pieces that this process reads, one at a time."""

    def __init__(
        self,
        example: Any,
        is_weighted: bool,
        read: Callable[[], Iterable[tuple[Any, Any, Any]]],
        n_threads: int,
    ) -> None:
        """`read` gives X, y and the weights of each piece."""
        super().__init__(example, is_weighted)
        self._read, self._n_threads = read, n_threads

    def _each(self, function: Callable[[Piece], Summary]) -> Iterable[Summary | None]:
        return (on_piece(function, self._n_threads, *piece) for piece in self._read())

    def fold(
        self, function: Callable[[Piece], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary | None:
        return functools.reduce(lambda *two: merged(merge, two), self._each(function), None)

    def hold(self, function: Callable[[Piece], Any], assemble: Assemble) -> Any:
        held = [each for each in self._each(function) if each is not None]
        return assemble(held, np.cumsum([0, *map(len, held)]).tolist(), self._n_threads)
