"""The small summaries of pieces from which the schema, the classes and the bins are found."""

import dataclasses
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.bins import SAMPLE_ROWS, binning_weights
from stumpwise.data.columns import level_text
from stumpwise.data.holdout import least_distinct
from stumpwise.data.matrix import Matrix
from stumpwise.data.schema import Schema
from stumpwise.estimators.pieces.piece import Piece
from stumpwise.estimators.targets import WeightRange, read_labels, read_measurements
from stumpwise.kernels.buffers import Floats, Floats2D, Ints

_MOST_VALUES = 100_000  # Of a column of strings, only so many of the commonest are followed.


class Levels(NamedTuple):
    """The weight of each value in some columns, and the range of the weights."""

    totals: dict[int, Counter[Any]]
    weights: WeightRange

    @classmethod
    def of(cls, columns: list[int], piece: Piece) -> "Levels":
        totals = {}
        for index in columns:
            codes, distinct = piece.source.column(index).factors
            sums = np.bincount(codes % len(distinct), piece.weights, len(distinct)).tolist()
            totals[index] = Counter(
                {v: n for v, n in zip(distinct, sums, strict=True) if n and v is not None}
            )
        weights = np.ones(1) if piece.weights is None else piece.weights
        return cls.merged([cls(totals, WeightRange.of(weights))])

    @classmethod
    def merged(cls, parts: list["Levels"]) -> "Levels":
        totals = {
            index: sum((each.totals[index] for each in parts[1:]), first)
            for index, first in parts[0].totals.items()
        }
        for index, counter in totals.items():
            if len(counter) > _MOST_VALUES:
                ranked = sorted(counter.items(), key=lambda item: (-item[1], level_text(item[0])))
                totals[index] = Counter(dict(ranked[:_MOST_VALUES]))
        lows, highs, sums, are_whole = zip(*(each.weights for each in parts), strict=True)
        return cls(totals, WeightRange(min(lows), max(highs), sum(sums), all(are_whole)))


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How a piece becomes numbers."""

    schema: Schema
    weight_range: WeightRange
    is_classifier: bool

    def matrix(self, piece: Piece) -> Matrix:
        if piece.source.shape[1] != len(self.schema.kinds):
            raise ValueError(
                f"A part of X has {piece.source.shape[1]} columns, not {len(self.schema.kinds)}."
            )
        return self.schema.encode(piece.source)

    def weights(self, piece: Piece) -> Floats | None:
        return None if piece.weights is None else self.weight_range.scaled(piece.weights)

    def binning_weights(self, piece: Piece) -> Floats | None:
        return binning_weights(self.weights(piece), self.weight_range.are_copies)


class Excerpt(NamedTuple):
    """The rows of the least hashes, which are the ones that a single machine cuts its bins by."""

    keys: Ints
    values: Floats2D  # Columns by rows.
    weights: Floats  # Summed over each row's duplicates.
    classes: NDArray[Any]  # Of all the rows.
    n_rows: int
    target_sum: float  # A regression's.

    @classmethod
    def of(cls, encoding: Encoding, piece: Piece) -> "Excerpt":
        matrix, weights = encoding.matrix(piece), encoding.binning_weights(piece)
        hashes = matrix.row_hashes(piece.n_threads)
        rows = np.flatnonzero(hashes <= least_distinct(hashes, SAMPLE_ROWS)[-1])
        keys, firsts, places = np.unique(hashes[rows], return_index=True, return_inverse=True)
        return cls(
            keys,
            matrix.tile(rows[firsts], np.arange(matrix.n_columns)),
            np.bincount(places, None if weights is None else weights[rows]).astype(float),
            read_labels(piece.y, None)[0] if encoding.is_classifier else np.empty(0),
            matrix.n_rows,
            0.0 if encoding.is_classifier else read_measurements(piece.y).sum(),
        )

    @classmethod
    def merged(cls, parts: list["Excerpt"]) -> "Excerpt":
        keys, values, weights, classes, n_rows, sums = zip(*parts, strict=True)
        distinct, firsts, places = np.unique(
            np.concatenate(keys), return_index=True, return_inverse=True
        )
        labels = np.concatenate(classes)
        return cls(
            distinct[:SAMPLE_ROWS],
            np.hstack(values).take(firsts[:SAMPLE_ROWS], axis=1),
            np.bincount(places, np.concatenate(weights))[:SAMPLE_ROWS].astype(float),
            read_labels(labels, None)[0] if len(labels) else labels,
            sum(n_rows),
            sum(sums),
        )


Tally = tuple[Floats, Floats]
"""A column's different values, ascending, and the weight of each."""


def _tally(values: Floats, weights: Floats | None) -> Tally:
    if weights is None:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(float)
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, weights).astype(float)


def tallies(encoding: Encoding, columns: NDArray[Any], piece: Piece) -> list[Tally]:
    matrix, weights = encoding.matrix(piece), encoding.binning_weights(piece)
    rows = np.arange(matrix.n_rows)
    return [_tally(matrix.tile(rows, column)[0], weights) for column in columns[:, None]]


def merged_tallies(parts: list[list[Tally]]) -> list[Tally]:
    by_column = (zip(*each, strict=True) for each in zip(*parts, strict=True))
    return [
        _tally(np.concatenate(values), np.concatenate(weights)) for values, weights in by_column
    ]
