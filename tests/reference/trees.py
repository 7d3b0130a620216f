"""Split search and scoring, the slow and obvious way."""

import numpy as np


def cost(criterion, sums):
    """What a side with these sums per channel adds to the criterion; less is better."""
    total = sums.sum()
    if criterion == "squared_error":
        return -((sums[1] - sums[0]) ** 2) / sums[2]
    if criterion == "gini":
        return total - (sums**2).sum() / total
    if criterion == "entropy":
        return -(sums[sums > 0] * np.log(sums[sums > 0] / total)).sum()
    if criterion == "normalizer":
        return 2 * np.sqrt(sums[0] * sums[1])
    return total - sums.max()


def split_cost(criterion, amounts, goes_left):
    left, right = amounts[goes_left].sum(axis=0), amounts[~goes_left].sum(axis=0)
    if criterion == "opposed_error":
        return min(left[0] + right[1], left[1] + right[0])
    return cost(criterion, left) + cost(criterion, right)


def least_cost(criterion, X, amounts, min_rows=1):
    """Over every column, threshold and side for missing values. `amounts` is rows by channels."""
    best = np.inf
    for column in X.T:
        is_missing = np.isnan(column)
        for value in np.unique(column[~is_missing]):
            for goes_left in (column <= value, (column <= value) | is_missing):
                if min_rows <= goes_left.sum() <= len(X) - min_rows:
                    best = min(best, split_cost(criterion, amounts, goes_left))
    return best


def goes_left(trees, node, X):
    values = X[:, trees.feature[node]]
    if np.isnan(trees.threshold[node]):
        chosen = np.flatnonzero(
            np.unpackbits(trees.left_codes[node].view(np.uint8), bitorder="little")
        )
        inside = np.isin(values + 1, chosen)
    else:
        inside = values <= trees.threshold[node]
    return np.where(np.isnan(values), trees.missing_left[node], inside)


def walk(trees, node, X, rows=None, depth=0):
    """Yield each node of a tree with its rows and depth."""
    rows = np.arange(len(X)) if rows is None else rows
    yield node, rows, depth
    if trees.child[node]:
        left = goes_left(trees, node, X[rows])
        yield from walk(trees, node + trees.child[node], X, rows[left], depth + 1)
        yield from walk(trees, node + trees.child[node] + 1, X, rows[~left], depth + 1)


def scores(trees, X):
    total = np.zeros((trees.n_scores, len(X)))
    for root in trees.roots:
        for node, rows, _ in walk(trees, root, X):
            for offset, value in enumerate([] if trees.child[node] else trees.value[node]):
                total[trees.target[node] + offset, rows] += value
    return total


def triangular_stump(X, signs, weights):
    """The tutorial's stump: a triangular matrix of predictions, times the weights."""
    best = (np.inf,)
    for feature, column in enumerate(X.T):
        order = np.argsort(column)
        predictions = np.where(np.tri(len(X) - 1, len(X), dtype=bool), -1, 1)
        errors = (predictions != signs[order]) @ weights[order]
        for cut in np.flatnonzero(np.diff(column[order])):
            for sign, error in ((1, errors[cut]), (-1, weights.sum() - errors[cut])):
                if error < best[0] - 1e-13:
                    best = error, feature, column[order][cut : cut + 2].mean(), sign
    return best
