"""Machines and moments that are not kind: full disks, kills, read-only folders, races."""

import concurrent.futures
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stumpwise
from fuzz.targets import TARGETS
from stumpwise import AdaBoostClassifier
from tests.support import blobs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
MODEL = Path(__file__).parent / "model" / "saved" / "v1-classifier.json"
PREDICT = f"""
import numpy as np, stumpwise
model = stumpwise.load({str(MODEL.with_name("v1-plain.json"))!r})
print(model.predict_proba(np.zeros((1, model.n_features_in_))).sum().round(9))
"""


def python(script, **options):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize(
    ("hardship", "code", "n_files"),
    [
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))", 1, 1),
        ("import os; os.fsync = lambda _: os.kill(os.getpid(), 9)", -signal.SIGKILL, 2),
    ],
    ids=["no room", "killed"],
)
def test_a_save_that_is_cut_short_leaves_the_old_model(tmp_path, hardship, code, n_files):
    shutil.copy(MODEL, tmp_path / "m.json")
    script = "import stumpwise; m = stumpwise.load('m.json').set_params(n_jobs=7)\n"
    script += f"{hardship}\nm.save('m.json')"
    with python(script, cwd=tmp_path) as process:
        assert code != 1 or "m.json" in process.stderr.read().splitlines()[-1]
    assert process.returncode == code and len(list(tmp_path.iterdir())) == n_files
    assert (tmp_path / "m.json").read_bytes() == MODEL.read_bytes()


def test_an_install_and_a_home_that_cannot_be_written(tmp_path):
    """Files stand where the cache folders would go, which stops even the superuser."""
    shutil.copytree(
        Path(stumpwise.__file__).parent,
        tmp_path / "stumpwise",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in [tmp_path, *filter(Path.is_dir, tmp_path.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__")
    )
    assert python(PREDICT, cwd=tmp_path, env=os.environ | blocked).communicate() == ("1.0\n", "")
    assert not list(tmp_path.rglob("*.nb?"))


def test_two_processes_may_compile_at_once_and_a_torn_cache_is_replaced(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    racers = [python(PREDICT, env=environment) for _ in range(2)]
    assert [each.communicate() for each in racers] == [("1.0\n", "")] * 2
    assert python(PREDICT, env=environment).communicate() == ("1.0\n", "")
    for pattern in ("*.nbi", "*.nbc"):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:40])
        assert python(PREDICT, env=environment).communicate() == ("1.0\n", "")


def test_eight_threads_may_predict_with_one_new_model():
    X, y = blobs(5000)
    expected = AdaBoostClassifier(max_depth=3).fit(X, y).predict_proba(X)
    model = AdaBoostClassifier(max_depth=3).fit(X, y)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(
            list(pool.map(model.predict_proba, [X] * 16)), [expected] * 16
        )


@pytest.mark.parametrize("name", TARGETS)
def test_the_fuzz_targets_bear_their_seeds_cut_short(name, tmp_path):
    run, make_seeds = TARGETS[name]
    seeds = list(make_seeds())
    assert seeds
    for seed in seeds:
        for length in np.linspace(0, len(seed), 9, dtype=int):
            run(seed[:length], tmp_path)
