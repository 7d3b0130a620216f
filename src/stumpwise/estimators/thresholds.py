"""Finds the threshold that meets a required recall or precision."""

import warnings

import numpy as np

from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.heldout import Outputs, Sample
from stumpwise.boosting.pilots import Pilots
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.repeats import Repeats
from stumpwise.kernels.buffers import Flags, Floats
from stumpwise.model.link import Link

_FEWEST_TRUSTED = 30  # A rate from fewer rows is often wrong by a tenth.
_ROUNDING = 1e-9
_MARGIN = 0.01  # Of the gap between two scores, so that rounding moves neither across.


def find_threshold(
    requirement: tuple[str, float],
    positive: int,
    problem: Problem,
    boosted: Boosted,
    link: Link,
    held: Outputs | None,
    pilots: Pilots | None,
) -> tuple[float, int]:
    """Also return how many positives it rests on. `held` are of the `pilots`, if there are any."""
    if not held:
        raise ValueError("There are too few distinct rows to hold any out for a threshold.")
    # A tally's row stands for many; otherwise repeated splits score a row several times.
    is_tally = problem.repeats is Repeats.TALLIED
    counts = held.weights if is_tally else 1 / np.bincount(held.rows)[held.rows]
    chances = link.probabilities(held.values)[positive]
    threshold, n_positives = _on_held_out(
        requirement, chances, held.targets == positive, held.weights, counts
    )
    if pilots is None:
        return threshold, n_positives
    flagged, weights = 0.0, np.zeros(problem.n_rows)
    for scores, own_weights in pilots.on_own_rows():
        flagged += own_weights[link.probabilities(scores)[positive] >= threshold].sum()
        weights += own_weights
    chances = link.probabilities(Sample.of(problem).scored(boosted).values)[positive]
    # Where scores cluster, the least difference from the pilots takes a whole cluster across their
    # threshold. So the model must also flag as much of the training rows as they did.
    if requirement[0] == "recall":
        return min(threshold, _gap(chances, weights, flagged, at_least=True)[1]), n_positives
    return max(threshold, _gap(chances, weights, flagged, at_least=False)[0]), n_positives


def _gap(chances: Floats, weights: Floats, wanted: float, at_least: bool) -> tuple[float, float]:
    """The range of thresholds that flag that much weight, or else the next more or less."""
    values, rank = np.unique(-chances, return_inverse=True)
    flagged, chances = np.bincount(rank, weights).cumsum(), np.append(-values, 0.0)
    if at_least:
        last = int(flagged.searchsorted(wanted * (1 - _ROUNDING)))
    else:
        last = max(int(flagged.searchsorted(wanted * (1 + _ROUNDING), "right")) - 1, 0)
    high, low = map(float, chances[last : last + 2])
    return low + _MARGIN * (high - low), high - _MARGIN * (high - low)


def _on_held_out(
    requirement: tuple[str, float],
    chances: Floats,
    is_positive: Flags,
    weights: Floats,
    counts: Floats,
) -> tuple[float, int]:
    """The threshold that meets a required recall or precision, and the positives it rests on.

    `counts` say how many separate observations each held-out row stands for.
    """
    name, wanted = requirement
    n_positives = round(counts[is_positive].sum())
    if not n_positives:
        raise ValueError(f"No positive row could be held out, so no {name} can be promised.")
    values, rank = np.unique(-chances, return_inverse=True)
    found = np.bincount(rank, weights * is_positive).cumsum()
    if name == "recall":
        # A new positive is as likely to fall below all these as into any gap between them.
        meets = found >= min(wanted * (1 + 1 / n_positives), 1) * found[-1] * (1 - 1e-12)
        last = int(meets.argmax())
        basis, noun = n_positives, "positives"
    else:
        last = _most_found(wanted, found, np.bincount(rank, weights).cumsum(), n_positives)
        basis, noun = round(counts[rank <= last].sum()), "rows above it"
    if 0 < basis * (1 - wanted) < 1 or basis < _FEWEST_TRUSTED:
        message = f"The threshold rests on only {basis} held-out {noun}"
        warnings.warn(f"{message}: too few to be sure of a {name} of {wanted:g}.", stacklevel=5)
    return float(-values[last : last + 2].mean()), n_positives


def _most_found(wanted: float, found: Floats, flagged: Floats, n_positives: int) -> int:
    """The cut that finds the most positives at the wanted precision."""
    if (best := (found / flagged).max()) < wanted:
        raise ValueError(
            f"No threshold gives a precision of {wanted:g} on held-out rows; the best is "
            f"{best:.3g}. Ask for less, or train a stronger model."
        )
    # The last cut to meet it is one that was lucky, so it must bear one more false alarm.
    meets = found >= wanted * (flagged + found[-1] / n_positives)
    meets = meets if meets.any() else found / flagged >= wanted
    return int((meets & (found == found[meets].max())).argmax())
