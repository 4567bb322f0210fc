"""Estimates of a closure system's size from independent batches, and their intervals."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist

import numpy as np

from optsup.capacity import budgets
from optsup.capacity.sampling import population_estimate, single_size_draws
from optsup.core.arrays import Floats
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.progress import status_line
from optsup.core.workers import Stream, Workers
from optsup.families.capacity import ClosureCapacity

INTERVALS = ("safe", "t", "abc")
# Past this relative error, the spread of skewed draws says little about their mean.
_TRUSTED_ERROR = 0.15
# Enough single estimates to draw their distribution.
_MOST_SINGLES = 100_000


@dataclass(eq=False)
class Sample:
    """Sums over independent unbiased draws, as logarithms: of each size's part, and of three powers."""

    log_by_size: Floats
    log_powers: Floats = field(default_factory=lambda: np.full(3, -np.inf))
    draws: int = 0
    chains: int = 0
    log_singles: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, log_draws: Floats) -> "Sample":
        return cls(np.empty(0), _powers(log_draws), len(log_draws))

    def add(self, other: "Sample") -> None:
        shared = len(other.log_by_size)
        self.log_by_size[:shared] = np.logaddexp(self.log_by_size[:shared], other.log_by_size)
        self.log_powers = np.logaddexp(self.log_powers, other.log_powers)
        self.draws, self.chains = self.draws + other.draws, self.chains + other.chains
        self.log_singles += other.log_singles[: _MOST_SINGLES - len(self.log_singles)]

    @property
    def log_mean(self) -> float:
        return float(self.log_powers[0] - math.log(self.draws))

    def _central_moments(self) -> tuple[float, float]:
        """The second and third, of the draws divided by their mean."""
        second, third = np.exp(self.log_powers[1:] - math.log(self.draws) - np.array([2, 3]) * self.log_mean)
        return max(0.0, second - 1), third - 3 * second + 2

    @property
    def relative_error(self) -> float:
        """The standard error, as a share of the estimate."""
        return math.sqrt(self._central_moments()[0] / (self.draws - 1)) if self.draws > 1 else math.inf

    def log_interval(self, kind: str, level: float, trusted: float = _TRUSTED_ERROR) -> tuple[float, float]:
        from scipy.special import stdtrit

        error, tail = self.relative_error, (1 + level) / 2
        if self.draws < 2 or (kind == "safe" and (error > trusted or self.draws < 8)):
            # Markov's inequality needs nothing but an unbiased estimate, and gives only a lower end.
            return self.log_mean + math.log(1 - level), math.inf
        width, (variance, third) = float(stdtrit(self.draws - 1, tail)) * error, self._central_moments()
        if kind == "safe":
            # The mean of skewed draws is too low more often than too high, and its error is then low too.
            return self.log_mean - 1.2 * width, self.log_mean + 1.2 * width * (1 + 2 * width)
        ends = [-width, width]
        if kind == "abc" and variance > 1e-12:
            acceleration = third / (6 * variance**1.5 * math.sqrt(self.draws))
            shifted = [acceleration + sign * NormalDist().inv_cdf(tail) for sign in (-1, 1)]
            ends = [math.sqrt(variance / self.draws) * w / (1 - acceleration * w) ** 2 for w in shifted]
        low, high = (self.log_mean + math.log1p(end) if end > -1 else -math.inf for end in ends)
        return low, high


def _powers(log_draws: Floats) -> Floats:
    return np.array([np.logaddexp.reduce(power * log_draws) for power in (1, 2, 3)])


def _batch(
    system: ClosureCapacity,
    method: str,
    depth: int,
    n_chains: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Sample | None:
    try:
        if method == "smc":
            by_size = population_estimate(system, depth, n_chains, rng, deadline)
            total = np.logaddexp.reduce(by_size, keepdims=True)
            return Sample(by_size, _powers(total), 1, n_chains, total.tolist())
        wanted, draws = single_size_draws(system, depth, n_chains, rng, deadline)
    except OutOfBudget:
        return None
    by_size = np.full(depth + 1, -np.inf)
    np.logaddexp.at(by_size, wanted, draws)
    by_size[0] = math.log(n_chains)
    return Sample(by_size, _powers(np.logaddexp(draws, 0)), n_chains, n_chains, draws.tolist())


def sample(
    system: ClosureCapacity,
    method: str,
    depth: int,
    n_chains: int | None,
    relative_error: float,
    workers: Workers,
    deadline: Deadline,
    stream: int = 0,
) -> Sample:
    """Run `n_chains` chains, or else go on until the relative error is reached."""
    size = int(
        np.clip(
            min(budgets.BATCH_SECONDS / system.step_seconds(), 2**22 / max(depth, 1), system.n_points**2),
            16,
            4096,
        )
    )
    batches: Iterator[int] = itertools.repeat(size)
    if n_chains is not None:
        count = max(-(-n_chains // size), min(n_chains, budgets.LEAST_BATCHES))
        batches = (n_chains // count + (i < n_chains % count) for i in range(count))
    total = Sample(np.full(depth + 1, -np.inf))
    task = partial(_batch, system, method, depth)
    with (
        deadline.share(1) as running,
        status_line(lambda: f"{total.chains:,} chains, error {total.relative_error:.1%}"),
    ):
        # Batches count in order, so the stop does not depend on the number of workers.
        for done, batch in enumerate(workers.map(task, batches, running, Stream.CHAINS + stream), 1):
            if batch is None:
                running.cancel()
            elif not running.flag[0] or deadline.expired:
                total.add(batch)
                if (
                    n_chains is None
                    and done >= budgets.LEAST_BATCHES
                    and total.relative_error <= relative_error
                ):
                    running.cancel()
    return total
