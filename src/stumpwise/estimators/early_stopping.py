"""Reads the parameters of early stopping, and chooses the rows that it scores."""

from typing import Any

from stumpwise.boosting.heldout import Sample
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.repeats import Repeats
from stumpwise.boosting.splits import with_every_class
from stumpwise.boosting.stopping import Stopping
from stumpwise.data.holdout import Part
from stumpwise.estimators import checks
from stumpwise.estimators.inputs import TrainingData, read_validation

_AUTO_STOPPING_ROWS = 10_000


def users_validation(
    model: Any, data: TrainingData, X_val: Any, y_val: Any, weights: Any
) -> Sample | None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    if X_val is None:
        return None
    if not model.early_stopping:
        raise ValueError("X_val is for early stopping; set early_stopping=True to use it.")
    return read_validation(model, data, X_val, y_val, weights)


def read_stopping(
    model: Any, data: TrainingData, recipe: Recipe, users: Sample | None, X_val: Any
) -> tuple[Part | None, Stopping | None]:
    """The rows to train on, if not all; and how to stop early, if at all.

    `users` is the sample of `X_val`, if the user gave that.
    """
    problem, share = data.problem, model.validation_fraction
    wanted = checks.one_of("early_stopping", model.early_stopping, [False, True, "auto"])
    patience = checks.whole("n_iter_no_change", model.n_iter_no_change, 1)
    tolerance = model.tol and checks.positive("tol", model.tol)
    is_small = not users and problem.census().n_observations <= _AUTO_STOPPING_ROWS
    if not wanted or (wanted == "auto" and is_small):
        return None, None
    active, X = None, data.X
    if users:
        sample, X = users, X_val
    elif share is None:
        sample = Sample.of(problem)
    else:
        if checks.is_whole(share):
            is_tally = problem.repeats is Repeats.TALLIED
            n_rows = problem.census().n_observations if is_tally else problem.n_rows
            share = checks.whole("validation_fraction", share, 1) / n_rows
        split = problem.splitter.held_out(checks.positive("validation_fraction", share, 1))
        if (split := with_every_class(problem, split)) is None:
            raise ValueError(
                f"Early stopping cannot hold out {share:.0%} of {problem.splitter.n_distinct} "
                "distinct sample(s) and train on the rest. Give X_val, or turn it off."
            )
        active, sample = split[0], Sample.of(problem, split[1])
    measures = model._scoring(data, recipe, X).for_stopping
    return active, Stopping(sample, measures, patience, tolerance or 0.0)
