"""Runs windows through a cascade's stages, sixteen neighbours at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpwise.kernels.buffers import Floats, Floats2D, Indices, Indices2D, Ints, Singles2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.lanes import LANES, Lanes, bits, flags, put, spread, where
from stumpwise.kernels.simd import lowest_bit, without_lowest_bit
from stumpwise.kernels.structs import Struct, kernel, kernel_per_class
from stumpwise.vision.features import contrast, haar_sum, is_among, lbp_pattern
from stumpwise.vision.stages import LBP, NODE, Address, Stage, Window, sources

_ALL = 2**LANES - 1
_EVEN = 0x5555
_ALLOWANCE = np.float32(1e-5)  # OpenCV lowers every stage's threshold by this.


class Hits(Struct):
    """One thread's windows that passed, and its scratch."""

    count: int
    places: Ints
    scores: Floats  # The last stage's sum.
    taken: Ints  # Per node and side, the bits of the windows that went there. Then all bits.

    def __init__(self, capacity: int, n_nodes: int) -> None:
        self.places, self.scores = np.empty(capacity, np.int64), np.empty(capacity + LANES)
        self.taken = np.full(2 * n_nodes + 1, _ALL)


@inline
def _skipped(rejected: int) -> int:
    """The windows that follow a rejected one which was not itself skipped.

    In a run of rejections that is every other one. Adding its first bit clears a run, which
    tells the runs that start at an even place from the rest.
    """
    even_runs = rejected & ~(rejected + (rejected & ~(rejected << 1) & _EVEN))
    return (even_runs & _EVEN | rejected & ~even_runs & ~_EVEN) << 1


class Sieve(Struct):
    """A cascade, laid over a table with known addresses. Threads share it."""

    corners: Indices2D
    leaves: Floats2D
    sources: Indices  # Each node's place in `Hits.taken`.
    are_stumps: bool
    stage_starts: Indices
    thresholds: Floats

    def __init__(self, window: Window, stages: Sequence[Stage], address: Address) -> None:
        self.nodes = nodes = np.concatenate([np.empty(0, NODE), *(each.nodes for each in stages)])
        self.corners = window.corners(nodes, address)
        self.leaves = np.where(nodes["children"] > 0, 0.0, nodes["leaves"].astype(float))
        self.sources = sources(nodes) % (2 * len(nodes) + 1)
        self.are_stumps = not nodes["children"].any()
        self.stage_starts = np.cumsum([0, *(len(each.nodes) for each in stages)], dtype=np.int32)
        thresholds = np.array([each.threshold for each in stages], np.float32)
        self.thresholds = (thresholds - _ALLOWANCE).astype(float)

    @inline
    def prepare(self, table: Indices, at: int) -> tuple[Any, int]:
        """What `goes_left` needs to know of the windows, and the bits of those worth judging."""
        return 0, _ALL

    @inline
    def goes_left(self, table: Indices, at: int, node: int, prepared: Any) -> Lanes:
        return flags(0)

    @inline
    def stage_sum(self, table: Indices, at: int, stage: int, prepared: Any, taken: Ints) -> Lanes:
        total, leaves = spread(0.0), self.leaves
        first, stop = self.stage_starts[stage], self.stage_starts[stage + 1]
        if self.are_stumps:
            for node in range(first, stop):
                is_left = self.goes_left(table, at, node, prepared)
                total = total + where(is_left, spread(leaves[node, 0]), spread(leaves[node, 1]))
            return total
        for node in range(first, stop):  # Every node, since some of the windows will reach it.
            is_left, here = self.goes_left(table, at, node, prepared), taken[self.sources[node]]
            taken[2 * node], taken[2 * node + 1] = here & bits(is_left), here & ~bits(is_left)
            value = where(is_left, spread(leaves[node, 0]), spread(leaves[node, 1]))
            total = where(flags(here), total + value, total)
        return total

    @kernel_per_class
    def sift(self, table: Indices, start: int, n: int, place: int, skips: bool, hits: Hits) -> None:
        """Judge `n` windows from `start` on, and add those that pass, numbered from `place`.

        With `skips`, the window after one that the first stage rejects is left out, as in OpenCV.
        """
        skipped = 0
        for offset in range(0, n, LANES):
            at, total = start + offset, spread(0.0)
            prepared, alive = self.prepare(table, at)
            alive &= (1 << min(n - offset, LANES)) - 1 & ~(skipped >> LANES)
            skipped = stage = 0
            while alive and stage < len(self.thresholds):
                total = self.stage_sum(table, at, stage, prepared, hits.taken)
                rejected = alive & bits(total < self.thresholds[stage])
                if stage == 0 and skips:
                    skipped = _skipped(rejected)
                    rejected |= skipped
                alive &= ~rejected
                stage += 1
            if alive:
                put(hits.scores, hits.count, total)
                self.keep(alive, place + offset, hits)

    @kernel
    def keep(self, alive: int, place: int, hits: Hits) -> None:
        first = hits.count
        while alive:
            hits.places[hits.count] = place + lowest_bit(alive)
            hits.scores[hits.count] = hits.scores[first + lowest_bit(alive)]
            hits.count += 1
            alive = without_lowest_bit(alive)


class _HaarSieve(Sieve):
    numbers: Singles2D  # Per node: three weights and the threshold.
    inset: Indices
    area: float

    def __init__(self, window: Window, stages: Sequence[Stage], address: Address) -> None:
        super().__init__(window, stages, address)
        self.numbers = np.column_stack([self.nodes["weights"], self.nodes["threshold"]])
        self.inset, self.area = window.inset_corners(address), window.inset_area

    @inline
    def prepare(self, table: Indices, at: int) -> tuple[Any, int]:
        return contrast(table, at, self.inset, self.area)

    @inline
    def goes_left(self, table: Indices, at: int, node: int, prepared: Any) -> Lanes:
        numbers = self.numbers[node]
        return haar_sum(table, at, self.corners[node], numbers) * prepared < numbers[3]


class _LbpSieve(Sieve):
    subsets: Indices2D

    def __init__(self, window: Window, stages: Sequence[Stage], address: Address) -> None:
        super().__init__(window, stages, address)
        self.subsets = np.ascontiguousarray(self.nodes["subset"])

    @inline
    def goes_left(self, table: Indices, at: int, node: int, prepared: Any) -> Lanes:
        return is_among(lbp_pattern(table, at, self.corners[node]), self.subsets[node])


def make_sieve(window: Window, stages: Sequence[Stage], address: Address) -> Sieve:
    return (_LbpSieve if window.kind == LBP else _HaarSieve)(window, stages, address)
