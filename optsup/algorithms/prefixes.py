"""Families that can be listed by adding one point at a time, such as balls around rows and half-planes.

A step names a place k and a point. Its set is that point plus the set of the latest step at place k - 1, so
every member is weighed by one addition, for many weightings side by side.
"""

from dataclasses import dataclass

import numpy as np

from optsup.algorithms.batches import in_lanes
from optsup.algorithms.polygons import Edges
from optsup.core.arrays import Array, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.jit import kernel
from optsup.core.lanes import add, aligned_empty, load, maximum, splat, store

# Steps between two looks at the deadline.
_STRIDE = 2**22


def index_type(n_points: int) -> type:
    return np.uint16 if n_points < 2**15 else np.uint32


@dataclass(frozen=True, eq=False)
class Prefixes:
    """`codes` holds twice each step's place, plus 1 if its set is a member. The empty set is one too."""

    n_points: int
    points: Array
    codes: Array

    @classmethod
    def of_order(cls, n_points: int, order: Array, ends: Mask) -> "Prefixes":
        """The first points of `order`, up to any place that `ends` marks."""
        length, dtype = len(ends) - ends[::-1].argmax() if ends.any() else 0, index_type(n_points)
        return cls(
            n_points, order[:length].astype(dtype), (2 * np.arange(length) + ends[:length]).astype(dtype)
        )

    @classmethod
    def joined(cls, parts: list["Prefixes"]) -> "Prefixes":
        points, codes = zip(*((part.points, part.codes) for part in parts), strict=True)
        return cls(parts[0].n_points, np.concatenate(points), np.concatenate(codes))

    @classmethod
    def of_turn(cls, edges: Edges) -> "Prefixes":
        """The half-planes: as a line makes a full turn, each pair of points changes places twice."""
        n = edges.n_points
        points: Array = np.empty(n * n, index_type(n))
        codes = np.empty_like(points)
        points[:n], codes[:n] = np.arange(n), 2 * np.arange(n) + 1
        _turn(edges.tails, edges.heads, edges.same_slope, np.arange(n), np.full(n, -1), points[n:], codes[n:])
        return cls(n, points, codes)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_member(self) -> Mask:
        return np.asarray(self.codes & 1 == 1)

    def totals(self, weights: Ints) -> Ints:
        """The weight of each step's set. Sums wrap around."""
        totals = np.empty(len(self), np.int64)
        _walk(self.points, self.codes, weights, np.zeros(self.n_points + 1, np.int64), totals)
        return totals

    def limited(self, size: Ints, least: int, most: int) -> tuple["Prefixes", Mask]:
        """Only the members whose total `size` is within limits, and which steps lead to them."""
        sizes = self.totals(size)
        codes = self.codes - (self.is_member & ((sizes < least) | (sizes > most)))
        is_needed = np.empty(len(codes), bool)
        _needed(codes, np.zeros(self.n_points + 1, bool), is_needed)
        return Prefixes(self.n_points, self.points[is_needed], codes[is_needed]), is_needed

    def parents(self) -> Ints:
        """The step on which each builds, or -1."""
        places, count = (self.codes >> 1).astype(np.int64), len(self)
        keys = np.sort(places * count + np.arange(count))
        before = keys[np.searchsorted(keys, (places - 1) * count + np.arange(count)) - 1]
        return np.where(places > 0, before % max(count, 1), -1)

    def heaviest(self, weights: Ints) -> tuple[int, Mask]:
        """The step of the heaviest member, or -1 for the empty set, and that member."""
        sums, members = np.zeros(self.n_points + 1, np.int64), np.zeros(self.n_points, bool)
        step = _walk(self.points, self.codes, np.ascontiguousarray(weights, np.int64), sums, sums[:0])
        if step >= 0:
            _collect(self.points, self.codes, step, members)
        return step, members

    def values(self, weights: Array, deadline: Deadline) -> Ints:
        """The heaviest member's weight for each row that is finished in time; the type must hold the sums."""
        found = [np.empty(0, np.int64)]
        for lanes, count in in_lanes(weights):
            sums, best = (aligned_empty(rows, 1, lanes.dtype) for rows in (self.n_points + 1, 1))
            sums[0] = best[0] = 0
            for first in range(0, len(self), _STRIDE):
                if deadline.expired:
                    return np.concatenate(found)
                _weigh(
                    self.points[first : first + _STRIDE],
                    self.codes[first : first + _STRIDE],
                    lanes,
                    sums,
                    best,
                )
            found.append(best[0, :count].astype(np.int64))
        return np.concatenate(found)


@kernel
def _weigh(points: Array, codes: Array, weights: Array, sums: Array, found: Array) -> None:
    best, running, following = load(found, 0, 0), splat(sums, 0), np.int64(0)
    for step in range(len(points)):
        place = np.int64(codes[step]) >> 1
        # Most steps build on the one before, whose sum need not travel through memory.
        if place != following:
            running = load(sums, place, 0)
        running, following = add(running, load(weights, points[step], 0)), place + 1
        store(sums, following, 0, running)
        if codes[step] & 1:
            best = maximum(best, running)
    store(found, 0, 0, best)


@kernel
def _walk(points: Array, codes: Array, weights: Ints, sums: Ints, totals: Ints) -> int:
    """The step of the heaviest member; fills `totals` unless it is empty."""
    best, record = -1, 0
    for step in range(len(points)):
        place = np.int64(codes[step]) >> 1
        total = sums[place + 1] = sums[place] + weights[points[step]]
        if total > record and codes[step] & 1:
            best, record = step, total
        if len(totals):
            totals[step] = total
    return best


@kernel
def _collect(points: Array, codes: Array, last: int, members: Mask) -> None:
    place = np.int64(codes[last]) >> 1
    while place >= 0:
        if np.int64(codes[last]) >> 1 == place:
            members[points[last]], place = True, place - 1
        last -= 1


@kernel
def _needed(codes: Array, is_wanted: Mask, is_needed: Mask) -> None:
    for step in range(len(codes) - 1, -1, -1):
        place = np.int64(codes[step]) >> 1
        is_needed[step] = is_wanted[place + 1] or codes[step] & 1 == 1
        is_wanted[place + 1], is_wanted[place] = False, is_wanted[place] or is_needed[step]


@kernel
def _turn(
    tails: Array, heads: Array, same_slope: Mask, place_of: Ints, latest: Ints, points: Array, codes: Array
) -> None:
    first = 0
    for step in range(2 * len(tails)):
        edge = step if step < len(tails) else step - len(tails)
        low, high = (tails[edge], heads[edge]) if step < len(tails) else (heads[edge], tails[edge])
        first = first if same_slope[edge] else step
        # Points on one line reverse their order by several swaps, and only the outcome is a half-plane.
        place = place_of[low]
        if latest[place] >= first:
            codes[latest[place]] -= 1
        place_of[low], place_of[high] = place_of[high], place
        points[step], codes[step], latest[place] = high, 2 * place + 1, step
