"""Prediction intervals from the errors of rows that the rule had not seen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from optsup.core.arrays import Floats

_PRIOR_ROWS = 8
_TAIL_ROWS = 3  # With this many errors beyond it, a class's own quantile counts for half.


def conformal_quantile(scores: Floats, level: float, repeats: float = 1.0) -> float:
    """The least score that a new one exceeds with probability at most 1 - level; infinite if too few.

    An observation stands `repeats` times among the scores.
    """
    rank = math.ceil(round(level * (len(scores) + repeats), 9))
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else math.inf


def around(predicted: Floats, half_widths: Floats) -> Floats:
    return np.column_stack([predicted - half_widths, predicted + half_widths])


@dataclass(frozen=True, eq=False)
class Calibration:
    """Absolute errors, in the target's units, of unseen rows inside a condition and outside it."""

    inside: Floats
    outside: Floats
    repeats: float

    def half_widths(self, level: float) -> tuple[float, float]:
        inside, outside = (
            conformal_quantile(each, level, self.repeats) for each in (self.inside, self.outside)
        )
        return inside, outside


@dataclass(frozen=True, eq=False)
class ClassErrors:
    """The absolute errors of the training rows that are sent to one reference class.

    `prior` is the mean error on the class's anchor, and `optimism` allows for the fit of the rule.
    """

    errors: Floats
    prior: float
    optimism: float
    repeats: float

    def scale(self, level: float) -> float:
        """About the `level` quantile of a new error: the class's own, or with few rows a normal one."""
        count = len(self.errors) / self.repeats
        mean = (self.errors.sum() / self.repeats + _PRIOR_ROWS * self.prior) / (count + _PRIOR_ROWS)
        normal = mean * math.sqrt(math.pi / 2) * ndtri((1 + level) / 2)
        trust = count * (1 - level) / (count * (1 - level) + _TAIL_ROWS)
        own = np.quantile(self.errors, level) if count else 0
        # The floor lets an exact class divide its errors of zero.
        return float(max(self.optimism * (trust * own + (1 - trust) * normal), 1e-100))
