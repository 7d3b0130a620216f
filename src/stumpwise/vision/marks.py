"""Where the objects are in photos: YOLO box files and OpenCV's lists."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stumpwise.data.encoding import decoding
from stumpwise.kernels.buffers import Bytes2D, Floats2D
from stumpwise.vision.images import ImageLike, images_in, is_image_name

MAX_LIST_BYTES = 2**26
_SHARE_ROUNDING = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Photo:
    image: ImageLike
    marks: Floats2D  # x, y, w, h of each object.
    are_shares: bool = False  # Whether those are shares of the photo's size rather than pixels.

    def boxes(self, pixels: Bytes2D) -> Floats2D:
        """The objects' boxes in pixels."""
        size = pixels.shape[::-1]
        boxes = self.marks * (size * 2 if self.are_shares else 1)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        is_inside = (centres >= 0) & (centres <= size) & (boxes[:, 2:] <= np.multiply(size, 2))
        if not is_inside.all():
            box = " ".join(f"{each:g}" for each in boxes[is_inside.all(axis=1).argmin()])
            raise ValueError(f"The box {box} lies outside {self.image}, of {size[0]} x {size[1]}.")
        return boxes


@dataclasses.dataclass(frozen=True)
class Marks:
    photos: list[Photo]
    n_unmarked: int = 0  # Photos without a box file. They may hold objects, so they are not used.


def read_marks(source: Any, label: int | None = None) -> Marks:
    """From a folder with YOLO files, an OpenCV info file, or a mapping from paths to boxes."""
    if isinstance(source, Mapping):
        return Marks([Photo(Path(path), _boxes(each, str(path))) for path, each in source.items()])
    if not isinstance(source, str | os.PathLike):
        raise ValueError("Boxes come from a folder, an info file, or a dict from paths to boxes.")
    return _read_yolo(Path(source), label) if Path(source).is_dir() else _read_info(Path(source))


def _boxes(numbers: Any, place: str) -> Floats2D:
    boxes = np.array(numbers, float)
    if boxes.size and (boxes.ndim > 2 or boxes.shape[-1:] != (4,)):
        raise ValueError(f"{place}: a box is four numbers: x, y, width and height.")
    boxes = boxes.reshape(-1, 4)
    if not ((np.abs(boxes) < 1e9).all() and (boxes[:, 2:] > 0).all()):
        raise ValueError(f"{place}: a box needs ordinary numbers, and a width and height above 0.")
    return boxes


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that says something, after its place in the file."""
    with path.open("rb") as stream:
        data = stream.read(MAX_LIST_BYTES + 1)
    if len(data) > MAX_LIST_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_LIST_BYTES // 2**20} MB for a list.")
    if (text := decoding(data)) is None:
        raise ValueError(f"{path} is not a text file.")
    for number, line in enumerate(str(text).splitlines(), 1):
        if (line := line.strip().strip("\ufeff")) and not line.startswith("#"):
            yield f"{path}, line {number}", line


def located(name: str, listing: Path, place: str) -> Path:
    spellings = name.strip('"'), name.strip('"').replace("\\", "/")
    for path in (folder / each for folder in (listing.parent, Path()) for each in spellings):
        if os.path.isfile(path):
            return path
    raise ValueError(
        f"{place}: {name[:200]!r} is neither beside the list nor in the working folder."
    )


def read_list(path: Path) -> list[Path]:
    """The pictures that a file names, one to a line."""
    if not (paths := [located(line, path, place) for place, line in _lines(path)]):
        raise ValueError(f"{path} names no pictures.")
    return paths


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return math.nan


def parse_info_line(line: str, place: str) -> tuple[str, Floats2D]:
    """A path, which may hold spaces; a count; and that many boxes."""
    numbers = [_number(word) for word in line.split()]
    first = max(index for index, each in enumerate(numbers) if math.isnan(each) or not index) + 1
    for start in range(first, len(numbers)):
        if numbers[start].is_integer() and 4 * numbers[start] == len(numbers) - start - 1:
            name = line.rsplit(None, len(numbers) - start)[0]
            return name, _boxes(np.reshape(numbers[start + 1 :], (-1, 4)), place)
    raise ValueError(f"{place}: expected a path, a count, and then x y w h for each of the boxes.")


def _read_info(path: Path) -> Marks:
    found: dict[Path, list[Floats2D]] = {}
    for place, line in _lines(path):
        name, boxes = parse_info_line(line, place)
        found.setdefault(located(name, path, place), []).append(boxes)
    if not found:
        raise ValueError(f"{path} names no pictures.")
    return Marks([Photo(image, np.concatenate(boxes)) for image, boxes in found.items()])


def box_files(folder: Path) -> dict[Path, Path | None]:
    """Each picture's YOLO file: beside it, or with `labels` for `images` in its path."""
    found = {}
    for image in images_in(folder):
        parts = image.absolute().parts
        names = [image]
        if "images" in parts:
            at = len(parts) - 1 - parts[::-1].index("images")
            names.append(Path(*parts[:at], "labels", *parts[at + 1 :]))
        files = (name.with_suffix(suffix) for name in names for suffix in (".txt", ".TXT"))
        found[image] = next(filter(Path.is_file, files), None)
    return found


def parse_yolo_line(line: str, place: str) -> tuple[int, Floats2D]:
    """A class; then a centre and a size, perhaps with a confidence, or a polygon's corners."""
    label, *numbers = map(_number, line.split())
    are_shares = all(-_SHARE_ROUNDING <= each <= 1 + _SHARE_ROUNDING for each in numbers)
    if not (label.is_integer() and are_shares and len(numbers) >= 4):
        raise ValueError(
            f"{place}: a YOLO box is a class number, then its centre x, centre y, width and "
            "height as shares from 0 to 1."
        )
    if len(numbers) < 6:
        x, y, w, h = numbers[:4]
        return int(label), _boxes([x - w / 2, y - h / 2, w, h], place)
    corners = np.reshape(numbers[: len(numbers) & ~1], (-1, 2))
    return int(label), _boxes([*corners.min(axis=0), *np.ptp(corners, axis=0)], place)


def _read_yolo(folder: Path, label: int | None) -> Marks:
    files = box_files(folder)
    marked = {
        image: [parse_yolo_line(line, place) for place, line in _lines(file)]
        for image, file in files.items()
        if file
    }
    labels = sorted({each for boxes in marked.values() for each, _ in boxes})
    if not labels:
        raise ValueError(f"{folder} has no YOLO boxes: .txt files named after its pictures.")
    if label not in labels and (label is not None or len(labels) > 1):
        raise ValueError(
            f"The boxes in {folder} are of the classes {', '.join(map(str, labels[:20]))}. A "
            "cascade "
            "finds one kind of object: choose it with the 'label' parameter."
        )
    photos = [
        Photo(
            image, np.reshape([box for each, box in boxes if label in (None, each)], (-1, 4)), True
        )
        for image, boxes in marked.items()
    ]
    return Marks(photos, len(files) - len(marked))


def read_pictures(source: Any) -> list[ImageLike]:
    """From a folder, a list file, one picture, or a sequence of any of those."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return [
            *(
                images_in(path)
                if path.is_dir()
                else [path]
                if is_image_name(path)
                else read_list(path)
            )
        ]
    shape: Any = getattr(source, "shape", ())
    is_one = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if is_one or not isinstance(source, list | tuple | np.ndarray):
        return [source]
    return [picture for each in source for picture in read_pictures(each)]
