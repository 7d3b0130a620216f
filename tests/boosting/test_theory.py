import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, DecisionStump
from tests.reference.trees import triangular_stump
from tests.support import ALGORITHMS, awkward_table, blobs, may_end_early

EXPONENTIAL = [name for name in ALGORITHMS if name != "logit"]
seeds, depths = st.integers(0, 10**6), st.integers(1, 2)


def weighted_table(seed, n_classes=2):
    X, y = awkward_table(seed, 200, n_classes)
    weights = np.random.default_rng(seed).random(200) + 0.1
    return X, y, weights / weights.sum()


@given(
    seed=seeds,
    algorithm=st.sampled_from(EXPONENTIAL),
    rate=st.sampled_from([0.1, 0.5, 1]),
    depth=depths,
)
def test_the_loss_is_the_product_of_normalizers_and_bounds_the_error(seed, algorithm, rate, depth):
    X, y, weights = weighted_table(seed)
    model = AdaBoostClassifier(
        n_estimators=15, algorithm=algorithm, learning_rate=rate, max_depth=depth
    )
    history = model.fit(X, y, weights).history_
    scores = np.array(list(model.staged_raw_score(X)))
    np.testing.assert_allclose(history["loss"], np.exp(-(2 * y - 1) * scores) @ weights, rtol=1e-7)
    np.testing.assert_allclose(history["product_bound"], history["normalizer"].cumprod())
    np.testing.assert_allclose(history["training_error"], ((scores > 0) != y) @ weights, atol=1e-12)
    np.testing.assert_allclose(history["edge"], 0.5 - history["error"])
    assert (history["normalizer"] <= 1 + 1e-12).all()
    assert (history["training_error"] <= history["product_bound"] + 1e-12).all()


@given(seed=seeds, depth=depths)
def test_a_discrete_round_leaves_its_learner_at_one_half(seed, depth):
    X, y, weights = weighted_table(seed)
    model = AdaBoostClassifier(n_estimators=12, algorithm="discrete", max_depth=depth).fit(
        X, y, weights
    )
    seen, history = list(model.staged_sample_weights(X, y, weights)), model.history_
    np.testing.assert_allclose(seen[0], weights)
    for learner, error, before, after in zip(model, history["error"], seen, seen[1:], strict=False):
        wrong = learner.predict(X) != y
        assert (before @ wrong, after @ wrong) == pytest.approx((error, 0.5))
    np.testing.assert_allclose(history["edge_bound"], np.exp(-2 * np.cumsum(history["edge"] ** 2)))
    assert (history["product_bound"] <= history["edge_bound"] + 1e-12).all()


@given(seed=seeds, depth=depths, criterion=st.sampled_from(["gini", "error"]))
def test_the_voting_algorithms_agree_on_two_classes(seed, depth, criterion):
    X, y, weights = weighted_table(seed)
    discrete, m1, samme = (
        AdaBoostClassifier(
            n_estimators=12, algorithm=name, max_depth=depth, criterion=criterion
        ).fit(X, y, weights)
        for name in ("discrete", "m1", "samme")
    )
    for other in (m1, samme):
        np.testing.assert_allclose(other.estimator_weights_, 2 * discrete.estimator_weights_)
        np.testing.assert_allclose(other.raw_score(X), discrete.raw_score(X), atol=1e-12)
    error, alpha = samme.history_["error"], samme.history_["alpha"]
    np.testing.assert_allclose(
        samme.history_["normalizer"], (1 - error) * np.exp(-alpha / 2) + error * np.exp(alpha / 2)
    )


@given(seed=seeds, n_classes=st.integers(2, 4))
def test_a_margin_is_the_lead_over_the_total_vote(seed, n_classes):
    X, y, _ = weighted_table(seed, n_classes)
    model = AdaBoostClassifier(n_estimators=10, max_depth=2).fit(X, y)
    votes = sum(
        alpha * np.eye(n_classes)[each.predict(X)]
        for each, alpha in zip(model, model.estimator_weights_, strict=False)
    )
    own = np.eye(n_classes, dtype=bool)[y]
    leads = votes[own] - np.where(own, 0, votes).max(axis=1)
    np.testing.assert_allclose(
        model.margins(X, y), leads / model.estimator_weights_.sum(), atol=1e-12
    )


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_margins_and_training_error_follow_the_predictions(algorithm, n_classes):
    X, y = blobs(n_classes=n_classes)
    model = AdaBoostClassifier(algorithm=algorithm, max_depth=2, n_estimators=10).fit(X, y)
    margins = model.margins(X, y)
    assert np.abs(margins).max() <= 1
    np.testing.assert_array_equal(margins > 0, model.predict(X) == y)
    np.testing.assert_allclose(
        model.history_["training_error"], 1 - np.array(list(model.staged_score(X, y)))
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logit_records_its_log_loss(n_classes):
    X, y = blobs(n_classes=n_classes)
    model = AdaBoostClassifier(algorithm="logit", n_estimators=10, calibration=None).fit(X, y)
    losses = [-np.log(p[np.arange(len(y)), y]).mean() for p in model.staged_predict_proba(X)]
    np.testing.assert_allclose(model.history_["loss"], losses)


@pytest.mark.parametrize(("algorithm", "scale"), [("discrete", 1), ("M1", 2)])
@pytest.mark.parametrize("estimator", [None, DecisionStump()])
def test_two_moons_match_the_triangular_matrix_method(algorithm, scale, estimator):
    X, y = make_moons(100, noise=0.2, random_state=0)
    signs, weights = 2 * y - 1, np.full(100, 0.01)
    model = AdaBoostClassifier(estimator, n_estimators=40, algorithm=algorithm).fit(X, y)
    for learner, alpha in zip(model, model.estimator_weights_, strict=True):
        error, feature, threshold, sign = triangular_stump(X, signs, weights)
        stump = DecisionStump().fit(X, y, weights)
        assert (stump.error_, stump.feature_, stump.threshold_, stump.sign_) == pytest.approx(
            (error, feature, threshold, sign)
        )
        assert (learner.tree_.feature[0], learner.tree_.threshold[0]) == pytest.approx(
            (feature, threshold)
        )
        step = np.log((1 - error) / error) / 2
        assert alpha == pytest.approx(scale * step)
        weights = weights * np.exp(-step * signs * np.where(X[:, feature] > threshold, sign, -sign))
        weights /= weights.sum()


def assert_all_finite(model, X, y):
    outputs = [model.predict_log_proba(X), model.decision_function(X), model.margins(X, y)]
    outputs += [model.estimator_weights_, model.feature_importances_, *model.history_.values()]
    assert all(np.isfinite(each).all() for each in outputs)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("rounds", "rate", "orders", "separation"),
    [
        (10_000, 1, 0, 1),
        (3000, 1, 0, 20),
        (200, 1e-6, 0, 1),
        (200, 100, 0, 1),
        (200, 100, 30, 20),
        (200, 1, 30, 1),
    ],
)
def test_nothing_is_ever_nan_or_infinite(algorithm, n_classes, rounds, rate, orders, separation):
    X, y = blobs(120, n_classes, class_sep=separation, flip_y=0)
    weights = 10 ** np.random.default_rng(0).uniform(-orders / 2, orders / 2, len(y))
    model = AdaBoostClassifier(
        n_estimators=rounds, algorithm=algorithm, learning_rate=rate, max_depth=n_classes - 1
    )
    assert_all_finite(model.fit(X, y, weights), X, y)
    if rounds <= 200:
        assert all(np.isfinite(each).all() for each in model.staged_sample_weights(X, y, weights))


@may_end_early
@pytest.mark.parametrize("rate", [1e-6, 1, 100])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_the_regressor_stays_finite(rate, scale, loss):
    X, _ = blobs(120)
    weights = 10 ** np.random.default_rng(0).uniform(-15, 15, len(X))
    model = AdaBoostRegressor(n_estimators=300, learning_rate=rate, loss=loss, random_state=0)
    model.fit(X, X[:, 0] * scale, weights)
    outputs = [model.predict(X), model.feature_importances_, *model.history_.values()]
    assert all(np.isfinite(each).all() for each in outputs)


def test_a_row_whose_weight_vanished_comes_back():
    X, y = blobs(300, flip_y=0)
    weights = np.where(np.arange(300) == 0, 1e-25, 1.0)
    y[0] = 1 - y[0]
    model = AdaBoostClassifier(n_estimators=3000, max_depth=2).fit(X, y, weights)
    assert model.score(X, y) == 1
