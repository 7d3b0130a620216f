"""Reads a table's columns as numbers or dates, settling how the file spells them."""

import collections
import functools
import operator
from collections.abc import Callable

import polars as pl

from stumpwise.cli.messages import shown
from stumpwise.cli.options import DATE_ORDERS
from stumpwise.cli.tables import dates, numbers
from stumpwise.cli.tables.table import Table, folded

_PARSERS: dict[str, Callable[[pl.Series, str], pl.Series]] = {
    "decimal": numbers.written_numbers,
    "dates": dates.written_dates,
}
_WORTH_SAMPLING = 5000
_DOUBTS = {
    "decimal": "could have decimals or thousands. Name the decimal mark: --decimal . or ,",
    "dates": "could start with the {}. Say which with {}.",
}
# Known in training, and to a model of whole numbers. Other models take 1.234 for a fraction.
DOUBTS_POINTS = {"points": "doubtful"}


class Reader:
    """A cell such as 1,234 or 01/02/2024 can be read in two ways.

    An option settles that; else other cells of its column; else other columns; else the file that
    the model was trained on. `settled` gathers the answers, and each column's unit.
    """

    def __init__(self, table: Table, given: dict[str, str | None], known: dict[str, str]) -> None:
        self.table, self.given, self.known = table, given, known
        self._answers: dict[str, dict[str, str]] = collections.defaultdict(dict)  # By column.

    @property
    def settled(self) -> dict[str, str]:
        """The same in whatever order threads read the columns."""
        by_column = (self._answers.get(name, {}) for name in self.table.frame.columns)
        return {kind: choice for answers in by_column for kind, choice in answers.items()}

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Floats, with null for gaps and for whatever is not a number."""
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64, strict=False)
        plain = self.table.floats.get_column(cells.name, default=None)
        if plain is None or plain.null_count() > cells.null_count():
            plain = numbers.plain_numbers(cells)
        if plain is None and (values := self._with_commas(cells)) is not None:
            return values
        if plain is None:
            plain = numbers.plain_numbers(cells := numbers.without_gaps(cells))
        is_doubtful = not self.table.writes_points and self._may_be_thousands(cells)
        if plain is not None and self.given["decimal"] != "," and not is_doubtful:
            return _without_nan(plain)
        self._settle_unit(cells)
        is_usual = plain is not None and not DOUBTS_POINTS.items() <= self.known.items()
        return self._either(cells, "decimal", "." if is_usual else None)

    def dates(self, cells: pl.Series) -> pl.Series:
        """Seconds, with null for gaps and for whatever is not a date."""
        if cells.dtype.is_temporal() and cells.dtype != pl.Duration:
            return cells.dt.epoch("us") / 1e6
        cells = numbers.without_gaps(cells.cast(pl.String))
        if not self.given["dates"] and (plain := dates.plain_moments(cells)) is not None:
            return plain
        return self._either(self._zoned(cells), "dates")

    def _zoned(self, cells: pl.Series) -> pl.Series:
        """Beside CDT, here or in training, CST is Chicago's and not China's."""
        if "CST" not in self.known and not cells.str.contains("CDT", literal=True).any():
            return cells
        self._answers[cells.name]["CST"] = chicago = "-06:00"
        return cells.str.replace("CST", chicago, literal=True)

    def _with_commas(self, cells: pl.Series) -> pl.Series | None:
        """A short cut for plain numbers with decimal commas, in a tenth of the time."""
        if self.given["decimal"] == ".":
            return None
        values = numbers.comma_numbers(cells)
        if values is None and cells.head(100).str.contains(",", literal=True).any():
            values = numbers.comma_numbers(numbers.without_gaps(cells))
        if values is None:
            return None
        self._answers[cells.name]["decimal"] = ","
        return _without_nan(values)

    @staticmethod
    def _may_be_thousands(cells: pl.Series) -> bool:
        for part in (cells.head(100), cells):
            if not part.str.contains(r"^[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d{1,3})$").all():
                return False
        return bool(cells.str.contains(".", literal=True).any())

    def _settle_unit(self, cells: pl.Series) -> None:
        # Should the sample miss a second unit, neither is taken off, and those cells are strays.
        units, key = numbers.units_of(cells.drop_nulls().head(1000)), f"unit of {cells.name}"
        if len(units) == 1:
            self._answers[cells.name][folded(key)] = unit = units[0]
            if not {*(known := self.known.get(folded(key), unit)).split()} & {*unit.split()}:
                raise self.table.fault(
                    cells,
                    ~cells.str.contains(r"^[-+.,\d]+$") & cells.str.contains(r"\d"),
                    f"is in {shown(unit)}, but the model knows this column in {shown(known)}.",
                )

    def _readings(self, cells: pl.Series, kind: str) -> dict[str, pl.Series]:
        """The ways of reading that make sense of the most cells."""
        options, parse = [".", ","], _PARSERS[kind]
        if kind == "dates":
            if dates.have_whole_years_first(cells):
                return dict.fromkeys(DATE_ORDERS, parse(cells, "dmy"))
            with_years = self.known.get(kind) == "ymd" or dates.may_start_with_years(cells)
            options = list(DATE_ORDERS)[: 2 + with_years]
        if len(cells) > _WORTH_SAMPLING:  # A way that fails here loses to any that never does.
            sample = cells.gather_every(len(cells) // 1000).drop_nulls()
            likely = [each for each in options if not parse(sample, each).has_nulls()]
            if len(likely) == 1 and (values := parse(cells, *likely)).count() == cells.count():
                return {likely[0]: values}
        readings = {option: parse(cells, option) for option in options}
        most = max(each.count() for each in readings.values())
        return {option: each for option, each in readings.items() if each.count() == most}

    def _either(self, cells: pl.Series, kind: str, usual: str | None = None) -> pl.Series:
        if choice := self.given[kind]:
            self._answers[cells.name][kind] = choice
            return _PARSERS[kind](cells, choice)
        readings = self._readings(cells, kind)
        (choice, one), *others = readings.items()
        if others:
            differs = functools.reduce(operator.or_, (one.ne_missing(each) for _, each in others))
            if not differs.any():
                return one
            hints = (self._elsewhere[kind], self.known.get(kind), usual)
            if not (choice := next((each for each in hints if each in readings), None)):
                if 2 * one.count() < cells.count():
                    return one  # It is not a column of this kind at all.
                parts = " or the ".join(DATE_ORDERS.get(each, "") for each in readings)
                flags = " or ".join(f"--dates {each}" for each in readings)
                raise self.table.fault(cells, differs, _DOUBTS[kind].format(parts, flags))
        self._answers[cells.name][kind] = choice
        return readings[choice]

    @functools.cached_property
    def _elsewhere(self) -> dict[str, str | None]:
        """The spellings that the file's unambiguous columns agree on."""
        found: dict[str, set[str]] = {"decimal": set(), "dates": set()}
        for column in self.table.frame.head(5000).select(pl.col(pl.String))[:, :200]:
            cells = numbers.without_gaps(column)
            kind = "dates" if dates.may_hold_dates(cells) else "decimal"
            cells = self._zoned(cells) if kind == "dates" else cells
            (choice, values), *others = self._readings(cells, kind).items()
            if not others and values.count() == cells.count():
                found[kind].add(choice)
        return {
            kind: choices.pop() if len(choices) == 1 else None for kind, choices in found.items()
        }


def _without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if values.is_nan().any() else values
