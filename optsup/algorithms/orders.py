"""Partial orders as cover graphs. Points are numbered so that each comes before all points above it."""

from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Array, Bits, Ints, Mask, distinct_rows
from optsup.core.bitsets import bit, lowest_bit, pack, sizes, unpack, word_count
from optsup.core.deadline import Deadline
from optsup.core.errors import MEMORY_LIMIT, require_memory
from optsup.core.jit import kernel

_SLICES = 256
_BLOCK = 512
_BYTES_PER_ARC = 32


@dataclass(frozen=True, eq=False)
class Covers:
    """The points directly above point u are `above[starts[u] : starts[u + 1]]`."""

    starts: Ints
    above: Array

    @property
    def n_points(self) -> int:
        return len(self.starts) - 1

    @property
    def below(self) -> Ints:
        """The lower end of each arc."""
        return np.repeat(np.arange(self.n_points), np.diff(self.starts))

    @classmethod
    def from_arcs(cls, n_points: int, below: Array, above: Array) -> "Covers":
        starts = np.append(0, np.cumsum(np.bincount(below, minlength=n_points)))
        return cls(starts, above[np.argsort(below, kind="stable")].astype(np.int32))

    @classmethod
    def of_relation(cls, leq: Mask) -> "Covers":
        """`leq` is transitive and upper triangular."""
        rows = np.arange(len(leq))[:, None]
        return _reduce(pack(leq), rows, rows, np.empty((len(leq), 0), np.int64), Deadline())

    @classmethod
    def of_ranks(cls, ranks: Ints, deadline: Deadline) -> "Covers":
        """The coordinatewise order of distinct rows of ranks, sorted lexicographically."""
        if ranks.shape[1] == 1:
            return cls.from_arcs(len(ranks), np.arange(len(ranks) - 1), np.arange(1, len(ranks)))
        # Sorting has settled the first column. Each other is cut into slices, so that memory stays linear;
        # the sets of points that are possibly and surely above a point differ only within its own slice.
        tables: list[Bits] = []
        rest, possibly, surely = np.ascontiguousarray(ranks[:, 1:]), [], []
        for column in rest.T:
            ordered = np.sort(column)
            few = ordered[-1] < _SLICES
            cuts = np.arange(ordered[-1] + 1) if few else np.unique(ordered[:: -(-len(ordered) // _SLICES)])
            offset = sum(map(len, tables))
            tables.append(np.array([pack(column >= cut) for cut in (*cuts, ordered[-1] + 1)]))
            possibly.append(offset + np.searchsorted(cuts, column, "right") - 1)
            surely.append(offset + np.searchsorted(cuts, column))
        return _reduce(np.vstack(tables), np.column_stack(possibly), np.column_stack(surely), rest, deadline)

    def close(self, points: Mask) -> Mask:
        """The least upset that holds `points`."""
        closed = points.copy()
        _spread(self.starts, self.above, closed)
        return closed

    def minimal(self, upset: Mask) -> Mask:
        minimal = upset.copy()
        minimal[self.above[upset[self.below]]] = False
        return minimal

    def upsets(self) -> Bits:
        """For each point, itself and all points above it."""
        n = self.n_points
        require_memory(n * n / 2, f"Comparing all pairs of {n:,} distinct rows", "Round the columns.")
        bits = np.zeros((n, word_count(n)), np.uint64)
        _gather(self.starts, self.above, bits, np.arange(n)[::-1].copy())
        return bits

    def comparable(self) -> Bits:
        """For each point, all points above or below it."""
        bits, reverse = self.upsets(), Covers.from_arcs(self.n_points, self.above, self.below)
        downsets = np.zeros_like(bits)
        _gather(reverse.starts, reverse.above, downsets, np.arange(self.n_points))
        return np.bitwise_or(bits, downsets, out=bits)

    def renumbered(self, order: Ints) -> "Covers":
        """The same order, with `order[i]` as point i."""
        position = np.argsort(order)
        return Covers.from_arcs(self.n_points, position[self.below], position[self.above])

    def doubled(self) -> "Covers":
        """Two copies of the points, in which a heaviest upset marks a largest antichain.

        Point u of the first copy (weight 1) forces the points strictly above u in the second (weight -1).
        """
        n, arcs = self.n_points, len(self.above)
        return Covers(np.append(self.starts, arcs + self.starts[1:]), np.tile(self.above + n, 2))


def condense(relation: Mask) -> tuple[Ints, Mask]:
    """The partial order that any relation generates: each row's point, and an upper triangular table."""
    reach = pack(relation | np.eye(len(relation), dtype=bool))
    _close_transitively(reach)
    leq = unpack(reach, len(relation))
    first, kind = distinct_rows(leq)
    # A point has more above it than any point above it has.
    order = np.argsort(-sizes(reach[first]), kind="stable")
    return np.argsort(order)[kind], leq[np.ix_(first[order], first[order])]


@kernel
def _close_transitively(reach: Bits) -> None:
    for middle in range(len(reach)):
        for low in range(len(reach)):
            if low != middle and reach[low, middle >> 6] & bit(middle):
                for word in range(reach.shape[1]):
                    reach[low, word] |= reach[middle, word]


def _reduce(table: Bits, possibly: Ints, surely: Ints, ranks: Ints, deadline: Deadline) -> Covers:
    n = len(possibly)
    starts, above, done = np.zeros(n + 1, np.int64), np.empty(0, np.int32), 0
    while done < n:
        if starts[done] * _BYTES_PER_ARC > MEMORY_LIMIT:
            what = f"The order of {n:,} distinct rows"
            require_memory(starts[done] * n / done * _BYTES_PER_ARC, what, "Round the columns, or use fewer.")
        if done:
            deadline.check()
        if len(above) < starts[done] + 8 * n:
            above = np.resize(above, 2 * starts[done] + 8 * n)
        done = _find_covers(table, possibly, surely, ranks, starts, above, done, min(n, done + 4096))
    return Covers(starts, above[: starts[-1]].copy())


@kernel
def _find_covers(
    table: Bits, possibly: Ints, surely: Ints, ranks: Ints, starts: Ints, above: Array, first: int, stop: int
) -> int:
    """List the covers of points from `first` on, while `above` has room; return the next point to do."""
    n, words = len(possibly), np.uint64(table.shape[1])
    candidates, beyond = np.empty(words, np.uint64), np.empty(words, np.uint64)
    for point in range(first, stop):
        count = starts[point]
        if count + n > len(above):
            return point
        _intersect(table, possibly, point, candidates)
        candidates[point >> 6] &= ~(bit(point) | (bit(point) - np.uint64(1)))
        for word in range(point >> 6, table.shape[1]):
            while candidates[word]:
                other = 64 * word + lowest_bit(candidates[word])
                candidates[word] ^= bit(other)
                is_cover = _is_below(ranks, point, other)
                for arc in range(starts[point], count if is_cover and ranks.shape[1] else 0):
                    if _is_below(ranks, above[arc], other):
                        is_cover = False
                        break
                if is_cover:
                    above[count] = other
                    count += 1
                    _intersect(table, surely, other, beyond)
                    for later in range(np.uint64(word), words):
                        candidates[later] &= ~beyond[later]
        starts[point + 1] = count
    return stop


@kernel
def _intersect(table: Bits, rows: Ints, point: int, out: Bits) -> None:
    first, words = np.uint64(point >> 6), np.uint64(len(out))
    for word in range(first, words):
        out[word] = ~np.uint64(0)
    for column in range(rows.shape[1]):
        row = rows[point, column]
        for word in range(first, words):
            out[word] &= table[row, word]


@kernel
def _is_below(ranks: Ints, low: int, high: int) -> bool:
    below = True
    for column in range(ranks.shape[1]):
        below &= ranks[low, column] <= ranks[high, column]
    return below


def skyline(ranks: Ints, points: Mask) -> tuple[Mask, Mask]:
    """The least upset that holds `points`, and its minimal points, without the cover graph."""
    closed, minimal = points.copy(), np.zeros_like(points)
    found = np.empty((ranks.shape[1], int(points.sum())), np.int32)
    _skyline(np.ascontiguousarray(ranks, np.int64), closed, minimal, found)
    return closed, minimal


@kernel
def _skyline(ranks: Ints, closed: Mask, minimal: Mask, found: Array) -> None:
    """`found` is columns x minimal points, which are compared a block at a time, the latest first."""
    count, dimension, excess = 0, ranks.shape[1], np.empty(_BLOCK, np.int32)
    for point in range(len(ranks)):
        # In the plane, the latest minimal point is the lowest.
        stop, earliest, is_above = count, max(count - 1, 0) if dimension <= 2 else 0, False
        while stop > earliest and not is_above:
            first = max(earliest, stop - _BLOCK)
            size = np.uint64(stop - first)
            for i in range(size):
                excess[i] = 0
            for column in range(1, dimension):  # Sorting has settled the first.
                lows, rank = found[column, first:], np.int32(ranks[point, column])
                for i in range(size):
                    excess[i] |= rank - lows[i]
            signs = np.int32(-1)
            for i in range(size):
                signs &= excess[i]
            stop, is_above = first, bool(signs >= 0)
        if is_above:
            closed[point] = True
        elif closed[point]:
            minimal[point] = True
            for column in range(dimension):
                found[column, count] = ranks[point, column]
            count += 1


@kernel
def _spread(starts: Ints, above: Array, points: Mask) -> None:
    for point in range(len(points)):
        if points[point]:
            for arc in range(starts[point], starts[point + 1]):
                points[above[arc]] = True


@kernel
def _gather(starts: Ints, neighbours: Array, bits: Bits, order: Ints) -> None:
    for point in order:
        bits[point, point >> 6] |= bit(point)
        for arc in range(starts[point], starts[point + 1]):
            other = neighbours[arc]
            for word in range(bits.shape[1]):
                bits[point, word] |= bits[other, word]
