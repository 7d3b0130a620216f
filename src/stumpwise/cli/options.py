"""The options that describe a file, its columns and the estimator."""

import argparse
import codecs
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

ROLE_FLAGS = {
    "drop": "leave this column out",
    "id": "it only tells rows apart: leave it out",
    "categorical": "read it as categories",
    "numeric": "read it as numbers",
    "date": "read it as dates",
    "text": "read it as free text",
}
FILE_DEFAULTS = dict.fromkeys(
    ["data", "separator", "header", "decimal", "dates", "encoding", "sheet"]
)
DATE_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}  # And what comes first in each.
SPECIAL_FLAGS = {
    "time": "hold out the latest rows by this column",
    "group": "hold out whole groups of this column",
    "weight": "count each row so many times",
}


def _number_or_word(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _pairs(text: str) -> Any:
    """A number, a word, a JSON value, or NAME=NUMBER pairs between commas."""
    if text.startswith(("{", "[")):
        try:
            return json.loads(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text!r} is not JSON: {error}") from None
    if "=" not in text:
        return _number_or_word(text)
    pairs = re.findall(r"(.+?)=([-+.\deE]+)(?:,|$)", text)
    if ",".join(map("=".join, pairs)) != text:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER,NAME=NUMBER")
    return {name.strip(): float(number) for name, number in pairs}


ESTIMATOR_FLAGS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "algorithm": (str, "NAME", "SAMME, SAMME.R, M1, discrete, real, gentle or logit"),
    "n_estimators": (int, "N", "rounds of boosting"),
    "learning_rate": (float, "RATE", "the factor on each round's step"),
    "max_depth": (int, "N", "each tree's depth; 1 gives stumps"),
    "max_leaf_nodes": (int, "N", "or each tree's leaves"),
    "min_samples_leaf": (_number_or_word, "N", "the fewest rows in a leaf"),
    "max_features": (
        _number_or_word,
        "N",
        "random columns for each split: a number, a share or sqrt",
    ),
    "criterion": (str, "NAME", "gini, entropy or error"),
    "loss": (str, "NAME", "for regression: linear, square or exponential"),
    "max_bins": (int, "N", "split only at the edges of so many bins, up to 255"),
    "calibration": (str, "NAME", "auto, temperature, sigmoid or none"),
    "subsample": (_number_or_word, "SHARE", "the share of rows in each round, or balanced"),
    "class_weight": (_pairs, "WEIGHTS", "balanced, or LABEL=WEIGHT,..."),
    "costs": (_pairs, "COSTS", "TRUE:PREDICTED=COST,...; other mistakes cost 1"),
    "threshold": (_pairs, "RULE", "a probability, recall=0.95 or precision=0.9"),
    "pos_label": (str, "LABEL", "the positive class (default: yes, true or 1; else the rarer)"),
    "validation_fraction": (_number_or_word, "SHARE", "rows held out for --early-stopping"),
    "n_iter_no_change": (int, "N", "its patience, in rounds"),
    "scoring": (str, "NAME", "a scikit-learn scorer for the search and early stopping"),
    "cv": (int, "N", "folds for the search"),
    "time_budget": (float, "SECONDS", "end the search after about so long"),
    "random_state": (int, "SEED", "seeds the random draws (default: 0)"),
}


def flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def with_flags(message: str, names: Iterable[str] = ESTIMATOR_FLAGS) -> str:
    """A library message, with its parameters written as options."""
    names = "|".join([*names, "n_jobs"])
    message = re.sub(rf"[Tt]he '({names})' parameter", lambda found: flag(found[1]), message)
    message = re.sub(
        rf"\b({names})='([\w.]+)'", lambda found: f"{flag(found[1])} {found[2]}", message
    )
    return re.sub(
        rf"(?<![\w/\\.-])(?=\w+_)({names})(?![\w/\\-]|\.\w)", lambda found: flag(found[1]), message
    )


def add_role_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns", "Give a name, or a position from 1.")
    for name, text in ROLE_FLAGS.items():
        group.add_argument(flag(name), action="append", default=[], metavar="COLUMN", help=text)
    for name, text in SPECIAL_FLAGS.items():
        group.add_argument(flag(name), metavar="COLUMN", help=text)


def add_estimator_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the model",
        "A search chooses the algorithm, rounds, rate and tree size that you leave unset.",
    )
    for name, (kind, placeholder, text) in ESTIMATOR_FLAGS.items():
        group.add_argument(flag(name), type=kind, metavar=placeholder, help=text)
    group.add_argument("--early-stopping", action="store_true", help="keep the best of the rounds")


def _separator(text: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, tab or space")
    return separator


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name.removesuffix("-sig")
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known encoding") from None


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the file", "Each is worked out from the file unless given.")
    group.add_argument("--separator", type=_separator, metavar="CHAR", help="or tab, or space")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether it has one")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument("--dates", choices=list(DATE_ORDERS), help="day, month or year first")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="such as cp1250")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")
