"""From probabilities to a class, when mistakes differ: by weights, costs or a threshold."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.problem import Problem
from stumpwise.boosting.sampling import balancing_weights
from stumpwise.estimators import checks
from stumpwise.estimators.targets import class_position
from stumpwise.kernels.buffers import Floats, Floats2D


@dataclasses.dataclass(frozen=True, eq=False)
class Decision:
    """At most one of the first three is set. With none, the likeliest class wins."""

    class_weight: Floats | None = None
    costs: Floats2D | None = None  # True class by predicted class.
    threshold: float | None = None
    positive: int = 1

    def choose(self, probabilities: Floats2D) -> NDArray[np.intp]:
        """Class positions, from probabilities with shape (classes, rows)."""
        merits = probabilities
        if self.threshold is not None:
            is_positive = probabilities[self.positive] >= self.threshold
            return (is_positive == self.positive).astype(np.intp)  # type: ignore[no-any-return]
        if self.costs is not None:
            merits = -np.einsum("tp,tn->pn", self.costs, probabilities)
        elif self.class_weight is not None:
            merits = self.class_weight[:, None] * probabilities
        return (  # type: ignore[no-any-return]
            (merits[1] > merits[0]).astype(np.intp) if len(merits) == 2 else merits.argmax(axis=0)
        )


def read_class_weight(class_weight: Any, problem: Problem) -> Floats | None:
    if class_weight is None:
        return None
    if not isinstance(class_weight, Mapping):
        if not (isinstance(class_weight, str) and class_weight == "balanced"):
            checks.refuse("class_weight", class_weight, "'balanced', a dict by label, or None")
        return balancing_weights(problem)
    weights = np.ones(problem.n_classes)
    # A fold of a search may lack a class, so a spare label is a mistake only if one is unnamed.
    names_all = all(label in class_weight for label in problem.classes.tolist())
    for label, weight in class_weight.items():
        if not names_all or label in problem.classes.tolist():
            position = class_position(label, problem.classes, "class_weight")
            weights[position] = checks.positive(f"class_weight[{label!r}]", weight)
    return weights


def read_costs(costs: Any, classes: NDArray[Any]) -> Floats2D | None:
    """A mistake that a dict leaves out costs 1, and a right answer 0."""
    if costs is None:
        return None
    table = 1 - np.eye(len(classes))
    wanted = (
        f"costs[true][predicted]: a dict of dicts by label, or a {len(table)} x {len(table)} table"
    )
    if isinstance(costs, Mapping):
        for true, line in costs.items():
            if not isinstance(line, Mapping) or not all(map(checks.is_number, line.values())):
                checks.refuse("costs", costs, wanted)
            for predicted, cost in line.items():
                cell = tuple(class_position(label, classes, "costs") for label in (true, predicted))
                table[cell] = cost
        return table
    if hasattr(costs, "loc"):  # A labelled table: its order need not be the classes'.
        return read_costs(costs.to_dict("index"), classes)
    given = np.array(costs, object)
    if given.shape != table.shape or not all(map(checks.is_number, given.flat)):
        checks.refuse("costs", costs, wanted)
    return given.astype(float)


def read_threshold(threshold: Any, n_classes: int) -> float | tuple[str, float] | None:
    """A probability, or the name and value of a requirement."""
    if threshold is None:
        return None
    if n_classes != 2:
        raise ValueError(f"threshold needs two classes, but y has {n_classes}. Use costs instead.")
    if checks.is_number(threshold) and 0 <= threshold <= 1:
        return float(threshold)
    if not isinstance(threshold, Mapping) or list(threshold) not in (["recall"], ["precision"]):
        checks.refuse("threshold", threshold, "a probability, {'recall': r} or {'precision': p}")
    ((name, value),) = threshold.items()
    return name, checks.positive(f"threshold[{name!r}]", value, 1)
