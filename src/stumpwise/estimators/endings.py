"""Why boosting ended, in words."""

from stumpwise.boosting.algorithms.m1 import M1
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.loop import NO_BETTER_THAN_CHANCE, PERFECT, STOPPED_EARLY
from stumpwise.boosting.recipe import Recipe


def describe_ending(boosted: Boosted, recipe: Recipe) -> tuple[str, str | None]:
    """The reason; and, if the ending is a failure, what to change."""
    n, algorithm = len(boosted), boosted.algorithm
    if isinstance(algorithm, R2) and boosted.column("error")[0] >= 0.5:
        reason = "The first learner's mean loss was 0.5 or more, so it is the whole model."
        return reason, "Use a deeper tree or loss='exponential'."
    if boosted.state == PERFECT:
        return f"The learner of round {n} was perfect on the training rows.", None
    if boosted.state == STOPPED_EARLY:
        return f"Stopped early: the validation score was best at round {n}.", None
    if boosted.state != NO_BETTER_THAN_CHANCE:
        return f"Reached n_estimators: all {n} rounds were fitted.", None
    if isinstance(algorithm, R2):
        return f"The learner of round {n + 1} had a mean loss of 0.5 or more.", None
    kept = f"the model has {n} round{'s' * (n > 1)}" if n else "the model is the class prior"
    if type(algorithm) is M1 and algorithm.n_classes > 2:
        reason = f"The learner of round {n + 1} had an error of 1/2 or more, so {kept}."
        return reason, "M1 needs less; use algorithm='SAMME', or deeper trees."
    reason = f"The learner of round {n + 1} was no better than chance, so {kept}."
    if recipe.outside is not None:
        return reason, (
            "Use a stronger estimator or a lower learning_rate. If the estimator has a "
            "class_weight, move that to the booster."
        )
    if n == 0:
        return reason, "Raise max_depth, or check that the columns bear on the target."
    if recipe.subsample != 1:
        return reason, "Use deeper trees, a larger subsample or algorithm='gentle'."
    return reason, None  # Boosting has converged: no tree of this size can add anything.
