"""The heaviest interval on a line, and the heaviest quadrant or box in the plane.

Columns of points enter a segment tree over the other coordinate, for many weightings side by side:
O(n log n) for quadrants, and O(n^2 log n) for boxes, which start afresh from every column.
"""

from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Array, Ints, Mask, sum_by
from optsup.core.deadline import Deadline
from optsup.core.errors import require_memory
from optsup.core.jit import kernel
from optsup.core.lanes import LANE_BYTES, add, aligned_empty, load, maximum, narrowest_type, splat, store

# A tree node holds its total, and its heaviest suffix; for boxes also its heaviest prefix and interval.
TOTAL, SUFFIX, PREFIX, INTERVAL = range(4)


def _runs(weights: Ints, bounded: bool) -> tuple[Ints, Ints]:
    """Sums of all suffixes, and the heaviest run from each start; it reaches the end unless `bounded`."""
    suffixes = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1), np.int64)
    np.cumsum(weights[..., ::-1], axis=-1, out=suffixes[..., -2::-1])
    return suffixes, suffixes - np.minimum.accumulate(suffixes[..., ::-1], axis=-1)[
        ..., ::-1
    ] if bounded else suffixes


def heaviest_run(weights: Ints, bounded: bool) -> slice:
    """The heaviest interval or suffix; of equals, the last and shortest."""
    suffixes, runs = _runs(weights, bounded)
    start = len(weights) - int(runs[::-1].argmax())
    return slice(start, start + int(suffixes[start:].argmin()) if bounded else len(weights))


def heaviest_run_values(weights: Ints, bounded: bool) -> Ints:
    return np.asarray(_runs(weights, bounded)[1].max(axis=-1))


def narrowed(weights: Ints) -> Array:
    """In the narrowest type that holds their sums. Copying 64-bit weights would cost more than the sweep."""
    return weights.astype(narrowest_type(weights, (np.int16, np.int32, np.int64)))


@dataclass(frozen=True, eq=False)
class Grid:
    """Points in the order of the sweep: by falling rank in the coordinate with fewer values."""

    order: Ints
    ys: Ints
    column_starts: Ints
    bounded: bool

    @classmethod
    def of(cls, ranks: Array, bounded: bool) -> "Grid":
        """`ranks` is 2 x points. Without `bounded`, the sets are upper right quadrants."""
        xs, ys = sorted(ranks.astype(np.int64), key=np.max)
        order = np.argsort(-xs, kind="stable")
        return cls(order, ys[order], np.append(0, np.cumsum(np.bincount(xs)[::-1])), bounded)

    def values(self, weights: Array, deadline: Deadline) -> Ints:
        """The heaviest set's weight for each row of the `narrowed` weights that is finished in time."""
        lanes, tree, found = self._tables(weights.dtype)
        values, stop = [np.empty(0, np.int64)], len(found) if self.bounded else 1
        for block in np.split(weights, range(lanes.shape[1], len(weights), lanes.shape[1])):
            lanes[:, : len(block)], found[:] = block.T[self.order], 0
            if not _sweep(
                self.ys, self.column_starts, 0, stop, lanes, tree, self.bounded, found, deadline.flag
            ):
                break
            values.append(found.max(axis=0)[: len(block)])
        return np.concatenate(values)

    def heaviest(self, weights: Ints, deadline: Deadline) -> tuple[Mask, bool]:
        """The heaviest set found, and whether it is proven so."""
        ordered, members = weights[self.order], np.zeros(len(weights), bool)
        if self.bounded:
            strip, finished = self._best_strip(ordered, deadline)
        else:
            tree = np.zeros((2 << int(self.ys.max()).bit_length(), 2), np.int64)
            strip, finished = np.s_[: _best_quadrant(self.ys, self.column_starts, ordered, tree)], True
        ys = self.ys[strip]
        run = heaviest_run(sum_by(ys, ordered[strip], int(self.ys.max()) + 1), self.bounded)
        members[self.order[strip]] = (run.start <= ys) & (ys < run.stop)
        return members, finished

    def _best_strip(self, ordered: Ints, deadline: Deadline) -> tuple[slice, bool]:
        """The points in the heaviest box's columns. Here each lane starts at a column of its own."""
        lanes, tree, found = self._tables(narrowed(ordered).dtype)
        edges, width = self.column_starts, lanes.shape[1]
        lag = np.repeat(np.arange(len(found)) % width, np.diff(edges))
        lanes[:], best, strip = ordered[:, None], 0, np.s_[:0]
        for first in range(0, len(found), width):
            block = np.s_[edges[first] : edges[min(first + width, len(found))]]
            lanes[block] *= np.arange(width) <= lag[block, None]
            found[:] = 0
            if not _sweep(self.ys, edges, first, first + 1, lanes, tree, self.bounded, found, deadline.flag):
                return strip, False
            last, lane = divmod(int(found.argmax()), width)
            if found[last, lane] > best:
                best, strip = found[last, lane], np.s_[edges[first + lane] : edges[last + 1]]
        return strip, True

    @staticmethod
    def n_bytes(n_points: int, n_ranks: int, bounded: bool) -> int:
        return LANE_BYTES * (2 * n_points + (8 if bounded else 4) * (1 << (n_ranks - 1).bit_length()))

    def _tables(self, dtype: np.dtype) -> tuple[Array, Array, Array]:
        size = self.n_bytes(len(self.order), int(self.ys.max()) + 1, self.bounded)
        require_memory(size, f"The sweep over {len(self.order):,} distinct points", "Round the columns.")
        shapes = (
            (len(self.order), 1),
            (2 << int(self.ys.max()).bit_length(), 4 if self.bounded else 2),
            (len(self.column_starts) - 1, 1),
        )
        lanes, tree, found = (aligned_empty(*shape, dtype) for shape in shapes)
        return lanes, tree, found


@kernel
def _best_quadrant(ys: Ints, columns: Ints, weights: Ints, tree: Ints) -> int:
    """How many points lie in the heaviest quadrant's columns. Lanes would take eight times the memory."""
    best = stop = 0
    for column in range(len(columns) - 1):
        for point in range(columns[column], columns[column + 1]):
            node = len(tree) // 2 + ys[point]
            tree[node, TOTAL] += weights[point]
            tree[node, SUFFIX] = max(tree[node, TOTAL], 0)
            while node > 1:
                left, right, node = node & ~1, node | 1, node >> 1
                tree[node, TOTAL] += weights[point]
                tree[node, SUFFIX] = max(tree[right, SUFFIX], tree[left, SUFFIX] + tree[right, TOTAL])
        if tree[1, SUFFIX] > best:
            best, stop = tree[1, SUFFIX], columns[column + 1]
    return stop


@kernel
def _sweep(
    ys: Ints,
    columns: Ints,
    first: int,
    stop: int,
    weights: Array,
    tree: Array,
    bounded: bool,
    found: Array,
    flag: Array,
) -> bool:
    """Raise row c of `found` to the heaviest set that ends at column c and starts from `first` to `stop`."""
    zero, one = splat(tree, 0), np.uint64(1)
    for start in range(first, stop):
        if flag[0]:
            return False
        for row in range(len(tree)):
            for part in range(4 if bounded else 2):
                store(tree, row, part, zero)
        for column in range(start, len(columns) - 1):
            interval = suffix = zero
            for point in range(columns[column], columns[column + 1]):
                node = np.uint64(len(tree) // 2 + ys[point])
                whole = add(load(tree, node, TOTAL), load(weights, point, 0))
                prefix = suffix = interval = maximum(whole, zero)
                while node > one:
                    store(tree, node, TOTAL, whole)
                    store(tree, node, SUFFIX, suffix)
                    left, right = node & ~one, node | one
                    if bounded:
                        store(tree, node, PREFIX, prefix)
                        store(tree, node, INTERVAL, interval)
                        across = add(load(tree, left, SUFFIX), load(tree, right, PREFIX))
                        interval = maximum(maximum(interval, load(tree, node ^ one, INTERVAL)), across)
                        longer = add(load(tree, left, TOTAL), load(tree, right, PREFIX))
                        prefix = maximum(load(tree, left, PREFIX), longer)
                    longer = add(load(tree, left, SUFFIX), load(tree, right, TOTAL))
                    suffix = maximum(load(tree, right, SUFFIX), longer)
                    whole = add(whole, load(tree, node ^ one, TOTAL))
                    node >>= one
            best = interval if bounded else suffix
            store(found, column, 0, maximum(load(found, column, 0), best))
    return True
