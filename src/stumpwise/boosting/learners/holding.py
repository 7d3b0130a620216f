"""Builds a learner over a problem's rows, whether they are here or spread over shards."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from stumpwise.boosting.problem import Problem
from stumpwise.data.holdout import Part
from stumpwise.data.spread import kept
from stumpwise.kernels.team import Team
from stumpwise.trees.builder import Holder
from stumpwise.trees.local.rows import LocalRows
from stumpwise.trees.remote import RemoteRows

Built = TypeVar("Built")
Make = Callable[[Problem, Part | None, Team, Holder], Built]
"""Returns something with a `TreeBuilder` as its `builder`."""


def built(
    make: Make[Built], problem: Problem, active: Part | None, team: Team
) -> tuple[Built, Any]:
    """The one that grows the trees, and those that have the rows. Without shards, the same."""
    if problem.shards is None:
        return (own := make(problem, active, team, LocalRows)), own
    parts = kept(_on_shard, make, problem.shards, active)
    holder = functools.partial(RemoteRows, kept(operator.attrgetter("builder.rows"), parts))
    return make(problem, None, team, holder), parts


def _on_shard(make: Make[Built], problem: Problem, active: Part | None) -> Built:
    return make(problem, active, Team(problem.n_threads), LocalRows)
