"""Fits a link's temperature, and its offsets if asked, by Newton's method on the log loss."""

import dataclasses
from typing import Any

import numpy as np

from stumpwise.boosting.heldout import Outputs
from stumpwise.data.spread import answers, kept, summed
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.link import Link

_LEAST_SPREAD = 1e-3  # Even useless scores keep their order, so that predictions do not change.
_SLICES = 2**13  # So fine that pooling moves the temperature by about one part in a million.
_ROUNDING = 1e-13  # Scores this small are no signal to be magnified.
_ROWS_AT_ONCE = 2**18
_TOLERANCE = 1e-5  # The last step then leaves an error of about its square.


def fit_link(
    link: Link, outputs: Outputs, n_observations: float, with_offsets: bool = False
) -> tuple[Link, float]:
    """Return the fitted link and its loss.

    As in Platt's method, labels are softened by about one row's worth of doubt, so that rows
    which are all right do not lead to certainty.
    """
    outputs = _pooled(outputs) if len(link.offsets) == 2 else outputs
    loss = _SoftenedLoss(link, outputs, 1 / (n_observations + 2))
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


def _extent(outputs: Outputs) -> tuple[int, float, float]:
    scores = outputs.values[0]
    return len(scores), scores.min(initial=np.inf), scores.max(initial=-np.inf)


def _pool(outputs: Outputs, low: float, high: float) -> Any:
    sums = np.zeros((2, 2 * _SLICES + 2))
    for start in range(0, len(outputs.targets), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scores, weights = outputs.values[0, rows], outputs.weights[rows]
        slices = (scores - low) * (_SLICES / (high - low or 1))
        pools = 2 * slices.astype(np.intp) + outputs.targets[rows]
        sums += [np.bincount(pools, each, sums.shape[1]) for each in (weights, scores * weights)]
    return sums


def _pooled(outputs: Outputs) -> Outputs:
    """If there are many: rows of one class with nearly the same score, as one of their mean."""
    sizes, lows, highs = zip(*answers(_extent, outputs), strict=True)
    if sum(sizes) <= 4 * _SLICES:
        return outputs
    totals, sums = summed(_pool, outputs, min(lows), max(highs))
    filled = np.flatnonzero(totals)
    return Outputs.of((sums[filled] / totals[filled])[None], filled % 2, totals[filled])


class _Rows:
    """One shard's rows. Its answers are weighted sums."""

    def __init__(self, link: Link, outputs: Outputs) -> None:
        self.labels, self.weights, self.n_classes = (
            outputs.targets,
            outputs.weights,
            len(link.offsets),
        )
        self.own = self.labels * np.intp(len(self.labels)) + np.arange(len(self.labels))
        logits = link.logits(outputs.values)
        self.logits = logits if self.n_classes == 2 else logits - logits.mean(axis=0)

    def summary(self) -> tuple[Any, float, float]:
        """The classes' weights, the size of the logits, and each row's own logit."""
        logits, labels, weights = self.logits, self.labels, self.weights
        own = logits[0] * (2 * labels - 1) if self.n_classes == 2 else logits.take(self.own)
        size = _weighted_sum(np.abs(logits).mean(axis=0), weights)
        return np.bincount(labels, weights, self.n_classes), size, _weighted_sum(own, weights)

    def rescale(self, spread: float, total: float) -> None:
        self.logits, self.weights = self.logits / spread, self.weights / total

    def terms(self, link: Link, with_offsets: bool) -> tuple[float, Floats, Floats2D]:
        """The log loss; the part of its gradient that depends on the link; and its Hessian."""
        logits, weights, p = self.logits, self.weights, link.softmax(self.logits)
        if self.n_classes == 2:
            mean, square = (p[1] - p[0]) * logits[0], logits[0] * logits[0]
        else:
            mean = np.einsum("kn,kn->n", p, logits)
            square = np.einsum("kn,kn,kn->n", p, logits, logits)
        n = 1 + self.n_classes * with_offsets
        gradient, hessian = np.empty(n), np.empty((n, n))
        gradient[0] = _weighted_sum(mean, weights)
        hessian[0, 0] = _weighted_sum(square - mean * mean, weights)
        if with_offsets:
            weighted = p * weights
            gradient[1:] = weighted.sum(axis=1)
            hessian[1:, 1:] = np.diag(gradient[1:]) - np.einsum("kn,jn->kj", weighted, p)
            by_class = np.vstack([-logits, logits]) if self.n_classes == 2 else logits
            hessian[0, 1:] = hessian[1:, 0] = np.einsum("kn,kn->k", weighted, by_class - mean)
        return -_weighted_sum(np.log(p.take(self.own)), weights), gradient, hessian


class _SoftenedLoss:
    """A point is the temperature times the logits' spread, and then any offsets."""

    def __init__(self, link: Link, outputs: Outputs, doubt: float) -> None:
        self.link, self.doubt, self.rows = link, doubt, kept(_Rows, link, outputs)
        totals, size, own = summed(_Rows.summary, self.rows)
        # Rounded, so that it too is the same for any order of the rows.
        mantissa, exponent = np.frexp(size / (total := totals.sum()))
        self.spread = float(np.ldexp(np.float32(mantissa), exponent, dtype=float))
        self.spread *= self.spread > _ROUNDING
        self.shares, self.mean_own = totals / total, own / total / (self.spread or 1)
        kept(_Rows.rescale, self.rows, self.spread or 1, total)

    def link_at(self, point: Floats, unit: float | None = None) -> Link:
        offsets = point[1:] - point[1:].mean() if len(point) > 1 else 0 * self.link.offsets
        temperature = point[0] / (unit or self.spread or 1)
        return dataclasses.replace(self.link, temperature=float(temperature), offsets=offsets)

    def at(self, point: Floats) -> tuple[float, Floats, Floats2D]:
        """The loss, its gradient and its Hessian."""
        link, doubt = self.link_at(point, 1), self.doubt
        value, gradient, hessian = summed(_Rows.terms, self.rows, link, len(point) > 1)
        value += doubt * (point[0] * self.mean_own + self.shares @ link.offsets)
        gradient[0] -= (1 - doubt) * self.mean_own
        if len(point) > 1:
            gradient[1:] -= (1 - doubt) * self.shares + doubt / len(self.shares)
        return value, gradient, hessian


def _weighted_sum(values: Floats, weights: Floats) -> float:
    # Not `@`: BLAS would wake threads of its own, which then spin while ours have work.
    return float(np.einsum("n,n->", values, weights))
