"""`stumpwise predict`."""

import argparse

import polars as pl

from stumpwise.cli.model_data import model_features, read_for_model
from stumpwise.cli.output import carried_columns, inert, write_csv
from stumpwise.cli.paths import check_output
from stumpwise.estimators.storage import load


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.model, options.data])
    model = load(options.model).set_params(n_jobs=options.n_jobs)
    table = read_for_model(model, options.data, options)
    X = model_features(model, table, options, [table.column(name, "--id") for name in options.id])
    if hasattr(model, "classes_"):
        probabilities, labels = model.predict_proba(X).T, pl.Series(model.classes_.tolist())
        columns = [inert(labels).gather(model._decision.choose(probabilities)).alias("prediction")]
        titles = (f"probability_{label}" for label in labels.cast(pl.String))
        columns += map(pl.Series, titles, probabilities)
    else:
        columns = [pl.Series("prediction", model.predict(X))]
    write_csv(pl.DataFrame(carried_columns(table, options.id, columns) + columns), options.output)
