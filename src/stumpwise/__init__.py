"""Fast AdaBoost, with every classic variant and honest probabilities."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stumpwise.estimators.classifier import AdaBoostClassifier
    from stumpwise.estimators.conversion import from_sklearn
    from stumpwise.estimators.cv import AdaBoostClassifierCV, AdaBoostRegressorCV
    from stumpwise.estimators.regressor import AdaBoostRegressor
    from stumpwise.estimators.storage import load
    from stumpwise.estimators.stump import DecisionStump
    from stumpwise.model.file import ModelFileError

__version__ = "0.3.0"
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostClassifierCV",
    "AdaBoostRegressor",
    "AdaBoostRegressorCV",
    "DecisionStump",
    "ModelFileError",
    "from_sklearn",
    "load",
]

# Imported on first use, so that `stumpwise --help` need not wait for Numba and scikit-learn.
_MODULES = {
    "AdaBoostClassifier": "estimators.classifier",
    "AdaBoostClassifierCV": "estimators.cv",
    "AdaBoostRegressor": "estimators.regressor",
    "AdaBoostRegressorCV": "estimators.cv",
    "DecisionStump": "estimators.stump",
    "ModelFileError": "model.file",
    "from_sklearn": "estimators.conversion",
    "load": "estimators.storage",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("dask", "export", "plot", "vision"):
            return importlib.import_module(f"stumpwise.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'stumpwise' has no attribute {name!r}")
        return getattr(importlib.import_module(f"stumpwise.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
