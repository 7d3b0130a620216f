"""The rounds that a fit goes on from: a fitted model's, or a checkpoint's."""

import dataclasses
from typing import Any

import numpy as np

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.heldout import Sample
from stumpwise.boosting.loop import CONVERTED
from stumpwise.data.schema import Schema
from stumpwise.estimators.checkpoint import Checkpoint
from stumpwise.estimators.inputs import TrainingData
from stumpwise.estimators.weak_learner import WeakLearner
from stumpwise.model.ensemble import Ensemble


def check_warm_start(model: Any, algorithm: type[Algorithm], learner: WeakLearner) -> None:
    if model._boosted.state == CONVERTED:
        raise ValueError("A model from scikit-learn cannot be continued; fit it anew.")
    is_same_kind = (learner.outside is None) == (model._schema is not None)
    if type(model._boosted.algorithm) is not algorithm or not is_same_kind:
        raise ValueError("With warm_start, the algorithm and the kind of estimator cannot change.")


def earlier_rounds(
    model: Any,
    data: TrainingData,
    checkpoint: Checkpoint | None,
    n_rounds: int,
    validation: Sample | None = None,
) -> Boosted | None:
    problem = data.problem
    if checkpoint and checkpoint.path and data.schema is None:
        raise ValueError("A checkpoint is a model file, which holds only the built-in tree.")
    if checkpoint and (saved := checkpoint.open_for(model, problem, validation)):
        return renumbered(saved._boosted, saved._schema, data.schema).first_rounds(n_rounds)
    if not model._is_warm:
        return None
    if n_rounds < len(model):
        raise ValueError(
            f"With warm_start, n_estimators={n_rounds} must be at least the {len(model)} rounds "
            "already fitted."
        )
    if not np.array_equal(problem.classes, getattr(model, "classes_", [])):
        raise ValueError(f"With warm_start, y must have the same classes: {model.classes_}.")
    trees: Any = model._boosted.members
    if problem.was_in_pieces and not problem.table.bins.have_edges(trees.feature, trees.threshold):
        raise ValueError(
            "On a cluster, warm_start needs the same rows and max_bins as before, since the "
            "workers keep only the bins."
        )
    return renumbered(model._boosted, model._schema, data.schema)


def renumbered(boosted: Boosted, old: Schema | None, new: Schema | None) -> Boosted:
    """The same model, for a schema with other terms."""
    trees = boosted.members
    if old is None or new is None or old.terms == new.terms or not isinstance(trees, Ensemble):
        return boosted
    features = np.where(trees.child > 0, old.features_in(new)[trees.feature], -1)
    return dataclasses.replace(boosted, members=dataclasses.replace(trees, feature=features))
