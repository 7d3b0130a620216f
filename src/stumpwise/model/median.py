"""The weighted median by which a regressor's trees vote."""

import numpy as np

from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.sorting import Sorter, sort_key
from stumpwise.kernels.structs import Struct, kernel
from stumpwise.kernels.threads import for_ranges


def weighted_medians(predictions: Floats2D, votes: Floats, n_threads: int) -> Floats:
    """For each column, the least prediction that has half of the votes at or below it."""
    medians = np.empty(predictions.shape[1])
    votes = np.ascontiguousarray(votes)
    for_ranges(
        lambda start, stop, _: _Median(len(votes)).find(predictions, votes, start, stop, medians),
        len(medians),
        20 * len(votes),
        n_threads,
    )
    return medians


class _Median(Struct):
    sorter: Sorter

    def __init__(self, n_votes: int) -> None:
        self.sorter = Sorter(n_votes)

    @kernel
    def find(
        self, predictions: Floats2D, votes: Floats, start: int, stop: int, out: Floats
    ) -> None:
        sorter, half = self.sorter, 0.0
        for tree in range(len(votes)):
            half += votes[tree] / 2
        for row in range(start, stop):
            for tree in range(len(votes)):
                sorter.keys[tree], sorter.items[tree] = sort_key(predictions[tree, row]), tree
            sorter.sort(len(votes))
            rank, below = 0, votes[sorter.items[0]]
            while below < half and rank + 1 < len(votes):
                rank += 1
                below += votes[sorter.items[rank]]
            out[row] = predictions[sorter.items[rank], row]
