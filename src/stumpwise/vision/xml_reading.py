"""Reads OpenCV's cascade files, old and new. Whatever it returns is safe for the kernels."""

import math
import os
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from stumpwise.vision.stages import HAAR, LBP, NODE, Stage, Window

MAX_BYTES, MAX_WINDOW, MAX_NODES = 2**25, 1024, 100_000
_MOST_NUMBER = 1e30
# Some stock cascades have "--" in a comment, which XML forbids and OpenCV allows.
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


class CascadeFileError(ValueError):
    """A file that is not a sound cascade."""


class CascadeFile(NamedTuple):
    window: Window
    stages: list[Stage]
    recipe: dict[str, str]  # How Stumpwise trained it; empty for others' cascades.


class _Node(NamedTuple):
    feature: tuple[Any, ...]  # The first three fields of `NODE`.
    threshold: float
    subset: list[int]
    sides: list[int | float]  # An int is a node of the same tree; a float is a leaf's value.


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, *_: Any) -> None:
        raise CascadeFileError("it has a DOCTYPE, which could expand without end")


def read_cascade(path: str | os.PathLike[str]) -> CascadeFile:
    with open(path, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    try:
        return parse_cascade(data)
    except CascadeFileError as error:
        raise CascadeFileError(f"{os.fspath(path)} is not a sound cascade: {error}.") from None


def parse_cascade(data: bytes) -> CascadeFile:
    if len(data) > MAX_BYTES:
        raise CascadeFileError(f"it is over the limit of {MAX_BYTES // 2**20} MB")
    try:
        parser = ElementTree.XMLParser(target=_Builder())
        root = ElementTree.fromstring(_COMMENT.sub(b"", data).lstrip(), parser)
    except CascadeFileError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise CascadeFileError(f"its XML is damaged or cut short ({error})") from None
    if root.tag != "opencv_storage" or not len(root):
        raise CascadeFileError("it is not in OpenCV's format")
    reader = (_OldReader if root[0].find("size") is not None else _NewReader)(root[0])
    stages = []
    for index, element in enumerate(_child(root[0], "stages")):
        try:
            stages.append(reader.stage(element))
        except CascadeFileError as error:
            raise CascadeFileError(f"in stage {index + 1}, {error}") from None
    if not stages:
        raise CascadeFileError("it has no stages")
    has_tilted = any(stage.nodes["tilted"].any() for stage in stages)
    recipe = {each.tag: (each.text or "").strip() for each in root[0].findall("stumpwise/*")}
    return CascadeFile(Window(*reader.size, reader.kind, has_tilted), stages, recipe)


def _child(parent: Element, name: str) -> Element:
    if (found := parent.find(name)) is None:
        raise CascadeFileError(f"<{name}> is missing")
    return found


def _numbers(element: Element, count: int | None = None) -> list[float]:
    name = "a rectangle" if element.tag == "_" else f"<{element.tag}>"
    try:
        numbers = [float(word) for word in (element.text or "").split()]
    except ValueError:
        numbers = [math.nan]
    if not all(abs(number) < _MOST_NUMBER for number in numbers):
        raise CascadeFileError(f"{name} holds something other than ordinary numbers")
    if count is not None and len(numbers) != count:
        raise CascadeFileError(f"{name} holds {len(numbers)} numbers, not {count}")
    return numbers


def _number(parent: Element, name: str) -> float:
    return _numbers(_child(parent, name), 1)[0]


def _whole(number: float, least: int, most: int, name: str) -> int:
    if not (number.is_integer() and least <= number <= most):
        raise CascadeFileError(f"{name} is {number:g}, not a whole number from {least} to {most}")
    return int(number)


class _Reader:
    trees_tag: str
    threshold_tag: str

    def __init__(self, size: list[float], kind: str) -> None:
        width, height = (_whole(side, 3, MAX_WINDOW, "a side of the window") for side in size)
        self.size, self.kind, self.n_nodes = (width, height), kind, 0

    def tree(self, element: Element) -> list[_Node]:
        raise NotImplementedError

    def stage(self, element: Element) -> Stage:
        records = []
        for tree in _child(element, self.trees_tag):
            records += self.records(self.tree(tree))
        if not records:
            raise CascadeFileError("there are no trees")
        return Stage(
            np.array(records, NODE), float(np.float32(_number(element, self.threshold_tag)))
        )

    def records(self, tree: list[_Node]) -> list[tuple[Any, ...]]:
        """A tree's nodes as `NODE` has them, each before its children."""
        self.n_nodes += len(tree)
        if self.n_nodes > MAX_NODES or not tree:
            raise CascadeFileError(
                f"a tree is empty, or past the limit of {MAX_NODES:,} nodes in all"
            )
        order, seen, records = [0], {0}, []
        for place, index in enumerate(order):
            node, children, leaves = tree[index], [0, 0], [0.0, 0.0]
            for side, target in enumerate(node.sides):
                if isinstance(target, float):
                    leaves[side] = target
                elif target in seen:
                    raise CascadeFileError(f"a tree has a loop: node {target} is reached twice")
                else:
                    children[side] = len(order) - place
                    order.append(target)
                    seen.add(target)
            records.append((*node.feature, node.threshold, node.subset, children, leaves))
        return records

    def feature(self, element: Element) -> tuple[Any, ...]:
        rects: NDArray[Any] = np.zeros((3, 5))
        is_tilted = element.find("tilted") is not None and _number(element, "tilted") != 0
        if self.kind == LBP:
            rects[0, :4] = self.rectangle(_numbers(_child(element, "rect"), 4), False, 3)
            return rects[:, :4], rects[:, 4], False
        if not 1 <= len(listed := _child(element, "rects")) <= 3:
            raise CascadeFileError(f"a feature has {len(listed)} rectangles, not 1 to 3")
        for index, each in enumerate(listed):
            *place, weight = _numbers(each, 5)
            rects[index] = *self.rectangle(place, is_tilted, 1), weight
        return rects[:, :4], rects[:, 4], is_tilted

    def rectangle(self, numbers: list[float], is_tilted: bool, n_cells: int) -> list[float]:
        x, y, w, h = numbers
        left, bottom = (x - h, y + w + h) if is_tilted else (x, y + n_cells * h)
        is_inside = min(left, y, w, h) >= 0 and x + n_cells * w <= self.size[0]
        if not (is_inside and bottom <= self.size[1] and all(map(float.is_integer, numbers))):
            raise CascadeFileError(
                f"the rectangle {x:g} {y:g} {w:g} {h:g} lies outside the {self.size[0]} x "
                f"{self.size[1]} window"
            )
        return numbers


class _NewReader(_Reader):
    trees_tag, threshold_tag = "weakClassifiers", "stageThreshold"

    def __init__(self, cascade: Element) -> None:
        kind = (_child(cascade, "featureType").text or "").strip().strip('"')
        if kind not in (HAAR, LBP):
            raise CascadeFileError(f"its features are {kind[:20]!r}; only HAAR and LBP are known")
        super().__init__([_number(cascade, "width"), _number(cascade, "height")], kind)
        if len(listed := _child(cascade, "features")) > MAX_NODES:
            raise CascadeFileError(f"it has over {MAX_NODES:,} features, which is the limit")
        self.features = [self.feature(each) for each in listed]

    def tree(self, element: Element) -> list[_Node]:
        numbers, width = _numbers(_child(element, "internalNodes")), 4 if self.kind == HAAR else 11
        n_nodes = len(numbers) // width
        if len(numbers) % width or n_nodes > MAX_NODES:
            raise CascadeFileError(f"<internalNodes> holds {len(numbers)} numbers, {width} a node")
        leaves, nodes = _numbers(_child(element, "leafValues"), n_nodes + 1), []
        for start in range(0, len(numbers), width):
            left, right, index, *split = numbers[start : start + width]
            children = [_whole(each, -n_nodes, n_nodes - 1, "a child") for each in (left, right)]
            sides = [each if each > 0 else leaves[-each] for each in children]
            feature = self.features[_whole(index, 0, len(self.features) - 1, "a feature's index")]
            words = split if self.kind == LBP else [0.0] * 8
            subset = [_whole(word, -(2**31), 2**31 - 1, "a word of codes") for word in words]
            nodes.append(_Node(feature, split[0] * (self.kind == HAAR), subset, sides))
        return nodes


class _OldReader(_Reader):
    """As in OpenCV, stages run in their order, whatever their <parent> and <next> say."""

    trees_tag, threshold_tag = "trees", "stage_threshold"

    def __init__(self, cascade: Element) -> None:
        super().__init__(_numbers(_child(cascade, "size"), 2), HAAR)

    def tree(self, element: Element) -> list[_Node]:
        def side(node: Element, name: str) -> int | float:
            if node.find(f"{name}_node") is None:
                return _number(node, f"{name}_val")
            return _whole(_number(node, f"{name}_node"), 0, len(element) - 1, "a child")

        return [
            _Node(
                self.feature(_child(node, "feature")),
                _number(node, "threshold"),
                [0] * 8,
                [side(node, "left"), side(node, "right")],
            )
            for node in element[: MAX_NODES + 1]
        ]
