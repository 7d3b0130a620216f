"""Viola-Jones cascades: load, run, train and evaluate detectors in OpenCV's format."""

from typing import TYPE_CHECKING, Any

from stumpwise.vision.cascade import Cascade
from stumpwise.vision.evaluation import Evaluation, evaluate
from stumpwise.vision.grouping import Detections
from stumpwise.vision.xml_reading import CascadeFileError

if TYPE_CHECKING:
    from stumpwise.vision.training.train import train_cascade

__all__ = ["Cascade", "CascadeFileError", "Detections", "Evaluation", "evaluate", "train_cascade"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name != "train_cascade":
            raise AttributeError(f"module 'stumpwise.vision' has no attribute {name!r}")
        from stumpwise.vision.training.train import train_cascade  # Detecting needs far less.

        return train_cascade
