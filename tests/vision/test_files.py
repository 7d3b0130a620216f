import json
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.cascades import write_vec
from stumpwise.vision import Cascade, CascadeFileError
from stumpwise.vision.images import grey
from stumpwise.vision.marks import read_marks, read_pictures
from stumpwise.vision.training.vec import read_vec

SAVED = Path(__file__).parent / "saved"
SOUND = """<?xml version="1.0"?><opencv_storage><c><featureType>HAAR</featureType>
<height>8</height><width>8</width><stages><_><stageThreshold>0</stageThreshold><weakClassifiers><_>
<internalNodes>1 0 0 0.5 -1 -2 0 0.1</internalNodes><leafValues>1 2 3</leafValues></_>
</weakClassifiers></_></stages><features><_><rects><_>0 0 4 4 -1.</_><_>2 0 2 4 2.</_></rects>
<tilted>0</tilted></_></features></c></opencv_storage>"""
BOMB = '<!DOCTYPE a [<!ENTITY b "bbbb"><!ENTITY c "&b;&b;&b;">]><opencv_storage>'


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</c></opencv_storage>", "", "cut short"),
        ("<opencv_storage>", BOMB, "DOCTYPE"),
        ("1 0 0 0.5", "1 0 1 0.5", "feature's index"),
        ("1 0 0 0.5", "2 0 0 0.5", "a child is 2"),
        ("-1 -2 0", "1 -2 0", "loop"),
        ("-1 -2 0", "-3 -2 0", "a child is -3"),
        ("2 0 2 4", "7 0 2 4", "outside the 8 x 8 window"),
        ("2 0 2 4", "2 0 -2 4", "outside"),
        ("<tilted>0", "<tilted>1", "outside"),
        ("1 2 3", "1 2", "2 numbers, not 3"),
        ("1 2 3", "1 2 nan", "ordinary numbers"),
        ("<width>8", "<width>1e9", "side of the window"),
        ("HAAR", "HOG", "only HAAR and LBP"),
        ("<stageThreshold>0</stageThreshold>", "", "<stageThreshold> is missing"),
    ],
)
def test_a_damaged_cascade_is_refused(tmp_path, old, new, cause):
    (path := tmp_path / "c.xml").write_text(SOUND)
    assert len(Cascade.load(path).stages[0].nodes) == 2
    path.write_text(SOUND.replace(old, new))
    with pytest.raises(CascadeFileError, match=f"c.xml.*{re.escape(cause)}"):
        Cascade.load(path)


def test_damaged_pictures_are_named(tmp_path):
    Image.effect_noise((99, 99), 50).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    huge = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    for content, cause in ((data[:500], "unfinished"), (huge, "limit"), (b"hello", "known format")):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"a.png.*{cause}"):
            grey(path)


def test_vec_files(tmp_path):
    crops = np.random.default_rng(0).integers(0, 256, (3, 4, 6), np.uint8)
    write_vec(path := tmp_path / "a.vec", crops)
    np.testing.assert_array_equal(read_vec(path, (6, 4)), crops)
    with pytest.raises(ValueError, match="'window' parameter"):
        read_vec(path, None)
    data = path.read_bytes()
    for damaged in (data[:-1], data[:5], b"\xff\xff\xff\x7f" + data[4:], data[:-1] + b"\x01"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            read_vec(path, (6, 4))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(tmp_path, monkeypatch, encoding):
    (tmp_path / "lists" / "my bg").mkdir(parents=True)
    beside, in_working = tmp_path / "lists/my bg/é 1.png", tmp_path / "b.png"
    beside.touch(), in_working.touch(), monkeypatch.chdir(tmp_path)
    (path := tmp_path / "lists/l.txt").write_text(
        "# note\r\nmy bg\\é 1.png\r\n\r\nb.png\r\n", encoding
    )
    assert [each.resolve() for each in read_pictures(path)] == [beside, in_working]
    path.write_text("my bg/é 1.png  2  1 2 3 4\t5 6 7 8\n\nb.png 0\n", encoding)
    assert [len(photo.marks) for photo in read_marks(path).photos] == [2, 0]
    for line, cause in (
        ("c.png 0", "'c.png' is neither"),
        ("b.png 2 1 2 3 4", "expected a path"),
        ("b.png 0.5 1 2", "expected a path"),
    ):
        path.write_text("b.png 0\n" + line, encoding)
        with pytest.raises(ValueError, match=f"line 2: {cause}"):
            read_marks(path)


def test_yolo_folders(tmp_path):
    for folder in ("images/train", "labels/train"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("a.JPG", "b.png", "unmarked.png", ".hidden.png"):
        (tmp_path / "images/train" / name).touch()
    (tmp_path / "labels/train/a.txt").write_text("0 0.5 0.5 0.2 0.4\n1 0.1 0.1 0.3 0.1 0.3 0.5\n")
    (tmp_path / "labels/train/b.txt").write_text("")
    with pytest.raises(ValueError, match="classes 0, 1"):
        read_marks(tmp_path)
    for label, box in enumerate([[40, 15, 20, 20], [10, 5, 20, 20]]):
        marks = read_marks(tmp_path, label)
        assert (marks.n_unmarked, len(marks.photos[1].marks)) == (1, 0)
        np.testing.assert_allclose(marks.photos[0].boxes(np.zeros((50, 100))), [box])
    (tmp_path / "labels/train/b.txt").write_text("0 120 80 30 30")
    with pytest.raises(ValueError, match=r"b\.txt, line 1: a YOLO box"):
        read_marks(tmp_path)


@pytest.mark.parametrize("name", ["haar", "lbp"])
def test_saved_cascades_still_find_the_same(name):
    found = Cascade.load(SAVED / f"{name}.xml").detect(SAVED / "picture.png")
    assert found.boxes.tolist() == json.loads((SAVED / "boxes.json").read_text())[name]
