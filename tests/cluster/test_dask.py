import json
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression

import stumpwise
from stumpwise.dask import AdaBoostClassifier, AdaBoostRegressor
from tests.support import ALGORITHMS, awkward_table, blobs, may_end_early

pytestmark = [pytest.mark.usefixtures("client"), may_end_early]


def saved(model, folder):
    """The model's file, as a flat dict."""
    model.save(folder / "model.json")
    content = json.loads((folder / "model.json").read_text())["model"]
    return pd.json_normalize(content).iloc[0].to_dict()


def assert_identical(folder, X, y, weights=None, chunks=(300, 0, 1, 500), **settings):
    """Rows are sorted by class, so that partitions lack classes."""
    settings = {"n_estimators": 6, "max_bins": 255, "random_state": 0} | settings
    order = np.argsort(y, kind="stable")
    X, y, weights = X[order], y[order], None if weights is None else weights[order]
    chunks = (*chunks, len(y) - sum(chunks))
    spread = da.from_array(X, (chunks, -1)), da.from_array(y, (chunks,))
    found = AdaBoostClassifier(**settings).fit(
        *spread, None if weights is None else da.from_array(weights, 777)
    )
    expected = stumpwise.AdaBoostClassifier(**settings).fit(X, y, weights)
    assert saved(found, folder) == saved(expected, folder)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (3, 4)])
def test_every_algorithm_gives_the_model_of_one_machine(tmp_path, algorithm, n_classes, depth):
    assert_identical(
        tmp_path, *awkward_table(0, 1500, n_classes), algorithm=algorithm, max_depth=depth
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"subsample": 0.5, "max_depth": 3},
        {"subsample": "balanced", "algorithm": "gentle"},
        {"class_weight": "balanced", "algorithm": "logit", "max_depth": 2},
        {"class_weight": {0: 2, 1: 1, 2: 3}, "calibration": "sigmoid"},
        {"max_leaf_nodes": 9, "min_samples_leaf": 20, "max_features": 2},
        {"max_depth": 9, "algorithm": "real", "max_bins": 16, "learning_rate": 40.0},
        {"early_stopping": True, "n_estimators": 30, "n_iter_no_change": 2, "max_depth": 4},
        {"early_stopping": True, "costs": {0: {1: 5}}, "calibration": None},
        {"categorical_features": [1, 5], "max_depth": 2, "algorithm": "gentle"},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighting", ["none", "whole", "fractions"])
def test_every_setting_gives_it_too(tmp_path, settings, weighting):
    random = np.random.default_rng(0)
    weights = {
        "none": None,
        "whole": random.integers(0, 4, 1500),
        "fractions": random.exponential(3, 1500),
    }
    assert_identical(tmp_path, *awkward_table(1, 1500, 3), weights[weighting], **settings)


@pytest.mark.parametrize("settings", [{}, {"early_stopping": True, "max_depth": 3}], ids=str)
def test_a_table_beyond_the_samples_and_the_lists(tmp_path, settings):
    X, y = awkward_table(2, 90_000, 2)
    X[:, 3] += np.random.default_rng(0).random(len(y)) * (np.arange(len(y)) % 150 == 0)
    assert_identical(
        tmp_path, X, y, np.arange(len(y)) % 7 / 3, (30_000, 5), algorithm="gentle", **settings
    )


def test_frames_and_lazy_predictions(tmp_path, customers):
    X, y = customers[0], customers[1].astype(object)
    frame = dd.from_pandas(X.assign(y=y), npartitions=5)
    settings = {"algorithm": "gentle", "max_depth": 2, "max_bins": 255}
    model = AdaBoostClassifier(**settings).fit(frame.drop(columns="y"), frame.y)
    expected = stumpwise.AdaBoostClassifier(**settings).fit(X, y)
    assert saved(model, tmp_path) == saved(expected, tmp_path)
    assert saved(clone(model).fit(frame.drop(columns="y"), y), tmp_path) == saved(
        expected, tmp_path
    )
    some = frame[frame.joined > "2022-06-14"].drop(columns="y")
    for method in ("predict", "predict_proba", "decision_function", "contributions"):
        lazy = getattr(model, method)(some)
        assert isinstance(lazy, da.Array)
        np.testing.assert_array_equal(
            lazy.compute(), getattr(expected, method)(X[X.joined > "2022-06-14"])
        )
    assert model.score(frame.drop(columns="y"), frame.y) == pytest.approx(expected.score(X, y))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected.predict(X))
    with pytest.raises(ValueError, match="gather"):
        next(model.staged_predict(some))


def test_validation_rows_and_warm_starts(tmp_path):
    X, y = blobs(3000)
    settings = {"early_stopping": True, "max_bins": 255, "n_estimators": 15}
    spread = [da.from_array(each, 400) for each in (X[:2000], y[:2000], X[2000:], y[2000:])]
    model = AdaBoostClassifier(**settings).fit(*spread[:2], X_val=spread[2], y_val=spread[3])
    expected = stumpwise.AdaBoostClassifier(**settings).fit(
        X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:]
    )
    assert saved(model, tmp_path) == saved(expected, tmp_path)
    warm = AdaBoostClassifier(n_estimators=5, warm_start=True).fit(*spread[:2])
    warm.set_params(n_estimators=10).fit(*spread[:2])
    np.testing.assert_allclose(
        warm.raw_score(X), AdaBoostClassifier(n_estimators=10).fit(*spread[:2]).raw_score(X)
    )
    with pytest.raises(ValueError, match="same rows"):
        warm.set_params(n_estimators=12).fit(*spread[2:])


def test_the_regressor_is_as_accurate_and_ignores_the_partitions():
    X, y = make_friedman1(6000, noise=1, random_state=0)
    settings = {"max_depth": 5, "n_estimators": 30, "max_bins": 255, "random_state": 0}
    models = [
        AdaBoostRegressor(**settings).fit(da.from_array(X[:4000], (n, 3)), y[:4000])
        for n in (700, 4000)
    ]
    np.testing.assert_allclose(models[0].predict(X), models[1].predict(X))
    expected = (
        stumpwise.AdaBoostRegressor(**settings).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:])
    )
    found = models[0].score(da.from_array(X[4000:], 500), y[4000:])
    assert (
        found
        == pytest.approx(models[0].score(X[4000:], y[4000:]))
        == pytest.approx(expected, abs=0.015)
    )
    stopped = AdaBoostRegressor(**settings, early_stopping=True).fit(da.from_array(X, 900), y)
    assert len(stopped.history_["validation_score"]) == len(stopped)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"estimator": LogisticRegression(), "max_bins": None}, "estimator"),
        ({"max_bins": None}, "max_bins"),
        ({"text_features": [0]}, "text_features"),
        ({"scoring": "roc_auc"}, "scoring"),
        ({"threshold": {"recall": 0.9}}, "threshold"),
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(settings, name):
    with pytest.raises(ValueError, match=f"^{name}.* cannot be distributed"):
        AdaBoostClassifier(**settings).fit(da.ones((10, 2)), da.ones(10))


def test_bad_rows_are_named():
    frame = dd.from_pandas(pd.DataFrame({"x": range(6), "y": [0, 1, 0, 1, None, 1]}), npartitions=2)
    with pytest.raises(ValueError, match=r"partition 1: y has NaN .* row 1"):
        AdaBoostClassifier().fit(frame[["x"]], frame.y)
    with pytest.raises(ValueError, match="X has 6 rows and y has 5"):
        AdaBoostClassifier().fit(frame[["x"]], np.ones(5))


@pytest.mark.parametrize("source", ["parquet", "shuffled", "two partitionings"])
def test_rows_stay_beside_their_labels(tmp_path, source):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"a": random.normal(size=3000), "k": random.integers(50, size=3000)})
    frame = dd.from_pandas(rows.assign(y=np.where(rows.a > 0, "up", "down")), npartitions=8)
    if source == "parquet":
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    frame = frame.shuffle("k", shuffle_method="disk") if source == "shuffled" else frame
    y = frame.y.repartition(npartitions=3) if source == "two partitionings" else frame.y
    model = AdaBoostClassifier(n_estimators=3).fit(frame.drop(columns="y"), y)
    assert model.score(frame.drop(columns="y"), y) > 0.99
    assert model.predict(frame.drop(columns="y")).compute().shape == (3000,)


@pytest.mark.parametrize("algorithm", ["real", "R2"])
def test_shards_of_one_row_may_have_none_held_out_or_none_to_train_on(tmp_path, algorithm):
    X, y = awkward_table(3, 60, 3)
    if algorithm == "real":
        assert_identical(tmp_path, X, y, chunks=(1, 1), algorithm=algorithm, early_stopping=True)
    else:
        model = AdaBoostRegressor(early_stopping=True, n_estimators=4, random_state=0)
        assert model.fit(da.from_array(X, ((1, 1, 58), -1)), y).score(X, y) > 0


def test_durations_are_scored_in_seconds():
    X, seconds = make_friedman1(300, random_state=0)
    y, spread = (seconds * 1000).astype("timedelta64[ms]"), da.from_array(X, 100)
    model = AdaBoostRegressor(n_estimators=5, random_state=0).fit(spread, y)
    assert model.score(spread, y) == pytest.approx(model.score(X, seconds), abs=1e-3)


def test_natural_repeats_are_held_out_as_on_one_machine(tmp_path):
    random = np.random.default_rng(0)
    X = random.integers(3, size=(1500, 3)).astype(float)
    y = (random.random(1500) < (X[:, 0] + X[:, 1]) / 4) * 1
    assert_identical(tmp_path, X, y, early_stopping=True, calibration="sigmoid")
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    counts[0] = 0  # So that a shard has no rows.
    settings = {"chunks": (1, 20), "early_stopping": True, "calibration": "sigmoid"}
    assert_identical(tmp_path, rows[:, :3], rows[:, 3], counts, **settings)


def test_a_crowd_of_equal_rows_is_parted_as_on_one_machine(tmp_path):
    X, y = awkward_table(4, 1500, 3)
    X[::4] = 0
    assert_identical(tmp_path, X, y, early_stopping=True, calibration="sigmoid")
