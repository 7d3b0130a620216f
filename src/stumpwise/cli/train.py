"""`stumpwise train`: score a model on held-out rows, then save one of all rows."""

import argparse
import copy
import json
from pathlib import Path

from sklearn.base import is_classifier

from stumpwise.cli import scores
from stumpwise.cli.fitting import (
    Fits,
    Trained,
    hold_out,
    in_terms_of_flags,
    judge,
    read,
    with_positions,
)
from stumpwise.cli.messages import counted, notice, shown
from stumpwise.cli.model_data import read_for_scoring
from stumpwise.cli.models import make_estimator, settled
from stumpwise.cli.options import ESTIMATOR_FLAGS, flag
from stumpwise.cli.paths import check_output, free_name
from stumpwise.cli.report import check_report, write_report
from stumpwise.cli.streaming import train_streamed
from stumpwise.cli.tables.reading import is_large, read_table
from stumpwise.cli.training_data import tell_roles, training_data


def run(options: argparse.Namespace) -> None:
    inputs, output = [options.data, options.test], options.output or free_name("model")
    check_output(output, inputs)
    check_output(options.checkpoint, [*inputs, output], "--checkpoint")
    check_report(options.report, [*inputs, output, options.checkpoint])
    if "-" in (options.output, options.checkpoint):
        raise ValueError("A model is saved to a file; give -o its name.")
    if options.test not in (None, "-"):
        Path(options.test).stat()
    streams = options.scheduler or (
        is_large(options.data) if options.stream is None else options.stream
    )
    fits = Fits(options)
    try:
        trained = (streams and train_streamed(options, fits)) or _train_in_memory(options, fits)
    except KeyboardInterrupt:
        fits.keep_rounds()
        raise
    model, notes, path = trained.model, trained.notes, options.output or free_name("model")
    model._notes = notes
    model.set_params(verbose=False, n_jobs=None).save(path)
    fits.discard_rounds()
    _print_result(options, trained, path)
    if options.report:
        write_report(
            options.report, model, notes["held_out"], "Scores on held-out rows", trained.judged
        )
        notice(f"Wrote {options.report}")


def _train_in_memory(options: argparse.Namespace, fits: Fits) -> Trained:
    data, notes = training_data(read_table(options.data, options, [options.target]), options)
    model = make_estimator(options, data, notes)
    encoded = read(model, data)
    with in_terms_of_flags():
        model._check_settings(encoded)
    split = None if options.test else hold_out(encoded.problem, model, options)
    tell_roles(data, notes, is_guess=options.task is None)
    training, test = (data.take(split[0]), data.take(split[1])) if split else (data, None)
    with in_terms_of_flags(is_quiet=bool(split)):
        model._fit_to(
            read(model, training) if split else encoded, fits.checkpoint(notes, bool(split))
        )
    model._notes = notes
    test = (
        read_for_scoring(model, options.test, options)
        if options.test
        else test and with_positions(test, model)
    )
    judge(model, training, test, notes)
    trained = Trained(
        model,
        notes,
        len(data.y),
        getattr(model, "cv_results_", None),
        (model, test) if test else None,
    )
    if split:
        trained.model = model = copy.copy(settled(model))
        with in_terms_of_flags():
            model._fit_to(encoded, fits.checkpoint(notes, is_scored=False))
    whole = with_positions(data, model)
    notes["baseline"] = scores.baseline_of(whole, is_classifier(model))
    notes["fingerprint"] = scores.fingerprint(
        model, whole, None if model._schema.terms else encoded.problem.matrix
    )
    if options.test and test and scores.fingerprint(model, test) == notes["fingerprint"]:
        notice(f"{options.test} is the training table itself, so its scores flatter the model.")
    return trained


def _print_result(options: argparse.Namespace, trained: Trained, path: str) -> None:
    model, notes, search, n_rows = trained.model, trained.notes, trained.search, trained.n_rows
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
    print(
        f"Saved a model of {'all' if trained.is_of_all_rows else 'the other'} {n_rows:,} rows to "
        f"{path}"
    )
