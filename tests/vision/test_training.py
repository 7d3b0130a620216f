import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.cascades import VISION, true_faces, write_vec
from examples import signs
from stumpwise.vision import Cascade, evaluate, train_cascade
from stumpwise.vision.marks import Photo
from stumpwise.vision.stages import Window
from stumpwise.vision.training import course
from stumpwise.vision.training.backgrounds import Backgrounds
from stumpwise.vision.training.mining import Miner
from stumpwise.vision.training.pool import Pool
from stumpwise.vision.training.samples import Samples
from stumpwise.vision.training.scout import Scout
from stumpwise.vision.xml_writing import cascade_xml
from tests.reference import cascades as reference
from tests.support import needs_data
from tests.vision.support import QUICK, as_set

RANDOM = np.random.default_rng(0)


def xml(cascade):
    return cascade_xml(cascade.window, cascade.stages, {})


@pytest.mark.parametrize(
    ("kind", "name", "n"),
    [
        ("HAAR", "BASIC", 162_336),
        ("HAAR", "CORE", 210_400),
        ("HAAR", "ALL", 261_600),
        ("LBP", "BASIC", 8464),
    ],
)
def test_the_pools_have_opencvs_sizes(kind, name, n):
    nodes = Pool(Window(24, 24, kind), name, RANDOM).nodes
    assert len(nodes) == n
    assert not (nodes["rects"][..., 2:].prod(axis=2) * nodes["weights"]).sum(axis=1).any()


@pytest.mark.parametrize("kind", ["HAAR", "LBP"])
def test_the_scout_codes_as_its_naive_twin_and_finds_a_planted_feature(kind):
    window, patches = (
        Window(9, 7, kind, kind == "HAAR"),
        RANDOM.integers(0, 200, (600, 7, 9), np.uint8),
    )
    pool = Pool(window, "ALL", RANDOM)
    planted = len(pool.nodes) - 20
    measure = reference.lbp_code if kind == "LBP" else reference.haar_value
    values = np.array([measure(patch.astype(int), pool.nodes[planted]) for patch in patches])
    order = np.argsort(values)
    n_low = np.count_nonzero(values < np.median(values))
    scout = Scout(pool, Samples.of(window, patches[order]), n_low, "gini", False, RANDOM, 2)
    assert planted in scout.shortlist(np.arange(600), np.ones((1, 600)))
    codes, lows, scales = scout.encode(np.array([planted]))
    expected = values[order] if kind == "LBP" else 0.5 + (values[order] - lows) * scales
    np.testing.assert_allclose(codes[:, 0], expected, atol=0.501 * (kind == "HAAR"))


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "discrete"},
        {"algorithm": "real", "haar_set": "CORE", "max_depth": 2},
        {"algorithm": "logit", "haar_set": "ALL", "window": (14, 9)},
        {"features": "lbp", "mirror": True},
        {"features": "lbp", "algorithm": "logit", "max_depth": 3},
    ],
    ids=str,
)
def test_stages_meet_their_targets_and_opencv_agrees(photos, tmp_path, options):
    cascade = train_cascade(photos, output=tmp_path / "c.xml", **QUICK | {"window": 12} | options)
    assert [s.hit_rate >= 0.995 and s.false_alarm <= 0.5 for s in cascade.report.stages] == [
        True
    ] * 2
    assert cascade.report.false_alarm < 0.4 and cascade.report.recall > 0.6
    image = cv2.imread(str(photos / "000.png"))
    expected = cv2.CascadeClassifier(str(tmp_path / "c.xml")).detectMultiScale(image, 1.4, 0)
    assert as_set(cascade.detect(image, 1.4, 0).boxes) == as_set(expected) != []


def test_sixty_photos_and_no_options(tmp_path):
    signs.write_photos(tmp_path / "train", 60), signs.write_photos(tmp_path / "new", 20, seed=1)
    cascade = train_cascade(tmp_path / "train")
    assert (cascade.window.width, cascade.window.height) == (24, 24)
    assert cascade.report.evaluation.n_images == 12
    scores = evaluate(cascade, tmp_path / "new")
    assert scores.recall[2] >= 0.9 and scores.false_positives[2] <= 2


def test_every_form_of_crops_gives_the_same_cascade(crops, grounds, tmp_path):
    write_vec(tmp_path / "crops.vec", crops)
    for name, pictures in (("crops", crops), ("grounds", grounds)):
        (tmp_path / name).mkdir()
        for index, pixels in enumerate(pictures):
            Image.fromarray(pixels).save(tmp_path / name / f"{index:03}.png")
    (tmp_path / "bg.txt").write_text("".join(f"grounds/{index:03}.png\n" for index in range(6)))
    expected = xml(train_cascade(crops, grounds, **QUICK, n_jobs=1))
    assert (
        xml(train_cascade(tmp_path / "crops.vec", tmp_path / "bg.txt", **QUICK, n_jobs=3))
        == expected
    )
    assert xml(train_cascade(tmp_path / "crops", tmp_path / "grounds", **QUICK)) == expected


def test_the_window_takes_the_median_shape(grounds):
    crops = [RANDOM.integers(0, 256, (h, w), np.uint8) for h, w in ((50, 200), (30, 120), (90, 90))]
    window = train_cascade(crops, grounds, **QUICK | {"n_stages": 1}, features="lbp").window
    assert (window.width, window.height) == (48, 12)


def test_flat_positives_are_counted(crops, grounds, capsys):
    some_flat = np.concatenate([crops, crops[:7] // 32])
    assert train_cascade(some_flat, grounds, **QUICK, verbose=True).report.n_flat == 7
    assert "7 of the positives are too flat" in capsys.readouterr().err
    with pytest.raises(ValueError, match="too flat"):
        train_cascade(crops // 32, grounds)


def test_all_the_positives_may_be_asked_for(crops, grounds):
    assert len(train_cascade(crops, grounds, **QUICK | {"n_positives": 80}, held_out=0)) == 2


def test_a_broken_run_resumes_to_the_same_cascade(photos, trained, tmp_path, monkeypatch):
    options, boost = (
        QUICK | {"window": 12, "n_stages": 4, "output": tmp_path / "c.xml"},
        course.boost_stage,
    )
    stages = iter([boost, boost])
    monkeypatch.setattr(course, "boost_stage", lambda *given: next(stages)(*given))
    with pytest.raises(StopIteration):
        train_cascade(photos, **options)
    monkeypatch.undo()
    assert len(Cascade.load(options["output"])) == 2
    for change, cause in (
        ({"hit_rate": 0.9}, "hit_rate 0.995, not 0.9"),
        ({"backgrounds": photos / "000.png"}, "other backgrounds"),
    ):
        with pytest.raises(ValueError, match=cause):
            train_cascade(photos, **options | change)
    resumed = train_cascade(photos, **options)
    assert [stage.number for stage in resumed.report.stages] == [3, 4]
    assert xml(resumed) == xml(Cascade.load(options["output"])) == xml(trained)


def test_another_file_is_replaced_only_on_request(crops, grounds, tmp_path):
    (path := tmp_path / "c.xml").write_text("precious")
    with pytest.raises(ValueError, match="restart"):
        train_cascade(crops, grounds, **QUICK, output=path)
    assert path.read_text() == "precious"
    assert len(train_cascade(crops, grounds, **QUICK, output=path, restart=True)) == len(
        Cascade.load(path)
    )


def test_added_stages_cure_false_alarms(photos, trained, grounds):
    cured = train_cascade(photos, grounds, start=trained, **QUICK)
    assert len(cured) == 6 and xml(Cascade(cured.window, cured.stages[:4])) == xml(trained)
    before, after = (len(each.detect(grounds[0], min_neighbors=0)) for each in (trained, cured))
    assert after < before / 2


def test_each_ending_is_named(crops, grounds):
    options = QUICK | {"n_stages": 40}
    met = train_cascade(crops, grounds, **options, target_false_alarm=0.01).report
    assert "target is met" in met.stop_reason and met.false_alarm < 0.01
    assert "used up" in train_cascade(crops, grounds[0][:40, :40], **options).report.stop_reason


def test_mining_is_even_true_and_the_same_without_memory(trained, grounds):
    mined = [
        Miner(
            trained.window,
            Backgrounds([Photo(each, np.empty((0, 4))) for each in grounds], room, 2),
            2,
        ).mine(trained.stages[:2], 60, [0])
        for room in (0, 1e9)
    ]
    np.testing.assert_array_equal(mined[0].patches, mined[1].patches)
    start = Cascade(trained.window, trained.stages[:2])
    assert [reference.stages_passed(patch.astype(int), start) for patch in mined[0].patches] == [
        2
    ] * 60
    noises = [
        RANDOM.integers(0, 50, (side, side), np.uint8) + shade
        for side, shade in ((400, 0), (60, 200))
    ]
    backgrounds = Backgrounds([Photo(each, np.empty((0, 4))) for each in noises], 1e9, 1)
    patches = Miner(Window(12, 12, "LBP"), backgrounds, 1).mine([], 50, [0]).patches
    assert np.count_nonzero(patches.mean(axis=(1, 2)) > 100) == 25


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backgrounds": None}, "need backgrounds"),
        ({"backgrounds": np.zeros((5, 5), np.uint8)}, "No background is as large"),
        ({"memory": 0.1}, "'memory' parameter"),
        ({"features": "hog"}, "'features'"),
        ({"window": 1000}, "'window'"),
        ({"groups": [1, 2]}, "each of the 80 crops"),
    ],
)
def test_bad_settings(crops, grounds, options, cause):
    with pytest.raises(ValueError, match=cause):
        train_cascade(**{"positives": crops, "backgrounds": grounds} | options)


@needs_data
def test_faces_beat_the_cascade_of_opencvs_trainer():
    faces = np.load(VISION / "faces24.npz")
    cascade = train_cascade(faces["X"], VISION / "backgrounds", features="lbp", n_stages=13)
    curve = evaluate(cascade, true_faces())
    for least, n_false in ((126, 6), (133, 16), (137, 45)):
        assert curve.found[curve.false_positives <= n_false].max() >= least
