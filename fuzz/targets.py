"""Each target takes any bytes, and must give a clear error or something sound."""

import contextlib
import json
import struct
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import stumpwise
import stumpwise.estimators.storage
from stumpwise.vision import Cascade, CascadeFileError
from stumpwise.vision.marks import parse_yolo_line, read_marks
from stumpwise.vision.training.vec import parse_vec
from stumpwise.vision.xml_reading import parse_cascade
from stumpwise.vision.xml_writing import cascade_xml
from tests.vision.support import OLD_XML, random_cascade

_PICTURE = np.random.default_rng(0).integers(0, 256, (20, 40), np.uint8)


def _use(model):
    rows = pd.DataFrame(
        np.ones((70, model.n_features_in_)), columns=getattr(model, "feature_names_in_", None)
    )
    assert len(model.predict(rows)) == 70
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
        model.contributions(rows[:2])
    str(model.describe()), model.feature_importances_, model.estimators_[:1], model.history_


def model_file(data, folder):
    """The checksum is made right, as a forger would make it."""
    with contextlib.suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(data), separators=(",", ":"), sort_keys=True).encode()
        data = b'{"format":"stumpwise-model","version":1,"checksum":%d,"model":%s}' % (
            zlib.crc32(body),
            body,
        )
    (path := folder / "model.json").write_bytes(data)
    with contextlib.suppress(stumpwise.ModelFileError), warnings.catch_warnings(action="ignore"):
        _use(stumpwise.load(path))


def model_seeds():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": random.normal(size=40),
            "b": random.choice(list("xyz"), 40),
            "c": random.choice(["p q", "r"], 40),
        }
    )
    y, options = (
        random.integers(3, size=40),
        {"n_estimators": 2, "max_depth": 2, "text_features": ["c"]},
    )
    for model, target in (
        (stumpwise.AdaBoostClassifier(algorithm="real", costs={0: {1: 2}}, **options), y),
        (stumpwise.AdaBoostClassifier(threshold=0.4, class_weight="balanced", **options), y > 0),
        (stumpwise.AdaBoostRegressor(random_state=0, **options), X.a),
    ):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            model.fit(X, target).save("seed.json")
            content = json.loads(Path("seed.json").read_text())["model"]
        yield json.dumps(content, separators=(",", ":")).encode()


def cascade_file(data, folder):
    with contextlib.suppress(CascadeFileError):
        cascade = Cascade(*parse_cascade(data))
        again = Cascade(*parse_cascade(cascade_xml(cascade.window, cascade.stages, {})))
        np.testing.assert_array_equal(
            *(each.detect(_PICTURE, 1.5, 0).boxes for each in (cascade, again))
        )


def cascade_seeds():
    yield OLD_XML.encode()
    for kind in ("HAAR", "LBP"):
        cascade = random_cascade(1, kind)
        yield b" ".join(cascade_xml(cascade.window, cascade.stages[:1], {}).split())


def vec_file(data, folder):
    try:
        patches = parse_vec(data, None, "a.vec")
    except ValueError as error:
        assert "a.vec" in str(error)
    else:
        assert 0 < patches.size < len(data)


def vec_seeds():
    yield struct.pack("<ii4x", 2, 4) + bytes(18)


def box_files(data, folder):
    (path := folder / "list").write_bytes(data), (folder / "a b.png").touch()
    for read in (
        lambda: read_marks(path).photos[0].marks,
        lambda: parse_yolo_line("0" + data.decode("latin-1"), "list")[1],
    ):
        try:
            assert (read()[:, 2:] > 0).all()
        except ValueError as error:
            assert "list" in str(error)


def box_seeds():
    yield from (b"a b.png 2 1 2 3 4 5 6 7 8\n# note\na b.png 0\n", b" 0.5 0.5 0.2 0.1")


TARGETS = {
    "model": (model_file, model_seeds),
    "cascade": (cascade_file, cascade_seeds),
    "vec": (vec_file, vec_seeds),
    "info": (box_files, box_seeds),
}
