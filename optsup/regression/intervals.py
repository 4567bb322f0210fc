"""Confidence intervals for a held-out coverage and a held-out error."""

import math

import numpy as np
from scipy.special import betaincinv, stdtrit

from optsup.core.arrays import Floats, Mask
from optsup.regression.fitting import lp_error

NO_INTERVAL = math.nan, math.nan


def _effective_rows(weights: Floats) -> float:
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def share_interval(covered: Mask, weights: Floats, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval, on Kish's effective number of rows."""
    count = _effective_rows(weights)
    hits = count * np.average(covered, weights=weights)
    low = betaincinv(hits, count - hits + 1, (1 - level) / 2) if covered.any() else 0
    high = 1 if covered.all() else betaincinv(hits + 1, count - hits, (1 + level) / 2)
    return float(low), float(high)


def error_interval(sizes: Floats, weights: Floats, p: float, level: float) -> tuple[float, float]:
    """A t interval for the logarithm of the mean loss, whose standard error is the jackknife's.

    A few large losses make that standard error itself uncertain, so they cost degrees of freedom.
    """
    if math.isinf(p) or np.count_nonzero(sizes) < 2:
        return NO_INTERVAL
    losses = (sizes / sizes.max()) ** p * weights
    without = np.log(np.maximum(losses.sum() - losses, 1e-12 * losses.sum()) / (weights.sum() - weights))
    squares, error = (without - without.mean()) ** 2, float(lp_error(sizes, p, weights))
    if not squares.any():
        return error, error
    freedom = min(max(2 * _effective_rows(squares), 2), len(sizes) - 1)
    reach = stdtrit(freedom, (1 + level) / 2) * math.sqrt(squares.sum() * (1 - 1 / len(sizes))) / p
    return error * math.exp(-reach), error * math.exp(min(reach, 100))
