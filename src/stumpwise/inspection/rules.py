"""The conditions that lead to a leaf, in words."""

import numpy as np
from numpy.typing import NDArray

from stumpwise.inspection.naming import Names
from stumpwise.model.ensemble import Ensemble

_MOST_LEVELS = 8


def leaf_rule(trees: Ensemble, parents: NDArray[np.intp], leaf: int, names: Names) -> str:
    """Splits on one feature are merged into one condition."""
    splits: dict[int, list[tuple[int, bool]]] = {}
    while (node := int(parents[leaf])) >= 0:
        splits.setdefault(int(trees.feature[node]), []).append(
            (node, leaf == node + trees.child[node])
        )
        leaf = node
    conditions = [
        _condition(trees, feature, splits[feature], names) for feature in reversed(splits)
    ]
    return "; and ".join(conditions) or "always"


def _condition(trees: Ensemble, feature: int, splits: list[tuple[int, bool]], names: Names) -> str:
    nodes, is_left = map(np.array, zip(*splits, strict=True))
    takes_missing, name = (trees.missing_left[nodes] == is_left).all(), names.feature(feature)
    if feature in names.schema.levels:
        levels = np.array(names.schema.levels[feature], object)
        is_in = (trees.levels_left(nodes, len(levels)) == is_left[:, None]).all(axis=0)
        listed = levels[~is_in if takes_missing else is_in]
        more = f" or {len(listed) - _MOST_LEVELS} others" * (len(listed) > _MOST_LEVELS)
        return f"{name} is {'not ' * bool(takes_missing)}{' or '.join(listed[:_MOST_LEVELS])}{more}"
    low = trees.threshold[nodes[~is_left]].max(initial=-np.inf)
    high = trees.threshold[nodes[is_left]].min(initial=np.inf)
    if term := names.term(feature):
        return f'{names.columns[term[0]]} {"lacks" if low < 0 else "has"} "{term[1]}"'
    if low >= high:
        return f"{name} is missing"
    return f"{name} is {names.interval(feature, low, high)}" + " (or missing)" * bool(takes_missing)
