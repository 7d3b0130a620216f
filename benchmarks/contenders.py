"""Each library, set up for the same work: equal rounds, depth, learning rate and threads."""

import os

import joblib

THREADS = int(os.environ.get("OMP_NUM_THREADS", joblib.cpu_count()))


def ours(rounds, depth, **options):
    from stumpwise import AdaBoostClassifier

    return AdaBoostClassifier(n_estimators=rounds, max_depth=depth, n_jobs=THREADS, **options)


def our_regressor(rounds):
    from stumpwise import AdaBoostRegressor

    return AdaBoostRegressor(n_estimators=rounds, n_jobs=THREADS, random_state=0)


def sklearn_adaboost(rounds, depth, leaves=None, **options):
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_depth=depth, max_leaf_nodes=leaves)
    return AdaBoostClassifier(tree, n_estimators=rounds, random_state=0, **options)


def sklearn_regressor(rounds):
    from sklearn.ensemble import AdaBoostRegressor

    return AdaBoostRegressor(n_estimators=rounds, random_state=0)


def lightgbm(rounds, depth, rate, **options):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=rounds,
        max_depth=depth,
        num_leaves=2**depth,
        learning_rate=rate,
        reg_lambda=1.0,
        n_jobs=THREADS,
        verbose=-1,
        **options,
    )


def xgboost(rounds, depth, rate):
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=rounds, max_depth=depth, learning_rate=rate, n_jobs=THREADS)


def catboost(rounds, depth, rate):
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        iterations=rounds,
        depth=depth,
        learning_rate=rate,
        thread_count=THREADS,
        # Its fastest settings: one Newton step a leaf, as the others take, and no random draws.
        leaf_estimation_iterations=1,
        bootstrap_type="No",
        random_strength=0,
        verbose=False,
        allow_writing_files=False,
    )


def sklearn_histogram(rounds, depth, rate):
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=rounds,
        max_depth=depth,
        max_leaf_nodes=None,
        learning_rate=rate,
        l2_regularization=1.0,
        early_stopping=False,
    )


GRADIENT_BOOSTERS = (lightgbm, xgboost, catboost, sklearn_histogram)
