"""The heaviest convex polygon, by an O(n^3) sweep over edges in slope order.

With points sorted by (x, y), a convex set is a lower and an upper chain between its first and last point.
Visiting edges by rising slope builds all lower chains, and by falling slope all upper ones. An edge's gain
is the weight under it, so the gains of the two chains add up to the weight of the polygon.
"""

from dataclasses import dataclass

import numpy as np

from optsup.algorithms.paths import ROW_VECTORS, sweep
from optsup.core.arrays import Array, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.geometry import sort_by_slope
from optsup.core.jit import kernel
from optsup.core.lanes import (
    add_if_reached,
    aligned_empty,
    load,
    maximum,
    narrowest_type,
    splat,
    store,
)

BYTES_PER_EDGE = 56


@dataclass(frozen=True, eq=False)
class Edges:
    """All pairs tail < head, by rising slope, then tail, then head."""

    n_points: int
    tails: Array
    heads: Array
    same_slope: Mask  # As the edge before.
    same_ray: Mask  # The same slope and tail, so the edge before is part of this one.

    @classmethod
    def between(cls, points: Array) -> "Edges":
        """`points` are distinct, sorted by (x, y), and exact integers."""
        tails, heads = (ends.astype(np.uint16) for ends in np.triu_indices(len(points), 1))
        order, same_slope = sort_by_slope(points, tails, heads)
        tails, heads = tails[order], heads[order]
        return cls(len(points), tails, heads, same_slope, same_slope & (tails == np.roll(tails, 1)))

    def strict_order(self) -> Ints:
        """Rising slope with falling tails: in this order no chain has three corners on a line."""
        starts = np.flatnonzero(~self.same_slope)
        stops = np.append(starts[1:], len(self.tails))
        return np.repeat(starts + stops - 1, stops - starts) - np.arange(len(self.tails))

    def gains(self, weights: Ints) -> tuple[Array, Array]:
        """For every edge, its gain in a lower and in an upper chain; `weights` are positive."""
        ends, gains = _edge_buffers(len(self.tails), np.int64)
        _select(self.tails, self.heads, self.same_ray, weights, ends, gains)
        return gains[0, : len(self.tails)], gains[1, : len(self.tails)]


def _edge_buffers(size: int, dtype: type) -> tuple[Array, Array]:
    return np.empty((2, size + 2), np.uint16), np.empty((2, size + 2), dtype)


@kernel
def _select(tails: Array, heads: Array, same_ray: Mask, weights: Ints, ends: Array, gains: Array) -> Ints:
    """List the edges between positive points, then those between the others, with their gains.

    Only points of positive weight need be corners, so these two lists serve `weights` and `-weights`.
    Returns where the lists start and stop.
    """
    n = len(weights)
    positive, rank, seen = np.empty(n, np.uint64), np.empty(n, np.uint16), np.zeros(2, np.int64)
    for point in range(n):
        positive[point] = weights[point] > 0
        rank[point] = seen[positive[point]]
        seen[positive[point]] += 1
    # The weight to the right of each point and under the line through it, as that line turns.
    under = np.zeros(n, np.int64)
    middle = seen[1] * (seen[1] - 1) // 2 + 1
    first, second, one = np.uint64(0), np.uint64(middle), np.uint64(1)
    passed = 0
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        on_edge = passed * same_ray[edge]
        passed = on_edge + weights[head]
        under_or_on = under[tail] - under[head]
        under[tail] += weights[head]
        # Every edge is written, and kept by advancing: a branch here would be guessed wrong half the time.
        slot = first if positive[tail] else second
        ends[0, slot], ends[1, slot] = rank[tail], rank[head]
        gains[0, slot], gains[1, slot] = on_edge - under_or_on, under_or_on + weights[head]
        first += positive[tail] & positive[head]
        second += one ^ (positive[tail] | positive[head])
    spans = np.empty(4, np.int64)
    spans[0], spans[1], spans[2], spans[3] = 0, first, middle, second
    return spans


@kernel
def _best_start(
    ends: Array, gains: Array, span: Ints, own: Ints, chains: Array, unreached: int, flag: Array
) -> tuple[int, int, bool]:
    """The weight and first corner of the heaviest polygon, and whether all were tried. Uses up the edges.

    `own` holds the corners' weights. Polygons are tried for a block of first corners at a time.
    """
    lower, upper, totals = chains[0], chains[1], chains[2]
    block = lower.shape[1]
    begin, end = span[0], span[1]
    best, best_start = 0, -1
    for offset in range(0, len(own), block):
        if flag[0]:
            return best, best_start, False
        nothing = splat(lower, unreached)
        for corner in range(offset, len(own)):
            for part in range(ROW_VECTORS):
                store(lower, corner, part, nothing)
                store(upper, corner, part, nothing)
            if corner < offset + block:
                lower[corner, corner - offset] = upper[corner, corner - offset] = 0
        sweep(lower, ends[0], ends[1], gains[0], (begin, end, 1), 0.0)
        sweep(upper, ends[0], ends[1], gains[1], (end - 1, begin - 1, -1), 0.0)
        for part in range(ROW_VECTORS):
            heaviest = nothing
            for last in range(offset, len(own)):
                heaviest = maximum(heaviest, add_if_reached(load(lower, last, part), load(upper, last, part)))
            store(totals, 0, part, heaviest)
        for start in range(offset, min(offset + block, len(own))):
            if totals[0, start - offset] + own[start] > best:
                best, best_start = totals[0, start - offset] + own[start], start
        kept = np.uint64(begin)
        for step in range(begin, end if offset + block < len(own) else begin):
            edge = np.uint64(step)
            tail = ends[0, edge]
            ends[0, kept], ends[1, kept] = tail, ends[1, edge]
            gains[0, kept], gains[1, kept] = gains[0, edge], gains[1, edge]
            kept += np.uint64(tail >= offset + block)
        end = np.int64(kept)
    return best, best_start, True


@kernel
def _sweep_all(
    tails: Array,
    heads: Array,
    same_ray: Mask,
    weights: Ints,
    ends: Array,
    gains: Array,
    chains: Array,
    unreached: int,
    flag: Array,
    found: Ints,
) -> int:
    """Fill `found[i]` with (weight, first corner); return how many rows of `weights` were finished.

    A row that is the negative of the one before shares its lists of edges.
    """
    own, spans, is_mirror = np.empty(weights.shape[1], np.int64), np.empty(4, np.int64), True
    for i in range(len(weights)):
        is_mirror = not is_mirror
        for point in range(weights.shape[1]):
            is_mirror = is_mirror and weights[i, point] == -weights[i - 1, point]
        if is_mirror:
            for chain in range(2):
                for edge in range(np.uint64(spans[2]), np.uint64(spans[3])):
                    gains[chain, edge] = -gains[chain, edge]
        else:
            spans = _select(tails, heads, same_ray, weights[i], ends, gains)
        count = 0
        for weight in weights[i]:
            own[count] = weight
            count += weight + is_mirror > 0
        span = spans[2:] if is_mirror else spans[:2]
        found[i, 0], found[i, 1], finished = _best_start(
            ends, gains, span, own[:count], chains, unreached, flag
        )
        if not finished:
            return i
    return len(weights)


def _run(edges: Edges, weights: Ints, deadline: Deadline) -> tuple[Ints, int]:
    dtype = narrowest_type(weights, (np.int16, np.int32, np.int64))
    chains = aligned_empty(3 * edges.n_points, ROW_VECTORS, dtype).reshape(3, edges.n_points, -1)
    found = np.full((len(weights), 2), -1)
    ends, gains = _edge_buffers(len(edges.tails), dtype)
    work = ends, gains, chains, np.iinfo(dtype).min, deadline.flag
    return found, _sweep_all(edges.tails, edges.heads, edges.same_ray, weights, *work, found)


def heaviest_values(edges: Edges, weights: Ints, deadline: Deadline) -> Ints:
    """The heaviest polygon's weight for each row of `weights` finished in time."""
    found, finished = _run(edges, weights, deadline)
    return found[:finished, 0]


def heaviest_polygon(edges: Edges, weights: Ints, deadline: Deadline) -> tuple[Ints, bool]:
    """Points whose hull is the heaviest polygon found, and whether it is proven the heaviest."""
    found, finished = _run(edges, weights[None], deadline)
    start = found[0, 1]
    if start < 0:
        return np.empty(0, np.int64), bool(finished)
    ends, gains = _edge_buffers(len(edges.tails), np.int64)
    count = _select(edges.tails, edges.heads, edges.same_ray, weights, ends, gains)[1]
    ends, gains = ends[:, :count], gains[:, :count]
    corners = trace_polygon((*ends, gains[0]), (*ends[:, ::-1], gains[1, ::-1]), start, edges.n_points)
    return np.flatnonzero(weights > 0)[corners], bool(finished)


def trace_polygon(lower: tuple[Array, ...], upper: tuple[Array, ...], start: int, n_points: int) -> Ints:
    """The corners of the heaviest polygon that begins at `start`; each chain is (tails, heads, gains)."""
    chains = [tuple(map(np.ascontiguousarray, chain)) for chain in (lower, upper)]
    traces = [_trace(*chain, start, n_points) for chain in chains]
    last = int((traces[0][0] + traces[1][0]).argmax())
    corners = {start}
    for (_, heads, _), (_, arrival, before) in zip(chains, traces, strict=True):
        edge = arrival[last]
        while edge >= 0:
            corners.add(int(heads[edge]))
            edge = before[edge]
    return np.array(sorted(corners), np.int64)


@kernel
def _trace(tails: Array, heads: Array, gains: Ints, start: int, n_points: int) -> tuple[Ints, Array, Array]:
    """Heaviest chains from one start, with each point's last edge and each edge's predecessor."""
    value, arrival = np.empty(n_points, np.int64), np.empty(n_points, np.int32)
    before = np.empty(len(tails), np.int32)
    for point in range(n_points):
        value[point], arrival[point] = 0 if point == start else -(2**62), -1
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        if (tail == start or arrival[tail] >= 0) and value[tail] + gains[edge] > value[head]:
            value[head], arrival[head], before[edge] = value[tail] + gains[edge], edge, arrival[tail]
    return value, arrival, before
