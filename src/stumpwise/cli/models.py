"""From the options of `train` to an estimator."""

import argparse
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import stumpwise
from stumpwise.cli.dataset import Dataset
from stumpwise.cli.messages import listed
from stumpwise.cli.model_data import label_position
from stumpwise.cli.options import ESTIMATOR_FLAGS, flag
from stumpwise.cli.tables.numbers import spells_truth
from stumpwise.data.columns import CATEGORY, TEXT
from stumpwise.estimators.progress import ON_LONG_WORK

_STOPPING_FLAGS = ("validation_fraction", "n_iter_no_change")
_SEARCH_FLAGS = ("cv", "time_budget")


def make_estimator(options: argparse.Namespace, data: Dataset, notes: dict[str, Any]) -> Any:
    given = {
        name: getattr(options, name)
        for name in ESTIMATOR_FLAGS
        if getattr(options, name) is not None
    }
    is_classifier = notes["task"] == "classification"
    kind = "AdaBoostClassifier" if is_classifier else "AdaBoostRegressor"
    needed = {"n_estimators", "learning_rate"} | ({"algorithm"} if is_classifier else set())
    is_fixed = needed <= given.keys() and {"max_depth", "max_leaf_nodes"} & given.keys()
    if not is_fixed and options.early_stopping and "n_estimators" in given:
        given["max_rounds"] = given.pop("n_estimators")  # The search keeps the best round anyway.
    for name in _SEARCH_FLAGS if is_fixed else _STOPPING_FLAGS:
        if name in given:
            wanted = (
                "the search, and these settings leave it nothing to choose"
                if is_fixed
                else "--early-stopping with the algorithm, rounds, rate and tree size all set"
            )
            raise ValueError(f"{flag(name)} is for {wanted}.")
    estimator = getattr(stumpwise, kind if is_fixed else f"{kind}CV")()
    if unknown := sorted(given.keys() - estimator.get_params().keys()):
        other = "regression" if is_classifier else "classification"
        raise ValueError(
            f"{flag(unknown[0])} does not apply to {notes['task']}. Drop it, or add --task {other}."
        )
    if is_fixed:
        given["early_stopping"] = options.early_stopping
    if is_classifier:
        given |= _class_settings(given, *data.labels)
    for parameter, role in (("categorical_features", CATEGORY), ("text_features", TEXT)):
        given[parameter] = [name for name, each in notes["roles"] if each == role] or None
    return estimator.set_params(
        **{"random_state": 0, **given}, n_jobs=options.n_jobs, verbose=ON_LONG_WORK
    )


def settled(model: Any) -> Any:
    """An estimator with the settings that a fitted one used."""
    return model.best_estimator_ if hasattr(model, "best_params_") else model


def _class_settings(
    given: dict[str, Any], classes: NDArray[Any], positions: NDArray[Any]
) -> dict[str, Any]:
    """The settings that name labels, with each label as the table has it."""

    def label(text: Any, parameter: str) -> Any:
        if (position := label_position(text, classes)) < 0:
            raise ValueError(
                f"{flag(parameter)} names {text!r}, but the classes are {listed(classes)}."
            )
        return classes.tolist()[position]

    settings: dict[str, Any] = {}
    if given.get("calibration", "").casefold() == "none":
        settings["calibration"] = None
    if "pos_label" in given:
        settings["pos_label"] = label(given["pos_label"], "pos_label")
    elif len(classes) == 2 and classes.dtype == object:
        texts = pl.Series(classes.tolist())
        if not spells_truth(texts) and texts.cast(pl.Float64, strict=False).null_count():
            settings["pos_label"] = classes[1 - np.bincount(positions)[::-1].argmin()]
    if isinstance(weights := given.get("class_weight"), dict):
        settings["class_weight"] = {
            label(key, "class_weight"): each for key, each in weights.items()
        }
    if isinstance(costs := given.get("costs"), dict):
        table: dict[Any, dict[Any, Any]] = {}
        for key, cost in costs.items():
            true, line = (key, cost) if isinstance(cost, dict) else _cost_entry(key, cost, classes)
            table.setdefault(label(true, "costs"), {}).update(
                {label(k, "costs"): v for k, v in line.items()}
            )
        settings["costs"] = table
    return settings


def _cost_entry(key: str, cost: Any, classes: NDArray[Any]) -> tuple[str, dict[str, Any]]:
    """Part TRUE:PREDICTED at the colon that leaves a class in front; labels may hold colons too."""
    colons = [index for index, character in enumerate(key) if character == ":"]
    if not colons:
        raise ValueError(f"--costs takes TRUE:PREDICTED=COST, but {key!r} has no colon.")
    at = max(colons, key=lambda index: label_position(key[:index], classes) >= 0)
    return key[:at], {key[at + 1 :]: cost}
