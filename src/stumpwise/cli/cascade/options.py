"""The options of the cascade commands."""

import argparse
import re
from collections.abc import Callable
from typing import Any


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)(?:\s*[xX,]\s*(\d+))?", text)):
        raise argparse.ArgumentTypeError("give WIDTHxHEIGHT, or one number for both")
    return int(found[1]), int(found[2] or found[1])


TRAINING_FLAGS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "features": (str, "KIND", "haar (default) or lbp"),
    "haar_set": (str, "SET", "BASIC (default), CORE or ALL"),
    "algorithm": (str, "NAME", "gentle (default), real, discrete or logit"),
    "window": (_size, "WxH", "the smallest object (default: the median box's shape)"),
    "n_stages": (int, "N", "the most stages to train (default: 20)"),
    "n_positives": (int, "N", "that each stage learns from (default: 2000)"),
    "n_negatives": (int, "N", "that each stage learns from (default: 1000)"),
    "hit_rate": (float, "SHARE", "of positives that each stage keeps (default: 0.995)"),
    "false_alarm": (float, "SHARE", "of negatives that each stage may pass (default: 0.5)"),
    "target_false_alarm": (float, "SHARE", "end when so few background windows pass all stages"),
    "max_depth": (int, "N", "of each tree (default: 1)"),
    "max_trees": (int, "N", "in each stage (default: 100)"),
    "held_out": (float, "SHARE", "of the positives, to measure recall (default: 0.2)"),
    "start": (str, "CASCADE.xml", "add the stages to this finished cascade"),
    "memory": (float, "GB", "the budget (default: 2)"),
    "random_state": (int, "SEED", "seeds the random draws (default: 0)"),
}
FLAG_NAMES = [*TRAINING_FLAGS, "label", "restart", "scale_factor", "min_neighbors", "min_size"]
FLAG_NAMES += ["max_size"]
_COMMANDS = {
    "train": "Train a detector, saving after every stage. The same command resumes it.",
    "detect": "Print the boxes that a cascade finds in pictures.",
    "evaluate": "Show recall against false positives on marked photos.",
}
_BOXES = "photos with YOLO box files, an OpenCV info file, or a table of file, x, y, w, h"


def add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="action", metavar="COMMAND", required=True)
    train, detect, evaluate = (
        commands.add_parser(name, help=summary, description=summary)
        for name, summary in _COMMANDS.items()
    )
    train.add_argument(
        "--positives", required=True, metavar="P", help=f"a folder of crops, a .vec file, {_BOXES}"
    )
    train.add_argument(
        "--backgrounds",
        nargs="+",
        action="extend",
        metavar="B",
        help="folders or list files (default: the marked photos, outside their boxes)",
    )
    train.add_argument("-o", "--output", required=True, metavar="CASCADE.xml")
    for name, (kind, placeholder, text) in TRAINING_FLAGS.items():
        train.add_argument("--" + name.replace("_", "-"), type=kind, metavar=placeholder, help=text)
    train.add_argument("--mirror", action="store_true", help="also learn the mirror images")
    train.add_argument("--restart", action="store_true", help="replace the output; do not resume")

    for sub in (detect, evaluate):
        sub.add_argument("cascade", metavar="CASCADE.xml")
        sub.add_argument(
            "--scale-factor", type=float, default=1.1, metavar="F", help="default: 1.1"
        )
        sub.add_argument("--min-size", type=_size, metavar="WxH", help="of the objects")
        sub.add_argument("--max-size", type=_size, metavar="WxH")
    detect.add_argument("images", nargs="+", metavar="IMAGE", help="a picture, or a folder of them")
    detect.add_argument("--min-neighbors", type=int, default=3, metavar="N", help="default: 3")
    detect.add_argument("--draw", metavar="DIR", help="write the pictures there, with their boxes")
    evaluate.add_argument("boxes", metavar="BOXES", help=_BOXES)
    evaluate.add_argument("--plot", metavar="FILE.png", help="draw the curve there")
    for sub in (train, evaluate):
        sub.add_argument(
            "--label", type=int, metavar="N", help="the YOLO class, if there are several"
        )
    for sub in (train, detect, evaluate):
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        sub.add_argument("--n-jobs", type=int, metavar="N", help="threads (default: all cores)")
