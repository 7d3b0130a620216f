"""From examples to the windows that stages learn from: some held out, the rest jittered."""

import dataclasses
import math
from typing import Any

import numpy as np
from PIL import Image

from stumpwise.kernels.buffers import Bytes2D
from stumpwise.vision.features import LEAST_CONTRAST
from stumpwise.vision.stages import Window
from stumpwise.vision.training.examples import Example, Examples
from stumpwise.vision.training.samples import Patches, passing
from stumpwise.vision.training.settings import Settings

_MOST_HELD_OUT = 500
# In multiples of n_positives. The spare ones judge each stage's threshold, unseen by its trees.
_WHEN_JITTERED, MOST_KEPT = 3, 8
# The scan can be off by 1 pixel and 5% in size; labelling and pose add to that.
_SHIFT, _ZOOM, _STRETCH, _TURN = 1.0, 0.07, 0.04, math.radians(7)
_GAMMA, _SHADE, _NOISE = 0.3, 0.15, 3.0


@dataclasses.dataclass(frozen=True)
class Positives:
    patches: Patches
    held_out: Patches
    held_sources: set[int]
    n_examples: int  # Those behind `patches`.
    n_flat: int


def prepare_positives(
    examples: Examples, window: Window, settings: Settings, groups: Any
) -> Positives:
    random, items = np.random.default_rng(settings.random_state), examples.items
    sources = np.array([each.source for each in items])
    if groups is not None and np.shape(groups) != (n := sources.max() + 1,) and not examples.marks:
        raise ValueError(f"groups must have an entry for each of the {n} crops.")
    if groups is not None and examples.marks:
        raise ValueError("groups is for crops; marked photos are held out photo by photo.")
    units = sources if groups is None else np.unique(groups, return_inverse=True)[1]
    distinct = random.permutation(np.unique(units))
    n_held = int(len(distinct) * min(settings.held_out, _MOST_HELD_OUT / len(items)))
    is_held = np.isin(units, distinct[:n_held])
    keeps_shape = examples.marks is not None
    plain = np.array([_view(each, window, keeps_shape) for each in items])
    has_contrast = passing(window, [], plain)
    if not len(used := np.flatnonzero(has_contrast & ~is_held)):
        raise ValueError(
            f"The positives are too flat for a Haar cascade, which rejects windows whose grey "
            f"levels deviate by {LEAST_CONTRAST} or less. Raise their contrast, or use LBP "
            "features."
        )
    patches = plain[used]
    if len(used) * (1 + settings.mirror) < settings.n_positives:
        n_each = math.ceil(
            _WHEN_JITTERED * settings.n_positives / len(used) / (1 + settings.mirror)
        )
        more = [_jittered(items[each], window, keeps_shape, n_each - 1, random) for each in used]
        patches = np.concatenate([patches, *more])
    if settings.mirror:
        patches = np.concatenate([patches, patches[:, :, ::-1]])
    patches = patches[np.sort(random.permutation(len(patches))[: MOST_KEPT * settings.n_positives])]
    held_sources = set(sources[is_held].tolist())
    return Positives(patches, plain[is_held], held_sources, len(used), int((~has_contrast).sum()))


def _view(example: Example, window: Window, keeps_shape: bool) -> Bytes2D:
    if example.pixels.shape == (window.height, window.width) and not keeps_shape:
        return example.pixels
    return _warped(example, window, keeps_shape, np.eye(2)[None], np.zeros((1, 2)))[0]  # type: ignore[no-any-return]


def _warped(
    example: Example, window: Window, keeps_shape: bool, turns: Any, shifts: Any
) -> Patches:
    """The example through each linear map and shift of the window.

    A box in a photo is given the window's shape at the same area; a bare crop is stretched.
    """
    size = np.array([window.width, window.height])
    scales = example.size / size
    scales = np.full(2, np.sqrt(scales.prod())) if keeps_shape else scales
    margin = math.ceil(np.linalg.norm(scales * size) / 2)
    image = Image.fromarray(np.pad(example.pixels, margin, "edge"))
    maps = scales[:, None] * turns
    origins = np.add(example.centre, margin) + shifts * scales - maps @ (size / 2)
    patches: Any = np.empty((len(maps), window.height, window.width), np.uint8)
    for index, affine in enumerate(np.dstack([maps, origins]).reshape(-1, 6).tolist()):
        patches[index] = image.transform(
            (window.width, window.height), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR
        )
    return patches  # type: ignore[no-any-return]


def _jittered(
    example: Example, window: Window, keeps_shape: bool, n: int, random: np.random.Generator
) -> Patches:
    """Copies that are moved, turned, resized and lit a little differently."""

    def within(limit: float, *shape: int) -> Any:
        return random.uniform(-limit, limit, (n, *shape))

    cos, sin = np.cos(angles := within(_TURN)), np.sin(angles)
    turns = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    turns *= np.exp(within(_ZOOM, 1, 1) + within(_STRETCH, 1, 2))
    patches = _warped(example, window, keeps_shape, turns, within(_SHIFT, 2))
    y, x = np.ogrid[-1 : 1 : window.height * 1j, -1 : 1 : window.width * 1j]
    light = 1 + within(_SHADE, 1, 1) * x + within(_SHADE, 1, 1) * y
    noise = within(_NOISE, 1, 1) * random.normal(size=patches.shape)
    lit = 255 * (patches / 255) ** np.exp(within(_GAMMA, 1, 1)) * light + noise
    return lit.round().clip(0, 255).astype(np.uint8)  # type: ignore[no-any-return]
