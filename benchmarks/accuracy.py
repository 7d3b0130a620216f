"""How good the models are: probabilities, the search, rare classes and spam."""

import time
import warnings
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn import ensemble
from sklearn.metrics import average_precision_score, log_loss, root_mean_squared_error
from sklearn.model_selection import ParameterSampler, train_test_split

from benchmarks import datasets as d
from benchmarks.contenders import THREADS
from benchmarks.measure import duration, seconds_of
from stumpwise import AdaBoostClassifier, AdaBoostClassifierCV, AdaBoostRegressorCV


def calibration_losses(name, depth, seed):
    """The default model's test log loss, and that of the best temperature in hindsight."""
    X, X_test, y, y_test = d.shuffled_split(name, seed, d.as_categories)
    model = AdaBoostClassifier(n_estimators=100, max_depth=depth).fit(X, y)
    scores = model.raw_score(X_test)
    logits = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    def loss(log_temperature):
        return -log_softmax(np.exp(log_temperature) * logits, axis=1)[
            np.arange(len(y_test)), y_test
        ].mean()

    ours = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return ours, minimize_scalar(loss, bounds=(-9, 5)).fun


def probabilities():
    """Test log loss of 100 SAMME rounds, and the best temperature's in hindsight. Five splits."""
    for name in d.CLASSIFICATION:
        row = {"Table": name}
        for depth in (1, 6):
            ours, best = np.mean(
                [calibration_losses(name, depth, seed) for seed in range(5)], axis=0
            )
            row[f"Depth {depth}: ours, best"] = f"{ours:.3f}, {best:.3f}"
        yield row


def _lightgbm(is_regression=False, **options):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if is_regression else LGBMClassifier
    return kind(n_jobs=THREADS, verbose=-1, **options)


def _tuned_lightgbm(X, y, seconds, is_regression=False):
    """A random search with early stopping that, with its final fit, takes about so long."""
    from lightgbm import early_stopping

    space = {
        "num_leaves": [4, 8, 16, 31, 64, 128],
        "learning_rate": [0.05, 0.1, 0.2],
        "colsample_bynode": [0.3, 0.5, 1.0],
        "min_child_samples": [5, 20, 50],
        "reg_lambda": [0.0, 1.0, 10.0],
    }
    X_fit, X_val, y_fit, y_val = train_test_split(
        X, y, test_size=0.2, stratify=None if is_regression else y, random_state=0
    )
    start, results = time.perf_counter(), []
    for options in [{}, *ParameterSampler(space, 300, random_state=0)]:
        model = _lightgbm(is_regression, n_estimators=1600, **options)
        stop = early_stopping(30, verbose=False)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X_fit, y_fit, eval_set=[(X_val, y_val)], callbacks=[stop])
        results.append((*model.best_score_["valid_0"].values(), model.best_iteration_, options))
        if (time.perf_counter() - start) * (1 + 1 / len(results)) > seconds:
            break
    _, rounds, options = min(results, key=lambda each: each[0])
    return _lightgbm(is_regression, n_estimators=rounds, **options).fit(X, y)


def _n_splits(name):
    n_rows = len(d.read_table(name)[1])
    return 10 if n_rows < 3000 else 3 if n_rows < 12_000 or name == "covertype_2v4" else 1


def search(tunes_peer=True):
    """AdaBoostClassifierCV against default LightGBM, and LightGBM tuned for as long."""
    AdaBoostClassifierCV().fit(*d.shuffled_split("breast_cancer_wisconsin")[::2])
    all_errors, all_seconds = [], []
    for name in d.CLASSIFICATION:
        errors, seconds = [], []
        for seed in range(_n_splits(name)):
            X, X_test, y, y_test = d.shuffled_split(name, seed, d.as_categories)
            models = [AdaBoostClassifierCV(n_jobs=THREADS), _lightgbm()]
            seconds.append([seconds_of(partial(model.fit, X, y)) for model in models])
            models.append(_tuned_lightgbm(X, y, seconds[-1][0]) if tunes_peer else models[1])
            errors.append([1 - model.score(X_test, y_test) for model in models])
        all_errors.append(np.mean(errors, axis=0))
        all_seconds.append(np.mean(seconds, axis=0))
        yield _search_row(name, all_errors[-1], all_seconds[-1])
    yield _search_row(
        "geometric mean; total time",
        np.exp(np.log(all_errors).mean(axis=0)),
        np.sum(all_seconds, axis=0),
    )


def _search_row(name, errors, seconds):
    return {
        "Table": name,
        "Our error": f"{errors[0]:.4g}",
        "Default's": f"{errors[1]:.4g}",
        "Tuned's": f"{errors[2]:.4g}",
        "Ours / default": f"{errors[0] / errors[1]:.2f}",
        "Our time": duration(seconds[0]),
        "In default fits": f"{seconds[0] / seconds[1]:.1f}",
    }


def regression_search():
    """Test RMSE of AdaBoostRegressorCV, scikit-learn's AdaBoost, and LightGBM plain and tuned."""
    for name in d.REGRESSION:
        X, X_test, y, y_test = d.shuffled_split(name)
        models = {
            "Ours": AdaBoostRegressorCV(n_jobs=THREADS),
            "scikit-learn": ensemble.AdaBoostRegressor(random_state=0),
            "LightGBM": _lightgbm(is_regression=True),
        }
        seconds = {title: seconds_of(partial(model.fit, X, y)) for title, model in models.items()}
        started = time.perf_counter()
        models["Tuned LightGBM"] = _tuned_lightgbm(X, y, seconds["Ours"], is_regression=True)
        seconds["Tuned LightGBM"] = time.perf_counter() - started
        yield {"Table": name} | {
            title: f"{root_mean_squared_error(y_test, model.predict(X_test)):,.5g} in "
            + duration(seconds[title])
            for title, model in models.items()
        }


def rare_classes():
    """Average precision with no options, AdaBoostClassifierCV and LightGBM. Five splits."""
    for name in ("mammography", "covertype_2v4"):
        splits = [d.shuffled_split(name, seed) for seed in range(5)]
        row = {"Table": name}
        for title, model in (("Ours", AdaBoostClassifierCV()), ("LightGBM", _lightgbm())):
            scores = [
                average_precision_score(y_test, model.fit(X, y).predict_proba(X_test)[:, 1])
                for X, X_test, y, y_test in splits
            ]
            row[title] = f"{np.mean(scores):.5f}"
        yield row


def spam_error(seed):
    X, X_test, y, y_test = d.shuffled_split("sms_spam", seed, lambda frame: frame)
    model = AdaBoostClassifier(n_estimators=300, algorithm="real", text_features=[0])
    return 1 - model.fit(X, y).score(X_test, y_test)


def spam():
    """300 "real" stumps on the words and word pairs of SMS messages. Five splits."""
    errors = [spam_error(seed) for seed in range(5)]
    yield {
        "Table": "sms_spam",
        "Mean error": f"{np.mean(errors):.2%}",
        "Worst": f"{max(errors):.2%}",
    }


def share_of_flips_found(name, seed, **options):
    """With 5% of the labels flipped, the share of the 5% most suspect rows that are those."""
    frame, y, _ = d.read_table(name)
    random, n_classes = np.random.default_rng(seed), y.max() + 1
    flipped = random.choice(len(y), len(y) // 20, replace=False)
    y[flipped] = (y[flipped] + random.integers(1, n_classes, len(flipped))) % n_classes
    suspects = AdaBoostClassifier(**options).fit(frame, y).suspect_rows(frame, y)
    return np.isin(suspects[: len(flipped)], flipped).mean()


def suspects():
    """With 5% of the labels flipped, their share of the 5% most suspect rows. Five draws."""
    settings = {"Default": {}, "200 stumps": {"n_estimators": 200}, "Depth 3": {"max_depth": 3}}
    settings["gentle, depth 3, rate 0.1"] = {
        "algorithm": "gentle",
        "max_depth": 3,
        "learning_rate": 0.1,
    }
    for name in ("spambase", "pendigits", "breast_cancer_wisconsin"):
        shares = {
            title: np.mean([share_of_flips_found(name, seed, **each) for seed in range(5)])
            for title, each in settings.items()
        }
        yield {"Table": name} | {title: f"{share:.0%}" for title, share in shares.items()}


GROUPS = (probabilities, search, regression_search, rare_classes, spam, suspects)
