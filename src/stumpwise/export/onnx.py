"""Export to ONNX."""

from typing import Any

import numpy as np

from stumpwise import __version__, extras
from stumpwise.estimators.explaining import column_names
from stumpwise.export.portable import exportable_trees, merit_table, numeric_levels
from stumpwise.model.ensemble import Ensemble

_ML, _OPSETS, _IR_VERSION = "ai.onnx.ml", {"": 21, "ai.onnx.ml": 5}, 10
_AT_MOST, _BELOW, _MEMBER = 0, 1, 6  # TreeEnsemble's node modes.
_RESERVED = ("label", "probabilities", "prediction")


def to_onnx(model: Any) -> Any:
    """Return the model as an `onnx.ModelProto`.

    The input `X` is doubles of shape (rows, features), with NaN for missing values. If any
    categories are strings, each column is instead an input of shape (rows, 1) under its own name.
    A classifier's outputs are `label` and `probabilities`, and a regressor's is `prediction`.
    """
    trees, graph = exportable_trees(model), _Graph(extras.require("onnx", "onnx", "Export to ONNX"))
    features, levels = _features(graph, model), model._schema.levels
    if hasattr(model, "classes_"):
        scores = _tree_sums(graph, trees, features, levels, per_tree=False)
        _classify(graph, model, graph.add("Add", scores, model._boosted.prior))
    else:
        _take_median(
            graph,
            _tree_sums(graph, trees, features, levels, per_tree=True),
            model._boosted.column("alpha"),
        )
    return graph.model()


class _Graph:
    def __init__(self, onnx: Any) -> None:
        self.onnx, self.helper = onnx, onnx.helper
        self.nodes, self.constants, self.inputs, self.outputs = (list[Any]() for _ in range(4))

    def tensor(self, values: Any, dtype: Any = None, name: str | None = None) -> Any:
        return self.onnx.numpy_helper.from_array(np.asarray(values, dtype), name)

    def _info(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        kind = self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.helper.make_tensor_value_info(name, kind, ["rows", *shape])

    def input(self, name: str, dtype: Any, width: int) -> str:
        self.inputs.append(self._info(name, dtype, [width]))
        return name

    def output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        self.nodes.append(self.helper.make_node("Identity", [value], [name]))
        self.outputs.append(self._info(name, dtype, list(shape)))

    def add(self, operator: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Inputs that are not names become constants."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self.constants.append(self.tensor(each, name=f"stumpwise/c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        outputs = [f"stumpwise/v{len(self.nodes)}.{index}" for index in range(n_outputs)]
        self.nodes.append(self.helper.make_node(operator, names, outputs, **attributes))
        return outputs[0] if n_outputs == 1 else outputs

    def model(self) -> Any:
        graph = self.helper.make_graph(
            self.nodes, "stumpwise", self.inputs, self.outputs, self.constants
        )
        opsets = [self.helper.make_opsetid(*each) for each in _OPSETS.items()]
        about = {"producer_name": "stumpwise", "producer_version": __version__}
        return self.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, **about)


def _features(graph: _Graph, model: Any) -> str:
    """The matrix of features, with each category as its position, and -1 for any other value."""
    levels, names = model._schema.levels, column_names(model)
    numbers = {column: numeric_levels(each) for column, each in levels.items()}
    has_strings = any(each is None for each in numbers.values())
    whole = "" if has_strings else graph.input("X", float, len(names))
    if not levels:
        return whole
    columns = []
    for column, name in enumerate(names):
        is_string = numbers.get(column, ()) is None
        if has_strings and (not name or name in _RESERVED or name.startswith("stumpwise/")):
            raise ValueError(
                f"The column name {name!r} cannot name an ONNX input. Rename the column."
            )
        line = (
            graph.add("Gather", whole, [column], axis=1)
            if whole
            else graph.input(name, object if is_string else float, 1)
        )
        # Numbers are looked up too, since onnxruntime would take 0.5 for a member of the set {0}.
        if levels.get(column):
            keys = (
                graph.tensor(levels[column], object) if is_string else graph.tensor(numbers[column])
            )
            positions = {
                "values_tensor": graph.tensor(range(len(levels[column]))),
                "default_tensor": graph.tensor([-1]),
            }
            line = graph.add("LabelEncoder", line, domain=_ML, keys_tensor=keys, **positions)
            line = graph.add("Cast", line, to=graph.onnx.TensorProto.DOUBLE)
        columns.append(line)
    return graph.add("Concat", *columns, axis=1)  # type: ignore[no-any-return]


def _tree_sums(
    graph: _Graph, trees: Ensemble, features: str, levels: dict[int, list[str]], per_tree: bool
) -> Any:
    """The scores, or each tree's own value. An ONNX leaf has one target, so wide ones repeat."""
    splits, leaves = np.flatnonzero(trees.child), np.flatnonzero(trees.child == 0)
    places = np.empty(len(trees.child), int)
    places[splits], places[leaves] = np.arange(len(splits)), np.arange(len(leaves))
    on_true, modes, sets = splits + trees.child[splits], np.full(len(splits), _AT_MOST), []
    thresholds, missing_true = trees.threshold[splits], trees.missing_left[splits]
    on_false = on_true + 1
    for index in np.flatnonzero(np.isnan(thresholds)):
        # List the side that missing values do not take, so that unseen categories go with them.
        values, is_left = (
            np.arange(len(levels[trees.feature[splits[index]]])),
            not missing_true[index],
        )
        listed = values[trees.levels_left(splits[[index]], len(values))[0] == is_left]
        if not is_left:
            on_true[index], on_false[index] = on_false[index], on_true[index]
        modes[index], thresholds[index], missing_true[index] = (
            _MEMBER if len(listed) else _BELOW,
            -np.inf,
            False,
        )
        sets += [*listed, np.nan] if len(listed) else []
    # A tree without a split gets one whose two sides are its leaf. So does a model without trees.
    bare = trees.roots[trees.child[trees.roots] == 0]
    places = np.append(places, len(leaves))
    is_leaf, bare = np.append(trees.child == 0, True), np.append(bare, len(trees.child))
    roots = [
        *places[trees.roots[trees.child[trees.roots] > 0]],
        *len(splits) + np.arange(len(bare)),
    ]
    on_true, on_false = np.append(on_true, bare), np.append(on_false, bare)
    owner = (
        trees.round_starts.searchsorted(leaves, "right") - 1 if per_tree else trees.target[leaves]
    )
    width, n_nodes, n_leaves = trees.value.shape[1], len(on_true), len(leaves) + 1

    def padded(values: Any) -> Any:
        return np.tile(np.append(values, np.zeros(len(bare), values.dtype)), width)

    def copies(values: Any, step: Any) -> list[int]:
        return np.ravel([np.asarray(values) + copy * step for copy in range(width)]).tolist()  # type: ignore[no-any-return]

    branches: dict[str, Any] = {}
    for side, nodes in (("true", on_true), ("false", on_false)):
        branches[f"nodes_{side}leafs"] = copies(is_leaf[nodes] * 1, 0)
        branches[f"nodes_{side}nodeids"] = copies(
            places[nodes], np.where(is_leaf[nodes], n_leaves, n_nodes)
        )
    return graph.add(
        "TreeEnsemble",
        features,
        domain=_ML,
        n_targets=len(trees) if per_tree else trees.n_scores,
        tree_roots=copies(roots, n_nodes),
        nodes_featureids=padded(trees.feature[splits]).tolist(),
        nodes_modes=graph.tensor(padded(modes), np.uint8),
        nodes_splits=graph.tensor(padded(thresholds)),
        nodes_missing_value_tracks_true=padded(missing_true * 1).tolist(),
        leaf_targetids=copies(np.append(owner, 0), 1),
        leaf_weights=graph.tensor(np.pad(trees.value[leaves], ((0, 1), (0, 0))).T.ravel()),
        **branches,
        **({"membership_values": graph.tensor(sets * width, float)} if sets else {}),
    )


def _classify(graph: _Graph, model: Any, scores: str) -> None:
    link, decision, add = model._link, model._decision, graph.add
    if model.n_classes_ == 2:
        scores = add("Mul", scores, [-1.0, 1.0])
    elif link.one_against_rest:  # log sigmoid(2 F), written so as not to overflow.
        tail = add("Log", add("Add", add("Exp", add("Mul", add("Abs", scores), -2.0)), 1.0))
        scores = add("Sub", add("Min", add("Mul", scores, 2.0), 0.0), tail)
    probabilities = add("Softmax", add("Add", add("Mul", scores, link.temperature), link.offsets))
    if decision.threshold is None:
        chosen = add("ArgMax", add("MatMul", probabilities, merit_table(model)), axis=1, keepdims=0)
    else:
        is_positive = add(
            "GreaterOrEqual",
            add("Gather", probabilities, decision.positive, axis=1),
            decision.threshold,
        )
        chosen = add("Where", is_positive, decision.positive, 1 - decision.positive)
    labels = model.classes_
    labels = labels.astype(
        {"U": object, "i": np.int64, "u": np.int64}.get(labels.dtype.kind, labels.dtype)
    )
    if labels.dtype.kind not in "Oifb":
        raise ValueError(f"Labels of type {labels.dtype} cannot be exported.")
    graph.output("label", add("Gather", labels, chosen), labels.dtype)
    graph.output("probabilities", probabilities, float, model.n_classes_)


def _take_median(graph: _Graph, values: str, votes: Any) -> None:
    add = graph.add
    ascending, order = add("TopK", values, [len(votes)], largest=0, n_outputs=2)
    is_past = add(
        "GreaterOrEqual", add("CumSum", add("Gather", votes, order), 1), (votes / 2).cumsum()[-1]
    )
    first = add("ArgMax", add("Cast", is_past, to=graph.onnx.TensorProto.INT32), axis=1)
    graph.output(
        "prediction", add("Squeeze", add("GatherElements", ascending, first, axis=1), [1]), float
    )
