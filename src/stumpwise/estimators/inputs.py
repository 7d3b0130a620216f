"""From the arguments of `fit` and `predict` to what the engine reads."""

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from stumpwise.boosting.heldout import Sample
from stumpwise.boosting.problem import Problem
from stumpwise.data.columns import NUMBER, Column, Source, array_column, is_frame, take_rows
from stumpwise.data.matrix import Matrix, dense_matrix, hashed
from stumpwise.data.schema import Schema, learn_schema
from stumpwise.estimators.pieces.piece import Pieces
from stumpwise.estimators.pieces.reading import read_pieces, read_validation_pieces
from stumpwise.estimators.targets import (
    as_column,
    label_positions,
    read_labels,
    read_measurements,
    read_weights,
    weights_or_ones,
)
from stumpwise.kernels.buffers import Floats, Ints


@dataclasses.dataclass(frozen=True)
class TrainingData:
    problem: Problem
    schema: Schema | None  # None for outside learners, which read X themselves.
    X: Any  # The user's rows, without those of weight 0.
    kept: NDArray[Any] | None  # Their positions, if any were dropped.


def read_training_data(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    n_threads: int,
    is_outside: bool = False,
    schema: Schema | None = None,
    groups: Any = None,
    times: Any = None,
) -> TrainingData:
    """A `schema` is an earlier fit's, to be kept."""
    categorical, text = (
        getattr(estimator, f"{kind}_features", None) for kind in ("categorical", "text")
    )
    if isinstance(X, Pieces):
        if schema:
            check_columns(estimator, X.example)
        problem, schema = read_pieces(
            X, is_classifier(estimator), categorical, estimator.max_bins, schema
        )
        return TrainingData(problem, schema, X.example, None)
    X = outside_rows(X) if is_outside else X
    source = _hashable_source(X) if is_outside else Source(X, n_threads)
    X, n_rows = X if is_outside else source.rows, source.shape[0]
    y, weights = as_column(y, n_rows, "y"), read_weights(sample_weight, n_rows)
    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    if is_classifier(estimator):
        classes, targets = read_labels(y, kept)
    else:
        y = y if weights is None or kept is None else np.where(weights, y, 0)
        classes, targets = np.empty(0), _take(read_measurements(y), kept)
    if kept is not None:
        X, weights = take_rows(X, kept), read_weights(weights[kept], len(kept))  # type: ignore[index]
        source = _hashable_source(X) if is_outside else Source(X, n_threads)
    if is_outside:
        matrix = _fingerprints(source)
    elif schema is None:
        schema, matrix = learn_schema(source, categorical, text, weights)
    else:
        check_columns(estimator, source.rows)
        schema, matrix = schema.encode_columns(source, {}, may_add_terms=True)
    problem = Problem(
        matrix,
        np.empty(0) if schema is None else schema.n_categories(),
        targets,
        classes,
        weights,
        getattr(estimator, "max_bins", None),
        n_threads,
        raw=X if is_outside else None,
        groups=None if groups is None else _take(_group_keys(groups, n_rows), kept),
        times=None if times is None else _take(_moments(times, n_rows), kept),
    )
    return TrainingData(problem, schema, X, kept)


def _take(values: NDArray[Any], kept: NDArray[Any] | None) -> NDArray[Any]:
    return values if kept is None else values[kept]


def _text_hashes(column: Column) -> Floats:
    texts = [repr(text).encode() for text in column.texts]
    hashes = [zlib.crc32(text) * 2**20 + zlib.adler32(text) % 2**20 for text in texts]
    return np.array(hashes, float)[column.factors[0]]  # type: ignore[no-any-return]


def _group_keys(groups: Any, n_rows: int) -> Ints:
    column = array_column(as_column(groups, n_rows, "groups"), "groups")
    return hashed(_text_hashes(column))


def _moments(times: Any, n_rows: int) -> Floats:
    column = array_column(as_column(times, n_rows, "times"), "times")
    try:
        moments = column.numbers()
    except ValueError:
        raise ValueError("times must be numbers or dates, not text. Parse them first.") from None
    if np.isnan(moments).any():
        raise ValueError(f"The time is missing in row {np.isnan(moments).argmax()}.")
    return moments


def outside_rows(X: Any) -> Any:
    """X for an outside learner, which may take a frame, texts, or an array of any rank."""
    if is_frame(X):
        return X
    is_texts = np.ndim(X) == 1 and len(X) and isinstance(next(iter(X)), str)
    if is_texts:
        return np.asarray(X, object)
    return check_array(X, ["csr", "csc"], dtype=None, ensure_all_finite=False, allow_nd=True)


def _hashable_source(X: Any) -> Source:
    return Source(X.reshape(len(X), -1) if isinstance(X, np.ndarray) else X)


def _fingerprints(source: Source) -> Matrix:
    """Numbers that tell rows apart, which is all that holding them out needs."""
    if source.numbers is not None:
        return Schema([NUMBER] * source.shape[1]).encode(source)
    columns = map(source.column, range(source.shape[1]))
    lines = [each.numbers() if each.declared == NUMBER else _text_hashes(each) for each in columns]
    return dense_matrix(np.array(lines, float).T)


def record_columns(estimator: Any, X: Any) -> None:
    validate_data(estimator, X, skip_check_array=True)


def check_columns(estimator: Any, X: Any) -> None:
    is_plain = type(X) is np.ndarray and X.shape[1:] == (getattr(estimator, "n_features_in_", 0),)
    if not is_plain or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, skip_check_array=True, reset=False)


def read_inputs(estimator: Any, X: Any, schema: Schema | None, n_threads: int = 1) -> Any:
    """X in the form that a fitted model's members read."""
    if schema is None:
        check_columns(estimator, X := outside_rows(X))
        return X
    source = Source(X, n_threads)
    check_columns(estimator, source.rows)
    return schema.encode(source)


def read_validation(estimator: Any, data: TrainingData, X: Any, y: Any, weights: Any) -> Sample:
    problem = data.problem
    if isinstance(X, Pieces) and data.schema:
        check_columns(estimator, X.example)
        return read_validation_pieces(X, data.schema, problem.classes)
    sample = read_sample(
        read_inputs(estimator, X, data.schema), y, weights, problem.classes, "y_val"
    )
    return dataclasses.replace(sample, n_threads=problem.n_threads)


def read_sample(
    inputs: Any, y: Any, sample_weight: Any, classes: NDArray[Any], name: str = "y"
) -> Sample:
    """Rows to judge a model on. Labels of rows with weight 0 are not looked at."""
    n_rows = inputs.n_rows if isinstance(inputs, Matrix) else inputs.shape[0]
    y, weights = as_column(y, n_rows, name), weights_or_ones(sample_weight, n_rows)
    y = y if weights.all() else y[np.where(weights, np.arange(n_rows), weights.argmax())]
    targets = label_positions(y, classes, name) if len(classes) else read_measurements(y)
    return Sample(inputs, targets, weights)
