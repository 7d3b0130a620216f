"""The methods that explain a fitted estimator."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.boosted import Boosted
from stumpwise.inspection import description
from stumpwise.inspection.document import Document, Section
from stumpwise.inspection.naming import Names
from stumpwise.inspection.shapley import shapley_values
from stumpwise.kernels.buffers import Floats, Floats2D, Indices
from stumpwise.model.ensemble import Ensemble


def own_trees(model: Any, purpose: str) -> Ensemble:
    trees = model._fitted.members
    if not isinstance(trees, Ensemble):
        raise ValueError(
            f"{purpose} needs the engine's own trees, but this model boosts {model.estimator_!r} "
            "as given."
        )
    return trees


def column_names(model: Any) -> list[str]:
    names = getattr(model, "feature_names_in_", None)
    return [f"x{index}" for index in range(model.n_features_in_)] if names is None else list(names)


def names_of(model: Any) -> Names:
    return Names(model._schema, column_names(model))


def describe(model: Any) -> Document:
    boosted, labels = model._fitted, [str(each) for each in getattr(model, "classes_", [])]
    sections = [Section("Training", list(_training_facts(model, labels)))]
    importances = getattr(model, "feature_importances_", None)
    if importances is not None:
        sections.append(description.importance_section(importances, column_names(model)))
    trees = boosted.members
    if isinstance(trees, Ensemble) and len(trees) and importances is not None:
        if labels and trees.depth() <= 1:
            sections += description.points_sections(trees, names_of(model), labels, importances)
        else:
            sections.append(
                description.rules_section(trees, names_of(model), labels, boosted.column("alpha"))
            )
    return Document(sections)


def _training_facts(model: Any, labels: list[str]) -> Iterator[str]:
    boosted, trees = model._fitted, model._fitted.members
    subject = model._notes.get("target", "a class" if labels else "a number")
    yield (
        f"Predicts {subject}"
        + f": {', '.join(labels[:30])}{', ...' * (len(labels) > 30)}" * bool(labels)
        + "."
    )
    if isinstance(trees, Ensemble):
        learners = "stumps" if trees.depth() <= 1 else f"trees up to {trees.depth()} deep"
        learners += ", one for each class" * (trees.n_trees > 1) + (
            f", on {trees.n_rows[0]:,} rows" if len(trees) else ""
        )
    else:
        learners = type(model.estimator_).__name__
    rate = getattr(model, "best_params_", {}).get("learning_rate", model.learning_rate)
    yield f"{boosted.algorithm.name}, learning rate {rate}: {len(boosted):,} rounds of {learners}."
    if hasattr(model, "cv_results_") and (n_tried := len(model.cv_results_["params"])) > 1:
        yield f"A search chose these settings among {n_tried} candidates."
    yield model.stop_reason_
    if labels:
        decision = model._decision
        yield f"Probabilities use a temperature of {model.temperature_:.3g}."
        if decision.threshold is not None:
            positive = labels[decision.positive]
            yield f"It predicts {positive} from a probability of {decision.threshold:.4g}."
        elif decision.costs is not None:
            yield "It predicts the class with the least expected cost."
        elif decision.class_weight is not None:
            yield "Its predictions weigh the probabilities by the class weights."
    held_out = model._notes.get("held_out") or {}
    for key, title in (("accuracy", "accuracy"), ("rmse", "root mean square error")):
        if key in held_out:
            yield (
                f"On {held_out['rows']:,} held-out rows its {title} was {held_out[key]:.4g}, "
                f"against a baseline of {held_out['baseline_' + key]:.4g}."
            )


def feature_contributions(model: Any, X: Any) -> tuple[Indices, NDArray[np.float64], Floats]:
    """The features used; their values, with shape (features, scores, rows); and the base values."""
    boosted, trees = model._fitted, own_trees(model, "contributions")
    ends = np.array([np.zeros(trees.n_scores), np.full(trees.n_scores, boosted.total_vote)]).T
    at_zero, at_total = boosted.algorithm.decision(ends, boosted.total_vote)[0]
    slope = (at_total - at_zero) / boosted.total_vote  # decision_function is linear in the scores.
    trees = dataclasses.replace(trees, value=trees.value * slope)
    used, values = shapley_values(trees, *model._inputs(X))
    return used, values, trees.expected_scores() + slope * boosted.prior + at_zero


def contributions(model: Any, X: Any) -> NDArray[np.float64]:
    used, values, base = feature_contributions(model, X)
    by_column = np.zeros((model.n_features_in_ + 1, *values.shape[1:]))
    for column, line in zip(model._schema.feature_columns()[used], values, strict=True):
        by_column[column] += line
    by_column[-1] = base[:, None]
    return by_column[:, 0].T if model.n_classes_ == 2 else by_column.T


def mean_staged_scores(boosted: Boosted, inputs: Any, n_threads: int) -> Floats2D:
    """The scores after each round, averaged. A row that only late rounds put right stays low."""
    trees = boosted.members
    if not isinstance(trees, Ensemble) or not len(trees):
        stages = boosted.staged_scores(inputs, n_threads)
        return sum(stages, boosted.scores(inputs, n_threads)) / (len(trees) + 1)
    shares = np.repeat(1 - np.arange(len(trees)) / len(trees), trees.round_sizes)
    return dataclasses.replace(trees, value=trees.value * shares[:, None]).scores(inputs, n_threads)
