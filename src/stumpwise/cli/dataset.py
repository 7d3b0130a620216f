"""Features with their answers and weights, as read from a table."""

import argparse
import concurrent.futures
import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.messages import counted, notice
from stumpwise.cli.tables import numbers
from stumpwise.cli.tables.roles import read_as
from stumpwise.cli.tables.spelling import Reader
from stumpwise.cli.tables.table import Table
from stumpwise.data.columns import NUMBER
from stumpwise.data.holdout import Part, weights_in
from stumpwise.estimators.targets import read_labels
from stumpwise.kernels.threads import thread_count, threads_worth

Read = TypeVar("Read")


@dataclasses.dataclass
class Dataset:
    X: Any
    y: NDArray[Any]
    weights: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None

    @functools.cached_property
    def labels(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The classes, and each row's position among them."""
        return read_labels(self.y, None)

    def take(self, part: Part) -> "Dataset":
        chosen, weights = part > 0, weights_in(part, self.weights)
        X = self.X.filter(chosen) if isinstance(self.X, pl.DataFrame) else self.X[chosen]
        others = (self.y, weights, self.groups, self.times)
        return Dataset(X, *(None if each is None else each[chosen] for each in others))  # type: ignore[arg-type]

    def thinned(self, most_rows: int) -> "Dataset":
        """Evenly spaced rows, at most so many."""
        return self.take(np.arange(len(self.y)) % (len(self.y) // most_rows + 1) == 0)


def make_reader(table: Table, options: argparse.Namespace, known: dict[str, str]) -> Reader:
    return Reader(table, {"decimal": options.decimal, "dates": options.dates}, known)


def map_columns(
    read: Callable[[int], Read], columns: Iterable[int], n_rows: int, n_jobs: int | None
) -> list[Read]:
    """On threads, since polars frees the GIL. An error is that of the first column to have one."""
    if (n_threads := threads_worth(10 * n_rows, thread_count(n_jobs))) == 1:
        return list(map(read, columns))
    with concurrent.futures.ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(read, columns))


def is_answered(target: pl.Series, task: str) -> pl.Series:
    if target.dtype == pl.String and task == "regression":
        return numbers.without_gaps(target).is_not_null()
    return (target != "?").fill_null(False) if target.dtype == pl.String else target.is_not_null()


def answered_rows(table: Table, target: pl.Series, task: str) -> Table:
    if not (has_answer := is_answered(target, task)).any():
        raise ValueError(f"{table.name}: the target column {target.name!r} is empty.")
    if has_answer.all():
        return table
    notice(
        f"Left out {counted(int((~has_answer).sum()), 'row')} of {table.name} with no "
        f"{target.name!r}."
    )
    return table.keep(has_answer)


def measurements(reader: Reader, target: pl.Series) -> NDArray[Any]:
    values = read_as(reader, target, NUMBER)
    if values.is_infinite().any():
        raise reader.table.fault(target, values.is_infinite(), "is not a finite number.")
    return values.to_numpy()


def row_weights(
    reader: Reader, name: str | None, may_be_weightless: bool = False
) -> NDArray[Any] | None:
    if name is None:
        return None
    cells = reader.table.frame[name]
    values = read_as(reader, cells, NUMBER)
    if (is_bad := ~(values.is_finite() & (values >= 0)).fill_null(False)).any():
        raise reader.table.fault(cells, is_bad, "is not a weight of 0 or more.")
    if not (values.sum() or may_be_weightless):
        raise ValueError(f"{reader.table.name}: every weight in {name!r} is 0.")
    return values.to_numpy()
