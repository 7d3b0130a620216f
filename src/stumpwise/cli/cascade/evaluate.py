"""`stumpwise cascade evaluate`."""

import argparse
import json
from pathlib import Path
from typing import Any

from stumpwise import extras
from stumpwise.cli.cascade.boxes import boxes_source
from stumpwise.cli.messages import counted, notice
from stumpwise.cli.paths import check_output
from stumpwise.data.files import atomic_output
from stumpwise.inspection.document import Section
from stumpwise.vision import Cascade, Evaluation, evaluate
from stumpwise.vision.marks import read_marks

_PLOT_FORMATS = ("png", "svg", "pdf", "jpg")


def run(options: argparse.Namespace) -> None:
    check_output(options.plot, [options.cascade, options.boxes], "--plot")
    if options.plot:
        if (kind := Path(options.plot).suffix[1:].casefold()) not in _PLOT_FORMATS:
            raise ValueError(f"--plot takes a file that ends in {', '.join(_PLOT_FORMATS)}.")
        figure = extras.require("matplotlib.figure", "plot", "--plot").Figure(layout="constrained")
    cascade, marks = (
        Cascade.load(options.cascade),
        read_marks(boxes_source(options.boxes), options.label),
    )
    if marks.n_unmarked:
        notice(f"Left out {counted(marks.n_unmarked, 'photo')} without a box file.")
    settings = options.scale_factor, options.min_size, options.max_size
    scores = evaluate(cascade, marks, *settings, n_jobs=options.n_jobs)
    print(json.dumps(as_json(scores), indent=2) if options.json else _table(scores))
    if options.plot:
        from stumpwise.plot import detection_curves

        detection_curves({Path(options.cascade).name: scores}, figure.subplots())
        with atomic_output(options.plot) as stream:
            figure.savefig(stream, format=kind, dpi=120)
        notice(f"Wrote {options.plot}")


def as_json(scores: Evaluation) -> dict[str, Any]:
    names = ("min_neighbors", "found", "recall", "false_positives")
    lines = zip(*(getattr(scores, name).tolist() for name in names), strict=True)
    curve = [dict(zip(names, line, strict=True)) for line in lines]
    return {"images": scores.n_images, "objects": scores.n_objects, "curve": curve}


def _table(scores: Evaluation) -> str:
    rows = [["min neighbors", "found", "recall", "false positives"]]
    for least, found, recall, false in map(dict.values, as_json(scores)["curve"]):
        rows.append([str(least), f"{found:,}", f"{recall:.3f}", f"{false:,}"])
    heading = f"{counted(scores.n_objects, 'object')} in {counted(scores.n_images, 'photo')}"
    return Section(heading, table=rows).text()
