"""Notices when one column alone nearly predicts the target, which is often a leak."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier

import stumpwise
from stumpwise.cli.dataset import Dataset
from stumpwise.cli.messages import notice, shown
from stumpwise.cli.scores import baseline_of
from stumpwise.data.columns import CATEGORY, TEXT

_MOST_ROWS, _N_SUSPECTS = 20_000, 3
_LEAST_ROWS = 10
# Of the baseline's mistakes, or of its squared error, the most that such a column leaves:
_MISTAKES_LEFT, _SQUARES_LEFT = 0.05, 0.02


def notice_leaks(model: Any, training: Dataset, test: Dataset, notes: dict[str, Any]) -> None:
    """A classifier's targets are class positions."""
    roles, importances = dict(notes["roles"]), model.feature_importances_
    if len(importances) == 1 or len(test.y) < _LEAST_ROWS:
        return
    training, test = training.thinned(_MOST_ROWS), test.thinned(_MOST_ROWS)
    for index in np.argsort(-importances)[:_N_SUSPECTS]:
        name = model.feature_names_in_[index]
        options: dict[str, Any] = {"n_estimators": 1, "max_bins": 255, "random_state": 0}
        options["categorical_features"] = [name] if roles[name] == CATEGORY else None
        options["text_features"] = [name] if roles[name] == TEXT else None
        with warnings.catch_warnings(action="ignore"):
            if is_classifier(model):
                leaves = max(16, 2 * len(model.classes_))
                lone = stumpwise.AdaBoostClassifier(
                    max_leaf_nodes=leaves, calibration=None, **options
                )
                lone.fit(training.X[:, [name]], training.y, training.weights)
                left, whole = (
                    1 - lone.score(test.X[:, [name]], test.y, test.weights),
                    np.average(test.y != baseline_of(training, True), weights=test.weights),
                )
                is_leak, how_well = left < _MISTAKES_LEFT * whole, f"{1 - left:.1%} right"
            else:
                tree = stumpwise.AdaBoostRegressor(max_leaf_nodes=64, **options).fit(
                    training.X[:, [name]], training.y, training.weights
                )
                r2 = tree.score(test.X[:, [name]], test.y, test.weights)
                is_leak, how_well = r2 > 1 - _SQUARES_LEFT, f"R squared {r2:.3f}"
        if is_leak:
            notice(
                f"The column {shown(name)!r} alone nearly predicts the target ({how_well}). If it "
                "will not be known when you predict, it is a leak: leave it out with --drop."
            )
