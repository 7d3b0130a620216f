"""Features with their answers and weights, as read from a table."""

import argparse
import dataclasses
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.messages import counted, notice
from stumpwise.cli.tables import numbers
from stumpwise.cli.tables.roles import read_as
from stumpwise.cli.tables.spelling import Reader
from stumpwise.cli.tables.table import Table
from stumpwise.data.columns import NUMBER


@dataclasses.dataclass
class Dataset:
    X: Any
    y: NDArray[Any]
    weights: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None

    def take(self, chosen: NDArray[np.bool_]) -> "Dataset":
        X = self.X.filter(chosen) if isinstance(self.X, pl.DataFrame) else self.X[chosen]
        others = (self.y, self.weights, self.groups, self.times)
        return Dataset(X, *(None if each is None else each[chosen] for each in others))  # type: ignore[arg-type]

    def thinned(self, most_rows: int) -> "Dataset":
        """Evenly spaced rows, at most so many."""
        return self.take(np.arange(len(self.y)) % (len(self.y) // most_rows + 1) == 0)


def make_reader(table: Table, options: argparse.Namespace, known: dict[str, str]) -> Reader:
    return Reader(table, {"decimal": options.decimal, "dates": options.dates}, known)


def answered_rows(table: Table, target: pl.Series, task: str) -> Table:
    if target.dtype == pl.String:
        target = numbers.without_gaps(target, numbers.MISSING if task == "regression" else ("?",))
    if not target.count():
        raise ValueError(f"{table.name}: the target column {target.name!r} is empty.")
    if not target.null_count():
        return table
    notice(
        f"Left out {counted(target.null_count(), 'row')} of {table.name} with no {target.name!r}."
    )
    return table.keep(target.is_not_null())


def measurements(reader: Reader, target: pl.Series) -> NDArray[Any]:
    values = read_as(reader, target, NUMBER)
    if values.is_infinite().any():
        raise reader.table.fault(target, values.is_infinite(), "is not a finite number.")
    return values.to_numpy()


def row_weights(reader: Reader, name: str | None) -> NDArray[Any] | None:
    if name is None:
        return None
    cells = reader.table.frame[name]
    values = read_as(reader, cells, NUMBER)
    if (is_bad := ~(values.is_finite() & (values >= 0)).fill_null(False)).any():
        raise reader.table.fault(cells, is_bad, "is not a weight of 0 or more.")
    if not values.sum():
        raise ValueError(f"{reader.table.name}: every weight in {name!r} is 0.")
    return values.to_numpy()
