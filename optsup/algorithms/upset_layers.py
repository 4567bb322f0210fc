"""All upsets as the paths of a layered graph, which is small when the order is narrow.

Points are decided one by one from below. A state is the set of later points already forced in, and equal
states merge. Sweeping the graph counts the upsets, or finds the heaviest for many weightings at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.algorithms.census import TiltedCensus
from optsup.algorithms.paths import ROW_VECTORS, draw_paths, exact_counts, sweep
from optsup.core.arrays import Array, Bits, Floats, Ints, Mask
from optsup.core.bitsets import bit
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import MEMORY_LIMIT
from optsup.core.jit import kernel
from optsup.core.lanes import add, aligned_empty, load, narrowest_type, splat, store

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_STATE_WORDS = 2**25


@dataclass(frozen=True, eq=False)
class Layers:
    """Layer i's edges take point i in `bounds[i, 0]:bounds[i, 1]`, and leave it out up to `bounds[i + 1, 0]`.

    Two layers share one table: state s of layer i is row 2 s + i % 2.
    """

    order: Ints  # The points, as they are decided.
    tails: Array
    heads: Array
    minimal: Array  # 1 where the edge takes a point that was not forced.
    bounds: Ints

    @classmethod
    def build(cls, upsets: Bits, order: Ints, most_edges: int, deadline: Deadline) -> "Layers":
        """`upsets` is numbered as `order` lists the points. Raises OutOfBudget past `most_edges`."""
        n, words = upsets.shape
        # A layer far wider than the average allowed ends the attempt early. Untouched pages cost nothing.
        states = np.empty((2, min(100 * most_edges // n + 4, _STATE_WORDS // words), words), np.uint64)
        tails, heads = np.empty((2, most_edges), np.uint32)
        minimal, bounds = np.empty(most_edges, np.uint8), np.zeros((n + 1, 2), np.int64)
        slots = np.empty(4 * states.shape[1] + 16, np.int32)
        if not _build(upsets, states, slots, tails, heads, minimal, bounds, deadline.flag):
            raise OutOfBudget
        size = bounds[-1, 0]
        return cls(order, tails[:size], heads[:size], minimal[:size], bounds)

    @property
    def _table_rows(self) -> int:
        return 2 * int((self.bounds[:, 1] - self.bounds[:, 0]).max())

    def count(self, most_corners: int | None, deadline: Deadline) -> list[int]:
        """Upsets with 0, 1, ... `most_corners` minimal points; or, given None, just their number."""
        gains = np.zeros_like(self.minimal) if most_corners is None else self.minimal
        return self._count(gains, most_corners or 0, deadline)

    def count_by_rows(self, multiplicity: Ints, deadline: Deadline) -> list[int]:
        """Upsets that cover 0, 1, ... N rows."""
        taken_or_left = np.column_stack([multiplicity[self.order], np.zeros_like(self.order)]).ravel()
        gains = np.repeat(taken_or_left, np.diff(self.bounds.ravel()[:-1]))
        return self._count(gains, int(multiplicity.sum()), deadline)

    def _count(self, gains: Array, degree: int, deadline: Deadline) -> list[int]:
        if 8 * self._table_rows * degree > MEMORY_LIMIT / 2:
            raise OutOfBudget
        start, no_factors = np.arange(1 + degree) == 0, np.empty((len(self.order), 0))
        return exact_counts(
            lambda modulus: self.sum_paths(start, gains, no_factors, modulus, deadline), 52, len(self.order)
        )

    def sum_paths(
        self, start: Array, gains: Array, factors: Floats, modulus: float | None, deadline: Deadline
    ) -> Floats:
        """Carry `start` along all paths. Taking the i-th point multiplies the lanes by `factors[i]`.

        Without a modulus, all are logarithms.
        """
        deadline.check()
        table = np.empty((self._table_rows, len(start)))
        table[0] = start
        _count(self.tails, self.heads, gains, self.bounds, table, factors, modulus)
        return table[len(self.order) % 2].copy()

    def heaviest_values(self, weights: Ints) -> Ints:
        """The heaviest upset's weight, for each row of `weights`."""
        dtype = narrowest_type(weights, (np.int32, np.int64))
        table, lanes = (
            aligned_empty(rows, ROW_VECTORS, dtype) for rows in (self._table_rows, len(self.order))
        )
        no_gains, values = np.zeros(len(self.tails), np.uint8), []
        for block in np.split(weights, range(lanes.shape[1], len(weights), lanes.shape[1])):
            lanes[:, : len(block)], table[0] = block.T[self.order], 0
            _maximise(self.tails, self.heads, no_gains, self.bounds, table, lanes, np.iinfo(dtype).min)
            values.append(table[len(self.order) % 2, : len(block)].astype(np.int64))
        return np.concatenate(values)


class UpsetCensus(TiltedCensus):
    """The upsets, as the paths of `layers`."""

    def __init__(self, layers: Layers, mass: Ints) -> None:
        # A draw passes over all edges once, at about the cost of twenty totals.
        super().__init__(mass, 2e-8 * len(mass) + 1e-9 * len(layers.tails), 2e-8 * len(layers.tails))
        self._layers, self._no_gains = layers, np.zeros_like(layers.minimal)
        # For drawing, every state has a number of its own.
        firsts = np.append(0, np.cumsum(layers.bounds[:, 1] - layers.bounds[:, 0]))
        self._spans = np.diff(layers.bounds.ravel()[:-1])
        layer = np.repeat(np.arange(len(mass)), np.diff(layers.bounds[:, 0]))
        self._tails = (firsts[layer] + layers.tails // 2).astype(np.uint32)
        self._heads = (firsts[layer + 1] + layers.heads // 2).astype(np.uint32)

    def sweep(self, weights: Ints, rates: Floats, in_logarithms: bool, deadline: Deadline) -> Floats:
        scores = np.ascontiguousarray((rates[:, None] * weights).T[self._layers.order])
        if in_logarithms:
            return self._layers.sum_paths(np.zeros(len(rates)), self._no_gains, scores, None, deadline)
        ones = np.ones(len(rates))
        return np.log(self._layers.sum_paths(ones, self._no_gains, np.exp(scores), np.inf, deadline))

    def draw(self, rate: float, count: int, rng: np.random.Generator, deadline: Deadline) -> Mask:
        order, bounds = self._layers.order, self._layers.bounds
        taken_or_left = np.column_stack([np.exp(rate * self.mass[order]), np.ones(len(order))]).ravel()
        factors, ends = np.repeat(taken_or_left, self._spans), np.full(count, self._heads[-1], np.int64)
        members = np.empty((count, len(order)), bool)
        members[:, order] = (
            draw_paths(self._tails, self._heads, factors, 0, ends, rng)[:, ::-1] < bounds[:-1, 1]
        )
        return members


@kernel
def _build(
    upsets: Bits,
    states: Bits,
    slots: Array,
    tails: Array,
    heads: Array,
    minimal: Array,
    bounds: Ints,
    flag: Array,
) -> bool:
    n, words = upsets.shape[0], np.uint64(upsets.shape[1])
    for word in range(words):
        states[0, 0, word] = 0
    count, edge = 1, 0
    for point in range(n):
        if flag[0] or edge + 2 * count > len(tails) or 2 * count >= states.shape[1]:
            return False
        old, new, first = states[point & 1], states[1 - (point & 1)], np.uint64(point >> 6)
        shift = 60
        while 1 << (64 - shift) < 3 * count and 2 << (64 - shift) <= len(slots):
            shift -= 1
        size = 1 << (64 - shift)
        for slot in range(size):
            slots[slot] = -1
        found = 0
        for leaving in range(2):
            bounds[point, leaving] = edge
            taken = np.uint64(0) if leaving else ~np.uint64(0)
            for state in range(count):
                forced = (old[state, first] & bit(point)) != 0
                if forced and leaving:
                    continue
                new[found, first] = (old[state, first] | (upsets[point, first] & taken)) & ~bit(point)
                code = new[found, first]
                for word in range(first + np.uint64(1), words):
                    new[found, word] = value = old[state, word] | (upsets[point, word] & taken)
                    code += (value ^ (value >> np.uint64(31))) * (_MIXER * word | np.uint64(1))
                place = np.int64(((code ^ (code >> np.uint64(32))) * _MIXER) >> np.uint64(shift))
                while slots[place] >= 0:
                    other, difference = slots[place], np.uint64(0)
                    for word in range(first, words):
                        difference |= new[other, word] ^ new[found, word]
                    if not difference:
                        break
                    place = (place + 1) & (size - 1)
                if slots[place] < 0:
                    slots[place] = found
                    found += 1
                tails[edge], heads[edge] = 2 * state + (point & 1), 2 * slots[place] + 1 - (point & 1)
                minimal[edge] = not (forced or leaving)
                edge += 1
        count = found
    bounds[n, 0], bounds[n, 1] = edge, edge + count
    return True


@kernel
def _count(
    tails: Array, heads: Array, gains: Array, bounds: Ints, table: Floats, factors: Floats, modulus: Any
) -> None:
    for point in range(len(factors)):
        for state in range(bounds[point + 1, 1] - bounds[point + 1, 0]):
            for lane in range(table.shape[1]):
                table[2 * state + 1 - (point & 1), lane] = -np.inf if modulus is None else 0.0
        sweep(table, tails, heads, gains, (bounds[point, 1], bounds[point + 1, 0], 1), modulus)
        for state in range(bounds[point, 1] - bounds[point, 0]):
            for lane in range(factors.shape[1]):
                if modulus is None:
                    table[2 * state + (point & 1), lane] += factors[point, lane]
                else:
                    table[2 * state + (point & 1), lane] *= factors[point, lane]
        sweep(table, tails, heads, gains, (bounds[point, 0], bounds[point, 1], 1), modulus)


@kernel
def _maximise(
    tails: Array, heads: Array, no_gains: Array, bounds: Ints, table: Array, weights: Array, unreached: int
) -> None:
    for point in range(len(weights)):
        for state in range(bounds[point + 1, 1] - bounds[point + 1, 0]):
            for part in range(ROW_VECTORS):
                store(table, 2 * state + 1 - (point & 1), part, splat(table, unreached))
        sweep(table, tails, heads, no_gains, (bounds[point, 1], bounds[point + 1, 0], 1), 0.0)
        for state in range(bounds[point, 1] - bounds[point, 0]):
            for part in range(ROW_VECTORS):
                row = 2 * state + (point & 1)
                store(table, row, part, add(load(table, row, part), load(weights, point, part)))
        sweep(table, tails, heads, no_gains, (bounds[point, 0], bounds[point, 1], 1), 0.0)
