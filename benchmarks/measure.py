"""Times one contender, in a process of its own so that no other's threads or memory count."""

import dataclasses
import json
import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import psutil

_ENOUGH_SECONDS = 1.0
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@dataclasses.dataclass
class Entry:
    """`make()` gives the model. A slow one runs a `share` of the rounds, and is scaled up."""

    name: str
    make: object
    share: float = 1.0
    python: str = sys.executable
    has_avx512: bool = True


def run(entry, data, predicted_rows=None):
    """Return the median seconds, the test score and the peak bytes beyond the input."""
    job = pickle.dumps((entry.make, data, predicted_rows))
    command = [entry.python, "-W", "ignore", "-m", "benchmarks.measure"]
    environment = os.environ | ({} if entry.has_avx512 else WITHOUT_AVX512)
    done = subprocess.run(command, input=job, stdout=subprocess.PIPE, check=True, env=environment)
    seconds, score, peak = json.loads(done.stdout.splitlines()[-1])
    return seconds / entry.share, score, peak


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:,.{2 if seconds < 100 else 0}f} s"
    return f"{seconds * 1e3:.3g} ms"


def _seconds_and_peak(call):
    process, finished = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch():
        while not finished.wait(0.01):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    seconds = seconds_of(call)
    seen.append(process.memory_info().rss)
    finished.set()
    watcher.join()
    return seconds, max(seen) - seen[0]


def _measure(make, data, predicted_rows):
    X, X_test, y, y_test = data
    few = np.unique(y, return_index=True)[1].tolist() + list(range(100))
    make().fit(X[few], y[few]).predict(X_test[:1])
    model = make()

    def call():
        return model.predict_proba(rows) if predicted_rows else model.fit(X, y)

    if predicted_rows:
        rows = X_test[:predicted_rows]
        model.fit(X, y).predict_proba(rows)
    first, peak = _seconds_and_peak(call)
    has_compiled = type(model).__module__.startswith("stumpwise")  # Perhaps, for a larger table.
    times, spent = [], first
    while spent < _ENOUGH_SECONDS or (first < 2 and len(times) < 3) or (has_compiled and not times):
        times.append(seconds_of(call))
        spent += times[-1]
    return float(np.median(times or [first])), float(model.score(X_test, y_test)), peak


if __name__ == "__main__":
    print(json.dumps(_measure(*pickle.load(sys.stdin.buffer))))
