"""The one way in which rows are held out: for calibration, stopping, search and reports."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Flags, Floats, Ints

Split = tuple[Flags, Flags]
"""The rows to train on, and the rows to score."""


class Splitter:
    """Rows with the same key stay together, and each class is shared out evenly.

    Keys are hashes of the rows' values or of their groups, so that neither the order of the rows
    nor repeating them changes a split. With `times`, the rows held out are the latest.
    """

    def __init__(
        self,
        keys: Ints,
        labels: NDArray[Any] | None = None,
        weights: Floats | None = None,
        times: NDArray[Any] | None = None,
    ) -> None:
        self.keys, self.labels, self.weights, self.times = keys, labels, weights, times

    @functools.cached_property
    def _ranks(self) -> Ints:
        """The place of each row's key when keys are lined up by their rarest class."""
        distinct, key_of_row = np.unique(self.keys, return_inverse=True)
        if self.labels is None:
            return key_of_row
        by_rarity = np.argsort(np.bincount(self.labels, self.weights), kind="stable")
        strata = np.full(len(distinct), len(by_rarity), np.min_scalar_type(len(by_rarity)))
        np.minimum.at(strata, key_of_row, np.argsort(by_rarity).astype(strata.dtype)[self.labels])
        ranks = np.empty(len(distinct), np.int64)
        ranks[np.argsort(strata, kind="stable")] = np.arange(len(distinct))
        return ranks[key_of_row]

    @functools.cached_property
    def n_distinct(self) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self.keys)))) + 1

    def held_out(self, share: float) -> Split | None:
        """One split, or None if the rows cannot be parted."""
        if self.times is not None:
            return next(iter(self._by_time(np.array([1 - share, 1.0]))), None)
        share = max(share, 1 / self.n_distinct)
        held = np.floor((self._ranks + 1) * share + 1e-9) > np.floor(self._ranks * share + 1e-9)
        return (~held, held) if held.any() and not held.all() else None

    def folds(self, n_folds: int) -> list[Split]:
        """Up to so many splits that score different rows."""
        if self.times is not None:
            return self._by_time(np.linspace(0.5, 1, n_folds + 1))
        n_folds = min(n_folds, self.n_distinct)
        fold = self._ranks % n_folds
        return [(fold != each, fold == each) for each in range(n_folds if n_folds > 1 else 0)]

    def _by_time(self, shares: Floats) -> list[Split]:
        """Score the rows between each two quantiles of time, having trained on all before."""
        distinct, moment = np.unique(np.asarray(self.times), return_inverse=True)
        cuts = np.quantile(moment, shares[:-1], method="higher").clip(1, None)
        cuts = np.unique([*cuts, len(distinct)])
        return [
            (moment < start, (start <= moment) & (moment < stop))
            for start, stop in itertools.pairwise(cuts)
        ]
