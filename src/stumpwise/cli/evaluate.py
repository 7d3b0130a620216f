"""`stumpwise evaluate`."""

import argparse
import json

from stumpwise.cli import scores
from stumpwise.cli.messages import counted, notice
from stumpwise.cli.model_data import read_for_scoring
from stumpwise.estimators.storage import load


def run(options: argparse.Namespace) -> None:
    model = load(options.model).set_params(n_jobs=options.n_jobs)
    data, notes = read_for_scoring(model, options.data, options), model._notes
    found = scores.score(model, data, notes.get("baseline"))
    is_training_table = notes.get("fingerprint") == scores.fingerprint(model, data)
    held_out = notes.get("held_out") if is_training_table else None
    warning = "This is the table that the model was trained on, so its scores here flatter it."
    if options.json:
        if is_training_table:
            notice(warning)
        print(
            json.dumps(
                found | {"is_training_table": is_training_table, "held_out": held_out}, indent=2
            )
        )
    elif is_training_table:
        print(warning)
        if held_out:
            print(
                scores.describe(
                    held_out, f"Saved scores on {counted(held_out['rows'], 'held-out row')}"
                )
            )
        print(scores.describe(found, f"On the {counted(found['rows'], 'training row')}"))
    else:
        print(scores.describe(found, f"On {counted(found['rows'], 'row')}"))
