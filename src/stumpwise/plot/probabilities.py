"""How far the probabilities can be trusted, and what each threshold would do."""

from typing import Any

import numpy as np

from stumpwise.estimators.decisions import read_costs
from stumpwise.estimators.targets import weights_or_ones
from stumpwise.plot import style


def reliability(
    model: Any, X: Any, y: Any, n_bins: int = 10, *, sample_weight: Any = None, ax: Any = None
) -> Any:
    """How often rows with each probability are so. With many classes, for each row's likeliest."""
    labels, probabilities = (
        style.class_positions(model, X, y, "A reliability curve"),
        model.predict_proba(X),
    )
    is_binary, weights = model.n_classes_ == 2, weights_or_ones(sample_weight, len(labels))
    judged = (
        np.full(len(labels), model._decision.positive)
        if is_binary
        else probabilities.argmax(axis=1)
    )
    chances = probabilities[np.arange(len(labels)), judged]
    bins = np.minimum(chances * n_bins, n_bins - 1).astype(int)
    total, said, seen = (
        np.bincount(bins, weights * each) for each in (1, chances, labels == judged)
    )
    said, seen, total = (each[total > 0] for each in (said, seen, total))
    ax, colour = style.axes(ax), style.COLOURS[0]
    (ideal,) = ax.plot([0, 1], [0, 1], "--", color=style.GREY)
    (line,) = ax.plot(said / total, seen / total, color=colour)
    ax.scatter(said / total, seen / total, 10 + 300 * total / total.sum(), color=colour)
    style.legend(ax, [line, ideal], ["model (dot area: rows)", "perfectly honest"])
    subject = style.label(model.classes_[judged[0]]) if is_binary else "the likeliest class"
    ax.set_xlabel(f"predicted probability of {subject}", **style.lettering())
    ax.set_ylabel("share of those rows that are")
    return ax


def threshold_curves(
    model: Any, X: Any, y: Any, costs: Any = None, *, sample_weight: Any = None, ax: Any = None
) -> Any:
    """Precision and recall at each threshold; and the cost, given `costs` here or in the model."""
    labels, decision = style.class_positions(model, X, y, "A threshold curve"), model._decision
    if model.n_classes_ != 2:
        raise ValueError("A threshold needs a model of two classes.")
    yes, no, weights = (
        decision.positive,
        1 - decision.positive,
        weights_or_ones(sample_weight, len(labels)),
    )
    chances, thresholds = model.predict_proba(X)[:, yes], np.linspace(0, 1, 501)
    passed = thresholds.searchsorted(chances, "right") - 1
    found, alarms = (
        np.bincount(passed, weights * (labels == k), len(thresholds))[::-1].cumsum()[::-1]
        for k in (yes, no)
    )
    with np.errstate(invalid="ignore"):
        curves = {"precision": found / (found + alarms), "recall": found / found[0]}
    ax, names = style.axes(ax), list(curves)
    lines = [
        ax.plot(thresholds, curve, **style.line_style(index))[0]
        for index, curve in enumerate(curves.values())
    ]
    table = decision.costs if costs is None else read_costs(costs, model.classes_)
    if table is not None:
        cost = found * table[yes, yes] + (found[0] - found) * table[yes, no]
        cost += alarms * table[no, yes] + (alarms[0] - alarms) * table[no, no]
        right = ax.twinx()
        lines += right.plot(thresholds, cost / weights.sum(), **style.line_style(2))
        right.set_ylabel("cost per row")
        right.spines["top"].set_visible(False)
        names.append("cost (right axis)")
    if decision.threshold is not None:
        lines.append(ax.axvline(decision.threshold, color=style.GREY, linestyle=":"))
        names.append("the model's threshold")
    style.legend(ax, lines, names)
    ax.set_xlabel(
        f"threshold on the probability of {style.label(model.classes_[yes])}", **style.lettering()
    )
    ax.set(ylabel="precision and recall", ylim=(0, 1.02))
    return ax
