"""The members of the AdaBoost family, a file each."""

from stumpwise.boosting.algorithms.base import Algorithm
from stumpwise.boosting.algorithms.discrete import Discrete
from stumpwise.boosting.algorithms.gentle import Gentle
from stumpwise.boosting.algorithms.logit import Logit
from stumpwise.boosting.algorithms.m1 import M1
from stumpwise.boosting.algorithms.real import Real
from stumpwise.boosting.algorithms.samme import Samme
from stumpwise.boosting.algorithms.samme_r import SammeR

__all__ = ["ALGORITHMS", "Algorithm"]

ALGORITHMS: dict[str, type[Algorithm]] = {
    each.name: each for each in (Samme, SammeR, M1, Discrete, Real, Gentle, Logit)
}
