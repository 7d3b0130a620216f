import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stumpwise.data.holdout import Splitter


@given(seed=st.integers(0, 10**6))
def test_held_out_rows_are_stratified_and_ignore_order_and_copies(seed):
    random = np.random.default_rng(seed)
    keys, labels = random.integers(2**62, size=500), (np.arange(500) < 20) * 1
    held = Splitter(keys, labels, np.bincount(labels)).held_out(0.2)[1]
    assert (held.sum(), held[:20].sum()) == (100, 4)
    rows = random.permutation(np.arange(500).repeat(random.integers(1, 3, 500)))
    np.testing.assert_array_equal(
        Splitter(keys[rows], labels[rows], np.bincount(labels)).held_out(0.2)[1], held[rows]
    )
    assert (
        sum(held for _, held in Splitter(keys, labels, np.bincount(labels)).folds(3)) == 1
    ).all()


def test_rows_held_out_by_time_come_after_those_trained_on():
    times = np.random.default_rng(0).integers(50, size=500)
    splitter = Splitter(np.arange(500), times=times)
    for train, held in (splitter.held_out(0.2), *splitter.folds(3)):
        assert times[train].max() < times[held].min()


def test_a_large_class_is_held_out_by_its_keys_beside_a_small_one():
    keys, labels = np.random.default_rng(0).integers(2**63, size=90_000), np.arange(90_000) < 50
    splitter = Splitter(keys.repeat(2), labels.repeat(2) * 1, np.bincount(labels))
    held = splitter.held_out(0.2)[1].reshape(-1, 2)
    assert (held[:, 0] == held[:, 1]).all() and held[:50, 0].sum() == 10
    assert (held.mean(), splitter.n_distinct) == pytest.approx((0.2, 90_000), rel=0.02)


@pytest.mark.parametrize("sizes", [(90_000,), (60_000, 60_000), (90_000, 3000), (24_000, 3000)])
def test_what_one_hold_out_leaves_is_parted_as_evenly_as_a_fresh_table(sizes):
    labels = np.arange(len(sizes)).repeat(sizes)
    keys = np.random.default_rng(0).integers(2**63, size=len(labels))
    for _ in range(3):
        totals = np.bincount(labels)
        splitter = Splitter(keys, labels, totals)
        for _, held in splitter.folds(5):
            np.testing.assert_allclose(np.bincount(labels, held) / totals, 0.2, atol=0.01)
        tenth = splitter.held_out(0.1)[1]
        np.testing.assert_allclose(np.bincount(labels, tenth) / totals, 0.1, atol=0.01)
        left = splitter.held_out(0.2)[0]
        keys, labels = keys[left], labels[left]
