"""A table that has been read: its columns by name or position, and errors about its cells."""

import dataclasses
import re
import unicodedata

import polars as pl

from stumpwise.cli.messages import listed, shown
from stumpwise.data.names import no_such_column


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
    writes_points: bool = False  # Whether 1.234 is sure not to be a thousand and more.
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
        frame, rows = self.frame.filter(chosen), self.rows.filter(chosen)
        return dataclasses.replace(self, frame=frame, rows=rows, floats=floats)

    def from_row(self, first: int) -> "Table":
        frame, rows, floats = self.frame[first:], self.rows[first:], self.floats[first:]
        return dataclasses.replace(self, frame=frame, rows=rows, floats=floats)

    def fault(self, cells: pl.Series, is_bad: pl.Series, problem: str) -> ValueError:
        """An error about the first bad cell."""
        index = is_bad.arg_true()[0]
        value = "an empty cell" if cells[index] is None else repr(shown(cells[index]))
        return ValueError(
            f"{self.name}, row {self.rows[index]}, column {cells.name!r}: {value} {problem}"
        )
