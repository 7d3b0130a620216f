"""A fitted model in forms that run without Python."""

from stumpwise.export.c import to_c
from stumpwise.export.onnx import to_onnx

__all__ = ["to_c", "to_onnx"]
