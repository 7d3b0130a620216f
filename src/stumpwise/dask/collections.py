"""Dask arrays and frames as partitions whose rows line up."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from stumpwise.estimators.inputs import check_columns


def _in_whole_rows(array: da.Array) -> da.Array:
    return array.rechunk({1: -1}) if array.ndim > 1 and array.numblocks[1] > 1 else array


def _blocks(collection: Any) -> list[Any]:
    """Unoptimised. Optimised apart, X and y could each get a shuffle or partitions of its own."""
    if isinstance(collection, da.Array):
        return list(_in_whole_rows(collection).to_delayed(optimize_graph=False).ravel())
    return list(collection.to_delayed(optimize_graph=False))


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def _lengths(collection: Any) -> tuple[int, ...]:
    return _known_lengths(collection) or dask.compute(*map(dask.delayed(len), _blocks(collection)))


def example_of(X: Any) -> Any:
    """Made-up rows with the columns of X."""
    if not isinstance(X, da.Array):
        from dask.dataframe.utils import meta_nonempty

        if X.ndim != 2:
            raise ValueError("X must be a Dask array or data frame with a column for each feature.")
        return meta_nonempty(X._meta)
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(
            f"X must have two axes and a known number of columns, not the shape {X.shape}."
        )
    if not isinstance(meta_from_array(X), np.ndarray):
        raise ValueError("Sparse and GPU arrays cannot be distributed; X must be of NumPy blocks.")
    return np.zeros((1, X.shape[1]), X.dtype)


def _cut_like(values: Any, X: Any, name: str) -> list[Any]:
    """`values`, in a partition for each of X's."""
    n_parts = len(_blocks(X))
    if values is None or np.isscalar(values):
        return [values] * n_parts
    # Without known lengths, equally many partitions are taken to line up. Reading checks it.
    are_known = _known_lengths(X) and _known_lengths(values)
    if (
        dask.is_dask_collection(values)
        and not are_known
        and len(blocks := _blocks(values)) == n_parts
    ):
        return blocks
    if not dask.is_dask_collection(values):
        values = da.from_array(np.asarray(values), chunks=-1)
    elif not _known_lengths(values):
        parts = zip(map(dask.delayed(np.ravel), _blocks(values)), _lengths(values), strict=True)
        values = da.concatenate([da.from_delayed(part, (n,), object) for part, n in parts])
    if sum(lengths := _lengths(X)) != len(values):
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {sum(lengths)} rows and {name} has "
            f"{len(values)}."
        )
    return _blocks(values.rechunk({0: lengths}))


def partitions(X: Any, y: Any, sample_weight: Any) -> list[tuple[Any, Any, Any]]:
    beside = _cut_like(y, X, "y"), _cut_like(sample_weight, X, "sample_weight")
    return list(zip(_blocks(X), *beside, strict=True))


def _apply(model: Any, method: str, empty: Any, X: Any) -> Any:
    return getattr(model, method)(X) if X.shape[0] else empty


def mapped(model: Any, method: str, X: Any) -> da.Array:
    """A method's result for every row of X, not yet computed."""
    check_columns(model, example := example_of(X))
    blank = np.zeros(example.shape) if isinstance(X, da.Array) else example.isna() * 0.0
    empty, shared = getattr(model, method)(blank)[:0], dask.delayed(model, traverse=False)
    apply: Callable[..., Any] = dask.delayed(_apply)
    blocks = _blocks(X)
    results = [
        da.from_delayed(apply(shared, method, empty, block), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, _known_lengths(X) or [np.nan] * len(blocks), strict=True)
    ]
    return da.concatenate(results, allow_unknown_chunksizes=True)
