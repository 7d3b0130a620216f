"""Rows that share an id, such as a patient's visits, are held out together."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.messages import listed, notice, shown
from stumpwise.cli.tables.ids import HIDDEN_INDEX
from stumpwise.cli.tables.numbers import without_gaps

_LEAST_GROUPS = 10
_LEAST_REPEATS = 0.1  # Of the rows. Fewer are slips or chance.


def shared_id(ids: Iterable[pl.Series], target: pl.Series, sampled: float) -> str | None:
    """The name of the id to hold rows out by. The rows are the `sampled` share of their table."""
    usable = (e for e in ids if not (e.dtype.is_nested() or HIDDEN_INDEX.fullmatch(e.name)))
    shared = [each for each in map(_known, usable) if _is_shared(each, sampled)]
    if not shared:
        return None
    shared.sort(key=lambda each: each.n_unique() + each.null_count())
    widest = [
        each
        for place, each in enumerate(shared)
        if not any(_lies_within(each, wider) for wider in shared[:place])
    ]
    if len(widest) > 1:
        widest.sort(key=lambda each: _disagreement(each, target))
    name, *others = (each.name for each in widest)
    notice(
        f"Rows share values of the id {shown(name)!r}, so each value's rows are held out together. "
        "--drop that column to ignore it, or name another with --group."
    )
    if others:
        notice(f"Values of {listed(others)} are still on both sides, as they cut across it.")
    return name


def _is_shared(ids: pl.Series, sampled: float) -> bool:
    """A sample shows a repeat only if it has both rows."""
    n = ids.drop_nulls().n_unique()
    return n >= _LEAST_GROUPS and ids.count() - n > _LEAST_REPEATS * sampled * ids.count()


def _lies_within(narrow: pl.Series, wide: pl.Series) -> bool:
    """As visits do within patients."""
    pairs = pl.DataFrame([narrow, wide]).drop_nulls(narrow.name).unique()
    return len(pairs) == pairs[narrow.name].n_unique()


def _disagreement(ids: pl.Series, target: pl.Series) -> float:
    """How much the target differs between rows of one id. The less, the more they give away."""
    rows = pl.DataFrame({"id": ids, "y": target.rank("dense").cast(float)}).drop_nulls()
    return float(rows.select(pl.col("y").diff().over("id").abs().mean()).item())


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
