"""Opens a table file of any supported kind, and finds its header."""

import argparse
import dataclasses
import gzip
import io
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer
import polars as pl

from stumpwise.cli.messages import counted, listed, notice, shown
from stumpwise.cli.tables.delimited import MAX_CELL, MAX_COLUMNS, ROW, read_grid
from stumpwise.cli.tables.numbers import MISSING, looks_numeric
from stumpwise.data.names import no_such_column

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp932"]
_TOP = 50  # Titles and the header lie within so many rows.
MAX_EXPANSION = 300  # How many times its size a compressed file may unpack to, beyond 64 MB.


def folded(name: str) -> str:
    """A column's name without its letter case and padding."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclasses.dataclass
class Table:
    """Cells of text are stripped, and null where empty. Parquet's keep their types."""

    name: str
    frame: pl.DataFrame
    rows: pl.Series  # Each row's number in the file.
    has_header: bool = True
    floats: pl.DataFrame = dataclasses.field(default_factory=pl.DataFrame)  # Some columns, parsed.

    def rename(self, names: list[str]) -> None:
        self.floats = self.floats.rename(
            dict(zip(self.frame.columns, names, strict=True)), strict=False
        )
        self.frame.columns = names

    def find(self, wanted: str) -> str | None:
        """The column of that name, in any letter case unless several differ only in that."""
        if wanted in self.frame.schema:
            return wanted
        alike = [name for name in self.frame.columns if folded(name) == folded(wanted)]
        if len(alike) > 1:
            raise ValueError(f"{self.name}: {shown(wanted)!r} could mean any of {listed(alike)}.")
        return alike[0] if alike else None

    def column(self, wanted: str, option: str) -> str:
        """The column that an option names, or gives the position of: from 1, or back from -1."""
        names = self.frame.columns
        if (name := self.find(wanted)) is not None:
            return name
        position = {"first": "1", "last": "-1"}.get(wanted, wanted)
        if re.fullmatch(r"-?\d{1,9}", position) and 0 < abs(int(position)) <= len(names):
            return names[int(position) - (int(position) > 0)]
        positions = f"Give a position from 1 to {len(names)}, or 'last'."
        if not self.has_header:
            raise ValueError(
                f"{option} names {wanted!r}, but {self.name} seems to have no header. {positions} "
                "If it has one, add --header."
            )
        ending = no_such_column(wanted, names)
        hint = "" if ending.endswith("?") else f" It has: {listed(names, 12)}."
        raise ValueError(f"{self.name}: {option} names {wanted!r}, {ending}{hint}")

    def keep(self, chosen: pl.Series) -> "Table":
        floats = self.floats.filter(chosen) if self.floats.width else self.floats
        return Table(
            self.name, self.frame.filter(chosen), self.rows.filter(chosen), self.has_header, floats
        )

    def fault(self, cells: pl.Series, is_bad: pl.Series, problem: str) -> ValueError:
        """An error about the first bad cell."""
        index = is_bad.arg_true()[0]
        value = "an empty cell" if cells[index] is None else repr(shown(cells[index]))
        return ValueError(
            f"{self.name}, row {self.rows[index]}, column {cells.name!r}: {value} {problem}"
        )


def read_table(path: str, options: argparse.Namespace, expected: Sequence[str]) -> Table:
    """`expected` are names that a header would hold."""
    name = "standard input" if path == "-" else path
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        table = _read_parquet(data, name)
    else:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            grid, above = _read_workbook(data, name, options.sheet), list[list[str]]()
        else:
            grid, above = read_grid(_as_utf8(data, name, options.encoding), name, options.separator)
        table = _under_header(grid, above, name, options.header, expected)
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
    encodings = [encoding] if encoding else _ENCODINGS
    matches = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=10)
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match)[:4096]:
        raise ValueError(
            f"{name} is not a table, or its text is not in {', '.join(encodings)}. Name its "
            "encoding with --encoding."
        )
    return str(match).encode()


def _read_parquet(data: bytes, name: str) -> Table:
    try:
        frame = pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ValueError(f"{name} is a damaged or unfinished Parquet file.") from None
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null, pl.Time).cast(pl.String))
    frame = _stripped(frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None)))
    frame.columns = _column_names(frame.columns, name)
    return Table(name, frame, pl.int_range(1, len(frame) + 1, eager=True))


def _read_workbook(data: bytes, name: str, sheet: str | None) -> pl.DataFrame:
    try:
        import fastexcel
    except ImportError:
        raise ValueError(f"To read {name}, install Stumpwise with its 'excel' extra.") from None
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


def _stripped(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))


def _stripped_and_parsed(grid: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Also return, as floats, the columns that below any header hold only plain numbers.

    They are parsed side by side and need no stripping, which halves the time for a large file.
    """

    def parsed(frame: pl.DataFrame) -> pl.DataFrame:
        floats = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
        return floats.select(
            each
            for each in floats
            if each[_TOP:].null_count() == frame[each.name][_TOP:].null_count()
        )

    floats = (
        parsed(grid.select(parsed(grid.head(4 * _TOP)).columns))
        if len(grid) > 100 * _TOP
        else pl.DataFrame()
    )
    others = _stripped(grid.drop(floats.columns))
    plain = grid.select(floats.columns)
    plain = pl.concat([_stripped(plain[:_TOP]), plain[_TOP:]])
    return others.with_columns(plain.get_columns()).select(grid.columns), floats


def _under_header(
    grid: pl.DataFrame,
    above: list[list[str]],
    name: str,
    has_header: bool | None,
    expected: Sequence[str],
) -> Table:
    grid, floats = _stripped_and_parsed(grid)
    n_filled = (
        grid.drop(ROW).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
        if grid.width > 1
        else pl.Series([0])
    )
    if not n_filled.sum():
        raise ValueError(f"{name} is empty.")
    whole = Table(name, grid.drop(ROW), grid[ROW], floats=floats)
    if n_filled.min() == 0:
        whole, n_filled = whole.keep(n_filled > 0), n_filled.filter(n_filled > 0)
    # A spreadsheet pads its titles with empty cells.
    usual, start = n_filled.head(200).median(), 0
    while start < len(n_filled) - 1 and _is_title(whole.frame.row(start), usual, expected):  # type: ignore[arg-type]
        start += 1
    rows, cells = whole.rows[start:], whole.frame[start:]
    if has_header is None:
        has_header = _starts_with_header(cells, expected)
    if above and not has_header and 2 * len(above[-1]) >= cells.width and len(above[-1]) > 1:
        raise ValueError(
            f"{name}, line {rows[0]}: this row has {cells.width} cells, but the line above has "
            f"{len(above[-1])}."
        )
    if start + len(above):
        notice(f"Skipped {counted(start + len(above), 'line')} above the table in {name}.")
    table = Table(
        name, cells[has_header:], rows[has_header:], has_header, whole.floats[start + has_header :]
    )
    names = _column_names(cells.row(0) if has_header else [None] * cells.width, name)
    table.rename(names)
    cells.columns = names
    if has_header and cells.width > 1:  # Files that were joined end to end repeat their header.
        top = {column: value for column, value in cells.row(0, named=True).items() if value}
        repeats = pl.DataFrame(
            [table.frame[column].eq_missing(top[column]) for column in list(top)[:20]]
        )
        is_repeat = repeats.select(pl.all_horizontal(pl.all())).to_series()
        if len(top) > 1 and is_repeat.any() and not any(map(looks_numeric, top.values())):
            notice(f"Skipped {counted(int(is_repeat.sum()), 'repeat')} of the header in {name}.")
            table = table.keep(~is_repeat)
    return table


def _is_title(row: tuple[str | None, ...], usual: float, expected: Sequence[str]) -> bool:
    filled = [cell for cell in row if cell]
    if looks_numeric(filled[0]) or {*map(folded, filled)} & {*map(folded, expected)}:
        return False
    return len(filled) == 1 < usual or (len(filled) <= 3 and 2 * len(filled) < usual)


def _starts_with_header(cells: pl.DataFrame, expected: Sequence[str]) -> bool:
    wanted, looks_like_data = {*map(folded, expected)}, False
    for column in cells[:, :1000]:
        top, below = column[0], column[1:]
        if top is None or top.casefold() in MISSING:
            continue
        if looks_numeric(top):
            looks_like_data = True
            continue
        sample = [
            cell for cell in below.head(200).drop_nulls().head(20) if cell.casefold() not in MISSING
        ]
        if sample and sum(map(looks_numeric, sample)) > 0.8 * len(sample):
            return True
        recurs = bool((below == top).any())
        if folded(top) in wanted and not recurs:
            return True
        looks_like_data |= recurs
    return not looks_like_data


def _column_names(header: Sequence[str | None], name: str) -> list[str]:
    """A column without a name is known by its position."""
    names = [(cell or "").strip() or str(position) for position, cell in enumerate(header, 1)]
    if len(set(names)) < len(names):
        repeated = next(each for index, each in enumerate(names) if each in names[:index])
        raise ValueError(f"{name} has two columns named {shown(repeated)!r}. Rename one of them.")
    return names
