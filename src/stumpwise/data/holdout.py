"""The one way in which rows are held out: for calibration, stopping, search and reports."""

import copy
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.spread import answers, kept, summed
from stumpwise.kernels.buffers import Flags, Floats, Ints

Part = NDArray[Any]
"""Some of a table: a flag for each row or, in a table of counts, how many of its observations."""

Split = tuple[Part, Part]
"""The rows to train on, and the rows to score."""

_MOST_LISTED, _MOST_LISTED_IN_ALL = 20_000, 400_000


def rows_in(part: Part | None) -> Flags | slice:
    """An index of the rows that are in it at all. None is the whole table."""
    return slice(None) if part is None else part.astype(bool, copy=False)


def weights_in(part: Part | None, weights: Any) -> Any:
    """The table's weights, if any, as the part has them. Only those of its rows have a meaning."""
    return weights if part is None or part.dtype == bool else np.where(part, part, weights)


def least_distinct(keys: Ints, n: int) -> Ints:
    """The n least of the different keys, which are hashes of 63 bits; all, if there are fewer."""
    share = 1.2 * n / max(len(keys), 1)
    while True:
        low = np.sort(keys if share >= 1 else keys[keys < int(share * 2**63)])
        distinct = low[np.diff(low, prepend=-1) > 0]
        if share >= 1 or len(distinct) >= n:
            return distinct[:n]
        share *= 4


def _least_by_class(keys: Ints, labels: NDArray[Any] | None, n_classes: int, n: int) -> list[Ints]:
    if labels is None:
        return [least_distinct(keys, n)]
    if n_classes <= 8:
        return [least_distinct(keys.compress(labels == each), n) for each in range(n_classes)]
    ends = np.bincount(labels, minlength=n_classes).cumsum()
    by_class = keys[np.argsort(labels.astype(np.uint16), kind="stable")]
    return [least_distinct(each, n) for each in np.split(by_class, ends[:-1])]


def _count_rows(keys: Ints, counts: Floats | None, least: Ints) -> Ints:
    """`least` are all of the table's keys up to some value."""
    is_known = keys <= least[-1]
    places = np.searchsorted(least, keys[is_known])
    return np.bincount(places, None if counts is None else counts[is_known], len(least))


def _rank_rows(keys: Ints, is_outer: bool, listed: Ints, ranks: Ints) -> NDArray[np.int32]:
    # Few enough bits to be multiplied by a share exactly.
    found = (keys >> 20 if is_outer else keys).astype(np.int32) & 0xFFFFF
    if len(listed):
        places = np.searchsorted(listed, keys)
        is_listed = listed.take(places, mode="clip") == keys
        found[is_listed] = ranks[places[is_listed]]
    return found


def _in_share(ranks: NDArray[np.int32], share: float) -> Flags:
    due = ranks * share + 1e-9
    return due - np.floor(due) >= 1 - share


def _in_fold(ranks: NDArray[np.int32], fold: int, n_folds: int) -> Flags:
    return ranks % n_folds == fold  # type: ignore[no-any-return]


def _sizes(held: Flags) -> tuple[int, int]:
    return int(np.count_nonzero(held)), len(held)


class _Known(NamedTuple):
    """The keys up to the value below which all are known."""

    keys: Ints  # Sorted, each once.
    sizes: list[int]  # How many of them each class has.
    share: float  # Of all possible keys.


class Splitter:
    """Rows with the same key stay together, and each class is shared out evenly.

    Keys are hashes of the rows' values or of their groups, so that neither the order of the rows
    nor repeating them changes a split. With `times`, the rows held out are the latest.

    The keys of a small class are listed and dealt out in turn. In a large class chance is even
    enough, and each key decides for itself. So no more than a short list leaves any shard.
    """

    def __init__(
        self,
        keys: Ints,
        labels: NDArray[Any] | None = None,
        class_totals: Floats | None = None,
        times: NDArray[Any] | None = None,
    ) -> None:
        """`keys` and `labels` may be spread over shards."""
        self.keys, self.labels, self.times = keys, labels, times
        self.class_totals = np.ones(1) if class_totals is None else class_totals
        self._is_outer = False
        self._most_listed = min(_MOST_LISTED, _MOST_LISTED_IN_ALL // len(self.class_totals))

    @functools.cached_property
    def _least(self) -> list[Ints]:
        """Each class's least keys: all of a small class, and one too many of a large one."""
        n = self._most_listed + 1
        found = answers(_least_by_class, self.keys, self.labels, len(self.class_totals), n)
        if len(found) == 1:
            return found[0]
        return [np.unique(np.concatenate(each))[:n] for each in zip(*found, strict=True)]

    @functools.cached_property
    def _known(self) -> _Known:
        ends = [int(keys[-1]) for keys in self._least if len(keys) > self._most_listed]
        end = min(ends, default=2**63 - 1)
        by_class = [keys[keys <= end] for keys in self._least]
        keys = np.concatenate(by_class)
        return _Known(least_distinct(keys, len(keys)), list(map(len, by_class)), end / 2**63)

    @property
    def n_distinct(self) -> int:
        """The number of different keys; with a large class, to within about a hundredth."""
        return round(len(self._known.keys) / self._known.share)

    @property
    def n_distinct_by_class(self) -> Floats:
        """The same for each class."""
        n = self._most_listed
        return np.array([len(k) if len(k) <= n else n * 2**63 / int(k[-1]) for k in self._least])

    @property
    def n_labelled(self) -> int:
        """The same for pairs of a key and a class."""
        return round(sum(self._known.sizes) / self._known.share)

    @property
    def shared_keys(self) -> float:
        """The share of the smaller classes' keys that another class has too."""
        keys, sizes, _ = self._known
        return (sum(sizes) - len(keys)) / max(sum(sizes) - max(sizes), 1)

    def single_keys(self, counts: Floats | None) -> float:
        """The share of the keys that only one row has, if each stands for so many."""
        return float(np.mean(sum(answers(_count_rows, self.keys, counts, self._known.keys)) == 1))

    @functools.cached_property
    def _ranks(self) -> Any:
        """The place of each row's key when listed keys are lined up by their rarest class."""
        by_rarity = (self._least[each] for each in np.argsort(self.class_totals, kind="stable"))
        small = [keys for keys in by_rarity if len(keys) <= self._most_listed]
        listed, firsts = np.unique(
            np.concatenate([np.empty(0, np.int64), *small]), return_index=True
        )
        return kept(_rank_rows, self.keys, self._is_outer, listed, np.argsort(np.argsort(firsts)))

    def outer(self) -> "Splitter":
        """For a hold-out whose remainder will be parted again.

        It goes by other bits of the keys. Otherwise the inner splits would look for a large class's
        rows among those that it had taken.
        """
        outer = copy.copy(self)
        vars(outer).pop("_ranks", None)
        outer._is_outer = True
        return outer

    def held_out(self, share: float) -> Split | None:
        """One split, or None if the rows cannot be parted."""
        if self.times is not None:
            return next(iter(self._by_time(np.array([1 - share, 1.0]))), None)
        held = kept(_in_share, self._ranks, max(share, 1 / self.n_distinct))
        n_held, n_rows = summed(_sizes, held)
        return (kept(np.logical_not, held), held) if 0 < n_held < n_rows else None

    def folds(self, n_folds: int) -> list[Split]:
        """Up to so many splits that score different rows."""
        if self.times is not None:
            return self._by_time(np.linspace(0.5, 1, n_folds + 1))
        n = min(n_folds, self.n_distinct)
        folds = [kept(_in_fold, self._ranks, each, n) for each in range(n if n > 1 else 0)]
        return [(kept(np.logical_not, held), held) for held in folds]

    def _by_time(self, shares: Floats) -> list[Split]:
        """Score the rows between each two quantiles of time, having trained on all before."""
        distinct, moment = np.unique(np.asarray(self.times), return_inverse=True)
        cuts = np.quantile(moment, shares[:-1], method="higher").clip(1, None)
        cuts = np.unique([*cuts, len(distinct)])
        return [
            (moment < start, (start <= moment) & (moment < stop))
            for start, stop in itertools.pairwise(cuts)
        ]
