"""From pieces to a binned problem, with the very bins that the whole table would get in memory."""

import dataclasses
import functools
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.heldout import Sample
from stumpwise.boosting.problem import Problem
from stumpwise.data.bins import SAMPLE_ROWS, Bins, Cutter
from stumpwise.data.coded_table import CodedTable, codes_of
from stumpwise.data.columns import CATEGORY, NUMBER, Column, Source
from stumpwise.data.cuts import Cuts
from stumpwise.data.matrix import Matrix, dense_matrix
from stumpwise.data.schema import Schema, given_kinds
from stumpwise.data.spread import Spread
from stumpwise.estimators.pieces import survey
from stumpwise.estimators.pieces.piece import Piece, Pieces
from stumpwise.estimators.pieces.survey import Encoding, Excerpt, Levels
from stumpwise.estimators.targets import WeightRange, label_positions, read_measurements
from stumpwise.kernels.buffers import Floats

_NO_ROWS = "X has no rows, or none with a weight above 0."


def read_pieces(
    pieces: Pieces, is_classifier: bool, categorical: Any, max_bins: int, schema: Schema | None
) -> tuple[Problem, Schema]:
    """It takes up to four passes. A `schema` is an earlier fit's, to be kept."""
    encoding = _encoding(pieces, is_classifier, categorical, schema)
    excerpt = pieces.fold(functools.partial(Excerpt.of, encoding), Excerpt.merged)
    if excerpt is None:
        raise ValueError(_NO_ROWS)
    bins = _bins(pieces, encoding, excerpt, max_bins)
    make = functools.partial(_problem, bins, excerpt.classes, excerpt.target_sum / excerpt.n_rows)
    held = pieces.hold(functools.partial(_coded, encoding, excerpt.classes, bins), make)
    if not isinstance(held, Spread):
        return held, encoding.schema
    problem = make([], [], 1)
    problem.shards = held
    return problem, encoding.schema


def read_validation_pieces(pieces: Pieces, schema: Schema, classes: NDArray[Any]) -> Sample:
    encoding = _encoding(pieces, len(classes) > 0, None, schema)
    return pieces.hold(functools.partial(_uncoded, encoding, classes), _sample)  # type: ignore[no-any-return]


def _encoding(
    pieces: Pieces, is_classifier: bool, categorical: Any, schema: Schema | None
) -> Encoding:
    source = Source(pieces.example)
    given = given_kinds(source, categorical, None)
    declared = [
        source.column(index).declared for index in range(source.shape[1] * (source.numbers is None))
    ]
    kinds = [
        given.get(index, kind) for index, kind in enumerate(declared or [NUMBER] * source.shape[1])
    ]
    unsure = (
        [] if schema else [index for index, kind in enumerate(kinds) if kind in (None, CATEGORY)]
    )
    found: Any = Levels({}, WeightRange(1, 1, 1, True))
    if (unsure or pieces.is_weighted) and not (
        found := pieces.fold(functools.partial(Levels.of, unsure), Levels.merged)
    ):
        raise ValueError(_NO_ROWS)
    levels = {}
    for index, totals in found.totals.items():
        column = Column(np.array([*totals, None], object), "", kinds[index])
        kinds[index] = column.kind()
        if kinds[index] == CATEGORY:
            levels[index] = column.commonest_levels(np.array([*totals.values(), 0.0]))
    return Encoding(schema or Schema(list(map(str, kinds)), levels), found.weights, is_classifier)


def _bins(pieces: Pieces, encoding: Encoding, excerpt: Excerpt, max_bins: int) -> Bins:
    n_rows, rows = excerpt.n_rows, np.arange(len(excerpt.keys), dtype=np.int32)
    cuts = Cuts(encoding.schema.n_categories(), Cutter.for_table(max_bins, n_rows), n_rows)
    cuts.find(dense_matrix(excerpt.values.T), excerpt.weights, cuts.numeric, rows, 1)
    if len(few := np.flatnonzero(cuts.has_bin_per_value())) and len(rows) == SAMPLE_ROWS:
        found = pieces.fold(functools.partial(survey.tallies, encoding, few), survey.merged_tallies)
        for column, (values, weights) in zip(few, found or (), strict=True):
            cuts.cut([column], values[None].copy(), weights[None].copy())
    return cuts.bins()


@dataclasses.dataclass
class _Converted:
    cells: NDArray[Any]
    targets: NDArray[Any]
    weights: Floats | None
    keys: Any = None

    def __len__(self) -> int:
        return len(self.targets)


def _targets(piece: Piece, classes: NDArray[Any], name: str) -> NDArray[Any]:
    return (
        label_positions(piece.y, classes, name).astype(np.int16)
        if len(classes)
        else _in_own_pages(read_measurements(piece.y))
    )


def _in_own_pages(array: NDArray[Any]) -> NDArray[Any]:
    """A copy whose memory goes back to the system when it is freed, as the heap's would not."""
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, mmap.mmap(-1, array.nbytes))
    copy[:] = array
    return copy


def _coded(encoding: Encoding, classes: NDArray[Any], bins: Bins, piece: Piece) -> _Converted:
    matrix, weights, n_threads = encoding.matrix(piece), encoding.weights(piece), piece.n_threads
    codes = _in_own_pages(codes_of(matrix, bins, n_threads))
    # A classifier must hold out the very rows that it would in memory.
    keys = _in_own_pages(matrix.row_hashes(n_threads)) if len(classes) else None
    return _Converted(
        codes,
        _targets(piece, classes, "y"),
        None if weights is None else _in_own_pages(weights),
        keys,
    )


def _uncoded(encoding: Encoding, classes: NDArray[Any], piece: Piece) -> _Converted:
    matrix = encoding.matrix(piece)
    values = matrix.tile(np.arange(matrix.n_rows), np.arange(matrix.n_columns))
    return _Converted(values.T, _targets(piece, classes, "y_val"), encoding.weights(piece))


def _joined(pieces: list[_Converted], name: str, dtype: Any) -> Any:
    arrays = [getattr(piece, name) for piece in pieces]
    return None if pieces and arrays[0] is None else np.concatenate([np.empty(0, dtype), *arrays])


def _sample(pieces: list[_Converted], _: Sequence[int], n_threads: int) -> Sample:
    targets, weights = _joined(pieces, "targets", np.intp), _joined(pieces, "weights", float)
    matrix = dense_matrix(np.concatenate([piece.cells for piece in pieces]))
    return Sample(
        matrix, targets, np.ones(len(targets)) if weights is None else weights, None, n_threads
    )


def _problem(
    bins: Bins,
    classes: NDArray[Any],
    centre: float,
    pieces: list[_Converted],
    firsts: Sequence[int],
    n_threads: int,
) -> Problem:
    """Empties `pieces`, so that each is freed as soon as it is in the table."""
    targets, weights = _joined(pieces, "targets", np.int16), _joined(pieces, "weights", float)
    problem = Problem(
        Matrix(), np.empty(0), targets, classes, weights if pieces else None, None, n_threads
    )
    problem.was_in_pieces, problem.centre = True, centre
    problem.table = table = CodedTable(problem.layout(), bins)
    table.matrix.known_hashes = keys = np.empty(len(targets), np.int64) if len(classes) else None
    lengths, start = [len(piece) for piece in pieces], 0
    while pieces:
        piece = pieces.pop(0)
        table.put(piece.cells, start)
        if keys is not None:
            keys[start : start + len(piece)] = piece.keys
        start += len(piece)
    if (shifts := np.subtract(firsts[: len(lengths)], np.cumsum([0, *lengths])[:-1])).any():
        problem.row_numbers = np.arange(len(targets)) + shifts.repeat(lengths)
    return problem
