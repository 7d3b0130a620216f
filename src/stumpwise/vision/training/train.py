"""`train_cascade`."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from stumpwise.estimators import checks
from stumpwise.kernels.threads import thread_count
from stumpwise.vision.cascade import Cascade, read_size
from stumpwise.vision.evaluation import evaluate
from stumpwise.vision.features import LEAST_CONTRAST
from stumpwise.vision.marks import Marks, Photo, read_pictures
from stumpwise.vision.pyramid import Size
from stumpwise.vision.stages import Window
from stumpwise.vision.training import resuming
from stumpwise.vision.training.backgrounds import Backgrounds
from stumpwise.vision.training.course import Course
from stumpwise.vision.training.examples import LEAST_SIDE, MOST_SIDE, Examples, read_examples
from stumpwise.vision.training.mining import Miner
from stumpwise.vision.training.positives import Positives, prepare_positives
from stumpwise.vision.training.samples import n_cells
from stumpwise.vision.training.settings import Settings

_BASE_BYTES = 450e6  # Python and its libraries, the pool of features, and a photo being read.


def train_cascade(
    positives: Any,
    backgrounds: Any = None,
    *,
    features: str | None = None,
    n_stages: int = 20,
    n_positives: int = 2000,
    n_negatives: int = 1000,
    haar_set: str = "BASIC",
    algorithm: str = "gentle",
    window: int | Size | None = None,
    hit_rate: float = 0.995,
    false_alarm: float = 0.5,
    target_false_alarm: float | None = None,
    max_depth: int = 1,
    max_trees: int = 100,
    mirror: bool = False,
    held_out: float = 0.2,
    groups: Any = None,
    label: int | None = None,
    start: Cascade | str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    restart: bool = False,
    memory: float = 2.0,
    n_jobs: int | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> Cascade:
    """Train a Viola-Jones detector. The result's `report` says how that went.

    Args:
        positives: A folder of crops; a folder of photos with YOLO box files; an OpenCV info file; a
            .vec file; an array or list of crops; or a dict from photos' paths to their boxes.
        backgrounds: Pictures without the object: a folder, a list file, pictures, or a list of any
            of those. None takes the marked photos, outside their boxes.
        features: "haar" or "lbp". By default those of `start`, or else Haar.
        n_stages: The most stages to train, beyond those of `start`.
        n_positives: The positives that each stage learns from. Too few are jittered into enough.
        n_negatives: The false alarms that each stage learns from.
        haar_set: "BASIC"; "CORE", which adds four-bar and centre-surround features; or "ALL", which
            also adds tilted ones.
        algorithm: "gentle", "real", "discrete" or "logit".
        window: The (width, height) of the smallest object. By default the median box's shape.
        hit_rate: The least share of the positives that each stage keeps.
        false_alarm: A stage is done when it passes no more than this share of its negatives.
        target_false_alarm: End when at most this share of background windows passes all stages.
        max_depth: Of each tree; 1 gives stumps.
        max_trees: The most in one stage.
        mirror: Also learn from each positive's mirror image.
        held_out: The share of the photos or crops that only measure recall; at most 500 objects.
        groups: For each crop, the object that it shows. Those of one object are held out together.
        label: The YOLO class to find, if there are several.
        start: A finished cascade, or its path, to add stages to.
        output: A file to save to after every stage. If it is there, training resumes from it.
        restart: Replace `output` rather than resume from it.
        memory: In GB. Backgrounds that do not fit are read again when needed.
        n_jobs: Threads; None is all usable cores. The cascade does not depend on it.
        verbose: Tell each stage's rates and the time left, on standard error.
        random_state: Seeds the jitter and every draw.
    """

    def tell(message: str) -> None:
        if verbose:
            print(message, file=sys.stderr, flush=True)

    start = Cascade.load(start) if isinstance(start, str | os.PathLike) else start
    features = features or (start.window.kind if start else "haar")
    settings, n_threads = Settings.checked(locals()), thread_count(checks.jobs(n_jobs))
    n_stages = checks.whole("n_stages", n_stages, 1, 1000) + len(start or ())
    target = target_false_alarm and checks.positive("target_false_alarm", target_false_alarm, 1)
    size, recipe = _given_size(window, start, settings), resuming.option_record(settings)
    if output and not restart:
        resuming.saved_stages(output, recipe)  # Before the pictures are read.
    examples = read_examples(positives, size, label)
    has_tilted = settings.has_tilted or bool(start and start.window.has_tilted)
    shape = Window(*(size or examples.window_size()), settings.kind, has_tilted)
    prepared = prepare_positives(examples, shape, settings, groups)
    room = _room_for_backgrounds(checks.positive("memory", memory), shape, prepared, settings)
    pictures = Backgrounds(_background_photos(backgrounds, examples, prepared), room, n_threads)
    recipe |= resuming.data_record(shape, examples, pictures, start)
    saved = resuming.saved_stages(output, recipe) if output and not restart else []
    if len(saved) > n_stages:
        raise ValueError(f"{output} already has {len(saved)} stages, more than were asked for.")
    tell(_summary(shape, examples, prepared, len(pictures)))
    if saved:
        tell(f"Resuming after stage {len(saved)} of {output}.")
    stages = saved or list(start.stages if start else ())

    def save() -> None:
        if output:
            Cascade(shape, stages, recipe).save(output)

    course = Course(shape, prepared, Miner(shape, pictures, n_threads), settings, stages)
    report = course.run(n_stages, target or 0.0, save, tell)
    if not stages:
        raise ValueError(f"No stage could be trained. {report.stop_reason}")
    save()
    cascade = Cascade(shape, stages, recipe)
    if examples.marks and prepared.held_sources:
        held = [examples.marks.photos[index] for index in sorted(prepared.held_sources)]
        report.evaluation = evaluate(cascade, Marks(held), n_jobs=n_threads)
    cascade.report = report
    return cascade


def _given_size(window: Any, start: Cascade | None, settings: Settings) -> Size | None:
    size = None if window is None else read_size("window", window)
    if start:
        own = start.window.width, start.window.height
        if start.window.kind != settings.kind or size not in (None, own):
            raise ValueError(f"New stages must have the window and features of {start!r}.")
        return own
    if size and not LEAST_SIDE <= min(size) <= max(size) <= MOST_SIDE:
        checks.refuse("window", window, f"from {LEAST_SIDE} to {MOST_SIDE} pixels on each side")
    return size


def _room_for_backgrounds(
    memory: float, window: Window, positives: Positives, settings: Settings
) -> float:
    # A stage sums all its samples, and copies those that it learns from twice.
    taught = min(settings.n_positives, len(positives.patches)) + settings.n_negatives
    n_summed = len(positives.patches) + settings.n_negatives + 2 * taught
    needed = _BASE_BYTES + 4 * n_cells(window) * n_summed + 3 * positives.patches.size
    if needed > memory * 1e9:
        raise ValueError(
            f"These samples of {window.width} x {window.height} need {needed / 1e9:.2f} GB, but "
            "the "
            f"'memory' parameter is {memory:g}. Raise it, or use a smaller window or fewer samples."
        )
    return memory * 1e9 - needed


def _background_photos(source: Any, examples: Examples, positives: Positives) -> list[Photo]:
    """A marked photo keeps its boxes wherever it turns up, and stays out if it is held out."""
    marked = examples.marks.photos if examples.marks else []
    if source is None and not marked:
        raise ValueError("Crops need backgrounds: pictures that do not hold the object.")
    known = {photo.image.resolve(): photo for photo in marked}
    held = {marked[index] for index in positives.held_sources} if marked else set()
    photos = (
        marked
        if source is None
        else [
            (isinstance(each, Path) and known.get(each.resolve())) or Photo(each, np.empty((0, 4)))
            for each in read_pictures(source)
        ]
    )
    return [photo for photo in photos if photo not in held]


def _summary(window: Window, examples: Examples, positives: Positives, n_backgrounds: int) -> str:
    lines = [
        f"Window {window.width} x {window.height}, {window.kind} features, {n_backgrounds:,} "
        f"backgrounds. {len(examples.items):,} positives: {len(positives.held_out):,} held out, "
        "and "
        f"{positives.n_examples:,} give {len(positives.patches):,} samples."
    ]
    if positives.n_flat:
        lines.append(
            f"{positives.n_flat:,} of the positives are too flat for the detector ever to accept: "
            f"their grey levels deviate by {LEAST_CONTRAST} or less. LBP features have no such "
            "limit."
        )
    if examples.marks and examples.marks.n_unmarked:
        lines.append(
            f"Left out {examples.marks.n_unmarked:,} photos that have no box file. Give an empty "
            "one "
            "to each photo that holds no object."
        )
    return "\n".join(lines)
