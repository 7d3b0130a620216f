"""Guesses what each column is for, and reads it as that."""

import re
from collections.abc import Collection

import polars as pl

from stumpwise.cli.tables import dates, ids, numbers
from stumpwise.cli.tables.spelling import Reader
from stumpwise.data.columns import BOOLEAN, CATEGORY, DATE, NUMBER, TEXT, tidy_text
from stumpwise.data.text import is_prose

ID, EMPTY = "id", "empty"
_AMOUNT = r"^[^\p{L}\d]{0,5}\d+(?:[,. ]\d{3})*[.,]\d+\D{0,6}$"
_MOST_WORDS_CODED = 10_000  # Up to so many, codes are cheaper than text to split and to encode.


def guess_role(reader: Reader, cells: pl.Series, is_named: bool) -> tuple[str, pl.Series]:
    """The role, and the column read for it. A stray word among numbers is an error."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise ValueError(
            f"{reader.table.name}: column {cells.name!r} holds {cells.dtype}. Leave it out with "
            "--drop."
        )
    if cells.count() <= (0 if is_named else 0.02 * len(cells)):
        return EMPTY, cells
    if ids.HIDDEN_INDEX.fullmatch(cells.name):
        return ID, cells.cast(pl.String)
    if cells.dtype != pl.String:
        is_date = cells.dtype in (pl.Date, pl.Datetime)
        role = DATE if is_date else BOOLEAN if cells.dtype == pl.Boolean else NUMBER
        values = read_as(reader, cells, role)
        return ID if role == NUMBER and ids.counts_rows(cells, values) else role, values
    for role, may_hold, parse in (
        (DATE, dates.may_hold_dates, reader.dates),
        (NUMBER, numbers.may_hold_numbers, reader.numbers),
    ):
        if may_hold(cells):
            values = parse(cells)
            is_stray = _strays(cells, values)
            if not is_stray.any():
                return (
                    ID if role == NUMBER and ids.counts_rows(cells, values) else role
                ) if values.count() else EMPTY, values
            if role == NUMBER and ids.names_entities(cells.name, cells.n_unique(), cells.count()):
                return ID, cells
            if _are_slips(cells.filter(is_stray), values):
                problem = (
                    f"is not a {role}, as the rest are. Mend it, or use --categorical or --drop."
                )
                raise reader.table.fault(cells, is_stray, problem)
    distinct = cells.drop_nulls().unique()
    if len(distinct) < 20 and numbers.spells_truth(
        numbers.without_gaps(distinct, numbers.SURELY_MISSING).drop_nulls()
    ):
        return BOOLEAN, read_as(reader, cells, BOOLEAN)
    if is_prose(distinct, cells.count()):
        return TEXT, cells
    if len(distinct) == cells.count() >= ids.LEAST_ID_ROWS:
        if not ids.ID_NAME.search(cells.name) and distinct.head(1000).str.contains(_AMOUNT).all():
            problem = (
                "looks like an amount, but the column mixes units or has ones that are not "
                "understood. Make it plain numbers, or leave it out with --drop."
            )
            raise reader.table.fault(cells, cells.is_not_null(), problem)
        return ID, cells
    if ids.names_entities(cells.name, len(distinct), cells.count()):
        return ID, cells
    return CATEGORY, read_as(reader, cells, CATEGORY)


def _are_slips(strays: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that were not read are out of place, rather than a sign of codes."""
    n_strays, n, n_values = len(strays), values.count(), values.n_unique()
    is_amounts = n_values > 20 and (n_strays <= 0.1 * n or (values % 1 != 0).any())
    are_placeholders = n_values > 50 and strays.n_unique() <= 3  # TBD, or MySQL's 0000-00-00.
    is_rare = n_strays <= max(1, 0.01 * n)
    return n >= max(4, n_strays) and (is_rare or is_amounts or are_placeholders)


def _strays(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Which cells are neither read nor gaps."""
    is_stray = values.is_null() & cells.is_not_null()
    if is_stray.any() and cells.dtype == pl.String:
        strays = numbers.without_gaps(cells.filter(is_stray).unique()).drop_nulls()
        is_stray &= cells.is_in(strays.implode()) if len(strays) else False
    return is_stray


def read_as(reader: Reader, cells: pl.Series, role: str, levels: Collection[str] = ()) -> pl.Series:
    """`levels` are a model's categories, which are never taken for gaps."""
    if role == TEXT:
        return cells.cast(pl.String)
    if role == CATEGORY:
        return _categories(cells, levels) if cells.dtype == pl.String else cells
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    values = (
        reader.dates(cells)
        if role == DATE
        else reader.numbers(cells)
        if role == NUMBER or cells.dtype != pl.String
        else numbers.truth_values(cells)
    )
    if not _strays(cells, values).any():
        return values
    if role != DATE and cells.dtype == pl.String:
        values = values.fill_null(
            numbers.truth_values(cells) if role == NUMBER else reader.numbers(cells)
        )
    if (is_stray := _strays(cells, values)).any():
        raise reader.table.fault(
            cells, is_stray, f"is not a {'yes or a no' if role == BOOLEAN else role}."
        )
    return values


def _categories(cells: pl.Series, levels: Collection[str]) -> pl.Series:
    if any(not level.strip() for level in levels):  # As after pandas' fillna("").
        cells = cells.fill_null("")
    distinct = cells.drop_nulls().unique()
    if not composed(distinct).equals(distinct):
        cells, distinct = composed(cells), composed(distinct).unique()
    if levels:
        meant: dict[object, str | None] = {}
        for level in levels:  # A spelling that could mean two levels means neither.
            meant[loosely(level)] = None if loosely(level) in meant else level
        known = set(levels)
        renamed = {each: meant.get(loosely(each)) for each in distinct if each not in known}
    else:
        gaps = distinct.filter(numbers.without_gaps(distinct, numbers.SURELY_MISSING).is_null())
        # NA is Namibia, or North America; all the more where gaps are written in another way.
        code, least = ("^[A-Z]{2,5}$", 2) if cells.has_nulls() else ("^[A-Z]{2,4}$", 3)
        are_codes = len(distinct) >= least and distinct.str.contains(code).all()
        renamed = {each: None for each in gaps if not are_codes}
    if len(distinct) > _MOST_WORDS_CODED:
        return cells.replace(renamed) if renamed else cells
    names = distinct.replace(renamed) if renamed else distinct
    coded = names.cast(pl.Enum(names.drop_nulls().unique()))
    return coded.gather(cells.cast(pl.Enum(distinct)).to_physical())


def composed(cells: pl.Series) -> pl.Series:
    """Text with one spelling for each accented letter; macOS and Windows write them differently."""
    is_plain = cells.dtype != pl.String or cells.str.len_bytes().equals(cells.str.len_chars())
    return cells if is_plain else cells.str.normalize("NFC")


def loosely(level: str) -> object:
    """The same for 1 and 1.0, and for true and TRUE, as another program may write them."""
    level = tidy_text(level)
    is_number = re.fullmatch(r"-?\d{1,15}(\.\d+)?([eE][-+]\d\d)?", level)
    return float(level) if is_number else level.casefold()
