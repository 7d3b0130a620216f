"""Each algorithm as its paper states it, in floats, on the partitions that a model chose."""

import numpy as np
from scipy.special import softmax

from tests.reference import trees as naive


def channel_amounts(algorithm, scores, y, initial):
    """Per tree, each row's amount in each channel."""
    n_classes = max(len(scores), 2)
    is_class = np.arange(n_classes)[:, None] == y
    own = is_class[-len(scores) :]
    if algorithm == "logit":
        p = softmax(np.vstack([-scores, scores]) if n_classes == 2 else scores, axis=0)[-len(own) :]
        miss = np.abs(own - p)
        curvature = miss * np.maximum(1 - miss, 0.01)
        return np.stack([miss * ~own, miss * own, curvature], axis=2) * initial[:, None]
    if n_classes == 2 or algorithm in ("discrete", "real", "gentle"):
        weights = initial * np.exp(np.where(own, -scores, scores))
        return np.stack([weights * ~own, weights * own], axis=2) / weights.sum()
    weights = initial * np.exp(-scores[y, np.arange(len(y))])
    return (is_class * weights).T[None] / weights.sum()


def leaf_value(algorithm, sums, n_classes, smoothing):
    """For the algorithms whose leaves have their own values, at a learning rate of 1."""
    if algorithm == "SAMME.R":
        logs = np.log(np.maximum(sums / sums.sum(), np.finfo(float).eps))
        return (logs - logs.mean())[-1 if n_classes == 2 else 0 :]
    if algorithm == "real":
        return np.log((sums[1] + smoothing) / (sums[0] + smoothing)) / 2
    if algorithm == "gentle":
        return (sums[1] - sums[0]) / sums.sum()
    return (n_classes - 1) / n_classes * np.clip((sums[1] - sums[0]) / sums[2], -4, 4)


def step(algorithm, error, n_classes):
    odds = np.log((1 - error) / error)
    return {"discrete": odds / 2, "M1": odds, "SAMME": odds + np.log(n_classes - 1)}[algorithm]


def check_every_round(model, X, y, initial, n_observations):
    """Assert that each split is a best one, and each step and leaf what the paper says."""
    trees, settings, name = model._boosted.members, model._tree, model.algorithm
    n_classes, rate = len(model.classes_), model.learning_rate
    scores = np.zeros((trees.n_scores, len(X)))
    for index in range(len(trees)):
        one_round, error = trees.rounds(index, index + 1), 0.0
        all_amounts = channel_amounts(name, scores, y, initial / initial.sum())
        if all_amounts[..., :2].sum(axis=2).max(initial=0) and all_amounts.sum(axis=2).min() < 1e-9:
            return  # From here on, rounding decides.
        for root, amounts in enumerate(all_amounts):
            for node, rows, depth in naive.walk(one_round, root, X):
                assert one_round.n_rows[node] == len(rows)
                np.testing.assert_allclose(
                    one_round.cover[node], initial[rows].sum() / initial.sum()
                )
                _check_split(one_round, node, settings, X[rows], amounts[rows], depth)
                sums, value = amounts[rows].sum(axis=0), one_round.value[node]
                if one_round.child[node]:
                    continue
                if name in ("SAMME", "M1", "discrete"):
                    vote = int(value[0] > 0) if len(sums) == 2 else one_round.target[node]
                    assert settings.criterion == "opposed_error" or sums[vote] > sums.max() - 1e-12
                    error += sums.sum() - sums[vote]
                else:
                    wanted = leaf_value(name, sums, n_classes, 1 / (n_observations * trees.n_trees))
                    np.testing.assert_allclose(value, rate * wanted, rtol=1e-6, atol=1e-7)
        if error > 1e-12:
            np.testing.assert_allclose(model.history_["error"][index], error, rtol=1e-7)
            wanted = rate * step(name, error, n_classes)
            np.testing.assert_allclose(model.history_["alpha"][index], wanted, atol=1e-7)
        scores += naive.scores(one_round, X)


def _check_split(trees, node, settings, X, amounts, depth):
    is_mixed = settings.criterion == "squared_error" or (amounts.sum(axis=0) > 0).sum() > 1
    if trees.child[node]:
        left = naive.goes_left(trees, node, X)
        assert min(left.sum(), (~left).sum()) >= settings.min_rows
        least = naive.least_cost(settings.criterion, X, amounts, settings.min_rows)
        found = naive.split_cost(settings.criterion, amounts, left)
        assert found <= least + 1e-9 * (abs(least) + amounts.sum())
    elif is_mixed and settings.max_leaves is None and depth < settings.max_depth:
        assert naive.least_cost(settings.criterion, X, amounts, settings.min_rows) == np.inf
