"""A cascade's file records how it was trained, so that only the same training goes on with it."""

import dataclasses
import os
import zlib
from collections.abc import Mapping

from stumpwise.vision.cascade import Cascade
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.backgrounds import Backgrounds
from stumpwise.vision.training.examples import Examples
from stumpwise.vision.training.settings import Settings
from stumpwise.vision.xml_reading import CascadeFileError
from stumpwise.vision.xml_writing import cascade_xml

_MEND = "Choose another output, or set the 'restart' parameter to replace it."


def option_record(settings: Settings) -> dict[str, str]:
    return {name: str(value) for name, value in dataclasses.asdict(settings).items()}


def data_record(
    window: Window, examples: Examples, backgrounds: Backgrounds, start: Cascade | None
) -> dict[str, str]:
    positives = 0
    for pixels, *place in examples.items:
        positives = zlib.crc32(pixels.tobytes() + repr(place).encode(), positives)
    earlier = zlib.crc32(cascade_xml(start.window, start.stages, {})) if start else 0
    checksums = {"positives": positives, "backgrounds": backgrounds.checksum, "start": earlier}
    # OpenCV reads a number as 32 signed bits, and text only if it starts with a letter.
    return {"window": f"w{window.width}h{window.height}"} | {
        name: f"crc{value:08x}" for name, value in checksums.items()
    }


def saved_stages(path: str | os.PathLike[str], recipe: Mapping[str, str]) -> list[Stage]:
    """The stages that the output already holds, if it agrees with all that `recipe` says."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return []
    try:
        saved = Cascade.load(path)
    except CascadeFileError:
        raise ValueError(f"{os.fspath(path)} exists, and is not a cascade. {_MEND}") from None
    if not saved.recipe:
        raise ValueError(f"{os.fspath(path)} holds a cascade from elsewhere. {_MEND}")
    differences = [
        f"other {name}" + " stages" * (name == "start")
        if value.startswith("crc")
        else f"{name} {saved.recipe.get(name)}, not {value}"
        for name, value in recipe.items()
        if saved.recipe.get(name) != value
    ]
    if differences:
        raise ValueError(
            f"{os.fspath(path)} cannot be resumed: it was trained with {'; '.join(differences)}. "
            f"{_MEND}"
        )
    return list(saved.stages)
