"""What the exporters share: which models can go, and how they decide."""

from typing import Any

import numpy as np

from stumpwise.data.columns import level_text
from stumpwise.estimators.explaining import column_names, own_trees
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.ensemble import Ensemble


def exportable_trees(model: Any) -> Ensemble:
    trees = own_trees(model, "Export")
    if model._schema.terms:
        name = column_names(model)[min(model._schema.terms)]
        raise ValueError(
            f"A model with free text cannot be exported, and {name!r} is a text column."
        )
    return trees


def numeric_levels(levels: list[str]) -> Floats | None:
    """A column's categories as the numbers that they are, if they all are numbers."""
    try:
        numbers = np.array([float(level) for level in levels])
    except ValueError:
        return None
    is_same = [level_text(each) for each in numbers.tolist()] == levels
    return numbers if is_same and np.isfinite(numbers).all() else None


def merit_table(model: Any) -> Floats2D:
    """Without a threshold, the prediction is the argmax of probabilities @ this."""
    decision = model._decision
    if decision.costs is not None:
        return -decision.costs  # type: ignore[no-any-return]
    return np.eye(model.n_classes_) * (
        1 if decision.class_weight is None else decision.class_weight
    )
