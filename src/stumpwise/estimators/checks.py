"""Checks of single parameters, with messages that say what would be accepted."""

import math
import numbers
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np


def refuse(name: str, value: Any, wanted: str) -> NoReturn:
    raise ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(name: str, value: Any, least: int, most: int = 2**62) -> int:
    if not (is_whole(value) and least <= value <= most):
        limits = f"of at least {least}" if most == 2**62 else f"from {least} to {most}"
        refuse(name, value, f"a whole number {limits}")
    return int(value)


def whole_or_none(name: str, value: Any, least: int, most: int = 2**62) -> int | None:
    return None if value is None else whole(name, value, least, most)


def jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not is_whole(n_jobs) or n_jobs == 0):
        refuse("n_jobs", n_jobs, "None or a whole number other than 0")
    return n_jobs  # type: ignore[no-any-return]


def positive(name: str, value: Any, most: float = 1e100) -> float:
    if not (is_number(value) and 0 < value <= most):
        refuse(name, value, "a number above 0" + f" and at most {most:g}" * (most < 1e100))
    return float(value)


def one_of(name: str, value: Any, options: Iterable[Any]) -> Any:
    """The option that `value` spells, in any letter case."""
    options = list(options)
    for option in options:
        if isinstance(option, str) and isinstance(value, str):
            if option.casefold() == value.casefold():
                return option
        elif option is (bool(value) if isinstance(value, np.bool_) else value):
            return option
    refuse(name, value, "one of " + ", ".join(map(repr, options)))
