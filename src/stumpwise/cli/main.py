"""Parses the command line, runs a command, and turns a user's mistake into a line or two."""

import argparse
import contextlib
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from stumpwise import __version__
from stumpwise.cli import options
from stumpwise.cli.cascade import options as cascade_options
from stumpwise.cli.messages import notice, shown, told

_COMMANDS = {
    "train": "Train a model, score it on held-out rows, and save it.",
    "predict": "Write a prediction and class probabilities for each row.",
    "evaluate": "Score a model on rows whose answers are known.",
    "explain": "Describe a model; or, given DATA, write each row's main reasons.",
    "export": "Write a model as ONNX or as C.",
    "cascade": "Train, run and score Viola-Jones detectors.",
}
_DATA_HELP = (
    "a CSV, TSV, Parquet or .xlsx file, gzipped or not; a folder of them; or - for standard input"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee {self.prog} --help.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="stumpwise", description="Fast AdaBoost on tables and pictures.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    train, predict, evaluate, explain, export, cascade = (
        commands.add_parser(name, help=summary, description=summary)
        for name, summary in _COMMANDS.items()
    )
    for sub in (predict, evaluate, explain, export):
        sub.add_argument("model", metavar="MODEL", help="a saved model")
    for sub in (train, predict, evaluate, explain):
        sub.add_argument(
            "data", metavar="DATA", nargs="?" if sub is explain else None, help=_DATA_HELP
        )
        sub.add_argument("--n-jobs", type=int, metavar="N", help="threads (default: all cores)")

    train.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    train.add_argument(
        "-o", "--output", metavar="MODEL", help="default: model.json, or a free name like it"
    )
    train.add_argument("--test", metavar="FILE", help="score on this file, not on held-out rows")
    train.add_argument(
        "--task", choices=["classification", "regression"], help="default: by the target"
    )
    large = train.add_argument_group("large tables and long fits")
    large.add_argument(
        "--stream",
        action=argparse.BooleanOptionalAction,
        help="keep only the binned rows in memory (default: above 256 MB)",
    )
    large.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    large.add_argument(
        "--checkpoint", metavar="FILE", help="keep the finished rounds there, and go on from it"
    )
    options.add_role_options(train)
    options.add_estimator_options(train)

    explain.add_argument(
        "--reasons", type=int, default=3, metavar="N", help="for each row (default: 3)"
    )
    explain.add_argument(
        "--suspects", type=int, metavar="N", help="list the N rows likeliest to be mislabelled"
    )

    export.add_argument("--to", required=True, choices=["onnx", "c"])
    export.add_argument("-o", "--output", required=True, metavar="FILE")
    export.add_argument("--prefix", default="stumpwise", metavar="NAME", help="of the names in C")

    for sub in (predict, explain):
        sub.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
        sub.add_argument(
            "--id", action="append", default=[], metavar="COLUMN", help="copy it to the output"
        )
    for sub in (evaluate, explain):
        sub.add_argument("--target", metavar="COLUMN", help="default: the one it was trained on")
        sub.add_argument("--weight", metavar="COLUMN", help="default: the one it was trained with")
    for sub in (train, evaluate):
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
    for sub in (train, explain):
        sub.add_argument(
            "--report", metavar="FILE.html", help="write scores, plots and rules there"
        )
    for sub in (train, predict, evaluate, explain):
        options.add_file_options(sub)
    cascade_options.add_commands(cascade)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    notice(f"Warning: {options.with_flags(str(message))}")


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Imports make many objects and no garbage; looking for some took a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    told.clear()
    try:
        with _without_collection():
            if "data" in given:
                importlib.import_module("stumpwise.cli.tables.reading").read_ahead(given)
            from stumpwise.kernels.compiler import on_first_compile

            name = f"cascade.{given.action}" if "action" in given else given.command
            command = importlib.import_module(f"stumpwise.cli.{name}")
        compiling = "Compiling for this machine. It takes some seconds, and is kept for next time."
        with warnings.catch_warnings(), on_first_compile(lambda: notice(compiling)):
            warnings.showwarning = _show_warning
            warnings.simplefilter("default", UserWarning)
            command.run(given)
        sys.stdout.flush()
    except BrokenPipeError:  # Whoever was reading, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        notice("stumpwise: interrupted.")
        return 130
    except MemoryError:
        return _fail("there is not enough memory for this.")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, ImportError) as error:
        names = cascade_options.FLAG_NAMES
        return _fail(options.with_flags(str(error), names) if "action" in given else str(error))
    return 0


def script() -> NoReturn:
    """`main`, for a process that does nothing else."""
    # No command gains from the threads of BLAS, which spin while it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    code = main()
    sys.stderr.flush()
    os._exit(code)  # Every file is closed, so there is no need to take the interpreter apart.


def _fail(message: str) -> int:
    notice(f"stumpwise: {shown(message, 600)}")
    return 1
