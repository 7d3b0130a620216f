"""A model in words and tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from stumpwise.inspection.document import Section
from stumpwise.inspection.naming import Names
from stumpwise.inspection.rules import leaf_rule
from stumpwise.inspection.steps import Steps, step_functions, step_names
from stumpwise.kernels.buffers import Floats
from stumpwise.model.ensemble import Ensemble

_MOST_COLUMNS, _MOST_RULES = 20, 20


def importance_section(importances: Floats, columns: Sequence[str]) -> Section:
    order = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    rows = [[columns[index], f"{importances[index]:.1%}"] for index in order[:_MOST_COLUMNS]]
    note = f"The model uses {len(order):,} of {len(columns):,} columns."
    return Section(
        "Most important columns", [note], [["column", "share of gain"], *rows] * bool(rows)
    )


def _score_titles(labels: Sequence[str]) -> list[str]:
    return ["points"] if len(labels) == 2 else list(labels)


def _points(values: Floats) -> list[str]:
    return [
        f"{value + 0.0:+.4f}" if abs(value) >= 5e-5 else f"{value + 0.0:+.1g}"
        for value in values.round(12)
    ]


def points_sections(
    stumps: Ensemble, names: Names, labels: Sequence[str], importances: Floats
) -> Iterator[Section]:
    """The whole of a model of stumps."""
    start, all_steps = step_functions(stumps, names.schema)
    titles = _score_titles(labels)
    reading = (
        f"Above 0 favours {labels[1]}, and below 0 favours {labels[0]}."
        if len(labels) == 2
        else "The class with the most is the favourite."
    )
    how = "Add one line from each table below to the start. The total is the model's raw score."
    yield Section("Points", [how, reading], [["", *titles], ["start", *_points(start)]])
    by_column: dict[int, list[Steps]] = {}
    for steps, column in zip(
        all_steps, names.schema.feature_columns()[[each.feature for each in all_steps]], strict=True
    ):
        by_column.setdefault(int(column), []).append(steps)
    for column in sorted(by_column, key=lambda each: -importances[each]):
        rows = (
            _term_rows(by_column[column], names)
            if column in names.schema.terms
            else _step_rows(by_column[column][0], names)
        )
        note = ["Add the first line, and the line of each term that occurs."] * (
            column in names.schema.terms
        )
        yield Section(names.columns[column], note, [["value", *titles], *rows])


def _step_rows(steps: Steps, names: Names) -> list[list[str]]:
    values = step_names(steps, names)
    return [[value, *_points(points)] for value, points in zip(values, steps.points, strict=True)]


def _term_rows(terms: list[Steps], names: Names) -> list[list[str]]:
    gains = {names.feature(each.feature): each.points[1] - each.points[0] for each in terms}
    rows = [
        [term, *_points(gains[term])] for term in sorted(gains, key=lambda term: -gains[term].max())
    ]
    return [["any text", *_points(np.sum([each.points[0] for each in terms], axis=0))], *rows]


def rules_section(trees: Ensemble, names: Names, labels: Sequence[str], votes: Floats) -> Section:
    """The leaves that do most to tell rows apart. Without `labels`, the trees are a regressor's."""
    parents, leaves = trees.parents(), np.flatnonzero(trees.child == 0)
    roots = np.arange(len(parents))
    while (is_below := parents[roots] >= 0).any():
        roots = np.where(is_below, parents[roots], roots)
    values, cover, tree = trees.value[leaves], trees.cover[leaves], roots[leaves]
    if trees.n_trees == trees.n_scores:
        pull = np.abs(values[:, 0] - np.bincount(tree, values[:, 0] * cover)[tree])
    else:  # A vote counts for more where the tree's other leaves do not cast it.
        favoured = trees.target[leaves] + values.argmax(axis=1)
        kin = np.unique(tree * trees.n_scores + favoured, return_inverse=True)[1]
        pull = values.max(axis=1) * (1 - np.bincount(kin, cover)[kin])
    if not labels:
        pull *= votes[trees.round_starts.searchsorted(leaves, "right") - 1]
    rows: dict[str, list[str]] = {}
    for leaf in leaves[np.argsort(-pull * cover, kind="stable")[: 10 * _MOST_RULES]]:
        rule = leaf_rule(trees, parents, leaf, names)
        rows.setdefault(rule, [rule, f"{trees.cover[leaf]:.1%}", _effect(trees, leaf, labels)])
    note = f"The strongest of the {len(leaves):,} leaves. Each row meets one leaf of every tree."
    header = ["if", "rows", "points" if labels else "predicts"]
    return Section("Rules", [note], [header, *list(rows.values())[:_MOST_RULES]])


def _effect(trees: Ensemble, leaf: int, labels: Sequence[str]) -> str:
    values = trees.value[leaf]
    if not labels:
        return f"{values[0]:.6g}"
    if len(labels) == 2:
        return f"{abs(values[0]):+.3f} {labels[int(values[0] > 0)]}"
    return f"{values.max():+.3f} {labels[trees.target[leaf] + int(values.argmax())]}"
