"""A class may be late, early or local, and so missing from one side of a split."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV
from tests.support import may_end_early

pytestmark = may_end_early
FIXED = {"algorithm": "logit", "max_depth": 2, "learning_rate": 0.3}


def table(seed, has_third):
    random = np.random.default_rng(seed)
    X = random.normal(size=(len(has_third), 3))
    y = (random.random(len(X)) < 1 / (1 + np.exp(-3 * X[:, 0]))) * 1
    return X, np.where(has_third & (X[:, 1] > 1), 2, y)


@pytest.mark.parametrize("n_rows", [3000, 20_000])
@pytest.mark.parametrize("where", ["late", "early", "one site"])
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifierCV(class_weight="balanced", max_rounds=50),
        AdaBoostClassifier(class_weight="balanced", calibration="temperature", **FIXED),
        AdaBoostClassifier(calibration="sigmoid", **FIXED),
        AdaBoostClassifier(class_weight="balanced", early_stopping=True, **FIXED),
    ],
    ids=str,
)
def test_such_a_class_is_neither_ruled_out_nor_always_predicted(model, where, n_rows):
    order = np.arange(n_rows) * 12 // n_rows
    X, y = table(0, order == {"late": 11, "early": 0, "one site": 5}[where])
    new_X, new_y = table(1, np.arange(12_000) % 12 == 0)
    best = log_loss(new_y, model.fit(X, y).predict_proba(new_X))
    model.fit(X, y, **{"groups" if where == "one site" else "times": order})
    chances = model.predict_proba(new_X)
    assert log_loss(new_y, chances) < best + 0.015
    assert 1 / 3 < chances[:, 2].mean() / np.mean(new_y == 2) < 3
    assert model.score(new_X, new_y) > 0.65


def test_a_few_large_groups_do_not_make_the_probabilities_timid():
    (X, y), (new_X, new_y) = (table(seed, np.zeros(10_000, bool)) for seed in range(2))
    plain, grouped = (
        log_loss(new_y, AdaBoostClassifier().fit(X, y, groups=groups).predict_proba(new_X))
        for groups in (None, np.arange(10_000) % 5)
    )
    assert grouped == pytest.approx(plain, abs=0.003)


def test_a_search_with_one_class_in_its_past_says_so():
    X, times = np.arange(100.0)[:, None], np.arange(100)
    with pytest.warns(UserWarning, match="No split leaves two classes"):
        search = AdaBoostClassifierCV().fit(X, times > 89, times=times)
    assert search.score(X, times > 89) == 1


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize(("name", "period"), [("times", 11), ("times", 0), ("groups", 5)])
def test_positives_of_one_period_or_site_still_get_honest_probabilities(
    name, period, early_stopping
):
    (X, y), (new_X, new_y) = (table(seed, np.zeros(1500, bool)) for seed in range(2))
    order = np.arange(1500) % 12
    y, new_y = y * (order == period), new_y * (order == period)
    model = AdaBoostClassifier(algorithm="gentle", max_depth=5, early_stopping=early_stopping)
    chances = model.fit(X, y, **{name: order}).predict_proba(new_X)
    assert log_loss(new_y, chances) < 1.4 * log_loss(new_y, np.full(1500, y.mean()))


def test_a_single_positive_does_not_make_every_row_one():
    X, _ = table(0, np.zeros(600, bool))
    model = AdaBoostClassifier(
        algorithm="gentle", max_depth=3, subsample="balanced", random_state=0
    )
    assert model.fit(X[:300], np.arange(300) == 0).predict_proba(X[300:])[:, 1].mean() < 0.1
