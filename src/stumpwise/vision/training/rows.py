"""A stage's samples as a holder of rows, for the boosting loop that tables use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.coded_table import CodedTable
from stumpwise.kernels.team import Team
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.local.rows import LocalRows
from stumpwise.trees.local.state import RowState
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import TreeSettings
from stumpwise.vision.training.scout import SHORTLIST, Scout


class WindowRows(LocalRows):
    """Before a node is searched, its shortlist of features becomes columns of the table."""

    def __init__(
        self,
        scout: Scout,
        table: CodedTable,
        state: RowState,
        nodes: Nodes,
        settings: TreeSettings,
        team: Team,
    ) -> None:
        super().__init__(table, state, nodes, settings, team)
        self.scout, self.table = scout, table
        # No histogram outlasts a change of the columns.
        self.updater.carries = self.histograms.subtracts = False
        self.features = np.zeros(table.matrix.n_columns, np.int64)  # Each column's, in the pool.
        self.lows, self.scales = np.ones((2, table.matrix.n_columns))

    def find_splits(self, first: int, stop: int) -> None:
        nodes, histograms = self.nodes, self.histograms
        if first == nodes.first:
            self.n_filled = self.table.by_row[:] = 0
        for node in (np.flatnonzero(nodes.is_open[first:stop]) + first).tolist():
            self._add_columns(node)
        if first == nodes.first:
            histograms.build(first, stop)
        super().find_splits(first, stop)

    def _add_columns(self, node: int) -> None:
        state, layout = self.state, self.state.layout
        positions = self.partition.positions(node)
        rows, scale = layout.source[positions].astype(np.int64), self.nodes.scale[0]
        amounts = [state.weights[0, positions] * scale[(rows >= self.scout.n_negatives) * 1]]
        if self.nodes.curvature_channel >= 0:
            amounts.append(state.curvature[0, positions] * scale[self.nodes.curvature_channel])
        features = self.scout.shortlist(rows, np.array(amounts))
        new = slice(self.n_filled, self.n_filled + len(features))
        codes, self.lows[new], self.scales[new] = self.scout.encode(features)
        self.table.put(codes, first_column=new.start)
        self.features[new], self.n_filled = features, new.start + SHORTLIST

    def as_nodes(self, tree: Ensemble) -> NDArray[Any]:
        """The latest tree, as a cascade keeps it; empty if it has no split."""
        splits = np.flatnonzero(tree.child)
        columns, sides = tree.feature[splits], (splits + tree.child[splits])[:, None] + [0, 1]
        nodes = self.scout.pool.nodes[self.features[columns]]
        thresholds = self.lows[columns] + tree.threshold[splits] / self.scales[columns]
        nodes["threshold"] = np.nan_to_num(thresholds)
        nodes["subset"] = tree.left_codes[splits].astype("<i8").view("<i4")
        ahead = np.searchsorted(splits, sides) - np.arange(len(splits))[:, None]
        nodes["children"] = np.where(tree.child[sides] > 0, ahead, 0)
        nodes["leaves"] = tree.value[sides, 0]
        return nodes
