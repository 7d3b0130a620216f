"""The fits of `train`, whose finished rounds outlast Ctrl-C."""

import argparse
import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from stumpwise.boosting.problem import Problem
from stumpwise.boosting.repeats import Repeats
from stumpwise.boosting.splits import with_every_class
from stumpwise.cli import scores
from stumpwise.cli.dataset import Dataset
from stumpwise.cli.leaks import notice_leaks
from stumpwise.cli.messages import counted, listed, notice
from stumpwise.cli.options import with_flags
from stumpwise.cli.paths import free_name
from stumpwise.data.holdout import Split
from stumpwise.estimators.checkpoint import Checkpoint
from stumpwise.estimators.targets import label_positions

_HELD_OUT_SHARE = 0.2


@dataclasses.dataclass
class Trained:
    model: Any
    notes: dict[str, Any]
    n_rows: int
    search: Any = None
    judged: tuple[Any, Dataset] | None = None  # The model that was scored, and its rows.
    is_of_all_rows: bool = True


class Fits:
    """There is a fit to be scored, and then one of all rows. Either may be the only one."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.named = options, options.checkpoint and Checkpoint(options.checkpoint)
        self.checkpoints: list[Checkpoint] = []

    def checkpoint(self, notes: dict[str, Any], is_scored: bool) -> Checkpoint:
        checkpoint, saved = self.named or Checkpoint(), self.named and self.named.model
        if checkpoint in self.checkpoints:  # It has the scored fit, which is done with.
            checkpoint.model = None
        elif saved and is_scored and saved._notes.get("is_scored") is False:
            checkpoint = Checkpoint()  # The file is for the fit that is still to come.
        elif saved:
            notice(f"Going on from round {len(saved)}, in {self.options.checkpoint}.")
        checkpoint.notes = notes | {"is_scored": is_scored}
        self.checkpoints.append(checkpoint)
        return checkpoint

    def keep_rounds(self) -> None:
        """After Ctrl-C. No file is replaced that was not named as the checkpoint."""
        latest_first = [self.named] if self.named else reversed(self.checkpoints)
        if checkpoint := next((each for each in latest_first if each.model), None):
            stem = str(Path(self.options.output or "model").with_suffix(""))
            if not (path := self.options.checkpoint):
                checkpoint.model.save(path := free_name(f"{stem}.unfinished"))
            notice(
                f"Kept {counted(len(checkpoint.model), 'finished round')} in {path}, a model "
                f"without calibration. To go on, give the same command with --checkpoint {path}"
            )

    def discard_rounds(self) -> None:
        """A file that no fit has recognised as its own is someone else's."""
        if self.named in self.checkpoints:
            Path(self.options.checkpoint).unlink(missing_ok=True)


@contextlib.contextmanager
def in_terms_of_flags(is_quiet: bool = False) -> Iterator[None]:
    """`is_quiet` is for a fit whose warnings a later one will repeat."""
    try:
        with warnings.catch_warnings(action="ignore" if is_quiet else None, category=UserWarning):
            yield
    except ValueError as error:
        raise ValueError(with_flags(str(error))) from None


def read(estimator: Any, data: Dataset) -> Any:
    with in_terms_of_flags():
        return estimator._read(data.X, data.y, data.weights, data.groups, data.times)


def hold_out(problem: Problem, estimator: Any, options: argparse.Namespace) -> Split | None:
    split = problem.splitter.outer().held_out(_HELD_OUT_SHARE)
    if problem.repeats is Repeats.TALLIED:
        counts = f"counts of {problem.census().n_observations:,} observations"
        notice(
            f"The weights are taken for {counts}, a fifth of which are held out. If they are not "
            "counts, scale them to fractions."
        )
    if options.group is None and options.time is None:
        return with_every_class(problem, split)  # Options may name any class.
    if split and (is_lost := problem.census(split[0]).sizes == 0).any():
        lost = problem.classes[is_lost]
        named = (estimator.costs, estimator.class_weight, estimator.threshold)
        if problem.n_classes - len(lost) < 2 or any(each is not None for each in named):
            raise ValueError(
                f"Every row of the class {listed(lost)} is among those that --time or --group "
                "holds out, so it cannot be learnt and scored. Score on a file of your own with "
                "--test."
            )
        notice(
            f"Every row of {listed(lost)} is held out, and counts as a mistake in the accuracy "
            "below; the other scores leave it out. The saved model has learnt it."
        )
    return split


def with_positions(data: Dataset, model: Any) -> Dataset:
    """A classifier's labels as class positions."""
    if not is_classifier(model):
        return data
    found, codes = data.labels
    positions = label_positions(found, model.classes_, "y", allow_unknown=True)
    return dataclasses.replace(data, y=positions.take(codes))


def judge(model: Any, training: Dataset, test: Dataset | None, notes: dict[str, Any]) -> None:
    """Put the scores in the notes. `test` has class positions."""
    notes["held_out"] = None
    if test is None:
        notice("There are too few distinct rows to hold any out, so the model has no score.")
        return
    training = with_positions(training, model)
    notes["held_out"] = scores.score(
        model, test, scores.baseline_of(training, is_classifier(model))
    )
    notice_leaks(model, training, test, notes)
