"""Probabilities, early stopping, rare classes and unequal mistakes."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, precision_score, recall_score, roc_auc_score

from benchmarks import datasets
from benchmarks.accuracy import calibration_losses
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.boosting.heldout import Outputs
from stumpwise.boosting.temperature import fit_link
from stumpwise.model.link import Link
from tests.support import ALGORITHMS, blobs, may_end_early, needs_data


def halves(n_rows=12_000, **options):
    X, y = blobs(n_rows, **options)
    return X[::2], y[::2], X[1::2], y[1::2]


@pytest.mark.parametrize("with_offsets", [False, True])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_newton_finds_the_least_softened_loss(n_classes, scale, with_offsets):
    random = np.random.default_rng(0)
    y, weights = random.integers(n_classes, size=500), random.random(500)
    logits = (
        random.normal(size=(n_classes, 500))
        + np.eye(n_classes)[y].T
        + np.arange(n_classes)[:, None]
    )
    logits -= logits.mean(axis=0)
    targets = np.eye(n_classes)[y].T * (1 - 1 / 502) + 1 / 502 / n_classes

    def loss(point):
        return (
            -(
                targets
                * log_softmax(point[0] * logits + point[1:, None] * with_offsets, axis=0)
                @ weights
            ).sum()
            / weights.sum()
        )

    link, found = fit_link(
        Link(np.zeros(n_classes)),
        Outputs.of(scale * logits[n_classes == 2 :], y, weights),
        500,
        with_offsets,
    )
    least = minimize(loss, np.ones(1 + n_classes)).fun
    assert (found, loss(np.array([link.temperature * scale, *link.offsets]))) == pytest.approx(
        (least, least), abs=1e-7
    )


def test_pooling_many_rows_leaves_the_temperature_as_it_was():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    scores, link = (random.standard_t(3, 1000) + y)[None], Link(np.zeros(2))
    few, many = (
        fit_link(link, Outputs.of(scores.repeat(n, axis=1), y.repeat(n)), 1000)[0] for n in (1, 50)
    )
    assert many.temperature == pytest.approx(few.temperature, rel=1e-5)


@needs_data
@pytest.mark.parametrize("depth", [1, 6])
@pytest.mark.parametrize("name", datasets.CLASSIFICATION)
def test_probabilities_are_near_the_best_temperatures(name, depth):
    ours, best = np.mean([calibration_losses(name, depth, seed) for seed in range(5)], axis=0)
    assert ours <= 1.15 * best + 0.03


@pytest.mark.parametrize("calibration", ["auto", "temperature", "sigmoid"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_model_that_memorises_is_not_overconfident(algorithm, calibration):
    X, y, X_test, y_test = halves(2000, flip_y=0.3)
    model = AdaBoostClassifier(algorithm=algorithm, max_depth=6, calibration=calibration).fit(
        X, y, np.full(len(y), 1000)
    )
    probabilities = model.predict_proba(X_test)
    assert model.score(X, y) > 0.99
    assert probabilities.max(axis=1).mean() < model.score(X_test, y_test) + 0.04
    assert log_loss(y_test, probabilities) < 0.9 * np.log(2)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X_test))


def test_a_few_patterns_seen_often_are_trusted():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    y = X[:, 0] ^ X[:, 1]
    assert log_loss(y, AdaBoostClassifier(max_depth=2).fit(X, y).predict_proba(X)) < 0.01


def test_without_calibration_the_link_is_plain():
    X, y = blobs()
    model = AdaBoostClassifier(calibration=None).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(2 * model.raw_score(X)))


@pytest.mark.parametrize("algorithm", ["SAMME", "real", "logit"])
@pytest.mark.parametrize(
    "balancing",
    [{"class_weight": "balanced"}, {"class_weight": {1: 30}}, {"subsample": "balanced"}],
    ids=str,
)
def test_balancing_raises_recall_and_keeps_probabilities_true(balancing, algorithm):
    X, y, X_test, y_test = halves(30_000, weights=[0.975], flip_y=0)
    plain, balanced = (
        AdaBoostClassifier(algorithm=algorithm, random_state=0, **each).fit(X, y)
        for each in ({}, balancing)
    )
    assert (
        recall_score(y_test, balanced.predict(X_test))
        > recall_score(y_test, plain.predict(X_test)) + 0.2
    )
    assert balanced.predict_proba(X_test)[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)


def test_rusboost_redraws_a_bad_draw():
    X, y = blobs(2000, weights=[0.99], flip_y=0)
    assert len(AdaBoostClassifier(subsample="balanced", random_state=0).fit(X, y)) == 50


def test_costs_pick_the_least_expected_cost():
    X, y = blobs(n_classes=3)
    labels, table = np.array(["c", "a", "b"])[y], np.array([[0, 1, 9], [1, 0, 1], [4, 1, 0]])
    by_label = pd.DataFrame(table, list("abc"), list("abc")).iloc[::-1, ::-1]
    for costs in (table, {"a": {"c": 9}, "c": {"a": 4}}, by_label):
        model = AdaBoostClassifier(costs=costs).fit(X, labels)
        np.testing.assert_array_equal(
            model.predict(X), model.classes_[(model.predict_proba(X) @ table).argmin(axis=1)]
        )


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("depth", [1, 6])
@pytest.mark.parametrize(
    ("name", "metric", "wanted"),
    [("recall", recall_score, 0.97), ("precision", precision_score, 0.9)],
)
def test_a_required_rate_holds_on_new_rows(name, metric, wanted, depth, pos_label):
    X, y, X_test, y_test = halves(flip_y=0.1)
    model = AdaBoostClassifier(max_depth=depth, threshold={name: wanted}, pos_label=pos_label).fit(
        X, y
    )
    predictions = model.predict(X_test)
    assert metric(y_test, predictions, pos_label=pos_label) == pytest.approx(wanted, abs=0.025)
    np.testing.assert_array_equal(
        predictions == pos_label, model.predict_proba(X_test)[:, pos_label] >= model.threshold_
    )
    assert model.threshold_n_positives_ >= 1000


def test_a_requirement_that_cannot_be_trusted_or_met_says_so():
    X, y = blobs(400, weights=[0.97], flip_y=0)
    with pytest.warns(UserWarning, match=f"only {y.sum()} held-out positives"):
        AdaBoostClassifier(threshold={"recall": 0.95}).fit(X, y)
    with pytest.raises(ValueError, match="the best is"):
        AdaBoostClassifier(threshold={"precision": 0.99}).fit(X[:, :1] > 0, np.arange(400) % 3 == 0)


def test_early_stopping_keeps_the_best_round_on_the_users_rows():
    X, y, X_val, y_val = halves(1500, flip_y=0.4)
    options = {"n_estimators": 300, "algorithm": "gentle", "max_depth": 3, "learning_rate": 0.3}
    whole = AdaBoostClassifier(**options).fit(X, y)
    curve = [roc_auc_score(y_val, scores) for scores in whole.staged_raw_score(X_val)]
    model = AdaBoostClassifier(
        early_stopping=True, scoring="roc_auc", n_iter_no_change=25, **options
    )
    n = len(model.fit(X, y, X_val=X_val, y_val=y_val))
    assert n == np.argmax(curve[: n + 25]) + 1 < 100
    np.testing.assert_allclose(model.history_["validation_score"], curve[:n])
    np.testing.assert_allclose(
        model.raw_score(X), list(whole.staged_raw_score(X))[n - 1], atol=1e-12
    )
    assert f"best at round {n}" in model.stop_reason_


@pytest.mark.parametrize("settings", [{"costs": [[0, 1], [2, 0]]}, {"scoring": "accuracy"}])
def test_early_stopping_outlasts_a_score_that_stands_still(settings):
    """Until several columns have been used, no row is likely enough to be called positive."""
    X = np.random.default_rng(0).integers(2, size=(30_000, 14)).astype(float)
    X, y = np.c_[X, np.arange(len(X)) % 101], X.sum(axis=1) >= 11
    model = AdaBoostClassifier(algorithm="logit", learning_rate=0.3, n_estimators=600, **settings)
    model.set_params(early_stopping=True, n_iter_no_change=3).fit(X, y)
    assert model.predict(X)[y].mean() > 0.8


def test_early_stopping_holds_out_its_own_rows():
    X, y = blobs(2000, flip_y=0.3)
    model = AdaBoostClassifier(
        n_estimators=10**6, early_stopping=True, validation_fraction=0.25
    ).fit(X, y)
    assert (model[0].tree_.n_node_samples[0], len(model) < 500) == (1500, True)
    with pytest.raises(ValueError, match="early_stopping=True"):
        AdaBoostClassifier().fit(X, y, X_val=X, y_val=y)


def test_a_scoring_function_gets_the_held_out_rows():
    X, y = make_friedman1(500, random_state=0)

    def scoring(model, X_held, y_held):
        assert set(zip(X_held[:, 0], y_held, strict=True)) < set(zip(X[:, 0], y, strict=True))
        return -np.abs(model.predict(X_held) - y_held).mean()

    model = AdaBoostRegressor(early_stopping=True, scoring=scoring, random_state=0).fit(X, y)
    assert model.history_["validation_score"].argmax() == len(model) - 1


@may_end_early
def test_early_stopping_spares_the_regressor_its_climb():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (1300, 1))
    y = 3 * x[:, 0] + random.exponential(size=1300) ** 1.5
    options = {"loss": "exponential", "n_estimators": 200, "random_state": 0}
    plain = AdaBoostRegressor(**options).fit(x[:300], y[:300])
    stopped = AdaBoostRegressor(early_stopping=True, **options).fit(
        x[:300], y[:300], X_val=x[300:], y_val=y[300:]
    )
    errors = [np.abs(model.predict(x[:300]) - y[:300]).mean() for model in (plain, stopped)]
    assert errors[1] < 0.85 * errors[0]


def test_a_precision_met_by_a_few_lucky_rows_is_not_trusted():
    random = np.random.RandomState(6)
    X = random.randn(22_000, 5)
    y = random.rand(22_000) < expit(0.5 * X[:, 0] - 2)
    with pytest.warns(UserWarning, match="held-out rows above it: too few"):
        AdaBoostClassifier(threshold={"precision": 0.8}).fit(X[:2000], y[:2000])
