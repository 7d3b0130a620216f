"""The data that benchmarks and tests run on: made up on the spot, or public tables on disk."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split

DATA = Path(os.environ.get("STUMPWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))

LARGE_TWO_CLASS = [
    "adult",
    "bank_marketing",
    "census_income_kdd",
    "covertype_2v4",
    "magic",
    "mammography",
]
LARGE = [*LARGE_TWO_CLASS, "letter", "pendigits"]
SMALL = ["breast_cancer_wisconsin", "soybean", "vowel"]
CLASSIFICATION = [*LARGE, "higgs_7500", "spambase", "segmentation", *SMALL]
REGRESSION = ["abalone", "california_housing", "diamonds"]


def synthetic(n_rows, n_columns, n_test=50_000):
    """Two classes in float32, as X_train, X_test, y_train, y_test."""
    X, y = make_classification(
        n_rows + n_test, n_columns, n_informative=n_columns // 2, random_state=0
    )
    X = X.astype(np.float32)
    return X[:n_rows].copy(), X[n_rows:].copy(), y[:n_rows], y[n_rows:]


def read_table(name):
    """The features, the target, and which rows are the standard training part, if any."""
    frame = pd.read_parquet(DATA / "tables" / f"{name}.parquet")
    is_train = (frame.pop("split") == "train").to_numpy() if "split" in frame else None
    y = frame.pop("target").to_numpy()
    return frame, y if name in REGRESSION else np.unique(y, return_inverse=True)[1], is_train


def as_codes(frame):
    """Strings as integer codes and gaps filled, which is all that scikit-learn's AdaBoost takes."""
    columns = [
        column.fillna(column.median())
        if pd.api.types.is_numeric_dtype(column)
        else pd.factorize(column, sort=True)[0]
        for _, column in frame.items()
    ]
    return np.column_stack(columns).astype(np.float32)


def as_categories(frame):
    strings = [name for name, column in frame.items() if not pd.api.types.is_numeric_dtype(column)]
    return frame.astype(dict.fromkeys(strings, "category"))


def shuffled_split(name, seed=0, convert=as_codes):
    """70% to train on and 30% to test on."""
    frame, y, _ = read_table(name)
    return train_test_split(convert(frame), y, test_size=0.3, random_state=seed)


def standard_split(name):
    frame, y, is_train = read_table(name)
    X = as_codes(frame)
    return X[is_train], X[~is_train], y[is_train], y[~is_train]


def words_and_pairs(name):
    frame, y, is_train = read_table(name)
    texts = frame.iloc[:, 0]
    counter = CountVectorizer(ngram_range=(1, 2), binary=True, dtype=np.float32)
    X = counter.fit_transform(texts[is_train])
    return X, counter.transform(texts[~is_train]), y[is_train], y[~is_train]
