"""Reads a table for a model that is already trained, matching its columns and labels."""

import argparse
from collections.abc import Collection, Iterator
from typing import Any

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
from stumpwise.cli.tables.dates import on_day_of
from stumpwise.cli.tables.numbers import SURELY_MISSING, without_gaps
from stumpwise.cli.tables.reading import TableFiles, read_table
from stumpwise.cli.tables.roles import composed, loosely, read_as
from stumpwise.cli.tables.table import Table
from stumpwise.data.columns import DATE, MAX_LEVELS, level_text
from stumpwise.data.names import no_such_column
from stumpwise.estimators.targets import MAX_CLASSES


def _names(model: Any, options: argparse.Namespace) -> tuple[list[str], Any, list[str] | None]:
    """The training table's columns, its target, and what a header would hold."""
    names = [name for name, _ in model._notes.get("roles", [])] or _feature_names(model)
    target = getattr(options, "target", None) or model._notes.get("target")
    expected = [*names, target] if target else names
    return names, target, expected if model._notes.get("has_header", True) else None


def read_for_model(model: Any, path: str, options: argparse.Namespace) -> Table:
    return _named(model, read_table(path, options, _names(model, options)[2]), options)


def blocks_for_model(model: Any, options: argparse.Namespace) -> Iterator[Table]:
    tables = TableFiles(options.data, options).tables(
        _names(model, options)[2], vars(options).pop("ahead", None)
    )
    return (_named(model, table, options) for table in tables)


def _named(model: Any, table: Table, options: argparse.Namespace) -> Table:
    """The table, with names given to its columns if it has no header."""
    names, target, _ = _names(model, options)
    if not table.has_header and names:
        without_target = [name for name in names if name != target]
        for known in (names, without_target, _feature_names(model)):
            if len(known) == table.frame.width:
                table.rename(known)
                if model._notes.get("has_header", True):
                    notice(
                        f"{table.name} has no header; its columns are taken to be {listed(known)}."
                    )
                break
        else:
            if "roles" in model._notes or table.frame.width != len(names) + 1:
                raise ValueError(
                    f"{table.name} has no header and {counted(table.frame.width, 'column')}, but "
                    f"the model's table had {len(names)}."
                )
    return table


def _feature_names(model: Any) -> list[str]:
    return list(getattr(model, "feature_names_in_", []))


def model_features(
    model: Any,
    table: Table,
    options: argparse.Namespace,
    others: list[str],
    spelling: dict[str, str] | None = None,
) -> Any:
    """The model's columns, each read as the model's type. `others` are known not to be features.

    `spelling` holds how the file's earlier blocks wrote numbers and dates, and gains this one's.
    """
    schema, names = model._schema, _feature_names(model)
    if names:
        found = [table.find(name) for name in names]
        if lacking := [name for name, each in zip(names, found, strict=True) if each is None]:
            spare = [name for name in table.frame.columns if name not in found + others]
            more = f" It also lacks {listed(lacking[1:])}." if lacking[1:] else ""
            raise ValueError(
                f"{table.name}: the model needs {lacking[0]!r}, "
                f"{no_such_column(lacking[0], spare)}{more}"
            )
    else:
        found = [name for name in table.frame.columns if name not in others]
        if len(found) != len(schema.kinds):
            raise ValueError(
                f"The model has no column names, so {table.name} must have exactly its "
                f"{len(schema.kinds)} columns, not {len(found)}."
            )
    spelling = {} if spelling is None else spelling
    reader = make_reader(table, options, model._notes.get("spelling", {}) | spelling)
    roles = dict(model._notes.get("roles", []))
    trees, cells = model._boosted.members, [table.frame[str(column)] for column in found]

    def read(index: int) -> pl.Series:
        name = names[index] if names else str(index)
        role = roles.get(name, schema.kinds[index])
        values = read_as(reader, cells[index], role, schema.levels.get(index, ()))
        if role == DATE:
            values = on_day_of(values, trees.threshold[trees.feature == index])
        return values.alias(name)

    columns = map_columns(read, range(len(cells)), len(table.frame), options.n_jobs)
    for index, levels in schema.levels.items():
        _notice_new_categories(table, cells[index], columns[index], levels)
    for kind, choice in reader.settled.items():
        if spelling.setdefault(kind, choice) != choice and kind in ("decimal", "dates"):
            raise ValueError(
                f"{table.name}: rows from {table.rows[0]} on need --{kind} {choice}, but earlier "
                f"ones were read with --{kind} {spelling[kind]}. Give the option that is right."
            )
    return pl.DataFrame(columns) if names else pl.DataFrame(columns).to_numpy()


def _notice_new_categories(
    table: Table, cells: pl.Series, values: pl.Series, levels: Collection[str]
) -> None:
    """`values` are the cells as they were read, with null for what is not a known category."""
    if cells.dtype != pl.String or not levels:
        return
    n_known = values.head(1000).count()
    n_cells = without_gaps(cells.head(1000), SURELY_MISSING).count()
    # A model with all the categories that it can hold may never have known most of the column.
    if 2 * n_known < n_cells and (len(levels) < MAX_LEVELS or (n_cells > 500 and not n_known)):
        notice(
            f"Most of {shown(values.name)!r} in {table.name} is new to the model, and counts as "
            f"missing. The model knows {listed(levels, 5)}."
        )


def read_for_scoring(model: Any, path: str, options: argparse.Namespace) -> Dataset:
    return scoring_data(model, read_for_model(model, path, options), options)[1]


def scoring_data(model: Any, table: Table, options: argparse.Namespace) -> tuple[Table, Dataset]:
    """The rows that can be scored. Labels become class positions, or -1 if they are new."""
    notes, is_training = model._notes, options.command == "train"
    wanted = notes.get("target") if is_training or not options.target else options.target
    if wanted is None:
        raise ValueError("This model does not record its target column. Name it with --target.")
    target = table.column(wanted, "the target")
    weight = table.find(notes["weight"]) if "weight" in notes else None
    if not is_training and options.weight:
        weight = table.column(options.weight, "--weight")
    is_classifier = hasattr(model, "classes_")
    table = answered_rows(
        table, table.frame[target], "classification" if is_classifier else "regression"
    )
    reader = make_reader(table, options, notes.get("spelling", {}))
    cells = table.frame[target]
    y = (
        _known_labels(table, composed(cells), model.classes_)
        if is_classifier
        else measurements(reader, cells)
    )
    X = model_features(model, table, options, [target, weight or target])
    weights = row_weights(reader, weight)
    if weights is None:
        return table, Dataset(X, y)
    return table.keep(pl.Series(weights > 0)), Dataset(X, y, weights).take(weights > 0)


def label_position(label: Any, classes: NDArray[Any]) -> int:
    """The class that a label spells: exactly, or else as the only one like it. -1 if none."""
    texts = [level_text(each) for each in classes.tolist()]
    if level_text(label) in texts:
        return texts.index(level_text(label))
    alike = [i for i, text in enumerate(texts) if loosely(text) == loosely(level_text(label))]
    return alike[0] if len(alike) == 1 else -1


def _known_labels(table: Table, cells: pl.Series, classes: NDArray[Any]) -> NDArray[Any]:
    distinct = cells.unique().sort().head(2 * MAX_CLASSES)
    positions = [label_position(label, classes) for label in distinct]
    unknown = [label for label, position in zip(distinct, positions, strict=True) if position < 0]
    if len(unknown) == len(distinct):
        raise ValueError(
            f"{table.name}: {cells.name!r} holds {listed(unknown, 4)}, but the model's classes are "
            f"{listed(classes)}."
        )
    if unknown:
        notice(
            f"The model never saw {listed(unknown)} in {cells.name!r}; those rows count as "
            "mistakes."
        )
    return cells.replace_strict(distinct, positions, default=-1).to_numpy()
