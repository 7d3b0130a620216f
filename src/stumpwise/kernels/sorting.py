"""Sorting inside kernels, where NumPy's sort cannot be called and Numba's is slow to compile."""

import numpy as np

from stumpwise.kernels.buffers import Indices, Ints
from stumpwise.kernels.compiler import inline
from stumpwise.kernels.simd import bit_length, float_to_bits, shifted_gap
from stumpwise.kernels.structs import Struct, kernel

_INSERTION_LIMIT = 24
_MOST_BUCKET_BITS = 12


@inline
def sort_key(value: float) -> int:
    """An integer that orders as `value` does."""
    bits: int = float_to_bits(value + 0.0)
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)


@inline
def first_at_least(ascending: Indices, low: int, high: int, wanted: int) -> int:
    """Among the positions from `low` up to `high`, the first whose item is at least `wanted`."""
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


class Sorter(Struct):
    """Sorts `items` by `keys`, stably. The caller fills both."""

    keys: Ints
    items: Indices
    spare_keys: Ints
    spare_items: Indices
    bucket_starts: Indices

    def __init__(self, capacity: int) -> None:
        self.keys, self.spare_keys = np.empty((2, capacity), np.int64)
        self.items, self.spare_items = np.empty((2, capacity), np.int32)
        self.bucket_starts = np.empty(2**_MOST_BUCKET_BITS + 1, np.int32)

    @kernel
    def sort(self, count: int) -> None:
        """Sort the first `count` keys and items."""
        if count > _INSERTION_LIMIT:
            self.distribute(0, count)
        keys, items = self.keys, self.items
        for i in range(1, count):
            key, item, j = keys[i], items[i], i
            while j > 0 and keys[j - 1] > key:
                keys[j], items[j] = keys[j - 1], items[j - 1]
                j -= 1
            keys[j], items[j] = key, item

    @kernel
    def distribute(self, start: int, stop: int) -> None:
        """Bring each key near its place, by dealing into equal slices of the keys' range."""
        keys, items, starts = self.keys, self.items, self.bucket_starts
        low = high = keys[start]
        for i in range(start, stop):
            low, high = min(low, keys[i]), max(high, keys[i])
        if low == high:
            return
        bucket_bits = min(bit_length(stop - start), _MOST_BUCKET_BITS)
        shift = max(0, bit_length(shifted_gap(high, low, 0)) - bucket_bits)
        n_buckets = shifted_gap(high, low, shift) + 1
        for bucket in range(n_buckets + 1):
            starts[bucket] = 0
        for i in range(start, stop):
            self.spare_keys[i], self.spare_items[i] = keys[i], items[i]
            starts[shifted_gap(keys[i], low, shift) + 1] += 1
        fullest = 0
        for bucket in range(n_buckets):
            fullest = max(fullest, starts[bucket + 1])
            starts[bucket + 1] += starts[bucket]
        for i in range(start, stop):
            bucket = shifted_gap(self.spare_keys[i], low, shift)
            place = start + starts[bucket]
            keys[place], items[place] = self.spare_keys[i], self.spare_items[i]
            starts[bucket] += 1
        while fullest > _INSERTION_LIMIT and start < stop:
            bucket, end = shifted_gap(keys[start], low, shift), start + 1
            while end < stop and shifted_gap(keys[end], low, shift) == bucket:
                end += 1
            if end - start > _INSERTION_LIMIT:
                self.distribute(start, end)
            start = end
