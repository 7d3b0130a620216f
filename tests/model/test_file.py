import copy
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressor, ModelFileError
from stumpwise.model.file import write_document
from tests.support import ALGORITHMS, blobs, may_end_early

SAVED = Path(__file__).with_name("saved")


def reloaded(model, folder):
    model.save(folder / "model.json")
    return stumpwise.load(folder / "model.json")


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        *(AdaBoostClassifier(algorithm=name, max_depth=3, n_estimators=8) for name in ALGORITHMS),
        AdaBoostClassifier(text_features=["city"], early_stopping=True, class_weight={"stays": 3}),
        AdaBoostClassifier(costs={"leaves": {"stays": 9}}, calibration="sigmoid"),
        AdaBoostClassifierCV(max_rounds=12),
    ],
    ids=str,
)
def test_a_loaded_model_is_whole(model, n_classes, customers, tmp_path):
    X, y = customers
    y = np.where((X.age > 70) & (n_classes == 3), "retires", y)
    loaded = reloaded(model.fit(X, y), tmp_path)
    assert (type(loaded), loaded.get_params(), loaded.stop_reason_) == (
        type(model),
        model.get_params(),
        model.stop_reason_,
    )
    for method in ("predict", "predict_proba", "decision_function"):
        np.testing.assert_array_equal(
            getattr(loaded, method)(X), getattr(model, method)(X), strict=True
        )
    for name in (
        "classes_",
        "feature_names_in_",
        "feature_importances_",
        "estimator_weights_",
        "history_",
    ):
        np.testing.assert_equal(getattr(loaded, name), getattr(model, name))
    np.testing.assert_equal(
        vars(loaded._boosted.members.rounds(0, 3)), vars(model._boosted.members.rounds(0, 3))
    )
    assert getattr(loaded, "cv_results_", None) == getattr(model, "cv_results_", None)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 2**62],
        [1.0, 2.0],
        ["007", "7"],
        np.array([3, 4], np.uint8),
        np.array(["a", "é"], object),
    ],
    ids=str,
)
def test_labels_keep_their_type(labels, tmp_path):
    X, y = blobs()
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=3).fit(
        X, np.asarray(labels)[y]
    )
    loaded = reloaded(model, tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.estimator.get_params() == model.estimator.get_params()


@may_end_early
def test_infinite_thresholds_and_models_without_rounds_are_strict_json(tmp_path):
    for X in ([[0], [1], [np.nan], [np.nan]], [[0], [0], [0], [0]]):
        model = AdaBoostClassifier().fit(X, [0, 0, 1, 1])
        np.testing.assert_array_equal(
            reloaded(model, tmp_path).predict_proba(X), model.predict_proba(X)
        )
        json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)


def test_a_regressor_loads(customers, tmp_path):
    X = customers[0].drop(columns="balance")
    model = AdaBoostRegressor(n_estimators=8, random_state=0).fit(X, customers[0].balance)
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict(X), model.predict(X))


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_files_of_every_released_format_open(name):
    rows = pd.read_csv(SAVED / "rows.csv")
    model = stumpwise.load(SAVED / f"{name}.json")
    X = (
        rows[model.feature_names_in_]
        if name != "v1-plain"
        else rows.select_dtypes(float).iloc[:, : model.n_features_in_].to_numpy()
    )
    found = model.predict(X) if "regressor" in name else model.predict_proba(X)[:, 0]
    np.testing.assert_allclose(found, rows[name], rtol=1e-12)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[" * 10**6, "damaged"),
        (lambda text: '{"a": 1}', "not a Stumpwise model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer Stumpwise"),
        (lambda text: text.replace('"threshold":[', '"threshold":[1'), "damaged"),
        (lambda text: text.replace("Oslo", "Osla"), "checksum"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    (tmp_path / "model.json").write_text(damage((SAVED / "v1-classifier.json").read_text()))
    with pytest.raises(ModelFileError, match=message):
        stumpwise.load(tmp_path / "model.json")


@settings(max_examples=600)
@given(data=st.data())
def test_a_forged_file_is_refused_or_sound(data, tmp_path):
    content = holder = json.loads((SAVED / "v1-classifier.json").read_text())["model"]
    key = data.draw(st.sampled_from(["trees", "trees", "columns", "classes", "boosting"]))
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 9)):
        holder = holder[key]
        key = data.draw(
            st.sampled_from(sorted(holder) if isinstance(holder, dict) else range(len(holder)))
        )
    holder[key] = copy.copy(
        data.draw(
            st.sampled_from(
                [-1, 0, 1, 2, 7, 300, 2**31, -(2**31), 2**70, 0.5, "x", None, [], {}, [[1]]]
            )
        )
    )
    write_document(content, tmp_path / "model.json")
    try:
        model = stumpwise.load(tmp_path / "model.json")
    except ModelFileError:
        return
    X = pd.concat([pd.read_csv(SAVED / "rows.csv")[model.feature_names_in_]] * 200)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("attributes", "stop_reason_", None),
        ("boosting", "n_rounds_asked", 2**70),
        ("classes", "temperature", -1e308),
        ("parameters", "n_jobs", "x"),
        ("notes", "roles", [["a"]]),
        ("notes", "baseline", 99),
        (None, "column_names", ["a", "a", "b"]),
        ("notes", "held_out", {"accuracy": 1}),
    ],
)
def test_forgeries_that_fuzzing_found(tmp_path, part, key, value):
    content = json.loads((SAVED / "v1-classifier.json").read_text())["model"]
    content.get(part, content)[key] = value
    write_document(content, tmp_path / "model.json")
    with pytest.raises(ModelFileError):
        stumpwise.load(tmp_path / "model.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        AdaBoostClassifier(n_estimators=2).fit(*blobs()).save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
