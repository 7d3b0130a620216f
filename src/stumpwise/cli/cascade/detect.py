"""`stumpwise cascade detect`."""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from stumpwise.cli.messages import counted, notice, shown
from stumpwise.data.files import atomic_output
from stumpwise.vision import Cascade, Detections
from stumpwise.vision.images import images_in, open_image, pixels_of

_FIELDS = ("x", "y", "w", "h", "neighbors", "score")


def run(options: argparse.Namespace) -> None:
    cascade = Cascade.load(options.cascade)
    given = map(Path, options.images)
    paths = [each for path in given for each in (images_in(path) if path.is_dir() else [path])]
    drawings = _drawing_paths(paths, Path(options.draw)) if options.draw else {}
    settings = options.scale_factor, options.min_neighbors, options.min_size, options.max_size
    cascade.detect([[0]], *settings, n_jobs=options.n_jobs)  # Refuses bad settings before any work.
    results: list[Any] = []
    if not options.json:
        print("file", *_FIELDS, sep="\t")
    for path in paths:
        try:
            pixels = pixels_of(open_image(path), str(path))
        except (OSError, ValueError) as error:
            reason = f"{path}: {error.strerror}." if isinstance(error, OSError) else str(error)
            if len(paths) == 1:
                raise ValueError(reason) from None
            notice(f"Skipped: {shown(reason, 600)}")
            continue
        found = cascade.detect(pixels, *settings, "RGB", n_jobs=options.n_jobs)
        lines = zip(
            *found.boxes.T.tolist(),
            found.neighbors.tolist(),
            found.scores.round(4).tolist(),
            strict=True,
        )
        results.append(
            {"file": str(path), "boxes": [dict(zip(_FIELDS, each, strict=True)) for each in lines]}
        )
        for box in [] if options.json else results[-1]["boxes"]:
            print(_inert(path), *box.values(), sep="\t")
        if drawings:
            _draw(pixels, found, drawings[path])
    if options.json:
        print(json.dumps(results, indent=2))
    if len(results) < len(paths):
        raise ValueError(f"{counted(len(paths) - len(results), 'picture')} could not be read.")


def _inert(path: Path) -> str:
    """The same file, spelt so that neither a terminal nor a spreadsheet obeys its name."""
    name = shown(path, 10_000)
    return "./" * name.lstrip().startswith(("=", "+", "-", "@", '"')) + name


def _drawing_paths(paths: list[Path], folder: Path) -> dict[Path, Path]:
    if folder.resolve() in {path.resolve().parent for path in paths}:
        raise ValueError(
            f"--draw {folder} would overwrite the pictures there. Name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    taken, found = set(), {}
    for path in dict.fromkeys(paths):
        suffix = path.suffix if path.suffix.casefold() in (".jpg", ".jpeg") else ".png"
        names = (f"{path.stem}{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
        found[path] = folder / next(name for name in names if name.casefold() not in taken)
        taken.add(found[path].name.casefold())
    return found


def _draw(pixels: Any, found: Detections, path: Path) -> None:
    picture = Image.fromarray(pixels).convert("RGB")
    pen, width = ImageDraw.Draw(picture), max(2, max(picture.size) // 400)
    for x, y, w, h in found.boxes.tolist():
        pen.rectangle((x, y, x + w - 1, y + h - 1), outline="#00e060", width=width)
    with atomic_output(path) as stream:
        picture.save(stream, "PNG" if path.suffix == ".png" else "JPEG", quality=92)
