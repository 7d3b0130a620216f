"""Boxes from a table file. The library reads their other forms itself."""

import argparse
from pathlib import Path
from typing import Any

from stumpwise.vision.marks import located

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_COLUMNS = {
    "file": ("file", "filename", "path", "image"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "w": ("w", "width"),
    "h": ("h", "height"),
}


def boxes_source(path: str) -> Any:
    """The path itself, or for a table a dict from pictures to boxes. A bare name has no boxes."""
    if Path(path).suffix.casefold() not in _TABLES:
        return path
    from stumpwise.cli.dataset import make_reader
    from stumpwise.cli.options import FILE_DEFAULTS
    from stumpwise.cli.tables.reading import read_table
    from stumpwise.cli.tables.roles import read_as

    options = argparse.Namespace(**FILE_DEFAULTS)
    table = read_table(path, options, [name for names in _COLUMNS.values() for name in names])
    found = {
        key: next(filter(None, map(table.find, names)), None) for key, names in _COLUMNS.items()
    }
    if lacking := [key for key, name in found.items() if name is None]:
        raise ValueError(f"{path} needs the columns file, x, y, w and h; it lacks {lacking[0]}.")
    files, *sides = (table.frame[str(name)] for name in found.values())
    reader = make_reader(table, options, {})
    boxes: dict[Path, list[Any]] = {}
    numbers = zip(*(read_as(reader, cells, "number") for cells in sides), strict=True)
    for row, name, box in zip(table.rows, files, numbers, strict=True):
        place = f"{path}, row {row}"
        if 0 < box.count(None) < 4:
            raise ValueError(f"{place}: a box needs all of x, y, w and h.")
        marked = boxes.setdefault(located(str(name or ""), Path(path), place), [])
        marked += [] if None in box else [box]
    return boxes
