"""Fits a link's temperature, and its offsets if asked, by Newton's method on the log loss."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.link import Link

_LEAST_SPREAD = 1e-3  # Even useless scores keep their order, so that predictions do not change.
_SLICES = 2**13  # So fine that pooling moves the temperature by about one part in a million.
_TOLERANCE = 1e-5  # The last step then leaves an error of about its square.


def fit_link(
    link: Link,
    scores: Floats2D,
    labels: NDArray[Any],
    weights: Floats | None,
    n_observations: float,
    with_offsets: bool = False,
) -> tuple[Link, float]:
    """Return the fitted link and its loss.

    As in Platt's method, labels are softened by about one row's worth of doubt, so that rows
    which are all right do not lead to certainty.
    """
    if len(link.offsets) == 2 and len(labels) > 4 * _SLICES:
        scores, labels, weights = _pooled(scores[0], labels, weights)
    loss = _SoftenedLoss(link, link.logits(scores), labels, weights, 1 / (n_observations + 2))
    if loss.spread == 0 and not with_offsets:
        return link, loss.at(np.array([0.0]))[0]
    least = _LEAST_SPREAD
    start = np.clip(link.temperature * loss.spread, 0.1, 4.0)
    point = np.concatenate([[start], link.offsets if with_offsets else []])
    value, gradient, hessian = loss.at(point)
    for _ in range(100):
        if point[0] <= least * (1 + 1e-9) and gradient[0] >= 0:
            gradient[0] = hessian[0] = hessian[:, 0] = 0
        step = np.linalg.lstsq(hessian, -gradient, 1e-13)[0]
        step *= min(1, (4 + 4 * point[0]) / (np.abs(step).max() or 1))
        if step[0] < 0 and point[0] + step[0] < least:
            step *= (least - point[0]) / step[0]
        while (is_large := np.abs(step).max() > _TOLERANCE * max(point[0], 0.1)) and (
            trial := loss.at(point + step)
        )[0] > value:
            step /= 2
        point += step
        if not is_large:
            break
        value, gradient, hessian = trial
    # Single precision hides the rounding that depends on the order of the rows.
    return loss.link_at(point.astype(np.float32).astype(float)), value


def _pooled(
    scores: Floats, labels: NDArray[Any], weights: Floats | None
) -> tuple[Floats2D, NDArray[Any], Floats]:
    """Rows of one class with nearly the same score, as one row of their mean score."""
    slices = (scores - scores.min()) * (_SLICES / (np.ptp(scores) or 1))
    pools = 2 * slices.astype(np.intp) + labels
    totals = np.bincount(pools, weights).astype(float)
    filled = np.flatnonzero(totals)
    sums = np.bincount(pools, scores if weights is None else scores * weights)
    return (sums[filled] / totals[filled])[None], filled % 2, totals[filled]


class _SoftenedLoss:
    """A point is the temperature times the logits' spread, and then any offsets."""

    def __init__(
        self,
        link: Link,
        logits: Floats2D,
        labels: NDArray[Any],
        weights: Floats | None,
        doubt: float,
    ) -> None:
        self.link, n_classes, n = link, len(link.offsets), len(labels)
        self.weights = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        self.is_signed = n_classes == 2
        self.own = labels * n + np.arange(n)
        centred = logits if self.is_signed else logits - logits.mean(axis=0)
        # Rounded, so that it too is the same for any order of the rows.
        mantissa, exponent = np.frexp(_weighted_sum(np.abs(centred).mean(axis=0), self.weights))
        self.spread = float(np.ldexp(np.float32(mantissa), exponent, dtype=float))
        self.logits = centred / (self.spread or 1)
        own = self.logits[0] * (2 * labels - 1) if self.is_signed else self.logits.take(self.own)
        self.doubt, self.mean_own = doubt, _weighted_sum(own, self.weights)
        self.shares = np.bincount(labels, self.weights, n_classes)

    def link_at(self, point: Floats, unit: float | None = None) -> Link:
        offsets = point[1:] - point[1:].mean() if len(point) > 1 else 0 * self.link.offsets
        temperature = point[0] / (unit or self.spread or 1)
        return dataclasses.replace(self.link, temperature=float(temperature), offsets=offsets)

    def at(self, point: Floats) -> tuple[float, Floats, Floats2D]:
        """The loss, its gradient and its Hessian."""
        link, logits, weights, doubt = self.link_at(point, 1), self.logits, self.weights, self.doubt
        p = link.softmax(logits)
        value = -_weighted_sum(np.log(p.take(self.own)), weights)
        value += doubt * (point[0] * self.mean_own + self.shares @ link.offsets)
        if self.is_signed:
            mean, square = (p[1] - p[0]) * logits[0], logits[0] * logits[0]
        else:
            mean, square = (
                np.einsum("kn,kn->n", p, logits),
                np.einsum("kn,kn,kn->n", p, logits, logits),
            )
        gradient, hessian = np.empty(len(point)), np.empty((len(point), len(point)))
        gradient[0] = _weighted_sum(mean, weights) - (1 - doubt) * self.mean_own
        hessian[0, 0] = _weighted_sum(square - mean * mean, weights)
        if len(point) > 1:
            weighted = p * weights
            totals = weighted.sum(axis=1)
            gradient[1:] = totals - (1 - doubt) * self.shares - doubt / len(p)
            hessian[1:, 1:] = np.diag(totals) - np.einsum("kn,jn->kj", weighted, p)
            by_class = np.vstack([-logits, logits]) if self.is_signed else logits
            hessian[0, 1:] = hessian[1:, 0] = np.einsum("kn,kn->k", weighted, by_class - mean)
        return value, gradient, hessian


def _weighted_sum(values: Floats, weights: Floats) -> float:
    # Not `@`: BLAS would wake threads of its own, which then spin while ours have work.
    return float(np.einsum("n,n->", values, weights))
