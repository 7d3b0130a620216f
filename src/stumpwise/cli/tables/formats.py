"""Turns the bytes of a table file, of any supported kind, into cells."""

import argparse
import codecs
import contextlib
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from stumpwise import extras
from stumpwise.cli.messages import listed, notice, shown
from stumpwise.cli.tables.delimited import ROW, read_grid
from stumpwise.cli.tables.header import Grid, column_names, stripped
from stumpwise.cli.tables.table import Table
from stumpwise.data.encoding import ENCODINGS, decoding

GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_EXPANSION = 300  # How many times its size a compressed file may unpack to, beyond 64 MB.


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def is_parquet(head: bytes) -> bool:
    return head.startswith(b"PAR1") and b"\0" in head[:4096]


def is_plain_text(head: bytes) -> bool:
    """Whether it is text in which a line feed is one byte, as it is not in UTF-16."""
    return not head.startswith((GZIP, *_WORKBOOKS)) and b"\0" not in head[:4096] and b"\n" in head


def parse(data: bytes, name: str, options: argparse.Namespace) -> Table | Grid:
    if data.startswith(GZIP):
        data = b"".join(unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), len(data), name, 2**24))
    if is_parquet(data):
        return read_parquet(data, name)
    if data.startswith(_WORKBOOKS):
        return Grid.of(_read_workbook(data, name, options.sheet), [], name, ",")
    cells, above, separator = read_grid(
        as_utf8(data, name, options.encoding), name, options.separator
    )
    return Grid.of(cells, above, name, separator)


def _check_expansion(size: int, packed_size: int, name: str) -> None:
    if size > 2**26 + MAX_EXPANSION * packed_size:
        raise ValueError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit."
        )


def unpacked(stream: gzip.GzipFile, packed_size: int, name: str, step: int) -> Iterator[bytes]:
    try:
        while piece := stream.read(step):
            _check_expansion(stream.tell(), packed_size, name)
            yield piece
    except (OSError, EOFError, zlib.error):
        raise ValueError(f"{name} is a damaged or unfinished gzip file.") from None


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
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
    # Joined files have a mark at each join. Looking for one byte is ten times as fast as for three.
    return text.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[0] in text else text


@contextlib.contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ValueError(f"{name} is a damaged or unfinished Parquet file.") from None


def parquet_shape(path: str) -> tuple[int, int]:
    with _naming_damage(path):
        frame = pl.scan_parquet(Path(path).resolve(), glob=False, hive_partitioning=False)
        return frame.select(pl.len()).collect().item(), len(frame.collect_schema())


def read_parquet(
    source: bytes | Path, name: str, first: int = 0, n_rows: int | None = None
) -> Table:
    if isinstance(source, Path):
        source.stat()  # A worker may lack the file.
    with _naming_damage(name):
        frame = (
            pl.scan_parquet(source, glob=False, hive_partitioning=False)
            .slice(first, n_rows)
            .collect()
        )
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null, pl.Time).cast(pl.String))
    frame = stripped(frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None)))
    frame.columns = column_names(frame.columns, name)
    return Table(name, frame, pl.int_range(first + 1, first + len(frame) + 1, eager=True))


def _read_workbook(data: bytes, name: str, sheet: str | None) -> pl.DataFrame:
    fastexcel = extras.require("fastexcel", "excel", f"Reading {name}")
    try:
        packed = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        _check_expansion(sum(each.file_size for each in packed), len(data), name)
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
    # A time without a date comes on the day from which Excel counts.
    frame = pl.DataFrame(columns).select(pl.all().str.strip_prefix("1899-12-31 "))
    return frame.with_row_index(ROW, 1)
