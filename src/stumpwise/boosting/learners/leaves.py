"""What all classifying learners share: a hypothesis is a set of leaves in `nodes`."""

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.loop import Learner
from stumpwise.kernels.buffers import Floats2D
from stumpwise.kernels.structs import kernel
from stumpwise.trees.nodes import Nodes

_TIE = 1 + 1e-12


class LeafLearner(Learner):
    algorithm: Algorithm
    nodes: Nodes
    seen_shares: Floats2D  # See `channel_shares`.

    @kernel
    def cast_votes(self) -> None:
        """Let each leaf vote for the class that it saw most of; a tie goes to the first."""
        nodes = self.nodes
        for leaf in range(nodes.first, nodes.count):
            seen, vote = nodes.seen[leaf], 0
            for channel in range(1, 0 if nodes.child[leaf] else nodes.n_weights):
                if seen[channel] > seen[vote] * _TIE:
                    vote = channel
            nodes.vote[leaf] = vote

    @kernel
    def weighted_error(self) -> float:
        nodes, right, wrong = self.nodes, 0.0, 0.0
        for leaf in range(nodes.first, nodes.count):
            for channel in range(0 if nodes.child[leaf] else nodes.n_weights):
                mass = nodes.mass(leaf, channel) * self.seen_shares[nodes.tree[leaf], channel]
                if channel == nodes.vote[leaf]:
                    right += mass
                else:
                    wrong += mass
        return wrong / (right + wrong)

    @kernel
    def set_leaves(self, alpha: float) -> float:
        """Give the leaves their values and set `reach`; return the round's normaliser."""
        nodes, before, after, reach = self.nodes, 0.0, 0.0, 0.0
        is_signed = nodes.n_weights == 2
        for leaf in range(nodes.first, nodes.count):
            if nodes.child[leaf]:
                continue
            self.algorithm.set_leaf(nodes, leaf, alpha)
            for channel in range(nodes.n_weights):
                before += nodes.mass(leaf, channel)
                after += nodes.mass(leaf, channel) * nodes.factor[leaf, channel]
            low = high = 0.0
            for value in nodes.value[leaf]:
                low, high = min(low, value), max(high, value)
            reach = max(reach, (high - low) * (1 + is_signed))
        self.reach = reach
        return after / before
