"""The estimators. They differ from the ordinary ones only in where the rows are."""

import inspect
import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import dask
import distributed
import numpy as np
from sklearn.base import clone, is_classifier

import stumpwise
from stumpwise.dask import collections
from stumpwise.dask.cluster import Cluster, DaskPieces, surviving_losses
from stumpwise.estimators.base import Boosting
from stumpwise.estimators.checkpoint import Checkpoint
from stumpwise.estimators.distribution import refuse_undistributable
from stumpwise.estimators.targets import read_measurements


def _taking_client(plain: type) -> Callable[..., None]:
    """An `__init__` whose signature, which scikit-learn reads, is `client` and that of `plain`."""
    own = inspect.signature(lambda self, client=None: None).parameters.values()
    others = (
        each.replace(kind=each.KEYWORD_ONLY, default=255 if name == "max_bins" else each.default)
        for name, each in inspect.signature(plain).parameters.items()
    )
    signature = inspect.Signature([*own, *others])

    def __init__(self: Boosting, *arguments: Any, **keywords: Any) -> None:
        bound = signature.bind(self, *arguments, **keywords)
        bound.apply_defaults()
        self._keep(bound.arguments)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


def _lazy(method: str) -> Callable[..., Any]:
    def call(self: Any, X: Any) -> Any:
        if dask.is_dask_collection(X):
            return collections.mapped(self.to_local().set_params(n_jobs=1), method, X)
        return getattr(self._plain_class, method)(self, X)

    call.__name__, call.__doc__ = (
        method,
        "For a Dask collection, a Dask array that is not yet computed.",
    )
    return call


class _Distributed(Boosting):
    _plain_class: ClassVar[Any]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
        times: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Boost on a Dask array or data frame. Any other X is fitted in this process."""
        held_out = {"groups": groups, "times": times}
        if not dask.is_dask_collection(X):
            validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
            return super().fit(X, y, sample_weight, **validation, **held_out, checkpoint=checkpoint)
        if self.client is not None and not isinstance(self.client, distributed.Client):
            raise TypeError(f"client must be a distributed.Client or None, not {self.client!r}.")
        refuse_undistributable(self, **held_out)
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        progress = Checkpoint(checkpoint)

        def fit(cluster: Cluster) -> Any:
            def pieces(X: Any, y: Any, weights: Any) -> DaskPieces:
                example, parts = collections.example_of(X), collections.partitions(X, y, weights)
                return DaskPieces(example, weights is not None, parts, cluster)

            is_spread = dask.is_dask_collection(X_val) and y_val is not None
            given = pieces(X_val, y_val, sample_weight_val) if is_spread else X_val
            with self._restored_on_failure():
                data = self._read(pieces(X, y, sample_weight), y, sample_weight)
                self._fit_to(data, progress, (given, y_val, sample_weight_val))
            return self

        return surviving_losses(self.client or distributed.get_client(), self.n_jobs, progress, fit)  # type: ignore[no-any-return]

    def to_local(self) -> Any:
        """The same model as an ordinary estimator, which needs no Dask."""
        plain = self._plain_class()
        vars(plain).update({name: value for name, value in vars(self).items() if name != "client"})
        return plain

    def save(self, path: str | os.PathLike[str]) -> None:
        self.to_local().save(path)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": None}  # A connection cannot be copied.

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.client, **clone(self.to_local()).get_params(deep=False))

    def _inputs(self, X: Any) -> tuple[Any, int]:
        if dask.is_dask_collection(X):
            raise ValueError(
                "This method would gather all the rows. Give it some that are in memory, or map "
                "that of to_local() over the partitions."
            )
        return super()._inputs(X)

    predict = _lazy("predict")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or for a regressor R squared."""
        if not dask.is_dask_collection(X):
            return float(self._plain_class.score(self, X, y, sample_weight))
        model, sums = dask.delayed(self.to_local(), traverse=False), dask.delayed(_score_sums)
        tasks = [sums(model, *part) for part in collections.partitions(X, y, sample_weight)]
        weights, errors, means, spreads = np.array(dask.compute(*tasks, scheduler=self.client)).T
        spread = spreads.sum() + weights @ (means - np.average(means, weights=weights)) ** 2
        return float(1 - errors.sum() / (weights.sum() if is_classifier(self) else spread))


def _score_sums(model: Any, X: Any, y: Any, weights: Any) -> tuple[float, float, float, float]:
    """The weight and the weighted error; for a regressor also y's mean and squares about it."""
    weights = np.broadcast_to(1.0 if weights is None else weights, len(y := np.ravel(y)))
    if not weights.any():
        return 0, 0, 0, 0
    if is_classifier(model):
        return weights.sum(), weights @ (model.predict(X) != y), 0, 0
    mean = np.average(y := read_measurements(y), weights=weights)
    return weights.sum(), weights @ (model.predict(X) - y) ** 2, mean, weights @ (y - mean) ** 2


class AdaBoostClassifier(_Distributed, stumpwise.AdaBoostClassifier):
    """`stumpwise.AdaBoostClassifier` on a cluster: with equal settings, the very same model.

    Parameters
    ----------
    client : distributed.Client, default=None
        None is the current one.
    max_bins : int, default=255
        Splits are always at the edges of bins.
    n_jobs : int, default=None
        Threads on each worker; None is as many as the worker has.
    """

    _plain_class = stumpwise.AdaBoostClassifier
    __init__ = _taking_client(_plain_class)
    predict_proba, predict_log_proba = _lazy("predict_proba"), _lazy("predict_log_proba")
    decision_function, raw_score = _lazy("decision_function"), _lazy("raw_score")
    contributions = _lazy("contributions")


class AdaBoostRegressor(_Distributed, stumpwise.AdaBoostRegressor):
    """`stumpwise.AdaBoostRegressor` on a cluster. Its bootstrap gives each row a Poisson count.

    `client`, `max_bins` and `n_jobs` are as in the classifier.
    """

    _plain_class = stumpwise.AdaBoostRegressor
    __init__ = _taking_client(_plain_class)
