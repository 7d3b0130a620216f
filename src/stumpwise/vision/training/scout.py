"""Finds the few features that are worth the full split search at a node.

There are too many features to keep their values or histograms. Each is worked out, binned and
rated while it is in the cache, first on a weighted draw of the rows. The best eighth go on to a
draw four times as large, and so on.
"""

from typing import Any

import numpy as np

from stumpwise.data.bins import MAX_BINS
from stumpwise.kernels.buffers import (
    Bytes2D,
    Floats,
    Floats2D,
    Ints,
)
from stumpwise.kernels.threads import for_ranges
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import Channels
from stumpwise.vision.stages import HAAR, LBP, Window
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.raters import HaarRater, LbpRater
from stumpwise.vision.training.samples import Samples

SHORTLIST = 32
_FIRST_SHARE = {HAAR: 1 / 8, LBP: 1 / 3}  # Among 256 codes a smaller draw finds only chance.
_LEAST_DRAW = 256
_MORE_ROWS, _FEWER_FEATURES = 4, 8
_UNIT = 2.0**-50


class Scout:
    """For one stage's samples, of which the negatives come first."""

    def __init__(
        self,
        pool: Pool,
        samples: Samples,
        n_negatives: int,
        criterion: str,
        has_curvature: bool,
        random: np.random.Generator,
        n_threads: int,
    ) -> None:
        self.window: Window = samples.window
        self.samples, self.n_negatives, self.random = samples, n_negatives, random
        self.pool = pool
        self.nodes = Nodes(1, 1, Channels(2, has_curvature, False), 1, False)
        self.nodes.scale[:] = _UNIT
        rater = LbpRater if self.window.kind == LBP else HaarRater
        self.raters: list[Any] = [
            rater(pool, self.nodes, samples.stride, criterion) for _ in range(n_threads)
        ]

    def shortlist(self, rows: Ints, amounts: Floats2D) -> Ints:
        """The best features for some rows, given their weights and any curvatures."""
        features, total = np.arange(len(self.pool.nodes)), amounts.sum()
        n_drawn = max(_FIRST_SHARE[self.window.kind] * len(rows), _LEAST_DRAW)
        while len(features) > SHORTLIST:
            is_last = n_drawn >= 0.7 * len(rows)
            drawn, weights = self._draw(amounts / total, np.inf if is_last else n_drawn)
            ratings = self._rate(features, rows[drawn], weights)
            n_kept = SHORTLIST if is_last else max(len(features) // _FEWER_FEATURES, SHORTLIST)
            features = features[_best(ratings, n_kept)]
            n_drawn *= _MORE_ROWS
        return features

    def _draw(self, amounts: Floats2D, n: float) -> tuple[Ints, Floats2D]:
        """About n rows: the heavy ones as they are, and light ones that stand for those skipped."""
        sizes = amounts.sum(axis=0)
        chances = np.minimum(sizes * min(n, 1e300), 1).clip(1e-300)
        drawn = np.flatnonzero(np.diff(np.floor(np.r_[0, chances].cumsum() + self.random.random())))
        return drawn, amounts[:, drawn] / chances[drawn]

    def _rate(self, features: Ints, rows: Ints, weights: Floats2D) -> Ints:
        samples, n_negatives = self.samples.take(rows), int(np.searchsorted(rows, self.n_negatives))
        amounts = np.ceil(weights / _UNIT).astype(np.int64, order="C")
        by_class = map(np.sum, np.split(amounts[0], [n_negatives]))
        self.nodes.totals[0] = *by_class, *amounts[1:].sum(axis=1)
        ratings = np.empty(len(features), np.int64)
        for_ranges(
            lambda start, stop, thread: self.raters[thread].rate(
                samples, n_negatives, amounts, features[start:stop], ratings[start:stop]
            ),
            len(features),
            len(rows),
            len(self.raters),
        )
        return ratings

    def encode(self, features: Ints) -> tuple[Bytes2D, Floats, Floats]:
        """All the samples' codes, in the finest bins; and each feature's `low` and `scale`."""
        rater, codes = self.raters[0], np.empty((len(features), self.samples.n), np.uint8)
        lows, scales = np.empty((2, len(features)))
        for index, feature in enumerate(features):
            rater.encode(self.samples, feature, MAX_BINS)
            codes[index] = rater.codes[: self.samples.n]
            lows[index], scales[index] = rater.low, rater.scale
        return codes.T, lows, scales


def _best(ratings: Ints, n: int) -> Ints:
    """The places of the n highest, ascending. A tie goes to the earlier."""
    least = np.partition(ratings, -n)[-n]
    is_best = ratings > least
    is_best[np.flatnonzero(ratings == least)[: n - np.count_nonzero(is_best)]] = True
    return np.flatnonzero(is_best)
