"""Reads the blocks of a table for training, in this process or on a cluster's workers."""

import argparse
import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stumpwise import extras
from stumpwise.cli.dataset import Dataset, is_answered, make_reader, measurements, row_weights
from stumpwise.cli.shared_ids import groups_of_ids, row_hashes
from stumpwise.cli.tables.blocks import Block
from stumpwise.cli.tables.reading import TableFiles, aligned
from stumpwise.cli.tables.roles import composed, read_as
from stumpwise.cli.tables.table import Table
from stumpwise.cli.training_data import as_whole_numbers
from stumpwise.estimators.pieces.piece import LocalPieces
from stumpwise.estimators.targets import MAX_CLASSES
from stumpwise.kernels.threads import thread_count

_EXCERPT_CELLS = 10_000_000
_RUN = 50  # Neighbouring rows are taken together, so that a column that counts them shows it.


class Excerpt(NamedTuple):
    """Some of a block's rows: those drawn evenly, and the first with each target."""

    table: Table
    is_drawn: pl.Series
    n_rows: int  # Of the whole block.


def _excerpt(
    files: TableFiles, target: str, n_blocks: int, block: Block, opened: Any = None
) -> Excerpt:
    table = files.table(block, opened or block.open(), [target])
    every = math.ceil(math.prod(table.frame.shape) * n_blocks / _EXCERPT_CELLS) or 1
    chosen = is_drawn = pl.Series(np.arange(len(table.frame)) // _RUN % every == 0)
    if (labels := table.frame[table.column(target, "--target")]).n_unique() <= MAX_CLASSES:
        chosen = is_drawn | labels.is_first_distinct()
    kept = dataclasses.replace(table, floats=pl.DataFrame()).keep(chosen)
    # A true copy, since strings that were only filtered would keep their whole block alive.
    kept.frame = pl.DataFrame.deserialize(kept.frame.serialize())
    return Excerpt(kept, is_drawn.filter(chosen), len(table.frame))


def held_out_by(data: Dataset) -> pl.Series:
    """A hash of each row's group, or else of its values."""
    if data.groups is None:
        return row_hashes(data.X)
    return pl.Series(data.groups, dtype=pl.String).hash()


@dataclasses.dataclass(frozen=True)
class BlockReader:
    """How each block becomes X, y and the weights: as the excerpt did."""

    files: TableFiles
    notes: dict[str, Any]
    features: list[str]
    levels: dict[str, list[str]]
    label_type: Any
    types: dict[str, Any]  # Of the excerpt's cells, which suit those of every file.
    held_out: pl.Series | None = None  # The hashes of rows, or of groups, to leave out.

    def __call__(self, block: Block, opened: Any = None) -> tuple[Any, Any, Any]:
        notes, roles, files = self.notes, dict(self.notes["roles"]), self.files
        table = files.table(block, opened or block.open(), [notes["target"]])
        table = aligned(table, list(roles), files.files[0])
        table.frame = table.frame.cast(
            {n: t for n, t in self.types.items() if table.frame.schema[n] != t}
        )
        if not (has_answer := is_answered(table.frame[notes["target"]], notes["task"])).all():
            table = table.keep(has_answer)
        reader = make_reader(table, files.options, notes["spelling"])
        target = table.frame[notes["target"]]
        target = as_whole_numbers(target) if self.label_type == pl.Int64 else target
        columns = [  # polars takes a generator's items for rows, a thousand at a time.
            read_as(reader, table.frame[name], roles[name], self.levels.get(name, ()))
            for name in self.features
        ]
        X = pl.DataFrame(columns)
        y = (
            measurements(reader, target)
            if self.label_type is None
            else composed(target).cast(self.label_type).to_numpy()
        )
        data = Dataset(X, y, row_weights(reader, notes.get("weight"), may_be_weightless=True))
        if self.held_out is not None:
            if "group" in notes:
                data.groups = groups_of_ids(table.frame[notes["group"]], X)
            data = data.take(~held_out_by(data).is_in(self.held_out.implode()).to_numpy())
        return data.X, data.y, data.weights


class Place:
    """Where blocks are read: here, unless a subclass says otherwise."""

    def __init__(self, files: TableFiles, options: argparse.Namespace) -> None:
        self.files, self.options = files, options

    def excerpts(self, target: str) -> list[Excerpt]:
        n_blocks = sum(1 for _ in self.files.blocks())
        return [_excerpt(self.files, target, n_blocks, *each) for each in self.files.opened()]

    def fit(
        self, reading: BlockReader, example: Any, checkpoint: Any, fit: Callable[[Any], int]
    ) -> int:
        def pieces() -> Iterator[Any]:
            return (reading(*each) for each in self.files.opened())

        return fit(
            LocalPieces(
                example, "weight" in reading.notes, pieces, thread_count(self.options.n_jobs)
            )
        )


class _Cluster(Place):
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
                first = self.blocks[-1]  # Workers will need its header.
                files.table(first, first.open(), [options.target])
            self.blocks.append(block)

    def excerpts(self, target: str) -> list[Excerpt]:
        take = functools.partial(_excerpt, self.files, target, len(self.blocks))
        return self.client.gather(self.client.map(take, self.blocks, pure=False))  # type: ignore[no-any-return]

    def fit(
        self, reading: BlockReader, example: Any, checkpoint: Any, fit: Callable[[Any], int]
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
def place_of(files: TableFiles, options: argparse.Namespace) -> Iterator[Place]:
    if not options.scheduler:
        yield Place(files, options)
        return
    connect = extras.require("distributed", "dask", "--scheduler").Client
    with connect(options.scheduler, timeout=10, set_as_default=False) as client:
        yield _Cluster(files, options, client)
