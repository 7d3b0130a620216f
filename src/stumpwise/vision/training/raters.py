"""Works out a feature for many samples, bins it, and has the split search rate it."""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from stumpwise.data.bins import MAX_BINS, Bins
from stumpwise.kernels.buffers import (
    Flags,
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
from stumpwise.trees.criteria import CRITERIA
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.search import Search
from stumpwise.vision.features import haar_sum, lbp_code, lbp_pattern
from stumpwise.vision.stages import HAAR, LBP
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.samples import Samples

_COARSE_BINS = 47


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

    def __init__(
        self, pool: Pool, nodes: Nodes, stride: int, criterion: str, n_bins: int, n_codes: int
    ) -> None:
        bins = uniform_bins(HAAR, 1, n_bins)
        self.search = Search(bins, CRITERIA[criterion](nodes, 1))
        self.pool_corners, self.corners = pool.corners, np.zeros(16, np.int32)
        self.codes = aligned((stride,), np.int32)
        self.histogram = np.zeros((nodes.totals.shape[1], n_codes), np.int64)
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


class HaarRater(_Rater):
    weights: Singles2D
    values: Singles
    extremes: Singles
    low: float  # The code of a value v is 1 + int((v - low) * scale).
    scale: float

    def __init__(self, pool: Pool, nodes: Nodes, stride: int, criterion: str) -> None:
        super().__init__(pool, nodes, stride, criterion, _COARSE_BINS, _COARSE_BINS + 1)
        self.weights, self.values = pool.weights, aligned(self.codes.shape, np.float32)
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


class LbpRater(_Rater):
    on_left: Ints
    low = 0.0
    scale = 1.0

    def __init__(self, pool: Pool, nodes: Nodes, stride: int, criterion: str) -> None:
        super().__init__(pool, nodes, stride, criterion, 2, 256)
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
