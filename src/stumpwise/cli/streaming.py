"""`train` on a table that is read in blocks, so that only its binned rows stay in memory.

Rows from all over the table make an *excerpt*, which is small enough for memory. It decides the
columns' roles and any search, and a fifth of it is held out.
"""

import argparse
import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier

from stumpwise import extras
from stumpwise.cli import scores
from stumpwise.cli.dataset import Dataset, is_answered, make_reader, measurements, row_weights
from stumpwise.cli.fitting import Fits, Trained, in_terms_of_flags, judge, read, with_positions
from stumpwise.cli.messages import notice
from stumpwise.cli.model_data import read_for_scoring
from stumpwise.cli.models import make_estimator, settled
from stumpwise.cli.tables.blocks import Block
from stumpwise.cli.tables.reading import TableFiles, aligned, joined
from stumpwise.cli.tables.roles import composed, read_as
from stumpwise.cli.tables.table import Table
from stumpwise.cli.training_data import tell_roles, training_data
from stumpwise.data.bins import MAX_BINS
from stumpwise.data.columns import CATEGORY, TEXT
from stumpwise.estimators.distribution import refuse_undistributable
from stumpwise.estimators.pieces.piece import LocalPieces
from stumpwise.estimators.targets import MAX_CLASSES
from stumpwise.kernels.threads import thread_count

_EXCERPT_CELLS = 10_000_000
_RUN = 50  # Neighbouring rows are taken together, so that a column that counts them shows it.
_JUDGING_ROWS = 50_000  # Enough for the baseline, and to notice a leak.
_NEGLIGIBLE_SHARE = 0.02  # So few held-out rows are not worth a second fit.


def _excerpt(
    files: TableFiles, target: str, n_blocks: int, block: Block, opened: Any = None
) -> tuple[Table, int]:
    """Some of a block's rows, among them each class's first; and how many it has in all."""
    table = files.table(block, opened or block.open(), [target])
    every = math.ceil(math.prod(table.frame.shape) * n_blocks / _EXCERPT_CELLS) or 1
    chosen = pl.Series(np.arange(len(table.frame)) // _RUN % every == 0)
    if (labels := table.frame[table.column(target, "--target")]).n_unique() <= MAX_CLASSES:
        chosen |= labels.is_first_distinct()
    kept = dataclasses.replace(table, floats=pl.DataFrame()).keep(chosen)
    kept.frame = pl.DataFrame.deserialize(
        kept.frame.serialize()
    )  # Else strings keep their block alive.
    return kept, len(table.frame)


def _hashes(X: pl.DataFrame) -> pl.Series:
    return X.cast(dict.fromkeys(X.select(pl.exclude(pl.Float64)).columns, pl.String)).hash_rows()


@dataclasses.dataclass(frozen=True)
class _Reading:
    """How each block becomes X, y and the weights: as the excerpt did."""

    files: TableFiles
    notes: dict[str, Any]
    features: list[str]
    levels: dict[str, list[str]]
    label_type: Any
    held_out: pl.Series | None = None  # The hashes of rows to leave out.

    def __call__(self, block: Block, opened: Any = None) -> tuple[Any, Any, Any]:
        notes, roles, files = self.notes, dict(self.notes["roles"]), self.files
        table = files.table(block, opened or block.open(), [notes["target"]])
        table = aligned(table, list(roles), files.files[0])
        if not (has_answer := is_answered(table.frame[notes["target"]], notes["task"])).all():
            table = table.keep(has_answer)
        reader, target = (
            make_reader(table, files.options, notes["spelling"]),
            table.frame[notes["target"]],
        )
        X = pl.DataFrame(
            read_as(reader, table.frame[name], roles[name], self.levels.get(name, ()))
            for name in self.features
        )
        y = (
            measurements(reader, target)
            if self.label_type is None
            else composed(target).cast(self.label_type).to_numpy()
        )
        data = Dataset(X, y, row_weights(reader, notes.get("weight"), may_be_weightless=True))
        if self.held_out is not None:
            data = data.take(~_hashes(X).is_in(self.held_out.implode()).to_numpy())
        return data.X, data.y, data.weights


class _Here:
    def __init__(self, files: TableFiles, options: argparse.Namespace) -> None:
        self.files, self.options = files, options

    def excerpts(self, target: str) -> list[tuple[Table, int]]:
        n_blocks = sum(1 for _ in self.files.blocks())
        return [_excerpt(self.files, target, n_blocks, *each) for each in self.files.opened()]

    def fit(
        self, reading: _Reading, example: Any, checkpoint: Any, fit: Callable[[Any], int]
    ) -> int:
        def pieces() -> Iterator[Any]:
            return (reading(*each) for each in self.files.opened())

        return fit(
            LocalPieces(
                example, "weight" in reading.notes, pieces, thread_count(self.options.n_jobs)
            )
        )


class _OnCluster(_Here):
    def __init__(self, files: TableFiles, options: argparse.Namespace, client: Any) -> None:
        super().__init__(files, options)
        self.client, self.blocks = client, list[Block]()
        for block in files.blocks():
            if block.holds_data:
                raise ValueError(
                    f"Workers cannot read parts of {block.file}. Give --scheduler plain CSV or "
                    "Parquet files."
                )
            if not block.is_first and self.blocks[-1].is_first:
                files.table(
                    self.blocks[-1], self.blocks[-1].open(), [options.target]
                )  # Its header.
            self.blocks.append(block)

    def excerpts(self, target: str) -> list[tuple[Table, int]]:
        take = functools.partial(_excerpt, self.files, target, len(self.blocks))
        return self.client.gather(self.client.map(take, self.blocks, pure=False))  # type: ignore[no-any-return]

    def fit(
        self, reading: _Reading, example: Any, checkpoint: Any, fit: Callable[[Any], int]
    ) -> int:
        from stumpwise.dask.cluster import DaskPieces, parts_from, surviving_losses

        parts, is_weighted = parts_from(reading, self.blocks), "weight" in reading.notes
        return surviving_losses(
            self.client,
            self.options.n_jobs,
            checkpoint,
            lambda cluster: fit(DaskPieces(example, is_weighted, parts, cluster)),
        )


@contextlib.contextmanager
def _place(files: TableFiles, options: argparse.Namespace) -> Iterator[_Here]:
    if not options.scheduler:
        yield _Here(files, options)
        return
    connect = extras.require("distributed", "dask", "--scheduler").Client
    with connect(options.scheduler, timeout=10, set_as_default=False) as client:
        yield _OnCluster(files, options, client)


def _falls_back(options: argparse.Namespace, obstacle: str) -> None:
    if options.scheduler or options.stream:
        raise ValueError(
            f"{obstacle} cannot be {'distributed' if options.scheduler else 'streamed'}."
        )
    notice(f"{obstacle} cannot be streamed, so the whole table is read into memory.")


def train_streamed(options: argparse.Namespace, fits: Fits) -> Trained | None:
    """None if the table has to be read whole after all."""
    for obstacle, is_there in {
        "--time": options.time,
        "--group": options.group,
        "Standard input": options.data == "-",
    }.items():
        if is_there:
            _falls_back(options, obstacle)
            return None
    with _place(TableFiles(options.data, options), options) as place:
        excerpts = place.excerpts(options.target)
        if not (n_rows := sum(size for _, size in excerpts)):
            raise ValueError(f"{options.data} has a header but no rows.")
        data, notes = training_data(
            joined([each for each, size in excerpts if size], options.data), options
        )
        del excerpts
        if texts := [name for name, role in notes["roles"] if role == TEXT]:
            _falls_back(options, f"The free text in {texts[0]!r}, which --drop would leave out,")
            return None
        notice(f"Reading {n_rows:,} rows in blocks. An excerpt of them decides the following.")
        return _train(place, data, notes, n_rows, fits)


def _train(
    place: _Here, excerpt: Dataset, notes: dict[str, Any], n_rows: int, fits: Fits
) -> Trained:
    options, X = place.options, excerpt.X
    estimator = make_estimator(options, excerpt, notes)
    estimator.set_params(max_bins=estimator.max_bins or MAX_BINS)
    with in_terms_of_flags():
        estimator._check_settings(read(estimator, excerpt))
        if options.scheduler:
            refuse_undistributable(estimator)
    tell_roles(excerpt, notes, is_guess=options.task is None)
    hashes = _hashes(X)
    is_held = (hashes % 5 == 0).to_numpy() & (not options.test)
    if is_classifier(estimator):  # A class keeps a row to train on.
        is_held &= ~hashes.is_in(
            hashes.filter(pl.Series(excerpt.y.tolist()).is_first_distinct()).implode()
        ).to_numpy()
    is_held &= not is_held.all()
    training, search = excerpt.take(~is_held), None
    if hasattr(estimator, "cv"):
        with in_terms_of_flags(is_quiet=True):
            estimator._fit_to(read(estimator, training))
        estimator, search = clone(settled(estimator)), estimator.cv_results_
    training = training.thinned(_JUDGING_ROWS)
    categories = (
        name for name, role in notes["roles"] if role == CATEGORY and X[name].dtype == pl.String
    )
    levels = {name: X[name].drop_nulls().unique().to_list() for name in categories}
    label_type = pl.Series(excerpt.y[:1].tolist()).dtype if is_classifier(estimator) else None
    reading = _Reading(place.files, notes, X.columns, levels, label_type)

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

    model, n_used = fit(hashes.filter(is_held).unique() if is_held.any() else None)
    test = with_positions(excerpt.take(is_held), model) if is_held.any() else None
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
