"""Shapley values from their definition: every order in which features could become known."""

import itertools

import numpy as np

from tests.reference.trees import goes_left


def expected(trees, node, row, known):
    if not trees.child[node]:
        return trees.leaf_scores(np.array([node]))[0]
    left = node + trees.child[node]
    if trees.feature[node] in known:
        return expected(trees, left + (not goes_left(trees, node, row[None])[0]), row, known)
    return (
        sum(trees.cover[side] * expected(trees, side, row, known) for side in (left, left + 1))
        / trees.cover[node]
    )


def shapley(trees, row, decision):
    """With shape (scores, features + 1). `decision` maps scores to what is explained."""
    subsets = (
        frozenset(s)
        for n in range(len(row) + 1)
        for s in itertools.combinations(range(len(row)), n)
    )
    worth = {
        s: decision(sum(expected(trees, root, row, s) for root in trees.roots)) for s in subsets
    }
    orders, values = (
        list(itertools.permutations(range(len(row)))),
        np.zeros((len(row), trees.n_scores)),
    )
    for order in orders:
        for at, feature in enumerate(order):
            values[feature] += worth[frozenset(order[: at + 1])] - worth[frozenset(order[:at])]
    return np.vstack([values / len(orders), worth[frozenset()]]).T
