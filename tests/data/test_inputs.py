import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.accuracy import spam_error
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.data.census import Census, count
from stumpwise.data.columns import Source, array_column
from stumpwise.data.text import count_terms
from tests.support import assert_same_model, awkward_table, blobs, needs_data


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in ("i1", "u2", "i8", "f2", "f4", ">f8", "g", "O", "U")
        ),
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: pd.DataFrame(X).astype("Int64"),
        sparse.lil_array,
    ],
)
def test_any_array_gives_the_same_model(convert):
    X, y = blobs()
    X = np.abs(X * 9).round()
    if np.asarray(convert(X[:1])).dtype.kind == "U":
        X += 0.5
    expected, model = AdaBoostClassifier().fit(X, y), AdaBoostClassifier().fit(convert(X), y)
    np.testing.assert_array_equal(model.predict_proba(convert(X)), expected.predict_proba(X))


FRAMES = [
    lambda frame: frame.astype({"city": object}),
    lambda frame: frame.astype({"city": "category"}),
    lambda frame: frame.convert_dtypes(),
    lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    pl.from_pandas,
    lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical, "joined": pl.Date}),
    pa.Table.from_pandas,
    lambda frame: pa.Table.from_pandas(frame.astype({"city": "category"})),
]


@pytest.mark.parametrize("convert", FRAMES)
def test_any_frame_gives_the_same_model(convert, customers):
    frame, y = customers
    frame["member"] = frame.member.astype("boolean").mask(frame.index % 17 == 0)
    frame["joined"] = frame.joined.mask(frame.index % 13 == 0)
    converted = convert(frame.copy())  # pandas 3.0 overwrites NaT in a frame that it converts.
    expected, model = (AdaBoostClassifier(max_depth=2).fit(each, y) for each in (frame, converted))
    assert_same_model(model, expected, frame)
    np.testing.assert_array_equal(model.predict_proba(converted), model.predict_proba(frame))
    assert list(model.feature_names_in_) == list(frame)


def test_lists_may_mix_strings_numbers_and_gaps(customers):
    frame, y = customers
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    found = AdaBoostClassifier().fit(rows, y).predict_proba(rows)
    np.testing.assert_array_equal(found, AdaBoostClassifier().fit(frame, y).predict_proba(frame))


def test_an_unseen_category_counts_as_missing(customers):
    frame, y = customers
    model = AdaBoostClassifier().fit(frame, y)
    unseen, missing = (model.predict_proba(frame.assign(city=city)) for city in ("Atlantis", None))
    np.testing.assert_array_equal(unseen, missing)
    assert not np.array_equal(unseen, model.predict_proba(frame.assign(city="Oslo")))


def test_categories_match_by_value_whatever_their_type():
    codes = np.arange(300) % 5
    model = AdaBoostClassifier(categorical_features=["c"]).fit(
        pd.DataFrame({"c": codes}), codes % 2
    )
    for column in (codes * 1.0, codes.astype(str), pd.Categorical(codes, [4, 3, 2, 1, 0])):
        assert model.score(pd.DataFrame({"c": column}), codes % 2) == 1
    assert len(model) == 1


def test_masked_cells_are_missing():
    X = np.ma.masked_array([[0], [0], [1], [1]], [[False], [True], [False], [True]])
    assert AdaBoostClassifier().fit(X, [0, 1, 0, 1]).predict([[np.nan], [0]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (
            pd.DataFrame({"price": [1.5, "oops", 2]}),
            [0, 1, 0],
            None,
            "column 'price', but row 1 holds 'oops'",
        ),
        ([[0], [1], [2]], [0, 1, 0], [1, -2, 1], "row 1 has -2"),
        ([[0], [1], [2]], ["a", None, "b"], None, "no label in row 1"),
        ([[0], [1], [2]], ["a", "b", np.nan], None, "no label in row 2"),
        ([[0], [1], [2]], ["a", 1, "b"], None, "mixes strings and numbers"),
        ([[0], [1], [2]], [0.5, 1, 0], None, "AdaBoostRegressor"),
        ([[0], [1], [2]], [0, 1], None, "X has 3 rows and y has 2"),
        (np.zeros((2001, 1)), np.arange(2001), None, "limit is 2,000"),
        (sparse.csr_array((2, 9_000_000)), [0, 1], None, "limit is 8,000,000"),
        (sparse.csr_array(([1.0], [7], [0, 1, 1]), (2, 2)), [0, 1], None, "ind(ex|ices)"),
    ],
)
def test_bad_data_is_named(X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        AdaBoostClassifier().fit(X, y, weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_estimators": 0}, "'n_estimators' parameter must be a whole number"),
        ({"learning_rate": np.nan}, "'learning_rate'"),
        ({"max_bins": 256}, "from 2 to 255"),
        ({"algorithm": "best"}, "'SAMME.R'"),
        ({"calibration": "isotonic"}, "'sigmoid'"),
        ({"subsample": 0}, "'subsample'"),
        ({"estimator": DecisionTreeClassifier(), "max_depth": 2}, "not both"),
        ({"estimator": SVC}, "a scikit-learn estimator"),
        ({"estimator": SVC(), "algorithm": "real"}, "Use algorithm='SAMME'"),
        ({"estimator": SVC(), "algorithm": "logit"}, "Use algorithm='gentle'"),
        ({"estimator": SVC(), "max_bins": 9}, "boosted as given"),
        ({"estimator": LinearRegression()}, "Use algorithm='gentle'"),
        ({"algorithm": "logit", "criterion": "entropy"}, "use algorithm='gentle'"),
        ({"categorical_features": ["cty"]}, "Did you mean 'city'"),
        ({"class_weight": {"stay": 2}}, "the classes are 'leaves', 'stays'"),
        ({"costs": [[0, 1]]}, "2 x 2"),
        ({"costs": [[0, 1], [1, 0]], "threshold": 0.3}, "only one"),
        ({"threshold": {"f1": 0.9}}, "'recall'"),
    ],
)
def test_bad_settings_are_refused_up_front(options, message, customers):
    with pytest.raises(ValueError, match=message):
        AdaBoostClassifier(**options).fit(*customers)


def test_terms_are_words_and_neighbouring_pairs():
    counts, terms = count_terms(["Win £\uff15, WIN!", None, "東京へ go"], [], may_add=True)
    found = [{terms[index] for index in row.nonzero()[0]} for row in counts.toarray()]
    assert found == [
        {"win", "£", "5", "!", "win £", "£ 5", "5 win", "win !"},
        set(),
        {"東", "京", "へ", "go", "東 京", "京 へ", "へ go"},
    ]


@pytest.mark.parametrize(
    ("good", "bad"), [("not bad but good", "not good but bad"), ("京都の東", "東京の都")]
)
def test_text_sits_beside_other_columns_and_only_used_terms_are_kept(good, bad):
    rows = np.arange(400)
    frame = pd.DataFrame(
        {"size": rows % 7, "review": [f"{good if n % 2 else bad} w{n}" for n in rows]}
    )
    y = (rows % 2 == 1) & (rows % 7 > 1)
    model = AdaBoostClassifier(text_features="review", n_estimators=2, warm_start=True).fit(
        frame, y
    )
    model.set_params(n_estimators=10).fit(frame, y)
    assert model.score(frame.assign(review=frame.review + " unheard"), y) == 1
    assert len(model._schema.terms[1]) <= 10
    assert (model.feature_importances_ > 0).tolist() == [True, True]


@needs_data
def test_spam():
    assert spam_error(0) <= 0.025


def test_a_regressor_scores_durations_in_seconds():
    X = np.arange(100.0)[:, None]
    y = pd.to_timedelta(X[:, 0], "h")
    assert AdaBoostRegressor(random_state=0).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("max_bins", [None, 255])
def test_a_long_frame_is_read_in_place_and_gives_the_arrays_model(max_bins):
    X, y = awkward_table(0, 25_000, 2)
    frame = (
        pd.DataFrame(X).astype({1: np.float32}).assign(kind=np.array(["a", "b"])[y ^ (X[:, 0] > 0)])
    )
    frame.columns = frame.columns.astype(str)
    array = np.column_stack([X, frame.kind == "b"])
    settings = {
        "n_estimators": 8,
        "max_depth": 3,
        "max_bins": max_bins,
        "calibration": "temperature",
    }
    found = AdaBoostClassifier(**settings).fit(frame, y).predict_proba(frame)
    expected = AdaBoostClassifier(**settings, categorical_features=[6]).fit(array, y)
    np.testing.assert_array_equal(found, expected.predict_proba(array))


@given(st.integers(0, 99), st.integers(1, 400))
def test_a_census_is_exact_however_the_rows_are_parted(seed, cut):
    random = np.random.default_rng(seed)
    labels, weights = random.integers(3, size=400), np.exp(random.normal(0, 30, 400))
    parts = [count(labels[rows], weights[rows], 3) for rows in (slice(cut), slice(cut, None))]
    assert Census.of(parts).totals.tolist() == [math.fsum(weights[labels == k]) for k in range(3)]


def test_free_text_taken_for_categories_is_pointed_out():
    X = pd.DataFrame({"note": [f"called about order {n} today" for n in range(400)]})
    with pytest.warns(UserWarning, match="'note' looks like free text.*text_features"):
        AdaBoostClassifier().fit(X, np.arange(400) % 3 == 0)


@pytest.mark.parametrize("n_shared", [1, 3, 30, 31])
def test_a_long_column_of_shared_objects_is_told_apart_by_value(n_shared):
    random = np.random.default_rng(n_shared)
    values = random.choice(np.array([f"word {n}" for n in range(n_shared)], object), 12_000)
    values[5000:5004] = ["late", None, "word " + str(0), np.nan]
    for column in (values, values[::-1]):
        codes, distinct = array_column(column, "x").factors
        assert [distinct[code] for code in codes] == [x if x == x else None for x in column]
        words = [each for each in distinct if each]
        assert words == [*dict.fromkeys(x for x in column if isinstance(x, str))]


def test_an_enum_has_only_the_categories_in_use():
    kind = pl.Enum([f"k{n}" for n in range(255)])
    cells = pl.Series(["k254", None, "k7", "k254"], dtype=kind)
    codes, distinct = Source(pl.DataFrame({"x": cells})).column(0).factors
    assert [distinct[code] for code in codes] == cells.to_list() and len(distinct) == 3
