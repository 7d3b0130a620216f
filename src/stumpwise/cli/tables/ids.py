"""Tells the columns that only name rows or their owners from those that describe them."""

import re

import polars as pl

HIDDEN_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # As frames are saved.
_ENTITY = (
    r"(?:patient|subject|person|participant|student|employee|member|customer|client|user|account"
    r"|household|patienten|kunden)"
)
_SURE_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)\.?$)|[^\WA-Z]I[dD]$|(?:患者|顧客|会員|社員)番号$"
    rf"|(?i:{_ENTITY}[\W_]?(?:id|key|no|nr|num|number|nummer)\.?$|^id[\W_]?{_ENTITY}$)"
)
ID_NAME = re.compile(
    _SURE_ID_NAME.pattern + r"|(?i:(?:^|[\W_])(?:key|idx|no|nr)\.?$|^id[\W_]|^(?:index|row)$)|番号$"
)
_CLOCK_NAME = re.compile(r"(?i)(?:^|[\W_])(?:year|month|week|day|hour|time|age)s?(?:$|[\W_])")
LEAST_ID_ROWS, _MOST_ROWS_PER_ENTITY = 20, 10


def names_entities(name: str, n_distinct: int, n_cells: int) -> bool:
    """Whether it is the id of, say, patients with a few rows each: too few to learn from."""
    is_thin = n_distinct >= max(LEAST_ID_ROWS, n_cells / _MOST_ROWS_PER_ENTITY)
    return is_thin and bool(_SURE_ID_NAME.search(name))


def counts_rows(cells: pl.Series, values: pl.Series) -> bool:
    """Whether numbers only tell rows apart: by their name, or by counting up without gaps."""
    name, n, head = values.name, values.count(), values.drop_nulls().head(100)
    may_repeat = _SURE_ID_NAME.search(name)
    if n < max(LEAST_ID_ROWS, 0 if may_repeat else 0.9 * len(values)) or (head % 1 != 0).any():
        return False
    is_named = ID_NAME.search(name)
    if (head.n_unique() < 0.9 * len(head) and not is_named) or (values % 1 != 0).any():
        return False
    if is_named:
        n_distinct = cells.filter(values.is_not_null()).n_unique()  # Floats merge long numbers.
        return names_entities(name, n_distinct, n) if may_repeat else n_distinct >= 0.9 * n
    if _CLOCK_NAME.search(name):
        return False
    values = values.drop_nulls()
    return bool((values.diff().drop_nulls() == 1).mean() > 0.9) and values.n_unique() == n  # type: ignore[operator]
