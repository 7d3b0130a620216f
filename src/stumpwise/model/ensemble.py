"""The trees of a fitted model, as flat arrays."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.matrix import Matrix
from stumpwise.kernels.buffers import Flags, Floats, Floats2D, Indices, Ints, Ints2D
from stumpwise.model.scorer import Scorer


@dataclasses.dataclass(frozen=True, eq=False)
class Ensemble:
    """Each round has `n_trees` trees. Its nodes are stored together, the roots first.

    Scores have shape (scores, rows). Two classes share one score; more have one each.
    """

    n_trees: int
    n_scores: int
    round_sizes: Ints

    # One entry per node:
    child: Indices  # How far ahead the left child is; 0 in a leaf. The right child follows it.
    feature: Indices  # -1 in a leaf.
    threshold: Floats  # `value <= threshold` goes left. NaN in a split on categories.
    missing_left: Flags
    left_codes: Ints2D  # The set of categories that go left: category c is bit c + 1 of 256.
    gain: Floats
    cover: Floats  # The node's share of the initial row weights.
    n_rows: Ints
    seen: Floats2D  # A leaf's sums when it was grown: the weight of each class, for most trees.
    target: Indices  # A leaf adds its `value` to the scores from this one on.
    value: Floats2D

    def __len__(self) -> int:
        return len(self.round_sizes)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @functools.cached_property
    def round_starts(self) -> Ints:
        """Each round's first node, and then the end."""
        return np.concatenate([[0], np.cumsum(self.round_sizes)]).astype(np.int64)

    @property
    def roots(self) -> Indices:
        return (self.round_starts[:-1, None] + np.arange(self.n_trees)).ravel().astype(np.int32)

    @property
    def n_splits(self) -> int:
        return int(np.count_nonzero(self.child))

    def parents(self) -> NDArray[np.intp]:
        """Each node's parent, or -1."""
        splits, parents = np.flatnonzero(self.child), np.full(len(self.child), -1)
        parents[splits + self.child[splits]] = parents[splits + self.child[splits] + 1] = splits
        return parents

    def depth(self) -> int:
        nodes, depth = self.roots, 0
        while len(nodes := nodes[self.child[nodes] > 0]):
            left = nodes + self.child[nodes]
            nodes, depth = np.concatenate([left, left + 1]), depth + 1
        return depth

    def leaf_scores(self, nodes: NDArray[Any]) -> Floats2D:
        """What each of these nodes adds to every score."""
        scores = np.zeros((len(nodes), self.n_scores))
        targets = self.target[nodes, None] + np.arange(self.value.shape[1])
        np.put_along_axis(scores, targets, self.value[nodes], axis=1)
        return scores

    def expected_scores(self) -> Floats:
        """The mean scores of the training rows."""
        targets = self.target[:, None] + np.arange(self.value.shape[1])
        shares = self.value * self.cover[:, None]
        return np.bincount(targets.ravel(), shares.ravel(), self.n_scores).astype(float)

    def levels_left(self, nodes: NDArray[Any], n_levels: int) -> NDArray[np.bool_]:
        """For each of these splits on categories, and each level, whether it goes left."""
        words = self.left_codes[nodes].astype("<i8").view(np.uint8)
        return np.unpackbits(words, axis=1, bitorder="little").view(bool)[:, 1 : n_levels + 1]

    def rounds(self, first: int, stop: int) -> "Ensemble":
        nodes = slice(self.round_starts[first], self.round_starts[stop])
        arrays = {name: getattr(self, name)[nodes] for name in NODE_ARRAYS}
        return Ensemble(self.n_trees, self.n_scores, self.round_sizes[first:stop], **arrays)

    def followed_by(self, others: Sequence["Ensemble"]) -> "Ensemble":
        arrays = {
            name: np.concatenate([getattr(part, name) for part in (self, *others)])
            for name in ("round_sizes", *NODE_ARRAYS)
        }
        return Ensemble(self.n_trees, self.n_scores, **arrays)

    @functools.cached_property
    def scorer(self) -> Scorer:
        return Scorer(self)

    def scores(self, matrix: Matrix, n_threads: int) -> Floats2D:
        return self.scorer.scores(matrix, n_threads)

    def round_scores(self, matrix: Matrix, n_threads: int) -> Iterator[Floats2D]:
        """What each round adds to the scores."""
        for index in range(len(self)):
            yield self.rounds(index, index + 1).scores(matrix, n_threads)

    def leaves(self, matrix: Matrix, n_threads: int) -> NDArray[np.int32]:
        """The leaf that each row reaches, with shape (trees, rows)."""
        return self.scorer.leaves(matrix, n_threads)

    def leaf_values(self, matrix: Matrix, n_threads: int) -> Floats2D:
        """Each tree's prediction, with shape (trees, rows)."""
        return self.value[:, 0].take(self.leaves(matrix, n_threads))

    def importances(self, n_features: int, votes: Floats) -> Floats:
        """Each round's gain by feature, as shares, averaged with the rounds' votes as weights."""
        splits = np.flatnonzero(self.child)
        rounds = np.searchsorted(self.round_starts, splits, "right") - 1
        totals = np.bincount(rounds, self.gain[splits], len(self))
        weights = np.divide(votes, totals, out=np.zeros(len(self)), where=totals > 0)
        sums = np.bincount(self.feature[splits], self.gain[splits] * weights[rounds], n_features)
        return sums / (sums.sum() or 1.0)


NODE_ARRAYS = tuple(field.name for field in dataclasses.fields(Ensemble))[3:]
