"""Log likelihood ratios for "the outcome differs inside this set", from the set's size and amount.

Each is quasi-convex in that pair, so over a polygon of pairs it is largest at a corner.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from optsup.core.arrays import Floats

# Relative: ratios closer than this are ties.
TOLERANCE = 1e-9


@cache
def _pairs(count: int) -> Any:
    return np.triu_indices(count, 1)


def _deviance(observed: Any, expected: Any) -> Any:
    return np.where(observed > 0, observed * np.log(observed / expected), 0)


def poisson(size: Any, cases: Any, whole: "Likelihood") -> Any:
    """Kulldorff (1997), Communications in Statistics 26."""
    expected = size * whole.rate
    return _deviance(cases, expected) + _deviance(whole.total - cases, whole.total - expected)


def bernoulli(size: Any, cases: Any, whole: "Likelihood") -> Any:
    others = Likelihood(poisson, whole.size, whole.size - whole.total)
    return poisson(size, cases, whole) + poisson(size, size - cases, others)


def normal(size: Any, total: Any, whole: "Likelihood") -> Any:
    """A shift of the mean, with one unknown variance."""
    explained = (total - size * whole.rate) ** 2 / (size * (1 - size / whole.size) * whole.squares)
    return -whole.size / 2 * np.log1p(-np.minimum(explained, 1 - 1e-12))


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Of all rows: their `size`, their `total` amount, and its sum of `squares` about the mean.

    Methods take and give amounts times `sign`, so that a low outcome is searched like a high one. `total`
    may be an array, with an entry for each resample.
    """

    ratio: Callable[..., Any]
    size: float
    total: Any
    squares: float = 0.0
    sign: int = 1

    @property
    def rate(self) -> Any:
        return self.total / self.size

    def __call__(self, size: Any, amount: Any) -> Any:
        """0 unless the set holds more than its share."""
        size, amount = np.asarray(size, float), np.asarray(amount, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.ratio(size, self.sign * amount, self)
        expected = self.sign * self.rate * size
        exceeds = (amount - expected > 1e-13 * np.abs(expected)) & (size > 0) & (size < self.size)
        return np.where(exceeds & (ratio > 0), ratio, 0)

    def most(self, size: Any) -> Any:
        """The greatest amount that a set of this size could hold."""
        if self.ratio is normal:
            reach = np.sqrt(self.squares * size * np.maximum(1 - size / self.size, 0))
            return self.sign * self.rate * size + reach
        if self.ratio is poisson:
            return max(self.sign, 0) * self.total + 0 * size
        if self.sign > 0:
            return np.minimum(size, self.total)
        return np.minimum(self.size - size - self.total, 0)

    def amount_for(self, size: Floats, level: float) -> Floats:
        """At which sets of these sizes reach `level`; NaN where none can."""
        low, high = self.sign * self.rate * size, self.most(size)
        is_possible = self(size, high) >= level
        for _ in range(16):
            is_enough = self(size, middle := (low + high) / 2) >= level
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.where(is_possible, high, np.nan)

    def slope(self, size: Any, amount: Any) -> Any:
        """The amount that one more unit of size must bring to keep the ratio as it is."""
        inside, outside = self.sign * amount / size, (self.total - self.sign * amount) / (self.size - size)
        if self.ratio is normal:
            return self.sign * (inside + outside) / 2
        # Half a case, or a fifth of the overall rate, keeps the logarithms finite for a pure set.
        margin = np.minimum(
            0.5 / size, min(self.rate, 1 - self.rate if self.ratio is bernoulli else np.inf) / 5
        )
        inside, outside = (
            np.clip(it, margin, 1 - margin if self.ratio is bernoulli else None) for it in (inside, outside)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = inside - outside if self.ratio is poisson else np.log((1 - outside) / (1 - inside))
            slope = gap / (np.log(inside / outside) + gap * (self.ratio is bernoulli))
        return self.sign * np.where(np.isfinite(slope), slope, inside)

    def ceiling(self, lines: Floats, least: float, most: float) -> Any:
        """The largest ratio of sizes from `least` to `most` under the lines `height + slope * size`.

        `lines` holds the slopes and the heights, which run along the last axis.
        """
        slopes, heights = lines
        first, second = _pairs(slopes.shape[-1])
        with np.errstate(divide="ignore", invalid="ignore"):
            corners = (heights[..., first] - heights[..., second]) / (
                slopes[..., second] - slopes[..., first]
            )
        ends = np.broadcast_to([least, most], (*corners.shape[:-1], 2))
        sizes = np.fmin(np.fmax(np.concatenate([corners, ends], axis=-1), least), most)
        amounts = (heights[..., None, :] + slopes[..., None, :] * sizes[..., None]).min(axis=-1)
        return self(sizes, np.minimum(amounts, self.most(sizes))).max(axis=-1)
