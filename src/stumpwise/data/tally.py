"""Holds out part of each row of a table of counts, as if its observations were rows."""

import itertools

import numpy as np

from stumpwise.data.holdout import Split
from stumpwise.data.matrix import hashed
from stumpwise.data.spread import answers, kept
from stumpwise.kernels.buffers import Floats, Ints


def _drawn(keys: Ints, counts: Floats, share: float, *salts: int) -> Floats:
    """A binomial draw from each count. The row's key is its luck, so order and shards are not."""
    from scipy.stats import binom

    luck = (hashed(keys, *(np.full(len(keys), salt) for salt in salts)) >> 11) + 0.5
    return binom.ppf(luck / 2**52, counts, share)  # type: ignore[no-any-return]


class TallySplitter:
    """Like `Splitter`, but each side of a split has a number of each row's observations."""

    def __init__(self, keys: Ints, counts: Floats, n_observations: int) -> None:
        """`keys` and `counts` may be spread over shards. No two rows have the same key."""
        self.keys, self.counts, self.n_distinct = keys, counts, n_observations

    def _some(self, counts: Floats, share: float, most: int) -> tuple[Floats, int]:
        """About that share of the counts, and its sum, which is from 1 to `most`."""
        for attempt in itertools.count():
            # `most` differs from fold to fold, and in the table that a hold-out leaves.
            drawn = kept(_drawn, self.keys, counts, share, most, attempt)
            if 1 <= (total := int(sum(answers(np.sum, drawn)))) <= most:
                break
        return drawn, total

    def _split(self, held: Floats) -> Split:
        return kept(np.subtract, self.counts, held), held

    def outer(self) -> "TallySplitter":
        """Any hold-out will do, since what it leaves has another total and so other luck."""
        return self

    def held_out(self, share: float) -> Split | None:
        n = self.n_distinct
        if share > 1 - 1 / n:
            return None
        return self._split(self._some(self.counts, max(share, 1 / n), n - 1)[0])

    def folds(self, n_folds: int) -> list[Split]:
        left, n_left, splits = self.counts, self.n_distinct, []
        for n_to_come in range(min(n_folds, n_left) - 1, 0, -1):
            held, n_held = self._some(left, 1 / (n_to_come + 1), n_left - n_to_come)
            left, n_left = kept(np.subtract, left, held), n_left - n_held
            splits.append(self._split(held))
        return [*splits, self._split(left)]
