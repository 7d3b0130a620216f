"""Checks of y and of row weights."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.census import MOST_COPIES, is_whole
from stumpwise.data.columns import array_column
from stumpwise.kernels.buffers import Floats

MAX_CLASSES = 2000


def as_column(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    if values is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        items = np.array(values, object)  # NumPy makes text of a NaN or a number among strings.
        array = array if all(isinstance(each, str) for each in items.flat) else items
    if array.ndim == 0:
        raise ValueError(f"{name} must have an entry for each row, but it is {values!r}.")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if array.ndim > 1:
        from sklearn.utils.validation import column_or_1d  # `stumpwise predict` never waits for it.

        array = column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows and {name} has "
            f"{len(array)}."
        )
    return array


class WeightRange(NamedTuple):
    """Of all of a table's weights."""

    least: float
    greatest: float
    total: float
    is_whole: bool

    @classmethod
    def of(cls, weights: Floats) -> "WeightRange":
        with np.errstate(over="ignore"):
            return cls(weights.min(), weights.max(), weights.sum(), is_whole(weights))

    @property
    def are_copies(self) -> bool:
        return self.is_whole and self.total <= MOST_COPIES

    def scaled(self, weights: Floats) -> Floats | None:
        """Weights that are not copies are at most 1. None stands for weights that are all 1."""
        if self.least == self.greatest and (self.greatest == 1 or not self.are_copies):
            return None
        if self.are_copies:
            return weights
        return np.where(weights > 0, np.maximum(weights / self.greatest, 1e-150), 0)


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, float)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    is_bad = ~(np.isfinite(weights) & (weights >= 0))
    if is_bad.any():
        row = is_bad.argmax()
        raise ValueError(
            f"Negative or non-finite sample weights are not allowed: row {row} has {weights[row]}."
        )
    return weights


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """None stands for weights that are all 1."""
    if (weights := checked_weights(sample_weight, n_rows)) is None:
        return None
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one row must have weight.")
    return WeightRange.of(weights).scaled(weights)


def weights_or_ones(sample_weight: Any, n_rows: int) -> Floats:
    weights = read_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights


def read_measurements(y: NDArray[Any]) -> Floats:
    values = array_column(y, "y").numbers().astype(float)
    is_bad = ~(np.abs(values) < 1e300)
    if is_bad.any():
        raise ValueError(f"y has NaN, infinity or a value too large in row {is_bad.argmax()}.")
    return values


def read_labels(y: NDArray[Any], kept: NDArray[Any] | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted classes of the kept rows, and each such row's position among them."""
    if y.dtype.kind in "biu" and y.min() >= 0 and y.max() < 2**16:
        codes, distinct = y.astype(np.intp), np.arange(int(y.max()) + 1).astype(y.dtype)
    elif y.dtype.kind in "OT":
        codes, found = array_column(y.astype(object, copy=False), "y").factors
        distinct = np.array(found, object)
    else:
        distinct, codes = np.unique(y, return_inverse=True)
    codes = codes if kept is None else codes[kept]
    present = np.flatnonzero(np.bincount(codes))
    classes = distinct[present]
    for code, label in zip(present[-MAX_CLASSES:], classes[-MAX_CLASSES:].tolist(), strict=True):
        if label is None or label in (np.inf, -np.inf) or label != label:
            row = (codes == code).argmax()
            raise ValueError(f"y has NaN or no label in row {row if kept is None else kept[row]}.")
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: y has continuous values, such as {label}. "
                "To predict a measurement, use AdaBoostRegressor."
            )
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if classes.dtype == object:
        n_numbers = sum(isinstance(each, numbers.Number | np.bool_) for each in classes)
        if 0 < n_numbers < len(classes):
            raise ValueError("y mixes strings and numbers; give all labels one type.")
        classes = np.array(classes.tolist()) if n_numbers else classes
    elif classes.dtype.kind == "U":
        classes = np.array(classes.tolist())  # No wider than the labels need, as when loaded.
    order = np.argsort(classes)
    positions = np.zeros(len(distinct), np.intp)
    positions[present[order]] = np.arange(len(order))
    return classes[order], positions.take(codes)


def label_positions(
    y: NDArray[Any], classes: NDArray[Any], name: str, allow_unknown: bool = False
) -> NDArray[Any]:
    """The position of each label among a model's classes; -1 for an unknown one, if allowed."""
    (found, codes), known = read_labels(y, None), set(classes.tolist())
    positions = [
        -1 if allow_unknown and label not in known else class_position(label, classes, name)
        for label in found.tolist()
    ]
    return np.array(positions).take(codes)


def class_position(label: Any, classes: NDArray[Any], name: str) -> int:
    known = classes.tolist()
    if label not in known:
        shown = ", ".join(map(repr, known[:10])) + ", ..." * (len(known) > 10)
        raise ValueError(f"{name} has the label {label!r}, but the classes are {shown}.")
    return known.index(label)  # type: ignore[no-any-return]
