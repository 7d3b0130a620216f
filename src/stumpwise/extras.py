"""Importing what only an optional extra installs."""

import importlib
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}. Install it, or install Stumpwise with its {extra!r} extra: "
            f"pip install '.[{extra}]' in its source folder."
        ) from error
