"""Saving a fitted estimator to a model file, and loading it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import stumpwise
from stumpwise.boosting.algorithms import ALGORITHMS, Algorithm
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.loop import HISTORY
from stumpwise.data.schema import Schema
from stumpwise.estimators import checks
from stumpwise.estimators.classifying import Classifying
from stumpwise.estimators.decisions import Decision
from stumpwise.estimators.notes import checked_notes
from stumpwise.estimators.targets import MAX_CLASSES
from stumpwise.estimators.weak_learner import describable_classes
from stumpwise.model import file
from stumpwise.model.ensemble import Ensemble
from stumpwise.model.file import read_array, require
from stumpwise.trees.settings import TreeSettings

_ESTIMATORS = (
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AdaBoostClassifierCV",
    "AdaBoostRegressorCV",
)
_PLAIN_ATTRIBUTES = (
    "stop_reason_",
    "threshold_n_positives_",
    "best_params_",
    "best_score_",
    "cv_results_",
)
_LABEL_TYPES = ("bool", "str", "object", *(np.dtype(code).name for code in "bhilqBHILQefd"))


def save(model: Any, path: str | os.PathLike[str]) -> None:
    boosted = model._fitted
    if model._schema is None:
        raise TypeError(
            f"A model file holds only the engine's own trees, but this model boosts "
            f"{model.estimator_!r} as given, and loading that would mean running code. "
            "Use pickle or joblib.dump for it."
        )
    names = getattr(model, "feature_names_in_", None)
    kind = next(each.__name__ for each in type(model).__mro__ if each.__name__ in _ESTIMATORS)
    content = {
        "estimator": kind,
        "parameters": {name: plain(value) for name, value in model.get_params(deep=False).items()},
        "attributes": {n: plain(vars(model)[n]) for n in _PLAIN_ATTRIBUTES if n in vars(model)},
        "notes": model._notes,
        "column_names": _listed(names),
        "columns": file.schema_content(model._schema),
        "boosting": {
            "algorithm": boosted.algorithm.name,
            "tree": dataclasses.asdict(model._tree),
            "n_rounds_asked": model._n_rounds_asked,
            "seed": int(boosted.seed),
            "state": boosted.state,
            "prior": boosted.prior.tolist(),
            "history": {name: boosted.column(name).tolist() for name in HISTORY},
            "validation": _listed(boosted.validation),
        },
        "trees": file.ensemble_content(boosted.members),
    }
    if isinstance(model, Classifying):
        content["classes"] = _classes_content(model)
    file.write_document(content, path)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. A file that is not a sound model raises `ModelFileError`."""
    with file.read_document(path) as content:
        require(content["estimator"] in _ESTIMATORS, "its kind of estimator is unknown")
        parameters = {name: _rich(value) for name, value in content["parameters"].items()}
        model = getattr(stumpwise, content["estimator"])(**parameters)
        for name in content["attributes"].keys() & set(_PLAIN_ATTRIBUTES):
            setattr(model, name, _rich(content["attributes"][name]))
        schema = model._schema = file.read_schema(content["columns"])
        model.n_features_in_ = len(schema.kinds)
        checks.jobs(model.n_jobs)
        require(isinstance(model.stop_reason_, str), "stop_reason_ has the wrong form")
        if content["column_names"] is not None:
            names = file.read_texts(content["column_names"], "column_names")
            require(
                len(set(names)) == len(names) == len(schema.kinds),
                "column_names has the wrong form",
            )
            model.feature_names_in_ = np.array(names, object)
        boosting = content["boosting"]
        algorithm: Algorithm = R2(2, 1.0)
        if isinstance(model, Classifying):
            model.classes_ = _read_labels(content["classes"])
            algorithm = ALGORITHMS[boosting["algorithm"]](len(model.classes_), 1.0)
            _read_decision(model, content["classes"], algorithm)
        model._boosted = _read_boosted(boosting, content["trees"], schema, algorithm)
        model._tree = TreeSettings(**boosting["tree"])
        model._n_rounds_asked = checks.whole(
            "n_rounds_asked", boosting["n_rounds_asked"], len(model)
        )
        model._notes = checked_notes(content["notes"], len(getattr(model, "classes_", ())))
        if isinstance(model, Classifying):
            _check_size_of_logits(model)
        require(len(model) or not isinstance(algorithm, R2), "it has no trees")
        return model


def _check_size_of_logits(model: Classifying) -> None:
    """No probability may come out as NaN."""
    boosted, link = model._boosted, model._link
    parts = (cast(Ensemble, boosted.members).value, boosted.prior, link.offsets)
    with np.errstate(over="ignore"):
        size = sum(np.abs(part).sum() for part in parts) * max(abs(link.temperature), 1.0)
    require(size < 1e300 and abs(link.temperature) < 1e300, "its scores are out of range")


def _listed(array: NDArray[Any] | None) -> Any:
    return None if array is None else array.tolist()


def _floats_or_none(values: Any, shape: tuple[int, ...], name: str) -> Any:
    return None if values is None else read_array(values, float, shape, name)


def _read_boosted(boosting: Any, trees: Any, schema: Schema, algorithm: Algorithm) -> Boosted:
    n_seen = algorithm.n_weights + algorithm.has_curvature
    ensemble = file.read_ensemble(
        trees, schema, algorithm.n_trees, algorithm.n_scores, algorithm.leaf_width, n_seen
    )
    shape = (len(ensemble),)
    return Boosted(
        algorithm,
        ensemble,
        np.column_stack([read_array(boosting["history"][n], float, shape, n) for n in HISTORY]),
        read_array(boosting["prior"], float, (algorithm.n_scores,), "prior"),
        int(read_array(boosting["seed"], np.uint32, (), "seed")),
        int(boosting["state"]),
        _floats_or_none(boosting["validation"], shape, "validation"),
    )


def _classes_content(model: Classifying) -> dict[str, Any]:
    labels, decision = model.classes_, model._decision
    kind = "str" if labels.dtype.kind == "U" else labels.dtype.name
    if kind not in _LABEL_TYPES or (
        kind == "object" and not all(isinstance(x, str) for x in labels)
    ):
        raise TypeError(f"A model file holds labels that are text or numbers, not {labels[0]!r}.")
    return {
        "labels": labels.tolist(),
        "type": kind,
        "temperature": model._link.temperature,
        "offsets": model._link.offsets.tolist(),
        "initial_class_weight": _listed(model._class_weight),
        "class_weight": _listed(decision.class_weight),
        "costs": _listed(decision.costs),
        "threshold": decision.threshold,
        "positive": decision.positive,
    }


def _read_labels(content: Any) -> NDArray[Any]:
    require(content["type"] in _LABEL_TYPES, "its labels' type is unknown")
    labels = np.array(content["labels"], content["type"])
    require(labels.ndim == 1 and 0 < len(labels) <= MAX_CLASSES, "labels has the wrong form")
    require((labels[1:] > labels[:-1]).all(), "its labels are not in order")
    return labels


def _read_decision(model: Classifying, content: Any, algorithm: Algorithm) -> None:
    n = algorithm.n_classes
    model._link = dataclasses.replace(
        algorithm.link(),
        temperature=float(read_array(content["temperature"], float, (), "temperature")),
        offsets=read_array(content["offsets"], float, (n,), "offsets"),
    )
    model._class_weight = _floats_or_none(
        content["initial_class_weight"], (n,), "initial_class_weight"
    )
    threshold, positive = (
        _floats_or_none(content["threshold"], (), "threshold"),
        content["positive"],
    )
    require(positive in range(n) and (threshold is None or n == 2), "its threshold is out of range")
    model._decision = Decision(
        _floats_or_none(content["class_weight"], (n,), "class_weight"),
        _floats_or_none(content["costs"], (n, n), "costs"),
        None if threshold is None else float(threshold),
        int(positive),
    )


def plain(value: Any) -> Any:
    """A parameter as JSON. Code, such as a scorer function, cannot be kept and becomes None."""
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "loc") and value.ndim == 2:
        return plain(value.to_dict("index"))
    if isinstance(value, Mapping):
        return {"pairs": [[plain(key), plain(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | range | set) or hasattr(value, "tolist"):
        return [plain(item) for item in value]
    if type(value) in describable_classes().values():
        return {"class": type(value).__name__, "parameters": plain(value.get_params())}
    return None


def _rich(value: Any) -> Any:
    if isinstance(value, list):
        return [_rich(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "class" in value:
        return describable_classes()[value["class"]](**_rich(value["parameters"]))
    return {_rich(key): _rich(item) for key, item in value["pairs"]}
