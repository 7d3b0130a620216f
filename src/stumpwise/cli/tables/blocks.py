"""Cuts table files into blocks that can each be read alone, here or on another machine."""

import argparse
import contextlib
import dataclasses
import functools
import gzip
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stumpwise.cli.tables import formats
from stumpwise.cli.tables.delimited import MAX_CELL, read_body, read_grid
from stumpwise.cli.tables.header import Grid
from stumpwise.cli.tables.table import Table

BLOCK_BYTES, BLOCK_CELLS = 2**24, 2**22
_HEAD_BYTES = 2**20
_CELL_EDGES = b"\t;|, \r\n"
_SUFFIXES = {".csv", ".tsv", ".txt", ".data", ".parquet", ".parq", ".pq", ".xlsx"}


@dataclasses.dataclass(frozen=True)
class Block:
    file: str
    open: Callable[[], Grid | Table]
    is_first: bool = True  # Of its file.
    holds_data: bool = False  # Whether it carries its bytes, having no place to read them from.


def table_files(path: str) -> list[str]:
    """The file itself; or a folder's tables, without hidden files and markers such as _SUCCESS."""
    if not Path(path).is_dir():
        return [path]
    files = [
        str(file)
        for file in sorted(Path(path).rglob("*"))
        if Path(file.name.casefold().removesuffix(".gz")).suffix in _SUFFIXES
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
        and file.is_file()
        and file.stat().st_size
    ]
    if not files:
        raise ValueError(f"The folder {path} holds no CSV, TSV, Parquet or .xlsx files.")
    return files


def blocks_of(path: str, options: argparse.Namespace) -> Iterator[Block]:
    name, is_file = formats.name_of(path), Path(path).is_file()
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
        head = stream.read(BLOCK_BYTES)
        if is_file and formats.is_parquet(head):
            yield from _parquet_blocks(path)
        elif is_file and head.startswith(formats.GZIP) and len(head) > _HEAD_BYTES:
            with gzip.open(path) as packed:
                chunks = formats.unpacked(packed, Path(path).stat().st_size, name, BLOCK_BYTES)
                yield from _text_blocks(next(chunks, b""), chunks, name, options, None)
        else:
            chunks = iter(lambda: stream.read(BLOCK_BYTES), b"")
            yield from _text_blocks(head, chunks, name, options, path if is_file else None)


def _parquet_blocks(path: str) -> Iterator[Block]:
    n_rows, n_columns = formats.parquet_shape(path)
    step = max(BLOCK_CELLS // max(n_columns, 1), 1)
    for first in range(0, n_rows, step):
        read = functools.partial(formats.read_parquet, Path(path).resolve(), path, first, step)
        yield Block(path, read, not first)


def _opening_quote(data: bytes, end: int) -> int:
    """Where the quoted cell that runs over `end` begins, or -1.

    Counting all the quotes would be misled by one inch mark, so this looks back only as far as a
    quote that surely opens a cell or surely does not.
    """
    undecided, floor = -1, max(end - MAX_CELL, 0)
    while stop := data.rfind(b'"', floor, end) + 1:
        end = stop - 1
        while end > floor and data[end - 1 : end] == b'"':
            end -= 1
        if (stop - end) % 2:
            if end and data[end - 1] not in _CELL_EDGES:
                break
            undecided = end if undecided < 0 else -1
            if data[stop] not in _CELL_EDGES:
                break
    return undecided


def _end_of_rows(data: bytes) -> int:
    """Where the last whole row ends. A line break between quotes is not the end of a row."""
    end = last = data.rfind(b"\n") + 1
    while end and (quote := _opening_quote(data, end)) >= 0:
        end = data.rfind(b"\n", 0, quote) + 1
    return end or last


def _text_blocks(
    data: bytes, chunks: Iterator[bytes], name: str, options: argparse.Namespace, path: str | None
) -> Iterator[Block]:
    """`path` is where the same bytes can be read again, if anywhere."""
    if len(data) < BLOCK_BYTES or not formats.is_plain_text(data):
        data = b"".join([data, *chunks])
        source = (Path(path).resolve(), 0, len(data)) if path else data
        yield Block(name, functools.partial(_first, source, name, options), True, not path)
        return
    top = formats.as_utf8(
        data[: _end_of_rows(data[:_HEAD_BYTES]) or _end_of_rows(data)], name, options.encoding
    )
    cells, _, separator = read_grid(top, name, options.separator)
    options = argparse.Namespace(**vars(options) | {"separator": separator})
    start = n_lines = 0
    while data:
        more = next(chunks, b"")
        if len(more) < BLOCK_BYTES / 2:  # In a last block of a few rows, a total would not show.
            data, more = data + more, next(chunks, b"")
        if end := _end_of_rows(data) if more else len(data):
            source = (Path(path).resolve(), start, end) if path else data[:end]
            read: Any = functools.partial(_later, cells.width - 1, n_lines) if start else _first
            yield Block(name, functools.partial(read, source, name, options), not start, not path)
            start, n_lines = start + end, n_lines + data.count(b"\n", 0, end)
        data = data[end:] + more


def _bytes(source: bytes | tuple[Path, int, int]) -> bytes:
    if isinstance(source, bytes):
        return source
    with open(source[0], "rb") as stream:
        stream.seek(source[1])
        return stream.read(source[2])


def _first(source: Any, name: str, options: argparse.Namespace) -> Grid | Table:
    return formats.parse(_bytes(source), name, options)


def _later(
    width: int, n_lines_above: int, source: Any, name: str, options: argparse.Namespace
) -> Grid:
    text = formats.as_utf8(_bytes(source), name, options.encoding)
    return Grid.of(
        read_body(text, name, options.separator, width, n_lines_above), [], name, options.separator
    )
