import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from stumpwise import AdaBoostClassifier
from stumpwise.data.matrix import dense_matrix
from stumpwise.model.link import Link
from stumpwise.model.median import weighted_medians
from tests.reference import trees as naive
from tests.support import ALGORITHMS, awkward_table, may_end_early


@may_end_early
@given(
    seed=st.integers(0, 10**6),
    algorithm=st.sampled_from([name for name in ALGORITHMS if name != "M1"]),
    n_classes=st.integers(2, 3),
    depth=st.sampled_from([1, 2, 4, 7, 30]),
)
def test_walking_and_sweeping_give_the_naive_scores(seed, algorithm, n_classes, depth):
    X, y = awkward_table(seed, 2200, n_classes)
    X[:, 3] = (np.random.default_rng(seed).integers(100, size=len(y)) * 2 + y * (X[:, 0] > 0)) % 255
    model = AdaBoostClassifier(
        n_estimators=12,
        algorithm=algorithm,
        max_depth=depth,
        categorical_features=[1, 3],
        calibration=None,
    ).fit(X[:1500], y[:1500])
    X[-5:, 0], X[-3:, 4] = np.inf, -np.inf
    trees, matrix = model._boosted.members, model._inputs(X)[0]
    walked = np.hstack(
        [trees.scores(dense_matrix(matrix.array[at : at + 20]), 1) for at in range(0, 2200, 20)]
    )
    np.testing.assert_allclose(walked, naive.scores(trees, matrix.array), atol=1e-10)
    np.testing.assert_array_equal(trees.scores(matrix, 3), walked)
    leaves = trees.leaves(matrix, 2)[-1]
    for node, rows, _ in naive.walk(trees, trees.roots[-1], matrix.array):
        assert trees.child[node] or (leaves[rows] == node).all()


def test_a_column_may_have_more_thresholds_than_a_byte_can_rank():
    random = np.random.default_rng(0)
    X, y = random.random((3000, 1)), random.integers(2, size=3000)
    trees = (
        AdaBoostClassifier(n_estimators=80, max_depth=7, algorithm="gentle", calibration=None)
        .fit(X, y)
        ._boosted.members
    )
    X = np.append(X, np.append(trees.threshold, np.nan)[:, None], axis=0)
    assert len(np.unique(trees.threshold)) > 600
    np.testing.assert_allclose(trees.scores(dense_matrix(X), 1), naive.scores(trees, X), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_links(n_classes):
    random = np.random.default_rng(0)
    scores, offsets = random.normal(0, 20, (n_classes, 700)), random.normal(size=n_classes)
    if n_classes == 2:
        scores[0] = -scores[1]
    found = Link(offsets, 0.3).probabilities(scores[-1:] if n_classes == 2 else scores)
    np.testing.assert_allclose(found, softmax(0.3 * scores + offsets[:, None], axis=0), rtol=1e-12)
    each = expit(2 * scores)
    found = Link(0 * offsets, one_against_rest=True).probabilities(scores)
    np.testing.assert_allclose(found, each / each.sum(axis=0), rtol=1e-12)


@given(seed=st.integers(0, 10**6), n_trees=st.integers(1, 80))
def test_the_lower_weighted_median(seed, n_trees):
    random = np.random.default_rng(seed)
    values, votes = random.normal(size=(n_trees, 9)).round(1), random.integers(1, 4, n_trees) * 1.0
    expected = [np.quantile(each, 0.5, weights=votes, method="inverted_cdf") for each in values.T]
    np.testing.assert_array_equal(weighted_medians(values, votes, 1), expected)
