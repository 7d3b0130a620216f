"""`stumpwise predict`, a block of rows at a time."""

import argparse
from typing import Any

import polars as pl

from stumpwise.cli.model_data import blocks_for_model, model_features
from stumpwise.cli.output import carried_columns, inert, write_csv
from stumpwise.cli.paths import check_output
from stumpwise.cli.tables.table import Table
from stumpwise.estimators.storage import load


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.model, options.data])
    model = load(options.model).set_params(n_jobs=options.n_jobs)
    spelling: dict[str, str] = {}
    tables = blocks_for_model(model, options)
    write_csv((_predictions(model, each, options, spelling) for each in tables), options.output)


def _predictions(
    model: Any, table: Table, options: argparse.Namespace, spelling: dict[str, str]
) -> pl.DataFrame:
    X = model_features(
        model, table, options, [table.column(name, "--id") for name in options.id], spelling
    )
    if hasattr(model, "classes_"):
        probabilities, labels = model.predict_proba(X).T, pl.Series(model.classes_.tolist())
        columns = [inert(labels).gather(model._decision.choose(probabilities)).alias("prediction")]
        titles = (f"probability_{label}" for label in labels.cast(pl.String))
        columns += map(pl.Series, titles, probabilities)
    else:
        columns = [pl.Series("prediction", model.predict(X))]
    return pl.DataFrame(carried_columns(table, options.id, columns) + columns)
