"""Checks of an output file, made before any long work."""

import errno
import os
from pathlib import Path


def check_output(path: str, inputs: list[str | None]) -> None:
    target = Path(path)
    if target.is_dir():
        raise OSError(errno.EISDIR, "this is a folder, not a file", path)
    if not target.resolve().parent.is_dir():
        raise OSError(errno.ENOENT, "its folder does not exist", path)
    if not os.access(target if target.exists() else target.resolve().parent, os.W_OK):
        raise OSError(errno.EACCES, "it cannot be written", path)
    for each in inputs:
        if each and target.is_file() and Path(each).exists() and target.samefile(each):
            raise ValueError(f"-o would overwrite {each}, which is an input. Choose another name.")
