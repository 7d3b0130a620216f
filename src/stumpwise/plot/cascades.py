"""Pictures of cascade detectors."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from stumpwise import extras
from stumpwise.plot import style

if TYPE_CHECKING:
    from stumpwise.vision import Cascade, Evaluation


def detection_curves(evaluations: Mapping[str, "Evaluation"], ax: Any = None) -> Any:
    """Recall against false positives as `min_neighbors` varies, for each named evaluation."""
    ax, lines = style.axes(ax), []
    for index, each in enumerate(evaluations.values()):
        marker = style.MARKERS[index % len(style.MARKERS)]
        lines += ax.plot(
            each.false_positives, each.recall, marker=marker, **style.line_style(index)
        )
    ax.set_xscale("symlog", linthresh=2)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="false positives", ylabel="recall", xlim=(-0.2, max(ax.get_xlim()[1], 10)))
    style.legend(ax, lines, list(evaluations))
    return ax


def cascade_features(cascade: "Cascade", n: int = 6, image: Any = None, axes: Any = None) -> Any:
    """The first features that a cascade looks at, each over `image`, such as a mean positive."""
    from stumpwise.vision.stages import LBP

    polygon = extras.require("matplotlib.patches", "plot", "Plotting").Polygon
    window, nodes = cascade.window, np.concatenate([each.nodes for each in cascade.stages])[:n]
    axes = style.grid(axes, len(nodes), 2.0, 0.3 + 2.0 * window.height / window.width)
    for number, (node, ax) in enumerate(zip(nodes, np.ravel(axes), strict=False), 1):
        backdrop = np.full((2, 2), 128) if image is None else image
        ax.imshow(backdrop, "gray", vmin=0, vmax=255, extent=(0, window.width, window.height, 0))
        parts = list(zip(node["rects"], node["weights"], strict=True))
        if window.kind == LBP:
            x, y, w, h = node["rects"][0]
            parts = [((x + i % 3 * w, y + i // 3 * h, w, h), 1 if i == 4 else -1) for i in range(9)]
        for (x, y, w, h), weight in parts:
            across, down = (np.array([w, w * node["tilted"]]), np.array([-h * node["tilted"], h]))
            corners = np.array([x, y]) + np.array([0 * down, across, across + down, down])
            colour = style.COLOURS[int(weight > 0)]
            ax.add_patch(
                polygon(corners, facecolor=colour, edgecolor="white", alpha=0.6 * (weight != 0))
            )
        ax.set(title=f"feature {number}", xticks=[], yticks=[])
    return axes
