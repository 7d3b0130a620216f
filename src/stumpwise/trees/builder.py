"""Puts together everything that grows trees on a table in memory, and collects what it grew."""

from collections.abc import Callable

import numpy as np

from stumpwise.data.table import Table
from stumpwise.kernels.structs import is_compiled
from stumpwise.kernels.team import Team
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.grower import Grower, PythonGrower
from stumpwise.trees.local.rows import LocalRows
from stumpwise.trees.local.state import RowState
from stumpwise.trees.nodes import Nodes
from stumpwise.trees.settings import Channels, TreeSettings

_UNCOLLECTED_WORDS = 2**18  # Rounds are collected when their nodes fill about this much memory.
_UNCOLLECTED_ROUNDS = 256

Holder = Callable[[Table, RowState, Nodes, TreeSettings, Team], LocalRows]


class TreeBuilder:
    def __init__(
        self,
        table: Table,
        state: RowState,
        settings: TreeSettings,
        channels: Channels,
        team: Team,
        *,
        leaf_width: int,
        is_sampled: bool,
        seed: int,
        holder: Holder = LocalRows,
    ) -> None:
        self.table, self.state = table, state
        self.nodes_per_round = state.n_trees * (2 * settings.most_leaves(state.n_active) - 1)
        words = self.nodes_per_round * (16 + 5 * channels.n)
        n_rounds = min(max(_UNCOLLECTED_WORDS // words, 1), _UNCOLLECTED_ROUNDS)
        self.nodes = Nodes(
            n_rounds * self.nodes_per_round, state.n_trees, channels, leaf_width, is_sampled
        )
        self.rows = holder(table, state, self.nodes, settings, team)
        grower = Grower if is_compiled(self.rows) else PythonGrower
        self.grower = grower(self.rows, settings, seed)

    def collect(self) -> Ensemble:
        """Take the finished rounds out of `nodes`."""
        nodes, n = self.nodes, self.nodes.count
        nodes.first = nodes.count = 0
        is_split = nodes.child[:n] > 0
        on_categories = is_split & self.table.bins.categorical[nodes.feature[:n]]
        starts = np.flatnonzero(nodes.parent[:n] < 0)[:: nodes.n_trees]
        return Ensemble(
            nodes.n_trees,
            len(self.state.scores),
            np.diff(starts, append=n),
            child=np.where(is_split, nodes.child[:n] - np.arange(n, dtype=np.int32), 0),
            feature=np.where(is_split, self.table.features[nodes.feature[:n]], -1),
            threshold=np.where(on_categories, np.nan, np.where(is_split, nodes.threshold[:n], 0)),
            missing_left=nodes.missing_left[:n] & is_split,
            left_codes=nodes.left_codes[:n] * on_categories[:, None],
            gain=np.where(is_split, nodes.gain[:n], 0),
            cover=nodes.cover[:n] / self.state.initial_total,
            n_rows=nodes.n_rows[:n].copy(),
            seen=np.where(is_split[:, None], 0, nodes.seen[:n]),
            target=nodes.target[:n] * ~is_split,
            value=np.where(is_split[:, None], 0, nodes.value[:n]),
        )
