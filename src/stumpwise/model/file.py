"""The model file: one JSON object with a version and a checksum. Nothing in it is ever run."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.columns import BOOLEAN, CATEGORY, DATE, MAX_LEVELS, NUMBER, TEXT
from stumpwise.data.files import atomic_output
from stumpwise.data.schema import Schema
from stumpwise.model.ensemble import Ensemble

FORMAT, VERSION = "stumpwise-model", 1
MAX_FILE_BYTES = 2**31
_MOST_CELLS = 2**30  # In one array, once its zeros are put back.


class ModelFileError(ValueError):
    """The file is not a model that this version can open."""


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _text(content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False, sort_keys=True)


def write_document(content: dict[str, Any], path: str | os.PathLike[str]) -> None:
    body = _text(content).encode()
    if len(body) > MAX_FILE_BYTES - 100:
        raise ValueError("The model is too large for a model file, which is limited to 2 GB.")
    head = {"format": FORMAT, "version": VERSION, "checksum": zlib.crc32(body)}
    with atomic_output(path) as stream:
        stream.writelines([json.dumps(head)[:-1].encode(), b', "model": ', body, b"}\n"])


@contextlib.contextmanager
def read_document(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield the content. Whatever goes wrong in taking it apart is the file's fault."""
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise ModelFileError(f"{path} is over 2 GB, the limit for a model file.")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        raise ModelFileError(f"{path} is cut short, damaged, or not a Stumpwise model.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a Stumpwise model.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, from a newer Stumpwise; this one reads up to "
            f"version {VERSION}. Upgrade Stumpwise to open it."
        )
    try:
        require(version == VERSION, "its version is unknown")
        checksum = zlib.crc32(_text(document["model"]).encode())
        require(checksum == document["checksum"], "its checksum does not match")
        yield document["model"]
    except KeyError as error:
        raise ModelFileError(f"{path} is damaged: {error} is missing or unknown.") from None
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as e:
        raise ModelFileError(f"{path} is damaged: {e}.") from None


def read_array(values: Any, dtype: Any, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    """Finite numbers of exactly this shape, in which -1 stands for any length."""
    found = np.array(values)
    fits = found.ndim == len(shape) and all(
        b in (a, -1) for a, b in zip(found.shape, shape, strict=True)
    )
    kinds = "iuf" if dtype is float else "iub"
    require(fits and (found.size == 0 or found.dtype.kind in kinds), f"{name} has the wrong form")
    array = found.astype(dtype)
    require(np.isfinite(array).all() and (array == found).all(), f"{name} is out of range")
    return array


def _without_zeros(array: NDArray[Any]) -> dict[str, Any]:
    places = np.flatnonzero(array)
    if 2 * len(places) > array.size:
        return {"values": array.ravel().tolist()}
    return {"gaps": np.diff(places, prepend=-1).tolist(), "values": array.take(places).tolist()}


def _with_zeros(stored: Any, dtype: Any, shape: tuple[int, int], name: str) -> NDArray[Any]:
    size = shape[0] * shape[1]
    require(size <= _MOST_CELLS, f"{name} is too large")
    if "gaps" not in stored:
        return read_array(stored["values"], dtype, (size,), name).reshape(shape)
    gaps = read_array(stored["gaps"], np.int32, (-1,), name)
    require((gaps > 0).all() and gaps.sum() <= size, f"{name} is out of range")
    array = np.zeros(shape, dtype)
    array.put(gaps.cumsum() - 1, read_array(stored["values"], dtype, gaps.shape, name))
    return array


def ensemble_content(trees: Ensemble) -> dict[str, Any]:
    is_split = trees.child > 0
    thresholds = trees.threshold[is_split].tolist()
    return {
        "round_sizes": trees.round_sizes.tolist(),
        "nodes": {name: getattr(trees, name).tolist() for name in ("child", "cover", "n_rows")},
        "splits": {
            "feature": trees.feature[is_split].tolist(),
            # JSON has no infinities or NaN.
            "threshold": [each if each - each == 0 else str(each) for each in thresholds],
            "missing_left": trees.missing_left[is_split].astype(int).tolist(),
            # Words of 16 bits, which any JSON reader keeps exact.
            "left_codes": _without_zeros(trees.left_codes[is_split].astype("<i8").view("<u2")),
            "gain": trees.gain[is_split].tolist(),
        },
        "leaves": {
            "target": trees.target[~is_split].tolist(),
            "value": _without_zeros(trees.value[~is_split]),
            "seen": _without_zeros(trees.seen[~is_split]),
        },
    }


def read_ensemble(
    content: Any, schema: Schema, n_trees: int, n_scores: int, leaf_width: int, n_seen: int
) -> Ensemble:
    """Kernels trust an ensemble's indices, so every one is checked here."""
    nodes, splits, leaves = content["nodes"], content["splits"], content["leaves"]
    sizes = read_array(content["round_sizes"], np.int32, (-1,), "round_sizes").astype(np.int64)
    require((sizes >= n_trees).all(), "a round lacks its trees")
    child = read_array(nodes["child"], np.int32, (sizes.sum(),), "child")
    is_split = child > 0
    n_splits, n_leaves = int(is_split.sum()), int((~is_split).sum())

    def spread(values: NDArray[Any], where: NDArray[np.bool_], elsewhere: int = 0) -> Any:
        array = np.zeros((len(child), *values.shape[1:]), values.dtype)
        if elsewhere:
            array[:] = elsewhere
        array[where] = values
        return array

    def of_splits(name: str, dtype: Any, elsewhere: int = 0) -> Any:
        return spread(read_array(splits[name], dtype, (n_splits,), name), is_split, elsewhere)

    codes = _with_zeros(splits["left_codes"], np.dtype("<u2"), (n_splits, 16), "left_codes")
    trees = Ensemble(
        n_trees,
        n_scores,
        sizes,
        child=child,
        feature=of_splits("feature", np.int32, -1),
        threshold=spread(np.array([float(each) for each in splits["threshold"]]), is_split),
        missing_left=of_splits("missing_left", bool),
        left_codes=spread(codes.view("<i8").astype(np.int64), is_split),
        gain=of_splits("gain", float),
        cover=read_array(nodes["cover"], float, child.shape, "cover"),
        n_rows=read_array(nodes["n_rows"], np.int64, child.shape, "n_rows"),
        seen=spread(_with_zeros(leaves["seen"], float, (n_leaves, n_seen), "seen"), ~is_split),
        target=spread(read_array(leaves["target"], np.int32, (n_leaves,), "target"), ~is_split),
        value=spread(
            _with_zeros(leaves["value"], float, (n_leaves, leaf_width), "value"), ~is_split
        ),
    )
    require(len(splits["threshold"]) == n_splits, "threshold has the wrong form")
    _check_indices(trees, schema)
    return trees


def _check_indices(trees: Ensemble, schema: Schema) -> None:
    splits = np.flatnonzero(trees.child)
    left = splits + trees.child[splits]
    round_ends = np.repeat(trees.round_starts[1:], trees.round_sizes)
    require(
        (left > splits).all() and (left + 1 < round_ends[splits]).all(), "a child is out of range"
    )
    reached = np.bincount(np.concatenate([trees.roots, left, left + 1]), minlength=len(trees.child))
    require((reached == 1).all(), "its nodes do not form trees")
    features = trees.feature[splits]
    require(((features >= 0) & (features < schema.n_features)).all(), "a feature is out of range")
    is_category = schema.n_categories()[features] >= 0
    require(
        (is_category == np.isnan(trees.threshold[splits])).all(), "a split does not suit its column"
    )
    last = trees.n_scores - trees.value.shape[1]
    require(((trees.target >= 0) & (trees.target <= last)).all(), "a target is out of range")


def schema_content(schema: Schema) -> dict[str, Any]:
    return {
        "kinds": schema.kinds,
        "levels": [*schema.levels.values()],
        "terms": [*schema.terms.values()],
    }


def read_schema(content: Any) -> Schema:
    kinds = read_texts(content["kinds"], "kinds")
    require(
        kinds and set(kinds) <= {NUMBER, BOOLEAN, DATE, CATEGORY, TEXT},
        "a column's kind is unknown",
    )

    def by_column(kind: str, name: str) -> dict[int, list[str]]:
        columns = [index for index, each in enumerate(kinds) if each == kind]
        lists = [read_texts(each, name) for each in content[name]]
        require(len(lists) == len(columns), f"{name} has the wrong form")
        require(all(len(set(each)) == len(each) for each in lists), f"{name} has repeats")
        return dict(zip(columns, lists, strict=True))

    levels = by_column(CATEGORY, "levels")
    require(
        all(len(each) <= MAX_LEVELS for each in levels.values()), "a column has too many levels"
    )
    return Schema(kinds, levels, by_column(TEXT, "terms"))


def read_texts(values: Any, name: str) -> list[str]:
    is_texts = isinstance(values, list) and all(isinstance(each, str) for each in values)
    require(is_texts, f"{name} has the wrong form")
    return list(values)
