"""Reads a table file or a folder of them: whole, or a block at a time."""

import argparse
import collections
import concurrent.futures
import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from stumpwise.cli.messages import listed
from stumpwise.cli.options import FILE_DEFAULTS
from stumpwise.cli.tables import formats
from stumpwise.cli.tables.blocks import Block, blocks_of, table_files
from stumpwise.cli.tables.delimited import MAX_CELL, MAX_COLUMNS
from stumpwise.cli.tables.header import Grid, under_header, under_names
from stumpwise.cli.tables.table import Table

MOST_BYTES_IN_MEMORY, MOST_CELLS_IN_MEMORY = 2**28, 5e7
_WORTH_READING_AHEAD = 2**23
_BLOCKS_AHEAD = 4


def is_large(path: str) -> bool:
    """Whether the table would take more than about 2 GB to train on in memory."""
    share = 0.0
    for file in filter(Path.is_file, map(Path, table_files(path))):
        with file.open("rb") as stream:
            head = stream.read(4096)
        if formats.is_parquet(head):
            n_rows, n_columns = formats.parquet_shape(str(file))
            share += n_rows * n_columns / MOST_CELLS_IN_MEMORY
        else:
            share += (
                file.stat().st_size
                * (3 if head.startswith(formats.GZIP) else 1)
                / MOST_BYTES_IN_MEMORY
            )
    return share > 1


def read_ahead(options: argparse.Namespace) -> None:
    """Start on a large DATA file, so that polars works while Python is still importing."""
    path = options.data
    if not (path and Path(path).is_file() and Path(path).stat().st_size > _WORTH_READING_AHEAD):
        return
    if options.command == "predict":
        options.ahead = TableFiles(path, options).opened()
    elif options.command != "train" or not (options.stream or options.scheduler or is_large(path)):
        options.ahead = concurrent.futures.ThreadPoolExecutor(1).submit(_open, path, options)


def _open(path: str, options: argparse.Namespace) -> Table | Grid:
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    return formats.parse(data, formats.name_of(path), options)


def read_table(path: str, options: argparse.Namespace, expected: Sequence[str] | None) -> Table:
    """`expected` are names that a header would hold; None if no header is expected."""
    if Path(path).is_dir():
        return joined(list(TableFiles(path, options).tables(expected)), path)
    is_ahead = path == options.data and "ahead" in options
    opened = vars(options).pop("ahead").result() if is_ahead else _open(path, options)
    table = under_header(opened, options.header, expected) if isinstance(opened, Grid) else opened
    if table.frame.is_empty():
        raise ValueError(f"{table.name} has a header but no rows.")
    return _within_limits(table)


def _within_limits(table: Table) -> Table:
    if table.frame.width > MAX_COLUMNS:
        raise ValueError(f"{table.name} has over {MAX_COLUMNS:,} columns, which is the limit.")
    for cells in table.frame.drop(table.floats.columns).select(pl.col(pl.String)):
        if (is_long := cells.str.len_bytes() > MAX_CELL).any():
            raise table.fault(cells, is_long, f"is over the limit of {MAX_CELL:,} bytes in a cell.")
    return table


def aligned(table: Table, names: list[str], other: str) -> Table:
    """The table with the columns of another file, in their order and spelling."""
    if table.frame.columns == names:
        return table
    found = [table.find(name) for name in names]
    odd = [name for name, each in zip(names, found, strict=True) if each is None]
    if odd := odd or [name for name in table.frame.columns if name not in found]:
        raise ValueError(
            f"{table.name} and {other} have different columns: only one has {listed(odd)}."
        )
    frame = pl.DataFrame(
        [table.frame[str(each)].alias(name) for each, name in zip(found, names, strict=True)]
    )
    return dataclasses.replace(table, frame=frame, floats=pl.DataFrame())


def joined(tables: list[Table], name: str) -> Table:
    first = tables[0]
    frames = [aligned(each, first.frame.columns, first.name).frame for each in tables]
    rows = [
        each.rows if each.name == name else each.rows.cast(pl.String) + f" of {each.name}"
        for each in tables
    ]
    try:
        frame = pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            f"The files in {name} hold different types in one column: {error}"
        ) from None
    return Table(
        name,
        frame,
        pl.concat(each.cast(pl.String) for each in rows),
        first.has_header,
        all(each.writes_points for each in tables),
    )


class TableFiles:
    """A file or a folder, in blocks. Once it knows the headers, it can go to other machines."""

    def __init__(self, path: str, options: argparse.Namespace) -> None:
        self.path, self.files = path, table_files(path)
        self.options = argparse.Namespace(
            **{name: getattr(options, name) for name in FILE_DEFAULTS}
        )
        self._headers: dict[str, tuple[list[str], bool]] = {}

    def blocks(self) -> Iterator[Block]:
        for file in self.files:
            yield from blocks_of(file, self.options)

    def opened(self) -> Iterator[tuple[Block, Grid | Table]]:
        """Each block with its cells. Another thread keeps a few ahead, starting now."""
        pool, blocks = concurrent.futures.ThreadPoolExecutor(1), self.blocks()

        def open_next() -> Any:
            return (block := next(blocks, None)) and (block, block.open())

        waiting = collections.deque(pool.submit(open_next) for _ in range(_BLOCKS_AHEAD))

        def take() -> Any:
            waiting.append(pool.submit(open_next))
            return waiting.popleft().result()

        return iter(take, None)

    def table(self, block: Block, opened: Grid | Table, expected: Sequence[str] | None) -> Table:
        """It may have no rows. A file's first block must come before its others."""
        if isinstance(opened, Table):
            table = opened
        elif block.is_first:
            table = under_header(opened, self.options.header, expected)
            self._headers[block.file] = table.frame.columns, table.has_header
        else:
            table = under_names(opened, *self._headers[block.file])
        folders = (
            Path(block.file).relative_to(self.path).parts[:-1] if self.files != [self.path] else ()
        )
        for name, _, value in (each.partition("=") for each in folders if "=" in each):
            if (
                name not in table.frame.schema
            ):  # Partitioned data sets keep a column in their paths.
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                table.frame = table.frame.with_columns(pl.lit(cell, pl.String).alias(name))
        return _within_limits(table)

    def tables(self, expected: Sequence[str] | None, opened: Any = None) -> Iterator[Table]:
        has_rows = False
        for each in opened or self.opened():
            if len((table := self.table(each[0], each[1], expected)).frame):
                has_rows = True
                yield table
        if not has_rows:
            raise ValueError(f"{formats.name_of(self.path)} has a header but no rows.")
