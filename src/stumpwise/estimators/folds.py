"""The splits on which a search scores its candidates."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.heldout import Outputs
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.splits import pilot_splits, scorable
from stumpwise.data.columns import take_rows
from stumpwise.data.holdout import Split
from stumpwise.estimators import checks
from stumpwise.estimators.inputs import TrainingData

_ENOUGH_ROWS, _ENOUGH_RARE = 2500, 150  # Held out, for the scores to tell candidates apart.
_ENOUGH_MISTAKES = 15


def search_splits(cv: Any, data: TrainingData, X: Any, y: Any, groups: Any) -> list[Split]:
    """`X`, `y` and `groups` are as the user gave them, for a splitter of the user's."""
    problem = data.problem
    if cv is None:
        splits = pilot_splits(problem, _ENOUGH_RARE, _ENOUGH_ROWS, n_small_folds=5)
    elif checks.is_whole(cv):
        splits = scorable(problem, problem.splitter.folds(checks.whole("cv", cv, 2, 100)))
    else:
        splits = scorable(problem, _users_splits(cv, data, X, y, groups))
    if not splits and problem.n_rows > 1:
        what = "row" if problem.groups is None else "group"
        cause = (
            "No split leaves two classes to train on"
            if problem.splitter.folds(2)
            else f"There is only one distinct {what if problem.times is None else 'time'}"
        )
        warnings.warn(
            f"{cause}, so nothing can be held out and the settings are not searched.", stacklevel=4
        )
    return splits


def wider_splits(problem: Problem, best: Outputs | None) -> list[Split]:
    """Folds of all the rows, if a search on some of them turned on a handful of mistakes."""
    if best is None or not problem.n_classes or 2 * len(best.targets) > problem.n_rows:
        return []
    predicted = best.values[0] > 0 if problem.n_classes == 2 else best.values.argmax(axis=0)
    is_a_toss_up = 0 < np.count_nonzero(predicted != best.targets) < _ENOUGH_MISTAKES
    is_wanted = is_a_toss_up and problem.times is None
    return scorable(problem, problem.splitter.folds(3)) if is_wanted else []


def _users_splits(cv: Any, data: TrainingData, X: Any, y: Any, groups: Any) -> list[Split]:
    from sklearn.model_selection import check_cv

    problem, every_row = data.problem, np.arange(len(y))
    splitter, times = check_cv(cv, classifier=problem.n_classes > 0), problem.times
    kept = every_row if data.kept is None else data.kept

    def masks(order: NDArray[Any], X: Any, y: Any) -> list[Split]:
        found = []
        for trained, scored in splitter.split(X, y, groups):
            both = np.zeros((2, len(every_row)), bool)
            both[0, order[trained]] = both[1, order[scored]] = True
            found.append((both[0][kept], both[1][kept]))
        return found

    splits = masks(every_row, X, y)
    if times is not None and hasattr(cv, "split") and any(_looks_ahead(s, times) for s in splits):
        order = kept[np.argsort(times, kind="stable")]  # As TimeSeriesSplit expects.
        splits = masks(order, take_rows(X, order), take_rows(y, order))
    if not splits:
        raise ValueError("cv gave no splits. If it is a generator, it is used up; make it a list.")
    for split in splits:
        _check(split, problem)
    return splits


def _looks_ahead(split: Split, times: NDArray[Any]) -> bool:
    trained, scored = times[split[0]], times[split[1]]
    return bool(len(trained) and len(scored) and trained.max() > scored.min())


def _check(split: Split, problem: Problem) -> None:
    (trained, scored), times, groups = split, problem.times, problem.groups
    if not (trained.any() and scored.any()):
        raise ValueError("cv gave a split with no rows to train on, or none to score.")
    if times is not None and _looks_ahead(split, times):
        raise ValueError(
            "cv trains on rows that are later than some it scores, which times forbids. Use "
            "TimeSeriesSplit or a number of folds."
        )
    if groups is not None and np.isin(groups[scored], groups[trained]).any():
        raise ValueError(
            "cv puts rows of one group on both sides, which groups forbids. Use GroupKFold or a "
            "number of folds."
        )
