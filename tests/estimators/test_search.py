import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics import accuracy_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks import datasets
from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.boosting import race
from tests.support import assert_same_model, blobs, may_end_early, needs_data


def resampling_faults(estimator):
    reason = "leaf sizes and bootstraps count rows, not weights"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason
        for kind in ("dense", "sparse")
        if isinstance(estimator, AdaBoostRegressorCV)
    }


@may_end_early
@parametrize_with_checks(
    [AdaBoostClassifierCV(max_rounds=12), AdaBoostRegressorCV(max_rounds=9)],
    expected_failed_checks=resampling_faults,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_beats_the_default_and_shows_its_work():
    X, y = blobs(4000, 3)
    search = AdaBoostClassifierCV().fit(X[::2], y[::2])
    assert (
        search.score(X[1::2], y[1::2])
        > AdaBoostClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) + 0.1
    )
    results = search.cv_results_
    winner = results["rank_test_score"].index(1)
    assert (results["params"][winner], results["outcome"][winner]) == (
        search.best_params_,
        "chosen",
    )
    assert search.best_score_ == max(results["mean_test_score"])
    assert min(results["rounds_tried"]) <= 50 < max(results["rounds_tried"])
    np.testing.assert_array_equal(search.best_estimator_.predict_proba(X), search.predict_proba(X))
    np.testing.assert_array_equal(
        clone(search.best_estimator_).fit(X[::2], y[::2]).raw_score(X), search.raw_score(X)
    )
    np.testing.assert_array_equal(
        AdaBoostClassifierCV(n_jobs=1).fit(X[::2], y[::2]).predict_proba(X), search.predict_proba(X)
    )


def test_its_score_is_that_of_plain_cross_validation():
    X, y = blobs(600)
    X = X.round(1)
    settings = {
        "algorithm": "gentle",
        "max_depth": 1,
        "learning_rate": 0.5,
        "n_estimators": 30,
        "max_bins": None,
    }
    search = AdaBoostClassifierCV(cv=KFold(3), scoring="accuracy", **settings).fit(X, y)
    predictions = cross_val_predict(AdaBoostClassifier(**settings), X, y, cv=KFold(3))
    assert search.best_score_ == pytest.approx(accuracy_score(y, predictions))


def test_given_values_fix_or_list_the_settings():
    search = AdaBoostClassifierCV(
        algorithm="samme", max_leaf_nodes=[2, 6], n_estimators=[40, 333]
    ).fit(*blobs())
    assert {
        (each["algorithm"], each["max_leaf_nodes"]) for each in search.cv_results_["params"]
    } == {("SAMME", 2), ("SAMME", 6)}
    assert len(search) == search.best_params_["n_estimators"] in (40, 333)


@pytest.mark.parametrize(
    ("cv", "keyword"),
    [
        (None, "groups"),
        (4, "groups"),
        (GroupKFold(4), "groups"),
        (None, "times"),
        (TimeSeriesSplit(4), None),
    ],
)
def test_groups_and_time_keep_the_search_honest(cv, keyword):
    random, person = np.random.default_rng(0), np.arange(1000) // 10
    X, y = (
        random.random((100, 2))[person] + random.random((1000, 2)) / 1e5,
        random.integers(2, size=100)[person],
    )
    search = AdaBoostClassifierCV(cv=cv, max_rounds=50).fit(
        X, y, **({keyword: person} if keyword else {})
    )
    assert (
        search.best_score_ < -0.6 < -0.2 < AdaBoostClassifierCV(max_rounds=50).fit(X, y).best_score_
    )


def test_with_costs_the_score_is_the_expected_cost():
    X, y = blobs(2000, flip_y=0.5)
    search = AdaBoostClassifierCV(costs=[[0, 100], [1000, 0]], max_rounds=25).fit(X, y)
    assert -search.best_score_ == pytest.approx(50, abs=5)


def test_a_spent_budget_ends_the_search(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(race.time, "perf_counter", lambda: next(clock))
    search = AdaBoostClassifierCV(time_budget=0.5).fit(*blobs())
    assert (set(search.cv_results_["outcome"]), len(search)) == ({"chosen", "ran out of time"}, 6)


def test_the_regressors_search_beats_its_default():
    X, y = make_friedman1(3000, noise=1, random_state=0)
    ours, theirs = (
        each.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for each in (AdaBoostRegressorCV(), ensemble.AdaBoostRegressor(random_state=0))
    )
    assert ours > theirs + 0.05


@needs_data
@pytest.mark.parametrize("name", datasets.REGRESSION)
def test_the_regressors_search_beats_the_default_on_real_tables(name):
    X, X_test, y, y_test = datasets.shuffled_split(name)
    ours, theirs = (
        each.fit(X[:8000], y[:8000]).score(X_test, y_test)
        for each in (AdaBoostRegressorCV(), ensemble.AdaBoostRegressor(random_state=0))
    )
    assert ours > theirs


@pytest.mark.parametrize("scoring", ["f1", "average_precision"])
def test_named_scorers_judge_the_positive_class(scoring):
    X, y = blobs(weights=[0.8])
    options = {
        "scoring": scoring,
        "max_rounds": 12,
        "algorithm": "gentle",
        "max_depth": 1,
        "cv": KFold(3),
    }
    named = AdaBoostClassifierCV(pos_label="fraud", **options).fit(X, np.where(y, "fraud", "ok"))
    assert named.best_score_ == pytest.approx(AdaBoostClassifierCV(**options).fit(X, y).best_score_)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_of_the_users_cannot_leak_groups_or_the_future():
    random = np.random.default_rng(0)
    times = random.permutation(1500)
    X, y = np.c_[times, random.normal(size=1500)], random.integers(2, size=30)[times // 50]
    search = AdaBoostClassifierCV(cv=TimeSeriesSplit(3), scoring="accuracy", max_rounds=25)
    order = times.argsort()
    assert search.fit(X, y, times=times).best_score_ == search.fit(X[order], y[order]).best_score_
    fixed = clone(search).set_params(cv=PredefinedSplit(np.where(times > 1000, 0, -1)))
    assert fixed.fit(X, y, times=times).best_score_ == clone(fixed).fit(X, y).best_score_
    for name in ("times", "groups"):
        with pytest.raises(ValueError, match=f"which {name} forbids"):
            search.set_params(cv=KFold(3)).fit(X, y, **{name: times // 50})


def test_a_search_without_splits_says_so():
    X, y = blobs()
    with pytest.warns(UserWarning, match="only one distinct group"):
        AdaBoostClassifierCV().fit(X, y, groups=np.zeros(len(y)))
    with pytest.raises(ValueError, match="no splits"):
        AdaBoostClassifierCV(cv=[]).fit(X, y)


@pytest.mark.parametrize("density", [0.01, 0.5])
def test_a_wide_table_gives_one_model_however_it_is_stored(density):
    X = (sparse.random_array((150, 1100), density=density, rng=0) > 0).astype(float)
    y = X @ np.random.default_rng(0).normal(size=1100) > 0
    one, other = (AdaBoostClassifierCV(max_rounds=9).fit(each, y) for each in (X, X.toarray()))
    assert_same_model(one, other, X)


def test_repeated_splits_count_each_positive_once():
    X, y = blobs(30)
    search = AdaBoostClassifierCV(cv=RepeatedKFold(n_splits=3, n_repeats=5, random_state=0))
    with pytest.warns(UserWarning, match=f"only {y.sum()} held-out"):
        search.set_params(threshold={"recall": 0.95}, max_rounds=9).fit(X, y)
    assert search.threshold_n_positives_ == y.sum()


def test_a_metric_is_not_taken_for_a_scorer():
    with pytest.raises(ValueError, match="make_scorer"):
        AdaBoostClassifierCV(scoring=accuracy_score).fit(*blobs())


@pytest.mark.parametrize(("n_flipped", "n_scored"), [(20, 15_000), (1000, 3000)])
def test_a_handful_of_mistakes_does_not_decide_the_search(n_flipped, n_scored):
    X, sizes = np.random.default_rng(0).normal(size=(15_000, 2)), []
    y = (X[:, 0] > 0) ^ (np.arange(15_000) < n_flipped)

    def scoring(model, X, y):
        sizes.append(len(y))
        return model.score(X, y)

    AdaBoostClassifierCV(scoring=scoring, max_rounds=9).fit(X, y)
    assert sizes[-1] == n_scored
