"""How many rows each class has, and what they weigh, whatever their order and wherever they are."""

import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Floats, Ints

MOST_COPIES = 2**32
_LIMB = 2.0**27
_ROWS_AT_ONCE = 2**20  # Sums of so many limbs are exact.


def counts_copies(sample_weight: Floats) -> bool:
    """Whether the weights are whole numbers, and so can stand exactly for repeated rows."""
    return bool(sample_weight.sum() <= MOST_COPIES and is_whole(sample_weight))


def is_whole(weights: Floats) -> bool:
    return bool((np.floor(weights) == weights).all())


class Count(NamedTuple):
    """One shard's part of a census."""

    sizes: Ints
    totals: NDArray[Any]  # Whole numbers, or fractions.
    is_whole: bool


def count(labels: NDArray[Any], weights: Floats | None, n_classes: int) -> Count:
    sizes = np.bincount(labels, minlength=n_classes)
    if weights is None or counts_copies(weights):
        totals = sizes if weights is None else np.bincount(labels, weights, n_classes)
        return Count(sizes, totals.astype(np.int64), True)
    totals = np.full(n_classes, Fraction(0))
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        mantissas, exponents = np.frexp(weights[start : start + _ROWS_AT_ONCE])
        least, span = int(exponents.min()), int(np.ptp(exponents)) + 1
        cells = labels[start : start + _ROWS_AT_ONCE] * np.intp(span) + (exponents - least)
        high = np.floor(mantissas := mantissas * _LIMB)
        highs, lows = np.bincount(cells, high), np.bincount(cells, mantissas - high)
        for cell in np.flatnonzero(highs).tolist():
            unit = Fraction(2) ** (cell % span + least) / int(_LIMB)
            totals[cell // span] += (Fraction(highs[cell]) + Fraction(lows[cell])) * unit
    return Count(sizes, totals, is_whole(weights))


@dataclasses.dataclass(frozen=True, eq=False)
class Census:
    """Of some rows. A regression's are all of one class."""

    sizes: Ints
    totals: Floats
    is_whole: bool  # Whether every weight is.

    @classmethod
    def of(cls, counts: Sequence[Count]) -> "Census":
        sizes, totals, are_whole = zip(*counts, strict=True)
        return cls(np.sum(sizes, axis=0), np.sum(totals, axis=0).astype(float), all(are_whole))

    @property
    def n_rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def n_classes_present(self) -> int:
        return int(np.count_nonzero(self.sizes))

    @property
    def total(self) -> float:
        return float(self.totals.sum())

    @property
    def are_copies(self) -> bool:
        return self.is_whole and self.total <= MOST_COPIES

    @property
    def n_observations(self) -> int:
        """How many rows these stand for. Whole-number weights count as repeated rows."""
        return int(self.total) if self.are_copies else self.n_rows

    def weighted(self, class_weight: Floats | None) -> "Census":
        if class_weight is None:
            return self
        return Census(
            self.sizes, self.totals * class_weight, self.is_whole and is_whole(class_weight)
        )
