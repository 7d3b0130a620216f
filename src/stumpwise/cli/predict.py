"""`stumpwise predict`."""

import argparse
import contextlib
import sys

import polars as pl

from stumpwise.cli.model_data import model_features, read_for_model
from stumpwise.cli.output import check_output
from stumpwise.data.files import atomic_output
from stumpwise.estimators.storage import load

_ROWS_PER_WRITE = 200_000


def run(options: argparse.Namespace) -> None:
    path = None if options.output == "-" else options.output
    if path:
        check_output(path, [options.model, options.data])
    model = load(options.model).set_params(n_jobs=options.n_jobs)
    table = read_for_model(model, options.data, options)
    ids = list(dict.fromkeys(table.column(name, "--id") for name in options.id))
    X = model_features(model, table, options, ids)
    if hasattr(model, "classes_"):
        probabilities, labels = model.predict_proba(X).T, pl.Series(model.classes_.tolist())
        columns = [_inert(labels).gather(model._decision.choose(probabilities)).alias("prediction")]
        columns += map(
            pl.Series, (f"probability_{label}" for label in labels.cast(pl.String)), probabilities
        )
    else:
        columns = [pl.Series("prediction", model.predict(X))]
    if clashes := set(ids) & {column.name for column in columns}:
        raise ValueError(
            f"--id {clashes.pop()} would clash with a column of the output. Rename it."
        )
    titles = _inert(pl.Series(ids, dtype=pl.String))
    carried = [
        _inert(table.frame[name]).alias(title) for name, title in zip(ids, titles, strict=True)
    ]
    with atomic_output(path) if path else contextlib.nullcontext(sys.stdout.buffer) as stream:
        for index, part in enumerate(pl.DataFrame(carried + columns).iter_slices(_ROWS_PER_WRITE)):
            stream.write(part.write_csv(include_header=index == 0).encode())


def _inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay."""
    if cells.dtype != pl.String:
        return cells
    is_number = cells.str.contains(r"^[-+](?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?$")
    is_formula = cells.str.contains(r"^(?:\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r\n])") & ~is_number
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells)
