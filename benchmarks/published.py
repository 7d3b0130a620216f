"""Results from the papers, reproduced; and the algorithms under wrong labels."""

import warnings

import numpy as np
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from benchmarks import datasets as d
from stumpwise import AdaBoostClassifier
from stumpwise.boosting.algorithms import ALGORITHMS

# Test errors in percent, from Table 3 of Zhu, Rosset, Zou and Hastie (2006).
_ZHU = {
    "SAMME": {"letter": 2.6, "pendigits": 2.5, "segmentation": 4.9, "vowel": 43.9},
    "SAMME.R": {"letter": 2.6, "pendigits": 2.8, "segmentation": 5.3, "vowel": 43.9},
}


def _row(source, work, paper, ours, n_test):
    standard_error = np.sqrt(paper * (100 - paper) / n_test)
    return {
        "Source": source,
        "Work": work,
        "Paper": f"{paper}%",
        "Ours": f"{100 * ours:.2f}%",
        "Standard errors above": f"{(100 * ours - paper) / standard_error:+.1f}",
    }


def _schapire():
    X, X_test, y, y_test = d.standard_split("letter")
    # The nearest that the engine has to C4.5: entropy, no depth limit, two rows a leaf.
    model = AdaBoostClassifier(
        algorithm="M1",
        n_estimators=1000,
        max_depth=100,
        criterion="entropy",
        min_samples_leaf=2,
        calibration=None,
    )
    errors = 1 - np.array(list(model.fit(X, y).staged_score(X_test, y_test)))
    for rounds, paper in ((1, 13.8), (5, 8.4), (1000, 3.1)):
        training_error = model.history_["training_error"][rounds - 1]
        work = f"letter, M1, round {rounds:,} (training error {training_error:.2%})"
        yield _row("Schapire et al. 1997", work, paper, errors[rounds - 1], len(y_test))


def _zhu(algorithm, name):
    X, X_test, y, y_test = d.standard_split(name)
    n_classes = y.max() + 1
    sizes = [size for size in n_classes * np.array([1, 2, 4, 8, 16, 32]) if size <= len(y) / 4]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=1 if len(y) > 1000 else 5, random_state=0)
    models = [
        AdaBoostClassifier(
            algorithm=algorithm, n_estimators=200, max_leaf_nodes=size, calibration=None
        )
        for size in sizes
    ]
    model = max(models, key=lambda each: cross_val_score(each, X, y, cv=folds).mean())
    work = f"{name}, {algorithm}, 200 rounds, {model.max_leaf_nodes} leaves"
    return _row(
        "Zhu et al. 2006",
        work,
        _ZHU[algorithm][name],
        1 - model.fit(X, y).score(X_test, y_test),
        len(y_test),
    )


def published():
    """Published test errors beside ours. Standard errors are binomial, at the paper's figure."""
    yield from _schapire()
    for algorithm, tables in _ZHU.items():
        for name in tables:
            yield _zhu(algorithm, name)
    errors = []
    for seed in range(10):
        X, y = make_hastie_10_2(12_000, random_state=seed)
        model = AdaBoostClassifier(algorithm="real", n_estimators=400).fit(X[:2000], y[:2000])
        errors.append(1 - model.score(X[2000:], y[2000:]))
    yield _row(
        "Hastie et al., ESL 10.1",
        "problem 10.2, real, 400 stumps, mean of 10",
        5.8,
        np.mean(errors),
        10_000,
    )


def _noisy_error(name, seed, share, **options):
    X, X_test, y, y_test = d.shuffled_split(name, seed)
    random, n_classes = np.random.default_rng(seed), y.max() + 1
    y = (y + (random.random(len(y)) < share) * random.integers(1, n_classes, len(y))) % n_classes
    with warnings.catch_warnings(action="ignore"):
        model = AdaBoostClassifier(n_estimators=200, calibration=None, **options).fit(X, y)
    return 1 - model.score(X_test, y_test)


def label_noise():
    """Test error in percent at 0, 5, 10 and 20% flipped labels. 200 rounds, five splits."""
    for algorithm in ALGORITHMS:
        row = {"Algorithm": algorithm}
        for name, depth, rate in (
            ("spambase", 1, 1.0),
            ("spambase", 4, 1.0),
            ("spambase", 4, 0.1),
            ("pendigits", 6, 0.3),
        ):
            options = {"algorithm": algorithm, "max_depth": depth, "learning_rate": rate}
            errors = [
                np.mean([_noisy_error(name, seed, share, **options) for seed in range(5)])
                for share in (0, 0.05, 0.1, 0.2)
            ]
            row[f"{name}, depth {depth}, rate {rate}"] = " / ".join(
                f"{100 * each:.1f}" for each in errors
            )
        yield row


GROUPS = (published, label_noise)
