"""Shapes and types of input that are far from the usual, and how soon a program starts."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from benchmarks import contenders as c
from benchmarks.measure import duration, seconds_of

_N = 50_000


def _table(n_rows=_N, n_columns=30, n_classes=2):
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=12,
        n_classes=n_classes,
        n_clusters_per_class=1 + (n_classes == 2),
        random_state=1,
    )
    return X.astype(np.float32), y


def _changed(change):
    X, y = _table()
    return change(X), y


def _in_order():
    X, y = _table()
    order = np.argsort(X[:, 0])
    X, y = X[order], y[order]
    X[:, 15:] = np.sort(X[:, 15:], axis=0)
    return X, y


def _strings(n_levels, n_columns):
    X, y = _table()
    frame, random = pd.DataFrame(X).rename(columns=str), np.random.default_rng(0)
    for name in frame.columns[:n_columns]:
        names = np.array([f"level {each}" for each in random.permutation(n_levels)], object)
        frame[name] = pd.Series(names[pd.qcut(frame[name], n_levels, labels=False)], dtype="str")
    return frame, y


_RANDOM = np.random.default_rng(0)
# What makes the data; rounds; depth; and the share of the rounds that scikit-learn is timed on.
SHAPES = {
    "50 rows": (partial(_table, 50), 100, 1, 1),
    "5 million rows": (partial(_table, 5_000_000, 16), 50, 1, 0.02),
    "200 x 20,000": (partial(_table, 200, 20_000), 100, 1, 0.05),
    "100 classes": (partial(_table, 20_000, 30, 100), 30, 3, 0.2),
    "5,000 categories": (partial(_strings, 5000, 3), 100, 1, 0.05),
    "90% missing": (
        partial(_changed, lambda X: np.where(_RANDOM.random(X.shape) < 0.9, np.nan, X)),
        100,
        1,
        0.1,
    ),
    "sorted columns": (_in_order, 100, 1, 0.05),
    "constant columns": (partial(_changed, lambda X: X * (np.arange(30) < 3)), 100, 1, 0.2),
    "tied columns": (partial(_changed, lambda X: (X > 3).astype(np.float32)), 100, 1, 0.2),
    "float64": (partial(_changed, lambda X: X.astype(float) * np.pi), 100, 1, 0.05),
    "integers": (partial(_changed, lambda X: (X * 1000).astype(int)), 100, 1, 0.05),
    "Fortran order": (partial(_changed, np.asfortranarray), 100, 1, 0.05),
    "frame of strings": (partial(_strings, 20, 30), 100, 1, 0.1),
    "5,000 rounds": (partial(_table, 5000), 5000, 1, 0.01),
    "depth 12": (_table, 30, 12, 0.07),
    "one thread": (_table, 100, 3, 0.03),
    "GridSearchCV(n_jobs=2)": (partial(_table, 10_000), 100, 1, 0.1),
}


def _least_seconds(call):
    times = [seconds_of(call), seconds_of(call)]  # The first may compile.
    while sum(times[1:]) < 0.4:
        times.append(seconds_of(call))
    return min(times)


def _timed(model, prepare, X, y, is_search):
    """Seconds to fit and to predict, each from the user's X; and the training accuracy."""
    if is_search:
        model = GridSearchCV(model, {"learning_rate": [0.2, 0.5]}, cv=3, n_jobs=2)
    time.sleep(0.1)  # The last contender's threads may still be spinning.
    fit = _least_seconds(lambda: model.fit(prepare(X), y))
    predict = _least_seconds(lambda: model.predict_proba(prepare(X)))
    return fit, predict, model.score(prepare(X[:_N]), y[:_N])


def _as_categories(X):
    return (
        X.astype(dict.fromkeys(X.select_dtypes("str"), "category"))
        if isinstance(X, pd.DataFrame)
        else X
    )


def _as_numbers(X):
    if isinstance(X, pd.DataFrame):
        X = _as_categories(X).apply(
            lambda column: column.cat.codes if column.dtype == "category" else column
        )
    return np.nan_to_num(X)


def _boosters(X, rounds, depth):
    """Those that take the input, each with what it needs done to it."""
    peers = {make.__name__: make(rounds, depth, 0.5) for make in c.GRADIENT_BOOSTERS}
    if isinstance(X, pd.DataFrame):
        peers["xgboost"].set_params(enable_categorical=True)
        peers["catboost"].set_params(
            cat_features=list(X.select_dtypes("str")), one_hot_max_size=255
        )
        if X.select_dtypes("str").nunique().max() > 255:
            del peers["sklearn_histogram"]
    return peers


def _shape_row(name, make_data, rounds, depth, share):
    (X, y), is_search = make_data(), name.startswith("Grid")
    timed = partial(_timed, X=X, y=y, is_search=is_search)
    exact = c.ours(rounds, depth).set_params(n_jobs=None if is_search else c.THREADS)
    binned = {"algorithm": "gentle", "learning_rate": 0.5, "max_bins": 255, "calibration": None}
    ours = timed(exact, lambda X: X), timed(exact.set_params(**binned), lambda X: X)
    plain = (
        np.array(timed(c.sklearn_adaboost(max(1, round(rounds * share)), depth), _as_numbers)[:2])
        / share
    )
    peers = _boosters(X, rounds, depth)
    for peer, model in peers.items():
        if is_search and peer != "sklearn_histogram":
            model.set_params(**{"thread_count" if peer == "catboost" else "n_jobs": 1})
    results = {peer: timed(model, _as_categories) for peer, model in peers.items()}
    fitter, predictor = (min(results, key=lambda peer: results[peer][index]) for index in (0, 1))
    return {
        "Shape": name,
        "Default fit": f"{duration(ours[0][0])}, {plain[0] / ours[0][0]:,.0f}x",
        "Its predict_proba": f"{duration(ours[0][1])}, {plain[1] / ours[0][1]:,.0f}x",
        "Gentle fit": f"{duration(ours[1][0])}, {results[fitter][0] / ours[1][0]:.1f}x {fitter}",
        "Its predict_proba ": f"{duration(ours[1][1])}, {results[predictor][1] / ours[1][1]:.1f}x "
        f"{predictor}",
        "Accuracy: gentle, peer": f"{ours[1][2]:.3f}, {results[fitter][2]:.3f}",
    }


def shapes():
    """Defaults against scikit-learn's AdaBoost, and binned "gentle" against the fastest booster."""
    wanted, threads = os.environ.get("SHAPES", ""), c.THREADS
    for name, shape in SHAPES.items():
        if any(each in name for each in wanted.split(";")):
            c.THREADS = 1 if name == "one thread" else threads
            with warnings.catch_warnings(action="ignore"), threadpool_limits(c.THREADS):
                yield _shape_row(name, *shape)
    c.THREADS = threads


_IRIS = """
from sklearn.datasets import load_iris
from {} import AdaBoostClassifier
X, y = load_iris(return_X_y=True)
AdaBoostClassifier().fit(X, y).predict(X)
"""


def start_up():
    """Whole processes: a script that imports, fits iris and predicts; and the command's help."""

    def seconds(*arguments, cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return seconds_of(
            partial(
                subprocess.run,
                [sys.executable, *arguments],
                check=True,
                capture_output=True,
                env=environment,
            )
        )

    peer, script = ("-c", _IRIS.format("sklearn.ensemble")), ("-c", _IRIS.format("stumpwise"))
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments, caches in (
            ("the script, first run", script, "abc"),
            ("the script, later runs", script, "a" * 7),
            ("stumpwise --help", ("-m", "stumpwise", "--help"), "aaa"),
        ):
            # In turns, since the machine's speed drifts.
            pairs = [
                [seconds(*each, cache=f"{folder}/{cache}") for each in (arguments, peer)]
                for cache in caches
            ]
            ours, theirs = np.median(pairs, axis=0)
            yield {
                "Work": name,
                "Ours": duration(ours),
                "scikit-learn's script": duration(theirs),
                "Ours over theirs": f"{ours / theirs:.2f}",
            }


GROUPS = [shapes, start_up]
