"""What all the pictures share: colours, axes, and safe lettering of users' text."""

import functools
import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stumpwise import extras
from stumpwise.estimators.inputs import read_sample

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
MARKERS = "o^sDvPX"
DASHES = ("-", "--", "-.", ":")
GREY = "#666666"
_LONGEST_LABEL = 32


def line_style(index: int) -> dict[str, Any]:
    """Colour is never the only difference between two lines."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[(index + index // 8) % 4]}


def pyplot() -> Any:
    return extras.require("matplotlib.pyplot", "plot", "Plotting")


def axes(ax: Any, height: float = 4.0) -> Any:
    ax = pyplot().subplots(figsize=(6, height), layout="constrained")[1] if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def grid(given: Any, n: int, width: float, height: float) -> Any:
    """An array of at least n axes, three to a row, with the spare ones hidden."""
    if given is None:
        shape = math.ceil(n / 3), min(n, 3)
        size = width * shape[1], height * shape[0]
        given = pyplot().subplots(*shape, figsize=size, layout="constrained", squeeze=False)[1]
    if np.size(given) < n:
        raise ValueError(f"This needs {n} axes, but was given {np.size(given)}.")
    for ax in np.ravel(given)[n:]:
        ax.set_visible(False)
    return given


@functools.cache
def _japanese_font() -> list[str]:
    """Its package would change matplotlib's settings if it were imported, so it is only found."""
    fonts = extras.require("matplotlib.font_manager", "plot", "Plotting")
    package = importlib.util.find_spec("matplotlib_fontja")
    paths = list(Path(package.origin).parent.rglob("*.ttf")) if package and package.origin else []
    for path in paths:
        fonts.fontManager.addfont(path)
    return [fonts.FontProperties(fname=path).get_name() for path in paths]


def lettering() -> dict[str, Any]:
    """Text properties for users' names: any script, and never read as mathematics."""
    families = extras.require("matplotlib", "plot", "Plotting").rcParams["font.family"]
    return {"fontfamily": [*families, *_japanese_font()], "parse_math": False, "usetex": False}


def label(text: object) -> str:
    words = "".join(each if each.isprintable() else " " for each in str(text))
    return words if len(words) <= _LONGEST_LABEL else words[: _LONGEST_LABEL - 1] + "…"


def legend(ax: Any, handles: Sequence[Any], names: Sequence[object], n_columns: int = 2) -> None:
    """Above the axes, where it can cover nothing."""
    box = ax.legend(
        handles,
        ["x"] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=n_columns,
        frameon=False,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.update({"text": label(name), **lettering()})


def class_positions(model: Any, X: Any, y: Any, purpose: str) -> Any:
    """Each row's position among a classifier's classes."""
    inputs = model._inputs(X)[0]
    if not hasattr(model, "classes_"):
        raise ValueError(f"{purpose} is for classifiers.")
    return read_sample(inputs, y, None, model.classes_).targets
