"""What a model file holds of a fit, read and checked."""

import dataclasses
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.algorithms import ALGORITHMS, Algorithm
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.loop import HISTORY
from stumpwise.data.schema import Schema
from stumpwise.estimators import checks
from stumpwise.estimators.decisions import Decision
from stumpwise.estimators.notes import checked_notes
from stumpwise.estimators.targets import MAX_CLASSES
from stumpwise.model import file
from stumpwise.model.ensemble import Ensemble
from stumpwise.model.file import read_array, require
from stumpwise.trees.settings import TreeSettings

_CLASSIFIERS = ("AdaBoostClassifier", "AdaBoostClassifierCV")
ESTIMATORS = (*_CLASSIFIERS, "AdaBoostRegressor", "AdaBoostRegressorCV")
LABEL_TYPES = ("bool", "str", "object", *(np.dtype(code).name for code in "bhilqBHILQefd"))


class FittedState:
    """The attributes that a fit leaves on an estimator, without the estimator.

    They are enough for `stumpwise predict`, which so saves the second of importing scikit-learn.
    """

    def __init__(self, content: dict[str, Any]) -> None:
        require(content["estimator"] in ESTIMATORS, "its kind of estimator is unknown")
        self._schema = file.read_schema(content["columns"])
        self.n_features_in_ = len(self._schema.kinds)
        if content["column_names"] is not None:
            names = file.read_texts(content["column_names"], "column_names")
            require(
                len(set(names)) == len(names) == self.n_features_in_,
                "column_names has the wrong form",
            )
            self.feature_names_in_ = np.array(names, object)
        boosting, is_classifier = content["boosting"], content["estimator"] in _CLASSIFIERS
        algorithm: Algorithm = R2(2, 1.0)
        if is_classifier:
            self.classes_ = _read_labels(content["classes"])
            algorithm = ALGORITHMS[boosting["algorithm"]](len(self.classes_), 1.0)
            self._read_decision(content["classes"], algorithm)
        self._boosted = _read_boosted(boosting, content["trees"], self._schema, algorithm)
        self._tree = TreeSettings(**boosting["tree"])
        self._n_rounds_asked = checks.whole(
            "n_rounds_asked", boosting["n_rounds_asked"], len(self._boosted)
        )
        self._notes = checked_notes(content["notes"], len(getattr(self, "classes_", ())))
        if is_classifier:
            self._check_size_of_logits()
        require(len(self._boosted) or is_classifier, "it has no trees")

    def _read_decision(self, content: Any, algorithm: Algorithm) -> None:
        n = algorithm.n_classes
        self._link = dataclasses.replace(
            algorithm.link(),
            temperature=float(read_array(content["temperature"], float, (), "temperature")),
            offsets=read_array(content["offsets"], float, (n,), "offsets"),
        )
        self._class_weight = _floats_or_none(
            content["initial_class_weight"], (n,), "initial_class_weight"
        )
        threshold, positive = (
            _floats_or_none(content["threshold"], (), "threshold"),
            content["positive"],
        )
        require(
            positive in range(n) and (threshold is None or n == 2), "its threshold is out of range"
        )
        self._decision = Decision(
            _floats_or_none(content["class_weight"], (n,), "class_weight"),
            _floats_or_none(content["costs"], (n, n), "costs"),
            None if threshold is None else float(threshold),
            int(positive),
        )

    def _check_size_of_logits(self) -> None:
        """No probability may come out as NaN."""
        boosted, link = self._boosted, self._link
        parts = (cast(Ensemble, boosted.members).value, boosted.prior, link.offsets)
        with np.errstate(over="ignore"):
            size = sum(np.abs(part).sum() for part in parts) * max(abs(link.temperature), 1.0)
        require(size < 1e300 and abs(link.temperature) < 1e300, "its scores are out of range")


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


def _read_labels(content: Any) -> NDArray[Any]:
    require(content["type"] in LABEL_TYPES, "its labels' type is unknown")
    labels = np.array(content["labels"], content["type"])
    require(labels.ndim == 1 and 0 < len(labels) <= MAX_CLASSES, "labels has the wrong form")
    require((labels[1:] > labels[:-1]).all(), "its labels are not in order")
    return labels
