"""The permutation p-value far below 1 / resamples: the effort, the stopping rule and the interval."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from optsup.capacity.estimates import Sample
from optsup.core.arrays import Floats, Ints
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.magnitudes import from_log
from optsup.core.workers import Stream, Workers
from optsup.families.base import Family
from optsup.families.maximum import exact_seconds
from optsup.inference.bounds import MOST_ROWS, log_hypergeometric_bound
from optsup.inference.tilting import PILOT_STEPS, Side

# Modelled seconds on one core.
DEFAULT_EFFORT = 5.0
# The standard error at which sampling stops, and the draws that are worth stretching the effort for.
_ERROR, _NEEDED_DRAWS, _STRETCH = 0.05, 1000, 3
# In simulations the interval, which widens faster than the error, still covers up to this standard error.
_TRUSTED_ERROR = 0.5
_LEAST_BATCHES, _LEAST_BATCH, _USUAL_BATCH = 16, 4, 64
# Searches take so many weightings side by side at the cost of one.
_SIDE_BY_SIDE = 32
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
        census = family.capacity.census(multiplicity, effort / 3, deadline)
        # With equal groups, the two sides are mirror images.
        groups = {"greater": [(n1, n2)], "less": [(n2, n1)]}.get(alternative) or sorted({(n1, n2), (n2, n1)})
        sides = [Side(family, census, *pair, reach, alternative == "two-sided") for pair in groups]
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
    low, high = sample.log_interval("safe", 0.95, _TRUSTED_ERROR)
    note = f"importance sampling: {draws:,} draws, standard error {sample.relative_error:.0%}"
    # A side that no draw reached may be out of reach. By the rule of three, it adds at most this.
    unseen = ceilings[:, np.isinf(estimates).all(axis=0)] + math.log(3 * len(sides) / draws / len(batches))
    high = np.logaddexp.reduce(np.append(unseen, high))
    if high == math.inf:
        size = 1 + from_log(census.log_totals(0 * multiplicity[None], 0.0, Deadline())[0])
        high = log_hypergeometric_bound(abs(statistic), n1, n2, size, alternative=alternative)
        note += ", which is too large to trust, so the upper end is only a proven bound"
    return Tail((min(sample.log_mean, high, 0.0), min(low, high, 0.0), min(float(high), 0.0)), note)


def _sample(sides: list[Side], effort: float, workers: Workers, deadline: Deadline) -> tuple[Floats, int]:
    """Batches x sides x (estimate, ceiling), and the number of draws behind them."""
    rng, census = workers.rng(Stream.TAIL), sides[0].census
    shuffled = sides[0].weights(rng.multivariate_hypergeometric(census.mass, sides[0].own, 8), census.mass)
    search_seconds = exact_seconds(sides[0].family, shuffled, deadline)
    call_seconds = len(sides) * (census.draw_seconds + 5e-8 * int(census.mass.sum()))
    least = _NEEDED_DRAWS * sides[0].seconds(search_seconds) + (PILOT_STEPS + _LEAST_BATCHES) * call_seconds
    if least > _STRETCH * effort:
        raise NoTail(f"it would take {'too long' if math.isinf(least) else f'about {least:,.0f} s'}")

    sides = [side.tuned(rng, deadline) for side in sides]
    effort, draw_seconds = max(effort, least), sum(side.seconds(search_seconds) for side in sides)
    affordable = min((effort / _LEAST_BATCHES - call_seconds) / draw_seconds, _MOST_CELLS / len(census.mass))
    count = max(_LEAST_BATCH, int(min(affordable, max(_USUAL_BATCH, 4 * call_seconds / draw_seconds))))
    count -= count % _SIDE_BY_SIDE * (count > _SIDE_BY_SIDE)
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


def _batch(sides: list[Side], count: int, seed: int, _: object, deadline: Deadline) -> Floats | None:
    """The seed is the batch's own, since tasks are numbered anew in each round."""
    rng = np.random.default_rng(seed)
    try:
        return np.array([side.estimate(count, rng, deadline) for side in sides])
    except OutOfBudget:
        return None
