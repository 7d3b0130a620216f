"""Cascades beside OpenCV's detector and trainer."""

import csv
import os
import shutil
import struct
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.datasets import DATA
from benchmarks.measure import duration, seconds_of

VISION = DATA / "vision"
KEPT = Path("build/cascades")  # What these groups train, and the picture of their curves.
LBP_CASCADES = Path("/usr/share/opencv4/lbpcascades")  # From Debian's opencv-data.


def stock_cascade(name):
    import cv2

    is_lbp = name.startswith("lbp")
    return (LBP_CASCADES if is_lbp else Path(cv2.data.haarcascades)) / f"{name}.xml"


def true_faces():
    """The CMU+MIT photos with their faces; two have none."""
    boxes = {path: [] for path in sorted((VISION / "cmu_mit/test").iterdir())}
    with open(VISION / "cmu_mit/faces.csv") as stream:
        for row in csv.DictReader(stream):
            boxes[VISION / "cmu_mit" / row["file"]].append([float(row[key]) for key in "xywh"])
    return boxes


def write_vec(path, crops):
    samples = b"".join(b"\0" + crop.astype("<i2").tobytes() for crop in crops)
    Path(path).write_bytes(struct.pack("<ii4x", len(crops), crops[0].size) + samples)


def detection():
    """Detecting with stock cascades: the mean over six CMU+MIT photos, resized."""
    import cv2

    from stumpwise.vision import Cascade

    photos = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in list(true_faces())[::7]]
    names = ["frontalface_default", "frontalface_alt2", "upperbody"]
    for name in [*(f"haarcascade_{each}" for each in names), "lbpcascade_frontalface"]:
        path = stock_cascade(name)
        detectors = Cascade.load(path).detect, cv2.CascadeClassifier(str(path)).detectMultiScale
        for size in ((640, 480), (1920, 1080)):
            images = [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos]
            ours, peer = (
                np.mean([min(seconds_of(partial(run, each)) for _ in range(3)) for each in images])
                for run in detectors
            )
            yield {
                "Cascade": name,
                "Image": f"{size[0]} x {size[1]}",
                "Ours": duration(ours),
                "OpenCV": duration(peer),
                "Ratio": f"{peer / ours:.1f}x",
            }


def _false_alarm(cascade):
    """The share of the backgrounds' windows that pass, by one measure for every cascade."""
    from stumpwise.vision.marks import Photo, read_pictures
    from stumpwise.vision.training.backgrounds import Backgrounds
    from stumpwise.vision.training.mining import Miner

    photos = [Photo(each, np.empty((0, 4))) for each in read_pictures(VISION / "backgrounds")]
    miner = Miner(cascade.window, Backgrounds(photos, np.inf, 2), 2)
    return miner.mine(cascade.stages, 20_000, [1]).rate


def _found_at(cascade, limits=(6, 16, 45)):
    from stumpwise.vision import evaluate

    curve = evaluate(cascade, true_faces())
    return ", ".join(str(curve.found[curve.false_positives <= n].max(initial=0)) for n in limits)


def _kept(cascade, name):
    KEPT.mkdir(parents=True, exist_ok=True)
    cascade.save(KEPT / f"{name}.xml")
    return cascade


def cascade_training():
    """Training to opencv_traincascade's false-alarm rate, from the same .vec and backgrounds."""
    from stumpwise.vision import Cascade, train_cascade

    if not (trainer := shutil.which("opencv_traincascade")):
        raise FileNotFoundError("opencv_traincascade on the PATH")
    faces = np.random.default_rng(0).permutation(np.load(VISION / "faces24.npz")["X"])
    with tempfile.TemporaryDirectory() as folder:
        write_vec(vec := f"{folder}/faces.vec", faces)
        listing = Path(folder, "backgrounds.txt")
        listing.write_text("".join(f"{path}\n" for path in sorted(VISION.glob("backgrounds/*"))))
        for features, n_stages in (("LBP", 20), ("HAAR", 13)):
            os.mkdir(output := f"{folder}/{features}")
            options = f"-numStages {n_stages} -featureType {features} -numPos 2000 -numNeg 1000"
            options += " -precalcValBufSize 2560 -precalcIdxBufSize 1536"  # Room for all values.
            command = [trainer, "-data", output, "-vec", vec, "-bg", listing, *options.split()]
            peer_seconds = seconds_of(
                partial(subprocess.run, command, check=True, capture_output=True)
            )
            peer = _kept(Cascade.load(f"{output}/cascade.xml"), f"opencv_{features}")
            train = partial(train_cascade, vec, listing, features=features)
            train(n_stages=1)  # Compiles.
            rate, started = _false_alarm(peer), time.perf_counter()
            ours = train(n_stages=40, target_false_alarm=rate)
            seconds = time.perf_counter() - started
            yield {
                "Features": features,
                "Ours": f"{duration(seconds)}, {len(ours)} stages",
                "OpenCV": f"{duration(peer_seconds)}, {len(peer)} stages",
                "Ratio": f"{peer_seconds / seconds:.1f}x",
                "False alarms: ours, peer": f"{_false_alarm(ours):.1e}, {rate:.1e}",
                "Faces at 6, 16, 45 false: ours; peer": f"{_found_at(ours)}; {_found_at(peer)}",
            }


def cascade_quality():
    """The CMU+MIT faces found, of 169, at so many false positives; training with the defaults."""
    from stumpwise.vision import Cascade, train_cascade

    faces, limits = np.load(VISION / "faces24.npz"), (0, 6, 12, 16, 45)
    cascades = {
        "frontalface_default": (Cascade.load(stock_cascade("haarcascade_frontalface_default")), "-")
    }
    for features in ("lbp", "haar"):
        started = time.perf_counter()
        ours = train_cascade(
            faces["X"], VISION / "backgrounds", features=features, groups=faces["group"]
        )
        cascades[f"ours, {features}"] = (
            _kept(ours, features),
            duration(time.perf_counter() - started),
        )
    for name, (cascade, seconds) in cascades.items():
        found = dict(zip(map(str, limits), _found_at(cascade, limits).split(", "), strict=True))
        yield {"Cascade": name, "Training": seconds, **found}


def cascade_curves():
    """Draws the curves of the cascades that the two groups before have trained."""
    from stumpwise import plot
    from stumpwise.vision import Cascade, evaluate

    paths = {
        "ours, Haar": KEPT / "haar.xml",
        "ours, LBP": KEPT / "lbp.xml",
        "frontalface_default": stock_cascade("haarcascade_frontalface_default"),
        "opencv_traincascade, LBP": KEPT / "opencv_LBP.xml",
    }
    curves = {name: evaluate(Cascade.load(path), true_faces()) for name, path in paths.items()}
    plot.detection_curves(curves).figure.savefig(KEPT / "faces.png", dpi=100)
    yield {"Picture": str(KEPT / "faces.png")}


GROUPS = [detection, cascade_training, cascade_quality, cascade_curves]
