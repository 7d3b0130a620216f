"""`stumpwise explain`: the model in words, or each row's main reasons."""

import argparse
from typing import Any

import numpy as np
import polars as pl

from stumpwise.cli import scores
from stumpwise.cli.messages import counted, notice
from stumpwise.cli.model_data import model_features, read_for_model, scoring_data
from stumpwise.cli.output import carried_columns, inert, write_csv
from stumpwise.cli.paths import check_output
from stumpwise.cli.report import check_report, write_report
from stumpwise.cli.tables.table import Table
from stumpwise.estimators.explaining import feature_contributions, names_of
from stumpwise.estimators.storage import load

_CELLS_PER_BATCH = 10**7


def run(options: argparse.Namespace) -> None:
    if options.data is None and (options.suspects or options.output or options.id):
        raise ValueError("--suspects, --id and -o are about rows, so they need DATA.")
    if min(options.reasons, options.suspects or 1) < 1:
        raise ValueError("--reasons and --suspects must be at least 1.")
    check_output(options.output, [options.model, options.data])
    check_report(options.report, [options.model, options.data, options.output])
    model = load(options.model).set_params(n_jobs=options.n_jobs)
    table = None if options.data is None else read_for_model(model, options.data, options)
    if options.report:
        _report(model, table, options)
    if table is None:
        print(model.describe())
    elif options.suspects:
        write_csv([_suspects(model, table, options)], options.output)
    elif hasattr(model, "classes_") or not options.report:
        write_csv([_reasons(model, table, options)], options.output)


def _report(model: Any, table: Table | None, options: argparse.Namespace) -> None:
    found, heading, judged = model._notes.get("held_out"), "Scores on held-out rows", None
    target = options.target or model._notes.get("target")
    if table and target and (options.target or table.find(target)):
        data = scoring_data(model, table, options)[1]
        if model._notes.get("fingerprint") != scores.fingerprint(model, data):
            found = scores.score(model, data, model._notes.get("baseline"))
            heading, judged = (
                f"Scores on {counted(len(data.y), 'row')} of {table.name}",
                (model, data),
            )
    write_report(options.report, model, found, heading, judged)
    notice(f"Wrote {options.report}")


def _suspects(model: Any, table: Table, options: argparse.Namespace) -> pl.DataFrame:
    table, data = scoring_data(model, table, options)
    if hasattr(model, "classes_"):
        table, data = table.keep(pl.Series(data.y >= 0)), data.take(data.y >= 0)
        data.y = model.classes_[data.y]
    answers = {"given": data.y, "prediction": model.predict(data.X)}
    columns = [
        table.rows.alias("row"),
        *(inert(pl.Series(name, each.tolist())) for name, each in answers.items()),
    ]
    frame = pl.DataFrame(carried_columns(table, options.id, columns) + columns)
    return frame[model.suspect_rows(data.X, data.y)[: options.suspects]]  # type: ignore[no-any-return]


def _reasons(model: Any, table: Table, options: argparse.Namespace) -> pl.DataFrame:
    if not hasattr(model, "classes_"):
        model.contributions(None)  # Refuses, with the reason.
    X = model_features(model, table, options, [table.column(name, "--id") for name in options.id])
    size = max(64, _CELLS_PER_BATCH // (model._schema.n_features * model.n_classes_))
    frame = pl.concat(
        _reasons_of(model, X[at : at + size], options.reasons) for at in range(0, len(X), size)
    )
    return pl.DataFrame(
        carried_columns(table, options.id, frame.get_columns()) + frame.get_columns()
    )


def _reasons_of(model: Any, X: Any, n_reasons: int) -> pl.DataFrame:
    """The features that moved each row most, with a plus where they favour its prediction."""
    probabilities, names = model.predict_proba(X), names_of(model)
    chosen, rows = model._decision.choose(probabilities.T), np.arange(len(X))
    (used, values, _), matrix = feature_contributions(model, X), model._inputs(X)[0]
    pushes = values[:, 0] * (2 * chosen - 1) if model.n_classes_ == 2 else values[:, chosen, rows]
    cells = np.empty(pushes.shape)
    matrix.load_tile(rows.astype(np.int32), used, cells)
    columns = [
        inert(pl.Series("prediction", model.classes_[chosen].tolist())),
        pl.Series("probability", probabilities[rows, chosen]),
    ]
    for rank, lines in enumerate(np.argsort(-np.abs(pushes), axis=0, kind="stable")[:n_reasons], 1):
        texts = [
            f"{names.feature(feature)}: {names.value(feature, value)} ({push:+.3g})"
            for feature, value, push in zip(
                used[lines].tolist(),
                cells[lines, rows].tolist(),
                pushes[lines, rows].tolist(),
                strict=True,
            )
        ]
        columns.append(inert(pl.Series(f"reason_{rank}", texts)))
    return pl.DataFrame(columns)
