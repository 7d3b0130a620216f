import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.cascades import LBP_CASCADES, true_faces
from examples import signs
from stumpwise.vision import Cascade, Detections, grouping
from stumpwise.vision.images import grey
from tests.reference import cascades as reference
from tests.support import needs_data
from tests.vision.support import as_set, random_cascade

STOCK = sorted([*Path(cv2.data.haarcascades).glob("*.xml"), *LBP_CASCADES.glob("*.xml")])
KINDS = st.sampled_from(["HAAR", "LBP"])
PICTURE = signs.photo(np.random.default_rng(5), 2)[0]


@settings(max_examples=12)
@given(st.integers(0, 99), KINDS, st.integers(8, 44), st.integers(6, 20))
def test_the_scan_equals_its_naive_twin(seed, kind, width, height):
    cascade, image = random_cascade(seed, kind), PICTURE[seed:, seed:][:height, :width]
    found = cascade.windows(np.ascontiguousarray(image), 1.5, None, None, 1)
    assert as_set(found.boxes) == as_set(reference.raw_boxes(cascade, image, 1.5))


@given(st.integers(0, 999), KINDS, st.integers(1, 320), st.integers(1, 240), st.floats(1.05, 3))
def test_opencv_finds_the_same_in_a_saved_cascade(tmp_path, seed, kind, width, height, ratio):
    cascade, image = random_cascade(seed, kind), PICTURE[:height, : min(width, 9000 // height)]
    cascade.save(tmp_path / "c.xml")
    oracle = cv2.CascadeClassifier(str(tmp_path / "c.xml"))
    for least in (0, 2):
        expected = as_set(oracle.detectMultiScale(image, ratio, least))
        assert as_set(cascade.detect(image, ratio, least).boxes) == expected
        assert (
            as_set(Cascade.load(tmp_path / "c.xml").detect(image, ratio, least).boxes) == expected
        )


@given(st.integers(0, 999), st.integers(1, 300))
def test_clusters_equal_their_naive_twin(seed, n):
    random = np.random.default_rng(seed)
    sizes = np.rint(1.1 ** random.integers(0, 12, n)[:, None] * [20, 9]).astype(int)
    boxes = np.hstack([random.integers(0, 40, (n, 2)), sizes])
    found = grouping.clusters(Detections(boxes, np.ones(n, int), np.zeros(n)))
    assert sorted(found.neighbors) == reference.cluster_sizes(boxes)


@needs_data
@pytest.mark.parametrize("path", STOCK, ids=lambda path: path.stem)
def test_stock_cascades_give_opencvs_boxes(path):
    cascade, oracle = Cascade.load(path), cv2.CascadeClassifier(str(path))
    photo = list(true_faces())[STOCK.index(path)]
    image = cv2.imread(str(photo))[:400, :400]
    for least, sizes in ((0, {}), (3, {}), (1, {"minSize": (40, 40), "maxSize": (90, 90)})):
        expected = oracle.detectMultiScale(image, 1.2, least, **sizes)
        assert as_set(cascade.detect(image, 1.2, least, *sizes.values()).boxes) == as_set(expected)


@pytest.mark.parametrize("sizes", [((31, 31), (31, 31)), ((900, 900), None), (None, (5, 5))])
def test_size_limits_that_no_level_meets(trained, tmp_path, sizes):
    trained.save(tmp_path / "c.xml")
    limits = {name: size for name, size in zip(("minSize", "maxSize"), sizes, strict=True) if size}
    expected = cv2.CascadeClassifier(str(tmp_path / "c.xml")).detectMultiScale(
        PICTURE, 1.1, 0, **limits
    )
    assert as_set(trained.detect(PICTURE, 1.1, 0, *sizes).boxes) == as_set(expected)


def test_neighbors_and_scores_are_opencvs(trained, tmp_path):
    trained.save(tmp_path / "c.xml")
    oracle, found = cv2.CascadeClassifier(str(tmp_path / "c.xml")), trained.detect(PICTURE)
    assert len(found) >= 2
    assert sorted(found.neighbors) == sorted(np.ravel(oracle.detectMultiScale2(PICTURE)[1]))
    weights = oracle.detectMultiScale3(PICTURE, outputRejectLevels=True)[2]
    assert found.scores.max() == np.max(weights)


def test_threads_and_pickling_change_nothing(trained):
    expected = trained.detect(PICTURE, n_jobs=1).boxes
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(trained)).detect(PICTURE, n_jobs=3).boxes, expected
    )


def test_colour_becomes_opencvs_grey(tmp_path):
    bgr = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    rgba = Image.fromarray(bgr[..., ::-1]).convert("RGBA")
    for found in (grey(bgr), grey(bgr[..., ::-1], "rgb"), grey(tmp_path / "a.png"), grey(rgba)):
        np.testing.assert_array_equal(found, cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY))


def test_sixteen_bits_are_scaled(tmp_path):
    Image.fromarray(PICTURE.astype(np.uint16) * 257).save(tmp_path / "a.png")
    np.testing.assert_array_equal(grey(tmp_path / "a.png"), PICTURE)


def test_the_rotation_tag_is_honoured(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(grey(tmp_path / "a.png"), PICTURE)
    with Image.open(tmp_path / "a.png") as image:
        np.testing.assert_array_equal(grey(image), PICTURE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((PICTURE / 255,), "whole numbers from 0 to 255"),
        ((None,), "is None"),
        ((PICTURE[0],), "shape"),
        ((PICTURE, 1.0), "scale_factor"),
        ((PICTURE, 1.1, -1), "min_neighbors"),
        ((PICTURE, 1.1, 3, 50, 20), "larger than max_size"),
        ((PICTURE, 1.1, 3, "big"), "min_size"),
    ],
)
def test_bad_arguments(trained, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        trained.detect(*arguments)
