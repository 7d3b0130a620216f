"""Reading pictures as grey bytes."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from stumpwise.estimators import checks
from stumpwise.kernels.buffers import Bytes2D

MAX_PIXELS, MAX_SIDE = 150_000_000, 65_535
# Pillow also opens formats that run other programs, such as EPS.
_FORMATS = ["JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "AVIF"]
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".tif"}
_SUFFIXES |= {".tiff", ".webp", ".gif", ".avif"}
_SHARES = {"R": 9798, "G": 19235, "B": 3735}  # Of 2**15: OpenCV's grey.

ImageLike = Any
"""A path, a Pillow image, or an array of bytes: (height, width) or (height, width, channels)."""


def is_image_name(path: Path) -> bool:
    return path.suffix.casefold() in _SUFFIXES


def images_in(folder: Path) -> list[Path]:
    """The pictures in a folder and those below it, without hidden ones."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if is_image_name(path)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    if not found:
        raise ValueError(f"{folder} holds no pictures (JPEG, PNG, BMP, PGM, TIFF, WebP or AVIF).")
    return found


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"{name} is {width:,} x {height:,} pixels; the limits are {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} on a side."
        )


@contextlib.contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise ValueError(f"{name} has over {MAX_PIXELS:,} pixels, which is the limit.") from None
    except UnidentifiedImageError:
        raise ValueError(f"{name} is not a picture in a known format.") from None
    except (OSError, SyntaxError, EOFError, ValueError) as error:
        raise ValueError(f"{name} is a damaged or unfinished picture: {error}.") from None


def _upright(image: Image.Image, name: str) -> Image.Image:
    _check_size(*image.size, name)
    with _naming_damage(name):
        image.load()
        return ImageOps.exif_transpose(image)


def open_image(path: str | os.PathLike[str]) -> Image.Image:
    """A picture, turned as its rotation tag says."""
    name = os.fspath(path)
    with open(path, "rb") as stream:
        with _naming_damage(name):
            image = Image.open(stream, formats=_FORMATS)
        return _upright(image, name)


def grey(image: ImageLike, channel_order: str = "BGR") -> Bytes2D:
    """`channel_order` is that of a colour array."""
    order = checks.one_of("channel_order", channel_order, ["BGR", "RGB"])
    if isinstance(image, str | os.PathLike):
        image, order = pixels_of(open_image(image), os.fspath(image)), "RGB"
    elif isinstance(image, Image.Image):
        image, order = pixels_of(_upright(image, "The image"), "The image"), "RGB"
    if image is None:
        raise ValueError("The image is None. If it came from cv2.imread, its file was not read.")
    array = np.asarray(image)
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size:
        raise ValueError(
            "An image array has the shape (height, width) or (height, width, channels), "
            f"not {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0], "The image")
    array = as_bytes(array)
    if array.ndim == 2 or array.shape[2] < 3:
        return np.ascontiguousarray(array if array.ndim == 2 else array[..., 0])
    result = np.empty(array.shape[:2], np.uint8)
    n_lines = 1 + 2**16 // array.shape[1]  # So that the sums stay in the cache.
    for y in range(0, len(array), n_lines):
        part = array[y : y + n_lines]
        total: Any = sum(part[..., i] * np.uint32(_SHARES[name]) for i, name in enumerate(order))
        result[y : y + n_lines] = (total + 2**14) >> 15
    return result


def as_bytes(array: Any) -> Any:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8)
    raise ValueError(
        f"Pixels must be whole numbers from 0 to 255, but these are {array.dtype}. Scale them to "
        "that range, then use .astype('uint8')."
    )


def pixels_of(image: Image.Image, name: str) -> Any:
    if image.mode == "F":
        raise ValueError(f"{name} has floating-point pixels; save it with 8 or 16 bits.")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits where OpenCV scales them.
        return (np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8)
    if image.mode == "P":
        image = image.convert("RGBA")
    return np.asarray(image if image.mode in ("L", "LA", "RGB", "RGBA") else image.convert("RGB"))
