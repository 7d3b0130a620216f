"""The textbook weak learner, on its own."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from stumpwise.boosting.algorithms.samme import Samme
from stumpwise.boosting.learners.trees import TreeLearner
from stumpwise.boosting.recipe import Recipe
from stumpwise.estimators.inputs import read_inputs, read_training_data, record_columns
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.team import Team
from stumpwise.trees.settings import TreeSettings


class DecisionStump(ClassifierMixin, BaseEstimator):
    """One split, chosen for the least weighted error among all features and midpoints.

    With two classes the sides vote for different ones. With more, each votes for its heaviest.

    Attributes
    ----------
    feature_ : int
    threshold_ : float
        Infinite if no split was possible, and NaN for a split on categories.
    sign_ : int
        +1 if values above the threshold get the later of `classes_`, else -1.
    error_ : float
        The weighted share of the training rows that it gets wrong.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = read_training_data(self, X, y, sample_weight, n_threads=1)
        problem, n_classes = data.problem, data.problem.n_classes
        recipe = Recipe(Samme, 1.0, TreeSettings("opposed_error" if n_classes == 2 else "error"))
        learner = TreeLearner(
            recipe, Samme(n_classes, 1.0), problem.census(), problem, None, Team(1)
        )
        self.error_ = learner.fit(0)
        self._votes = learner.nodes.vote[: learner.nodes.count].copy()
        self._tree, self._schema, self.classes_ = learner.collect(), data.schema, problem.classes
        is_split = self._tree.n_splits > 0
        self.feature_ = max(int(self._tree.feature[0]), 0)
        self.threshold_ = float(self._tree.threshold[0]) if is_split else np.inf
        self.sign_ = 1 if (self._votes[2] if is_split else 0.5) > self._votes[int(is_split)] else -1
        record_columns(self, data.X)
        return self

    def _leaves(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self._tree.leaves(read_inputs(self, X, self._schema), 1)[0]  # type: ignore[no-any-return]

    def predict(self, X: Any) -> NDArray[Any]:
        leaves = self._leaves(X)
        return self.classes_[self._votes][leaves]  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Floats2D:
        """With two classes, 1 - `error_` for the predicted one; with more, the side's shares."""
        leaves = self._leaves(X)
        shares = self._tree.seen
        if len(self.classes_) == 2:
            error = min(self.error_, 0.5 - 1e-12)
            shares = np.where(self._votes[:, None] == np.arange(2), 1 - error, error)
        return shares[leaves] / shares.sum(axis=1, keepdims=True)[leaves]  # type: ignore[no-any-return]

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return (np.arange(self.n_features_in_) == self._tree.feature[0]).astype(float)  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.classifier_tags.poor_score = True
        return tags
