"""Applying a tree in the order of the rows gives what applying it leaf by leaf does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.trees.local import row_order
from tests.reference.boosting import check_every_round
from tests.support import ALGORITHMS, awkward_table, may_end_early

pytestmark = may_end_early


def fitted(model, least_rows, *data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_order, "LEAST_ROWS", least_rows)
        return model.fit(*data)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_round_is_the_papers(algorithm):
    X, y = awkward_table(0, 260, 2)
    model = AdaBoostClassifier(algorithm=algorithm, n_estimators=4, max_depth=3, learning_rate=0.3)
    check_every_round(fitted(model.set_params(calibration=None), 0, X, y), X, y, np.ones(260), 260)


@given(
    seed=st.integers(0, 10**6),
    algorithm=st.sampled_from([*ALGORITHMS, "R2"]),
    n_rows=st.sampled_from([70, 2500]),
    shape=st.sampled_from([{"max_depth": 3}, {"max_depth": 7}, {"max_leaf_nodes": 128}]),
    options=st.sampled_from([{}, {"subsample": 0.5}, {"early_stopping": True}]),
    rate=st.sampled_from([0.3, 30]),  # The second soon rescales the weights.
    has_copies=st.booleans(),
)
def test_both_orders_agree(seed, algorithm, n_rows, shape, options, rate, has_copies):
    X, y = awkward_table(seed, n_rows, 2)
    weights = np.random.default_rng(seed).integers(1, 2 + 2 * has_copies, n_rows)
    model = AdaBoostRegressor() if algorithm == "R2" else AdaBoostClassifier(algorithm=algorithm)
    model.set_params(n_estimators=8, learning_rate=rate, random_state=0, **shape, **options)
    results = []
    for least_rows in (0, np.inf):
        fitted(model, least_rows, X, y, weights)
        results.append((model.history_, getattr(model, "raw_score", model.predict)(X)))
    np.testing.assert_equal(*results)
