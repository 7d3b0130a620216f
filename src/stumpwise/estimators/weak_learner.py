"""Reads the parameters that describe the weak learner: our tree's, or an `estimator`."""

import dataclasses
import math
from typing import Any

from sklearn.base import is_classifier, is_regressor

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.estimators import checks
from stumpwise.trees.settings import TreeSettings

TREE_DEFAULTS = {
    "max_depth": None,
    "max_leaf_nodes": None,
    "min_samples_leaf": 1,
    "max_features": None,
    "criterion": None,
}
_CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy", "error": "error"}


@dataclasses.dataclass(frozen=True)
class WeakLearner:
    """Either `tree` holds the engine's tree parameters, or `outside` is boosted as given."""

    tree: dict[str, Any]
    outside: Any = None

    def settings(
        self, algorithm: type[Algorithm], n_classes: int, n_rows: int, n_features: int
    ) -> TreeSettings:
        tree = self.tree
        least = tree["min_samples_leaf"]
        if checks.is_number(least) and not checks.is_whole(least) and 0 < least < 1:
            least = math.ceil(least * n_rows)
        settings = TreeSettings(
            "",
            checks.whole_or_none("max_depth", tree["max_depth"], 1),
            checks.whole_or_none("max_leaf_nodes", tree["max_leaf_nodes"], 2),
            checks.whole("min_samples_leaf", least, 1),
            _n_drawn_features(tree["max_features"], n_features),
        )
        criterion = algorithm.stump_criterion if settings.is_stump else algorithm.tree_criterion
        if tree["criterion"] is not None:
            criterion = _CRITERIA[checks.one_of("criterion", tree["criterion"], _CRITERIA)]
            if algorithm.has_curvature:
                raise ValueError(
                    f"{algorithm.name!r} splits by least squares, not by {criterion!r}. "
                    "Leave the criterion unset, or use algorithm='gentle'."
                )
        has_two_sides = n_classes == 2 or algorithm.tree_per_class
        if criterion == "error" and settings.is_stump and algorithm.votes and has_two_sides:
            criterion = "opposed_error"
        return dataclasses.replace(settings, criterion=criterion)


def _n_drawn_features(wanted: Any, n_features: int) -> int | None:
    if wanted is None:
        return None
    if isinstance(wanted, str):
        rule = {"sqrt": math.sqrt, "log2": math.log2}
        count = rule[checks.one_of("max_features", wanted, rule)](n_features)
    elif checks.is_whole(wanted):
        count = checks.whole("max_features", wanted, 1)
    else:
        count = checks.positive("max_features", wanted, 1) * n_features
    return max(1, int(count)) if count < n_features else None


def read_weak_learner(parameters: dict[str, Any], algorithm: type[Algorithm]) -> WeakLearner:
    estimator, old_name = parameters.get("estimator"), parameters.get("base_estimator")
    if estimator is not None and old_name is not None:
        raise ValueError("base_estimator is an older name for estimator; set only one of them.")
    estimator = old_name if estimator is None else estimator
    tree = {name: parameters.get(name, default) for name, default in TREE_DEFAULTS.items()}
    if estimator is None:
        if tree["max_depth"] is None and tree["max_leaf_nodes"] is None:
            tree["max_depth"] = 3 if algorithm is R2 else 1
        return WeakLearner(tree)
    for name, default in TREE_DEFAULTS.items():
        if tree[name] != default:
            raise ValueError(f"{name} describes the built-in tree; set it or estimator, not both.")
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "get_params")):
        checks.refuse("estimator", estimator, "a scikit-learn estimator or None")
    if (described := describe_tree(estimator)) and _suits(estimator, algorithm, is_tree=True):
        if algorithm.has_curvature and described["criterion"] == "gini":
            described["criterion"] = None
        return WeakLearner(described)
    _check_outside(estimator, algorithm, parameters)
    return WeakLearner(tree | {"max_depth": 1}, estimator)


def describable_classes() -> dict[str, Any]:
    # Imported here: most fits never need scikit-learn's trees, which are slow to import.
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    from stumpwise.estimators.stump import DecisionStump

    return {c.__name__: c for c in (DecisionTreeClassifier, DecisionTreeRegressor, DecisionStump)}


def describe_tree(estimator: Any) -> dict[str, Any] | None:
    """The engine's parameters for the same tree, if it can grow that."""
    kind = type(estimator)
    if kind not in describable_classes().values():
        return None
    if kind.__name__ == "DecisionStump":
        return TREE_DEFAULTS | {"max_depth": 1, "criterion": "error"}
    given, defaults = estimator.get_params(), kind().get_params()
    known = {*TREE_DEFAULTS, "random_state"} - ({"criterion"} if is_regressor(estimator) else set())
    for name in given.keys() - known:
        if not (
            isinstance(given[name], str | int | float | None) and given[name] == defaults[name]
        ):
            return None
    return TREE_DEFAULTS | {name: given[name] for name in TREE_DEFAULTS.keys() & known}


def _suits(estimator: Any, algorithm: type[Algorithm], is_tree: bool) -> bool:
    if algorithm is R2:
        return not is_classifier(estimator)
    if is_regressor(estimator):
        return algorithm.takes_regressors
    return is_tree or not algorithm.has_curvature


def _check_outside(estimator: Any, algorithm: type[Algorithm], parameters: dict[str, Any]) -> None:
    kind = type(estimator).__name__
    if not _suits(estimator, algorithm, is_tree=False):
        mend = "AdaBoostClassifier" if algorithm is R2 else "algorithm='gentle'"
        needed = "a classifier" if is_regressor(estimator) else "a regressor"
        raise ValueError(f"{algorithm.name!r} boosts {needed}, which {kind} is not. Use {mend}.")
    if not (algorithm.votes or is_regressor(estimator) or hasattr(estimator, "predict_proba")):
        raise ValueError(
            f"{algorithm.name!r} needs a weak learner with predict_proba, which {kind} lacks. "
            "Use algorithm='SAMME'."
        )
    for name in ("max_bins", "categorical_features", "text_features"):
        value = parameters[name]
        if value is not None and not (isinstance(value, str) and value == "from_dtype"):
            raise ValueError(
                f"{name} applies to the built-in tree, but this {kind} is boosted as given. "
                f"Leave {name} unset, or use max_depth in place of estimator."
            )
