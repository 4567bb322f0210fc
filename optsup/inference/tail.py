"""The permutation p-value far below 1 / resamples, by importance sampling.

Pick a member A, and labels y that favour one group inside it, with a chance in proportion to the null chance
of y times exp(rate * weight of A under y). Labels then come up C / Z(y) times less often under the null,
where Z(y) sums that exponential over all members and C is the null mean of Z. So C / Z(y), counted when y
reaches the statistic, is an unbiased estimate of the p-value. A census of the family gives both.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from optsup.algorithms.census import Census, choose
from optsup.capacity.estimates import Sample
from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.jit import kernel
from optsup.core.magnitudes import from_log
from optsup.core.workers import Stream, Workers
from optsup.families.base import Family
from optsup.families.maximum import exact_seconds
from optsup.inference.bounds import MOST_ROWS, log_hypergeometric_bound

# Modelled seconds on one core.
DEFAULT_EFFORT = 8.0
# The standard error at which sampling stops, and the draws that are worth stretching the effort for.
_ERROR, _NEEDED_DRAWS, _STRETCH = 0.05, 1500, 3
_LEAST_BATCHES, _LEAST_BATCH, _LARGEST_BATCH = 24, 4, 128
_PILOT_STEPS, _PILOT_DRAWS = 10, 32
# Members are proposed by size only roughly, and then picked from a pool so many times as large.
_LEAST_POOL, _LARGEST_POOL = 2, 64
# Labels far past the statistic count for little, so Z is found only for a random few of them.
_THINNING, _LEAST_KEPT, _USUALLY_KEPT = 0.4, 0.03, 0.2
_MOST_CELLS = 2**22


class NoTail(Exception):
    """The tail cannot be estimated here. The message says why."""


class Tail(NamedTuple):
    """The natural logarithms of the estimate and of the ends of its 95% interval, and how it was found."""

    logs: tuple[float, float, float]
    note: str


def tail_probability(
    family: Family,
    multiplicity: Ints,
    sizes: tuple[int, int],
    statistic: float,
    alternative: str,
    workers: Workers,
    deadline: Deadline,
    effort: float = DEFAULT_EFFORT,
) -> Tail:
    """The chance that shuffled labels reach `statistic`, if point p stands for `multiplicity[p]` rows.

    Sampling ends at a standard error of 5%, or after about `effort` seconds' worth of work. Raises NoTail.
    """
    n1, n2 = map(int, sizes)
    # The tolerance keeps a tie from being lost to the rounding of the statistic.
    reach = math.ceil(abs(statistic) * math.lcm(n1, n2) * (1 - 1e-14))
    if reach == 0:
        return Tail((0.0, 0.0, 0.0), "every labelling reaches the statistic")
    if n1 + n2 > MOST_ROWS:
        raise NoTail(f"there are more than {MOST_ROWS:,} rows")
    try:
        census = family.capacity.census(multiplicity, effort / 4, deadline)
        # With equal groups, the two sides are mirror images.
        groups = {"greater": [(n1, n2)], "less": [(n2, n1)]}.get(alternative) or sorted({(n1, n2), (n2, n1)})
        sides = [_Side(family, census, *pair, reach, alternative == "two-sided") for pair in groups]
        batches, draws = _sample(sides, effort, workers, deadline)
    except OutOfBudget:
        reason = "the family's sets are too many to count with weights"
        raise NoTail("time ran out" if deadline.expired else reason) from None
    if alternative == "two-sided" and n1 == n2:
        batches += math.log(2)

    estimates, ceilings = batches[:, :, 0], batches[:, :, 1]
    if np.isinf(estimates).all():
        raise NoTail("no draw reached the statistic")
    sample = Sample.of(np.logaddexp.reduce(estimates, axis=1))
    low, high = sample.log_interval("safe", 0.95)
    note = f"importance sampling: {draws:,} draws, standard error {sample.relative_error:.0%}"
    # A side that no draw reached may be out of reach. By the rule of three, it adds at most this.
    unseen = ceilings[:, np.isinf(estimates).all(axis=0)] + math.log(3 * len(sides) / draws / len(batches))
    high = np.logaddexp.reduce(np.append(unseen, high))
    if high == math.inf:
        size = 1 + from_log(census.log_totals(0 * multiplicity[None], 0.0, Deadline())[0])
        high = log_hypergeometric_bound(abs(statistic), n1, n2, size, alternative=alternative)
        note += ", which is too large to trust, so the upper end is only a proven bound"
    return Tail((min(sample.log_mean, high, 0.0), min(low, high, 0.0), min(float(high), 0.0)), note)


def _sample(sides: list["_Side"], effort: float, workers: Workers, deadline: Deadline) -> tuple[Floats, int]:
    """Batches x sides x (estimate, ceiling), and the number of draws behind them."""
    rng, census = workers.rng(Stream.TAIL), sides[0].census
    shuffled = sides[0].weights(rng.multivariate_hypergeometric(census.mass, sides[0].own, 8))
    search_seconds = exact_seconds(sides[0].family, shuffled, deadline)
    call_seconds = len(sides) * (census.draw_seconds + 5e-8 * int(census.mass.sum()))
    least = (
        _NEEDED_DRAWS * sides[0].seconds(search_seconds) + (2 * _PILOT_STEPS + _LEAST_BATCHES) * call_seconds
    )
    if least > _STRETCH * effort:
        raise NoTail(f"it would take {'too long' if math.isinf(least) else f'about {least:,.0f} s'}")

    sides = [side.tuned(rng, deadline) for side in sides]
    effort, draw_seconds = max(effort, least), sum(side.seconds(search_seconds) for side in sides)
    affordable = min((effort / _LEAST_BATCHES - call_seconds) / draw_seconds, _MOST_CELLS / len(census.mass))
    count = int(np.clip(affordable, _LEAST_BATCH, _LARGEST_BATCH))
    most = max(_LEAST_BATCHES, int(effort / (call_seconds + count * draw_seconds)))

    batches: list[Floats] = []
    wanted = _LEAST_BATCHES
    while len(batches) < wanted and not deadline.expired:
        seeds = rng.integers(2**63, size=wanted - len(batches)).tolist()
        drawn = workers.map(partial(_batch, sides, count), seeds, deadline, Stream.TAIL)
        batches += [batch for batch in drawn if batch is not None]
        if not batches:
            break
        totals = np.logaddexp.reduce(np.array(batches)[:, :, 0], axis=1)
        error = Sample.of(totals).relative_error if np.isfinite(totals).any() else 1.0
        wanted = int(min(most, len(batches) * min(1.1 * (error / _ERROR) ** 2, 4))) if error > _ERROR else 0
    if len(batches) < 2:
        raise OutOfBudget
    return np.array(batches), len(batches) * len(sides) * count


@dataclass(frozen=True, eq=False)
class _Side:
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
    pool: int = _LEAST_POOL
    kept: float = _USUALLY_KEPT

    @property
    def _divisor(self) -> int:
        return math.gcd(self.own, self.other)

    @property
    def _rate(self) -> float:
        return self.log_odds * self._divisor / (self.own + self.other)

    def tuned(self, rng: np.random.Generator, deadline: Deadline) -> "_Side":
        """With the odds at which about half of the draws reach the statistic, and a pool to match."""
        rows = self.own + self.other
        low, high = 0.1 / math.sqrt(rows), 4 + 2 * math.log(rows)
        for _ in range(_PILOT_STEPS):
            trial = self._with_odds(math.sqrt(low * high), rng, deadline)
            weights, _ = trial._draw(_PILOT_DRAWS, rng, deadline)
            chances = trial._chances(weights, deadline)
            low, high = (trial.log_odds, high) if (chances > 0).mean() < 0.5 else (low, trial.log_odds)
        return replace(trial, kept=float(chances.mean()))

    def seconds(self, search_seconds: float) -> float:
        """The modelled cost of one draw, of which the search for the heaviest member takes so much."""
        n_points, rows = len(self.census.mass), self.own + self.other
        labels = 6e-5 + 3e-8 * min(rows, 10 * n_points) + 1e-8 * (4 + self.pool) * n_points
        total = self.census.seconds_at(self._rate * self.reach) + self.is_shared * search_seconds
        return labels + search_seconds + self.kept * total

    def _with_odds(self, log_odds: float, rng: np.random.Generator, deadline: Deadline) -> "_Side":
        side = replace(self, log_odds=log_odds)
        log_weights = self.census.propose(side._log_by_size(), 4 * _PILOT_DRAWS, rng, deadline)[1]
        weights = np.exp(log_weights - log_weights.max())
        unevenness = np.square(weights).mean() / weights.mean() ** 2
        return replace(side, pool=int(np.clip(unevenness, _LEAST_POOL, _LARGEST_POOL)))

    def estimate(self, count: int, rng: np.random.Generator, deadline: Deadline) -> tuple[float, float]:
        """The logarithms of one unbiased estimate, and of the most that it could have been."""
        weights, log_mean_total = self._draw(count, rng, deadline)
        chance = self._chances(weights, deadline)
        kept, ceiling = rng.random(count) < chance, log_mean_total - self._rate * self.reach
        if not kept.any():
            return -math.inf, ceiling
        terms = -self.census.log_totals(weights[kept], self._rate, deadline) - np.log(count * chance[kept])
        if self.is_shared:
            terms -= math.log(2) * (self._heaviest(-weights[kept], deadline) >= self.reach)
        return log_mean_total + float(np.logaddexp.reduce(terms)), ceiling

    def _chances(self, weights: Ints, deadline: Deadline) -> Floats:
        """With which each draw is kept: none unless it reaches the statistic."""
        excess = self._rate * (self._heaviest(weights, deadline) - self.reach)
        return np.where(excess >= 0, np.maximum(np.exp(-_THINNING * np.abs(excess)), _LEAST_KEPT), 0)

    def _heaviest(self, weights: Ints, deadline: Deadline) -> Ints:
        bounds = self.family.heaviest(weights, None, deadline)
        if len(bounds) < len(weights) or (bounds[:, 0] < bounds[:, 1]).any():
            raise OutOfBudget
        return bounds[:, 0]

    def _draw(self, count: int, rng: np.random.Generator, deadline: Deadline) -> tuple[Ints, float]:
        """Rows of weights by point, and the logarithm of an unbiased estimate of C that goes with them."""
        deadline.check()
        pool, log_weights = self.census.propose(self._log_by_size(), self.pool * count, rng, deadline)
        picks, log_mean_total = choose(log_weights, count, rng)
        return self.weights(self._labels(pool[picks], rng)), log_mean_total

    def weights(self, labels: Ints) -> Ints:
        """The weights of the points, if so many of their rows are of the own group."""
        return ((self.own + self.other) * labels - self.own * self.census.mass) // self._divisor

    def _log_by_size(self) -> Floats:
        """The null mean of exp(rate * weight), for sets of 0, 1, ... N rows."""
        steps = np.zeros(self.own + self.other + 1)
        _fill_growth(self.own, math.exp(self.log_odds), steps)
        return np.asarray(steps.cumsum() - np.linspace(0, self.log_odds * self.own, len(steps)))

    def _labels(self, members: Mask, rng: np.random.Generator) -> Ints:
        """For each member, the rows of the own group at each point."""
        mass = self.census.mass
        shuffle = partial(
            rng.multivariate_hypergeometric, method="count" if mass.mean() < 10 else "marginals"
        )
        labels = np.empty(members.shape, np.int64)
        for row, inside, held in zip(labels, members, self._held(members @ mass, rng), strict=True):
            row[inside], row[~inside] = shuffle(mass[inside], held), shuffle(mass[~inside], self.own - held)
        return labels

    def _held(self, sizes: Ints, rng: np.random.Generator) -> Ints:
        """Rows of the own group in sets of these sizes: Fisher's noncentral hypergeometric law."""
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
        return np.asarray(held[:, 0] + (logs + rng.gumbel(size=logs.shape)).argmax(axis=1))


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


def _batch(sides: list[_Side], count: int, seed: int, _: object, deadline: Deadline) -> Floats | None:
    """The seed is the batch's own, since tasks are numbered anew in each round."""
    rng = np.random.default_rng(seed)
    try:
        return np.array([side.estimate(count, rng, deadline) for side in sides])
    except OutOfBudget:
        return None
