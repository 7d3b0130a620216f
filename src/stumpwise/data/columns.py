"""One view of whatever users pass as X: arrays, lists, sparse matrices and data frames."""

import datetime
import functools
import math
import numbers
import unicodedata
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stumpwise.kernels.buffers import Floats
from stumpwise.kernels.threads import for_ranges

NUMBER, BOOLEAN, DATE, CATEGORY, TEXT = "number", "boolean", "date", "category", "text"
MAX_LEVELS = 255
_HEAD_ROWS, _FEW_OBJECTS = 1000, 30
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and bool(nw.dependencies.is_into_dataframe(X))


def take_rows(X: Any, rows: NDArray[Any]) -> Any:
    from sklearn.utils import _safe_indexing  # Slow to import, and `stumpwise predict` needs none.

    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)


def level_text(value: Any) -> str:
    """The text by which a category is known, so that 1, 1.0 and "1" are the same one."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def tidy_text(text: str) -> str:
    """As the command line reads a cell: without padding, and with each accent in one spelling."""
    return unicodedata.normalize("NFC", text.strip())


def _as_number(value: Any) -> float | None:
    if isinstance(value, str):
        try:
            return float(value.strip() or "nan")
        except ValueError:
            return None
    if isinstance(value, datetime.datetime):
        return (value.replace(tzinfo=value.tzinfo or datetime.UTC) - _EPOCH).total_seconds()
    if isinstance(value, datetime.date):
        return (value - _EPOCH.date()).total_seconds()
    return float(value)


def _distinct_objects(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp] | None]:
    """The objects in order of appearance and each row's place among them; or all, and None.

    A long column of labels often points to the same few objects, whose addresses are quicker to
    compare than they are.
    """
    if len(values) < 10 * _HEAD_ROWS:
        return values, None
    addresses = np.frombuffer(values.tobytes(), np.intp)
    firsts = np.sort(np.unique(addresses[:_HEAD_ROWS], return_index=True)[1])
    if len(firsts) > _FEW_OBJECTS:
        return values, None
    places = np.zeros(len(values), np.int8)
    for place, address in enumerate(addresses[firsts], 1):
        places += (addresses == address) * np.int8(place)
    others = np.flatnonzero(places == 0)
    positions = places.astype(np.intp) - 1
    positions[others] = len(firsts) + np.arange(len(others))
    return values[np.concatenate([firsts, others])], positions


class Column:
    """A column of any type. `declared` is what its type says that it is, if it says."""

    def __init__(self, values: Any, label: str, declared: str | None) -> None:
        self.values, self.label, self.declared = values, label, declared
        self._factors: tuple[NDArray[Any], list[Any]] | None = None

    def _typed_numbers(self) -> NDArray[Any]:
        if self.values.dtype.kind not in "mM":
            return self.values  # type: ignore[no-any-return]
        zero = np.datetime64(0, "s") if self.declared == DATE else np.timedelta64(0, "s")
        return (self.values - zero) / np.timedelta64(1, "s")  # type: ignore[no-any-return]

    def _factorize(self) -> tuple[NDArray[Any], list[Any]]:
        if self.values.dtype != object:
            distinct, codes = np.unique(self.values, return_inverse=True)
            return codes, distinct.tolist()
        objects, places = _distinct_objects(self.values)
        values = objects.tolist()
        known = {value: place for place, value in enumerate(dict.fromkeys(values))}
        codes = np.fromiter(map(known.__getitem__, values), np.intp, len(values))
        return codes if places is None else codes.take(places), list(known)

    @property
    def factors(self) -> tuple[NDArray[Any], list[Any]]:
        """Each row's position among the distinct values, and those, with None for missing ones."""
        self._factors = (
            self._factors or self._find_factors()
        )  # `cached_property` has one lock for all.
        return self._factors

    def _find_factors(self) -> tuple[NDArray[Any], list[Any]]:
        try:
            codes, distinct = self._factorize()
        except TypeError as error:
            message = (
                f"Each argument must be a string or a number, but {self.label} has an {error}."
            )
            raise TypeError(message) from None
        # NaN and NaT differ from themselves; pandas' NA answers NA.
        is_present = (
            isinstance(same := each == each, bool | np.bool_) and same for each in distinct
        )
        return codes, [v if ok else None for v, ok in zip(distinct, is_present, strict=True)] + [
            None
        ]

    def kind(self) -> str:
        if self.declared:
            return self.declared
        distinct = [value for value in self.factors[1] if value is not None]
        if not all(isinstance(value, str) for value in distinct):
            if any(isinstance(value, numbers.Number | np.bool_) for value in distinct):
                return NUMBER
            return DATE if isinstance(distinct[0], datetime.date) else CATEGORY
        parsed = [n for n in map(_as_number, distinct[:10_000]) if n is not None]
        # Strings of a few whole numbers are codes. Other numbers are amounts left as text.
        if len(distinct) > MAX_LEVELS and len(parsed) >= 0.95 * len(distinct[:10_000]):
            return NUMBER
        are_amounts = any(math.isfinite(n) and not n.is_integer() for n in parsed)
        return NUMBER if len(parsed) == len(distinct) and (are_amounts or not parsed) else CATEGORY

    def numbers(self) -> NDArray[Any]:
        """The values as numbers, with NaN for missing ones. Times are in seconds."""
        if self.declared in (NUMBER, BOOLEAN, DATE):
            return self._typed_numbers()
        codes, distinct = self.factors
        parsed = [math.nan if value is None else _as_number(value) for value in distinct]
        is_word = np.array([value is None for value in parsed])[codes]
        if is_word.any():
            row = int(is_word.argmax())
            raise ValueError(
                f"Expected numbers in {self.label}, but row {row} holds {distinct[codes[row]]!r}. "
                "Mend that value, or name the column in categorical_features."
            )
        return np.array(parsed, float)[codes]  # type: ignore[no-any-return]

    @functools.cached_property
    def texts(self) -> list[str | None]:
        """The text of each of the distinct values in `factors`."""
        return [None if value is None else level_text(value) for value in self.factors[1]]

    def commonest_levels(self, weights: Floats | None) -> list[str]:
        totals: dict[str, float] = {}
        counts = np.bincount(self.factors[0] + 1, weights, len(self.texts) + 1)[1:]  # -1 is a gap.
        for text, count in zip(self.texts, counts.tolist(), strict=True):
            if text is not None and count > 0:
                totals[text] = totals.get(text, 0) + count
        return sorted(sorted(totals, key=lambda text: (-totals[text], text))[:MAX_LEVELS])

    def positions(self, levels: list[str]) -> NDArray[np.float32]:
        """Each row's position in `levels`, or NaN."""
        known: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
        texts = (each if each in known or not each else tidy_text(each) for each in self.texts)
        lookup = np.array([known.get(text, np.nan) for text in texts], np.float32)
        return lookup.take(self.factors[0])


class _FrameColumn(Column):
    def __init__(self, series: Any, label: str) -> None:
        dtype, declared = series.dtype, None
        if dtype.is_numeric() or dtype == nw.Duration:
            declared = NUMBER
        elif dtype == nw.Boolean:
            declared = BOOLEAN
        elif dtype in (nw.Date, nw.Datetime):
            declared = DATE
        elif dtype in (nw.Categorical, nw.Enum):
            declared = CATEGORY
        super().__init__(series, label, declared)

    def _typed_numbers(self) -> NDArray[Any]:
        series, per_unit = self.values, 1e6
        if self.declared == DATE:
            series = series.dt.timestamp("us")
        elif series.dtype == nw.Duration:
            series = series.dt.total_microseconds()
        else:
            array = series.to_numpy()
            return array if array.dtype != object else series.cast(nw.Float64).to_numpy()  # type: ignore[no-any-return]
        return series.cast(nw.Float64).to_numpy() / per_unit  # type: ignore[no-any-return]

    def _factorize(self) -> tuple[NDArray[Any], list[Any]]:
        series = self.values
        if series.implementation.is_pandas_like():
            codes, distinct = series.to_native().factorize()
            return codes, distinct.tolist()
        if series.null_count() == len(series):
            return np.full(len(series), -1), []
        if series.dtype == nw.Enum and series.implementation.is_polars():
            codes, names = series.to_native().to_physical(), series.dtype.categories
            used = codes.drop_nulls().unique().to_numpy()
            places = np.full(len(names) + 1, -1, np.int32)
            places[used] = np.arange(len(used))
            return places.take(codes.fill_null(len(names)).to_numpy()), [names[i] for i in used]
        if self.declared == CATEGORY:
            series = series.cast(nw.String)
        distinct = series.drop_nulls().unique().to_list()
        codes = series.replace_strict(
            distinct, list(range(len(distinct))), default=-1, return_dtype=nw.Int32
        )
        return codes.fill_null(-1).to_numpy(), distinct


class Source:
    """`rows` is X as a frame, an array or a sparse matrix.

    `numbers` is all of X as one array or sparse matrix, if it is plain numbers; else None.
    """

    def __init__(self, X: Any, n_threads: int = 1) -> None:
        self.n_threads = n_threads
        self.names: list[Any] | None = None
        self._frame: Any = None
        if is_frame(X):
            self._frame = nw.from_native(X, eager_only=True)
            self.names, self.shape = self._frame.columns, self._frame.shape
            if 0 in self.shape:
                _as_array(np.empty(self.shape))  # scikit-learn words the refusal.
            is_plain = all(t.is_float() or t.is_integer() for t in self._frame.schema.values())
            self._array = self._frame.to_numpy() if is_plain else np.empty(0, object)
        else:
            self._array = _as_array(X)
            self.shape = self._array.shape
        self.rows = self._array if self._frame is None else X
        self.numbers = self._array if self._array.dtype.kind in "biuf" else None

    def columns(self, indices: Iterable[int]) -> dict[int, Column]:
        """With their strings already told apart, which a frame's library does without the GIL."""
        found = {index: self.column(index) for index in indices}
        strings = [each for each in found.values() if each.declared in (None, CATEGORY)]
        if self._frame is not None:
            for_ranges(
                lambda a, b, _: [each.factors for each in strings[a:b]],
                len(strings),
                5 * self.shape[0],
                self.n_threads,
            )
        return found

    def column(self, index: int) -> Column:
        label = f"column {self.names[index] if self.names else index!r}"
        if self._frame is not None:
            return _FrameColumn(self._frame.get_column(self._frame.columns[index]), label)
        if sparse.issparse(self._array):
            raise ValueError("A sparse matrix cannot have columns of categories or of text.")
        return array_column(self._array[:, index], label)


def array_column(values: NDArray[Any], label: str) -> Column:
    declared = (
        NUMBER if values.dtype.kind in "biufm" else DATE if values.dtype.kind == "M" else None
    )
    return Column(values, label, declared)


def _as_array(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X  # scikit-learn's checks take longer than predicting one row.
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    array = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        return np.array(X, dtype=object)  # NumPy made text of the numbers beside the strings.
    return array
