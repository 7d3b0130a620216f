import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import precision_score, recall_score

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, plot
from tests.support import blobs


@pytest.fixture(autouse=True)
def drawn():
    """Every figure must render without a warning, such as one for a missing glyph."""
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_points_are_sized_by_the_weights_that_the_round_saw():
    X, y = make_moons(100, noise=0.2, random_state=0)
    X = pd.DataFrame(X, columns=["年齢", "$x^$"])
    model = AdaBoostClassifier(algorithm="discrete").fit(X, y)
    weights = list(model.staged_sample_weights(X, y))[2]
    for ax in (plot.decision_boundary(model, X, y, 3), plot.boundary_grid(model, X, y)[0, 2]):
        sizes = ax.collections[1].get_sizes()
        np.testing.assert_allclose(sizes / sizes[0], weights[y == 0] / weights[y == 0][0])


def test_curves_show_the_models_own_numbers():
    X, y = blobs(1000, flip_y=0.2)
    model = AdaBoostClassifier(costs=[[0, 1], [5, 0]]).fit(X[::2], y[::2])
    X, y = X[1::2], y[1::2]
    shown = [line.get_ydata() for line in plot.error_curves(model, X, y).lines]
    history, test = model.history_, 1 - np.array(list(model.staged_score(X, y)))
    np.testing.assert_allclose(
        shown, [history["training_error"], test, history["product_bound"], history["edge_bound"]]
    )
    assert (
        plot.margin_distribution(model, X, y).lines[2].get_xdata()[1] == model.margins(X, y).min()
    )
    chances, ax = model.predict_proba(X)[:, 1], plot.threshold_curves(model, X, y)
    said = chances >= 0.3
    found = [line.get_ydata()[150] for line in (*ax.lines, *ax.figure.axes[1].lines)]
    assert found == pytest.approx(
        [precision_score(y, said), recall_score(y, said), np.mean(np.where(y, 5 * ~said, said))]
    )
    np.testing.assert_allclose(
        plot.reliability(model, X, y, 1).lines[1].get_xydata(), [[chances.mean(), y.mean()]]
    )


def test_a_bound_that_does_not_hold_is_not_drawn():
    assert len(plot.error_curves(AdaBoostClassifier(learning_rate=0.1).fit(*blobs())).lines) == 2


@pytest.mark.parametrize("text_features", [None, ["$x^$"]])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_kind_of_column_has_a_step_function(customers, n_classes, text_features):
    frame, y = customers
    frame = frame.rename(columns={"age": "年齢", "city": "$x^$"})
    y = np.where((frame["年齢"] > 70) & (n_classes == 3), "_引退", y)
    model = AdaBoostClassifier(algorithm="real", n_estimators=100, text_features=text_features).fit(
        frame, y
    )
    titles = {
        text
        for ax in plot.step_functions(model).flat
        for text in (ax.get_xlabel(), ax.get_ylabel())
    }
    assert set(frame) <= titles
    assert {each.get_text() for each in plot.importances(model).get_yticklabels()} == set(frame)


def test_what_cannot_be_drawn_says_why():
    X, y = blobs()
    with pytest.raises(ValueError, match="two numeric columns"):
        plot.decision_boundary(AdaBoostClassifier().fit(X, y), X, y)
    with pytest.raises(ValueError, match="stumps"):
        plot.step_function(AdaBoostClassifier(max_depth=2).fit(X, y), 0)
    with pytest.raises(ValueError, match="for classifiers"):
        plot.reliability(AdaBoostRegressor().fit(X, X[:, 0]), X, y)
