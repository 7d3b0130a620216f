"""Writes a cascade in OpenCV's current format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import NDArray

from stumpwise.vision.stages import LBP, Stage, Window


def _add(parent: Element, **children: Any) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)


def _reals(values: Iterable[Any]) -> str:
    return " ".join(f"{value:.9e}" for value in values)


def _wholes(values: Iterable[Any]) -> str:
    return " ".join(map(str, values))


def cascade_xml(window: Window, stages: Sequence[Stage], recipe: Mapping[str, str]) -> bytes:
    root = Element("opencv_storage")
    cascade = SubElement(root, "cascade", type_id="opencv-cascade-classifier")
    _add(cascade, stageType="BOOST", featureType=window.kind)
    _add(cascade, height=window.height, width=window.width)
    if recipe:
        _add(SubElement(cascade, "stumpwise"), **recipe)
    _add(SubElement(cascade, "stageParams"), maxWeakCount=max(len(s.roots) for s in stages))
    _add(SubElement(cascade, "featureParams"), maxCatCount=256 * (window.kind == LBP))
    _add(cascade, stageNum=len(stages))
    listed, features = SubElement(cascade, "stages"), SubElement(cascade, "features")
    for stage in stages:
        element = SubElement(listed, "_")
        _add(element, maxWeakCount=len(stage.roots), stageThreshold=_reals([stage.threshold]))
        trees = SubElement(element, "weakClassifiers")
        for nodes in np.split(stage.nodes, stage.roots[1:]):
            _add_tree(SubElement(trees, "_"), nodes, features, window.kind)
    indent(root)
    return b'<?xml version="1.0"?>\n' + tostring(root) + b"\n"


def _add_tree(element: Element, nodes: NDArray[Any], features: Element, kind: str) -> None:
    lines = []
    leaves: list[float] = []
    for index, node in enumerate(nodes):
        sides = []
        for ahead, value in zip(node["children"], node["leaves"], strict=True):
            sides.append(index + ahead if ahead else -len(leaves))
            leaves += [] if ahead else [value]
        split = _wholes(node["subset"]) if kind == LBP else _reals([node["threshold"]])
        lines.append(f"{_wholes(sides)} {len(features)} {split}")
        _add_feature(SubElement(features, "_"), node, kind)
    _add(element, internalNodes="\n".join(lines), leafValues=_reals(leaves))


def _add_feature(element: Element, node: Any, kind: str) -> None:
    if kind == LBP:
        _add(element, rect=_wholes(node["rects"][0]))
        return
    rects = SubElement(element, "rects")
    for rect, weight in zip(
        node["rects"][: 2 + bool(node["weights"][2])], node["weights"], strict=False
    ):
        _add(rects, _=f"{_wholes(rect)} {_reals([weight])}")
    _add(element, tilted=int(node["tilted"]))
