"""A required recall or precision holds on new rows, even where many rows score alike."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer

from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV
from tests.support import may_end_early, with_a_crowd

pytestmark = may_end_early


def equal_rows(seed, n_rows):
    return with_a_crowd(seed, n_rows, 0.4, 0.5)


def two_flags_among_noise(seed, n_rows):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.integers(2, size=(n_rows, 2)), random.normal(size=(n_rows, 3))])
    return X, random.random(n_rows) < 0.1 + 0.3 * X[:, 0] + 0.4 * X[:, 1]


@pytest.mark.parametrize("table", [equal_rows, two_flags_among_noise])
@pytest.mark.parametrize(
    ("name", "wanted"), [("precision", 0.64), ("recall", 0.6), ("recall", 0.9)]
)
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(),
        AdaBoostClassifier(algorithm="logit", max_depth=2),
        AdaBoostClassifierCV(cv=3, max_depth=1, algorithm="logit", max_rounds=25),
    ],
    ids=str,
)
def test_a_cluster_of_scores_stays_on_the_side_that_was_chosen(model, table, name, wanted):
    model.set_params(threshold={name: wanted})
    new_rows = table(99, 50_000)
    found = [get_scorer(name)(model.fit(*table(seed, 20_000)), *new_rows) for seed in range(6)]
    assert min(found) > wanted - 0.04 and model.predict(new_rows[0]).mean() < 0.95


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_perfection_on_a_few_rows_is_doubted(name):
    X = np.arange(30.0)[:, None]
    with pytest.warns(UserWarning, match=f"too few to be sure of a {name} of 1"):
        AdaBoostClassifier(threshold={name: 1.0}).fit(X, X[:, 0] > 20)
