"""The splits on which a search scores its candidates."""

import warnings
from typing import Any

import numpy as np

from stumpwise.boosting.calibration import pilot_splits
from stumpwise.boosting.problem import Problem
from stumpwise.data.columns import take_rows
from stumpwise.data.holdout import Split
from stumpwise.estimators import checks
from stumpwise.estimators.inputs import TrainingData

_ENOUGH_ROWS, _ENOUGH_RARE = 2500, 150  # Held out, for the scores to tell candidates apart.


def search_splits(cv: Any, data: TrainingData, X: Any, y: Any, groups: Any) -> list[Split]:
    """`X`, `y` and `groups` are as the user gave them, for a splitter of the user's."""
    problem = data.problem
    if cv is None:
        splits = pilot_splits(problem, _ENOUGH_RARE, _ENOUGH_ROWS, n_small_folds=5)
    elif checks.is_whole(cv):
        splits = problem.splitter.folds(checks.whole("cv", cv, 2, 100))
    else:
        splits = _users_splits(cv, data, X, y, groups)
    if not splits and problem.n_rows > 1:
        what = "row" if problem.groups is None else "group"
        warnings.warn(
            f"There is only one distinct {what if problem.times is None else 'time'}, so nothing "
            "can be held out and the settings are not searched.",
            stacklevel=4,
        )
    return splits


def _users_splits(cv: Any, data: TrainingData, X: Any, y: Any, groups: Any) -> list[Split]:
    from sklearn.model_selection import check_cv

    problem, n_rows = data.problem, len(y)
    kept = np.arange(n_rows) if data.kept is None else data.kept
    if problem.times is not None and hasattr(cv, "split") and (np.diff(problem.times) < 0).any():
        order = kept[np.argsort(problem.times, kind="stable")]  # As TimeSeriesSplit expects.
        X, y = take_rows(X, order), take_rows(y, order)
    else:
        order = np.arange(n_rows)
    splits = []
    for trained, scored in check_cv(cv, classifier=problem.n_classes > 0).split(X, y, groups):
        masks = np.zeros((2, n_rows), bool)
        masks[0, order[trained]] = masks[1, order[scored]] = True
        splits.append(split := (masks[0][kept], masks[1][kept]))
        _check(split, problem)
    if not splits:
        raise ValueError("cv gave no splits. If it is a generator, it is used up; make it a list.")
    return splits


def _check(split: Split, problem: Problem) -> None:
    (trained, scored), times, groups = split, problem.times, problem.groups
    if not (trained.any() and scored.any()):
        raise ValueError("cv gave a split with no rows to train on, or none to score.")
    if times is not None and times[trained].max() > times[scored].min():
        raise ValueError(
            "cv trains on rows that are later than some it scores, which times forbids. Use "
            "TimeSeriesSplit or a number of folds."
        )
    if groups is not None and np.isin(groups[scored], groups[trained]).any():
        raise ValueError(
            "cv puts rows of one group on both sides, which groups forbids. Use GroupKFold or a "
            "number of folds."
        )
