"""A fitted scikit-learn AdaBoost of trees, as one of ours."""

import dataclasses
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.algorithms.samme import Samme
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.heldout import Outputs
from stumpwise.boosting.loop import CONVERTED, HISTORY
from stumpwise.boosting.temperature import fit_link
from stumpwise.data.columns import NUMBER
from stumpwise.data.schema import Schema
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.decisions import Decision
from stumpwise.estimators.inputs import read_sample
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.kernels.buffers import Floats
from stumpwise.model.ensemble import Ensemble
from stumpwise.trees.settings import TreeSettings


def from_sklearn(fitted: Any, X_val: Any = None, y_val: Any = None) -> Any:
    """Convert a fitted `AdaBoostClassifier` or `AdaBoostRegressor` whose learners are trees.

    The result predicts what the original does, its squeezed probabilities included. Given rows
    that the original did not train on, a classifier's probabilities are calibrated on those.
    """
    if not isinstance(fitted, ensemble.AdaBoostClassifier | ensemble.AdaBoostRegressor):
        raise TypeError(f"from_sklearn takes scikit-learn's AdaBoost, not {type(fitted).__name__}.")
    check_is_fitted(fitted)
    if not all(hasattr(each, "tree_") for each in fitted):
        raise ValueError(f"Only trees can be converted, not {type(fitted.estimator_).__name__}.")
    if getattr(fitted, "algorithm", None) == "SAMME.R":
        raise ValueError(
            "A SAMME.R model cannot be converted; fit it anew with algorithm='SAMME.R'."
        )
    if (X_val is None) != (y_val is None) or (X_val is not None and not is_classifier(fitted)):
        raise ValueError("X_val and y_val calibrate a classifier, and must be given together.")
    kind = AdaBoostClassifier if is_classifier(fitted) else AdaBoostRegressor
    model: Any = kind(**clone(fitted).get_params(deep=False))
    n_classes, n = getattr(fitted, "n_classes_", 0), len(fitted)
    algorithm = Samme(n_classes, fitted.learning_rate) if n_classes else R2(2, fitted.learning_rate)
    history = np.zeros((n, len(HISTORY)))
    votes = fitted.estimator_weights_[:n]
    history[:, [HISTORY.index("alpha"), HISTORY.index("reach")]] = votes[:, None]
    history[:, HISTORY.index("error")] = fitted.estimator_errors_[:n]
    first, *others = (
        _round(each.tree_, vote, n_classes) for each, vote in zip(fitted, votes, strict=True)
    )
    model._boosted = Boosted(
        algorithm, first.followed_by(others), history, np.zeros(algorithm.n_scores), 0, CONVERTED
    )
    model._schema, model._notes = Schema([NUMBER] * fitted.n_features_in_), {}
    tree = fitted.estimator_
    model._tree = TreeSettings(tree.criterion, tree.max_depth, tree.max_leaf_nodes)
    model._n_rounds_asked, model.stop_reason_ = (
        len(fitted.estimator_weights_),
        "Converted from scikit-learn.",
    )
    for name in {"n_features_in_", "feature_names_in_", "classes_"} & vars(fitted).keys():
        setattr(model, name, getattr(fitted, name))
    if n_classes:
        squeeze = 2 if n_classes < 3 else n_classes / (n_classes - 1) ** 2
        model._link = dataclasses.replace(algorithm.link(), temperature=squeeze / votes.sum())
        model._decision, model._class_weight = Decision(positive=n_classes - 1), None
    if X_val is not None:
        held = read_sample(model._inputs(X_val)[0], y_val, None, model.classes_, "y_val")
        model._link = fit_link(
            model._link, Outputs.of(model._scores(X_val), held.targets), len(held.targets)
        )[0]
    return model


def widened(thresholds: Floats) -> Floats:
    """The greatest doubles that are at most the thresholds once rounded to single precision."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
        middle = below.astype(float) / 2 + np.nextafter(below, np.inf).astype(float) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))  # type: ignore[no-any-return]


def _round(tree: Any, vote: float, n_classes: int) -> Ensemble:
    splits = np.flatnonzero(tree.children_left >= 0)
    children = np.column_stack([tree.children_left[splits], tree.children_right[splits]])
    order = np.append(0, children)  # Siblings side by side, and after their parent.
    places, is_split = np.argsort(order), tree.children_left[order] >= 0
    weight, shares = tree.weighted_n_node_samples[order], tree.value[order, 0]
    impurity, gain = tree.impurity * tree.weighted_n_node_samples, np.zeros(len(order))
    gain[splits] = impurity[splits] - impurity[children].sum(axis=1)
    favourite, is_leaf = shares.argmax(axis=1), ~is_split[:, None]
    if n_classes:
        seen, value = (
            shares * weight[:, None],
            vote * (favourite - 0.5 if n_classes == 2 else np.ones(len(order))),
        )
    else:
        seen, value = np.outer(weight, [0, 0, 1]), shares[:, 0]
    return Ensemble(
        1,
        n_classes if n_classes > 2 else 1,
        np.array([len(order)]),
        child=np.where(
            is_split, places[tree.children_left[order]] - np.arange(len(order)), 0
        ).astype(np.int32),
        feature=np.where(is_split, tree.feature[order], -1).astype(np.int32),
        threshold=np.where(is_split, widened(tree.threshold[order]), 0),
        missing_left=is_split & (tree.missing_go_to_left[order] > 0),
        left_codes=np.zeros((len(order), 4), np.int64),
        gain=gain[order],
        cover=tree.n_node_samples[order] / tree.n_node_samples[0],
        n_rows=tree.n_node_samples[order].astype(np.int64),
        seen=seen * is_leaf,
        target=(favourite * ~is_split * (n_classes > 2)).astype(np.int32),
        value=value[:, None] * is_leaf,
    )
