"""Features and conditions in the user's own column names, categories and words."""

import dataclasses
import datetime
import functools
from collections.abc import Sequence

import numpy as np

from stumpwise.data.columns import BOOLEAN, DATE
from stumpwise.data.schema import Schema


@dataclasses.dataclass(frozen=True)
class Names:
    schema: Schema
    columns: Sequence[str]

    @functools.cached_property
    def _terms(self) -> list[tuple[int, str]]:
        return [(column, term) for column, terms in self.schema.terms.items() for term in terms]

    def term(self, feature: int) -> tuple[int, str] | None:
        """The text column and the term, if the feature is one."""
        return self._terms[feature - len(self.columns)] if feature >= len(self.columns) else None

    def feature(self, feature: int) -> str:
        term = self.term(feature)
        return f'"{term[1]}" in {self.columns[term[0]]}' if term else self.columns[feature]

    def is_yes_or_no(self, feature: int) -> bool:
        return feature >= len(self.columns) or self.schema.kinds[feature] == BOOLEAN

    def value(self, feature: int, value: float) -> str:
        if np.isnan(value):
            return "missing or other" if feature in self.schema.levels else "missing"
        if feature in self.schema.levels:
            return self.schema.levels[feature][int(value)]
        if self.is_yes_or_no(feature):
            return "yes" if value > 0.5 else "no"
        if self.schema.kinds[feature] == DATE and abs(value) < 6e10:
            moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        return f"{value:.13g}"  # Short of the digits that only show rounding.

    def interval(self, feature: int, low: float, high: float) -> str:
        """The values above `low`, up to and including `high`."""
        if low == -np.inf and high == np.inf:
            return "any value"
        if self.is_yes_or_no(feature):
            return "no" if low < 0 else "yes"
        over, up_to = f"over {self.value(feature, low)}", f"up to {self.value(feature, high)}"
        return up_to if low == -np.inf else over if high == np.inf else f"{over}, {up_to}"
