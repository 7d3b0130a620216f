"""Data and comparisons that many tests share."""

import contextlib

import numpy as np
import pytest
from sklearn.datasets import make_classification

from benchmarks.datasets import DATA

ALGORITHMS = ["SAMME", "SAMME.R", "M1", "discrete", "real", "gentle", "logit"]

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs the public tables; set STUMPWISE_DATA"
)
may_end_early = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(n_rows=400, n_classes=2, n_columns=8, seed=0, **options):
    return make_classification(
        n_rows, n_columns, n_informative=5, n_classes=n_classes, random_state=seed, **options
    )


def awkward_table(seed, n_rows, n_classes, has_gaps=True):
    """Columns that are smooth, tied, mostly zero, constant and heavy-tailed."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6))
    signal = X @ random.normal(size=6) + random.normal(size=n_rows)
    X[:, 1] = X[:, 1].round()
    X[:, 2] *= random.random(n_rows) < 0.3
    X[:, 3] = 7.0
    X[:, 4] = np.exp(8 * X[:, 4])
    X[:, 5] = X[:, 5].round(1)
    if has_gaps:
        X[random.random(X.shape) < [0.2, 0.1, 0, 0, 0, 0.5]] = np.nan
    return X, signal.argsort().argsort() * n_classes // n_rows


def assert_same_model(one, other, X, atol=1e-9):
    assert len(one) == len(other)
    np.testing.assert_allclose(one.raw_score(X), other.raw_score(X), rtol=1e-9, atol=atol)
    np.testing.assert_allclose(one.predict_proba(X), other.predict_proba(X), rtol=0, atol=1e-6)


FIXED = "--algorithm gentle --n-estimators 20 --learning-rate 0.3 --max-depth 2"


@contextlib.contextmanager
def local_client(n_workers):
    """Of a cluster of processes, which waits for a killed one however slowly it restarts."""
    import dask
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=n_workers, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def with_a_crowd(seed, n_rows, share, rate):
    """Nothing is known of that share of the rows."""
    random = np.random.default_rng(seed)
    X, is_blank = random.normal(size=(n_rows, 3)), random.random(n_rows) < share
    chances = np.where(is_blank, rate, 1 / (1 + np.exp(2 - 2 * X[:, 0])))
    X[is_blank] = np.nan
    return X, random.random(n_rows) < chances
