import shutil

import numpy as np
import pytest
from PIL import Image

from examples import signs
from stumpwise.vision import Cascade

TRAIN = "cascade train --positives photos -o c.xml --window 12 --n-positives 200 --n-negatives 100"


@pytest.fixture
def trained(cli, tmp_path):
    signs.write_photos(tmp_path / "photos", 10)
    result = cli(TRAIN, "--n-stages 5")
    assert "Stage 1/5" in result.err and "left" in result.err and "held-out photos" in result.out
    return Cascade.load("c.xml")


def test_training_resumes_only_with_the_same_options(cli, trained):
    assert [each["number"] for each in cli(TRAIN, "--n-stages 6 --json").json["stages"]] == [6]
    refused = cli(TRAIN, "--max-trees 5")
    assert (
        refused.code == 1 and "--max-trees 100, not 5" in refused.err and "--restart" in refused.err
    )


def test_detect_prints_and_draws(cli, trained, tmp_path):
    expected = trained.detect("photos/001.png").boxes.tolist()
    found = cli("cascade detect c.xml photos --json --draw drawn").json
    assert [[box[key] for key in "xywh"] for box in found[1]["boxes"]] == expected != []
    assert tuple(np.array(Image.open("drawn/001.png"))[expected[0][1], expected[0][0]]) == (
        0,
        224,
        96,
    )
    shutil.copy("photos/001.png", "=1.png")
    (tmp_path / "bad.png").write_text("no")
    result = cli("cascade detect c.xml bad.png =1.png")
    assert result.out.splitlines()[1].split("\t")[:5] == ["./=1.png", *map(str, expected[0])]
    assert result.code == 1 and "bad.png is not a picture" in result.err
    assert "would overwrite" in cli("cascade detect c.xml photos --draw photos").err


def test_evaluate_reads_each_form_of_boxes(cli, trained, tmp_path):
    random = np.random.default_rng(0)
    marks = {f"photos/{index:03}.png": signs.photo(random, 1 + index % 2)[1] for index in range(10)}
    rows = [";".join(map(str, (name, *box))) for name, boxes in marks.items() for box in boxes]
    (tmp_path / "b.csv").write_text("\n".join(["File;X;Y;Width;Height", *rows]))
    lines = (
        " ".join(map(str, (name, len(boxes), *np.ravel(boxes)))) for name, boxes in marks.items()
    )
    (tmp_path / "b.info").write_text("\n".join(lines))
    expected = cli("cascade evaluate c.xml photos --json").json
    assert expected["objects"] == 15 and max(line["found"] for line in expected["curve"]) >= 12
    for name in ("b.csv", "b.info"):
        assert cli("cascade evaluate c.xml", name, "--json").json == expected
    assert "false positives" in cli("cascade evaluate c.xml photos --plot p.png").out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
