"""Copies of a row are held out together; rows that are equal by nature are not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressorCV
from tests.support import may_end_early, with_a_crowd

pytestmark = may_end_early
HOLDING_OUT = [
    AdaBoostClassifierCV(),
    AdaBoostClassifierCV(costs={1: {0: 5}}),
    AdaBoostClassifier(calibration="sigmoid", algorithm="logit"),
    AdaBoostClassifier(threshold={"recall": 0.9}, algorithm="logit"),
    AdaBoostClassifier(early_stopping=True, algorithm="logit"),
]


def tallied(X, y):
    """One row for each pattern and class, and its count."""
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    return rows[:, :-1], rows[:, -1], counts


@pytest.mark.parametrize("is_tallied", [False, True])
@pytest.mark.parametrize("model", HOLDING_OUT, ids=str)
def test_a_rule_on_two_flags_is_learnt(model, is_tallied):
    X = np.random.default_rng(0).integers(2, size=(2000, 2))
    y = X[:, 0] & X[:, 1]
    assert model.fit(*(tallied(X, y) if is_tallied else (X, y))).score(X, y) == 1
    assert np.abs(model.predict_proba(X)[:, 1] - y).max() < 0.05


@pytest.mark.parametrize("rates", [(0.05, 0.45, 0.1, 0.8, 0.3), (0.001, 0.05, 0.002, 0.01, 0.1)])
@pytest.mark.parametrize("is_tallied", [False, True])
@pytest.mark.parametrize("model", HOLDING_OUT, ids=str)
def test_each_category_gets_its_own_rate(model, is_tallied, rates):
    random = np.random.default_rng(0)
    kind = random.integers(5, size=20_000)
    rows = pd.DataFrame({"kind": np.array(list("abcde"))[kind], "n": 1})
    rows["y"] = (random.random(len(kind)) < np.take(rates, kind)) * 1
    rows = rows.groupby(["kind", "y"], as_index=False).sum() if is_tallied else rows
    model.fit(rows[["kind"]], rows.y, rows.n)
    found = model.predict_proba(pd.DataFrame({"kind": list("abcde")}))[:, 1]
    np.testing.assert_allclose(found, rates, atol=0.01, rtol=0.2)


def test_the_search_learns_what_each_pattern_alone_tells():
    random = np.random.default_rng(0)
    X = random.integers(4, size=(6000, 4))
    chances = random.random((4, 4, 4, 4))[tuple(X.T)]
    y, amounts = random.random(6000) < chances, chances + random.normal(0, 0.1, 6000)
    assert AdaBoostClassifierCV().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.7
    assert AdaBoostRegressorCV().fit(X[::2], amounts[::2]).score(X[1::2], amounts[1::2]) > 0.8


@pytest.mark.parametrize("n_rows", [40, 400])
def test_plain_copies_do_not_flatter_the_search(n_rows):
    random = np.random.default_rng(0)
    X, y = random.random((n_rows, 4)).repeat(10, 0), random.integers(2, size=n_rows).repeat(10)
    assert AdaBoostClassifierCV(max_rounds=50).fit(X, y).best_score_ < -0.55


@pytest.mark.parametrize("n_rows", [40, 400])
@pytest.mark.parametrize("columns", ["smooth", "ternary"])
@pytest.mark.parametrize("repeating", ["copies", "weights", "measurements", "uneven measurements"])
def test_copies_do_not_flatter_the_search(n_rows, columns, repeating):
    random = np.random.default_rng(0)
    X, y = random.random((n_rows, 8)), random.integers(2, size=n_rows)
    X = X if columns == "smooth" else (3 * X).astype(int)
    counts = random.integers(1, 10, n_rows) if repeating.startswith("uneven") else 10
    search = AdaBoostClassifierCV(max_rounds=50)
    if repeating == "weights":
        search.fit(X, y, np.where(y, 900, 500))
    else:
        X, y = X.repeat(counts, 0), y.repeat(counts)
        # Measurements of few values that also disagree cannot be told from natural repeats.
        is_noisy = repeating != "copies" and columns == "smooth"
        search.fit(X, y ^ (random.random(len(y)) < 0.1 * is_noisy))
    assert search.best_score_ < -0.5


def test_uneven_patterns_that_leave_gaps_are_natural_too():
    random = np.random.default_rng(0)
    X = random.geometric(0.6, size=(8000, 4)).clip(1, 8)
    y = random.random(8000) < random.random((9,) * 4)[tuple(X.T)]
    assert AdaBoostClassifierCV().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.7


@pytest.mark.parametrize("is_full", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifierCV(),
        AdaBoostClassifierCV(cv=3, class_weight="balanced"),
        AdaBoostClassifier(algorithm="logit", max_depth=5, n_estimators=200, early_stopping=True),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=6), early_stopping=True),
    ],
    ids=str,
)
def test_a_table_of_counts_is_as_good_as_its_rows(model, is_full):
    random = np.random.default_rng(0)
    shape = (30_000, 4)
    X = random.integers(4, size=shape) if is_full else random.geometric(0.6, shape).clip(1, 8)
    y = (random.random(len(X)) < random.random((9,) * 4)[tuple(X.T)]) * 1
    of_rows = log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
    of_counts = log_loss(y[1::2], model.fit(*tallied(X[::2], y[::2])).predict_proba(X[1::2]))
    assert of_counts < min(of_rows + 0.02, 0.62)


def test_noise_in_a_table_of_counts_does_not_flatter_the_search():
    random = np.random.default_rng(0)
    X, y = random.integers(4, size=(5000, 4)), random.integers(2, size=5000)
    assert AdaBoostClassifierCV().fit(*tallied(X, y)).best_score_ < -0.69


def test_a_threshold_rests_on_the_positives_that_a_table_of_counts_stands_for():
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], [900, 100, 300, 500]
    model = AdaBoostClassifier(threshold={"recall": 0.7}).fit(X, y, counts)
    assert model.threshold_n_positives_ == 600
    assert model.predict([[0], [1]]).tolist() == [0, 1]


@pytest.mark.parametrize("weighting", ["survey", "constant", "by class"])
def test_other_whole_weights_are_not_taken_for_counts(weighting):
    random = np.random.default_rng(0)
    X, y = np.indices((4,) * 5).reshape(5, -1).T, random.integers(2, size=1024)
    if weighting != "survey":  # As if duplicates had been dropped.
        X, y = np.vstack([X, X[:400]]), np.append(y, 1 - y[:400])
    weights = {"survey": random.integers(50, 300, 1024), "constant": np.full(len(y), 9)}
    search = AdaBoostClassifierCV(max_rounds=50).fit(X, y, weights.get(weighting, 20 + y))
    assert search.best_score_ < -0.68


def test_a_number_to_hold_out_counts_observations_however_long_the_table():
    X = np.indices((8,) * 5 + (2,)).reshape(6, -1).T
    counts = np.random.default_rng(0).integers(1, 20, len(X)) * (1 + (X[:, 0] % 2 == X[:, 5]))
    scored = []
    model = AdaBoostClassifier(n_estimators=1, early_stopping=True, validation_fraction=100_000)
    model.set_params(scoring=lambda _, X, y, sample_weight: scored.append(sample_weight) or 0)
    model.fit(X[:, :5], X[:, 5], counts)
    assert scored[0].sum() == pytest.approx(100_000, rel=0.02)


@pytest.mark.parametrize("n_rows", [5000, 60_000])
@pytest.mark.parametrize(("share", "rate"), [(0.3, 0.7), (0.5, 0.02), (0.3, 0)])
def test_a_crowd_of_equal_rows_is_both_learnt_and_scored(n_rows, share, rate):
    X, y = with_a_crowd(0, n_rows, share, rate)
    new_X, new_y = with_a_crowd(1, 50_000, share, rate)
    search = AdaBoostClassifierCV(max_rounds=50, threshold={"recall": 0.9}).fit(X, y)
    assert -search.best_score_ == pytest.approx(
        log_loss(new_y, search.predict_proba(new_X)), abs=0.025
    )
    of_positives = search.predict_proba(new_X[new_y])[:, 1]
    found = np.sort(of_positives[of_positives >= search.threshold_])
    # Scores come in clusters, so the recall is about met, and would not be without the lowest.
    assert np.sum(found > found[0]) - 0.025 * new_y.sum() < 0.9 * new_y.sum()
    assert len(found) > 0.875 * new_y.sum()


@pytest.mark.parametrize(
    ("n_rare", "n_copied"), [(20, 20), (20, 19), (130, 129), (130, 60), (130, 20)]
)
def test_oversampled_rows_are_no_crowds(n_rare, n_copied):
    random = np.random.default_rng(0)
    X, y = random.random((2000, 4)), np.arange(2000) < n_rare
    copies = np.where(np.arange(2000) < n_copied, random.integers(25, 60, 2000), 1)
    rows = np.arange(2000).repeat(copies)
    splitter = AdaBoostClassifier()._read(X[rows], y[rows], None, None, None).problem.splitter
    for trained, held in splitter.folds(3):
        assert not set(rows[trained]) & set(rows[held])


def test_two_crowds_are_both_parted():
    X, y = with_a_crowd(0, 5000, 0.2, 0.5)
    X[:1000] = 0
    held = AdaBoostClassifier()._read(X, y, None, None, None).problem.splitter.held_out(0.2)[1]
    assert (held[:1000].mean(), held[np.isnan(X[:, 0])].mean()) == pytest.approx(
        (0.2, 0.2), abs=0.05
    )
