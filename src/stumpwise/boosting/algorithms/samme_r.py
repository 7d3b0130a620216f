"""SAMME.R (Zhu, Rosset, Zou and Hastie 2006): each leaf votes with its log class shares."""

from typing import ClassVar

from stumpwise.boosting.algorithms.base import Algorithm, weight_factor
from stumpwise.kernels.buffers import Floats2D
from stumpwise.kernels.numerics import log
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes

_LEAST_SHARE = 2.0**-52


class SammeR(Algorithm):
    """Scores omit the paper's factor K - 1, so that their softmax is the paper's link."""

    name: ClassVar[str] = "SAMME.R"
    scores_all_classes = ends_when_perfect = True

    @kernel
    def set_leaf(self, nodes: Nodes, leaf: int, alpha: float) -> None:
        seen, logs = nodes.seen[leaf], nodes.factor[leaf]
        total = mean = 0.0
        for k in range(self.n_classes):
            total += seen[k]
        for k in range(self.n_classes):
            logs[k] = log(max(seen[k] / total, _LEAST_SHARE) if total > 0 else 1.0)
            mean += logs[k] / self.n_classes
        if self.n_classes == 2:
            self.set_signed_leaf(nodes, leaf, alpha * (logs[1] - mean))
            return
        nodes.target[leaf] = 0
        for k in range(self.n_classes):
            nodes.value[leaf, k] = alpha * (logs[k] - mean)
            nodes.factor[leaf, k] = weight_factor(nodes.value[leaf, k])

    def decision(self, scores: Floats2D, total: float) -> Floats2D:
        return scores * (max(self.n_classes - 1, 2) / total)
