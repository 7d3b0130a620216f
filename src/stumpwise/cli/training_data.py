"""Reads a table to train on: gives each column its role, and chooses the task."""

import argparse
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.dataset import (
    Dataset,
    answered_rows,
    make_reader,
    map_columns,
    measurements,
    row_weights,
)
from stumpwise.cli.messages import counted, listed, notice, shown
from stumpwise.cli.options import ROLE_FLAGS, SPECIAL_FLAGS, flag
from stumpwise.cli.shared_ids import as_text, groups_of_ids, shared_id
from stumpwise.cli.tables import dates, numbers
from stumpwise.cli.tables.roles import ID, composed, guess_role, read_as
from stumpwise.cli.tables.spelling import DOUBTS_POINTS, Reader
from stumpwise.cli.tables.table import Table
from stumpwise.data.columns import BOOLEAN, CATEGORY, DATE, NUMBER, TEXT
from stumpwise.estimators.targets import MAX_CLASSES

FEATURE_ROLES = (NUMBER, BOOLEAN, DATE, CATEGORY, TEXT)
_FLAG_ROLES = {"drop": "dropped", "categorical": CATEGORY, "numeric": NUMBER}
_MOST_NUMBERED_CLASSES = 20
_WHOLE = r"^(?:0|-?[1-9]\d{0,17})$"


def training_data(
    table: Table, options: argparse.Namespace, task: str | None = None, sampled: float = 1.0
) -> tuple[Dataset, dict[str, Any]]:
    """The data, and the notes on it that are saved with the model.

    An excerpt is the `sampled` share of its table.
    """
    if table.frame.width == 1:
        raise ValueError(
            f"{table.name} has one column, so no column is left to learn from. If it should have "
            "more, give --separator, or for a workbook --sheet."
        )
    roles = _given_roles(table, options)
    special = {role: name for name, role in roles.items() if role in ("target", *SPECIAL_FLAGS)}
    target = table.frame[special["target"]]
    task = task or task_of(table, options, target)
    reader = make_reader(answered_rows(table, target, task), options, DOUBTS_POINTS)
    weights = row_weights(reader, special.get("weight"))
    if weights is not None:
        reader, weights = (
            make_reader(reader.table.keep(pl.Series(weights > 0)), options, DOUBTS_POINTS),
            weights[weights > 0],
        )
    frame, features = reader.table.frame, _read_columns(reader, roles, options.n_jobs)
    if (
        len(features) == 1
        and roles[only := next(iter(features))] == ID
        and features[only].dtype.is_float()
    ):
        roles[only] = NUMBER
    used = [values for name, values in features.items() if roles[name] in FEATURE_ROLES]
    if not used:
        left_out = listed(f"{name} ({role})" for name, role in roles.items())
        raise ValueError(f"{table.name} has no column left to learn from: {left_out}.")
    target = frame[target.name]
    y = (
        measurements(reader, target)
        if task == "regression"
        else _new_labels(table, composed(target))
    )
    groups = as_text(frame[special["group"]]).to_numpy() if "group" in special else None
    X, ids = pl.DataFrame(used).rechunk(), (each for each in frame if roles[each.name] == ID)
    answers = pl.Series(y) if task == "regression" else target
    if not special.keys() & {"group", "time"} and (shared := shared_id(ids, answers, sampled)):
        special["group"], groups = shared, groups_of_ids(frame[shared], X)
    data = Dataset(X, y, weights, groups, _times(reader, special.get("time")))
    notes = {"task": task, "roles": [[name, roles[name]] for name in frame.columns], **special}
    amounts = (each.head(1000) for each in used if each.dtype.is_float())
    spelling = {} if any((each % 1 != 0).any() for each in amounts) else DOUBTS_POINTS
    return data, notes | {"spelling": reader.settled | spelling, "has_header": table.has_header}


def _read_columns(
    reader: Reader, roles: dict[str, str], n_jobs: int | None
) -> dict[str, pl.Series]:
    """Those that may be features. `roles` gains a guess for each column that it lacks."""
    table = reader.table

    def read(position: int) -> tuple[str, pl.Series]:
        cells = table.frame.to_series(position - 1)
        if role := roles.get(cells.name):
            return role, read_as(reader, cells, role)
        return guess_role(reader, cells, cells.name != str(position) or not table.has_header)

    names = enumerate(table.frame.columns, 1)
    chosen = [position for position, name in names if roles.get(name, NUMBER) in FEATURE_ROLES]
    found = map_columns(read, chosen, len(table.frame), n_jobs)
    roles |= {values.name: role for role, values in found}
    return {values.name: values for _, values in found}


def _given_roles(table: Table, options: argparse.Namespace) -> dict[str, str]:
    if options.time is not None and options.group is not None:
        raise ValueError("Rows are held out by --time or by --group; give only one of them.")
    flags: dict[str, str] = {}
    for name in ("target", *SPECIAL_FLAGS, *ROLE_FLAGS):
        given = getattr(options, name)
        for wanted in given if isinstance(given, list) else [] if given is None else [given]:
            column = table.column(wanted, flag(name))
            earlier = flags.setdefault(column, name)
            if earlier != name and not (name in ("drop", "id") and earlier != "target"):
                raise ValueError(
                    f"{flag(earlier)} and {flag(name)} both name the column {column!r}."
                )
    return {column: _FLAG_ROLES.get(name, name) for column, name in flags.items()}


def task_of(table: Table, options: argparse.Namespace, target: pl.Series) -> str:
    """Unless it is given: regression, if the target is numbers with fractions or many values."""
    if options.task:
        return str(options.task)
    if target.dtype == pl.Duration:
        return "regression"
    n_distinct = target.drop_nulls().n_unique()
    if target.dtype == pl.String:
        is_numeric = (
            n_distinct > 2
            and numbers.may_hold_numbers(target)
            and not target.str.contains(r"^0\d").any()
        )
    else:
        is_numeric = target.dtype.is_numeric()
    reader = make_reader(table, options, DOUBTS_POINTS)
    values = reader.numbers(target).drop_nulls() if is_numeric else pl.Series([], dtype=pl.Float64)
    n_values = values.n_unique()
    is_varied = n_values > min(_MOST_NUMBERED_CLASSES, max(10, len(values) / 3))
    is_measured = n_values > 2 and (is_varied or (values % 1 != 0).any())
    return "regression" if is_measured else "classification"


def as_whole_numbers(labels: pl.Series) -> pl.Series:
    """1.0 as 1. A program writes the same class both ways, where only some parts have gaps."""
    return labels.str.strip_suffix(".0") if labels.dtype == pl.String else labels


def _new_labels(table: Table, target: pl.Series) -> NDArray[Any]:
    distinct = target.unique()
    if (whole := as_whole_numbers(distinct)).n_unique() < len(distinct) and whole.str.contains(
        _WHOLE
    ).all():
        target, distinct = as_whole_numbers(target), whole.unique()
    if len(distinct) == 1:
        raise ValueError(
            f"{table.name}: every row has the same {target.name!r}, {listed(distinct)}, so there "
            "is nothing to learn."
        )
    if len(distinct) > MAX_CLASSES or len(distinct) == len(target) > _MOST_NUMBERED_CLASSES:
        raise ValueError(
            f"{table.name}: {target.name!r} has {len(distinct):,} different values in "
            f"{len(target):,} rows; the limit is {MAX_CLASSES:,} classes, and some must repeat. "
            "Choose another --target, or --task regression."
        )
    if target.dtype.is_integer() or target.dtype == pl.Boolean:
        return target.to_numpy()
    text, distinct = target.cast(pl.String), distinct.cast(pl.String)
    if distinct.str.contains(_WHOLE).all():  # As written, and in numeric order.
        return text.cast(pl.Int64).to_numpy()
    if gaps := [each for each in distinct if each.casefold() in numbers.SURELY_MISSING]:
        notice(
            f"The label {listed(gaps)} is kept as a class. If it means unknown, empty those cells."
        )
    return distinct.to_numpy()[text.cast(pl.Enum(distinct)).to_physical().to_numpy()]  # type: ignore[no-any-return]


def _times(reader: Reader, name: str | None) -> NDArray[Any] | None:
    if name is None:
        return None
    cells = reader.table.frame[name]
    is_text = cells.dtype == pl.String
    is_date = (
        dates.may_hold_dates(cells) or not numbers.may_hold_numbers(cells)
        if is_text
        else cells.dtype.is_temporal()
    )
    values = read_as(reader, cells, DATE if is_date else NUMBER)
    if values.null_count():
        raise reader.table.fault(cells, values.is_null(), "gives no time, which --time needs.")
    return values.to_numpy()


def tell_roles(data: Dataset, notes: dict[str, Any], is_guess: bool) -> None:
    task, other = (
        notes["task"],
        "regression" if notes["task"] == "classification" else "classification",
    )
    could_differ = is_guess and data.y.dtype.kind in "if"
    notice(
        f"Task: {task} of {shown(notes['target'])!r}, from {counted(len(data.y), 'row')}."
        + f" (--task {other} overrides this.)" * could_differ
    )
    if task == "classification":
        classes, positions = data.labels
        sizes = zip(classes, np.bincount(positions), strict=True)
        notice("  classes: " + listed((f"{shown(label, 40)} ({n:,})" for label, n in sizes), 30))
    titles = {"id": "id, left out", "empty": "empty, left out", "text": "free text"}
    for role in dict.fromkeys(role for _, role in notes["roles"] if role != "target"):
        names = [name for name, each in notes["roles"] if each == role]
        notice(f"  {titles.get(role, role)}: {listed(names, 60)}")
