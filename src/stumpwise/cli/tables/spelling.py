"""Reads a table's columns as numbers or dates, settling how the file spells them."""

import functools
from collections.abc import Callable

import polars as pl

from stumpwise.cli.tables import dates, numbers
from stumpwise.cli.tables.table import Table

_OPTIONS = {"decimal": (".", ","), "dates": ("dmy", "mdy")}
_DOUBTS = {
    "decimal": "could have decimals or thousands. Name the decimal mark: --decimal . or ,",
    "dates": "could be day first or month first. Say which with --dates dmy or --dates mdy.",
}


class Reader:
    """A cell such as 1,234 or 01/02/2024 can be read in two ways.

    An option settles that; else other cells of its column; else other columns; else the file that
    the model was trained on. `settled` gathers the answers.
    """

    def __init__(self, table: Table, given: dict[str, str | None], known: dict[str, str]) -> None:
        self.table, self.given, self.known = table, given, known
        self.settled: dict[str, str] = {}

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Floats, with null for gaps and for whatever is not a number."""
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64, strict=False)
        plain = self.table.floats.get_column(cells.name, default=None)
        if plain is None or plain.null_count() > cells.null_count():
            plain = numbers.plain_numbers(cells)
        if plain is None:
            plain = numbers.plain_numbers(cells := numbers.without_gaps(cells))
        is_doubtful = not self.table.writes_points and self._may_be_thousands(cells)
        if plain is not None and self.given["decimal"] != "," and not is_doubtful:
            return plain.fill_nan(None)  # type: ignore[no-any-return]
        return self._either(
            cells, "decimal", numbers.written_numbers, None if plain is None else "."
        )

    def dates(self, cells: pl.Series) -> pl.Series:
        """Seconds, with null for gaps and for whatever is not a date."""
        if cells.dtype.is_temporal() and cells.dtype != pl.Duration:
            return cells.dt.epoch("us") / 1e6
        return self._either(
            numbers.without_gaps(cells.cast(pl.String)), "dates", dates.written_dates
        )

    @staticmethod
    def _may_be_thousands(cells: pl.Series) -> bool:
        for part in (cells.head(100), cells):
            if not part.str.contains(r"^[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d{1,3})$").all():
                return False
        return bool(cells.str.contains(".", literal=True).any())

    def _either(
        self,
        cells: pl.Series,
        kind: str,
        parse: Callable[[pl.Series, str], pl.Series],
        usual: str | None = None,
    ) -> pl.Series:
        if choice := self.given[kind]:
            self.settled[kind] = choice
            return parse(cells, choice)
        readings = {option: parse(cells, option) for option in _OPTIONS[kind]}
        one, other = readings.values()
        differs = one.ne_missing(other)
        if not differs.any():
            return one
        choice = _fuller(readings) or self._elsewhere[kind] or self.known.get(kind) or usual
        if choice not in readings:
            if 2 * one.count() < cells.count():
                return one  # It is not a column of this kind at all.
            raise self.table.fault(cells, differs, _DOUBTS[kind])
        self.settled[kind] = choice
        return readings[choice]

    @functools.cached_property
    def _elsewhere(self) -> dict[str, str | None]:
        """The spellings that the file's unambiguous columns agree on."""
        found: dict[str, set[str | None]] = {"decimal": set(), "dates": set()}
        for column in self.table.frame.head(5000).select(pl.col(pl.String))[:, :200]:
            cells = numbers.without_gaps(column)
            kind = "dates" if dates.may_hold_dates(cells) else "decimal"
            parse = dates.written_dates if kind == "dates" else numbers.written_numbers
            readings = {option: parse(cells, option) for option in _OPTIONS[kind]}
            if (choice := _fuller(readings)) and readings[choice].count() == cells.count():
                found[kind].add(choice)
        return {
            kind: choices.pop() if len(choices) == 1 else None for kind, choices in found.items()
        }


def _fuller(readings: dict[str, pl.Series]) -> str | None:
    """The way of reading that makes sense of more cells, if one does."""
    (one, first), (other, second) = readings.items()
    return (
        None
        if first.count() == second.count()
        else one
        if first.count() > second.count()
        else other
    )
