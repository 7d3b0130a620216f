import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import stumpwise
from benchmarks.accuracy import share_of_flips_found
from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressor
from stumpwise.inspection.steps import step_functions
from tests.reference.shapley import shapley
from tests.support import ALGORITHMS, awkward_table, blobs, may_end_early, needs_data


@may_end_early
@given(
    seed=st.integers(0, 10**6),
    algorithm=st.sampled_from(ALGORITHMS),
    n_classes=st.integers(2, 3),
    depth=st.sampled_from([1, 2, 7]),
)
def test_contributions_are_shapley_values(seed, algorithm, n_classes, depth):
    X, y = awkward_table(seed, 150, n_classes)
    X, weights = X[:, [0, 1, 2, 5]], np.random.default_rng(seed).random(150)
    model = AdaBoostClassifier(
        n_estimators=2, algorithm=algorithm, max_depth=depth, categorical_features=[1]
    ).fit(X, y, weights)
    found, boosted = model.contributions(X), model._boosted
    np.testing.assert_allclose(found.sum(axis=-1), model.decision_function(X), atol=1e-9)
    for row in (0, 149) if len(model) else ():
        expected = shapley(
            boosted.members,
            model._inputs(X)[0].array[row],
            lambda s: boosted.algorithm.decision(s, boosted.total_vote),
        )
        np.testing.assert_allclose(
            found[row], expected[0] if n_classes == 2 else expected, atol=1e-9
        )


def test_a_text_column_gets_the_sum_of_its_terms(customers):
    frame, y = customers
    model = AdaBoostClassifier(max_depth=2, text_features=["city"]).fit(frame, y)
    found = model.contributions(frame)
    assert (found.shape, np.abs(found[:, :-1]).mean(axis=0).argmax()) == ((600, 6), 2)
    np.testing.assert_allclose(found.sum(axis=1), model.decision_function(frame), atol=1e-12)


def test_what_has_no_contributions_says_why():
    X, y = blobs()
    for model, reason in (
        (AdaBoostRegressor(), "median"),
        (AdaBoostClassifier(GaussianNB(), n_estimators=2), "GaussianNB"),
    ):
        with pytest.raises(ValueError, match=reason):
            model.fit(X, y).contributions(X)
        assert "rounds of" in model.describe()


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "M1"])
def test_step_functions_are_the_whole_model(algorithm, n_classes):
    X, y = awkward_table(0, 500, n_classes)
    model = AdaBoostClassifier(algorithm=algorithm, categorical_features=[1]).fit(X, y)
    start, all_steps = step_functions(model._boosted.members, model._schema)
    total, encoded = start, model._inputs(X)[0].array
    for steps in all_steps:
        values = encoded[:, steps.feature]
        lines = values if steps.thresholds is None else steps.thresholds.searchsorted(values)
        total = total + steps.points[np.where(np.isnan(values), -1, lines).astype(int)]
    np.testing.assert_allclose(total.squeeze(), model.raw_score(X), atol=1e-9)


def test_the_printed_points_add_up_to_the_score():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 60, 500),
            "city": random.choice(["Oslo", "Lima"], 500),
            "note": random.choice(["paid late", "paid"], 500),
        }
    )
    y = np.where(
        (frame.age > 40) * 1 + (frame.city == "Oslo") + (frame.note == "paid") > 1, "yes", "no"
    )
    model = AdaBoostClassifier(n_estimators=12, algorithm="gentle", text_features="note").fit(
        frame, y
    )
    tables = {section.title: dict(section.table[1:]) for section in model.describe().sections[2:]}
    assert list(tables["age"]) == ["up to 40.5", "over 40.5", "missing"]
    lines = [
        tables["Points"]["start"],
        tables["age"]["over 40.5"],
        tables["city"]["Lima"],
        tables["note"]["any text"],
        tables["note"]['"late" in note'],
    ]
    row = pd.DataFrame({"age": [50], "city": ["Lima"], "note": ["paid late"]})
    assert sum(map(float, lines)) == pytest.approx(model.raw_score(row)[0], abs=3e-4)


def test_rules_are_in_the_users_terms():
    frame = pd.DataFrame(
        {
            "joined": pd.date_range("2020-01-01", periods=200, freq="2D"),
            "city": ["Oslo", "Lima"] * 100,
        }
    )
    y = np.where((frame.joined > "2020-02-01") & (frame.city == "Oslo"), "stays", "leaves")
    text = AdaBoostClassifier(max_depth=2).fit(frame, y).describe()
    assert re.search(r"city is (Oslo|not Lima); and joined is over 2020-01-31.*46.0%.*stays", text)
    assert "perfect" in text


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(),
        AdaBoostClassifierCV(max_rounds=6, max_depth=2),
        AdaBoostRegressor(n_estimators=3),
    ],
    ids=str,
)
def test_names_stay_text_in_a_terminal_and_a_notebook(model):
    X, y = blobs()
    text = model.fit(pd.DataFrame(X).add_prefix("<script>\x1b"), y).describe()
    assert ("<script>\\x1b" in text, repr(text), pickle.loads(pickle.dumps(text))) == (
        True,
        str(text),
        text,
    )
    assert "<script>" not in text._repr_html_()
    assert "&lt;script&gt;" in text._repr_html_()


@needs_data
@pytest.mark.parametrize("options", [{}, {"max_depth": 3}], ids=str)
@pytest.mark.parametrize("name", ["spambase", "pendigits", "breast_cancer_wisconsin"])
def test_flipped_labels_are_suspected(name, options):
    assert share_of_flips_found(name, 0, **options) >= 0.5


@may_end_early
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(max_depth=2),
        AdaBoostClassifier(GaussianNB(), n_estimators=2),
        AdaBoostRegressor(max_depth=1, n_estimators=3, random_state=0),
    ],
    ids=str,
)
def test_one_wrong_label_comes_first(model):
    X, y = np.linspace(-1, 1, 400)[:, None], np.arange(400) // 200
    y[17] = 1
    suspects = model.fit(X, y).suspect_rows(X, y)
    assert (suspects[0], sorted(suspects)) == (17, list(range(400)))


def near_thresholds(X, fitted):
    """Rows with a value at and around each split, in double and in single precision."""
    rows = []
    for tree in (each.tree_ for each in fitted):
        for feature, threshold in zip(tree.feature, tree.threshold, strict=True):
            for value in threshold * (1 + np.arange(-12, 13) * 2.0**-26) if feature >= 0 else ():
                for nearby in (np.nextafter(value, -np.inf), value, np.nextafter(value, np.inf)):
                    rows.append(
                        np.where(np.arange(X.shape[1]) == feature, nearby, X[len(rows) % len(X)])
                    )
    return np.array(rows)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    "tree", [{"max_depth": 1}, {"max_depth": 3}, {"max_leaf_nodes": 6}], ids=str
)
def test_a_converted_model_predicts_the_same(tree, n_classes, tmp_path):
    X, y = blobs(n_classes=n_classes or 2)
    if n_classes:
        fitted = ensemble.AdaBoostClassifier(DecisionTreeClassifier(**tree), n_estimators=10).fit(
            X, np.array(list("abcd"))[y]
        )
    else:
        fitted = ensemble.AdaBoostRegressor(DecisionTreeRegressor(**tree), n_estimators=10).fit(
            X, X[:, 0] + y
        )
    stumpwise.from_sklearn(fitted).save(tmp_path / "model.json")
    model, rows = stumpwise.load(tmp_path / "model.json"), near_thresholds(X, fitted)
    np.testing.assert_array_equal(model.predict(rows), fitted.predict(rows))
    np.testing.assert_allclose(model.feature_importances_, fitted.feature_importances_, atol=1e-12)
    assert "Converted" in model.describe()
    if n_classes:
        np.testing.assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows))
        np.testing.assert_allclose(
            model.contributions(X).sum(axis=-1), fitted.decision_function(X), atol=1e-12
        )


def test_a_converted_model_can_be_calibrated():
    X, y = blobs(3000, 3)
    fitted = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)).fit(
        X[:1000], y[:1000]
    )
    model = stumpwise.from_sklearn(fitted, X[1000:2000], y[1000:2000])
    assert model.predict_proba(X[2000:]).max(axis=1).mean() == pytest.approx(
        fitted.score(X[2000:], y[2000:]), abs=0.05
    )
    with pytest.raises(ValueError, match="not GaussianNB"):
        stumpwise.from_sklearn(ensemble.AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(X, y))


def test_extras_are_loaded_only_when_used_and_named_when_missing(monkeypatch):
    code = "import sys, stumpwise.plot, stumpwise.export\n"
    code += "print([*{'matplotlib', 'onnx', 'shap'} & set(sys.modules)])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    model = AdaBoostClassifier().fit(*blobs())
    for module, use, extra in (
        ("onnx", stumpwise.export.to_onnx, "onnx"),
        ("matplotlib.pyplot", stumpwise.plot.importances, "plot"),
    ):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=f"'{extra}' extra"):
            use(model)


@pytest.mark.parametrize("algorithm", ["real", "gentle", "logit"])
def test_late_rounds_on_noise_do_not_make_it_important(algorithm):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 5))
    y = (X[:, 0] > 0) ^ (random.random(5000) < 0.05)
    assert (
        AdaBoostClassifier(algorithm=algorithm, n_estimators=100).fit(X, y).feature_importances_[0]
        > 0.8
    )


def test_contributions_of_one_categorical_column_with_a_tree_per_class():
    X = np.arange(9000)[:, None] % 6
    model = AdaBoostClassifier(algorithm="gentle", n_estimators=3, categorical_features=[0]).fit(
        X, X[:, 0] % 3
    )
    np.testing.assert_allclose(
        model.contributions(X).sum(axis=-1), model.decision_function(X), atol=1e-12
    )
