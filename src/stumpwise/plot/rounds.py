"""How errors and margins change from round to round."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from stumpwise.estimators.inputs import read_sample
from stumpwise.plot import style

_TITLES = {
    "training_error": "training error",
    "test": "test error",
    "product_bound": "bound: product of Z",
    "edge_bound": "bound: from the edges",
}


def error_curves(model: Any, X_test: Any = None, y_test: Any = None, *, ax: Any = None) -> Any:
    """Training error, its bounds where they hold, and test error; or a regressor's test RMSE."""
    curves, is_classifier = model.history_, hasattr(model, "classes_")
    if X_test is not None:
        y = read_sample(
            model._inputs(X_test)[0], y_test, None, getattr(model, "classes_", np.empty(0))
        ).targets
        stages = model.staged_predict(X_test)
        curves["test"] = [
            np.mean(p != model.classes_[y]) if is_classifier else np.sqrt(np.mean((p - y) ** 2))
            for p in stages
        ]
    elif not is_classifier:
        raise ValueError("A regressor's error curve needs X_test and y_test.")
    # The edges bound the product only if each step was the best one.
    if "edge_bound" in curves and (curves["edge_bound"] < curves["product_bound"] - 1e-9).any():
        del curves["edge_bound"]
    ax, keys = (
        style.axes(ax),
        [key for key in _TITLES if key in curves and (is_classifier or key == "test")],
    )
    rounds, marker = np.arange(1, len(model) + 1), "o" if len(model) == 1 else ""
    lines = [
        ax.plot(rounds, curves[key], marker=marker, **style.line_style(list(_TITLES).index(key)))[0]
        for key in keys
    ]
    style.legend(ax, lines, [_TITLES[key] for key in keys])
    ax.set(
        xlabel="round", ylabel="share of rows wrong" if is_classifier else "root mean square error"
    )
    ax.set_ylim(0, min(ax.get_ylim()[1], 1) if is_classifier else None)
    ax.xaxis.get_major_locator().set_params(integer=True)
    return ax


def margin_distribution(
    model: Any, X: Any, y: Any, rounds: Iterable[int] | None = None, *, ax: Any = None
) -> Any:
    """The share of rows with at most each margin, after each of `rounds`."""
    labels, ax = style.class_positions(model, X, y, "A margin distribution"), style.axes(ax)
    rounds = (
        sorted({max(1, len(model) // each) for each in (25, 5, 1)})
        if rounds is None
        else list(rounds)
    )
    lines, shares, (inputs, n_threads) = [], np.linspace(0, 1, 1001), model._inputs(X)
    for index, n_rounds in enumerate(rounds):
        if not 1 <= n_rounds <= max(len(model), 1):
            raise ValueError(f"Round {n_rounds} is not among the model's {len(model)} rounds.")
        margins = model._boosted.first_rounds(n_rounds).margins(inputs, labels, n_threads)
        steps = np.quantile(margins, shares, method="inverted_cdf")
        lines += ax.plot([-1, *steps, 1], [0, *shares, 1], **style.line_style(index))
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    style.legend(ax, lines, [f"round {n:,}" for n in rounds], 3)
    ax.set_xticks([-1, -0.5, 0, 0.5, 1])
    ax.set(xlabel="margin (below 0 is wrong)", ylabel="share of rows with at most that")
    return ax
