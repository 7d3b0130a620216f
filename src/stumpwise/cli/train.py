"""`stumpwise train`: score a model on held-out rows, then save one of all rows."""

import argparse
import contextlib
import dataclasses
import itertools
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from stumpwise.boosting.problem import Problem
from stumpwise.cli import scores
from stumpwise.cli.dataset import Dataset
from stumpwise.cli.leaks import notice_leaks
from stumpwise.cli.messages import counted, listed, notice, shown
from stumpwise.cli.model_data import read_for_scoring
from stumpwise.cli.models import make_estimator, settled
from stumpwise.cli.options import ESTIMATOR_FLAGS, flag, with_flags
from stumpwise.cli.paths import check_output
from stumpwise.cli.report import check_report, write_report
from stumpwise.cli.training_data import read_for_training
from stumpwise.data.holdout import Split
from stumpwise.estimators.inputs import TrainingData
from stumpwise.estimators.targets import label_positions, read_labels
from stumpwise.estimators.weak_learner import TREE_DEFAULTS, WeakLearner

_HELD_OUT_SHARE = 0.2


def run(options: argparse.Namespace) -> None:
    check_output(options.output or _free_name(), [options.data, options.test])
    check_report(options.report, [options.data, options.test, options.output or _free_name()])
    if options.output == "-":
        raise ValueError("A model is saved to a file; give -o its name.")
    if options.test not in (None, "-"):
        Path(options.test).stat()
    data, notes = read_for_training(options)
    estimator = make_estimator(options, data, notes)
    encoded = _checked(estimator, data)
    split = None if options.test else _hold_out(encoded.problem, estimator)
    _tell_roles(data, notes, is_guess=options.task is None)
    training, test = (data.take(split[0]), data.take(split[1])) if split else (data, None)
    model = _fit(estimator, training, None if split else encoded)
    model._notes = notes
    if options.test:
        test = read_for_scoring(model, options.test, options)
    elif test:
        test = _with_positions(test, model)
    else:
        notice("There are too few distinct rows to hold any out, so the model has no score.")
    notes["held_out"] = None
    if test:
        training = _with_positions(training, model)
        notes["held_out"] = scores.score(
            model, test, scores.baseline_of(training, is_classifier(model))
        )
        notice_leaks(model, training, test, notes)
    search = getattr(model, "cv_results_", None)
    judged = (model, test) if test else None
    if split:
        model = _fit(settled(model), data, encoded)
    whole = _with_positions(data, model)
    notes |= {
        "baseline": scores.baseline_of(whole, is_classifier(model)),
        "fingerprint": scores.fingerprint(
            model, whole, None if model._schema.terms else encoded.problem.matrix
        ),
    }
    model._notes = notes
    path = options.output or _free_name()
    model.set_params(verbose=False, n_jobs=None).save(path)
    _print_result(options, model, notes, search, len(data.y), path)
    if options.report:
        write_report(options.report, model, notes["held_out"], "Scores on held-out rows", judged)
        notice(f"Wrote {options.report}")


def _free_name() -> str:
    names = (f"model{f'-{n}' if n > 1 else ''}.json" for n in itertools.count(1))
    return next(name for name in names if not Path(name).exists() and not Path(name).is_symlink())


def _tell_roles(data: Dataset, notes: dict[str, Any], is_guess: bool) -> None:
    task, other = (
        notes["task"],
        "regression" if notes["task"] == "classification" else "classification",
    )
    could_differ = is_guess and data.y.dtype.kind in "if"
    notice(
        f"Task: {task} of {shown(notes['target'])!r}, from {counted(len(data.y), 'row')}."
        + f" (--task {other} overrides this.)" * could_differ
    )
    if task == "classification":
        classes, positions = read_labels(data.y, None)
        sizes = zip(classes, np.bincount(positions), strict=True)
        notice("  classes: " + listed((f"{shown(label, 40)} ({n:,})" for label, n in sizes), 30))
    titles = {"id": "id, left out", "empty": "empty, left out", "text": "free text"}
    for role in dict.fromkeys(role for _, role in notes["roles"] if role != "target"):
        names = [name for name, each in notes["roles"] if each == role]
        notice(f"  {titles.get(role, role)}: {listed(names, 60)}")


@contextlib.contextmanager
def _in_terms_of_flags() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(with_flags(str(error))) from None


def _checked(estimator: Any, data: Dataset) -> TrainingData:
    with _in_terms_of_flags():
        given = (data.X, data.y, data.weights, data.groups, data.times)
        read = estimator._read(*given, WeakLearner(TREE_DEFAULTS))
        estimator._check_settings(read)
    return read  # type: ignore[no-any-return]


def _hold_out(problem: Problem, estimator: Any) -> Split | None:
    split = problem.splitter.held_out(_HELD_OUT_SHARE)
    if split and problem.n_classes and problem.times is None and problem.groups is None:
        # A class keeps at least one row to train on, since options may name it.
        is_lost = np.bincount(problem.targets, split[0])[problem.targets] == 0
        split = split[0] | is_lost, split[1] & ~is_lost
    if split and problem.n_classes and not np.bincount(problem.targets, split[0]).all():
        lost = np.setdiff1d(problem.classes, problem.classes[problem.targets[split[0]]])
        named = (estimator.costs, estimator.class_weight, estimator.threshold)
        if problem.n_classes - len(lost) < 2 or any(each is not None for each in named):
            raise ValueError(
                f"Every row of the class {listed(lost)} is among those that --time or --group "
                "holds out, "
                "so it cannot be learnt and scored. Score on a file of your own with --test."
            )
    return split if split and split[1].any() else None


def _fit(estimator: Any, data: Dataset, encoded: TrainingData | None) -> Any:
    """Only the final fit, of all rows, has them `encoded`."""
    with _in_terms_of_flags(), warnings.catch_warnings():
        if encoded is None:  # The final fit will say the same.
            warnings.simplefilter("ignore", UserWarning)
        X = encoded or data.X
        return estimator.fit(X, data.y, data.weights, groups=data.groups, times=data.times)


def _with_positions(data: Dataset, model: Any) -> Dataset:
    if not is_classifier(model):
        return data
    return dataclasses.replace(
        data, y=label_positions(data.y, model.classes_, "y", allow_unknown=True)
    )


def _print_result(
    options: argparse.Namespace,
    model: Any,
    notes: dict[str, Any],
    search: Any,
    n_rows: int,
    path: str,
) -> None:
    estimator = settled(model)
    chosen, plain = estimator.get_params(), type(estimator)().get_params()
    always = ("algorithm", "n_estimators", "learning_rate")
    settings = {
        n: chosen[n]
        for n in ESTIMATOR_FLAGS
        if n in chosen and (n in always or chosen[n] != plain[n])
    }
    threshold = getattr(model, "threshold_", None)
    n_positives = getattr(model, "threshold_n_positives_", None)
    if options.json:
        result = {
            "model": path,
            "task": notes["task"],
            "rows": n_rows,
            "roles": dict(notes["roles"]),
        }
        result |= {"settings": settings, "rounds": len(model), "stop_reason": model.stop_reason_}
        result |= {"threshold": threshold, "threshold_positives": n_positives, "search": search}
        print(json.dumps(result | {"held_out": notes["held_out"]}, indent=2))
        return
    hidden = ("random_state", "pos_label", "costs", "class_weight", "threshold")
    flags = " ".join(
        f"{flag(name)} {value}" for name, value in settings.items() if name not in hidden
    )
    print(
        f"Best of {counted(len(search['params']), 'candidate')}: {flags}"
        if search
        else f"Settings: {flags}"
    )
    if len(model) < chosen["n_estimators"]:
        print(model.stop_reason_)
    if threshold is not None:
        basis = f", chosen on {counted(n_positives, 'held-out positive')}" if n_positives else ""
        positive = shown(model.classes_[model._decision.positive])
        print(f"Predicts {positive} from a probability of {threshold:.4g}{basis}.")
    if held_out := notes["held_out"]:
        which = (
            f"row{'s' * (held_out['rows'] > 1)} of {options.test}"
            if options.test
            else "held-out rows"
        )
        how = (
            ", the latest by " + shown(notes["time"])
            if "time" in notes
            else ", whole groups of " + shown(notes["group"])
            if "group" in notes
            else ""
        )
        print(
            scores.describe(held_out, f"On {held_out['rows']:,} {which}{how * (not options.test)}")
        )
    print(f"Saved a model of all {n_rows:,} rows to {path}")
