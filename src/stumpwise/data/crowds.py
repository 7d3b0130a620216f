"""Finds *crowds*: keys that far more rows have than copying would explain.

One is the customers of whom nothing is known yet. New data will have the same crowd, and to hold it
out whole would leave it either unscored or unlearnt.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.holdout import Splitter
from stumpwise.data.spread import answers, kept
from stumpwise.kernels.buffers import Ints

# A crowd has so many rows of a class, such a share of it, and so many times the copies that one of
# its other rows typically has.
_LEAST_ROWS, _LEAST_SHARE, _LEAST_RATIO = 20, 0.01, 10
_MOST_CROWDS = 4  # In a class. More keys of that size come from oversampling.
_SURELY_REPEATING = 1.02  # Rows per key. The number of keys is known only to about a hundredth.


def crowded_keys(splitter: Splitter, class_sizes: Ints) -> Ints:
    found, n_distinct = [np.empty(0, np.int64)], splitter.n_distinct_by_class
    for label in np.flatnonzero(class_sizes > _SURELY_REPEATING * n_distinct + _LEAST_ROWS):
        size, lined_up = class_sizes[label], kept(_sorted, splitter.keys, splitter.labels, label)
        # A key with that share of the class has at least as much on some shard.
        keys = np.unique(np.concatenate(answers(_common_keys, lined_up)))
        counts = np.sum(answers(_counts_of, lined_up, keys), axis=0)
        order = np.argsort(-counts, kind="stable")
        order = order[counts[order] >= max(_LEAST_ROWS, _LEAST_SHARE * size)]
        keys, counts, n_rare_keys = keys[order], counts[order], n_distinct[label] - len(order)
        if n_rare_keys >= 1:
            largest, others = np.split(counts, [_MOST_CROWDS])
            n_rare = size - counts.sum()
            copies = (others @ others + n_rare**2 / n_rare_keys) / max(others.sum() + n_rare, 1)
            found.append(keys[:_MOST_CROWDS][largest >= _LEAST_RATIO * copies])
    return np.concatenate(found)


def _sorted(keys: Ints, labels: NDArray[Any] | None, label: int) -> Ints:
    return np.sort(keys if labels is None else keys[labels == label])


def _common_keys(keys: Ints) -> Ints:
    """Evenly spaced ones of the sorted keys, so close that no common key can lie between two."""
    return keys[:: max(int(_LEAST_SHARE * len(keys)), 1)]


def _counts_of(keys: Ints, wanted: Ints) -> Ints:
    return keys.searchsorted(wanted, "right") - keys.searchsorted(wanted)
