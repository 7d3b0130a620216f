"""Opens a table file of any supported kind."""

import argparse
import codecs
import concurrent.futures
import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from stumpwise import extras
from stumpwise.cli.messages import listed, notice, shown
from stumpwise.cli.tables.delimited import MAX_CELL, MAX_COLUMNS, ROW, read_grid
from stumpwise.cli.tables.header import Grid, column_names, stripped, under_header
from stumpwise.cli.tables.table import Table
from stumpwise.data.encoding import ENCODINGS, decoding

_WORTH_READING_AHEAD = 2**23
MAX_EXPANSION = 300  # How many times its size a compressed file may unpack to, beyond 64 MB.


def read_ahead(options: argparse.Namespace) -> None:
    """Start on a large DATA file, so that polars works while Python is still importing."""
    path = getattr(options, "data", None)
    if path and Path(path).is_file() and Path(path).stat().st_size > _WORTH_READING_AHEAD:
        options.ahead = concurrent.futures.ThreadPoolExecutor(1).submit(_open, path, options)


def _open(path: str, options: argparse.Namespace) -> Table | Grid:
    name = "standard input" if path == "-" else path
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return _read_parquet(data, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Grid.of(_read_workbook(data, name, options.sheet), [], name, ",")
    cells, above, separator = read_grid(
        _as_utf8(data, name, options.encoding), name, options.separator
    )
    return Grid.of(cells, above, name, separator)


def read_table(path: str, options: argparse.Namespace, expected: Sequence[str]) -> Table:
    """`expected` are names that a header would hold."""
    is_ahead = path == options.data and "ahead" in options
    opened = vars(options).pop("ahead").result() if is_ahead else _open(path, options)
    table = under_header(opened, options.header, expected) if isinstance(opened, Grid) else opened
    name = table.name
    if table.frame.is_empty():
        raise ValueError(f"{name} has a header but no rows.")
    if table.frame.width > MAX_COLUMNS:
        raise ValueError(f"{name} has over {MAX_COLUMNS:,} columns, which is the limit.")
    for cells in table.frame.drop(table.floats.columns).select(pl.col(pl.String)):
        if (is_long := cells.str.len_bytes() > MAX_CELL).any():
            raise table.fault(cells, is_long, f"is over the limit of {MAX_CELL:,} bytes in a cell.")
    return table


def _most_unpacked(data: bytes) -> int:
    return 2**26 + MAX_EXPANSION * len(data)


def _too_packed(name: str) -> ValueError:
    return ValueError(f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit.")


def _gunzip(data: bytes, name: str) -> bytes:
    pieces, size = [], 0
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while piece := stream.read(2**24):
                pieces.append(piece)
                if (size := size + len(piece)) > _most_unpacked(data):
                    raise _too_packed(name)
    except (OSError, EOFError, zlib.error):
        raise ValueError(f"{name} is a damaged or unfinished gzip file.") from None
    return b"".join(pieces)


def _as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    encodings = [encoding] if encoding else ENCODINGS
    if (match := decoding(data, encodings)) is None:
        raise ValueError(
            f"{name} is not a table, or its text is not in {', '.join(encodings)}. Name its "
            "encoding with --encoding."
        )
    if (
        not encoding
        and match.encoding.startswith("cp")
        and "utf_8" not in match.could_be_from_charset
    ):
        notice(f"Reading {name} as {match.encoding}. If its text looks wrong, use --encoding.")
    text = data if "utf_8" in match.could_be_from_charset else str(match).encode()
    return text.replace(codecs.BOM_UTF8, b"")  # Joined files have a mark at each join.


def _read_parquet(data: bytes, name: str) -> Table:
    try:
        frame = pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ValueError(f"{name} is a damaged or unfinished Parquet file.") from None
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null, pl.Time).cast(pl.String))
    frame = stripped(frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None)))
    frame.columns = column_names(frame.columns, name)
    return Table(name, frame, pl.int_range(1, len(frame) + 1, eager=True))


def _read_workbook(data: bytes, name: str, sheet: str | None) -> pl.DataFrame:
    fastexcel = extras.require("fastexcel", "excel", f"Reading {name}")
    try:
        packed = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if sum(each.file_size for each in packed) > _most_unpacked(data):
            raise _too_packed(name)
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"{name} has no sheet {sheet!r}. It has: {listed(book.sheet_names)}.")
        cells = book.load_sheet(sheet or 0, header_row=None, skip_rows=0, dtypes="string")
        exact = book.load_sheet(sheet or 0, header_row=None, skip_rows=0, dtypes="float")
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise ValueError(
            f"{name} is not a workbook that can be read. Unpack it, or save it as CSV."
        ) from None
    if sheet is None and len(book.sheet_names) > 1:
        notice(f"Reading the sheet {shown(cells.name)!r}; --sheet chooses another.")
    # As text, numbers come rounded to nine decimals.
    columns = [
        number.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != number).fill_null(False), text
        )
        for text, number in zip(cells.to_polars(), exact.to_polars(), strict=True)
    ]
    return pl.DataFrame(columns).with_row_index(ROW, 1)
