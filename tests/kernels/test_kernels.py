import concurrent.futures
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stumpwise
from stumpwise import AdaBoostClassifier
from stumpwise.kernels import numerics
from stumpwise.kernels.lookup import find_codes, plant_search_tree
from stumpwise.kernels.sorting import Sorter
from stumpwise.kernels.threads import thread_count
from tests.support import blobs


@numba.njit
def exp_and_log(x):
    return numerics.exp(x), numerics.log(abs(x))


@given(st.floats(-700, 700).filter(lambda x: abs(x) > 1e-300))
def test_exp_and_log(x):
    np.testing.assert_allclose(exp_and_log(x), (np.exp(x), np.log(abs(x))), rtol=1e-15)


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([0, 1, 20, 300, 9000]),
    bits=st.sampled_from([1, 8, 63]),
)
def test_the_sorter_is_stable(seed, n, bits):
    random = np.random.default_rng(seed)
    keys = random.integers(-(2**bits), 2**bits - 1, n) >> random.integers(0, bits, n)
    sorter = Sorter(n)
    sorter.keys[:], sorter.items[:] = keys, np.arange(n)
    sorter.sort(n)
    np.testing.assert_array_equal(sorter.items, np.argsort(keys, kind="stable"))


@numba.njit
def codes_of(values, edges):
    codes, tree = np.empty(64, np.uint8), np.empty(256)
    find_codes(codes, 0, values, 0, tree, 0, plant_search_tree(edges, tree))
    return codes


@given(seed=st.integers(0, 10**6), n_edges=st.sampled_from([0, 1, 2, 15, 16, 100, 254]))
def test_codes_count_the_edges_below(seed, n_edges):
    random = np.random.default_rng(seed)
    edges = np.sort(random.normal(size=n_edges))
    values = random.choice([*edges, *random.normal(size=50), *[np.nan, np.inf, -np.inf] * 9], 64)
    np.testing.assert_array_equal(
        codes_of(values, edges), np.where(np.isnan(values), 0, edges.searchsorted(values) + 1)
    )


def test_a_change_in_another_file_never_runs_old_machine_code(tmp_path):
    shutil.copytree(
        Path(stumpwise.__file__).parent,
        tmp_path / "stumpwise",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    script = """
import numpy as np
from stumpwise.kernels.compiler import on_first_compile
from stumpwise.model.link import Link
with on_first_compile(lambda: print("compiled")):
    print(round(Link(np.zeros(2)).probabilities(np.zeros((1, 1)))[1, 0], 2))
"""

    def run():
        return subprocess.check_output(
            [sys.executable, "-B", "-c", script], cwd=tmp_path, text=True
        ).split()

    assert (run(), run()) == (["compiled", "0.5"], ["0.5"])
    callee = tmp_path / "stumpwise" / "kernels" / "numerics.py"
    callee.write_text(
        callee.read_text().replace("return (1.0 + 2.0 * odd", "return (3.0 + 2.0 * odd")
    )
    assert run() == ["compiled", "0.75"]


def test_the_threads_follow_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n) for n in (None, -1, -5, 3)] == [1, 1, 1, 3]


def fitted_scores(seed=0):
    X, y = blobs(20_000, seed=seed)
    return AdaBoostClassifier(n_estimators=10, max_depth=3, n_jobs=2).fit(X, y).predict_proba(X)


def test_many_threads_may_fit_at_once():
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(
            list(pool.map(fitted_scores, range(8))), list(map(fitted_scores, range(8)))
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_may_fit():
    expected = fitted_scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fitted_scores).get(120), expected)


def test_ctrl_c_ends_a_fit_and_leaves_the_earlier_model():
    X, y = blobs(50_000, flip_y=0.3)
    model = AdaBoostClassifier(n_estimators=2, max_depth=6, algorithm="gentle").fit(X, y)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start deaf to it.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=10**9).fit(X, y)
    assert len(model) == 2
