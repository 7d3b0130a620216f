"""From scores to probabilities: softmax(temperature * logits + offsets)."""

import dataclasses
import functools

import numpy as np

from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.kernels.numerics import exp, log
from stumpwise.kernels.structs import Struct, kernel

_CHUNK = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Link:
    """Two classes have the logits -F and F. More classes have one score each."""

    offsets: Floats
    temperature: float = 1.0
    one_against_rest: bool = False  # Whether each score is half its own class's log-odds.

    def logits(self, scores: Floats2D) -> Floats2D:
        """The logits, with shape (scores, rows); for two classes, only the second's."""
        if not self.one_against_rest:
            return scores
        logits = np.empty(scores.shape)
        _kernels().log_sigmoid(scores.ravel(), logits.ravel())
        return logits

    def softmax(self, logits: Floats2D) -> Floats2D:
        """Probabilities with shape (classes, rows)."""
        probabilities = np.empty((len(self.offsets), logits.shape[1]))
        run = _kernels().sigmoid if len(logits) < len(self.offsets) else _kernels().softmax
        run(np.ascontiguousarray(logits), self.temperature, self.offsets, probabilities)
        return probabilities

    def probabilities(self, scores: Floats2D) -> Floats2D:
        return self.softmax(self.logits(scores))


class _Kernels(Struct):
    @kernel
    def log_sigmoid(self, scores: Floats, logits: Floats) -> None:
        for i in range(len(scores)):
            logits[i] = min(2 * scores[i], 0.0) - log(1 + exp(-2 * abs(scores[i])))

    @kernel
    def sigmoid(self, logits: Floats2D, temperature: float, offsets: Floats, out: Floats2D) -> None:
        scores, first, second, offset = logits[0], out[0], out[1], offsets[1] - offsets[0]
        for i in range(len(scores)):
            odds = exp(2 * temperature * scores[i] + offset)
            first[i] = 1 / (1 + odds)
            second[i] = odds / (1 + odds)

    @kernel
    def softmax(self, logits: Floats2D, temperature: float, offsets: Floats, out: Floats2D) -> None:
        # Until its own turn, which is last, the first line of `out` holds the greatest logits.
        for start in range(0, logits.shape[1], _CHUNK):
            own, spare = logits[0][start : start + _CHUNK], out[0][start : start + _CHUNK]
            for i in range(len(own)):
                spare[i] = temperature * own[i] + offsets[0]
            for k in range(1, len(logits)):
                line, offset = logits[k][start:], offsets[k]
                for i in range(len(own)):
                    spare[i] = max(spare[i], temperature * line[i] + offset)
            for k in range(len(logits) - 1, -1, -1):
                line, shares, offset = logits[k][start:], out[k][start:], offsets[k]
                for i in range(len(own)):
                    shares[i] = exp(temperature * line[i] + offset - spare[i])
            for i in range(len(own)):
                total = 0.0
                for k in range(len(logits)):
                    total += out[k, start + i]
                total = 1 / total
                for k in range(len(logits)):
                    out[k, start + i] *= total


_kernels = functools.cache(_Kernels)
