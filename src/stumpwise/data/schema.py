"""What a model knows of its input columns, and how it turns them into numbers."""

import dataclasses
import functools
import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stumpwise.data.column_matrix import matrix_of_columns
from stumpwise.data.columns import CATEGORY, MAX_LEVELS, NUMBER, TEXT, Column, Source
from stumpwise.data.matrix import Matrix, dense_matrix
from stumpwise.data.names import no_such_column
from stumpwise.data.sparse_matrix import SparseMatrix
from stumpwise.kernels.buffers import Floats

MAX_FEATURES = 8_000_000


@dataclasses.dataclass(frozen=True)
class Schema:
    """The trees' features are the columns, followed by the terms of each text column."""

    kinds: list[str]
    levels: dict[int, list[str]] = dataclasses.field(default_factory=dict)
    terms: dict[int, list[str]] = dataclasses.field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return len(self.kinds) + sum(map(len, self.terms.values()))

    def feature_columns(self) -> NDArray[Any]:
        """The column that each feature comes from."""
        of_terms = [np.full(len(terms), column) for column, terms in self.terms.items()]
        return np.concatenate([np.arange(len(self.kinds)), *of_terms])

    def n_categories(self) -> NDArray[Any]:
        """For each feature, the number of its categories, or -1."""
        counts = np.full(self.n_features, -1)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    @functools.cached_property
    def is_numeric(self) -> bool:
        return not (self.levels or self.terms)

    def encode(self, source: Source) -> Matrix:
        return self.encode_columns(
            source, source.columns(self.levels) if self.levels else {}, may_add_terms=False
        )[1]

    def encode_columns(
        self, source: Source, columns: dict[int, Column], may_add_terms: bool
    ) -> tuple["Schema", Matrix]:
        """Return the schema, with any terms added, and the features. `columns` are ones at hand."""
        if self.is_numeric and source.numbers is not None:
            wrap = dense_matrix if isinstance(source.numbers, np.ndarray) else SparseMatrix
            return self, wrap(source.numbers)
        lines, blocks, terms = [], [], {}
        for index, kind in enumerate(self.kinds):
            column = columns.pop(index, None) or source.column(index)
            if kind == TEXT:
                from stumpwise.data.text import count_terms  # Importing polars is slow.

                block, terms[index] = count_terms(column.texts, self.terms[index], may_add_terms)
                blocks.append(block[column.factors[0]])
                lines.append(np.zeros(source.shape[0], np.float32))
            else:
                lines.append(
                    column.positions(self.levels[index]) if kind == CATEGORY else column.numbers()
                )
        if not blocks:
            return self, matrix_of_columns(lines)
        numbers = np.array(lines, np.result_type(np.float32, *{line.dtype for line in lines}))
        joined = sparse.hstack([sparse.csr_array(numbers.T), *blocks], "csr")
        return dataclasses.replace(self, terms=terms), SparseMatrix(joined)

    def with_terms_among(self, features: NDArray[Any]) -> "Schema":
        """The schema without the terms that are not among these features."""
        start, terms = len(self.kinds), {}
        for column, known in self.terms.items():
            used = np.unique(features[(start <= features) & (features < start + len(known))])
            terms[column] = [known[feature - start] for feature in used]
            start += len(known)
        return dataclasses.replace(self, terms=terms)

    def features_in(self, other: "Schema") -> NDArray[Any]:
        """Each feature's position in a schema with other terms, or -1."""
        positions, start = list(range(len(self.kinds))), len(self.kinds)
        for column, terms in self.terms.items():
            known = {term: start + index for index, term in enumerate(other.terms[column])}
            positions += [known.get(term, -1) for term in terms]
            start += len(known)
        return np.array(positions, np.int32)


def learn_schema(
    source: Source, categorical: Any, text: Any, weights: Floats | None
) -> tuple[Schema, Matrix]:
    """`categorical` and `text` name columns that are such, whatever their type says."""
    n_columns, given = source.shape[1], given_kinds(source, categorical, text)
    unsure = range(n_columns) if source.numbers is None else sorted(given)
    columns = source.columns(unsure)
    kinds = [NUMBER] * n_columns
    for index, column in columns.items():
        kinds[index] = given.get(index) or column.kind()
        if kinds[index] == CATEGORY and not (index in given or column.declared):
            _warn_if_prose(column)
    schema = Schema(
        kinds,
        {
            i: column.commonest_levels(weights)
            for i, column in columns.items()
            if kinds[i] == CATEGORY
        },
        {i: [] for i in columns if kinds[i] == TEXT},
    )
    schema, matrix = schema.encode_columns(source, columns, may_add_terms=True)
    _refuse_if_too_wide(matrix.n_columns)
    return schema, matrix


def _warn_if_prose(column: Column) -> None:
    distinct, n_rows = column.factors[1], len(column.factors[0])
    if len(distinct) < max(MAX_LEVELS, n_rows / 2):
        return
    texts = [each for each in distinct[:1000] if isinstance(each, str)]
    if sum(" " in each or not each.isascii() for each in texts) > MAX_LEVELS / 2:
        from stumpwise.data.text import is_prose  # Importing polars is slow.

        if is_prose(texts, n_rows):
            warnings.warn(
                f"The {column.label} looks like free text, but is read as categories, so its "
                "words are not used. Name it in text_features, or else in categorical_features.",
                stacklevel=6,
            )


def given_kinds(source: Source, categorical: Any, text: Any) -> dict[int, str]:
    _refuse_if_too_wide(source.shape[1])
    given = dict.fromkeys(_positions(source, categorical, "categorical_features"), CATEGORY)
    for index in _positions(source, text, "text_features"):
        if given.setdefault(index, TEXT) != TEXT:
            label = source.column(index).label
            raise ValueError(f"Both categorical_features and text_features name {label}.")
    return given


def _refuse_if_too_wide(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(f"X has {n_features:,} features; the limit is {MAX_FEATURES:,}.")


def _positions(source: Source, chosen: Any, parameter: str) -> list[int]:
    """The columns that names, positions or a mask choose."""
    if chosen is None or (isinstance(chosen, str) and chosen == "from_dtype"):
        return []
    n_columns, names = source.shape[1], source.names or []
    items: list[Any] = [chosen] if isinstance(chosen, str | numbers.Integral) else list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"{parameter} is a mask of {len(items)}, but X has {n_columns} columns."
            )
        return np.flatnonzero(items).tolist()
    positions = []
    for item in items:
        if isinstance(item, numbers.Integral) and -n_columns <= int(item) < n_columns:
            positions.append(int(item) % n_columns)
        elif item in names:
            positions.append(names.index(item))
        else:
            raise ValueError(f"{parameter} names {item!r}, {no_such_column(item, names)}")
    return positions
