"""Saving a fitted estimator to a model file, and loading it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stumpwise
from stumpwise.boosting.loop import HISTORY
from stumpwise.estimators import checks
from stumpwise.estimators.classifying import Classifying
from stumpwise.estimators.state import ESTIMATORS, LABEL_TYPES, FittedState
from stumpwise.estimators.weak_learner import describable_classes
from stumpwise.model import file
from stumpwise.model.file import require

_PLAIN_ATTRIBUTES = (
    "stop_reason_",
    "threshold_n_positives_",
    "best_params_",
    "best_score_",
    "cv_results_",
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    boosted = model._fitted
    if model._schema is None:
        raise TypeError(
            f"A model file holds only the engine's own trees, but this model boosts "
            f"{model.estimator_!r} as given, and loading that would mean running code. "
            "Use pickle or joblib.dump for it."
        )
    names = getattr(model, "feature_names_in_", None)
    kind = next(each.__name__ for each in type(model).__mro__ if each.__name__ in ESTIMATORS)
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
        state = FittedState(content)
        parameters = {name: _rich(value) for name, value in content["parameters"].items()}
        model = getattr(stumpwise, content["estimator"])(**parameters)
        vars(model).update(vars(state))
        for name in content["attributes"].keys() & set(_PLAIN_ATTRIBUTES):
            setattr(model, name, _rich(content["attributes"][name]))
        checks.jobs(model.n_jobs)
        require(isinstance(model.stop_reason_, str), "stop_reason_ has the wrong form")
        return model


def _listed(array: NDArray[Any] | None) -> Any:
    return None if array is None else array.tolist()


def _classes_content(model: Classifying) -> dict[str, Any]:
    labels, decision = model.classes_, model._decision
    kind = "str" if labels.dtype.kind == "U" else labels.dtype.name
    if kind not in LABEL_TYPES or (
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
