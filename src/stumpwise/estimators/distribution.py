"""What cannot be done when the rows are spread over a cluster."""

from collections.abc import Mapping
from typing import Any


def refuse_undistributable(estimator: Any, groups: Any = None, times: Any = None) -> None:
    scoring = estimator.scoring
    obstacles = {
        "estimator": (
            estimator._weak_learner().outside is not None,
            "only the built-in tree is; use max_depth",
        ),
        "max_bins=None": (
            estimator.max_bins is None,
            "exact splits need the rows sorted; give up to 255 bins",
        ),
        "text_features": (estimator.text_features is not None, "fit text on one machine"),
        "scoring": (
            scoring is not None and not (isinstance(scoring, str) and scoring == "loss"),
            "a scorer needs all the held-out rows at once; leave it unset",
        ),
        "threshold as a recall or precision": (
            isinstance(getattr(estimator, "threshold", None), Mapping),
            "give a probability instead",
        ),
        "groups": (groups is not None, "hold rows out yourself, as X_val"),
        "times": (times is not None, "hold rows out yourself, as X_val"),
    }
    for name, (is_there, mend) in obstacles.items():
        if is_there:
            raise ValueError(f"{name} cannot be distributed: {mend}.")
