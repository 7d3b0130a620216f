"""Finds the few features that are worth the full split search at a node.

There are too many features to keep their values or histograms. Each is worked out, binned and
rated while it is in the cache, first on a weighted draw of the rows. The best eighth go on to a
draw four times as large, and so on.
"""

from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from stumpwise.data.bins import MAX_BINS, Bins
from stumpwise.kernels.buffers import (
    Bytes2D,
    Flags,
    Floats,
    Floats2D,
    Indices,
    Indices2D,
    Ints,
    Ints2D,
    Singles,
    Singles2D,
    aligned,
)
from stumpwise.kernels.lanes import LANES, convert, put, spread, take, where
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges
from stumpwise.trees.criteria import CRITERIA
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.search import Search
from stumpwise.trees.settings import Channels
from stumpwise.vision.features import haar_sum, lbp_code, lbp_pattern
from stumpwise.vision.stages import HAAR, LBP, Window
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.samples import Samples

SHORTLIST = 32
_COARSE_BINS = 47
_FIRST_SHARE = {HAAR: 1 / 8, LBP: 1 / 3}  # Among 256 codes a smaller draw finds only chance.
_LEAST_DRAW = 256
_MORE_ROWS, _FEWER_FEATURES = 4, 8
_UNIT = 2.0**-50


def uniform_bins(kind: str, n_columns: int, n_bins: int = MAX_BINS) -> Bins:
    """Columns whose values are their codes. An LBP code is a category, and so is its code 0."""
    n_codes = 256 if kind == LBP else n_bins + 1
    edges = np.tile(np.r_[np.nan, 1 : n_codes - 1, np.inf], n_columns)
    return Bins(np.full(n_columns, n_codes), edges, edges, np.full(n_columns, kind == LBP))


class _Rater(Struct):
    """One thread's scratch."""

    search: Search
    pool_corners: Indices2D  # In cells.
    corners: Indices  # Of the feature in hand, in the samples' table.
    codes: Indices
    histogram: Ints2D
    allowed: Flags
    best: Ints

    def __init__(self, scout: "Scout", criterion: str, n_bins: int, n_codes: int) -> None:
        bins = uniform_bins(HAAR, 1, n_bins)
        self.search = Search(bins, CRITERIA[criterion](scout.nodes, 1))
        self.pool_corners, self.corners = scout.pool.corners, np.zeros(16, np.int32)
        self.codes = aligned((scout.samples.stride,), np.int32)
        self.histogram = np.zeros((scout.nodes.totals.shape[1], n_codes), np.int64)
        self.allowed, self.best = np.ones(1, bool), np.zeros(2, np.int64)

    @kernel
    def encode(self, samples: Samples, feature: int, n_bins: int) -> None:
        """Fill `codes`."""
        raise NotImplementedError

    @kernel
    def order_codes(self) -> None:
        """Make the histogram one whose cuts are worth rating."""

    @kernel
    def place(self, samples: Samples, feature: int) -> None:
        for corner in range(self.pool_corners.shape[1]):
            self.corners[corner] = self.pool_corners[feature, corner] * samples.stride

    @kernel
    def rate(
        self, samples: Samples, n_negatives: int, amounts: Ints2D, features: Ints, ratings: Ints
    ) -> None:
        """The negatives come first. `amounts` are the rows' weights, and any curvatures."""
        histogram, codes, best = self.histogram, self.codes, self.best
        self.search.scanner.focus(0)
        for index in range(len(features)):
            self.encode(samples, features[index], _COARSE_BINS)
            for channel in range(len(histogram)):
                sums, added = histogram[channel], amounts[channel // 2]
                for slot in range(len(sums)):
                    sums[slot] = 0
                for row in range(
                    n_negatives * (channel == 1), samples.n if channel else n_negatives
                ):
                    sums[codes[row]] += added[row]
            self.order_codes()
            best[0] = best[1] = 0
            self.search.rate_columns(histogram, 0, 1, self.allowed, best, best[:0])
            ratings[index] = best[0]


class _HaarRater(_Rater):
    weights: Singles2D
    values: Singles
    extremes: Singles
    low: float  # The code of a value v is 1 + int((v - low) * scale).
    scale: float

    def __init__(self, scout: "Scout", criterion: str) -> None:
        super().__init__(scout, criterion, _COARSE_BINS, _COARSE_BINS + 1)
        self.weights, self.values = scout.pool.weights, aligned(self.codes.shape, np.float32)
        self.extremes = np.zeros(2 * LANES, np.float32)

    @kernel
    def encode(self, samples: Samples, feature: int, n_bins: int) -> None:
        self.place(samples, feature)
        corners, weights = (
            to_fixed_tuple(self.corners, 12),
            to_fixed_tuple(self.weights[feature], 3),
        )
        table, factors, values, codes = samples.table, samples.factors, self.values, self.codes
        lows, highs, extremes = (
            spread(np.float32(np.inf)),
            spread(np.float32(-np.inf)),
            self.extremes,
        )
        for at in range(0, samples.n, LANES):
            value = haar_sum(table, at, corners, weights) * take(factors, at)
            lows, highs = where(value < lows, value, lows), where(value > highs, value, highs)
            put(values, at, value)
        put(extremes, 0, lows)
        put(extremes, LANES, highs)
        low, high = extremes[0], extremes[LANES]
        for lane in range(1, LANES):
            low, high = min(low, extremes[lane]), max(high, extremes[LANES + lane])
        scale = (n_bins - 0.01) / max(high - low, 1e-12)
        self.low, self.scale = low, scale
        for at in range(0, samples.n, LANES):
            put(codes, at, convert((take(values, at) - low) * scale, np.int32) + 1)


class _LbpRater(_Rater):
    on_left: Ints
    low = 0.0
    scale = 1.0

    def __init__(self, scout: "Scout", criterion: str) -> None:
        super().__init__(scout, criterion, 2, 256)
        self.on_left = np.zeros(3, np.int64)

    @kernel
    def order_codes(self) -> None:
        """Pool the codes by the class that they lean to, which is far quicker than sorting."""
        histogram, totals = self.histogram, self.search.scanner.totals
        negatives, positives, odds = histogram[0], histogram[1], totals[1] / max(totals[0], 1)
        for channel in range(len(histogram)):
            sums, left = histogram[channel], 0
            for code in range(256):
                left += sums[code] if positives[code] < odds * negatives[code] else 0
            self.on_left[channel] = left
        for channel in range(len(histogram)):
            sums, left = histogram[channel], self.on_left[channel]
            sums[0], sums[1], sums[2] = 0, left, totals[channel] - left

    @kernel
    def encode(self, samples: Samples, feature: int, n_bins: int) -> None:
        self.place(samples, feature)
        corners, table, codes = to_fixed_tuple(self.corners, 16), samples.table, self.codes
        for at in range(0, samples.n, LANES):
            put(codes, at, lbp_code(lbp_pattern(table, at, corners)))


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
        rater = _LbpRater if self.window.kind == LBP else _HaarRater
        self.raters: list[Any] = [rater(self, criterion) for _ in range(n_threads)]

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
