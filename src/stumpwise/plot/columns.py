"""What the model makes of each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpwise.data.columns import DATE
from stumpwise.data.names import no_such_column
from stumpwise.estimators.explaining import column_names, names_of, own_trees
from stumpwise.inspection import steps as stepping
from stumpwise.plot import style

_MOST_BARS = 14


def importances(model: Any, top: int = 15, *, ax: Any = None) -> Any:
    """The columns with the greatest `feature_importances_`."""
    shares, names = model.feature_importances_, column_names(model)
    order = np.argsort(-shares, kind="stable")[: min(top, max(np.count_nonzero(shares), 1))]
    ax = style.axes(ax, 1 + 0.28 * len(order))
    ax.barh(range(len(order)), 100 * shares[order], color=style.COLOURS[0])
    _name_rows(ax, [names[index] for index in order])
    ax.set_xlabel("share of the splits' gain (%)")
    return ax


def _name_rows(ax: Any, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), [style.label(name) for name in names], **style.lettering())
    ax.set_ylim(len(names) - 0.4, -0.6)


def step_functions(model: Any, columns: Sequence[Any] | None = None, *, axes: Any = None) -> Any:
    """`step_function` of each column, by default the six most important, on an array of axes."""
    shares = model.feature_importances_
    most = np.argsort(-shares, kind="stable")[: np.clip(np.count_nonzero(shares), 1, 6)]
    chosen = list(most if columns is None else columns)
    axes = style.grid(axes, len(chosen), 4.2, 3.4)
    for column, ax in zip(chosen, np.ravel(axes), strict=False):
        step_function(model, column, ax=ax)
    return axes


def step_function(model: Any, column: Any, *, ax: Any = None) -> Any:
    """The points that a model of stumps gives for each value of a column, by name or position."""
    trees, names = own_trees(model, "A step function"), names_of(model)
    if trees.depth() > 1 or not hasattr(model, "classes_"):
        raise ValueError(
            "Only a classifier of stumps is a sum of step functions. See contributions()."
        )
    if isinstance(column, str) and column not in names.columns:
        raise ValueError(
            f"step_function names {column!r}, {no_such_column(column, list(names.columns))}"
        )
    index = (
        names.columns.index(column)
        if isinstance(column, str)
        else range(len(names.columns))[column]
    )
    origins = names.schema.feature_columns()
    found = [
        each
        for each in stepping.step_functions(trees, names.schema)[1]
        if origins[each.feature] == index
    ]
    if not found:
        raise ValueError(f"The model does not use the column {names.columns[index]!r}.")
    ax, steps, title = style.axes(ax), found[0], style.label(names.columns[index])
    is_line = (
        steps.thresholds is not None
        and len(steps.thresholds)
        and not names.is_yes_or_no(steps.feature)
    )
    if index in names.schema.terms:
        terms = [names.term(each.feature)[1] for each in found]  # type: ignore[index]
        handles = _dots(ax, terms, np.array([each.points[1] - each.points[0] for each in found]))
    elif is_line:
        handles = _line(ax, steps, names.schema.kinds[index] == DATE)
    else:
        handles = _dots(ax, stepping.step_names(steps, names), steps.points)
    points = f"points for {style.label(model.classes_[1])}" if model.n_classes_ == 2 else "points"
    ax.set_xlabel(title if is_line else points, **style.lettering())
    ax.set_ylabel(points if is_line else title, **style.lettering())
    if model.n_classes_ > 2:
        style.legend(ax, handles, model.classes_, 3 if model.n_classes_ < 10 else 5)
    return ax


def _line(ax: Any, steps: stepping.Steps, is_date: bool) -> list[Any]:
    cuts: Any = steps.thresholds
    cuts = cuts.clip(-1e300, 1e300)
    margin = 0.12 * (np.ptp(cuts) or (3e7 if is_date else abs(cuts[0]) or 1))
    edges = np.concatenate([[cuts[0] - margin], cuts, [cuts[-1] + margin]])
    edges = edges.astype("datetime64[s]") if is_date else edges
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    lines = [
        ax.step(edges, [points[0], *points[:-1]], **style.line_style(k))[0]
        for k, points in enumerate(steps.points.T)
    ]
    if is_date:
        ax.tick_params("x", labelrotation=45)
    else:
        ax.locator_params("x", nbins=5)
    return lines


def _dots(ax: Any, values: Sequence[str], points: Any) -> list[Any]:
    strongest = np.argsort(-np.abs(points).max(axis=1), kind="stable")[:_MOST_BARS]
    order = sorted(strongest, key=lambda row: -points[row, -1])
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    ax.grid(axis="y", linewidth=0.3)
    _name_rows(ax, [values[row] for row in order])
    return [
        ax.plot(line, range(len(order)), style.MARKERS[k % 7], color=style.COLOURS[k % 8])[0]
        for k, line in enumerate(points[order].T)
    ]
