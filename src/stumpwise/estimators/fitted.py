"""The attributes and methods that every fitted boosting estimator has."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from stumpwise.boosting.boosted import Boosted
from stumpwise.data.schema import Schema
from stumpwise.estimators import explaining
from stumpwise.estimators.inputs import (
    read_inputs,
)
from stumpwise.inspection.document import Document
from stumpwise.kernels.buffers import Floats
from stumpwise.kernels.threads import thread_count


class Fitted(BaseEstimator):
    _boosted: Boosted
    _schema: Schema | None
    _notes: dict[str, Any]  # What the command line records about the training table.
    _n_rounds_asked: int

    @property
    def _is_fitted(self) -> bool:
        return "_boosted" in self.__dict__

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    @property
    def _fitted(self) -> Boosted:
        if not self._is_fitted:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self._boosted

    def _inputs(self, X: Any) -> tuple[Any, int]:
        """X as the members read it, and the threads to read it with."""
        assert self._fitted is not None
        n_threads = thread_count(self.n_jobs)
        return read_inputs(self, X, self._schema, n_threads), n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        estimator = getattr(self, "estimator", None)
        if hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type):
            inner = estimator.__sklearn_tags__().input_tags  # type: ignore[union-attr]
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def __len__(self) -> int:
        return len(self._fitted)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)  # type: ignore[no-any-return]

    @property
    def estimators_(self) -> Any:
        """Each round's weak learner, built when it is asked for."""
        from stumpwise.estimators.members import MemberList

        return MemberList(self, self._fitted)

    @property
    def estimator_(self) -> Any:
        """The weak learner that was boosted, unfitted."""
        from stumpwise.estimators.members import template

        return template(self, self._fitted)

    def _padded(self, values: Floats, filler: float) -> Floats:
        return np.pad(values, (0, self._n_rounds_asked - len(values)), constant_values=filler)

    @property
    def estimator_weights_(self) -> Floats:
        """Each round's vote; 0 for rounds after an early end."""
        boosted = self._fitted
        return self._padded(
            boosted.column("alpha") if boosted.algorithm.votes else np.ones(len(self)), 0
        )

    @property
    def estimator_errors_(self) -> Floats:
        """Each round's weighted error; 1 for rounds after an early end."""
        return self._padded(self._fitted.column("error"), 1)

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        return len(self)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the splits' gains. They sum to 1, unless nothing was gained."""
        boosted, schema = self._fitted, self._schema
        if schema is None:
            return boosted.importances(self.n_features_in_)
        shares = boosted.importances(schema.n_features)
        return np.bincount(schema.feature_columns(), shares).astype(float)

    @property
    def history_(self) -> dict[str, Floats]:
        """What happened in each round, as arrays by name."""
        return self._fitted.named_history()

    def describe(self) -> Document:
        """The model in words and tables: text in a terminal, and HTML in a notebook."""
        return explaining.describe(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one JSON file, which `stumpwise.load` opens."""
        from stumpwise.estimators.storage import save

        save(self, path)
