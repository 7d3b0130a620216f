"""Keeps a fit's finished rounds, so that it can go on after a stop."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.boosting.booster import Runner
from stumpwise.boosting.heldout import Sample
from stumpwise.boosting.problem import Problem
from stumpwise.data.spread import answers
from stumpwise.kernels.buffers import Floats, Ints

SECONDS_BETWEEN_SAVES = 30.0
# These may differ on resuming, since no round depends on them.
_FREE_PARAMETERS = {"n_estimators", "n_jobs", "verbose", "warm_start", "client", "time_budget"}


def _checksum(hashes: Ints, values: NDArray[Any], weights: Floats) -> int:
    """Of each row's hash with its value and weight; the same in any order and on any shards."""
    total = 0
    for start in range(0, len(hashes), step := 2**18):
        rows = slice(start, start + step)
        factors = (values[rows] + np.pi * weights[rows]).view(np.uint64) >> np.uint64(20)
        total += int((hashes[rows].view(np.uint64) * (factors | np.uint64(1))).sum())
    return total


def _of_problem(problem: Problem) -> dict[str, int]:
    hashes, weights = problem.matrix.row_hashes(problem.n_threads), problem.weights
    sums = {"data": _checksum(hashes, problem.targets, weights)}
    if problem.groups is not None:
        sums["groups"] = _checksum(hashes, problem.groups % 2**30, weights)
    if problem.times is not None:  # Only their order matters, and it has no bits to lose.
        sums["times"] = _checksum(hashes, np.unique_inverse(problem.times)[1], weights)
    return sums


def _of_validation(sample: Sample) -> dict[str, int]:
    hashes = sample.inputs.row_hashes(sample.n_threads)
    return {"validation rows": _checksum(hashes, sample.targets, sample.weights)}


def _over_shards(checksums: Callable[[Any], dict[str, int]], rows: Any) -> dict[str, str]:
    found = answers(checksums, rows)
    return {name: f"{sum(each[name] for each in found) % 2**64:016x}" for name in found[0]}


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

    def open_for(self, estimator: Any, problem: Problem, validation: Sample | None) -> Any:
        """The model to go on from, if there is one. It must be of the same settings and rows."""
        from stumpwise.estimators.storage import plain

        given = estimator.get_params(deep=False).items()
        settings = {
            name: repr(plain(value)) for name, value in given if name not in _FREE_PARAMETERS
        }
        self._record = settings | _over_shards(_of_problem, problem.parts)
        self._record |= _over_shards(_of_validation, validation) if validation else {}
        if self.model is None:
            return None
        saved = self.model._notes["checkpoint"]
        differences = [
            f"{name}={saved.get(name)}, not {settings[name]}"
            if name in settings
            else f"other {name}"
            for name in self._record | saved
            if saved.get(name) != self._record.get(name)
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
