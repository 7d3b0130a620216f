"""Decision boundaries of models of two columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from stumpwise.data.columns import Source
from stumpwise.data.matrix import dense_matrix
from stumpwise.estimators.explaining import column_names
from stumpwise.plot import style

_RESOLUTION = 400
_MEAN_AREA, _MOST_AREA = 22, 500


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    n_rounds: int | None = None,
    *,
    sample_weight: Any = None,
    ax: Any = None,
) -> Any:
    """The classes predicted after so many rounds, with rows sized by the last one's weights."""
    ax = style.axes(ax, 4.8)
    style.legend(ax, _draw(model, X, y, n_rounds, sample_weight, ax), model.classes_, 4)
    names = column_names(model)
    ax.set_xlabel(style.label(names[0]), **style.lettering())
    ax.set_ylabel(style.label(names[1]), **style.lettering())
    return ax


def boundary_grid(
    model: Any,
    X: Any,
    y: Any,
    rounds: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    axes: Any = None,
) -> Any:
    """`decision_boundary` at each of `rounds`, by default the first nine, on an array of axes."""
    rounds = list(range(1, min(len(model), 9) + 1) if rounds is None else rounds)
    axes = style.grid(axes, len(rounds), 2.8, 2.3)
    for n_rounds, ax in zip(rounds, np.ravel(axes), strict=False):
        _draw(model, X, y, n_rounds, sample_weight, ax)
        error = model._boosted.named_history().get("training_error")
        ending = "" if error is None else f": {error[n_rounds - 1]:.0%} wrong"
        ax.set(xticks=[], yticks=[], title=f"Round {n_rounds}{ending}")
    return axes


def _draw(
    model: Any, X: Any, y: Any, n_rounds: int | None, sample_weight: Any, ax: Any
) -> list[Any]:
    """Return a handle for each class."""
    labels = style.class_positions(model, X, y, "A decision boundary")
    if model.n_features_in_ != 2 or not (model._schema is None or model._schema.is_numeric):
        raise ValueError("A decision boundary needs a model of exactly two numeric columns.")
    n_rounds = len(model) if n_rounds is None else n_rounds
    if not 1 <= n_rounds <= len(model):
        raise ValueError(f"Round {n_rounds} is not among the model's {len(model)} rounds.")
    source = Source(X)
    points = np.array([source.column(index).numbers() for index in range(2)], float)
    spans = [_span(line[np.isfinite(line)]) for line in points]
    mesh = np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, 2)
    inputs = dense_matrix(mesh) if model._schema else mesh
    scores = model._boosted.first_rounds(n_rounds).scores(inputs, 1)
    predicted = model._decision.choose(model._link.probabilities(scores)).reshape(_RESOLUTION, -1)
    weights = next(
        w
        for n, w in enumerate(model.staged_sample_weights(X, y, sample_weight), 1)
        if n == n_rounds
    )
    areas = np.clip(weights * len(weights) * _MEAN_AREA * min(1, 300 / len(weights)), 2, _MOST_AREA)
    handles = []
    for k in range(model.n_classes_):
        look = {"color": style.COLOURS[k % 8], "marker": style.MARKERS[k % 7]}
        ax.contourf(*spans, (predicted == k) * 1.0, [0.5, 1.5], colors=[look["color"]], alpha=0.18)
        ax.scatter(
            *points[:, labels == k],
            areas[labels == k],
            edgecolors="white",
            linewidths=0.4,
            zorder=2,
            **look,
        )
        handles += ax.plot([], [], linestyle="", **look)
    return handles


def _span(values: Any) -> Any:
    margin = 0.08 * (np.ptp(values) or 1)
    return np.linspace(values.min() - margin, values.max() + margin, _RESOLUTION)
