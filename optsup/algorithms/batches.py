"""Rows of weights, made ready for the kernels that weigh many side by side."""

from collections.abc import Iterator

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.jit import kernel
from optsup.core.lanes import aligned_empty

_SHORT, _LONG = 2**15 - 2, 2**31 - 2
# Rounding to weights of this mean size adds under 2% to the variance of a sum.
_LEAST_MEAN = 3


def in_lanes(weights: Array) -> Iterator[tuple[Array, int]]:
    """Rows of weights as tables of points x lanes, with the number of lanes in use."""
    lanes = aligned_empty(weights.shape[1], 1, weights.dtype)
    lanes[:] = 0
    for first in range(0, len(weights), lanes.shape[1]):
        block = weights[first : first + lanes.shape[1]]
        lanes[:, : len(block)] = block.T
        yield lanes, len(block)


def rounded(weights: Ints) -> tuple[Array, Floats, Mask]:
    """Rows scaled down until their sums fit 16 bits (or 32, if that is too coarse), their units, and which.

    A row that fits stays as it is. Narrow weights go two to four times as fast, since more fill a vector.
    """
    small, units, is_short = (
        np.empty(weights.shape, np.int32),
        np.empty(len(weights)),
        np.empty(len(weights), bool),
    )
    _round(np.ascontiguousarray(weights, np.int64), small, units, is_short)
    return small, units, is_short


@kernel
def _round(weights: Ints, small: Array, units: Floats, is_short: Mask) -> None:
    n = weights.shape[1]
    for row in range(len(weights)):
        gain, loss, n_positive, n_negative = 0, 0, 0, 0
        for point in range(n):
            weight = weights[row, point]
            gain, n_positive, n_negative = (
                gain + max(weight, 0),
                n_positive + (weight > 0),
                n_negative + (weight < 0),
            )
        # A point that outweighs all gains is kept out, however much heavier it is.
        least = -max(gain + 1, _SHORT)
        for point in range(n):
            loss -= max(min(weights[row, point], 0), least)
        unit = max(gain, loss) / _SHORT
        is_short[row] = unit <= 1 or (
            gain >= _LEAST_MEAN * unit * n_positive and loss >= _LEAST_MEAN * unit * n_negative
        )
        units[row] = max(1.0, unit if is_short[row] else max(gain, loss) / _LONG)
        # Running sums are rounded, so that the errors of two-valued weights cancel. Signs are kept.
        scale, gained, lost, before = 1 / units[row], 0, 0, 0
        for point in range(n):
            weight = max(weights[row, point], least)
            gained, lost = gained + max(weight, 0), lost - min(weight, 0)
            after = int(gained * scale + 0.5) - int(lost * scale + 0.5)
            small[row, point], before = after - before, after
