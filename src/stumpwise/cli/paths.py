"""Checks an output's path before any long work."""

import errno
import itertools
import os
from pathlib import Path


def free_name(stem: str) -> str:
    names = (f"{stem}{f'-{n}' * (n > 1)}.json" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def check_output(path: str | None, others: list[str | None], option: str = "-o") -> None:
    """`others` are the command's other files, which this one must not replace."""
    if path is None or path == "-":
        return
    target = Path(path)
    if target.is_dir():
        raise OSError(errno.EISDIR, "this is a folder, not a file", path)
    if not target.resolve().parent.is_dir():
        raise OSError(errno.ENOENT, "its folder does not exist", path)
    if not os.access(target if target.exists() else target.resolve().parent, os.W_OK):
        raise OSError(errno.EACCES, "it cannot be written", path)
    for other in (Path(each) for each in others if each):
        if (
            other.is_dir()
            and target.suffix.casefold() in (".csv", ".tsv", ".txt")
            and other.resolve() in target.resolve().parents
        ):
            raise ValueError(f"{option} is inside {other}, where it would be taken for data.")
        is_there = target.is_file() and other.exists()
        if target.samefile(other) if is_there else target.resolve() == other.resolve():
            raise ValueError(f"{option} would overwrite {other}, which this command also uses.")
