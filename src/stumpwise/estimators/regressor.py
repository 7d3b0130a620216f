"""The drop-in regressor."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.algorithms.r2 import R2
from stumpwise.boosting.learners.row_weights import LOSSES
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.stopping import Score
from stumpwise.estimators import checks
from stumpwise.estimators.base import Boosting
from stumpwise.estimators.inputs import TrainingData, read_sample
from stumpwise.estimators.scoring import RegressorScoring
from stumpwise.estimators.targets import read_measurements
from stumpwise.kernels.buffers import Floats


class Regressing(RegressorMixin, Boosting):
    """What the regressors share."""

    def _algorithm(self) -> type[Algorithm]:
        return R2

    def _complete(self, recipe: Recipe, problem: Problem) -> Recipe:
        return dataclasses.replace(
            recipe, subsample=checks.positive("subsample", self.subsample, 1)
        )

    def _scoring(self, data: TrainingData, recipe: Recipe, X: Any) -> Score:
        return RegressorScoring(self.scoring, X)

    def predict(self, X: Any) -> Floats:
        """The weighted median of the rounds' predictions."""
        return self._fitted.medians(*self._inputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared. Dates and durations are compared in seconds, as they are predicted."""
        is_time = np.asarray(y).dtype.kind in "mMO"
        return super().score(X, read_measurements(np.ravel(y)) if is_time else y, sample_weight)  # type: ignore[no-any-return]

    def contributions(self, X: Any) -> NoReturn:
        raise ValueError(
            "A regressor predicts a median of its trees, which has no exact contributions."
        )

    def suspect_rows(self, X: Any, y: Any) -> NDArray[np.intp]:
        """The positions of the training rows, those that boosting weighed most first."""
        boosted, (inputs, n_threads) = self._fitted, self._inputs(X)
        targets = read_sample(inputs, y, None, np.empty(0)).targets
        misses = np.abs(boosted.members.leaf_values(inputs, n_threads) - targets)
        # About the mean of each row's log weight: early rounds count for more, as they last longer.
        lasting = boosted.column("alpha") * np.arange(len(boosted), 0, -1)
        return np.argsort(-(lasting / misses.max(axis=1).clip(1e-300)) @ misses, kind="stable")

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        yield from self._fitted.staged_medians(*self._inputs(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import r2_score

        for predictions in self.staged_predict(X):
            yield r2_score(y, predictions, sample_weight=sample_weight)


class AdaBoostRegressor(Regressing):
    """AdaBoost.R2; a replacement for scikit-learn's class of this name.

    The parameters mean what they do in `AdaBoostClassifier`, except these.

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}, default="linear"
        How a row's share of the largest residual becomes its loss.
    max_depth : int, default=None
        The built-in tree's depth: 3, unless `max_leaf_nodes` is set.
    subsample : float, default=1.0
        The size of each round's bootstrap, as a share of the rows.
    scoring : str or callable, default=None
        A scikit-learn scorer for early stopping. By default the squared error.
    random_state : int or RandomState, default=None
        Seeds the bootstraps.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int | None = None,
        subsample: float = 1.0,
        early_stopping: bool | str = False,
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        scoring: Any = None,
        tol: float = 1e-7,
        categorical_features: Any = None,
        text_features: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int | str = False,
        random_state: Any = None,
        base_estimator: Any = None,
    ) -> None:
        self._keep(locals())

    def _complete(self, recipe: Recipe, problem: Problem) -> Recipe:
        loss = checks.one_of("loss", self.loss, LOSSES)
        return dataclasses.replace(super()._complete(recipe, problem), loss=loss)
