import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from stumpwise import AdaBoostClassifier
from tests.reference import trees as naive
from tests.reference.boosting import check_every_round
from tests.support import ALGORITHMS, assert_same_model, awkward_table, blobs, may_end_early

seeds = st.integers(0, 10**6)


@may_end_early
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=25)
@given(
    seed=seeds,
    n_rows=st.sampled_from([9, 40, 130, 260]),
    n_classes=st.integers(2, 4),
    shape=st.sampled_from([{}, {"max_depth": 3}, {"max_leaf_nodes": 4}]),
    least=st.sampled_from([1, 1, 5, 20, 60]),
    criterion=st.sampled_from([None, None, "gini", "entropy", "error"]),
    weighting=st.sampled_from(["none", "copies", "fractions"]),
)
def test_every_round_is_the_papers(
    algorithm, seed, n_rows, n_classes, shape, least, criterion, weighting
):
    X, y = awkward_table(seed, n_rows, n_classes)
    random = np.random.default_rng(seed)
    weights = {
        "none": np.ones(n_rows),
        "copies": random.integers(1, 4, n_rows),
        "fractions": random.random(n_rows) + 0.01,
    }[weighting]
    model = AdaBoostClassifier(
        n_estimators=4,
        algorithm=algorithm,
        learning_rate=0.3 if algorithm == "SAMME.R" else 0.9,
        min_samples_leaf=least,
        criterion=None if algorithm == "logit" else criterion,
        calibration=None,
        **shape,
    ).fit(X, y, weights)
    check_every_round(model, X, y, weights, weights.sum() if weighting == "copies" else n_rows)


@pytest.mark.parametrize(
    ("algorithm", "n_classes"), [("SAMME", 2), ("SAMME", 5), ("logit", 2), ("real", 2)]
)
def test_exact_splits_inside_large_bins(algorithm, n_classes):
    X, y = awkward_table(1, 2500, n_classes)
    X = X[:, [0, 2, 4]]
    model = AdaBoostClassifier(n_estimators=2, max_depth=2, algorithm=algorithm).fit(X, y)
    check_every_round(model, X, y, np.ones(len(y)), len(y))


@may_end_early
@pytest.mark.parametrize("max_bins", [None, 255, 7])
@given(
    seed=seeds,
    algorithm=st.sampled_from(ALGORITHMS),
    depth=st.sampled_from([1, 4]),
    n_classes=st.integers(2, 3),
)
def test_sparse_gives_the_dense_model(max_bins, seed, algorithm, depth, n_classes):
    X, y = awkward_table(seed, 500, n_classes)
    X = np.hstack([X, X[:, :2], np.zeros((500, 1))]) * (
        np.random.default_rng(seed).random((500, 1)) < 0.7
    )
    options = {"n_estimators": 8, "algorithm": algorithm, "max_depth": depth, "max_bins": max_bins}
    dense = AdaBoostClassifier(**options).fit(X, y)
    kind = (sparse.csr_array, sparse.csc_matrix, sparse.coo_array)[seed % 3]
    model = AdaBoostClassifier(**options).fit(kind(X), y)
    assert_same_model(dense, model, X, atol=0)
    np.testing.assert_array_equal(model.raw_score(kind(X)), model.raw_score(X))
    np.testing.assert_array_equal(model.feature_importances_, dense.feature_importances_)


def test_sparse_bins_come_from_the_same_sample_as_dense_ones():
    X, y = awkward_table(0, 45_000, 2)
    X[:3, 1] = [50, 60, 70]
    options = {"n_estimators": 30, "max_depth": 3, "max_bins": 255, "calibration": None}
    fitted = [AdaBoostClassifier(**options).fit(each, y) for each in (X, sparse.csr_array(X))]
    assert_same_model(*fitted, X, atol=0)


@pytest.mark.parametrize("algorithm", ["SAMME", "gentle", "logit"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 5},
        {"max_depth": 4, "max_bins": 64, "min_samples_leaf": 9},
        {"max_leaf_nodes": 20, "max_features": 3, "subsample": 0.5},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_threads_do_not_change_the_model(algorithm, options, n_classes):
    X, y = awkward_table(2, 30_000, n_classes)
    models = [
        AdaBoostClassifier(
            n_estimators=6, algorithm=algorithm, n_jobs=n, random_state=0, **options
        ).fit(X, y)
        for n in (1, 2, 5)
    ]
    for model in models[1:]:
        np.testing.assert_array_equal(model.predict_proba(X), models[0].predict_proba(X))


@may_end_early
@pytest.mark.parametrize("max_bins", [None, 16])
@given(seed=seeds, algorithm=st.sampled_from(ALGORITHMS), depth=st.sampled_from([1, 3]))
def test_a_weight_is_so_many_rows_in_any_order(max_bins, seed, algorithm, depth):
    X, y = awkward_table(seed, 150, 3)
    random = np.random.default_rng(seed)
    copies = random.integers(0, 4, len(y))
    rows = random.permutation(np.arange(len(y)).repeat(copies))
    options = {"n_estimators": 6, "algorithm": algorithm, "max_depth": depth, "max_bins": max_bins}
    weighted = AdaBoostClassifier(learning_rate=0.3, **options).fit(X, y, copies)
    assert_same_model(
        weighted, AdaBoostClassifier(learning_rate=0.3, **options).fit(X[rows], y[rows]), X
    )


def test_bins_that_hold_one_value_each_give_exact_partitions():
    X, y = blobs(3000)
    X = X.round(1)
    exact, binned = (AdaBoostClassifier(max_depth=3, max_bins=n).fit(X, y) for n in (None, 255))
    np.testing.assert_allclose(exact.estimator_weights_, binned.estimator_weights_, atol=1e-12)


def test_binned_splits_use_few_thresholds():
    X, y = blobs(3000)
    trees = AdaBoostClassifier(max_depth=3, max_bins=4).fit(X, y)._boosted.members
    assert max(len(set(trees.threshold[trees.feature == column])) for column in range(8)) == 3


def test_ties_go_to_the_lowest_feature_then_threshold():
    x = np.arange(4.0)
    tree = (
        AdaBoostClassifier(n_estimators=1).fit(np.column_stack([x, x, -x]), [0, 1, 1, 0])[0].tree_
    )
    assert (tree.feature[0], tree.threshold[0]) == (0, 0.5)


def test_best_first_growth_takes_the_greatest_gains():
    from sklearn.tree import DecisionTreeClassifier

    X, y = blobs(2000, 3)
    ours = AdaBoostClassifier(n_estimators=1, max_leaf_nodes=12).fit(X, y)[0]
    assert ours.get_n_leaves() == 12
    np.testing.assert_array_equal(
        ours.predict(X), DecisionTreeClassifier(max_leaf_nodes=12).fit(X, y).predict(X)
    )


def test_max_features_draws_other_columns_when_its_own_are_constant():
    X = np.zeros((200, 30))
    X[:, 17] = np.arange(200)
    model = AdaBoostClassifier(max_features=1, random_state=0).fit(X, X[:, 17] > 90)
    assert model.score(X, X[:, 17] > 90) == 1


@given(seed=seeds)
def test_two_classes_get_the_best_subset_of_categories(seed):
    random = np.random.default_rng(seed)
    levels = random.integers(0, 7, 200)
    y = (random.random(200) < random.random(7)[levels]).astype(int)
    X = np.where(levels == 6, np.nan, levels)[:, None]
    model = AdaBoostClassifier(n_estimators=1, algorithm="gentle", categorical_features=[0]).fit(
        X, y
    )
    amounts = np.eye(2)[y]
    subsets = (s for size in range(1, 7) for s in itertools.combinations(range(7), size))
    least = min(naive.split_cost("gini", amounts, np.isin(levels, subset)) for subset in subsets)
    found = naive.split_cost("gini", amounts, naive.goes_left(model._boosted.members, 0, X))
    assert found == pytest.approx(least)


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "gentle", "max_depth": 3, "learning_rate": 0.3}, {"algorithm": "logit"}],
    ids=str,
)
@pytest.mark.parametrize("n_levels", [200, 4000])
def test_a_column_of_many_meaningless_levels_does_no_harm(options, n_levels):
    X, y = blobs(24_000, flip_y=0.3)
    frame = pd.DataFrame(X).add_prefix("x")
    noisy = frame.assign(
        tail=[f"N{each}" for each in np.random.default_rng(0).integers(n_levels, size=len(y))]
    )
    plain, with_noise = (
        AdaBoostClassifier(**options)
        .fit(each[:12_000], y[:12_000])
        .score(each[12_000:], y[12_000:])
        for each in (frame, noisy)
    )
    assert with_noise > plain - 0.005


def test_many_meaningful_levels_are_used():
    random = np.random.default_rng(0)
    levels = random.integers(200, size=10_000)
    y = random.random(10_000) < np.where(random.random(200) < 0.5, 0.9, 0.1)[levels]
    X = np.column_stack([random.random(10_000), levels])
    model = AdaBoostClassifier(n_estimators=5, categorical_features=[1]).fit(X[:7000], y[:7000])
    assert model.score(X[7000:], y[7000:]) > 0.88
