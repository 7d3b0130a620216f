import pickle

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor, DecisionStump
from tests.support import ALGORITHMS, assert_same_model, blobs, may_end_early


class ForeignTree(DecisionTreeClassifier):
    """A subclass is never read as a description, so it is boosted as given."""


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "M1", "discrete", "gentle"])
def test_an_outside_tree_gives_the_engines_model(algorithm, n_classes):
    X, y = blobs(1500, n_classes, flip_y=0.3, class_sep=2)
    X = X.astype(np.float32)
    outside, engine = (
        AdaBoostClassifier(
            tree(max_depth=2, min_samples_leaf=60),
            n_estimators=4,
            algorithm=algorithm,
            calibration=None,
            random_state=0,
        ).fit(X, y)
        for tree in (ForeignTree, DecisionTreeClassifier)
    )
    assert_same_model(outside, engine, X)
    for name, values in engine.history_.items():
        np.testing.assert_allclose(outside.history_[name], values, atol=1e-9)


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("algorithm", "estimator"),
    [
        ("SAMME", KNeighborsClassifier()),
        ("SAMME", make_pipeline(StandardScaler(), KNeighborsClassifier())),
        ("SAMME.R", make_pipeline(StandardScaler(), LogisticRegression())),
        ("real", GaussianNB()),
        ("gentle", LinearRegression()),
        ("logit", LinearRegression()),
    ],
)
def test_any_estimator_can_be_boosted_and_pickled(algorithm, estimator, n_classes):
    X, y = blobs(600, n_classes, class_sep=5, n_clusters_per_class=1)
    labels = np.array(["a", "b", "c"])[y]
    model = AdaBoostClassifier(estimator, n_estimators=5, algorithm=algorithm, random_state=0).fit(
        X[:400], labels[:400]
    )
    assert model.score(X[400:], labels[400:]) > 0.93
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X)
    )


@may_end_early
def test_a_boosted_svc_is_as_good_as_one_alone():
    X, y = load_breast_cancer(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    alone, boosted = (
        cross_validate(each, X, y)["test_score"].mean()
        for each in (SVC(), AdaBoostClassifier(SVC(), n_estimators=10))
    )
    assert boosted > alone - 0.02


@may_end_early
def test_pipelines_get_the_users_own_frame_or_texts(customers):
    frame, y = customers
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["city"]), (StandardScaler(), ["balance"])
    )
    assert (
        AdaBoostClassifier(make_pipeline(encoder, LogisticRegression()), n_estimators=3)
        .fit(frame, y)
        .score(frame, y)
        > 0.8
    )
    texts = [f"customer {index} {label} today" for index, label in enumerate(y)]
    assert (
        AdaBoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB()))
        .fit(texts, y)
        .score(texts, y)
        == 1
    )


def test_save_says_why_it_cannot_hold_an_outside_learner(tmp_path):
    model = AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(*blobs())
    with pytest.raises(TypeError, match=r"GaussianNB.*pickle"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_learner_that_rebalances_itself_ends_with_a_warning():
    X, y = blobs(3000, weights=[0.99], flip_y=0)
    with pytest.warns(UserWarning, match="no better than chance.*class_weight"):
        model = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=1, class_weight="balanced"), random_state=0
        ).fit(X, y)
    assert f"round {len(model) + 1}" in model.stop_reason_


def test_weights_arrive_with_metadata_routing_on():
    X, y = blobs()
    weights = np.arange(len(y)) % 3
    learner = make_pipeline(StandardScaler(), GaussianNB())
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            AdaBoostClassifier(learner, n_estimators=2)
            .set_fit_request(sample_weight=True)
            .set_score_request(sample_weight=False)
        )
        (routed,) = cross_validate(
            model,
            X,
            y,
            params={"sample_weight": weights},
            cv=[(range(400), range(400))],
            return_estimator=True,
        )["estimator"]
    assert_same_model(routed, AdaBoostClassifier(learner, n_estimators=2).fit(X, y, weights), X)


@pytest.mark.parametrize(
    "ensemble",
    [
        BaggingClassifier(DecisionStump(), 20, random_state=0),
        BaggingClassifier(DecisionStump(), 20, bootstrap=False, max_samples=0.3, random_state=0),
        StackingClassifier([("stump", DecisionStump()), ("bayes", GaussianNB())]),
    ],
)
def test_the_stump_works_inside_scikit_learns_ensembles(ensemble):
    X, y = load_breast_cancer(return_X_y=True)
    assert ensemble.fit(X, y).score(X, y) > 0.91


@may_end_early
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("options", [{}, {"subsample": 0.6, "max_bins": 32}], ids=str)
def test_more_rounds_through_a_file_are_the_longer_model(algorithm, n_classes, options, tmp_path):
    X, y = blobs(3000, n_classes, flip_y=0.2)
    options = {"algorithm": algorithm, "learning_rate": 0.2, "random_state": 0, **options}
    AdaBoostClassifier(n_estimators=100, **options).fit(X, y).save(tmp_path / "model.json")
    continued = (
        stumpwise.load(tmp_path / "model.json")
        .set_params(n_estimators=200, warm_start=True)
        .fit(X, y)
    )
    whole = AdaBoostClassifier(n_estimators=200, **options).fit(X, y)
    assert_same_model(continued, whole, X)
    np.testing.assert_allclose(continued.history_["loss"], whole.history_["loss"], rtol=1e-9)


@pytest.mark.parametrize("estimator", [None, DecisionTreeRegressor(max_depth=3, splitter="random")])
def test_the_regressor_can_be_continued(estimator):
    X, _ = blobs(1000)
    y = X[:, 0] * X[:, 1]
    model = AdaBoostRegressor(estimator, n_estimators=10, warm_start=True, random_state=0).fit(X, y)
    whole = AdaBoostRegressor(estimator, n_estimators=20, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        model.set_params(n_estimators=20).fit(X, y).predict(X), whole.predict(X)
    )


def test_a_perfect_model_is_not_continued():
    X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    model = AdaBoostClassifier(warm_start=True).fit(X, y).set_params(n_estimators=100).fit(X, y)
    assert (len(model), "perfect" in model.stop_reason_) == (1, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"n_estimators": 3}, "at least the 5 rounds"), ({"algorithm": "real"}, "cannot change")],
)
def test_a_warm_start_that_cannot_work_leaves_the_model_whole(change, message):
    X, y = blobs()
    model = AdaBoostClassifier(n_estimators=5, warm_start=True).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_subsample_shows_each_round_its_share_of_the_rows():
    X, y = blobs(20_000)
    model = AdaBoostClassifier(n_estimators=3, subsample=0.25, random_state=0).fit(X, y)
    assert model[0].tree_.weighted_n_node_samples[0] == pytest.approx(0.25, abs=0.01)
    assert model.estimator_errors_[0] == pytest.approx(1 - model[0].score(X, y))
    assert not np.array_equal(
        model.raw_score(X), model.set_params(random_state=1).fit(X, y).raw_score(X)
    )


def test_more_rounds_on_text_are_the_longer_model(customers):
    frame, y = customers
    frame["note"] = [
        f"{label[:2]} w{n % 50} v{n % 7}" if n % 3 else "x" for n, label in enumerate(y)
    ]
    options = {
        "algorithm": "real",
        "text_features": "note",
        "calibration": "temperature",
        "warm_start": True,
    }
    continued = (
        AdaBoostClassifier(n_estimators=8, **options).fit(frame, y).set_params(n_estimators=16)
    )
    assert_same_model(
        continued.fit(frame, y), AdaBoostClassifier(n_estimators=16, **options).fit(frame, y), frame
    )
