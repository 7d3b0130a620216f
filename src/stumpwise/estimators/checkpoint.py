"""Keeps a fit's finished rounds, so that it can go on after a stop."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from stumpwise.boosting.booster import Runner
from stumpwise.boosting.problem import Problem
from stumpwise.data.spread import answers

SECONDS_BETWEEN_SAVES = 30.0
# These may differ on resuming, since no round depends on them.
_FREE_PARAMETERS = {"n_estimators", "n_jobs", "verbose", "warm_start", "client", "time_budget"}


def _checksum(problem: Problem) -> int:
    """The same for the same rows, in any order and on any shards."""
    keys, total = problem.keys().view(np.uint64), 0
    for start in range(0, len(keys), step := 2**18):
        rows = slice(start, start + step)
        answer = problem.targets[rows] + np.pi * problem.weights[rows]
        total += int((keys[rows] * (answer.view(np.uint64) >> np.uint64(20) | np.uint64(1))).sum())
    return total


class Checkpoint:
    """`model` has the rounds so far, without calibration. `path` is its file, if it has one."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path, self._saved_at = path, time.monotonic()
        self.model: Any = None
        self.notes: dict[str, Any] = {}  # To be saved with the model.
        if path is not None and os.path.exists(path):
            from stumpwise.estimators.storage import load

            self.model = load(path)
            if not isinstance(self.model._notes.get("checkpoint"), dict):
                raise ValueError(
                    f"{os.fspath(path)} is a finished model, not a checkpoint. Name another file."
                )

    def open_for(self, estimator: Any, problem: Problem) -> Any:
        """The model to go on from, if there is one. It must be of the same settings and rows."""
        from stumpwise.estimators.storage import plain

        given = estimator.get_params(deep=False).items()
        self._record = {
            name: repr(plain(value)) for name, value in given if name not in _FREE_PARAMETERS
        }
        self._record["data"] = f"{sum(answers(_checksum, problem.parts)) % 2**64:016x}"
        if self.model is None:
            return None
        saved = self.model._notes["checkpoint"]
        differences = [
            "other data" if name == "data" else f"{name}={saved.get(name)}, not {value}"
            for name, value in self._record.items()
            if saved.get(name) != value
        ]
        if differences:
            raise ValueError(
                f"The checkpoint {self.path or ''} was made with {'; '.join(differences[:5])}. "
                "Delete it, or name another file."
            )
        return self.model

    def keep(self, make_model: Callable[[], Any], only_if_due: bool = False) -> None:
        is_due = self.path and time.monotonic() > self._saved_at + SECONDS_BETWEEN_SAVES
        if (is_due or not only_if_due) and len(model := make_model()):
            self.model, model._notes = model, self.notes | {"checkpoint": self._record}
            if self.path:
                model.save(self.path)
            self._saved_at = time.monotonic()


@contextlib.contextmanager
def keeping_rounds(
    checkpoint: Checkpoint | None, runner: Runner, make_model: Callable[[], Any]
) -> Iterator[None]:
    """Keep the rounds now and then while the runner runs, and at the end, however that comes."""
    if checkpoint is None:
        yield
        return
    show = runner.tick

    def tick(n_more: int) -> None:
        show(n_more)
        checkpoint.keep(make_model, only_if_due=True)

    runner.tick = tick
    try:
        yield
    finally:
        runner.tick = show  # Else the two would keep each other, and the rows, alive.
        checkpoint.keep(make_model)
