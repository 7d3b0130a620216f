"""A table's columns, read for training or for a model that is already trained."""

import argparse
import dataclasses
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stumpwise.cli.messages import counted, listed, notice
from stumpwise.cli.options import ROLE_FLAGS, SPECIAL_FLAGS, flag
from stumpwise.cli.tables import dates, numbers
from stumpwise.cli.tables.reading import Table, read_table
from stumpwise.cli.tables.roles import ID, guess_role, loosely, read_as
from stumpwise.cli.tables.spelling import Reader
from stumpwise.data.columns import BOOLEAN, CATEGORY, DATE, NUMBER, TEXT, level_text
from stumpwise.data.schema import no_such_column
from stumpwise.estimators.targets import MAX_CLASSES

FEATURE_ROLES = (NUMBER, BOOLEAN, DATE, CATEGORY, TEXT)
_FLAG_ROLES = {"drop": "dropped", "categorical": CATEGORY, "numeric": NUMBER}
_MOST_NUMBERED_CLASSES = 20


@dataclasses.dataclass
class Dataset:
    X: Any
    y: NDArray[Any]
    weights: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    times: NDArray[Any] | None = None

    def take(self, chosen: NDArray[np.bool_]) -> "Dataset":
        X = self.X.filter(chosen) if isinstance(self.X, pl.DataFrame) else self.X[chosen]
        others = (self.y, self.weights, self.groups, self.times)
        return Dataset(X, *(None if each is None else each[chosen] for each in others))  # type: ignore[arg-type]

    def fit(self, model: Any) -> Any:
        return model.fit(self.X, self.y, self.weights, groups=self.groups, times=self.times)


def _reader(table: Table, options: argparse.Namespace, known: dict[str, str]) -> Reader:
    return Reader(table, {"decimal": options.decimal, "dates": options.dates}, known)


def read_for_training(options: argparse.Namespace) -> tuple[Dataset, dict[str, Any]]:
    """The data, and the notes on it that are saved with the model."""
    table = read_table(options.data, options, [options.target])
    roles = _given_roles(table, options)
    special = {role: name for name, role in roles.items() if role in ("target", *SPECIAL_FLAGS)}
    target = table.frame[special["target"]]
    task = options.task or _guess_task(_reader(table, options, {}), target)
    reader = _reader(_answered_rows(table, target, task), options, {})
    weights = _weights(reader, special.get("weight"))
    if weights is not None:
        reader, weights = (
            _reader(reader.table.keep(pl.Series(weights > 0)), options, {}),
            weights[weights > 0],
        )
    frame, features = reader.table.frame, {}
    for position, cells in enumerate(frame, 1):
        if cells.name not in roles:
            is_named = cells.name != str(position) or not table.has_header
            roles[cells.name], features[cells.name] = guess_role(reader, cells, is_named)
        elif roles[cells.name] in FEATURE_ROLES:
            features[cells.name] = read_as(reader, cells, roles[cells.name])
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
    y = _measurements(reader, target) if task == "regression" else _new_labels(table, target)
    groups = frame[special["group"]].cast(pl.String).to_numpy() if "group" in special else None
    data = Dataset(pl.DataFrame(used), y, weights, groups, _times(reader, special.get("time")))
    notes = {"task": task, "roles": [[name, roles[name]] for name in frame.columns], **special}
    return data, notes | {"spelling": reader.settled, "has_header": table.has_header}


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


def _guess_task(reader: Reader, target: pl.Series) -> str:
    """Regression, if the target is numbers that have fractions or take many values."""
    n_distinct = target.drop_nulls().n_unique()
    if target.dtype == pl.String:
        is_numeric = (
            n_distinct > 2
            and numbers.may_hold_numbers(target)
            and not target.str.contains(r"^0\d").any()
        )
    else:
        is_numeric = target.dtype.is_numeric()
    values = reader.numbers(target).drop_nulls() if is_numeric else pl.Series([], dtype=float)
    n_values = values.n_unique()
    is_varied = n_values > min(_MOST_NUMBERED_CLASSES, max(10, len(values) / 3))
    is_measured = n_values > 2 and (is_varied or (values % 1 != 0).any())
    return "regression" if is_measured else "classification"


def _answered_rows(table: Table, target: pl.Series, task: str) -> Table:
    if target.dtype == pl.String:
        target = numbers.without_gaps(target, numbers.MISSING if task == "regression" else ("?",))
    if not target.count():
        raise ValueError(f"{table.name}: the target column {target.name!r} is empty.")
    if not target.null_count():
        return table
    notice(
        f"Left out {counted(target.null_count(), 'row')} of {table.name} with no {target.name!r}."
    )
    return table.keep(target.is_not_null())


def _measurements(reader: Reader, target: pl.Series) -> NDArray[Any]:
    values = read_as(reader, target, NUMBER)
    if values.is_infinite().any():
        raise reader.table.fault(target, values.is_infinite(), "is not a finite number.")
    return values.to_numpy()


def _new_labels(table: Table, target: pl.Series) -> NDArray[Any]:
    distinct = target.unique()
    if len(distinct) == 1:
        raise ValueError(
            f"{table.name}: every row has the same {target.name!r}, {listed(distinct)}, so there is nothing to learn."
        )
    if len(distinct) > MAX_CLASSES or len(distinct) == len(target) > _MOST_NUMBERED_CLASSES:
        raise ValueError(
            f"{table.name}: {target.name!r} has {len(distinct):,} different values in {len(target):,} rows; the "
            f"limit is {MAX_CLASSES:,} classes, and some must repeat. Choose another --target, or --task regression."
        )
    if target.dtype.is_integer() or target.dtype == pl.Boolean:
        return target.to_numpy()
    text, distinct = target.cast(pl.String), distinct.cast(pl.String)
    if distinct.str.contains(r"^(?:0|-?[1-9]\d{0,17})$").all():  # As written, and in numeric order.
        return text.cast(pl.Int64).to_numpy()
    if gaps := [each for each in distinct if each.casefold() in numbers.SURELY_MISSING]:
        notice(
            f"The label {listed(gaps)} is kept as a class. If it means unknown, empty those cells."
        )
    return distinct.to_numpy()[text.cast(pl.Enum(distinct)).to_physical().to_numpy()]  # type: ignore[no-any-return]


def _weights(reader: Reader, name: str | None) -> NDArray[Any] | None:
    if name is None:
        return None
    cells = reader.table.frame[name]
    values = read_as(reader, cells, NUMBER)
    if (is_bad := ~(values.is_finite() & (values >= 0)).fill_null(False)).any():
        raise reader.table.fault(cells, is_bad, "is not a weight of 0 or more.")
    if not values.sum():
        raise ValueError(f"{reader.table.name}: every weight in {name!r} is 0.")
    return values.to_numpy()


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


def read_for_model(model: Any, path: str, options: argparse.Namespace) -> Table:
    """A table, with names given to its columns if it has no header."""
    names = [name for name, _ in model._notes.get("roles", [])] or _feature_names(model)
    target = getattr(options, "target", None) or model._notes.get("target")
    table = read_table(path, options, [*names, target] if target else names)
    if not table.has_header and names:
        without_target = [name for name in names if name != target]
        for known in (names, without_target, _feature_names(model)):
            if len(known) == table.frame.width:
                table.frame.columns = known
                if model._notes.get("has_header", True):
                    notice(
                        f"{table.name} has no header; its columns are taken to be {listed(known)}."
                    )
                break
        else:
            if "roles" in model._notes or table.frame.width != len(names) + 1:
                raise ValueError(
                    f"{table.name} has no header and {counted(table.frame.width, 'column')}, but the model's table had {len(names)}."
                )
    return table


def _feature_names(model: Any) -> list[str]:
    return list(getattr(model, "feature_names_in_", []))


def model_features(model: Any, table: Table, options: argparse.Namespace, others: list[str]) -> Any:
    """The model's columns, each read as the model's type. `others` are known not to be features."""
    schema, names = model._schema, _feature_names(model)
    if names:
        found = [table.find(name) for name in names]
        if lacking := [name for name, each in zip(names, found, strict=True) if each is None]:
            spare = [name for name in table.frame.columns if name not in found + others]
            more = f" It also lacks {listed(lacking[1:])}." if lacking[1:] else ""
            raise ValueError(
                f"{table.name}: the model needs {lacking[0]!r}, {no_such_column(lacking[0], spare)}{more}"
            )
    else:
        found = [name for name in table.frame.columns if name not in others]
        if len(found) != len(schema.kinds):
            raise ValueError(
                f"The model has no column names, so {table.name} must have exactly its {len(schema.kinds)} columns, not {len(found)}."
            )
    reader = _reader(table, options, model._notes.get("spelling", {}))
    roles = dict(model._notes.get("roles", []))
    columns = []
    for index, (column, kind) in enumerate(zip(found, schema.kinds, strict=True)):
        name = names[index] if names else str(index)
        values = read_as(
            reader, table.frame[column], roles.get(name, kind), schema.levels.get(index, ())
        )
        columns.append(values.alias(name))
    return pl.DataFrame(columns) if names else pl.DataFrame(columns).to_numpy()


def read_for_scoring(model: Any, path: str, options: argparse.Namespace) -> Dataset:
    """A classifier's targets are positions in its classes, or -1 for labels that it never saw."""
    table, notes = read_for_model(model, path, options), model._notes
    wanted = (
        options.target if options.command == "evaluate" and options.target else notes.get("target")
    )
    if wanted is None:
        raise ValueError("This model does not record its target column. Name it with --target.")
    target = table.column(wanted, "the target")
    weight = table.find(notes["weight"]) if "weight" in notes else None
    if options.command == "evaluate" and options.weight:
        weight = table.column(options.weight, "--weight")
    is_classifier = hasattr(model, "classes_")
    table = _answered_rows(
        table, table.frame[target], "classification" if is_classifier else "regression"
    )
    reader = _reader(table, options, notes.get("spelling", {}))
    cells = table.frame[target]
    y = (
        _known_labels(table, cells, model.classes_)
        if is_classifier
        else _measurements(reader, cells)
    )
    X = model_features(model, table, options, [target, weight or target])
    weights = _weights(reader, weight)
    return Dataset(X, y) if weights is None else Dataset(X, y, weights).take(weights > 0)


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
            f"{table.name}: {cells.name!r} holds {listed(unknown, 4)}, but the model's classes are {listed(classes)}."
        )
    if unknown:
        notice(
            f"The model never saw {listed(unknown)} in {cells.name!r}; those rows count as mistakes."
        )
    return cells.replace_strict(distinct, positions, default=-1).to_numpy()
