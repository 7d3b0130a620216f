"""The items of `estimators_`: a model's trees, dressed as scikit-learn's."""

import functools
import types
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stumpwise.boosting.boosted import Boosted
from stumpwise.data.columns import Source
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.ensemble import Ensemble

_LEAF, _UNDEFINED = -1, -2  # scikit-learn's marks in `tree_`.


def template(model: Any, boosted: Boosted) -> Any:
    for given in (getattr(model, "estimator", None), getattr(model, "base_estimator", None)):
        if given is not None:
            return clone(given)
    tree = model._tree
    kind = DecisionTreeRegressor if boosted.algorithm.has_curvature else DecisionTreeClassifier
    return kind(
        max_depth=tree.max_depth,
        max_leaf_nodes=tree.max_leaves,
        min_samples_leaf=tree.min_rows,
        max_features=tree.max_features,
        **({"criterion": "entropy"} if tree.criterion == "entropy" else {}),
    )


class MemberList(Sequence[Any]):
    def __init__(self, model: Any, boosted: Boosted) -> None:
        self.model, self.boosted = model, boosted

    def __len__(self) -> int:
        return len(self.boosted)

    def __repr__(self) -> str:
        return f"<{len(self)} weak learners>"

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        members: Any = self.boosted.members.rounds(chosen, chosen + 1)
        if isinstance(members, Ensemble):
            kind = RegressionTree if self.boosted.algorithm.has_curvature else ClassificationTree
            trees = [kind.view(self.model, members, tree) for tree in range(members.n_trees)]
        else:
            trees = members.by_round[0][0]
        return trees[0] if len(trees) == 1 else OnePerClass(trees, members, self.model)


class OnePerClass:
    """A round with a learner for each class. They are its `estimators_`."""

    def __init__(self, estimators: list[Any], members: Any, model: Any) -> None:
        self.estimators_, self.classes_ = estimators, model.classes_
        self._members, self._schema = members, model._schema

    def predict(self, X: Any) -> NDArray[Any]:
        inputs = self._schema.encode(Source(X)) if self._schema else X
        return self.classes_[self._members.scores(inputs, 1).argmax(axis=0)]  # type: ignore[no-any-return]


class _TreeView:
    """One tree of a round. `tree_` numbers its nodes depth first, as scikit-learn does."""

    _round: Ensemble
    _index: int
    _schema: Any
    criterion: str

    @classmethod
    def view(cls, model: Any, trees: Ensemble, index: int) -> Any:
        self: Any = cls()
        self.max_depth, self.max_leaf_nodes = model._tree.max_depth, model._tree.max_leaves
        self._round, self._index, self._schema = trees, index, model._schema
        self.n_features_in_, self.n_outputs_ = model._schema.n_features, 1
        if isinstance(self, ClassificationTree):
            self.criterion = "entropy" if model._tree.criterion == "entropy" else "gini"
            self.classes_ = model.classes_ if trees.n_trees == 1 else np.arange(2)
            self.n_classes_ = len(self.classes_)
            self._is_voting = model._boosted.algorithm.votes
        return self

    def _describe(self, sums: Floats2D) -> tuple[Floats, Floats2D, Floats]:
        """Each node's weight, value and impurity, from the sums of `_leaf_sums`."""
        raise NotImplementedError

    def _leaf_sums(self) -> Floats2D:
        raise NotImplementedError

    @functools.cached_property
    def _order(self) -> tuple[NDArray[Any], NDArray[Any], int]:
        """The tree's nodes depth first, each node's place in that order, and the depth."""
        child, order, waiting, deepest = self._round.child.tolist(), [], [(self._index, 0)], 0
        while waiting:
            node, depth = waiting.pop()
            order.append(node)
            deepest = max(deepest, depth)
            if child[node]:
                waiting += [(node + child[node] + 1, depth + 1), (node + child[node], depth + 1)]
        places = np.zeros(len(child) + 1, np.intp)
        places[order] = np.arange(len(order))
        return np.array(order), places, deepest

    @functools.cached_property
    def tree_(self) -> Any:
        trees, (order, places, depth) = self._round, self._order
        sums, is_split, left = self._leaf_sums(), trees.child[order] > 0, order + trees.child[order]
        for node, first in zip(order[is_split][::-1], left[is_split][::-1], strict=True):
            sums[node] = sums[first] + sums[first + 1]
        weight, value, impurity = self._describe(sums[order])
        return types.SimpleNamespace(
            children_left=np.where(is_split, places[left], _LEAF),
            children_right=np.where(is_split, places[left + 1], _LEAF),
            feature=np.where(is_split, trees.feature[order], _UNDEFINED).astype(np.intp),
            threshold=np.where(is_split, trees.threshold[order], _UNDEFINED),
            missing_go_to_left=trees.missing_left[order].astype(np.uint8),
            value=value[:, None, :],
            impurity=impurity,
            n_node_samples=trees.n_rows[order],
            weighted_n_node_samples=weight,
            node_count=len(order),
            n_leaves=int((~is_split).sum()),
            max_depth=depth,
            n_features=self._schema.n_features,
            n_outputs=1,
            n_classes=np.array([value.shape[1]]),
        )

    def _leaves(self, X: Any) -> NDArray[Any]:
        source = Source(X)
        if source.shape[1] != len(self._schema.kinds):
            raise ValueError(f"X has {source.shape[1]} features, not {len(self._schema.kinds)}.")
        return self._round.leaves(self._schema.encode(source), 1)[self._index]  # type: ignore[no-any-return]

    def apply(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        return self._order[1][self._leaves(X)]  # type: ignore[no-any-return]

    @property
    def feature_importances_(self) -> Floats:
        splits = self._order[0][self._round.child[self._order[0]] > 0]
        columns = self._schema.feature_columns()[self._round.feature[splits]]
        gains = np.bincount(columns, self._round.gain[splits], len(self._schema.kinds))
        return gains / (gains.sum() or 1.0)


class ClassificationTree(_TreeView, DecisionTreeClassifier):
    _is_voting: bool

    def _leaf_sums(self) -> Floats2D:
        return self._round.seen.copy()

    def _describe(self, sums: Floats2D) -> tuple[Floats, Floats2D, Floats]:
        weight = sums.sum(axis=1)
        shares = sums / weight.clip(1e-300)[:, None]
        surprise = -np.log2(shares.clip(1e-300)) if self.criterion == "entropy" else 1 - shares
        return weight, shares, (shares * surprise).sum(axis=1)

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        trees, votes = self._round, self._round.seen.argmax(axis=1)
        if self._is_voting:
            votes = trees.target if self.n_classes_ != 2 else (trees.value[:, 0] > 0).astype(int)
        return self.classes_[votes][self._leaves(X)]  # type: ignore[no-any-return]

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats2D:
        return self.tree_.value[self.apply(X), 0]  # type: ignore[no-any-return]


class RegressionTree(_TreeView, DecisionTreeRegressor):
    """Its `impurity` is the variance of the leaves' values, since rows' own are not kept."""

    def _leaf_sums(self) -> Floats2D:
        return self._round.seen[:, 2:] * self._round.value ** np.arange(3)

    def _describe(self, sums: Floats2D) -> tuple[Floats, Floats2D, Floats]:
        mean, square = sums[:, 1:].T / sums[:, 0].clip(1e-300)
        return sums[:, 0], mean[:, None], (square - mean * mean).clip(0)

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        return self._round.value[self._leaves(X), 0]  # type: ignore[no-any-return]
