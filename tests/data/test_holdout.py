import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stumpwise.data.holdout import Splitter
from stumpwise.data.tally import TallySplitter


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
    left = Splitter(keys, labels, np.bincount(labels)).outer().held_out(0.2)[0]
    assert left.mean() == pytest.approx(0.8, abs=0.01)
    keys, labels, totals = keys[left], labels[left], np.bincount(labels[left])
    splitter = Splitter(keys, labels, totals)
    for _, held in splitter.folds(5):
        np.testing.assert_allclose(np.bincount(labels, held) / totals, 0.2, atol=0.01)
    tenth = splitter.held_out(0.1)[1]
    np.testing.assert_allclose(np.bincount(labels, tenth) / totals, 0.1, atol=0.01)


def test_more_rows_leave_a_large_classs_held_out_rows_as_they_were():
    """So a warm start on them is not scored on rows that it has trained on."""
    keys = np.random.default_rng(0).integers(2**63, size=40_000)
    before, after = (Splitter(each).held_out(0.1)[1] for each in (keys[:30_000], keys))
    np.testing.assert_array_equal(before, after[:30_000])


@given(counts=st.lists(st.integers(1, 10) | st.integers(1, 10**8), min_size=2, max_size=30))
def test_each_observation_of_a_tally_is_held_out_once_whatever_the_order(counts):
    random, counts = np.random.default_rng(0), np.array(counts, float)
    keys, order = random.integers(2**63, size=len(counts)), random.permutation(len(counts))
    splitter = TallySplitter(keys, counts, int(counts.sum()))
    folds = splitter.folds(5)
    np.testing.assert_array_equal(sum(held for _, held in folds), counts)
    for trained, held in (*folds, splitter.held_out(0.1)):
        assert (trained + held == counts).all() and min(*trained, *held) >= 0
        assert trained.any() and held.any()
    shuffled = TallySplitter(keys[order], counts[order], int(counts.sum()))
    np.testing.assert_array_equal(shuffled.folds(5)[0][1], folds[0][1][order])


def test_a_tally_is_parted_by_chance_and_afresh_each_time():
    keys, counts = np.random.default_rng(0).integers(2**63, size=4000), np.full(4000, 100.0)
    left, first = TallySplitter(keys, counts, 400_000).held_out(0.2)
    assert (first.mean(), first.var()) == pytest.approx((20, 16), rel=0.06)
    for _, second in TallySplitter(keys, left, int(left.sum())).folds(5):
        assert second.mean() == pytest.approx(16, rel=0.02)
        assert abs(np.corrcoef(first, second - 0.2 * left)[0, 1]) < 0.05
