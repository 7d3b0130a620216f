"""From a grid of cells to a table: skips titles and empty rows, and finds the header."""

import dataclasses
from collections.abc import Sequence

import polars as pl

from stumpwise.cli.messages import counted, notice, shown
from stumpwise.cli.tables.delimited import ROW
from stumpwise.cli.tables.margins import TOP, n_titles, without_total
from stumpwise.cli.tables.numbers import MISSING, looks_numeric
from stumpwise.cli.tables.table import Table, folded


@dataclasses.dataclass
class Grid:
    """A file's cells before the header is known, and the narrower rows above them."""

    table: Table
    above: list[list[str]]
    separator: str

    @classmethod
    def of(cls, cells: pl.DataFrame, above: list[list[str]], name: str, separator: str) -> "Grid":
        frame, floats = _stripped_and_parsed(cells.drop(ROW))
        table = Table(name, frame, cells[ROW], writes_points=separator == ",", floats=floats)
        return cls(table, above, separator)

    def as_one_column(self) -> Table:
        """For rows such as `5 kg` or `1,5`, which only seemed to have a separator."""
        cells = pl.concat_str(pl.all().fill_null(""), separator=self.separator)
        cells = cells.str.strip_chars_end(self.separator)
        table = self.table
        return Table(table.name, table.frame.select(cells.replace("", None)), table.rows)


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))


def _unpadded_words(frame: pl.DataFrame) -> list[str]:
    """The columns of a few words with nothing to strip, which is seen without copying them."""
    if len(frame) <= 100 * TOP:
        return []
    few = frame.select(each.name for each in frame.head(20 * TOP) if each.n_unique() < 4 * TOP)
    is_padded = pl.all().unique().str.contains(r"^\s|\s$|^$").any()
    return [each.name for each in few.select(is_padded) if not each.item()]


def _stripped_and_parsed(grid: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Also return, as floats, the columns that below any header hold only plain numbers.

    They are parsed side by side and need no stripping, which halves the time for a large file.
    """

    def parsed(frame: pl.DataFrame) -> pl.DataFrame:
        floats = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False)).rechunk()
        return floats.select(
            each
            for each in floats
            if each[TOP:].null_count() == frame[each.name][TOP:].null_count()
        )

    floats = (
        parsed(grid.select(parsed(grid.head(4 * TOP)).columns))
        if len(grid) > 100 * TOP
        else pl.DataFrame()
    )
    others = grid.drop(floats.columns)
    others = others.with_columns(stripped(others.drop(_unpadded_words(others))))
    plain = grid.select(floats.columns)
    if not stripped(plain[:TOP]).equals(plain[:TOP]):
        plain = pl.concat([stripped(plain[:TOP]), plain[TOP:]])
    return others.with_columns(plain.get_columns()).select(grid.columns), floats


def under_header(grid: Grid, has_header: bool | None, expected: Sequence[str] | None) -> Table:
    """`expected` are names that a header would hold; None if no header is expected."""
    whole, above, name = _without_empty_rows(grid.table), grid.above, grid.table.name
    if whole.frame.is_empty():
        raise ValueError(f"{name} is empty.")
    start = n_titles(whole.frame, has_header, expected or ())
    rows, cells = whole.rows[start:], whole.frame[start:]
    lone = above[-1][0] if above and len(above[-1]) == 1 and has_header is not False else ""
    if folded(lone) in map(folded, expected or ()) and not _starts_with_header(cells, expected):
        names = ["", lone] if len(cells) > 2 and _has_row_names(cells, 1) else [lone]
        return under_names(grid, column_names(names, name), has_header=True)
    if has_header is None:
        has_header = _starts_with_header(cells, expected)
        if above and not has_header and 2 <= len(above[-1]) >= cells.width / 2:
            table = whole.from_row(start)
            table.rename(column_names(_widened_header(above[-1], table), name))
            return table
    if start + len(above):
        notice(f"Skipped {counted(start + len(above), 'line')} above the table in {name}.")
    if n_empty := rows[-1] - rows[0] + 1 - len(rows):
        notice(f"Skipped {counted(n_empty, 'empty row')} within {name}.")
    table = dataclasses.replace(whole.from_row(start + has_header), has_header=has_header)
    names = column_names(cells.row(0) if has_header else [None] * cells.width, name)
    table.rename(names)
    return without_total(_without_repeats(table), is_whole=True)


def under_names(grid: Grid, names: list[str], has_header: bool) -> Table:
    """Rows whose names are already known, such as a later block of a file."""
    table = grid.as_one_column() if len(names) == 1 < grid.table.frame.width else grid.table
    table = dataclasses.replace(_without_empty_rows(table), has_header=has_header)
    table.rename(names)
    if n_empty := len(grid.table.frame) - len(table.frame):
        notice(
            f"Skipped {counted(n_empty, 'empty row')} of {table.name}, after row "
            f"{grid.table.rows[0]}."
        )
    return without_total(_without_repeats(table), is_whole=False)


def _without_empty_rows(table: Table) -> Table:
    if not (table.frame.width and all(column.null_count() for column in table.frame)):
        return table
    return table.keep(table.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())


def _without_repeats(table: Table) -> Table:
    """Files that were joined end to end repeat their header."""
    names = [name for position, name in enumerate(table.frame.columns, 1) if name != str(position)]
    if not table.has_header or len(names) < 2 or any(map(looks_numeric, names)):
        return table
    is_repeat = table.frame[names[0]].eq_missing(names[0])
    for name in names[1 : 20 if is_repeat.any() else 1]:
        is_repeat &= table.frame[name].eq_missing(name)
    if not is_repeat.any():
        return table
    notice(f"Skipped {counted(int(is_repeat.sum()), 'repeat')} of the header in {table.name}.")
    return table.keep(~is_repeat)


def _widened_header(header: list[str], table: Table) -> list[str]:
    """A header may lack cells for rows' trailing separators, or for the row names that R writes."""
    frame, n_lacking = table.frame, table.frame.width - len(header)
    if n_lacking > 0 and not any(column.count() for column in frame[:, len(header) :]):
        return header + [""] * n_lacking
    if _has_row_names(frame, len(header)):
        return ["", *header]
    raise ValueError(
        f"{table.name}, line {table.rows[0]}: this row has {frame.width} cells, but the line above "
        f"has {len(header)}. Give the header a name for every column."
    )


def _has_row_names(frame: pl.DataFrame, n_names: int) -> bool:
    numbers = pl.int_range(1, len(frame) + 1, eager=True).cast(str)
    return frame.width == n_names + 1 and (frame[:, 0] == numbers).all()


def _starts_with_header(cells: pl.DataFrame, expected: Sequence[str] | None) -> bool:
    wanted, looks_like_data = {*map(folded, expected or ())}, expected is None
    names = [folded(cell or "") for cell in cells.row(0)]
    n_found = len(wanted.intersection(names))
    # Names may be numbers: years, wavelengths, or the positions that pandas writes.
    if n_found > max(1, len(wanted) / 2) or (
        cells.width > 2 and names == [*map(str, range(cells.width))]
    ):
        return True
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


def column_names(header: Sequence[str | None], name: str) -> list[str]:
    """A column without a name is known by its position."""
    names = [(cell or "").strip() or str(position) for position, cell in enumerate(header, 1)]
    if len(set(names)) < len(names):
        repeated = next(each for index, each in enumerate(names) if each in names[:index])
        raise ValueError(f"{name} has two columns named {shown(repeated)!r}. Rename one of them.")
    if patterns := [each for each in names if each == "*" or each[0] + each[-1] == "^$"]:
        raise ValueError(f"{name}: a column cannot be named {shown(patterns[0])!r}. Rename it.")
    return names
