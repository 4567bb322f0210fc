"""Unbiased estimates of a small permutation p-value, by importance sampling.

Pick a member A, and labels y that favour one group inside it, with a chance in proportion to the null chance
of y times exp(rate * weight of A under y). Labels then come up C / Z(y) times as often under the null, where
Z(y) sums that exponential over all members and C is the null mean of Z. So C / Z(y), counted when y reaches
the statistic, is an unbiased estimate of the p-value. A census of the family gives both.

That ratio falls off quickly past the statistic. So the weight of A is aimed at where the heaviest member
tends to just reach it, and Z is found for only a few of the labels that go far past it.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from optsup.algorithms.census import Census, choose
from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.jit import kernel
from optsup.families.base import Family

PILOT_STEPS, _PILOT_DRAWS = 10, 32
# Members are proposed by size only roughly, and then picked from a pool so many times as large.
_LEAST_POOL, _LARGEST_POOL = 2, 64
# The chance of keeping a draw falls at this rate with its excess, down to a floor.
_THINNING, _LEAST_KEPT, _USUALLY_KEPT = 0.4, 0.03, 0.3
# A bad aim can make a weight of A this many times rarer, and no more.
_WORST_AIM = 50


class _Draws(NamedTuple):
    """Labellings, as weights by point. An excess is how far a weight passes `reach`, times the rate."""

    weights: Ints
    # Of the member that was picked, and of the heaviest.
    planted_excess: Floats
    excess: Floats
    # Logarithms of an unbiased estimate of C, times each draw's correction for the aim.
    log_scales: Floats
    # The members in the pool that were worth one of exactly the right law.
    unevenness: float

    @property
    def chances(self) -> Floats:
        """With which each is kept: none unless it reaches the statistic."""
        return np.where(self.excess >= 0, np.exp(-_THINNING * np.abs(self.excess)).clip(_LEAST_KEPT), 0.0)


@dataclass(frozen=True, eq=False)
class Side:
    """The chance that some member holds so many of the `own` group's rows that its weight is `reach`.

    Inside the member that was picked, the odds of a row being of that group are exp(`log_odds`) times those
    outside. With `is_shared`, labels that also reach the statistic on the other side count half.
    """

    family: Family
    census: Census
    own: int
    other: int
    reach: int
    is_shared: bool
    log_odds: float = 0.0
    # The planted excess that is aimed at, and how widely.
    aim: tuple[float, float] = (0.0, math.inf)
    pool: int = _LEAST_POOL
    kept: float = _USUALLY_KEPT

    @property
    def _divisor(self) -> int:
        return math.gcd(self.own, self.other)

    @property
    def _rate(self) -> float:
        return self.log_odds * self._divisor / (self.own + self.other)

    def weights(self, labels: Ints, mass: Ints) -> Ints:
        """Of points or sets with `mass` rows, of which `labels` are of the own group."""
        return ((self.own + self.other) * labels - self.own * mass) // self._divisor

    def tuned(self, rng: np.random.Generator, deadline: Deadline) -> "Side":
        """With the odds at which about half of the draws reach the statistic, and a pool and aim to match."""
        rows = self.own + self.other
        low, high = 0.1 / math.sqrt(rows), 4 + 2 * math.log(rows)
        for _ in range(PILOT_STEPS):
            trial = replace(self, log_odds=math.sqrt(low * high))
            draws = trial._draw(_PILOT_DRAWS, rng, deadline)
            if draws.unevenness > 2 * trial.pool:
                trial = replace(trial, pool=min(int(draws.unevenness), _LARGEST_POOL))
                draws = trial._draw(_PILOT_DRAWS, rng, deadline)
            low, high = (trial.log_odds, high) if (draws.excess >= 0).mean() < 0.5 else (low, trial.log_odds)
        if draws.planted_excess.std() > 2:
            slope, intercept = np.polyfit(draws.planted_excess, draws.excess, 1)
            spread = (draws.excess - slope * draws.planted_excess).std()
            if slope > 0.5:
                trial = replace(trial, aim=((1 - intercept) / slope, 2 * math.hypot(spread, 1) / slope))
                draws = trial._draw(_PILOT_DRAWS, rng, deadline)
        return replace(trial, kept=float(draws.chances.mean()))

    def seconds(self, search_seconds: float) -> float:
        """The modelled cost of one draw, of which the search for the heaviest member takes so much."""
        n_points, rows = len(self.census.mass), self.own + self.other
        labels = 6e-5 + 3e-8 * min(rows, 10 * n_points) + 1e-8 * (4 + self.pool) * n_points
        total = self.census.seconds_at(self._rate * self.reach) + self.is_shared * search_seconds
        return labels + search_seconds + self.kept * total

    def estimate(self, count: int, rng: np.random.Generator, deadline: Deadline) -> tuple[float, float]:
        """The logarithms of one unbiased estimate, and of about the most that it could have been."""
        draws = self._draw(count, rng, deadline)
        kept, ceiling = rng.random(count) < draws.chances, draws.log_scales.max() - self._rate * self.reach
        if not kept.any():
            return -math.inf, ceiling
        terms = draws.log_scales[kept] - np.log(count * draws.chances[kept])
        terms -= self.census.log_totals(draws.weights[kept], self._rate, deadline)
        if self.is_shared:
            terms -= math.log(2) * (self._excess(-draws.weights[kept], deadline) >= 0)
        return float(np.logaddexp.reduce(terms)), ceiling

    def _excess(self, weights: Ints, deadline: Deadline) -> Floats:
        bounds = self.family.heaviest(weights, None, deadline)
        if len(bounds) < len(weights) or (bounds[:, 0] < bounds[:, 1]).any():
            raise OutOfBudget
        return np.asarray(self._rate * (bounds[:, 0] - self.reach))

    def _draw(self, count: int, rng: np.random.Generator, deadline: Deadline) -> _Draws:
        deadline.check()
        mass = self.census.mass
        pool, log_weights = self.census.propose(self._log_by_size(), self.pool * count, rng, deadline)
        picks, log_mean_total = choose(log_weights, count, rng)
        members = pool[picks]
        held, planted_excess, corrections = self._held(members @ mass, rng)
        weights = self.weights(self._labels(members, held, rng), mass)
        unevenness = len(pool) * float(np.exp(2 * (log_weights - log_mean_total)).sum())
        return _Draws(
            weights, planted_excess, self._excess(weights, deadline), log_mean_total + corrections, unevenness
        )

    def _log_by_size(self) -> Floats:
        """The null mean of exp(rate * weight), for sets of 0, 1, ... N rows."""
        steps = np.zeros(self.own + self.other + 1)
        _fill_growth(self.own, math.exp(self.log_odds), steps)
        return np.asarray(steps.cumsum() - np.linspace(0, self.log_odds * self.own, len(steps)))

    def _held(self, sizes: Ints, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
        """Rows of the own group in sets of these sizes, their excess, and the log correction for the aim.

        But for the aim, they follow Fisher's noncentral hypergeometric law.
        """
        from scipy.special import gammaln

        own, other, odds, size = self.own, self.other, math.exp(self.log_odds), sizes[:, None]
        linear, constant = own + size + (other - size) / odds, 1.0 * own * size
        mode = 2 * constant / (linear + np.sqrt((linear**2 - 4 * (1 - 1 / odds) * constant).clip(0)))
        # Eight standard deviations or more on either side.
        width = 8 + int(4 * math.sqrt(min(own, other)))
        held = mode.astype(np.int64) + np.arange(-width, width + 1)
        cells = np.array([held, own - held, size - held, other - size + held])
        logs = self.log_odds * held - gammaln(cells.clip(0) + 1).sum(axis=0)
        logs[(cells < 0).any(axis=0)] = -np.inf
        chances, excess = (
            np.exp(logs - logs.max(axis=1, keepdims=True)),
            self._rate * (self.weights(held, size) - self.reach),
        )
        favour = (1 + ((excess - self.aim[0]) / self.aim[1]) ** 2) ** -2 + 1 / _WORST_AIM
        so_far = (chances * favour).cumsum(axis=1)
        drawn = np.arange(len(held)), (so_far > so_far[:, -1:] * rng.random(size.shape)).argmax(axis=1)
        return held[drawn], excess[drawn], np.log(so_far[:, -1] / chances.sum(axis=1) / favour[drawn])

    def _labels(self, members: Mask, held: Ints, rng: np.random.Generator) -> Ints:
        """The rows of the own group at each point, if so many are `held` by each of `members`."""
        mass = self.census.mass
        shuffle = partial(
            rng.multivariate_hypergeometric, method="count" if mass.mean() < 10 else "marginals"
        )
        labels = np.empty(members.shape, np.int64)
        for row, inside, count in zip(labels, members, held, strict=True):
            row[inside], row[~inside] = shuffle(mass[inside], count), shuffle(mass[~inside], self.own - count)
        return labels


@kernel
def _fill_growth(own: int, odds: float, steps: Floats) -> None:
    """`steps[s]` is log(M[s] / M[s - 1]), where M[s] is the null mean of odds^(own rows among s rows).

    M is a Krawtchouk polynomial. Its recurrence is run from both ends, so that it never subtracts.
    """
    rows, ratio = len(steps) - 1, 1.0
    start = rows + own * (odds - 1)
    turn = min(rows, int(start / (1 + odds)) + 1)
    for size in range(turn):
        ratio = (start - size * (1 + odds) + size * odds / ratio) / (rows - size)
        steps[size + 1] = math.log(ratio)
    for size in range(rows, turn, -1):
        ratio = size * odds / ((rows - size) * ratio + size * (1 + odds) - start)
        steps[size] = math.log(ratio)
