"""A cascade detector in plain NumPy, one window at a time."""

import numpy as np
from scipy.sparse.csgraph import connected_components

f32 = np.float32


def resized(image, width, height):
    def blend(values, n):
        places = np.clip((np.arange(n) + 0.5) * (1 / (n / len(values))) - 0.5, 0, len(values) - 1)
        low = places.astype(int)
        share = np.rint((places - low) * 256).astype(int)[:, None]
        return values[low] * (256 - share) + values[np.minimum(low + 1, len(values) - 1)] * share

    return (blend(blend(image.astype(int).T, width).T, height) + 32768) >> 16


def rectangle_sum(patch, x, y, w, h, tilted):
    if not tilted:
        return patch[y : y + h, x : x + w].sum()
    rows, columns = np.indices(patch.shape)

    def triangle(X, Y):
        return patch[np.abs(columns - X + 1) <= Y - rows - 1].sum()

    return (
        triangle(x, y)
        - triangle(x - h, y + h)
        - triangle(x + w, y + w)
        + triangle(x + w - h, y + w + h)
    )


def contrast_factor(patch):
    """None for a window that is too flat."""
    inner = patch[1:-1, 1:-1]
    spread = inner.size * (inner**2).sum() - inner.sum() ** 2
    factor = f32(1 / np.sqrt(spread)) if spread > 0 else np.inf
    return factor if inner.size * float(factor) < 0.1 else None


def haar_value(patch, node):
    total = f32(0)
    for rect, weight in zip(node["rects"], node["weights"], strict=True):
        total += weight * f32(rectangle_sum(patch, *rect, node["tilted"]))
    return total * contrast_factor(patch)


def lbp_code(patch, node):
    x, y, w, h = node["rects"][0]
    cells = patch[y : y + 3 * h, x : x + 3 * w].reshape(3, h, 3, w).sum(axis=(1, 3)).ravel()
    return int((cells[[0, 1, 2, 5, 8, 7, 6, 3]] >= cells[4]) @ 2 ** np.arange(7, -1, -1))


def stage_sum(patch, stage, kind):
    total = 0.0
    for index in stage.roots:
        while True:
            node = stage.nodes[index]
            if kind == "LBP":
                code = lbp_code(patch, node)
                side = 1 - (int(node["subset"][code // 32]) >> code % 32 & 1)
            else:
                side = int(not haar_value(patch, node) < node["threshold"])
            if not node["children"][side]:
                break
            index += node["children"][side]
        total += float(node["leaves"][side])
    return total


def stages_passed(patch, cascade):
    """-1 for a flat window."""
    if cascade.window.kind == "HAAR" and contrast_factor(patch) is None:
        return -1
    for index, stage in enumerate(cascade.stages):
        if stage_sum(patch, stage, cascade.window.kind) < f32(stage.threshold) - f32(1e-5):
            return index
    return len(cascade)


def raw_boxes(cascade, image, ratio):
    W, H, factor, boxes = cascade.window.width, cascade.window.height, 1.0, []
    n_stripes = -(-(image.shape[1] - W + 1) // 32)
    while round(W * factor) <= image.shape[1] and round(H * factor) <= image.shape[0]:
        f, factor = f32(factor), factor * ratio
        level, step = resized(image, *(round(f32(n) / f) for n in image.shape[::-1])), 1 + (f < 2)
        n_down = len(level) - H + 1
        for y in range(
            0, min(n_down, n_stripes * max(-(-(n_down // step) // n_stripes), 1) * step), step
        ):
            x = 0
            while x + W <= level.shape[1]:
                passed = stages_passed(level[y : y + H, x : x + W], cascade)
                if passed == len(cascade):
                    boxes.append([round(f32(each) * f) for each in (x, y, W, H)])
                x += step * (1 + (passed == 0))
    return np.array(boxes, int).reshape(-1, 4)


def cluster_sizes(boxes):
    edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    slack = 0.2 * np.minimum(boxes[:, None, 2:], boxes[None, :, 2:]).sum(axis=2) * 0.5
    is_similar = np.abs(edges[:, None] - edges[None]).max(axis=2) <= slack
    return sorted(np.bincount(connected_components(is_similar)[1]))
