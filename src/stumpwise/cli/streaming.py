"""`train` on a table that is read in blocks, so that only its binned rows stay in memory.

Rows from all over the table make an *excerpt*, which is small enough for memory. It decides the
columns' roles and any search, and a fifth of it is held out.
"""

import argparse
import dataclasses
from typing import Any

import polars as pl
from sklearn.base import clone, is_classifier

from stumpwise.cli import scores
from stumpwise.cli.block_reading import BlockReader, Excerpt, Place, held_out_by, place_of
from stumpwise.cli.dataset import Dataset
from stumpwise.cli.fitting import (
    Fits,
    Trained,
    hold_out,
    in_terms_of_flags,
    judge,
    read,
    with_positions,
)
from stumpwise.cli.messages import notice
from stumpwise.cli.model_data import read_for_scoring
from stumpwise.cli.models import make_estimator, settled
from stumpwise.cli.tables.reading import TableFiles, joined
from stumpwise.cli.tables.table import Table
from stumpwise.cli.training_data import task_of, tell_roles, training_data
from stumpwise.data.bins import MAX_BINS
from stumpwise.data.columns import CATEGORY, TEXT
from stumpwise.estimators.distribution import refuse_undistributable
from stumpwise.kernels.buffers import Flags

_JUDGING_ROWS = 50_000  # Enough for the baseline, and to notice a leak.
_NEGLIGIBLE_SHARE = 0.02  # So few held-out rows are not worth a second fit.


def _falls_back(options: argparse.Namespace, obstacle: str) -> None:
    if options.scheduler or options.stream:
        raise ValueError(
            f"{obstacle} cannot be {'distributed' if options.scheduler else 'streamed'}."
        )
    notice(f"{obstacle} cannot be streamed, so the whole table is read into memory.")


def train_streamed(options: argparse.Namespace, fits: Fits) -> Trained | None:
    """None if the table has to be read whole after all."""
    if options.time or options.group or options.data == "-":
        _falls_back(
            options, "--time" if options.time else "--group" if options.group else "Standard input"
        )
        return None
    with place_of(TableFiles(options.data, options), options) as place:
        excerpts = place.excerpts(options.target)
        if not (n_rows := sum(each.n_rows for each in excerpts)):
            raise ValueError(f"{options.data} has a header but no rows.")
        table, task = _pooled([each for each in excerpts if each.n_rows], options)
        data, notes = training_data(table, options, task, len(table.frame) / n_rows)
        types = dict(table.frame.schema)
        del excerpts, table
        if texts := [name for name, role in notes["roles"] if role == TEXT]:
            _falls_back(options, f"The free text in {texts[0]!r}, which --drop would leave out,")
            return None
        notice(f"Reading {n_rows:,} rows in blocks. An excerpt of them decides the following.")
        return _train(place, data, notes, types, n_rows, fits)


def _pooled(excerpts: list[Excerpt], options: argparse.Namespace) -> tuple[Table, str]:
    """The table and its task. Each class gets a row; any more would overstate rare targets."""
    table = joined([each.table for each in excerpts], options.data)
    target = table.frame[table.column(options.target, "--target")]
    task, is_drawn = task_of(table, options, target), pl.concat(e.is_drawn for e in excerpts)
    return table.keep(is_drawn | (target.is_first_distinct() & (task != "regression"))), task


def _held_out(hashes: pl.Series, labels: Any) -> Flags:
    """About a fifth of the different rows, or groups. Each class keeps a row to train on."""
    firsts = (
        hashes[:1]
        if labels is None
        else hashes.filter(pl.Series(labels.tolist()).is_first_distinct())
    )
    return ((hashes % 5 == 0) & ~hashes.is_in(firsts.implode())).to_numpy()


def _fitted_quietly(model: Any, rows: Dataset) -> Any:
    with in_terms_of_flags(is_quiet=True):
        model._fit_to(read(model, rows))
    return model


def _train(
    place: Place,
    excerpt: Dataset,
    notes: dict[str, Any],
    types: dict[str, Any],
    n_rows: int,
    fits: Fits,
) -> Trained:
    options, X = place.options, excerpt.X
    estimator = make_estimator(options, excerpt, notes)
    estimator.set_params(max_bins=estimator.max_bins or MAX_BINS)
    with in_terms_of_flags():
        estimator._check_settings(encoded := read(estimator, excerpt))
        if options.scheduler:
            refuse_undistributable(estimator)
    tell_roles(excerpt, notes, is_guess=options.task is None)
    # Blocks know held-out rows by their values or their id. Where rows repeat by nature that would
    # hold out whole patterns, so the model to be scored is one of the excerpt.
    is_by_value = options.test or encoded.problem.splitter is encoded.problem.by_key
    split = None if is_by_value else hold_out(encoded.problem, estimator, options)
    del encoded
    hashes, labels = held_out_by(excerpt), excerpt.y if is_classifier(estimator) else None
    is_held = split[1] > 0 if split else _held_out(hashes, labels) & (not options.test)
    trains, held = split or (~is_held, is_held)
    training, search = excerpt.take(trains), None
    if split or hasattr(estimator, "cv"):
        search = getattr(_fitted_quietly(estimator, training), "cv_results_", None)
        estimator = clone(of_excerpt := settled(estimator))
    training = training.thinned(_JUDGING_ROWS)
    categories = (
        name
        for name, role in notes["roles"]
        if role == CATEGORY and X[name].dtype in (pl.String, pl.Enum)
    )
    levels = {name: X[name].drop_nulls().unique().to_list() for name in categories}
    label_type = pl.Series(excerpt.y[:1].tolist()).dtype if is_classifier(estimator) else None
    reading = BlockReader(place.files, notes, X.columns, levels, label_type, types)

    def fit(held_out: pl.Series | None) -> tuple[Any, int]:
        model, checkpoint = clone(estimator), fits.checkpoint(notes, held_out is not None)

        def to(pieces: Any) -> int:
            model._fit_to(data := model._read(pieces, None, None), checkpoint)
            return data.problem.n_rows  # type: ignore[no-any-return]

        with in_terms_of_flags():
            n_used = place.fit(
                dataclasses.replace(reading, held_out=held_out), X.head(2), checkpoint, to
            )
        model._notes = notes
        return model, n_used

    if split:
        model, n_used = of_excerpt, 0
        model._notes = notes
    else:
        model, n_used = fit(hashes.filter(is_held).unique() if is_held.any() else None)
    test = with_positions(excerpt.take(held), model) if is_held.any() else None
    test = read_for_scoring(model, options.test, options) if options.test else test
    judge(model, training, test, notes)
    trained = Trained(
        model, notes, n_used, search, (model, test) if test else None, not is_held.any()
    )
    if is_held.any() and n_used < (1 - _NEGLIGIBLE_SHARE) * n_rows:
        (trained.model, trained.n_rows), trained.is_of_all_rows = fit(None), True
    notes["baseline"] = scores.baseline_of(
        with_positions(excerpt, trained.model), is_classifier(model)
    )
    return trained
