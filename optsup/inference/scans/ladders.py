"""A few fixed linear solves that stand in for the search over all slopes, for many resamples at once."""

import math
from dataclasses import dataclass, replace

import numpy as np

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.inference.designs.base import REAL_UNIT
from optsup.inference.scans.frontier import forced, trivial_lines
from optsup.inference.scans.likelihoods import Likelihood
from optsup.inference.searches import Searcher

# Each slope suits sets this many times smaller than the one before; between two, about 12% is lost.
_STEP, _MOST_RUNGS = 4.0, 10
_SIZES_TRIED = 40


@dataclass(frozen=True, eq=False)
class Ladder:
    """Slopes for one search and one direction, as `steps` above the overall rate. Sizes are by cell."""

    searcher: Searcher
    size: Ints
    likelihood: Likelihood
    least: int
    most: int
    steps: tuple[float, ...] = ()

    @property
    def _smallest(self) -> float:
        return float(max(self.least, self.size[self.size > 0].min()))

    @property
    def _sizes(self) -> Floats:
        largest = min(self.most, self.likelihood.size * 0.999)
        return np.geomspace(min(self._smallest, largest), largest, _SIZES_TRIED)

    def at_level(self, level: float, step: float = _STEP) -> "Ladder":
        """With the tangents to the curve on which the ratio is `level`, from the largest sets down."""
        likelihood, sizes = self.likelihood, self._sizes
        best = likelihood(sizes, likelihood.most(sizes))
        level = min(level, 0.7 * best.max())
        possible = sizes[best >= level]
        low, high = (
            size / (likelihood.size - size)
            for size in (possible[0], min(possible[-1], 0.9 * likelihood.size))
        )
        span = math.log(max(high / low, 1))
        count = min(max(round(span / math.log(step) + 0.25), 1), _MOST_RUNGS)
        odds = high * np.exp(-span * (np.arange(count) + 0.4) / count)
        sizes = likelihood.size * odds / (1 + odds)
        amounts = np.fmin(likelihood.amount_for(sizes, level), likelihood.most(sizes))
        steps = likelihood.slope(sizes, amounts) - likelihood.sign * likelihood.rate
        # For large sets the tangent is near the overall rate, or below it.
        return replace(self, steps=tuple(np.unique(steps).tolist()))

    def lines(self, amounts: Ints, deadline: Deadline, banned: Mask | None = None) -> tuple[Floats, Floats]:
        """For the rows done in time, and each step: the slope, and the height of the heaviest set's line."""
        signed, found = self.likelihood.sign * amounts, []
        # Small whole weights make the sweeps several times faster, and the steps need not be precise.
        is_whole = bool(self.size.max() < 2**16 > np.abs(amounts).max(initial=0))
        for step in self.steps:
            slope = signed.sum(axis=1, keepdims=True) / self.likelihood.size + step
            if is_whole:
                scale = np.full_like(slope, 2.0 ** math.ceil(math.log2(3 / max(abs(step), self._least_step))))
                slope = np.rint(slope * scale) / scale
            excess = signed - slope * self.size
            if not is_whole:
                scale = REAL_UNIT / np.maximum(np.abs(excess).sum(axis=1, keepdims=True), 1e-300)
            weights = np.rint(excess * scale).astype(np.int64)
            weights = weights if banned is None else forced(weights, False, banned)
            heights = self.searcher.heaviest(weights, None, deadline)[:, 1:] + len(self.size) / 2 * (
                not is_whole
            )
            signed = signed[: len(heights)]
            found.append(np.hstack([slope[: len(heights)], heights / scale[: len(heights)]]))
            if not len(signed):
                return np.empty((0, len(self.steps))), np.empty((0, len(self.steps)))
        slopes, heights = np.array([it[: len(signed)] for it in found]).T
        return slopes, heights

    @property
    def _least_step(self) -> float:
        return max(map(abs, self.steps)) / 2 ** len(self.steps) or 1.0

    def ratios(self, slopes: Floats, heights: Floats, likelihood: Likelihood) -> Floats:
        """For each line, the least ratio of a set that lies on it, which its heaviest set has at least."""
        likelihood, sizes = replace(likelihood, total=np.reshape(likelihood.total, (-1, 1, 1))), self._sizes
        sizes = sizes[sizes < max(likelihood.size, sizes[0] + 1)]
        amounts, most = heights[..., None] + slopes[..., None] * sizes, likelihood.most(sizes)
        on_line = np.where(amounts <= most, likelihood(sizes, np.minimum(amounts, most)), np.inf).min(axis=-1)
        return np.asarray(np.minimum(on_line, likelihood(sizes, most).max(axis=-1)))

    def ceilings(self, amounts: Ints, slopes: Floats, heights: Floats) -> Floats:
        """Under the exact search: a ratio that no member beats."""
        amounts = amounts[: len(slopes)]
        likelihood = replace(self.likelihood, total=amounts.sum(axis=1, keepdims=True))
        lines = trivial_lines(self.size, likelihood.sign * amounts)
        return np.asarray(likelihood.ceiling(np.dstack([lines, [slopes, heights]]), self.least, self.most))
