"""Help with a column name that is not there."""

import difflib
from typing import Any


def no_such_column(name: Any, names: list[Any]) -> str:
    """The end of a sentence about a column that is not there."""
    by_folded = {str(each).casefold(): each for each in names}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, 1, 0.5)
    return "but there is no such column." + (
        f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    )
