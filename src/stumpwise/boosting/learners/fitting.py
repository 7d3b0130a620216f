"""Fitting any scikit-learn estimator to weighted rows, and keeping what was fitted."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from stumpwise.data.columns import take_rows
from stumpwise.kernels.buffers import Floats, Floats2D


def stream(seed: int, draw: int) -> np.random.RandomState:
    """Random numbers for one draw, whatever was drawn before."""
    return np.random.RandomState([seed, draw % 2**32])


def seeded_clone(estimator: Any, random: np.random.RandomState) -> Any:
    names = sorted(name for name in estimator.get_params() if name.endswith("random_state"))
    return clone(estimator).set_params(**{name: random.randint(2**31 - 1) for name in names})


def weight_keyword(estimator: Any) -> str | None:
    """The keyword by which `fit` takes weights; a pipeline hands them to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def fit_weighted(
    estimator: Any, X: Any, y: NDArray[Any], weights: Floats, random: np.random.RandomState
) -> Any:
    """Fit with weights of mean 1, on which regularised learners rely; failing that, resample."""
    keyword = weight_keyword(estimator)
    if keyword:
        with sklearn.config_context(enable_metadata_routing=False):
            return estimator.fit(X, y, **{keyword: weights / weights.mean()})
    rows = random.choice(len(y), len(y), p=weights / weights.sum())
    if is_classifier(estimator) and (y[rows] == y[rows[0]]).all():
        rows[0] = np.argmax(weights * (y != y[rows[0]]))  # Many refuse to fit a single class.
    return estimator.fit(take_rows(X, rows), y[rows])


@dataclasses.dataclass(frozen=True)
class FittedEstimators:
    """The members of a model of outside learners."""

    by_round: list[tuple[list[Any], float]]  # The round's estimators, and its alpha.

    def __len__(self) -> int:
        return len(self.by_round)

    def rounds(self, first: int, stop: int) -> Self:
        return dataclasses.replace(self, by_round=self.by_round[first:stop])

    def followed_by(self, others: Sequence[Self]) -> Self:
        joined = [each for part in (self, *others) for each in part.by_round]
        return dataclasses.replace(self, by_round=joined)

    def leaf_values(self, X: Any, n_threads: int) -> Floats2D:
        return np.array([np.ravel(each.predict(X)) for (each,), _ in self.by_round], float)

    def importances(self, n_features: int, votes: Floats) -> Floats:
        shares = [np.mean([e.feature_importances_ for e in each], 0) for each, _ in self.by_round]
        return np.average(shares, 0, votes) if shares else np.zeros(n_features)
