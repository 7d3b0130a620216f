"""The settings that the search tries, and how the user's own narrow them."""

import itertools
from typing import Any

import numpy as np

from stumpwise.boosting.algorithms import ALGORITHMS
from stumpwise.boosting.problem import Problem
from stumpwise.data.matrix import Matrix
from stumpwise.estimators import checks

SEARCHED = (
    "algorithm",
    "loss",
    "max_depth",
    "max_leaf_nodes",
    "learning_rate",
    "min_samples_leaf",
    "max_features",
)

# Algorithm or loss, depth, learning rate. The first is used where no row can be held out.
_FOR_TABLES = (
    ("logit", 3, 0.1),
    ("logit", 1, 0.5),
    ("logit", 6, 0.1),
    ("gentle", 3, 0.1),
    ("gentle", 6, 0.1),
    ("real", 3, 0.2),
    ("real", 6, 0.15),
    ("SAMME", 9, 1.0),
)
_FOR_WIDE_SPARSE = (("real", 1, 0.5), ("real", 1, 1.0), ("real", 3, 0.3), ("gentle", 3, 0.3))
_FOR_REGRESSION = (
    ("linear", 6, 0.1),
    ("linear", 3, 0.1),
    ("linear", 3, 1.0),
    ("linear", 9, 0.3),
    ("square", 9, 1.0),
    ("linear", 14, 0.1),
    ("linear", 14, 1.0),
)
# Depth and learning rate, when the user has named the algorithm:
_FOR_VOTES = ((3, 0.5), (1, 1.0), (3, 1.0), (6, 0.5), (9, 1.0), (12, 1.0))
_FOR_VALUES = ((3, 0.1), (1, 0.1), (1, 0.5), (3, 0.3), (6, 0.1), (6, 0.3))
_WIDE, _SPARSE_SHARE = 1000, 0.1


def as_options(name: str, value: Any) -> list[Any]:
    """A parameter's one value, or its list of them."""
    if not isinstance(value, list | tuple | range | np.ndarray):
        return [value]
    if not len(value):
        checks.refuse(name, value, "a value or a list of at least one")
    return [each.item() if isinstance(each, np.generic) else each for each in value]


def candidates(parameters: dict[str, Any], problem: Problem) -> list[dict[str, Any]]:
    given = {n: as_options(n, parameters[n]) for n in SEARCHED if parameters.get(n) is not None}
    is_wide = _is_wide_and_sparse(problem.matrix)
    kind = "algorithm" if problem.n_classes else "loss"
    lines: Any = _FOR_REGRESSION if kind == "loss" else _FOR_WIDE_SPARSE if is_wide else _FOR_TABLES
    if "algorithm" in given:
        names = [checks.one_of("algorithm", each, ALGORITHMS) for each in given.pop("algorithm")]
        lines = [
            (n, *line)
            for n in names
            for line in (_FOR_VOTES if ALGORITHMS[n].votes else _FOR_VALUES)
        ]
    elif parameters.get("criterion") is not None:
        lines = [line for line in lines if line[0] != "logit"]
    found = []
    for (name, depth, rate), chosen in itertools.product(lines, itertools.product(*given.values())):
        own = {
            kind: name,
            "max_depth": None if "max_leaf_nodes" in given else depth,
            "learning_rate": rate,
        }
        own |= dict(zip(given, chosen, strict=True))
        candidate = own | _restraints(own, problem, is_wide) | own
        if candidate not in found:
            found.append(candidate)
    return found


def _is_wide_and_sparse(matrix: Matrix) -> bool:
    """By its values, so that the way it is stored does not change the model."""
    n_cells = matrix.n_rows * matrix.n_columns
    return matrix.n_columns > _WIDE and matrix.count_nonzero() < _SPARSE_SHARE * n_cells


def _restraints(candidate: dict[str, Any], problem: Problem, is_wide: bool) -> dict[str, Any]:
    """Trees gain from choosing among random columns, and Newton steps from larger leaves."""
    depth, n_columns = candidate["max_depth"], problem.matrix.n_columns
    if depth == 1 or is_wide:
        return {}
    restraints: dict[str, Any] = {}
    if n_columns > 3:
        restraints["max_features"] = (
            0.3 if problem.n_classes and n_columns >= 10 and depth not in (2, 3) else 0.5
        )
    if candidate.get("algorithm") == "logit" and problem.n_rows >= 100:
        restraints["min_samples_leaf"] = 5
    return restraints
