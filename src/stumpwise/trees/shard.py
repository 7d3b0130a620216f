"""What a shard of the rows does for `RemoteRows`. Its nodes are counted from the round's first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Flags, Floats2D, Ints, Ints2D, Ints3D
from stumpwise.trees.local.rows import LocalRows

SPLIT_FIELDS = ("feature", "threshold", "missing_left", "left_codes")


def initial_total(rows: LocalRows) -> int:
    return rows.state.initial_total


def loss_units(rows: LocalRows) -> int:
    return rows.loss_units


def worst_deficit(rows: LocalRows) -> float:
    return rows.worst_deficit()


def _plant(rows: LocalRows) -> None:
    nodes, n = rows.nodes, rows.nodes.n_trees
    nodes.first, nodes.count = 0, n
    nodes.tree[:n], nodes.parent[:n], nodes.depth[:n], nodes.child[:n] = np.arange(n), -1, 0, 0


def start_trees(rows: LocalRows, draw: int) -> tuple[Ints, Ints3D]:
    """The roots' numbers of rows, and their histograms."""
    _plant(rows)
    rows.needs_row_weight = False
    with rows.team.assembled():
        rows.start_trees(draw)
    return rows.nodes.n_rows[: rows.nodes.n_trees], rows.histograms.shelf[: rows.nodes.n_trees]


def sum_squares(rows: LocalRows, totals: Ints2D, scale: Floats2D) -> list[int]:
    rows.nodes.totals[: len(totals)], rows.nodes.scale[:] = totals, scale
    return [rows.sum_squares(tree) for tree in range(len(totals))]


def apply_splits(
    rows: LocalRows, parents: Ints, splits: list[NDArray[Any]], n_wanted: Ints
) -> tuple[Ints, dict[int, Ints2D]]:
    """Give each parent two children; return their numbers of rows, and some of their histograms.

    Each parent will need so many of those, the smaller child's first. This shard's smaller child is
    usually the whole table's too, and then a round trip is saved.
    """
    nodes, twice = rows.nodes, parents.repeat(2)
    new = slice(nodes.count, nodes.count + len(twice))
    for name, values in zip(SPLIT_FIELDS, splits, strict=True):
        getattr(nodes, name)[parents] = values
    nodes.child[parents], nodes.child[new] = np.arange(new.start, new.stop, 2), 0
    nodes.parent[new], nodes.tree[new] = twice, nodes.tree[twice]
    nodes.depth[new] = nodes.depth[twice] + 1
    nodes.count, rows.histograms.place[new] = new.stop, -1
    with rows.team.assembled():
        rows.apply_splits(new.start, new.stop)
    is_right_smaller = nodes.n_rows[new][1::2] < nodes.n_rows[new][::2]
    by_size = nodes.child[parents, None] + (is_right_smaller[:, None] ^ [0, 1])
    guessed = by_size[n_wanted[:, None] > [0, 1]].tolist()
    return nodes.n_rows[new], build_histograms(rows, guessed)


def build_histograms(rows: LocalRows, wanted: list[int]) -> dict[int, Ints2D]:
    histograms, spare, built = rows.histograms, rows.nodes.n_trees, {}
    with rows.team.assembled():
        for node in wanted:
            histograms.place[node], histograms.shelf[spare] = spare, 0
            histograms.build(node, node + 1)
            histograms.place[node], built[node] = -1, histograms.shelf[spare].copy()
    return built


def finish_trees(rows: LocalRows) -> list[NDArray[np.int64]]:
    """Each node's `n_rows`, `cover`, `full_totals` if rows were drawn, and rows per channel."""
    nodes, n = rows.nodes, rows.nodes.count
    with rows.team.assembled():
        rows.finish_trees()
    rows.updater.count_rows()
    full_totals = nodes.full_totals[: n * rows.is_sampled]
    return [nodes.n_rows[:n], nodes.cover[:n], full_totals, rows.updater.counts[:n]]


def set_leaves(rows: LocalRows, target: Ints, value: Floats2D, factor: Floats2D) -> None:
    nodes, n = rows.nodes, len(target)
    nodes.target[:n], nodes.value[:n], nodes.factor[:n] = target, value, factor


def update(
    rows: LocalRows,
    fold: Floats2D,
    afresh: Flags,
    applies_leaves: bool,
    share: float,
    looks_ahead: bool,
) -> list[Any]:
    """A pass of the updater, which visits about this share of the rows.

    Return what it added, the weight of the wrong rows, and the loss. With `looks_ahead`, also
    start the next round's trees, which saves a round trip.
    """
    updater = rows.updater
    if not applies_leaves:  # Looking ahead may have dissolved the leaves; the roots will do.
        _plant(rows)
        for root in range(rows.nodes.n_trees):
            rows.partition.fill_root(root, rows.state.active)
    updater.fold[:], updater.afresh[:], updater.applies_leaves = fold, afresh, applies_leaves
    updater.totals[:], rows.nodes.scale[:] = 0, 1
    with rows.team.assembled():
        updater.run(share * len(rows.state.layout.source))
        added, wrong = updater.totals.copy(), updater.tally() if applies_leaves else 0
        if rows.has_loss:
            rows.derive()
    return [added, wrong, rows.loss_units, *(start_trees(rows, 0) if looks_ahead else ())]
