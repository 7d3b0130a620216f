"""Values that are spread over shards of the rows, and functions that run where those are.

Code that sums over rows is written once, with `kept` and `answers`:

    scores = kept(score_rows, rows, model)       # stays with the rows
    total = sum(answers(sum_losses, scores))     # one small answer from each shard

Given ordinary values, both simply call the function: all the rows are here, in one shard.
"""

import itertools
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

Answer = TypeVar("Answer")


class _Name(NamedTuple):
    number: int


class Spread:
    """A value on each of a crew's shards. They drop it when this is dropped."""

    def __init__(self, crew: "Crew", number: int) -> None:
        self.crew, self.number = crew, number

    def __reduce__(self) -> Any:
        return _Name, (self.number,)

    def __del__(self) -> None:
        self.crew.dropped.append(self.number)


class Crew:
    """The shards of one table. Calls wait until an answer is needed, and then travel together."""

    def __init__(self, exchange: Callable[[bytes], Sequence[bytes]]) -> None:
        """`exchange` gives a message to each shard's `Store.run`, and returns their replies."""
        self._exchange, self._numbers = exchange, itertools.count(1)
        self._calls: list[bytes] = []
        self.dropped: list[int] = []

    def first_value(self) -> Spread:
        """What each `Store` was made with."""
        return Spread(self, 0)

    def call(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Spread:
        result = Spread(self, next(self._numbers))
        self._calls.append(pickle.dumps((result.number, function, arguments), 5))
        return result

    def fetch(self, value: Spread) -> list[Any]:
        dropped = [self.dropped.pop() for _ in range(len(self.dropped))]
        calls, self._calls = self._calls, []
        replies = list(map(pickle.loads, self._exchange(pickle.dumps((calls, value, dropped), 5))))
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies


class Store:
    """One shard's values."""

    def __init__(self, first_value: Any) -> None:
        self._values = {0: first_value}

    def run(self, message: bytes) -> bytes:
        calls, wanted, dropped = pickle.loads(message)
        values = self._values
        try:
            for number, function, arguments in map(pickle.loads, calls):
                given = (values[each.number] if type(each) is _Name else each for each in arguments)
                values[number] = function(*given)
        except Exception as error:  # As a reply, so that it is not taken for a lost connection.
            return pickle.dumps(error)
        reply = values.pop(wanted.number)
        for number in dropped:
            values.pop(number, None)
        return pickle.dumps(reply, 5)


def kept(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`; if some arguments are spread, so is the result."""
    for each in arguments:
        if type(each) is Spread:
            return each.crew.call(function, arguments)
    return function(*arguments)


def answers(function: Callable[..., Answer], *arguments: Any) -> list[Answer]:
    """What `function(*arguments)` returns on each shard."""
    result = kept(function, *arguments)
    return result.crew.fetch(result) if type(result) is Spread else [result]


def summed(function: Callable[..., Sequence[Any]], *arguments: Any) -> list[Any]:
    """For a function that returns several numbers or arrays: the sum of each over the shards."""
    return [sum(rest, first) for first, *rest in zip(*answers(function, *arguments), strict=True)]
