"""The same model as scikit-learn's, and the places where it differs on purpose."""

import json
import os
import pickle
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_text, plot_tree
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks import datasets
from stumpwise import AdaBoostClassifier, AdaBoostRegressor, DecisionStump
from tests.reference import trees as naive
from tests.support import ALGORITHMS, blobs, may_end_early, needs_data


@may_end_early
@parametrize_with_checks(
    [
        *(AdaBoostClassifier(algorithm=name) for name in ALGORITHMS),
        AdaBoostClassifier(max_depth=3, max_bins=32),
        AdaBoostRegressor(),
        DecisionStump(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "tree",
    [{"max_depth": 1}, {"max_depth": 2, "criterion": "entropy", "min_samples_leaf": 0.02}],
    ids=str,
)
def test_the_whole_surface_matches(n_classes, tree):
    X, y = blobs(2000, n_classes, flip_y=0.2)
    X, weights = X.astype(np.float32), np.random.default_rng(0).random(2000)
    ours, theirs = (
        kind(DecisionTreeClassifier(**tree), n_estimators=15, learning_rate=0.7).fit(X, y, weights)
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    for name in (
        "estimator_weights_",
        "estimator_errors_",
        "feature_importances_",
        "classes_",
        "n_classes_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    for name in ("predict", "decision_function"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-10)
        staged = [list(getattr(model, f"staged_{name}")(X)) for model in (ours, theirs)]
        np.testing.assert_allclose(*staged, atol=1e-10)
    np.testing.assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    np.testing.assert_allclose(list(ours.staged_predict_proba(X))[-1], ours.predict_proba(X))
    assert ours.estimator_.get_params() == theirs.estimator_.get_params()
    for mine, their in zip(ours[::-2], theirs.estimators_[::-2], strict=True):
        np.testing.assert_allclose(mine.predict_proba(X), their.predict_proba(X), atol=1e-10)
        np.testing.assert_array_equal(mine.apply(X), their.apply(X))
        for name in (
            "children_left",
            "children_right",
            "feature",
            "threshold",
            "value",
            "impurity",
            "n_node_samples",
            "weighted_n_node_samples",
        ):
            np.testing.assert_allclose(
                getattr(mine.tree_, name), getattr(their.tree_, name), atol=1e-9
            )


def assert_tied(ours, theirs, X, amounts):
    """Two trees part only where their splits are equally good."""
    waiting = [(0, 0, np.arange(len(X)))]
    while waiting:
        mine, their, rows = waiting.pop()
        if ours.children_left[mine] < 0 or theirs.children_left[their] < 0:
            assert (
                min(ours.impurity[mine], theirs.impurity[their]) < 1e-9
                or ours.children_left[mine] == theirs.children_left[their]
            )
            continue
        one, other = (
            X[rows, tree.feature[node]] <= tree.threshold[node]
            for tree, node in ((ours, mine), (theirs, their))
        )
        if (one == other).all():
            waiting.append((ours.children_left[mine], theirs.children_left[their], rows[one]))
            waiting.append((ours.children_right[mine], theirs.children_right[their], rows[~one]))
        else:
            costs = [naive.split_cost("gini", amounts[rows], side) for side in (one, other)]
            assert costs[0] == pytest.approx(costs[1], abs=1e-12)


@needs_data
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("name", datasets.CLASSIFICATION)
def test_every_round_matches_on_real_tables_up_to_a_tie(name, depth):
    X, X_test, y, y_test = datasets.shuffled_split(name)
    X, y = X[:15_000], y[:15_000]
    ours = AdaBoostClassifier(n_estimators=40, max_depth=depth, calibration=None).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth), n_estimators=40, random_state=0
    ).fit(X, y)
    for index, weights in enumerate(ours.staged_sample_weights(X, y)):
        if weights.min() < 1e-9:
            break
        amounts = np.eye(y.max() + 1)[y] * weights[:, None]
        assert_tied(ours[index].tree_, theirs[index].tree_, X.astype(float), amounts)
        if (ours[index].predict(X) != theirs[index].predict(X)).any():
            break
        assert ours.estimator_weights_[index] == pytest.approx(
            theirs.estimator_weights_[index], abs=1e-8
        )
    errors = [1 - model.score(X_test, y_test) for model in (ours, theirs)]
    assert errors[0] <= errors[1] + 4 * np.sqrt(max(errors) / len(y_test))


@pytest.mark.skipif(
    "OLD_SKLEARN_PYTHON" not in os.environ, reason="needs a Python with scikit-learn 1.5.2"
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_samme_r_matches_the_last_scikit_learn_that_had_it(n_classes):
    X, y = blobs(3000, n_classes, flip_y=0.6)
    X = X.astype(np.float32)
    script = """
import pickle, sys
from sklearn.ensemble import AdaBoostClassifier
X, y = pickle.load(sys.stdin.buffer)
m = AdaBoostClassifier(algorithm="SAMME.R", n_estimators=12, learning_rate=0.2).fit(X, y)
for each in m.decision_function(X), m.estimator_errors_, m.estimator_weights_:
    print(each.tolist())
"""
    command = [os.environ["OLD_SKLEARN_PYTHON"], "-W", "ignore", "-c", script]
    lines = subprocess.check_output(
        command, input=pickle.dumps((X.tolist(), y.tolist()))
    ).splitlines()
    model = AdaBoostClassifier(algorithm="SAMME.R", n_estimators=12, learning_rate=0.2).fit(X, y)
    for ours, line in zip(
        (model.decision_function(X), model.estimator_errors_, model.estimator_weights_),
        lines,
        strict=True,
    ):
        np.testing.assert_allclose(ours, json.loads(line), atol=1e-8)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize("is_outside", [False, True])
def test_the_regressor_draws_the_same_bootstraps(loss, is_outside):
    from sklearn.linear_model import LinearRegression
    from sklearn.tree import DecisionTreeRegressor

    X, y = make_friedman1(3000, noise=1, random_state=0)
    X = X.astype(np.float32)
    learner = (
        LinearRegression()
        if is_outside
        else DecisionTreeRegressor(max_depth=3, min_samples_leaf=30)
    )
    ours, theirs = (
        kind(learner, n_estimators=12, loss=loss, learning_rate=0.8, random_state=3).fit(X, y)
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, atol=1e-6)
    np.testing.assert_allclose(
        list(ours.staged_predict(X)), list(theirs.staged_predict(X)), atol=1e-4
    )
    np.testing.assert_allclose(ours[3].predict(X), theirs[3].predict(X), atol=1e-4)
    if not is_outside:
        np.testing.assert_allclose(
            ours.feature_importances_, theirs.feature_importances_, atol=1e-8
        )


@needs_data
@pytest.mark.parametrize("name", datasets.REGRESSION)
def test_the_regressor_is_as_accurate_on_real_tables(name):
    X, X_test, y, y_test = datasets.shuffled_split(name)
    ours, theirs = (
        np.mean(
            [
                kind(random_state=seed).fit(X[:8000], y[:8000]).score(X_test, y_test)
                for seed in range(4)
            ]
        )
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert ours > theirs - 0.02


def test_it_works_in_a_pipeline_in_a_parallel_search():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(
        StandardScaler(), AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=10)
    )
    search = GridSearchCV(
        pipeline, {"adaboostclassifier__estimator__max_depth": [1, 2]}, n_jobs=2
    ).fit(X, y)
    assert search.best_score_ > 0.9
    for copy in (
        pickle.loads(pickle.dumps(search.best_estimator_)),
        clone(search.best_estimator_).fit(X, y),
    ):
        np.testing.assert_array_equal(copy.predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [AdaBoostClassifier(max_depth=2), AdaBoostClassifier(algorithm="logit"), AdaBoostRegressor()],
)
def test_members_can_be_drawn(model):
    first = model.fit(*blobs())[0]
    assert len(plot_tree(first, filled=True, ax=plt.subplots()[1])) >= first.tree_.node_count
    assert f"feature_{first.tree_.feature[0]} <=" in export_text(first)


def test_probabilities_are_not_squeezed():
    X, y = load_digits(return_X_y=True)
    model = AdaBoostClassifier(max_depth=3).fit(X[::2], y[::2])
    assert model.predict_proba(X[1::2]).max(axis=1).mean() == pytest.approx(
        model.score(X[1::2], y[1::2]), abs=0.07
    )


def test_a_rare_class_keeps_its_share():
    X, y = blobs(20_000, weights=[0.992], flip_y=0)
    assert AdaBoostClassifier().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(
        y.mean(), rel=0.15
    )


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize(
    "x",
    [
        1.7e9 + np.arange(5),
        1e-300 * np.arange(5),
        1 + 2.0**-52 * np.arange(5),
        [-np.inf, -1e308, 1e308, 1.7e308, np.inf],
        [-np.inf, -np.inf, -np.inf, 0, np.inf],
        [0, 1, 2, np.inf, np.inf],
        [0, 1, 2, np.nan, np.nan],
        [np.nan, np.nan, 0, 1, 2],
        1_700_000_000_000 + np.arange(5),
    ],
)
def test_one_stump_separates_values_at_any_scale(x, max_bins):
    X, y = np.array(x)[:, None], [0, 0, 0, 1, 1]
    assert AdaBoostClassifier(n_estimators=1, max_bins=max_bins).fit(X, y).predict(X).tolist() == y


def test_a_gap_that_training_never_saw_follows_the_heavier_side():
    model = AdaBoostClassifier().fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert model.predict([[np.nan]]) == [1]


def test_a_perfect_learner_gets_just_enough_to_win():
    X, y = np.arange(6)[:, None], [1, 0, 0, 0, 1, 0]
    model = AdaBoostClassifier(max_depth=2, n_estimators=5).fit(X, y)
    assert model.score(X, y) == 1
    np.testing.assert_allclose(model.estimator_weights_, [np.log(5), np.log(5), 0, 0, 0], rtol=1e-5)
    np.testing.assert_allclose(model.estimator_errors_, [1 / 6, 0, 1, 1, 1])
    assert "perfect" in model.stop_reason_


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_xor_gives_the_prior_and_says_what_to_change(algorithm):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.warns(UserWarning, match="class prior.*max_depth"):
        model = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), 0.5)
    assert AdaBoostClassifier(algorithm=algorithm, max_depth=2).fit(X, y).score(X, y) == 1


def test_m1_points_to_samme():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(UserWarning, match="SAMME"):
        model = AdaBoostClassifier(algorithm="M1").fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y) / len(y))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_class_is_always_predicted(algorithm):
    model = AdaBoostClassifier(algorithm=algorithm).fit([[0], [1], [2]], ["a", "a", "b"], [1, 2, 0])
    assert (model.predict([[5]]).tolist(), model.predict_proba([[5]]).tolist()) == (["a"], [[1.0]])


def test_base_estimator_is_estimator():
    X, y = blobs()
    old, new = (
        AdaBoostClassifier(**{name: DecisionTreeClassifier(max_depth=2)}).fit(X, y)
        for name in ("base_estimator", "estimator")
    )
    np.testing.assert_array_equal(old.predict_proba(X), new.predict_proba(X))


def test_a_regressor_with_nothing_to_learn_stays_finite():
    with pytest.warns(UserWarning, match="whole model"):
        model = AdaBoostRegressor(random_state=0).fit(np.ones((20, 1)), [0, 1] * 10)
    assert 0 < model.predict([[1]])[0] < 1
    assert (model.feature_importances_.tolist(), model.estimator_weights_[0]) == ([0], 1)


def test_verbose_counts_the_rounds_and_then_the_pilots(capsys):
    AdaBoostClassifier(n_estimators=20).fit(*blobs())
    assert capsys.readouterr() == ("", "")
    AdaBoostClassifier(n_estimators=20, calibration="temperature", verbose=True).fit(*blobs())
    assert "Calibrating: 100%" in capsys.readouterr().err
