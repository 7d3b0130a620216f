"""`stumpwise predict`, a block of rows at a time."""

import argparse

import polars as pl

from stumpwise.cli.model_data import blocks_for_model, model_features
from stumpwise.cli.output import carried_columns, inert, write_csv
from stumpwise.cli.paths import check_output
from stumpwise.cli.tables.table import Table
from stumpwise.data.columns import Source
from stumpwise.estimators.state import FittedState
from stumpwise.kernels.threads import thread_count
from stumpwise.model.file import read_document


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.model, options.data])
    with read_document(options.model) as content:
        model = FittedState(content)
    spelling: dict[str, str] = {}
    tables = blocks_for_model(model, options)
    write_csv((_predictions(model, each, options, spelling) for each in tables), options.output)


def _predictions(
    model: FittedState, table: Table, options: argparse.Namespace, spelling: dict[str, str]
) -> pl.DataFrame:
    X = model_features(
        model, table, options, [table.column(name, "--id") for name in options.id], spelling
    )
    n_threads = thread_count(options.n_jobs)
    matrix = model._schema.encode(Source(X, n_threads))
    if hasattr(model, "classes_"):
        probabilities = model._link.probabilities(model._boosted.scores(matrix, n_threads))
        labels = pl.Series(model.classes_.tolist())
        columns = [inert(labels).gather(model._decision.choose(probabilities)).alias("prediction")]
        titles = (f"probability_{label}" for label in labels.cast(pl.String))
        columns += map(pl.Series, titles, probabilities)
    else:
        columns = [pl.Series("prediction", model._boosted.medians(matrix, n_threads))]
    return pl.DataFrame(carried_columns(table, options.id, columns) + columns)
