"""Rows that share an id, such as a patient's visits, are held out together."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.messages import notice, shown
from stumpwise.cli.tables.numbers import without_gaps
from stumpwise.cli.tables.roles import HIDDEN_INDEX

_LEAST_GROUPS = 10
_MOST_DISTINCT = 0.9  # With more, the few repeats are slips or chance.


def shared_id(ids: Iterable[pl.Series]) -> str | None:
    """Of the ids that rows share, the name of the widest: a patient's rather than a visit's."""
    shares = {}
    usable = (e for e in ids if not (e.dtype.is_nested() or HIDDEN_INDEX.fullmatch(e.name)))
    for cells in map(_known, usable):
        if _LEAST_GROUPS <= (n := cells.drop_nulls().n_unique()) < _MOST_DISTINCT * cells.count():
            shares[cells.name] = n + cells.null_count()
    if not shares:
        return None
    name = min(shares, key=shares.__getitem__)
    notice(
        f"Rows share values of the id {shown(name)!r}, so each value's rows are held out together. "
        "--drop that column to ignore it, or name another with --group."
    )
    return name


def groups_of_ids(ids: pl.Series, X: pl.DataFrame) -> NDArray[Any]:
    """A row without an id is a group with its equals alone."""
    if (known := _known(ids)).has_nulls():
        known = known.fill_null("\0" + row_hashes(X).cast(pl.String))
    return known.to_numpy()


def row_hashes(X: pl.DataFrame) -> pl.Series:
    return X.cast(dict.fromkeys(X.select(pl.exclude(pl.Float64)).columns, pl.String)).hash_rows()


def as_text(ids: pl.Series) -> pl.Series:
    """Parquet may hold a UUID as bytes."""
    return ids.bin.encode("hex") if ids.dtype == pl.Binary else ids.cast(pl.String)


def _known(ids: pl.Series) -> pl.Series:
    return without_gaps(as_text(ids))
