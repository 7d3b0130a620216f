"""Rows that people put around a table: titles above it, and a total below."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from stumpwise.cli.messages import notice
from stumpwise.cli.tables.numbers import looks_numeric, written_numbers
from stumpwise.cli.tables.table import Table, folded

TOP = 50  # Titles and the header lie within so many rows.
_TOTAL = re.compile(r"(?:grand )?(?:total[es]?|totaal|sum|summe|gesamt|[合総]?計)\W*")


def n_titles(cells: pl.DataFrame, has_header: bool | None, expected: Sequence[str]) -> int:
    """How many rows lie above the table. A spreadsheet pads its titles to the full width."""
    n_filled = cells.head(200).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    usual, wanted, start = float(np.median(n_filled)), {*map(folded, expected)}, 0
    while start < len(n_filled) - 1 and _is_title(cells[start:], usual, wanted):
        start += 1
    names = {each for each in wanted - {"first", "last"} if not looks_numeric(each)}
    for row in range(start, min(TOP, len(cells) - 1) if names and has_header is not False else 0):
        if _holds_names(cells[row:], names, is_next=row == start):
            return row
    if has_header is False or any(map(looks_numeric, filter(None, cells.row(start)))):
        body = cells[start:]  # Without a header, a row of data may be as sparse as a title.
        while start and _suits(cells.row(start - 1), body, needs_number=has_header is None):
            start -= 1
    return start


def _is_title(cells: pl.DataFrame, usual: float, wanted: set[str]) -> bool:
    """Whether the first row is one."""
    filled = {column: cell for column, cell in cells.row(0, named=True).items() if cell}
    column, first = next(iter(filled.items()))
    if looks_numeric(first) or {*map(folded, filled.values())} & wanted:
        return False
    is_sparse = len(filled) == 1 < usual or (len(filled) <= 3 and 2 * len(filled) < usual)
    return (is_sparse or first.startswith("# ")) and (cells[column] == first).sum() == 1  # type: ignore[no-any-return]


def _holds_names(cells: pl.DataFrame, names: set[str], is_next: bool) -> bool:
    """Whether the first row does. Unless it is the one next in line, it must be beyond doubt."""
    row = cells.row(0)
    found = [index for index, cell in enumerate(row) if cell and folded(cell) in names]
    if is_next or 2 * len(found) <= len(names):
        return is_next and 2 * len(found) > len(names)
    is_words = 2 * sum(not looks_numeric(cell) for cell in row if cell) > len(row)
    return is_words and (cells[:, found[0]] == row[found[0]]).sum() == 1


def _suits(row: Sequence[str | None], body: pl.DataFrame, needs_number: bool) -> bool:
    """Whether each cell is a number just where those below it are."""
    filled = [(cell, body[:TOP, index].drop_nulls()) for index, cell in enumerate(row) if cell]
    if filled[0][0].startswith("# ") or (
        needs_number and not any(looks_numeric(cell) for cell, _ in filled)
    ):
        return False
    return all(
        looks_numeric(cell) == (2 * sum(map(looks_numeric, below)) > len(below))
        for cell, below in filled
        if len(below)
    )


def without_total(table: Table, is_whole: bool) -> Table:
    """Drop a last row that calls itself a total, and has the sum of some column.

    Unless the table `is_whole`, it is a file's later block, and a total is only known to be huge.
    """
    frame = table.frame
    last = frame.row(-1, named=True) if len(frame) > 2 else {}
    named = [name for name, cell in last.items() if cell and _TOTAL.fullmatch(folded(cell))]
    if not any((frame[name] == last[name]).sum() == 1 for name in named):
        return table
    for cells in (each for each in frame if looks_numeric(each[-1] or "")):
        for values in (written_numbers(cells, mark) for mark in ".,"):
            if values[-1] and _is_sum(values[-1], values[:-1], is_whole):
                notice(f"Skipped the total in row {table.rows[-1]} of {table.name}.")
                return table.keep(pl.int_range(len(frame), eager=True) < len(frame) - 1)
    return table


def _is_sum(last: float, others: pl.Series, is_whole: bool) -> bool:
    if is_whole:
        return math.isclose(last, others.sum(), rel_tol=1e-3)
    return others.count() > 1 and abs(last) > others.abs().sum() > 0
