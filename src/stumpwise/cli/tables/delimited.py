"""Delimited text to a grid of cells: finds the separator, skips titles, and refuses ragged rows."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterator

import polars as pl

MAX_COLUMNS, MAX_CELL = 100_000, 1_000_000
ROW = "\0row"  # The column of each row's number in its file, as a spreadsheet would show it.
_SEPARATORS = (
    "\t;|, "  # The first wins a tie: a comma may be a decimal mark, a space part of a word.
)
_HEAD_BYTES, _HEAD_ROWS = 2**22, 200
_NUMBER = re.compile(r"[-+.\d]+(?:[eE][-+]?\d+)?")


def read_grid(
    data: bytes, name: str, separator: str | None
) -> tuple[pl.DataFrame, list[list[str]], str]:
    """UTF-8 text as a frame of strings; the narrower rows above it; and the separator."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    head = "".join(itertools.islice(io.StringIO(head, newline=""), 2 * _HEAD_ROWS))
    separator = separator or max(_SEPARATORS, key=lambda each: _shape(head, each)[0])
    _, width, rows = _shape(head, separator)
    if width > MAX_COLUMNS:
        raise ValueError(f"{name} has over {MAX_COLUMNS:,} columns, which is the limit.")
    above = list(itertools.takewhile(lambda row: len(row[1]) != width, rows))
    n_lines_above = above[-1][0] if above else 0
    body = data.split(b"\n", n_lines_above)[-1] if above else data
    grid = read_body(body, name, separator, width, n_lines_above)
    return grid, [cells for _, cells in above if any(cells)], separator


def read_body(
    data: bytes, name: str, separator: str, width: int, n_lines_above: int
) -> pl.DataFrame:
    """Rows that must all have the given width."""
    grid = None if separator == " " else _read_quickly(data, separator, width)
    if grid is None:
        grid = _read_carefully(data.decode(), name, separator, width, n_lines_above)
    return grid.with_row_index(ROW, n_lines_above + 1)


def _rows(text: str, separator: str, **options: object) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and cells."""
    lines = io.StringIO(text, newline="")
    stripped = (
        (line.strip().replace("\t", " ") + "\n" for line in lines) if separator == " " else lines
    )
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))
    reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True, **options)  # type: ignore[arg-type]
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise csv.Error(f"line {reader.line_num}: {error}") from None


def _shape(head: str, separator: str) -> tuple[float, int, list[tuple[int, list[str]]]]:
    """How well a separator suits the first rows, their usual width, and those rows."""
    shapes = []
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE)[: 1 + (separator == "\t")]:
        rows = list(itertools.islice(_rows(head, separator, quoting=quoting), _HEAD_ROWS))
        widths = collections.Counter(len(cells) for _, cells in rows if any(cells))
        # Among equally common widths the first is the header's, unless it is a lone title.
        width, count = max(widths.items(), key=lambda each: (each[1], each[0] > 1), default=(1, 0))
        merit = count / max(widths.total(), 1) * (width > 1)
        merit *= count > 1 or widths.total() == 1 or separator == ","  # One row is no pattern.
        if separator == " ":  # Words split evenly by chance; numbers do not.
            are_numbers = [
                bool(_NUMBER.fullmatch(cell)) and ":" not in after  # A day and its time are one.
                for _, row in rows
                for cell, after in itertools.pairwise([*row, ""])
            ]
            is_even = count > 2 and merit > 0.8
            merit *= 0.5 * (sum(are_numbers) > (0 if is_even else len(are_numbers) / 5))
        shapes.append((merit or 0.1 * (separator == ","), width, rows))
    return max(shapes, key=lambda shape: shape[0])


def _read_quickly(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """The grid, if polars can read it and every separator is accounted for.

    polars pads a short row without a word, so the separators are counted.
    """
    data = data.rstrip(b"\r\n") if data.endswith((b"\n\n", b"\n\r\n")) else data
    has_quotes = b'"' in data
    # Tab-separated files often hold quotes that are only text, and need not be balanced.
    for quote in (
        (None, '"') if separator == "\t" and has_quotes else ('"' if has_quotes else None,)
    ):
        try:
            grid = pl.read_csv(
                data, has_header=False, separator=separator, quote_char=quote, infer_schema=False
            )
        except pl.exceptions.PolarsError:
            continue
        may_be_short = grid.to_series(-1).has_nulls()
        n_inside = data.count(separator.encode()) - len(grid) * (width - 1) if may_be_short else 0
        if n_inside > 0 and quote:
            n_inside -= sum(
                grid.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
            )
        if grid.width == width and n_inside == 0:
            return _unquoted(grid) if has_quotes else grid
    return None


def _unquoted(grid: pl.DataFrame) -> pl.DataFrame:
    """Take the quotes off cells that still have them: after padding, or between tabs."""
    inner = pl.all().str.extract(r'^ *"((?:[^"]|"")*)" *$').str.replace_all('""', '"', literal=True)
    has_quotes = grid.select(pl.all().str.contains('"', literal=True).any()).row(0)
    chosen = grid.select(itertools.compress(grid.columns, has_quotes))
    return grid.with_columns(
        a.fill_null(b) for a, b in zip(chosen.select(inner), chosen, strict=True)
    )


def _read_carefully(text: str, name: str, separator: str, width: int, offset: int) -> pl.DataFrame:
    rows, start = [], offset + 1
    try:
        for end, cells in _rows(text, separator, strict=True):
            if "".join(cells if len(cells) < width else cells[width:]).strip():
                raise ValueError(
                    f"{name}, line {start}: this row has {len(cells)} cells, but the others "
                    f"have {width}. Mend the row, or name the separator with --separator."
                )
            rows.append((cells + [""] * width)[:width])
            start = offset + end + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise ValueError(
                f"{name}, line {start}: a cell is over the limit of {MAX_CELL:,} bytes."
            ) from None
        raise ValueError(
            f"{name}, line {start}: a quote in this row is not closed where its cell ends. "
            "Put the cell in quotes, and double the quotes inside it."
        ) from None
    return pl.DataFrame(rows, {str(index): pl.String for index in range(width)}, orient="row")
