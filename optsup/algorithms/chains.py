"""Closure systems given by chains of nested sets: a member takes one level of each chain and intersects them.

An attribute of a context is a chain with one level; a column gives boxes two chains, one from each end.
"""

from dataclasses import dataclass

import numpy as np

from optsup.algorithms.contexts import Context
from optsup.core.arrays import Array, Bits, Ints, Mask
from optsup.core.bitsets import pack, word_count
from optsup.core.deadline import Deadline
from optsup.core.errors import require_memory
from optsup.core.jit import kernel
from optsup.core.once import once


@dataclass(frozen=True, eq=False)
class Chains:
    """Point p is in the levels of chain j up to `depth[j, p]`. Level 0 holds all; `top[j]` is the last.

    The levels above 0, numbered through all chains, are the attributes.
    """

    depth: Array
    top: Ints

    @classmethod
    def of_attributes(cls, extents: Mask) -> "Chains":
        """From attributes x points. An attribute that is part of the one before it continues that chain."""
        bits = pack(extents)
        begins = np.ones(len(bits), bool)
        begins[1:] = (bits[1:] & ~bits[:-1]).any(axis=1)
        starts = np.flatnonzero(begins)
        top = np.diff(starts, append=len(bits))
        depth = extents[starts].astype(np.uint8 if top.max(initial=0) < 255 else np.int32, order="C")
        for chain in np.flatnonzero(top > 1):
            depth[chain] = extents[starts[chain] : starts[chain] + top[chain]].sum(axis=0)
        return cls(depth, top)

    @classmethod
    def of_ranks(cls, ranks: Array) -> "Chains":
        """From columns x points: the sets of points at or above each rank, and the empty set."""
        return cls(np.ascontiguousarray(ranks, np.int32), ranks.max(axis=1).astype(np.int64) + 1)

    @property
    def n_points(self) -> int:
        return self.depth.shape[1]

    @property
    def starts(self) -> Ints:
        """Each chain's first attribute, and then the number of attributes."""
        return np.append(0, np.cumsum(self.top))

    def tightest(self, points: Mask) -> Ints:
        """The last level of each chain that holds all of `points`."""
        return (
            self.depth.compress(points, axis=1).min(axis=1).astype(np.int64)
            if points.any()
            else self.top.copy()
        )

    def members(self, levels: Ints) -> Mask:
        used = np.flatnonzero(levels)
        return np.asarray((self.depth[used] >= levels[used, None]).all(axis=0))

    def essential(self, levels: Ints) -> Ints:
        """The same member, with no chain used that the others make redundant."""
        levels, used = levels.copy(), np.flatnonzero(levels)
        excluded = self.depth[used] < levels[used, None]
        reasons = excluded.sum(axis=0)
        for i in np.argsort(excluded.sum(axis=1), kind="stable"):
            if (reasons[excluded[i]] > 1).all():
                reasons -= excluded[i]
                levels[used[i]] = 0
        return levels

    @once
    def context(self, deadline: Deadline | None = None) -> Context:
        size = int(self.top.sum())
        require_memory(
            self.n_points * size / 2,
            f"Searching {self.n_points:,} distinct rows by {size:,} attributes or cut points",
            "Round the columns, or use fewer.",
        )
        chain = np.repeat(np.arange(len(self.top)), self.top)
        level = (np.arange(size) - self.starts[chain]).astype(self.depth.dtype)
        intents = np.empty((self.n_points, word_count(size)), np.uint64)
        step = max(1, 2**23 // max(size, 1))
        for first in range(0, self.n_points, step):
            if deadline and first:
                deadline.check()
            held = self.depth[chain, first : first + step] > level[:, None]
            intents[first : first + step] = pack(np.ascontiguousarray(held.T))
        return Context(intents, size)

    def climb(self, weights: Ints, work: int, flag: Array, start: Ints | None = None) -> Ints:
        """The levels of a heavy member, by about `work` steps of local search from the levels `start`."""
        levels, best = np.zeros((2, len(self.top)), np.int64)
        if start is not None:
            best[:] = start
        _climb(
            self.depth,
            self.top,
            weights,
            levels,
            best,
            np.zeros(self.top.max(initial=0) + 1, int),
            work,
            flag,
        )
        return best


@kernel
def keep_independent(depth: Array, starts: Ints, extents: Bits, chosen: Ints, allowed: Bits) -> None:
    """As for any context, but one level of each chain decides: the first that a chosen point lacks."""
    size, words = chosen.shape[1], allowed.shape[1]
    # Row i: the points that leave chosen point i a chain of its own. Last row: those outside the closure.
    spared = np.empty((size + 1, words), np.uint64)
    for row in range(len(chosen)):
        for i in range(size + 1):
            for word in range(words):
                spared[i, word] = 0
        for chain in range(len(depth)):
            least = second = starts[chain + 1] - starts[chain]
            owner = 0
            for i in range(size):
                level = depth[chain, chosen[row, i]]
                owner = i if level < least else owner
                least, second = min(least, level), min(second, max(least, level))
            attribute = starts[chain] + least
            for word in range(words if least < second else 0):
                spared[owner, word] |= extents[attribute, word]
            for word in range(words if least else 0):
                spared[size, word] |= ~extents[attribute - 1, word]
        for i in range(size + 1):
            for word in range(words):
                allowed[row, word] &= spared[i, word]


@kernel
def _move(depth: Array, chain: int, level: int, levels: Ints, misses: Array) -> None:
    old = levels[chain]
    if level != old:
        for point in range(depth.shape[1]):
            misses[point] += np.int32(depth[chain, point] < level) - np.int32(depth[chain, point] < old)
        levels[chain] = level


@kernel
def _climb(
    depth: Array, top: Ints, weights: Ints, levels: Ints, best: Ints, totals: Ints, work: int, flag: Array
) -> None:
    """Move one chain at a time to its best level; at a local optimum, disturb a few chains and go on."""
    n_chains, n = depth.shape
    misses = np.zeros(n, np.int32)
    for chain in range(n_chains):
        _move(depth, chain, best[chain], levels, misses)
    record, state, rounds = -(2**62), 1, 0
    while n_chains and (rounds == 0 or (work > 0 and not flag[0])):
        state = (state * 48271) % 2147483647
        chain, idle, value = state % n_chains, 0, -(2**62)
        while idle < n_chains:
            level = levels[chain]
            for point in range(n):
                totals[depth[chain, point]] += weights[point] * (
                    misses[point] == (depth[chain, point] < level)
                )
            running, heaviest = 0, -(2**62)
            for other in range(top[chain], -1, -1):
                running, totals[other] = running + totals[other], 0
                if running >= heaviest:
                    heaviest, level = running, other
            _move(depth, chain, level, levels, misses)
            idle, value = (1 if heaviest > value else idle + 1), heaviest
            chain, work = (chain + 1) % n_chains, work - n - top[chain]
            if flag[0] and work < -10 * depth.size:
                break
        rounds += 1
        improved = value >= record
        record = max(record, value)
        state = (state * 48271) % 2147483647
        anchor, afresh = state % n, rounds % 3 == 0
        for chain in range(n_chains):
            if improved:
                best[chain] = levels[chain]
            state = (state * 48271) % 2147483647
            level = 0 if afresh or state % 4 == 0 else best[chain]
            if (state >> 2) % n_chains < (4 if afresh else 1):
                level = np.int64(depth[chain, anchor]) * (1 + (state >> 20) % 4) // 4
                level = np.int64(depth[chain, anchor]) if top[chain] == 1 else level
            _move(depth, chain, level, levels, misses)
