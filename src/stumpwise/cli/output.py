"""Writes tables so that text stays text."""

import contextlib
import io
import sys
from collections.abc import Iterable

import polars as pl

from stumpwise.cli.tables.table import Table
from stumpwise.data.files import atomic_output

_ROWS_PER_WRITE = 200_000


def inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay."""
    if cells.dtype != pl.String:
        return cells
    is_number = cells.str.contains(r"^[-+](?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?$")
    is_formula = cells.str.contains(r"^(?:\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r\n])") & ~is_number
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).alias(cells.name)


def carried_columns(table: Table, wanted: list[str], beside: list[pl.Series]) -> list[pl.Series]:
    """The columns that `--id` copies to the output."""
    ids = list(dict.fromkeys(table.column(name, "--id") for name in wanted))
    if clashes := set(ids) & {column.name for column in beside}:
        raise ValueError(
            f"--id {clashes.pop()} would clash with a column of the output. Rename it."
        )
    titles = inert(pl.Series(ids, dtype=pl.String))
    return [inert(table.frame[name]).alias(title) for name, title in zip(ids, titles, strict=True)]


def write_csv(frames: Iterable[pl.DataFrame], path: str | None) -> None:
    to_file = path is not None and path != "-"
    with (
        atomic_output(str(path)) if to_file else contextlib.nullcontext(sys.stdout.buffer) as stream
    ):
        parts = (part for frame in frames for part in frame.iter_slices(_ROWS_PER_WRITE))
        for index, part in enumerate(parts):
            part.write_csv(text := io.BytesIO(), include_header=index == 0)
            stream.write(text.getbuffer())  # An error of polars' own writing has no errno.
