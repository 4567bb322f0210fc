"""Weighted counts of a family's members, and random members: what importance sampling needs.

A census may leave out the empty set, and may hold a member several times, as long as its totals and its
draws agree. A member's size is its total `mass`, the rows at its points.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from optsup.core.arrays import Bits, Floats, Ints, Mask, sum_by
from optsup.core.bitsets import unpack
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.once import once

# Up to e^700 fits a float. These leave room for a count of e^280, tilted by e^400.
_SAFE_LOG, _LOG_MOST_MEMBERS, _STEEPEST_TILT = 600, 280, 400
_LANES, _BLOCK_CELLS, _STARTS = 64, 2**21, 16


class Census(ABC):
    """`seconds` is the modelled cost of one total, and `draw_seconds` the fixed cost of a call for draws."""

    def __init__(self, mass: Ints, seconds: float, draw_seconds: float | None = None) -> None:
        self.mass, self.seconds = mass, seconds
        self.draw_seconds = 2 * seconds if draw_seconds is None else draw_seconds

    def seconds_at(self, log_total: float) -> float:
        """The modelled cost of a total of about this size."""
        return self.seconds

    @abstractmethod
    def log_totals(self, weights: Ints, rate: float, deadline: Deadline) -> Floats:
        """For each row of `weights`: the logarithm of the sum, over the members, of exp(rate * weight)."""

    @abstractmethod
    def propose(
        self, log_by_size: Floats, count: int, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Mask, Floats]:
        """Random members, and the logarithms of weights for them.

        The weight that a member can expect in all is exp(`log_by_size` at its size).
        """


class TiltedCensus(Census):
    """One that multiplies along paths, and so can favour sizes only by a factor for each row."""

    @abstractmethod
    def sweep(self, weights: Ints, rates: Floats, in_logarithms: bool, deadline: Deadline) -> Floats:
        """`log_totals` at one rate for each row. Without logarithms it is quicker, but may overflow."""

    @abstractmethod
    def draw(self, rate: float, count: int, rng: np.random.Generator, deadline: Deadline) -> Mask:
        """Members, each with a chance in proportion to exp(rate * size)."""

    def seconds_at(self, log_total: float) -> float:
        return self.seconds * (10 if log_total > 0.9 * _SAFE_LOG else 1)

    def _totals(self, weights: Ints, rates: Floats, deadline: Deadline) -> Floats:
        totals, lanes = np.empty(len(weights)), int(np.clip(_BLOCK_CELLS // len(self.mass), 1, _LANES))
        for block in np.split(np.arange(len(weights)), range(lanes, len(weights), lanes)):
            with np.errstate(all="ignore"):
                totals[block] = self.sweep(weights[block], rates[block], False, deadline)
            if len(again := block[~(np.abs(totals[block]) < _SAFE_LOG)]):
                totals[again] = self.sweep(weights[again], rates[again], True, deadline)
        return totals

    def log_totals(self, weights: Ints, rate: float, deadline: Deadline) -> Floats:
        return self._totals(weights, np.full(len(weights), rate), deadline)

    @once
    def _tilts(self, deadline: Deadline) -> tuple[Floats, Floats]:
        """Rates for the size, close together near 0, and the totals at them."""
        rates = 4 * np.sinh(np.linspace(-1, 1, 49) * np.arcsinh(_STEEPEST_TILT / 4)) / self.mass.sum()
        totals = self._totals(np.broadcast_to(self.mass, (len(rates), len(self.mass))), rates, deadline)
        if totals[len(rates) // 2] > _LOG_MOST_MEMBERS:
            raise OutOfBudget
        return rates, totals

    def propose(
        self, log_by_size: Floats, count: int, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Mask, Floats]:
        rates, totals = self._tilts(deadline)
        # The tilt under which the largest possible weight is least.
        sizes = np.linspace(0, len(log_by_size) - 1, 256).astype(np.int64)
        best = (totals + (log_by_size[sizes] - rates[:, None] * sizes).max(axis=1)).argmin()
        members = self.draw(rates[best], count, rng, deadline)
        sizes = members @ self.mass
        return members, totals[best] + log_by_size[sizes] - rates[best] * sizes - np.log(count)


class LineCensus(Census):
    """The intervals of the points in `order`, or only those that begin with its first."""

    def __init__(self, order: Ints, are_intervals: bool, mass: Ints) -> None:
        super().__init__(mass, 6e-8 * len(mass), 6e-8 * len(mass) * (_STARTS if are_intervals else 1))
        self._order, self._place, self._are_intervals = order, np.argsort(order), are_intervals

    def log_totals(self, weights: Ints, rate: float, deadline: Deadline) -> Floats:
        scores = rate * weights[:, self._order]
        sums = scores.cumsum(axis=1)
        return _log_sums(
            sums + np.logaddexp.accumulate(scores - sums, axis=1) if self._are_intervals else sums
        )

    def propose(
        self, log_by_size: Floats, count: int, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Mask, Floats]:
        mass, n = self.mass[self._order], len(self.mass)
        # Evenly spaced from a random start, so that each point is as likely as any other.
        firsts = (rng.integers(n) + n * np.arange(_STARTS)) // _STARTS if self._are_intervals else [0]
        share, members, log_weights = -(-count // len(firsts)), [], []
        for first in firsts:
            lengths, log_total = choose(log_by_size[mass[first:].cumsum()], share, rng)
            members.append((first <= self._place) & (self._place <= first + lengths[:, None]))
            log_weights.append(log_total + np.log((n / _STARTS if self._are_intervals else 1) / share))
        return np.vstack(members), np.repeat(log_weights, share)


class ListCensus(Census):
    """Members that are listed. Neighbours in a sorted list differ little, so only the changes are added."""

    def __init__(self, members: Bits, mass: Ints) -> None:
        step = 1 + 8 * _BLOCK_CELLS // len(mass)
        self._members, padded = members, np.pad(members, ((1, 0), (0, 0)))
        blocks = (unpack(padded[i : i + step + 1], len(mass)) for i in range(0, len(members), step))
        self._changes = vstack([_changes(block) for block in blocks], format="csr")
        self._sizes = (self._changes @ mass).cumsum().astype(np.int64)
        super().__init__(mass, 1e-9 * self._changes.nnz + 1.5e-8 * len(members), 4e-8 * len(members))

    def log_totals(self, weights: Ints, rate: float, deadline: Deadline) -> Floats:
        totals, lanes = [], 1 + _BLOCK_CELLS // len(self._members)
        for block in np.split(weights, range(lanes, len(weights), lanes)):
            deadline.check()
            totals.append(_log_sums(rate * (self._changes @ block.T).T.cumsum(axis=1)))
        return np.concatenate(totals)

    def propose(
        self, log_by_size: Floats, count: int, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Mask, Floats]:
        picks, log_total = choose(log_by_size[self._sizes], count, rng)
        return unpack(self._members[picks], len(self.mass)), np.full(count, log_total - np.log(count))


class JoinedCensus(Census):
    """The members of several, each of which has its own point for every point here."""

    def __init__(self, parts: Sequence[tuple[Census, Ints]], mass: Ints) -> None:
        super().__init__(
            mass, sum(part.seconds for part, _ in parts), sum(part.draw_seconds + 3e-4 for part, _ in parts)
        )
        self._parts = parts

    def log_totals(self, weights: Ints, rate: float, deadline: Deadline) -> Floats:
        each = [it.log_totals(sum_by(own, weights, len(it.mass)), rate, deadline) for it, own in self._parts]
        return _log_sums(np.transpose(each))

    def propose(
        self, log_by_size: Floats, count: int, rng: np.random.Generator, deadline: Deadline
    ) -> tuple[Mask, Floats]:
        share = -(-count // min(len(self._parts), 4))
        drawn = [(own, *part.propose(log_by_size, share, rng, deadline)) for part, own in self._parts]
        return np.vstack([held[:, own] for own, held, _ in drawn]), np.concatenate([it[2] for it in drawn])


def choose(log_weights: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, float]:
    """Independent positions with chances in proportion to the weights, and the logarithm of their sum."""
    log_total = float(_log_sums(log_weights))
    return rng.choice(len(log_weights), count, p=np.exp(log_weights - log_total)), log_total


def _log_sums(logarithms: Floats) -> Floats:
    """Along the last axis; several times quicker than `np.logaddexp.reduce`."""
    top = logarithms.max(axis=-1)
    return np.asarray(top + np.log(np.exp(logarithms - top[..., None]).sum(axis=-1)))


def _changes(sets: Mask) -> csr_array:
    row, point = np.divmod(np.flatnonzero(sets[1:] != sets[:-1]), sets.shape[1])
    return csr_array((np.where(sets[row, point], -1.0, 1.0), (row, point)), (len(sets) - 1, sets.shape[1]))
