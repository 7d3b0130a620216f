"""Training on Dask beside XGBoost and LightGBM; and streaming on one machine."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from functools import partial
from unittest import mock

import dask.array as da
import numpy as np
import polars as pl
import psutil

from benchmarks import datasets
from benchmarks.measure import duration, seconds_of

_ROWS, _COLUMNS, _PARTITION_ROWS = 5_000_000, 30, 250_000


@contextlib.contextmanager
def _peak_memory(processes):
    """Yields a list that, afterwards, holds each process's greatest resident bytes."""
    peaks, finished = [0] * len(processes), threading.Event()

    def watch():
        while not finished.wait(0.05):
            with contextlib.suppress(psutil.Error):
                peaks[:] = map(max, peaks, (each.memory_info().rss for each in processes))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        finished.set()
        watcher.join()


def _contenders(n_rounds, depth):
    from lightgbm.dask import DaskLGBMClassifier
    from xgboost.dask import DaskXGBClassifier

    from stumpwise.dask import AdaBoostClassifier

    shared = {"n_estimators": n_rounds, "max_depth": depth, "learning_rate": 0.5}
    return {
        "ours": partial(AdaBoostClassifier, algorithm="gentle", calibration=None, **shared),
        "xgboost": partial(DaskXGBClassifier, tree_method="hist", verbosity=0, **shared),
        "lightgbm": partial(DaskLGBMClassifier, num_leaves=2**depth, verbose=-1, **shared),
    }


@contextlib.contextmanager
def _cluster(X, y):
    """A fresh one for each contender, with the rows already on its two workers."""
    from distributed import Client, LocalCluster, wait

    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    # A LocalCluster sets OMP_NUM_THREADS here too, which would slow every later benchmark.
    with (
        mock.patch.dict(os.environ),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        workers, starts = list(client.nthreads()), range(0, len(y), _PARTITION_ROWS)

        def spread(array):
            parts = [array[start : start + _PARTITION_ROWS] for start in starts]
            futures = [
                client.scatter(part, [workers[i % 2]], hash=False) for i, part in enumerate(parts)
            ]
            return da.concatenate(
                [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(futures, parts, strict=True)]
            )

        data = client.persist([spread(X), spread(y)])
        wait(data)
        yield client, data


def dask_training():
    """5 million x 30 on a LocalCluster of two workers with one thread each."""
    X, X_test, y, y_test = datasets.synthetic(_ROWS, _COLUMNS)
    times = {}
    for n_rounds, depth in ((200, 1), (100, 6)):
        for name, make in _contenders(n_rounds, depth).items():
            with warnings.catch_warnings(action="ignore"), _cluster(X, y) as (client, data):
                make(n_estimators=2).fit(*(each.blocks[:2] for each in data))
                workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
                before, model = max(each.memory_info().rss for each in workers), make()
                with _peak_memory(workers) as peaks:
                    seconds = seconds_of(partial(model.fit, *data))
                predicted = model.predict(da.from_array(X_test, (_PARTITION_ROWS, -1))).compute()
            times[name] = seconds
            yield {
                "Work": f"{n_rounds} x depth {depth}",
                "Library": name,
                "Time": duration(seconds),
                "Over ours": f"{seconds / times['ours']:.1f}x",
                "Accuracy": f"{np.mean(predicted == y_test):.3f}",
                "Worker MB: before, peak": f"{before / 1e6:,.0f}, {max(peaks) / 1e6:,.0f}",
            }


def dask_rounds():
    """What one round costs on that cluster: the difference between a long fit and a short one."""
    from stumpwise.dask.cluster import Cluster

    X, _, y, _ = datasets.synthetic(_ROWS, _COLUMNS)
    exchange, traffic = Cluster._exchange, []

    def counted(self, actors, workers, message):
        replies = exchange(self, actors, workers, message)
        traffic.append((time.perf_counter(), len(message), len(replies[0])))
        return replies

    def per_round(data, depth, n_rounds=60):
        totals = []
        for n in (2, 10, 10 + n_rounds):
            traffic.clear()
            _contenders(n, depth)["ours"]().fit(*data)
            times, sent, received = np.array(traffic).T
            totals.append([np.ptp(times), len(times), sent.sum(), received.sum()])
        return np.subtract(totals[2], totals[1]) / n_rounds

    Cluster._exchange = counted
    try:
        with _cluster(X, y) as (_, data):
            few = [each[:: _ROWS // 20_000].persist() for each in data]
            for depth in (1, 6):
                seconds, trips, sent, received = per_round(data, depth)
                fixed = per_round(few, depth)[0]
                yield {
                    "Depth": str(depth),
                    "Round": duration(seconds),
                    "Of which fixed": duration(fixed),
                    "Work per row": f"{(seconds - fixed) / (_ROWS / 2) * 1e9:.1f} ns",
                    "Round trips": f"{trips:.1f}",
                    "KB to, from each worker": f"{sent / 1e3:,.1f}, {received / 1e3:,.0f}",
                }
    finally:
        Cluster._exchange = exchange


def _run(command, folder):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "stumpwise", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    with _peak_memory([psutil.Process(process.pid)]) as peaks:
        if process.wait():
            raise RuntimeError(f"stumpwise {command} failed")
    return {
        "Time": duration(time.perf_counter() - started),
        "Peak memory": f"{peaks[0] / 1e9:.2f} GB",
    }


def streaming():
    """The command line on 20 million x 30, in 20 files; 50 "gentle" trees of depth 3."""
    X, _, y, _ = datasets.synthetic(1_000_000, _COLUMNS, 1)
    random, settings = (
        np.random.default_rng(0),
        "--algorithm gentle --n-estimators 50 --max-depth 3 --learning-rate 0.5",
    )
    for kind in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as folder:
            os.mkdir(f"{folder}/data")
            for index in range(20):
                frame = pl.DataFrame(X + random.normal(0, 0.1, X.shape)).with_columns(y=y)
                write = (
                    frame.write_parquet
                    if kind == "parquet"
                    else partial(frame.write_csv, float_precision=4)
                )
                write(f"{folder}/data/{index:02}.{kind}")
            for command, data in (
                (f"train data --target y -o model.json {settings}", "20 million rows"),
                ("predict model.json data -o out.csv", "20 million rows"),
                (f"predict model.json data/00.{kind} -o out.csv", "1 million rows"),
            ):
                yield {"Work": f"{command.split()[0]}, {data} of {kind}", **_run(command, folder)}


GROUPS = [dask_training, dask_rounds, streaming]
