"""`stumpwise cascade train`."""

import argparse
import json

from stumpwise.cli.cascade.boxes import boxes_source
from stumpwise.cli.cascade.evaluate import as_json
from stumpwise.cli.cascade.options import TRAINING_FLAGS
from stumpwise.cli.messages import notice
from stumpwise.cli.paths import check_output
from stumpwise.vision import train_cascade


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.positives, options.start, *(options.backgrounds or ())])
    if options.output == "-":
        raise ValueError("A cascade is saved to a file; give -o its name.")
    names = [*TRAINING_FLAGS, "mirror", "restart", "label", "output", "n_jobs"]
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    try:
        cascade = train_cascade(
            boxes_source(options.positives), options.backgrounds, verbose=True, **given
        )
    except KeyboardInterrupt:
        notice("Finished stages are saved. The same command, without --restart, goes on from them.")
        raise
    report = cascade.report
    if options.json:
        stages = [stage._asdict() for stage in report.stages]
        scores = report.evaluation and as_json(report.evaluation)
        result = vars(report) | {"stages": stages, "evaluation": scores}
        print(json.dumps({"cascade": options.output, "n_stages": len(cascade), **result}, indent=2))
    else:
        print(f"{report}\nSaved the cascade to {options.output}")
