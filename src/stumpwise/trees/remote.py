"""The holder of rows that are spread over shards.

It is a `LocalRows` over a table without rows, so the split search and the plan for the weights are
the ones that a single machine uses. Wherever that would sum over its rows, the shards' sums are
added. They are integers, so the trees are the same to the bit.
"""

from collections.abc import Sequence
from typing import Any

from stumpwise.data.spread import Spread, answers, kept, summed
from stumpwise.data.table import Table
from stumpwise.kernels.structs import in_python
from stumpwise.kernels.team import Team
from stumpwise.trees import shard
from stumpwise.trees.local.histograms import Histograms
from stumpwise.trees.local.rows import LocalRows
from stumpwise.trees.local.state import RowState
from stumpwise.trees.local.updater import Updater
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import TreeSettings


class _RemoteUpdater(Updater):
    update = in_python(Updater.update)

    def __init__(
        self, shards: Spread, histograms: Histograms, like: Updater, looks_ahead: bool
    ) -> None:
        super().__init__(histograms, like.reweights, like.carries)
        self.shards, self.looks_ahead = shards, looks_ahead
        self.next_roots: list[Any] = []

    def count_rows(self) -> None:
        """`finish_trees` has fetched the counts."""

    def run(self, visits: float) -> None:
        super().run(0.0)
        plan = self.fold, self.afresh, self.applies_leaves, visits / self.state.n_active
        added, wrong, self.loss_units, *self.next_roots = summed(
            shard.update, self.shards, *plan, self.looks_ahead
        )
        self.totals[:-1] += added[:-1]
        self.tallies[0, 0] += wrong


class RemoteRows(LocalRows):
    def __init__(
        self,
        shards: Spread,
        table: Table,
        state: RowState,
        nodes: Nodes,
        settings: TreeSettings,
        team: Team,
    ) -> None:
        """`shards` are each shard's own `LocalRows`."""
        super().__init__(table, state, nodes, settings, team)
        self.shards = shards
        self._built: Sequence[dict[int, Any]] = ()  # Each shard's histograms of the newest nodes.
        self.updater = self.remote = _RemoteUpdater(
            shards, self.histograms, self.updater, not self.is_sampled
        )
        state.initial_total = sum(answers(shard.initial_total, shards))

    def start_trees(self, draw: int) -> None:
        nodes, n_trees = self.nodes, self.nodes.n_trees
        ahead, self.remote.next_roots = self.remote.next_roots, []
        roots = slice(nodes.first, nodes.count)
        nodes.n_rows[roots], histograms = ahead or summed(shard.start_trees, self.shards, draw)
        self.histograms.shelf[:n_trees], self.histograms.place[roots] = histograms, range(n_trees)
        nodes.totals[roots] = histograms[:, :, : self.partition.table.bins.offsets[1]].sum(axis=2)
        if self.needs_row_weight:
            squares = summed(shard.sum_squares, self.shards, nodes.totals[roots], nodes.scale)
            for tree, each in enumerate(squares):
                self.set_row_weight(tree, each)

    def find_splits(self, first: int, stop: int) -> None:
        finder, places = self.finder, self.histograms.place
        work = finder.prepare(first, stop)
        families = range(first, stop, 2) if finder.family == 2 and work else ()
        subtracted = {finder.subtracted(left) for left in families}
        wanted = [
            n
            for left in families
            for n in (left, left + 1)
            if places[n] >= 0 and n not in subtracted
        ]
        own = [node - self.nodes.first for node in wanted]
        if lacking := [node for node in own if not all(node in built for built in self._built)]:
            for built, more in zip(
                self._built, answers(shard.build_histograms, self.shards, lacking), strict=True
            ):
                built.update(more)
        for node, number in zip(wanted, own, strict=True):
            histogram, (one, *others) = self.histograms.shelf[places[node]], self._built
            histogram[:], finder.is_built[node - first] = one[number], True
            for built in others:
                histogram += built[number]
        finder.conclude(work)

    def apply_splits(self, first: int, stop: int) -> None:
        nodes, parents = self.nodes, self.nodes.parent[first:stop:2]
        splits = [getattr(nodes, name)[parents] for name in shard.SPLIT_FIELDS]
        are_leaves = nodes.depth[first:stop:2] == self.partition.max_depth
        given = (
            parents - nodes.first,
            splits,
            (1 + (self.histograms.place[parents] < 0)) * ~are_leaves,
        )
        if not are_leaves.all():
            sizes, self._built = zip(*answers(shard.apply_splits, self.shards, *given), strict=True)
            nodes.n_rows[first:stop] = sum(sizes)
        elif len(parents):  # Leaves' sizes can wait for `finish_trees`.
            kept(shard.apply_splits, self.shards, *given)

    def finish_trees(self) -> None:
        super().finish_trees()
        nodes, new = self.nodes, slice(self.nodes.first, self.nodes.count)
        nodes.n_rows[new], nodes.cover[new], full_totals, self.updater.counts[new] = summed(
            shard.finish_trees, self.shards
        )
        if self.is_sampled:
            nodes.full_totals[new] = full_totals

    def apply_leaves(self) -> None:
        nodes, new = self.nodes, slice(self.nodes.first, self.nodes.count)
        kept(shard.set_leaves, self.shards, nodes.target[new], nodes.value[new], nodes.factor[new])
        self.training_error = self.updater.update() / float(self.state.initial_total)
        if self.has_loss:
            self.loss = self.remote.loss_units * self.row_loss.loss_unit

    def derive(self) -> None:
        self.loss = sum(answers(shard.loss_units, self.shards)) * self.row_loss.loss_unit

    def worst_deficit(self) -> float:
        return max(answers(shard.worst_deficit, self.shards))
