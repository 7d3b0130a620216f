"""What an algorithm must say: how big a step is, and what a leaf does to scores and weights."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.numerics import exp
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.model.link import Link
from stumpwise.trees.local.state import RowLoss, RowState
from stumpwise.trees.nodes import Nodes

_MOST_EXPONENT = 200.0  # One round's factors stay finite at any learning rate.


@inline
def weight_factor(margin: float) -> float:
    return exp(min(max(-margin, -_MOST_EXPONENT), _MOST_EXPONENT))


class Algorithm(Struct):
    """Kernels serve the loop. The Python methods describe a fitted model's scores."""

    name: ClassVar[str]
    stump_criterion: ClassVar[str] = "gini"
    tree_criterion: ClassVar[str] = "gini"
    votes: ClassVar[bool] = False  # Whether a leaf only names a class, and the step is the round's.
    tree_per_class: ClassVar[bool] = False  # With over two classes: each against the rest.
    scores_all_classes: ClassVar[bool] = False  # Whether one leaf has a value for every class.
    has_curvature: ClassVar[bool] = False
    takes_regressors: ClassVar[bool] = False  # As outside learners.
    ends_when_perfect: ClassVar[bool] = False

    n_classes: int
    n_trees: int
    n_scores: int
    learning_rate: float
    smoothing: float
    chance: float  # The weighted error of guessing.

    def __init__(self, n_classes: int, learning_rate: float, n_rows: int = 1) -> None:
        self.n_classes, self.learning_rate = n_classes, learning_rate
        self.n_scores = 1 if n_classes == 2 else n_classes
        self.n_trees = self.n_scores if self.tree_per_class else 1
        self.n_weights = 2 if self.tree_per_class else n_classes
        self.leaf_width = self.n_scores if self.scores_all_classes else 1
        self.chance = 1 - 1 / max(self.n_weights, 2)
        self.smoothing = 1 / (n_rows * self.n_trees)

    def __reduce__(self) -> Any:
        n_rows = round(1 / (self.smoothing * self.n_trees))
        return type(self), (self.n_classes, self.learning_rate, n_rows)

    @kernel
    def step(self, error: float) -> float:
        """The round's alpha, for a weighted error above 0."""
        return self.learning_rate

    @kernel
    def perfect_step(self, deficit: float) -> float:
        """The alpha of a learner without mistakes; some row's class trails by `deficit`."""
        return self.learning_rate

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        """From the leaf's `seen` and `vote`, write its `target`, `value` and `factor`."""
        raise NotImplementedError

    @inline
    def set_signed_leaf(self, nodes: Nodes, leaf: int, value: float) -> None:
        """For labels of -1 and +1: add `value` to F, and scale weights by exp(-y value)."""
        nodes.target[leaf], nodes.value[leaf, 0] = nodes.tree[leaf], value
        nodes.factor[leaf, 0], nodes.factor[leaf, 1] = weight_factor(-value), weight_factor(value)

    @property
    def has_product_bound(self) -> bool:
        """Whether the product of the normalisers bounds the training error."""
        return self.n_classes == 2 and not self.has_curvature

    def row_loss(self, state: RowState) -> RowLoss | None:
        """The loss, if it is not the exponential one that `factor` follows."""
        return None

    def link(self) -> Link:
        return Link(np.zeros(self.n_classes), one_against_rest=self.n_trees > 1)

    def prior_scores(self, shares: Floats) -> Floats:
        """The scores that `link` turns into these class shares."""
        logs = np.log(np.maximum(shares, 1e-300))
        if self.n_classes == 2:
            return np.diff(logs) / 2
        return (logs - np.log1p(1e-16 - shares)) / 2 if self.link().one_against_rest else logs

    def signs(self, labels: NDArray[Any]) -> Floats2D:
        """+1 where a row has the class of a score, else -1; with shape (scores, rows)."""
        classes = np.arange(self.n_classes - self.n_scores, self.n_classes)
        return np.where(classes[:, None] == labels, 1.0, -1.0)

    def log_weights(self, scores: Floats2D, labels: NDArray[Any]) -> Floats2D:
        """The log of what boosting has multiplied weights by, with shape (trees, rows)."""
        if self.n_trees == self.n_scores:
            return -self.signs(labels) * scores
        return -np.take_along_axis(scores, labels[None], axis=0)

    def leads(self, scores: Floats2D, labels: NDArray[Any]) -> Floats:
        """Each row's vote for its label, less the largest vote for another class."""
        if self.n_classes == 2:
            return 2 * self.signs(labels)[0] * scores[0]  # type: ignore[no-any-return]
        is_own = self.signs(labels) > 0
        rival = np.where(is_own, -np.inf, scores).max(axis=0) if self.n_classes > 1 else 0
        return (scores * is_own).sum(axis=0) - rival  # type: ignore[no-any-return]

    def decision(self, scores: Floats2D, total: float) -> Floats2D:
        """The scores of `decision_function`, given the sum of the alphas."""
        return scores * ((2 if self.n_classes == 2 else 1) / total)
